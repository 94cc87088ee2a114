"""What a record shows of its own noise: the spectrum, and how its strength varies along the line."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, linalg, ndimage, signal

from trackbed.field.search.response import CYCLES, WINDOW, around
from trackbed.records import Floats

TAPER = np.pad(signal.windows.hann(WINDOW // 2), WINDOW // 4)
# The taper leaks each wave's power into its neighbours: `power @ LEAKAGE` is what `typical_power` then measures.
LEAKAGE = linalg.toeplitz(abs(fft.rfft(TAPER)) ** 2) / (WINDOW * TAPER @ TAPER)
MOST_SEGMENTS = 1500  # more tell nothing new
SMOOTHING = 0.2  # the deviation, in log frequency, over which a spectrum is averaged
MODEL_WORTH = 8.0  # a fitted model of the spectrum counts for as much as this many independent values
BLOCK_M = 48.0  # of the estimate of roughness, which is then smoothed over some ten of them
TURNOUT = 0.8  # the most, in log power, that one block may differ from those around it
MEDIAN_SQUARE = 0.455  # of a standard normal deviate
# Long waves are rough where short ones are, to about this power.
USUAL_EXPONENT, EXPONENT_DEVIATION = 0.9, 0.3


def typical_power(values: Floats, usable: NDArray[np.bool_]) -> Floats:
    """The power at `CYCLES`, scaled so that white noise has its variance. A median, so that shapes do not count."""
    middles = np.arange(0, len(values), max(WINDOW // 8, len(values) // MOST_SEGMENTS))
    share = around(usable, middles) @ TAPER**2
    good = share >= 0.8 * share.max()
    power = abs(fft.rfft(around(values * usable, middles[good]) * TAPER)) ** 2 / share[good, None]
    return np.median(power, axis=0) / np.log(2) + 1e-30  # the median of a periodogram is ln 2 of its mean


def flattening(white: Floats, usable: NDArray[np.bool_], expected: Floats) -> Floats:
    """The gain that brings a nearly white record to the `expected` power, as far as its length can show it."""
    log_cycles = np.log(np.maximum(CYCLES, CYCLES[1]))
    kernel = np.exp(-(((log_cycles[:, None] - log_cycles) / SMOOTHING) ** 2) / 2)
    held = kernel @ expected
    ratio = (kernel @ typical_power(white, usable) + 1e-9) / (held + 1e-9)
    independent = held * max(
        usable.sum() / WINDOW - 0.5, 0
    )  # one segment has no median to guard it from a shape
    return ratio ** (-independent / (independent + MODEL_WORTH) / 2)


def roughness_of(short: Floats, usable: NDArray[np.bool_], step_m: float, finer: int = 1) -> Floats:
    """How high a record's short waves are at each sample, about 1. `short` has `finer` values to a sample."""
    block = round(BLOCK_M / step_m)
    count = len(short) // (block * finer)
    power = np.mean(short[: count * block * finer].reshape(count, -1) ** 2, axis=1)
    middles = block * np.arange(count) + block // 2
    if not (kept := usable[middles]).any():
        return np.ones(len(usable))
    log_power = np.log(power[kept] + 1e-6)
    usual = ndimage.median_filter(log_power, 15, mode="reflect")
    smooth = ndimage.gaussian_filter1d(np.clip(log_power, usual - TURNOUT, usual + TURNOUT), 5)
    return np.exp(np.interp(np.arange(len(usable)), middles[kept], smooth - np.median(smooth)) / 2)


def local_variance(white: Floats, roughness: Floats, usable: NDArray[np.bool_]) -> Floats:
    """The variance of a whitened record at each sample, given the `roughness` of short waves there."""
    every = max(2, usable.sum() // 10_000)  # neighbouring samples are much alike
    power, log_roughness = white[usable][::every] ** 2, np.log(roughness[usable][::every])
    exponents = np.linspace(0, 1.6, 17)
    levelled = power * np.exp(-2 * exponents[:, None] * log_roughness)
    variance = np.median(levelled, axis=1) / MEDIAN_SQUARE + 1e-12
    # Student's t with 10 degrees of freedom, so that a shape not yet found does not pass for roughness.
    tails = 5.5 * np.log1p(levelled / variance[:, None] / 10).mean(axis=1)
    misfit = len(power) * (np.log(variance) / 2 + exponents * log_roughness.mean() + tails)
    best = np.argmin(misfit + ((exponents - USUAL_EXPONENT) / EXPONENT_DEVIATION) ** 2 / 2)
    return roughness ** (2 * exponents[best]) * variance[best]
