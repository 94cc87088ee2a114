"""Refuse the rides whose faults no model can fit, each with its cause."""

import numpy as np
import pandas as pd
from scipy import signal

from trackbed.errors import InputError
from trackbed.field.settlement.car import ENOUGH_WINDOWS, HERTZ, Spectra
from trackbed.field.settlement.curvature import RIDE_STEP_M, Curvature
from trackbed.field.settlement.pieces import SHORTEST_PIECE_M, STOP_S
from trackbed.field.settlement.ride_scan import RideScan
from trackbed.filters import cell_means
from trackbed.records import Floats, Ride
from trackbed.simulator.vehicle import GRAVITY_M_S2, Vehicle

LONGEST_RIDE_M = 2000e3
HIGH_SPEED_M_S = 60.0  # a speed above this is more often km/h than a high-speed train's
MOST_BIAS_M_S2 = 0.5  # of a cheap sensor; an axis that lacks this much of gravity leans by 18 degrees
# The track's power against class 6: none, in units of g, and no track's.
UNFELT, WEAK, STRONG = 0.002, 0.03, 25.0
LOUD_M_S2 = 0.03  # more noise than any usable sensor has
CUT_AWAY = {
    7: 0.03,
    12: 0.1,
}  # so many of the lowest waves have under this share of the noise once in 1,000 rides
CUT_OVER_S = (60, 1000)  # the shortest record that shows a filter, and the most that is needed
EVEN_HZ = 15.0  # so high that the bounce does not fold down among the lowest frequencies
# A dip that is no roughness; one that no rail follows; class 4.
LARGE_MM, STEEP_MM_PER_M, ROUGH = 25.0, 1.3, 5.0
MIRRORED, MIRROR_M, MOST_SLIP_M = 0.45, 800.0, 200.0  # other track correlates up to 0.3 over this length
IF_SMOOTH = "If the track really is that smooth, pass `smooth_track=True`"


def not_a_car_body(evidence: str) -> InputError:
    """The error for an acceleration that is not what the method reads."""
    return InputError(
        f"The ride cannot be judged: {evidence}. The acceleration must be the car body's, in m/s^2 and positive up. "
        "If the sensor's gain or place is unknown, use `calibrate` with a stretch of measured level."
    )


def holds_gravity(ride: Ride) -> bool:
    """Whether gravity was left in, which proves the ride's unit and sign."""
    return bool(abs(np.nanmedian(ride.acceleration_m_s2) - GRAVITY_M_S2) < MOST_BIAS_M_S2)


def check_ride(ride: Ride, vehicle: Vehicle | None) -> None:
    """The refusals that need no spectrum."""
    if not SHORTEST_PIECE_M <= (length_m := np.ptp(ride.position_m)) <= LONGEST_RIDE_M:
        raise InputError(
            f"The ride covers {length_m:,.1f} m, and must cover from {SHORTEST_PIECE_M:.0f} m to "
            f"{LONGEST_RIDE_M / 1000:,.0f} km. Check the unit of its positions, or give a longer or shorter part."
        )
    measured = ride.acceleration_m_s2[np.isfinite(ride.acceleration_m_s2)]
    if not len(measured) or np.ptp(measured) == 0:
        raise InputError("The acceleration never changes. Check the sensor, and which column was read.")
    if vehicle is None and (top_m_s := np.quantile(ride.speed_m_s, 0.98)) > HIGH_SPEED_M_S:
        raise InputError(
            f"The ride reaches {3.6 * top_m_s:,.0f} km/h. Check the unit of its speed or position. For a high-speed "
            "train, give a `vehicle`, such as Vehicle.high_speed(), or use `calibrate`."
        )
    if holds_gravity(ride):
        return
    steady = float(np.median(measured))
    if GRAVITY_M_S2 / 3 < steady < GRAVITY_M_S2:
        lean_degrees = np.degrees(np.arccos(steady / GRAVITY_M_S2))
        raise InputError(
            f"The acceleration averages {steady:.1f} m/s^2, so its axis is tilted {lean_degrees:.0f} degrees from "
            "the vertical, and feels the braking or the curves. Give all three axes, and no `acceleration=`."
        )
    if abs(steady) > MOST_BIAS_M_S2:
        raise not_a_car_body(f"it averages {steady:.3g}, which is neither 0 nor gravity")


