"""A look-alike of a real inspection car's record, with the faults that such records have."""

import numpy as np
from scipy import ndimage, signal

from trackbed import filters
from trackbed.filters import SPACING_M
from trackbed.records import Level, Ride
from trackbed.simulator.ride import ride_over
from trackbed.simulator.roughness import fra6_roughness
from trackbed.simulator.vehicle import GRAVITY_M_S2, Vehicle
from trackbed.validation import require

LEARN_M, RECORD_M = 2800.0, 4000.0
STOP_M, GAP_M = 700.0, 13.0
SPEEDS_KM_H = {0: 45, 400: 40, STOP_M: 8, 1000: 35, 1600: 48, 2300: 66, LEARN_M: 76, 3500: 89, RECORD_M: 86}


def simulate_inspection_car(
    seed: int = 0, step_g: float = 0.005, offset_m: float = 3.0
) -> tuple[Ride, Level]:
    """A look-alike of a real inspection car's record: 4 km at 8 to 89 km/h, on a coach drawn at random.

    The first 2.8 km are slower than the rest. Samples are 0.25 m apart, with no time, the speed in whole km/h
    and 13 m missing at a stop. The sensor sits over a bogie, points either way, and has an unknown gain.

    Parameters
    ----------
    seed : int, default 0
        For the coach, the sensor and the track.
    step_g : float, default 0.005
        The sensor counts in steps of this, in units of g.
    offset_m : float, default 3
        How far the level's chainage runs ahead of the ride's.

    Returns
    -------
    ride : Ride
    level : Level
        A 10 m chord, kept to 3-70 m.

    Examples
    --------
    >>> import trackbed as tb
    >>> ride, level = tb.simulate_inspection_car()
    >>> round(3.6 * float(ride.speed_m_s.max()))
    89
    """
    require("step_g", step_g, above=0)
    rng = np.random.default_rng(seed)
    mass, spring, damper, primary, gain = rng.uniform(0.75, 1.3, 5)
    coach = Vehicle(
        empty_body_kg=42_000 * mass, passengers=0, body_pitch_kg_m2=2.2e6 * mass, length_m=25.5,
        bogie_centres_m=18.0, wheelbase_m=2.5, secondary_stiffness_N_m=8e5 * spring,
        secondary_damping_N_s_m=7e4 * damper, primary_stiffness_N_m=1.8e6 * primary,
    )  # fmt: skip
    track = fra6_roughness(RECORD_M, (1.0, 150.0), seed, SPACING_M)
    position_m = track.position_m
    squared = np.interp(position_m, list(SPEEDS_KM_H), np.square(list(SPEEDS_KM_H.values())))
    speed_km_h = np.sqrt(squared)
    run = ride_over(track, speed_km_h / 3.6, coach, rate_hz=200, sensor_m=float(rng.choice([-9, 9])))

    # The body also shakes for reasons that are not in the level: roll, the engine, its own bending.
    stray = signal.sosfilt(
        signal.butter(2, [0.5, 12], "bandpass", fs=200, output="sos"), rng.normal(size=len(run.time_s))
    )
    felt = run.acceleration_m_s2 + stray * (0.01 + 0.002 * run.speed_m_s)
    felt = signal.sosfilt(signal.butter(2, [0.05, 10], "bandpass", fs=200, output="sos"), felt)
    felt = rng.choice([-1, 1]) * gain * np.interp(position_m, run.position_m, felt) + rng.normal(0, 0.03)
    step = step_g * GRAVITY_M_S2
    kept = np.abs(position_m - STOP_M) > GAP_M / 2
    ride = Ride(None, position_m[kept], speed_km_h.round()[kept] / 3.6, (felt / step).round()[kept] * step)

    chord = np.zeros(round(10 / SPACING_M) + 1)
    chord[[0, len(chord) // 2, -1]] = -0.5, 1, -0.5
    versine = ndimage.convolve1d(track.level_mm, chord) + rng.normal(0, 0.3, len(position_m))
    level = filters.waveband(Level(position_m + offset_m, versine), 70.0, 3.0)
    return ride, Level(level.position_m, np.where(kept, level.level_mm, np.nan), ("simulated 10 m chord",))
