"""Long rides over random dips, with the known answer that a method is scored against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage

from trackbed import filters
from trackbed.errors import InputError
from trackbed.filters import SPACING_M
from trackbed.metrics import r2
from trackbed.records import Floats, Ledger, Level, Ride
from trackbed.simulator.ride import ride_over
from trackbed.simulator.roughness import Dip, fra6_psd, fra6_roughness, random_profile
from trackbed.simulator.vehicle import GRAVITY_M_S2, Vehicle
from trackbed.validation import require

LONGEST_SIMULATED_M = 1e6  # a longer ride needs gigabytes
LEVELS_OFF_M = 300.0  # track is laid to survey marks, which stop its longest waves from growing
SCORED_MARGIN_M = 200.0  # at each end, where no method has seen enough track
INVENTED_MM, INVENTED_CLEAR_M = 10.0, 30.0  # a claim that would send a crew out, this far from any settlement


@dataclass(frozen=True, eq=False)
class SimulatedRide:
    """A ride with its known answer, as `simulate_ride` gives it.

    Attributes
    ----------
    ride : Ride
        What the sensor recorded.
    level : Level
        How far the rail lies from the design profile, every 0.25 m.
    settlement_mm : array
        The settlement within that level, at its positions, positive down.
    passengers : float
        The load.
    vehicle : Vehicle
        The car, before that load was put in it.
    ledger : Ledger
        The design's slopes. As in a real one, each change of slope is listed up to 5 m out.

    Examples
    --------
    >>> import trackbed as tb
    >>> float(tb.simulate_ride(500, dips=[tb.Dip(250, 40, 30)]).settlement_mm.max())
    30.0
    """

    ride: Ride
    level: Level
    settlement_mm: Floats
    passengers: float
    vehicle: Vehicle
    ledger: Ledger

    def score(self, table: pd.DataFrame) -> dict[str, float]:
        """Judge an estimate, 200 m clear of the ends. NaN counts as zero.

        Parameters
        ----------
        table : DataFrame
            `position_m`, `settlement_mm`, and perhaps a band: `lower_mm` and `upper_mm`.

        Returns
        -------
        dict
            `r2`; `median_depth_error_mm`; `invented_dips`, which are 10 mm deep with no settlement within 30 m; and
            for a band, `band_coverage` and `band_width_mm` on settled track.

        Examples
        --------
        >>> import pandas as pd
        >>> import trackbed as tb
        >>> run = tb.simulate_ride(2000)
        >>> truth = pd.DataFrame({"position_m": run.level.position_m, "settlement_mm": run.settlement_mm})
        >>> run.score(truth)["r2"]
        1.0
        """
        position_m = self.level.position_m
        inner = (position_m > position_m[0] + SCORED_MARGIN_M) & (
            position_m < position_m[-1] - SCORED_MARGIN_M
        )
        true = self.settlement_mm[inner]
        guess, *band = (
            np.interp(position_m[inner], table["position_m"], table[name].fillna(0))
            for name in table.columns.intersection(["settlement_mm", "lower_mm", "upper_mm"])
        )
        near = ndimage.maximum_filter1d(true, round(2 * INVENTED_CLEAR_M / SPACING_M)) > 0
        errors = [abs(guess[dip].max() - true[dip].max()) for dip in filters.stretches_of(true > 0)]
        scores = {
            "r2": r2(true, guess),
            "median_depth_error_mm": np.median(errors) if errors else np.nan,
            "invented_dips": sum(
                not near[claim].any() for claim in filters.stretches_of(guess >= INVENTED_MM)
            ),
        }
        if band and (true > 1).any():
            scores["band_coverage"] = np.mean((band[0] <= true) & (true <= band[1]), where=true > 1)
            scores["band_width_mm"] = np.mean(band[1] - band[0], where=true > 1)
        return {name: float(value) for name, value in scores.items()}


def simulate_ride(
    length_m: float = 5000.0,
    speed_m_s: float | tuple[float, float] = (20.0, 32.0),
    dips: Sequence[Dip] | None = None,
    *,
    dips_per_km: float = 2.0,
    odd_share: float = 0.2,
    roughness: float = 1.0,
    longest_wave_m: float | None = None,
    slopes: bool = True,
    tilt_degrees: float | None = None,
    stops_m: Sequence[float] = (),
    passengers: float | None = None,
    vehicle: Vehicle | None = None,
    rate_hz: float = 100.0,
    noise_m_s2: float = 0.005,
    seed: int = 0,
) -> SimulatedRide:
    """A service run over a metro line's slopes, class 6 roughness and settlement.

    The sensor is fixed to the floor, so it pitches with the track and feels the braking. It has bias, drift and
    noise, and gravity is taken off its readings.

    Parameters
    ----------
    length_m : float, default 5000
        From 50 m to 1,000 km.
    speed_m_s : float or tuple of float, default (20, 32)
        A constant speed, or two between which it wanders.
    dips : list of Dip, optional
        By default they are drawn: 20-100 m long, anywhere, and half of them lopsided.
    dips_per_km : float, default 2
        How many are drawn.
    odd_share : float, default 0.2
        The share of those that are flat-bottomed, bell-shaped or 100-160 m long.
    roughness : float, default 1
        Multiplies the height of class 6.
    longest_wave_m : float, optional
        Where the roughness ends. By default it has no end, and its spectrum levels off beyond 300 m.
    slopes : bool, default True
        Whether the gradient changes, by up to 27 per mille every 400 m or so, through curves of 3 or 5 km radius.
    tilt_degrees : float, optional
        How far the sensor leans along the car. Drawn from -2 to 2 by default.
    stops_m : list of float, optional
        Where the train stops for 20 s.
    passengers : float, optional
        Drawn from 0 to 300 by default.
    vehicle : Vehicle, optional
        The metro B car by default.
    rate_hz : float, default 100
        Of the sensor.
    noise_m_s2 : float, default 0.005
        The standard deviation of each sample.
    seed : int, default 0
        For all that is drawn.

    Returns
    -------
    SimulatedRide

    Examples
    --------
    >>> import trackbed as tb
    >>> run = tb.simulate_ride(1000, speed_m_s=25)
    >>> round(float(run.ride.time_s[-1]))
    40
    """
    require("length_m", length_m, least=50)
    if length_m > LONGEST_SIMULATED_M:
        raise InputError(f"length_m may be at most {LONGEST_SIMULATED_M:,.0f}. Simulate the line in parts.")
    for name, value in {"dips_per_km": dips_per_km, "roughness": roughness, "noise_m_s2": noise_m_s2}.items():
        require(name, value, least=0)
    streams = np.random.default_rng(seed).spawn(4)  # so that changing one setting leaves the rest as it was
    rough = _roughness(length_m, longest_wave_m, seed)
    if dips is None:
        settlement_mm = random_settlement(rough.position_m, dips_per_km, odd_share, streams[0])
    else:
        settlement_mm = sum((dip.settlement_mm(rough.position_m) for dip in dips), 0 * rough.position_m)
    level = Level(rough.position_m, roughness * rough.level_mm - settlement_mm, rough.history)

    for speed in np.ravel(speed_m_s):
        require("speed_m_s", speed, least=1)
    waves_m, phases = streams[1].uniform(1200, 5000, 2), streams[1].uniform(0, 2 * np.pi, 2)
    swing = np.sin(2 * np.pi * level.position_m[:, None] / waves_m + phases).mean(axis=1)
    speeds = np.interp(swing, [-1, 1], np.broadcast_to(speed_m_s, 2))
    load = streams[1].uniform(0, 300) if passengers is None else passengers
    x, vehicle = level.position_m, vehicle or Vehicle()
    slope_permille, ledger = random_slopes(x, streams[3], slopes)
    profile = Level(x, level.level_mm + SPACING_M * np.cumsum(slope_permille))
    ride = ride_over(profile, speeds, replace(vehicle, passengers=load), stops_m, rate_hz)

    tilt_degrees = streams[3].uniform(-2, 2) if tilt_degrees is None else tilt_degrees
    require("tilt_degrees", tilt_degrees)
    ride = as_sensed(
        ride, np.interp(ride.position_m, x, slope_permille), tilt_degrees, noise_m_s2, streams[2]
    )
    return SimulatedRide(ride, level, settlement_mm, load, vehicle, ledger)


def as_sensed(
    ride: Ride, slope_permille: Floats, tilt_degrees: float, noise_m_s2: float, rng: np.random.Generator
) -> Ride:
    """A perfect sensor's ride as one on the floor would log it, given the slope at each sample."""
    count, rate_hz = len(ride.time_s), 1 / (ride.time_s[1] - ride.time_s[0])
    pitch = slope_permille / 1000 + np.radians(tilt_degrees)
    along = ndimage.gaussian_filter1d(np.gradient(ride.speed_m_s, ride.time_s), rate_hz / 5).clip(-1, 1)
    felt = (ride.acceleration_m_s2 + GRAVITY_M_S2) * np.cos(pitch) - along * np.sin(pitch) - GRAVITY_M_S2
    drift = rng.normal(0, 0.02) + np.cumsum(rng.normal(0, 1e-4 / np.sqrt(rate_hz), count))
    drift += rng.normal(0, 0.004) * np.sin(2 * np.pi * ride.time_s / rng.uniform(150, 600))
    return replace(ride, acceleration_m_s2=felt + drift + rng.normal(0, noise_m_s2, count))