def shaken_windows(spectra: Spectra, vehicle: Vehicle, any_unit: bool) -> Spectra:
    """The windows in which ordinary track makes the body bounce. Too strong or weak a ride is refused."""
    power = spectra.roughness(spectra.class_6(vehicle))
    slow, bounce, fast = (
        np.median(spectra.power[:, (low <= HERTZ) & (high >= HERTZ)], axis=1)
        for low, high in ((0.2, 0.5), (0.9, 2), (5, 9))
    )
    if not len(power):
        return spectra
    if np.median(fast / (bounce + 1e-30)) > 0.7 and np.median(fast) * HERTZ[-1] > LOUD_M_S2**2:
        raise not_a_car_body("it is as strong above 5 Hz as at the bounce, like an axle box or plain noise")
    if np.median(power) > STRONG * (1 if len(power) >= ENOUGH_WINDOWS else 4):
        raise not_a_car_body(f"it is {np.sqrt(np.median(power)):,.0f} times as strong as on class 6 track")
    # A dip would pass for a heavier car, so leave out the windows that have much below the bounce.
    dipped = slow / (bounce + 1e-30)
    shaken = (
        spectra.steady
        & (power > UNFELT)
        & (bounce > 3 * spectra.noise)
        & (dipped <= max(0.3, 1.5 * np.median(dipped)))
    )
    if np.median(power) < UNFELT or shaken.mean() < 0.25:
        return spectra.only(np.zeros(0, int))
    if np.median(power) < WEAK and not any_unit:
        weaker = np.median(power) ** -0.5
        raise not_a_car_body(
            f"it is {weaker:.0f} times weaker than on class 6 track, as if in units of g. {IF_SMOOTH}"
        )
    return spectra.only(shaken)


def refuse_a_high_pass(ride: Ride, noise: float) -> None:
    """Every sensor has noise at its lowest frequencies, unless a filter has cut them away with the dips."""
    known = np.isfinite(ride.acceleration_m_s2)
    time_s, measured = ride.time_s[known], ride.acceleration_m_s2[known]
    if (duration_s := time_s[-1] - time_s[0]) < CUT_OVER_S[0]:
        return
    even = cell_means(time_s, measured, np.arange(time_s[0], time_s[-1], 1 / EVEN_HZ))
    power = signal.welch(even, EVEN_HZ, "blackman", int(EVEN_HZ * min(duration_s - 1, CUT_OVER_S[1])))[1]
    if any(power[2:stop].mean() < share * noise for stop, share in CUT_AWAY.items()):
        raise _high_passed("The ride holds nothing at its lowest frequencies, not even noise")


def _high_passed(evidence: str) -> InputError:
    return InputError(
        f"{evidence}: its logger has a high-pass filter, which takes away most of each dip. Record the raw "
        "acceleration, with gravity left in."
    )


def refuse_a_return(record: Curvature, plain: Floats) -> None:
    """Raise if the whitened ordinary track after a stop is the track before it, backwards: minus its slope."""
    known, reach, slip = (
        np.flatnonzero(record.known),
        round(MIRROR_M / RIDE_STEP_M),
        round(MOST_SLIP_M / RIDE_STEP_M),
    )
    signs = np.pad(np.sign(plain) * record.known, reach)
    for stop in known[np.flatnonzero(abs(np.diff(record.time_s[known])) > STOP_S)]:
        before, after = signs[stop : stop + reach][::-1], signs[stop + reach : stop + 2 * reach]
        if signal.correlate(-before, after)[reach - slip : reach + slip].max() > MIRRORED * reach:
            raise InputError(
                f"After its stop at {record.time_s[stop]:,.0f} s, the ride runs back over the same track, so each "
                "dip would be listed twice. Give one direction at a time; `lines=` reads a part of a file."
            )


def refuse_unlikely_dips(dips: pd.DataFrame, scan: RideScan) -> None:
    """Without gravity in the ride, only the answer can show a wrong sign or unit, or a gentle filter."""
    shapes = scan.found.free
    steps, curves = (np.sum((shapes["kind"] == kind) & (shapes["score"] > 0)) for kind in ("step", "curve"))
    if steps > max(curves, 2):
        raise _high_passed("The ride shows steps in the level where a line has curves")
    large = dips[dips["depth_mm"].abs() > LARGE_MM]
    heaves, sags = (scan.humps["score"][sign * scan.humps["size"] > 0] for sign in (1, -1))
    if len(heaves) > 2 and heaves.sum() > 2 * sags.sum():
        raise not_a_car_body("it shows large heaves instead of dips, as if upside down")
    if (
        scan.background.power > ROUGH
        and len(large) > 2
        and (large["depth_mm"] / large["length_m"]).median() > STEEP_MM_PER_M
    ):
        raise not_a_car_body("both its roughness and its dips are several times too large")
