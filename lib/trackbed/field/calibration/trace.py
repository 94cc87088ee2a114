"""A ride as a few signals along the track, each with the speed divided out in its own way.

Long waves give an acceleration of v^2 times the track's curvature. Shorter ones pass through dampers, which
feel v times its slope, and springs, which feel its height. So a filter for each power of v serves any car.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg, ndimage, signal

from trackbed import filters
from trackbed.errors import InputError
from trackbed.records import Floats, Ride

CELL_M = 0.5  # six cells to the shortest wave of D1
PAD_M = 100.0  # how far the signal is carried on past an end; the filters hold little beyond that
LONGEST_TRACE_M = 2000e3  # a longer ride would need gigabytes
DROPOUT_M, DROPOUT_STEPS = 2.0, 3  # a step longer than both is a dropout, and not only a higher speed
# Each channel's power of 1/v, and how often it is integrated. The last lets a slow ride count for less.
TERMS = ((0, 0), (1, 1), (2, 2), (3, 2))
INTEGRATED_UP_TO_M = 45.0  # integrating longer waves too would magnify the drift
DRIFT_M = 1000.0  # what varies more slowly than this is the sensor, and not the track
ORDER = 100  # of the prediction that carries the signal over a gap or past an end


@dataclass(frozen=True, eq=False)
class Trace:
    """A ride at even steps of `travel_m`, which is chainage times `direction`. Gaps are filled but not `known`."""

    travel_m: Floats
    direction: int
    speed_m_s: Floats
    acceleration: Floats
    known: np.ndarray

    @classmethod
    def of(cls, ride: Ride) -> Trace:
        """Average the acceleration over each step, and take out gravity, bias and drift."""
        if not isinstance(ride, Ride):
            raise InputError(f"This needs a Ride, not a {type(ride).__name__}. `read_ride` reads a file.")
        direction = ride.direction
        moving = np.isfinite(ride.acceleration_m_s2) & np.r_[True, np.diff(ride.position_m) != 0]
        at_m, measured = direction * ride.position_m[moving], ride.acceleration_m_s2[moving]
        if len(at_m) < 2 or np.ptp(measured) == 0:
            raise InputError("The acceleration never changes. Check the sensor, and which column was read.")
        if np.ptp(at_m) > LONGEST_TRACE_M:
            raise InputError(
                f"The ride is over {LONGEST_TRACE_M / 1000:,.0f} km. Check its unit, or split it."
            )
        first, last = np.round((at_m[[0, -1]] + [-PAD_M, PAD_M]) / CELL_M)
        travel_m = np.arange(first, last + 1) * CELL_M
        edges_m = np.arange(first - 0.5, last + 1) * CELL_M
        mean = filters.cell_means(at_m, measured - np.median(measured), edges_m)
        gaps = filters.find_gaps(at_m, max(DROPOUT_M, DROPOUT_STEPS * np.median(np.diff(at_m))))
        just_before_m = travel_m - 1e-6  # a cell that falls on a sample belongs to the step that leads to it
        known = np.isfinite(filters.sample_at(at_m, measured, just_before_m, gaps))
        known = ndimage.binary_erosion(known)  # a step at the edge is only partly measured

        window = signal.windows.hann(round(DRIFT_M / CELL_M) | 1)
        total, count = signal.oaconvolve([mean * known, known], window[None], "same", axes=1)
        mean = np.where(known, mean - total / count.clip(1e-6), 0)
        speed = np.interp(travel_m, at_m, ride.speed_m_s[moving])  # often logged in whole km/h
        return cls(
            travel_m, direction, ndimage.gaussian_filter1d(speed, 10 / CELL_M), _filled(mean, known), known
        )

    def channels(self, usual_m_s: float) -> Floats:
        """One row for each of `TERMS`. Integrating first leaves the filters less to do, so they are short."""
        relative = np.hypot(self.speed_m_s / usual_m_s, 0.2)  # a crawl must not divide by nothing
        size = fft.next_fast_len(len(relative), real=True)
        once = 1 / np.hypot(fft.rfftfreq(size, CELL_M) * INTEGRATED_UP_TO_M, 1)
        spectra = [
            fft.rfft(self.acceleration / relative**power, size) * once**times for power, times in TERMS
        ]
        return fft.irfft(spectra, size)[:, : len(relative)]


def _filled(values: Floats, known: np.ndarray) -> Floats:
    """Carry the signal into each gap by linear prediction. A sudden zero would make the filters ring."""
    result = values.copy()
    for gap in filters.stretches_of(~known):
        count = min(gap.stop - gap.start, round(PAD_M / CELL_M))
        for direction, edge in ((1, gap.start), (-1, len(values) - gap.stop)):
            past = values[::direction][max(edge - 1000, 0) : edge]
            if len(past) > 2 * ORDER and past[1:-1].any():
                tapered = past * signal.windows.hann(len(past))
                lagged = signal.correlate(tapered, tapered)[len(past) - 1 :][: ORDER + 1]
                lagged[0] *= 1 + 1e-7
                poles = np.r_[1, -linalg.solve_toeplitz(lagged[:-1], lagged[1:])]
                state = signal.lfiltic([1], poles, past[: -ORDER - 1 : -1])
                ahead = signal.lfilter([1], poles, np.zeros(count), zi=state)[0]
                result[::direction][edge : edge + count] += ahead * np.linspace(1, 0, count + 2)[1:-1]
    return result
