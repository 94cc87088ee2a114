"""Cut a ride into evenly sampled runs, each without a gap and fast enough to feel the track."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from trackbed import filters
from trackbed.errors import InputError
from trackbed.records import Floats, Ride

SLOWEST_M_S = 2.5  # slower than this, the sensor's noise over the speed squared swamps any curve
USEFUL_M_S = 20 / 3.6  # and a train that stays slower than this shows no dip
LOWEST_RATE_HZ = 20.0
WORKING_RATE_HZ = 100.0
GAP_S, STOP_S = 0.3, 10.0
JUMP_M = 50.0
SHORTEST_S, SHORTEST_PIECE_M = 2.0, 80.0


@dataclass(frozen=True, eq=False)
class Piece:
    """Part of a ride."""

    time_s: Floats
    position_m: Floats
    speed_m_s: Floats
    acceleration_m_s2: Floats
    leg: int  # runs with no stop between them share a leg, and so a load
    steady_m_s2: float  # what was taken off the acceleration: gravity, and most of the bias

    @property
    def step_s(self) -> float:
        """The time between samples."""
        return float((self.time_s[-1] - self.time_s[0]) / (len(self.time_s) - 1))


def split(ride: Ride) -> list[Piece]:
    """The usable runs of a ride, with the acceleration's steady part removed."""
    time_s, position_m, measured = _sound_samples(ride)
    if len(time_s) < SHORTEST_S * LOWEST_RATE_HZ / 2:
        return []
    steps_s, steady = np.diff(time_s), np.median(measured)
    step_s = max(float(np.median(steps_s)), 1 / WORKING_RATE_HZ)
    runs: list[Piece] = []
    for unbroken in filters.stretches_of((steps_s <= GAP_S) & (abs(np.diff(position_m)) <= JUMP_M)):
        rows = slice(unbroken.start, unbroken.stop + 1)
        if not _long_enough(time_s[rows], position_m[rows]):
            continue
        whole = _evenly(time_s[rows], position_m[rows], measured[rows] - steady, step_s)
        for part in filters.stretches_of(whole[2] >= SLOWEST_M_S):
            time, position, speed, acceleration = whole[:, part]
            if _long_enough(time, position):
                leg = runs[-1].leg + int(time[0] - runs[-1].time_s[-1] > STOP_S) if runs else 0
                runs.append(Piece(time, position, speed, acceleration, leg, steady))
    return runs


def _long_enough(time_s: Floats, position_m: Floats) -> bool:
    return bool(
        time_s[-1] - time_s[0] >= SHORTEST_S and abs(position_m[-1] - position_m[0]) >= SHORTEST_PIECE_M
    )


def _sound_samples(ride: Ride) -> tuple[Floats, Floats, Floats]:
    """Time, position and acceleration at under 400 Hz, without missing values, glitches or a stuck sensor."""
    usual_s = float(np.median(np.diff(ride.time_s[:200_000])))
    if usual_s * LOWEST_RATE_HZ > 1.25:
        raise InputError(
            f"The ride has {1 / usual_s:.3g} samples a second, and the car's bounce needs at least "
            f"{LOWEST_RATE_HZ:g}. Check that time is in seconds, or record faster."
        )
    group = int(np.clip(1 / (200 * usual_s), 1, len(ride.time_s) // 2))
    time_s, position_m, measured = (
        values[: len(values) // group * group].reshape(-1, group)
        for values in (ride.time_s, ride.position_m, ride.acceleration_m_s2)
    )
    counts = np.isfinite(measured).sum(axis=1)
    known = (counts > 0) & (time_s[:, -1] - time_s[:, 0] < GAP_S / 3)
    time_s, position_m = time_s.mean(axis=1)[known], position_m.mean(axis=1)[known]
    measured = np.sum(measured, axis=1, where=np.isfinite(measured))[known] / counts[known]
    if len(measured) < 2:
        return time_s, position_m, measured
    jolt = np.abs(measured - ndimage.median_filter(measured, 5))
    sound = jolt < max(0.5, 8 * np.quantile(jolt, 0.9))
    # A smooth simulated track also repeats its value, but then it does little else.
    if (repeats := np.diff(measured) == 0).mean() < 0.5:
        for part in filters.stretches_of(ndimage.binary_opening(repeats, np.ones(8))):
            sound[part.start : part.stop + 1] &= time_s[part.stop] - time_s[part.start] < GAP_S
    return time_s[sound], position_m[sound], measured[sound]


def _evenly(time_s: Floats, position_m: Floats, acceleration: Floats, step_s: float) -> Floats:
    """The rows of a `Piece` at an even step. Averaging keeps the integral, in which the long waves live."""
    steps_s = np.diff(time_s)
    middles_s = np.r_[time_s[0] - steps_s[0] / 2, time_s[1:] - steps_s / 2, time_s[-1] + steps_s[-1] / 2]
    even_s = np.arange(time_s[0], time_s[-1] + step_s / 2, step_s)
    edges_s = np.r_[even_s - step_s / 2, even_s[-1] + step_s / 2]

    mean = filters.cell_means(middles_s, acceleration, edges_s)
    # A train's speed changes slowly, so smoothing removes only the odometer's steps.
    window = min(int(2 / step_s), len(even_s) - 1) | 1
    smooth_m = signal.savgol_filter(np.interp(even_s, time_s, position_m), window, 2)
    return np.array([even_s, smooth_m, abs(np.gradient(smooth_m, step_s)), mean])
