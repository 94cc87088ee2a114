"""A train's speed and place from satellite fixes, with their false starts, spikes and tunnels."""

from dataclasses import dataclass, fields
from functools import cached_property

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
SHAKING_S = 5.0  # over less, ordinary track has its quiet moments
HELD_S = 2.0  # a fix holds for this long
STRAIGHTNESS = 0.85  # the least that the straight line through a tunnel is of the track, short of a horseshoe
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

    @classmethod
    def of(cls, time_s: Floats, **logged: Floats) -> Fixes:
        """Whichever of the other fields were logged, in the order of time."""
        order = np.argsort(time_s, kind="stable")[: np.isfinite(time_s).sum()]
        logged["time_s"] = time_s
        return cls(*(logged.get(each.name, time_s * np.nan)[order] for each in fields(cls)))

    @cached_property
    def places(self) -> Floats:
        """Rows of time, latitude and longitude, for each new fix that lies in line with those around it."""
        rows = np.array([self.time_s, self.latitude, self.longitude])
        rows = rows[:, self._is_new & ~(self.error_m > WORST_FIX_M) & rows[1:].any(axis=0)]
        if (abs(rows[1:]).max(axis=1, initial=0) > [90, 180]).any():
            raise InputError("The latitude and longitude must be in decimal degrees. Convert or remove them.")
        rows[2] = np.unwrap(rows[2], period=360)
        if rows.shape[1] < FIXES_AROUND:
            return rows
        # A median of places is no use where the train moves steadily, so compare velocities.
        steps_s = np.diff(rows[0]).clip(1e-3)
        velocity = np.diff(_path_m(*rows[1:])) / steps_s
        usual = ndimage.median_filter(velocity, (1, 2 * FIXES_AROUND + 1), mode="mirror")
        off_m = np.linalg.norm(velocity - usual, axis=0) * steps_s.clip(max=HELD_S)
        return rows[:, ~ndimage.maximum_filter1d(np.r_[off_m, 0] > JUMP_OFF_M, 3)]

    @cached_property
    def _is_new(self) -> np.ndarray:
        """The rows that bring a place which differs from the last one."""
        known = np.isfinite(self.latitude + self.longitude)
        known[known] = np.diff(self.latitude[known] + 1j * self.longitude[known], prepend=np.nan) != 0
        return known

    def coordinates(self, time_s: Floats) -> list[Floats]:
        """The latitude and the longitude at some times, NaN beyond the fixes; or nothing, if there are none."""
        at_s, *degrees = self.places
        if len(at_s) < 2:
            return []
        latitude, longitude = (_carried(time_s, at_s, each) for each in degrees)
        return [latitude, (longitude + 180) % 360 - 180]

    def speed_at(self, time_s: Floats, acceleration: Floats, done: list[str]) -> tuple[Floats, np.ndarray]:
        """The speed at each of the accelerometer's times, NaN beyond the fixes; and where it is only a guess."""
        at_s, speed = self._logged_speeds(time_s, acceleration, done)
        logged_s = at_s
        if self.places.shape[1] > 2 * OVER_FIXES:
            at_s, speed = self._with_speeds_from_places(at_s, speed, done)
        if strays := self._is_new.sum() - self.places.shape[1]:
            done.append(f"Left out {strays:,} fixes that were vague, or out of line with those around them.")
        known_s = np.union1d(np.intersect1d(logged_s, at_s), self.places[0])
        if len(at_s) < 2:
            raise InputError("There is no usable speed or fix. Turn location on, or give `speed_m_s=`.")
        for hole in np.flatnonzero((np.diff(at_s) > LONGEST_BLIND_S) & (speed[1:] + speed[:-1] > 0)):
            raise InputError(
                f"The speed is lost from {at_s[hole]:,.0f} s to {at_s[hole + 1]:,.0f} s, so the rest cannot be "
                "placed. Read each part by itself with `lines=`, or give a column of positions."
            )
        speed_m_s, hole_s = _carried(time_s, at_s, speed), _hole_s(known_s, time_s)
        return speed_m_s, (hole_s > BLIND_S) & np.isfinite(hole_s) & (speed_m_s > 0)

    def _logged_speeds(self, time_s: Floats, acceleration: Floats, done: list[str]) -> tuple[Floats, Floats]:
        """The times and values of the speeds that can be believed."""
        logged = np.isfinite(self.speed_m_s)
        at_s, speed = self.time_s[logged], self.speed_m_s[logged]
        if (backwards := speed < -SPIKE_M_S).any() and (forwards := speed > SPIKE_M_S).any():
            turn_s = at_s[max(backwards.argmax(), forwards.argmax())]
            raise InputError(
                f"The speed changes sign at {turn_s:,.0f} s: the ride turns back. Read one way with `lines=`."
            )
        speed = abs(speed) if backwards.any() else speed
        if not (speed > 0).any():
            return at_s[:0], speed[:0]
        # A receiver that has lost the sky logs 0 or -1. Only the body can say whether the train then stood.
        shaking = _shaking(time_s, acceleration, at_s)
        bouncing = shaking > BOUNCING * np.median(shaking[speed >= np.median(speed[speed > 0])])
        lost = abs(speed - ndimage.median_filter(speed, FIXES_AROUND, mode="mirror")) > 2 * SPIKE_M_S
        for run in stretches_of(speed <= 0):
            inside, outside = [run.start, run.stop - 1], np.clip([run.start - 1, run.stop], 0, len(speed) - 1)
            sudden = speed[outside] > SPIKE_M_S + HARDEST_M_S2 * abs(at_s[inside] - at_s[outside])
            lost[run] |= bouncing[run] & (sudden.any() or (speed[run] < 0).any())
        # Or it repeats its last place, and its last speed with it.
        since_s = self.time_s - np.maximum.accumulate(np.where(self._is_new, self.time_s, -np.inf))
        frozen = np.isfinite(self.latitude[logged]) & (since_s[logged] > HELD_S)
        lost |= frozen & (speed > 0) & (np.diff(speed, prepend=np.nan) == 0)
        done += [f"Left out {lost.sum():,} logged speeds that were lost or impossible."] * bool(lost.any())
        return at_s[~lost], speed[~lost].clip(0)

    def _with_speeds_from_places(self, at_s: Floats, speed: Floats, done: list[str]) -> tuple[Floats, Floats]:
        """Add a speed for each second with none: over several fixes, or straight across a hole between two."""
        place_s, *degrees = self.places
        steps, steps_s = np.arange(len(place_s) - 1), np.diff(place_s)
        holes = steps_s > 2 * OVER_FIXES * np.median(steps_s)
        reach = np.where(holes, 0, OVER_FIXES)
        first, last = np.maximum(steps - reach, 0), np.minimum(steps + 1 + reach, len(steps))
        path_m = _path_m(*degrees)
        straight_m = np.linalg.norm(path_m[:, last] - path_m[:, first], axis=0)
        mean = straight_m / (place_s[last] - place_s[first] + 1e-9)

        each_s = np.arange(place_s[0] + 0.25, place_s[-1])  # between the fixes, so that it passes for none
        step, wanted = np.searchsorted(place_s, each_s, "right") - 1, _hole_s(at_s, each_s) > 2 * OVER_FIXES
        # A hole's mean speed stands for all of it, with any stop inside.
        whole = holes & (np.bincount(step, wanted, len(steps)) > 0)
        wanted |= whole[step]
        kept = ~np.r_[False, whole, False][np.searchsorted(place_s, at_s)]
        added = mean[step] * (mean[step] > STANDING_M_S)
        if kept.any():  # round a bend, the speeds on either side are truer than the straight line
            carried = np.interp(each_s, at_s[kept], speed[kept])
            usual = np.bincount(step, carried)[step] / np.bincount(step)[step]
            added = np.where(whole[step] & (added < usual) & (added > STRAIGHTNESS * usual), carried, added)
        done += [f"Took the speed from the places of the fixes for {wanted.sum():,} s."] * bool(wanted.any())
        at_s, speed = np.r_[at_s[kept], each_s[wanted]], np.r_[speed[kept], added[wanted]]
        return np.sort(at_s), speed[at_s.argsort()]


