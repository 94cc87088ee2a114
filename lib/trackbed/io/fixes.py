"""A train's speed and place from satellite fixes, with their false starts, spikes and tunnels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from trackbed.errors import InputError
from trackbed.filters import stretches_of
from trackbed.records import Floats

METRES_PER_DEGREE = 111_195.0  # of latitude, on a sphere
WORST_FIX_M = 100.0  # a phone that states a larger error has guessed its place from masts
FIXES_AROUND = 7  # a fix is held against the median of these, so a fault may last three
SPIKE_M_S, JUMP_OFF_M = 2.0, 60.0  # no train's speed, and no fix, strays so far from that median
OVER_FIXES = 3  # on each side, for a speed from places; fewer would be all noise
STANDING_M_S = 1.0  # the wander of fixes makes a standing train seem to creep this fast
BOUNCING = 0.3  # of the shaking at speed; a standing car has far less
HARDEST_M_S2 = 1.5  # of braking or pulling
BLIND_S, LONGEST_BLIND_S = 30.0, 90.0  # without a speed: dips cannot be placed, and later ones cannot either


@dataclass(frozen=True, eq=False)
class Fixes:
    """What a receiver logged, with NaN for what it did not. A value may be held until the next fix."""

    time_s: Floats
    speed_m_s: Floats
    latitude: Floats
    longitude: Floats
    error_m: Floats

    def places(self) -> Floats:
        """Rows of time, latitude and longitude, for each new fix that lies in line with those around it."""
        rows = np.array([self.time_s, self.latitude, self.longitude])
        rows = rows[:, np.isfinite(rows).all(axis=0) & ~(self.error_m > WORST_FIX_M) & rows[1:].any(axis=0)]
        if (abs(rows[1:]).max(axis=1, initial=0) > [90, 180]).any():
            raise InputError(
                "The latitude and longitude must be in decimal degrees. Convert them, or take them out."
            )
        rows = rows[:, _is_new(rows[0], np.abs(np.diff(rows[1:], prepend=np.inf)).sum(axis=0) > 0)]
        rows[2] = np.unwrap(rows[2], period=360)
        if rows.shape[1] < FIXES_AROUND:
            return rows
        # A median of places is no use where the train moves steadily, so compare speeds.
        velocity = np.diff(metres_of(*rows[1:])) / np.maximum(np.diff(rows[0]), 1e-3)
        usual = ndimage.median_filter(velocity, (1, 2 * FIXES_AROUND + 1), mode="mirror")
        off_m = np.linalg.norm(velocity - usual, axis=0) * np.diff(rows[0]).clip(max=2)
        return rows[:, ~ndimage.maximum_filter1d(np.r_[off_m, 0] > JUMP_OFF_M, 3)]


def metres_of(latitude: Floats, longitude: Floats) -> Floats:
    """Rows of metres north and east along a path, from its start."""
    east = np.r_[0, np.cumsum(np.diff(longitude) * np.cos(np.radians(latitude[1:])))]
    return METRES_PER_DEGREE * np.array([latitude - latitude[0], east])


def _is_new(time_s: Floats, changed: np.ndarray) -> np.ndarray:
    """The rows that bring a new value, or else the first of each two seconds."""
    return changed | (np.diff(time_s // 2, prepend=np.nan) != 0) & (
        time_s - np.maximum.accumulate(np.where(changed, time_s, -np.inf)) > 2
    )


def speed_from(
    fixes: Fixes, time_s: Floats, acceleration: Floats, done: list[str]
) -> tuple[Floats, np.ndarray]:
    """The speed at each of the accelerometer's times, NaN beyond the fixes; and where it is only a guess."""
    logged = np.isfinite(fixes.speed_m_s)
    at_s, speed = fixes.time_s[logged], fixes.speed_m_s[logged]
    if (speed < -2).any() and (speed > 2).any():
        turn_s = at_s[np.argmax(speed * speed[np.argmax(abs(speed) > 2)] < -4)]
        raise InputError(
            f"The speed changes sign at {turn_s:,.0f} s, so the ride turns back. Read one way with `lines=`."
        )
    speed = abs(speed) if (speed < -2).any() else speed
    if len(speed):
        # A receiver that has lost the sky logs 0 or -1. Only the body can say whether the train then stood.
        shaking = _shaking(time_s, acceleration, at_s)
        bouncing = shaking > BOUNCING * np.median(
            shaking[speed >= np.median(speed[speed > 0])] if (speed > 0).any() else 0
        )
        lost = np.zeros(len(speed), bool)
        for run in stretches_of(speed <= 0):
            ends = np.clip([run.start - 1, run.start, run.stop, run.stop - 1], 0, len(speed) - 1).reshape(
                2, 2
            )
            sudden = speed[ends[:, 0]] > SPIKE_M_S + HARDEST_M_S2 * abs(np.diff(at_s[ends])[:, 0])
            lost[run] = bouncing[run] & (sudden.any() or (speed[run] < 0).any() or not (speed > 0).any())
        at_s, speed = at_s[~lost], speed[~lost].clip(0)
        sound = abs(speed - ndimage.median_filter(speed, FIXES_AROUND, mode="mirror")) < 2 * SPIKE_M_S
        if lost.any() or not sound.all():
            done.append(
                f"Left out {lost.sum() + (~sound).sum():,} logged speeds that were lost or impossible."
            )
        at_s, speed = at_s[sound], speed[sound]

    place_s, *degrees = fixes.places()
    if len(place_s) > 2 * OVER_FIXES:
        # Where no speed was logged, take it from the places: over several fixes, or across a hole between two.
        path_m, rows = metres_of(*degrees), np.arange(len(place_s) - 1)
        reach = np.where(np.diff(place_s) > 2 * OVER_FIXES * np.median(np.diff(place_s)), 0, OVER_FIXES)
        first, last = np.maximum(rows - reach, 0), np.minimum(rows + 1 + reach, len(rows))
        by_place = np.linalg.norm(path_m[:, last] - path_m[:, first], axis=0) / (
            place_s[last] - place_s[first] + 1e-9
        )
        each_s = np.arange(place_s[0], place_s[-1])
        each = by_place[np.searchsorted(place_s, each_s, "right") - 1]
        wanted = _blind_s(at_s, each_s) > 2 * OVER_FIXES
        order = np.argsort(all_s := np.r_[at_s, each_s[wanted]], kind="stable")
        known_s = np.union1d(at_s, place_s)
        at_s, speed = all_s[order], np.r_[speed, (each * (each > STANDING_M_S))[wanted]][order]
        done += [f"Took the speed from the places of the fixes for {wanted.sum():,} s."] * bool(wanted.any())
    else:
        known_s = at_s
    if len(at_s) < 2:
        raise InputError(
            "The ride has no usable speed or fix. Record with location on, or give `speed_m_s=`."
        )
    for hole in np.flatnonzero((np.diff(at_s) > LONGEST_BLIND_S) & (speed[1:] + speed[:-1] > 0)):
        raise InputError(
            f"The speed is lost from {at_s[hole]:,.0f} s to {at_s[hole + 1]:,.0f} s, so the rest cannot be placed. "
            "Read each part by itself with `lines=`, or give a column of positions."
        )
    speed_m_s = np.interp(time_s, at_s, speed)
    # The speed of a second or two beyond the fixes is still known well enough.
    speed_m_s[(time_s < at_s[0] - 2) | (time_s > at_s[-1] + 2)] = np.nan
    return speed_m_s, (_blind_s(known_s, time_s) > BLIND_S) & (time_s > known_s[0]) & (
        time_s < known_s[-1]
    ) & (speed_m_s > 0)


def _blind_s(known_s: Floats, time_s: Floats) -> Floats:
    """For each time, the length of the hole between known times that it lies in."""
    return np.diff(np.r_[-np.inf, known_s, np.inf])[np.searchsorted(known_s, time_s)]


def _shaking(time_s: Floats, acceleration: Floats, at_s: Floats) -> Floats:
    """The standard deviation of the acceleration over the five seconds around each of some times."""
    filled = np.where(np.isnan(acceleration), np.nanmedian(acceleration), acceleration) - np.nanmedian(
        acceleration
    )
    size = max(round(5 * len(time_s) / np.ptp(time_s)), 2)
    mean, square = (ndimage.uniform_filter1d(filled**power, size) for power in (1, 2))
    return np.interp(at_s, time_s, np.sqrt((square - mean**2).clip(0)))
