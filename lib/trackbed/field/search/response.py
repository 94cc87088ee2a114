"""Filters for a record on an even grid, and the windows of it in which shapes are matched.

Records are held as bends, their second differences. A bend knows nothing of datum or slope, so one code serves a
channel, a survey that wanders by metres, and an accelerometer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal

from trackbed.records import Floats

WINDOW = 256  # samples: the longest shape, and as much again for its side lobes
CYCLES = fft.rfftfreq(WINDOW)  # in each sample
# What one difference does to each wave. No record shows a constant, so the first is set to divide it away.
DIFFERENCE = np.r_[1e30, np.exp(2j * np.pi * CYCLES[1:]) - 1]
BEND = np.r_[0, -(abs(DIFFERENCE[1:]) ** 2)]  # and the second difference
FADE = signal.windows.tukey(WINDOW, sym=False)  # a kernel that stopped short would echo at its ends


@dataclass(frozen=True, eq=False)
class Response:
    """A filter for samples `step_m` apart, by its `gain` at `CYCLES / step_m`. A complex gain shifts phases."""

    step_m: float
    gain: np.ndarray

    @cached_property
    def offset_m(self) -> Floats:
        """Where `of_profiles` needs each profile, from the middle of its window."""
        return self.step_m * (np.arange(WINDOW + 3, dtype=float) - WINDOW // 2)

    def of_profiles(self, profile_mm: Floats) -> Floats:
        """Profiles after the filter. Only their third differences must die out within the window."""
        return fft.irfft(fft.rfft(np.diff(profile_mm, 3)) * (self.gain / DIFFERENCE**3))

    def of_bends(self, bend_mm: Floats) -> Floats:
        """The level that has these bends, after the filter."""
        kernel = fft.fftshift(fft.irfft(self.gain / -(abs(DIFFERENCE) ** 2))) * FADE
        return signal.oaconvolve(bend_mm, kernel)[WINDOW // 2 :][: len(bend_mm)]


def high_pass(wavelengths: Floats) -> Floats:
    """A gain for waves that fit so many times into the longest that is read. It is smooth, so it rings briefly."""
    return (1 - np.exp(-2 * wavelengths**2)) ** 2


def bends_of(level_mm: Floats) -> Floats:
    """The second difference at each sample. It is 0 at the ends and in gaps, which carries the slope on."""
    return np.nan_to_num(np.diff(level_mm, 2, prepend=np.nan, append=np.nan))


def around(values: np.ndarray, middles: NDArray[np.intp]) -> np.ndarray:
    """The window around each of these samples, with zeros past the record's ends."""
    return sliding_window_view(np.pad(values, WINDOW // 2), WINDOW)[middles]


def add_up(pieces: np.ndarray, middles: NDArray[np.intp], count: int) -> Floats:
    """The reverse of `around`: the sum of windows, in a record of `count` samples."""
    where = (middles[:, None] + np.arange(WINDOW)).ravel()
    return np.bincount(where, pieces.ravel(), count + WINDOW)[WINDOW // 2 :][:count].astype(float, copy=False)