def _path_m(latitude: Floats, longitude: Floats) -> Floats:
    """Rows of metres north and east along a path, from its start."""
    east = np.r_[0, np.cumsum(np.diff(longitude) * np.cos(np.radians(latitude[1:])))]
    return METRES_PER_DEGREE * np.array([latitude - latitude[0], east])


def _carried(time_s: Floats, at_s: Floats, values: Floats) -> Floats:
    """Values at other times: held for `HELD_S` beyond the ends, and then NaN."""
    beyond = (time_s < at_s[0] - HELD_S) | (time_s > at_s[-1] + HELD_S)
    return np.where(beyond, np.nan, np.interp(time_s, at_s, values))


def _hole_s(known_s: Floats, time_s: Floats) -> Floats:
    """For each time, the length of the hole between known times that it lies in."""
    return np.diff(np.r_[-np.inf, known_s, np.inf])[np.searchsorted(known_s, time_s)]


def _shaking(time_s: Floats, acceleration: Floats, at_s: Floats) -> Floats:
    """The standard deviation of the acceleration over the `SHAKING_S` around each of some times."""
    known = np.isfinite(acceleration + time_s)
    if known.sum() < 2:
        return np.ones(len(at_s))
    time_s, varying = time_s[known], acceleration[known] - np.median(acceleration[known])
    size = max(round(SHAKING_S * len(time_s) / (np.ptp(time_s) + 1e-9)), 2)
    mean, square = (ndimage.uniform_filter1d(varying**power, min(size, len(time_s))) for power in (1, 2))
    return np.interp(at_s, time_s, np.sqrt((square - mean**2).clip(0)))