def _roughness(length_m: float, longest_wave_m: float | None, seed: int) -> Level:
    rough = fra6_roughness(length_m, (1.0, longest_wave_m or LEVELS_OFF_M), seed, SPACING_M)
    if longest_wave_m is not None:
        return rough

    def beyond(cycles_per_m: Floats) -> Floats:
        return fra6_psd(1 / LEVELS_OFF_M) * (cycles_per_m < 1 / LEVELS_OFF_M)

    count = len(rough.level_mm)
    long_mm = random_profile(
        beyond, count + round(20 * LEVELS_OFF_M / SPACING_M), SPACING_M, np.random.default_rng([seed, 1])
    )
    return Level(
        rough.position_m, rough.level_mm + long_mm[:count], (f"simulated class 6 roughness, seed {seed}",)
    )


def random_slopes(position_m: Floats, rng: np.random.Generator, hilly: bool) -> tuple[Floats, Ledger]:
    """A metro line's gradient in per mille at each position, and its ledger. It starts and ends on the level."""
    length_m = position_m[-1]
    changes_m = np.cumsum(rng.uniform(200, 650, int(length_m / 200) * hilly))
    changes_m = changes_m[changes_m < length_m - 150]
    # Two slopes in three only drain the track, and the others climb to a station or dive under something.
    gradient = np.where(rng.random(len(changes_m)) < 2 / 3, 3.5, 24) * rng.uniform(-1, 1, len(changes_m))
    gradient = np.r_[0, gradient[:-1].round(1), 0][: len(changes_m) + 1]
    for at in range(1, len(gradient) - 1):
        gradient[at] = gradient[at - 1] + np.clip(gradient[at] - gradient[at - 1], -27, 27)
    turn = np.diff(gradient)
    radius_m = np.where(
        abs(turn) < 2, np.nan, rng.choice([3000.0, 5000.0], len(turn))
    )  # a slight one has no curve
    half_m = np.nan_to_num(radius_m * abs(turn) / 2000, nan=SPACING_M)
    corners_m = np.r_[0, np.c_[changes_m - half_m, changes_m + half_m].ravel(), length_m]
    listed_m = np.r_[0, changes_m + rng.uniform(-5, 5, len(turn)), length_m].round()
    rows = {
        "start_m": listed_m[:-1],
        "end_m": listed_m[1:],
        "gradient_permille": gradient,
        "radius_m": [*radius_m, np.nan],
    }
    return np.interp(position_m, corners_m, gradient.repeat(2)), Ledger(pd.DataFrame(), pd.DataFrame(rows))


