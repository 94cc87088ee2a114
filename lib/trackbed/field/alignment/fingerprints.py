"""A run's short waves, which are the same from year to year and differ from place to place."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from trackbed import filters
from trackbed.errors import InputError
from trackbed.records import Floats, Level

MATCH_WINDOW = 512  # samples of 1 m: some fifteen girders, and little drift of an odometer
SHORT_WAVES_M = (3.3, 40.0)  # every channel has these waves, and a deformation hardly does
LEAST_OVERLAP_M = 150  # less track than this can match another place by chance
METRE_MEAN = np.array([1, 2, 2, 2, 1]) / 8  # the trapezoid rule over five samples of 0.25 m
SMOOTHED_BINS = 25  # of a spectrum: wider than the teeth of the girders' comb are apart
FAINTEST_SHARE = 0.01  # of the strongest wave; what is fainter is the instrument's rounding


@dataclass(frozen=True)
class Fingerprint:
    """A run's short waves at each whole metre from `first_m`, every wavelength equally strong. 0 is a gap."""

    first_m: int
    values: Floats

    @property
    def position_m(self) -> Floats:
        return self.first_m + np.arange(len(self.values), dtype=float)

    def at(self, position_m: Floats) -> Floats:
        """The values at any positions."""
        index = position_m - self.first_m
        first, last = (int(np.clip(end, 0, len(self.values) - 1)) for end in (index.min(), index.max() + 1))
        return np.interp(index, np.arange(first, last + 1), self.values[first : last + 1], 0, 0)

    def extended(self, other: Fingerprint) -> Fingerprint:
        """This, with the other's values wherever it has none."""
        ends = np.r_[self.position_m[[0, -1]], other.position_m[[0, -1]]]
        x = np.arange(ends.min(), ends.max() + 1)
        ours = self.at(x)
        return Fingerprint(int(x[0]), np.where(ours != 0, ours, other.at(x)))


def short_waves(level: Level) -> tuple[int, Floats]:
    """The first whole metre, and the level at each metre from there, without spikes or long waves."""
    if level.position_m[-1] - level.position_m[0] < LEAST_OVERLAP_M:
        raise InputError(
            f"A run must be {LEAST_OVERLAP_M} m long to be aligned. Check that positions are metres."
        )
    level, longest_m = filters.despike(filters.resample(level)), SHORT_WAVES_M[1]
    metres = np.arange(np.ceil(level.position_m[0]), level.position_m[-1])
    waves_mm = np.interp(metres, level.position_m, np.convolve(level.level_mm, METRE_MEAN, "same"))
    waves_mm[:1] = waves_mm[-1:] = np.nan
    high_pass = signal.butter(2, 1 / longest_m, "highpass", fs=1, output="sos")
    for part in filters.stretches_of(np.isfinite(waves_mm)):
        if part.stop - part.start > longest_m:
            waves_mm[part] = signal.sosfiltfilt(high_pass, waves_mm[part], padlen=int(longest_m))
        else:
            waves_mm[part] = np.nan
    return int(metres[0]), waves_mm


def fingerprint(first_m: int, waves_mm: Floats) -> Fingerprint:
    """Whiten `short_waves` piece by piece. That presses the comb of a bridge's girders down among the rest."""
    half, taper = MATCH_WINDOW // 2, np.sqrt(signal.get_window("hann", MATCH_WINDOW))
    padded = np.pad(np.nan_to_num(waves_mm), (half, MATCH_WINDOW))
    spectra = fft.rfft(sliding_window_view(padded, MATCH_WINDOW)[::half] * taper)
    envelope = np.exp(ndimage.uniform_filter1d(np.log(abs(spectra) + 1e-9), SMOOTHED_BINS))
    floor = FAINTEST_SHARE * envelope.max(axis=1, keepdims=True)
    scale = np.maximum(np.maximum(abs(spectra) / 2, envelope), floor)  # no tooth stands more than 2 high
    frequency = fft.rfftfreq(MATCH_WINDOW)
    in_band = (frequency > 1 / SHORT_WAVES_M[1]) & (frequency < 1 / SHORT_WAVES_M[0])
    pieces = fft.irfft(spectra / scale * in_band) * taper
    overlapped = (pieces[1:, :half] + pieces[:-1, half:]).ravel()[: len(waves_mm)]
    return Fingerprint(first_m, overlapped * np.isfinite(waves_mm))