def random_settlement(
    position_m: Floats, dips_per_km: float, odd_share: float, rng: np.random.Generator
) -> Floats:
    """Dips of 20-100 m and from 5 mm to 1 mm for each metre, anywhere, so that some overlap.

    Half are lopsided. `odd_share` of them are flat-bottomed, bell-shaped or 100-160 m long instead.
    """
    total = np.zeros_like(position_m)
    for _ in range(round(dips_per_km * np.ptp(position_m) / 1000)):
        centre, length = rng.uniform(position_m[0], position_m[-1]), rng.uniform(20, 100)
        depth, lowest = rng.uniform(5, length), rng.choice([0.5, rng.uniform(0.38, 0.62)])
        kind = rng.choice(["flat", "bell", "long"]) if rng.random() < odd_share else "cosine"
        length = rng.uniform(100, 160) if kind == "long" else length
        part = slice(*np.searchsorted(position_m, [centre - length / 2, centre + length / 2]))
        down = np.interp((position_m[part] - centre) / length + 0.5, np.r_[0, lowest, 1], [0, 1, 0])
        if kind == "bell":  # Peck's trough above a tunnel
            total[part] += depth * (np.exp(-4.5 * (1 - down) ** 2) - np.exp(-4.5)) / (1 - np.exp(-4.5))
        else:
            down = np.minimum(down * rng.uniform(1.1, 1.8), 1) if kind == "flat" else down
            total[part] += depth * np.sin(np.pi / 2 * down) ** 2
    return total
