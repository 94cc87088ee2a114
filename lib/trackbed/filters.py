"""Resampling, wavebands, Paper A's Chebyshev low-pass, and spectra. Nothing here filters across a gap."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy import ndimage, signal

from trackbed.errors import InputError
from trackbed.records import Floats, Level

SPACING_M = 0.25  # what inspection trains record, and what the paper's network reads
BRIDGED_M = 10.0  # a straight line across so short a gap adds nothing to waves of 40 m and more
BRIDGED_JUMP_MM = 4.0  # more than this across a gap is a new datum, not track
PAD_M = 600.0  # the filters have rung out by then
BLOCK, OVERLAP = 400_000, 20_000  # samples
SPIKE_MM, SPIKE_M = 7.0, 5.0  # a rail cannot bend so far in so short a length


def runs(mask: NDArray[np.bool_]) -> list[slice]:
    """The unbroken runs of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(int(start), int(stop)) for start, stop in edges.reshape(-1, 2)]


def resample(level: Level, spacing_m: float = SPACING_M) -> Level:
    """The level at equal steps from its first position. Short gaps are bridged; the others hold NaN."""
    x, y, usual_m = level.position_m, level.level_mm, level.spacing_m
    measured = np.isfinite(y)
    if not measured.any():
        raise InputError("The level has no measured value. Choose another column.")
    if measured.all() and _is_even(x, spacing_m):
        return level
    grid = x[0] + spacing_m * np.arange(int((x[-1] - x[0]) / spacing_m + 1e-6) + 1)
    x, y = x[measured], y[measured]
    values = np.interp(grid, x, y, left=np.nan, right=np.nan)
    step = np.diff(x)
    for i in np.flatnonzero(step > max(1.5 * usual_m, 1.5)):
        before = max(int(i) - 40, 0)
        slope = (y[i] - y[before]) / (x[i] - x[before]) if i else 0.0
        if step[i] > BRIDGED_M or abs(y[i + 1] - y[i] - slope * step[i]) > BRIDGED_JUMP_MM:
            values[np.searchsorted(grid, x[i], "right") : np.searchsorted(grid, x[i + 1])] = np.nan
    moved = abs(usual_m - spacing_m) > 1e-6
    note = (f"resampled from {usual_m:.3g} m to {spacing_m:g} m",) if moved else ()
    grid.flags.writeable = values.flags.writeable = False  # so that the record need not copy them
    return Level(grid, values, level.history + note)


def despike(level: Level) -> Level:
    """Replace the narrow spikes that sunlight, leaves and snow put into an optical sensor."""
    half = max(round(SPIKE_M / level.spacing_m), 1)
    values, count = level.level_mm.copy(), 0

    def stands_out(block: Floats) -> NDArray[np.bool_]:
        return abs(block - ndimage.uniform_filter1d(block, 2 * half + 1, mode="nearest")) > SPIKE_MM / 2

    for run in runs(np.isfinite(values)):
        part = values[run]
        # A running mean is far quicker than a median, and a spike stands at least half as far from it.
        spike = _in_blocks(stands_out, part)
        for some in np.array_split(np.flatnonzero(spike), 1 + spike.sum() // 100_000):
            around = part.take(some[:, None] + np.arange(-half, half + 1), mode="clip")
            spike[some] = abs(part[some] - np.median(around, axis=1)) > SPIKE_MM
        for each in runs(spike):
            sides = [at for at in (each.start - 1, each.stop) if 0 <= at < len(part)]
            part[each] = np.interp(np.arange(each.start, each.stop), sides, part[sides])
            count += 1
    return _made(level, values, f"spikes removed: {count}") if count else level


def centred(level: Level) -> Level:
    """The level less its median, since a sensor's offset is not track."""
    return _made(level, level.level_mm - np.nanmedian(level.level_mm[::16]))


def chebyshev(
    pass_m: float = 60.0,
    stop_m: float = 40.0,
    ripple_db: float = 1.0,
    attenuation_db: float = 30.0,
    spacing_m: float = SPACING_M,
) -> Floats:
    """Second-order sections of the lowest-order type I low-pass that meets Paper A's specification."""
    if not 2 * spacing_m < stop_m < pass_m:
        raise InputError("The pass band must start at a longer wavelength than the stop band.")
    order, corner = signal.cheb1ord(1 / pass_m, 1 / stop_m, ripple_db, attenuation_db, fs=1 / spacing_m)
    return signal.cheby1(order, ripple_db, corner, fs=1 / spacing_m, output="sos")


def low_pass(level: Level, sections: Floats | None = None) -> Level:
    """Paper A's filter, or other `sections` made for 0.25 m, run forward and back over each stretch."""
    return _zero_phase(level, chebyshev() if sections is None else sections, "low-passed")


def low_pass_gain(cycles_per_m: Floats) -> Floats:
    """The share of each wave that is left after `low_pass`."""
    return abs(signal.freqz_sos(chebyshev(), cycles_per_m, fs=1 / SPACING_M)[1]) ** 2


def waveband(level: Level, longest_m: float = 120.0, shortest_m: float = 1.5) -> Level:
    """Keep the waves from `shortest_m` to `longest_m`, as an inspection train's channel does."""
    if not 2 * SPACING_M < shortest_m < longest_m:
        raise InputError(f"A waveband runs from over {2 * SPACING_M:g} m to a longer wavelength.")
    sections = signal.butter(4, [1 / longest_m, 1 / shortest_m], "bandpass", fs=1 / SPACING_M, output="sos")
    return _zero_phase(level, sections, f"brought to {shortest_m:g}-{longest_m:g} m")


def spectrum(level: Level, segment_m: float = 1024.0) -> tuple[Floats, Floats]:
    """Frequency (1/m) and one-sided power spectral density (mm^2/(1/m)), the median over gap-free segments."""
    level = resample(level)
    size = round(segment_m / SPACING_M)
    whole = [level.level_mm[run] for run in runs(np.isfinite(level.level_mm)) if run.stop - run.start >= size]
    if not whole:
        raise InputError(f"The record has no {segment_m:g} m without a gap. Give a shorter `segment_m`.")
    parts = [
        signal.spectrogram(each, 1 / SPACING_M, "hann", size, size // 2, detrend="linear") for each in whole
    ]
    power = np.hstack([each[2] for each in parts])
    # The median of a periodogram is ln 2 of its mean; too few segments have no useful median.
    typical = np.median(power, axis=1) / np.log(2) if power.shape[1] >= 8 else power.mean(axis=1)
    return parts[0][0][1:], typical[1:]


def _zero_phase(level: Level, sections: Floats, note: str) -> Level:
    level = level if _is_even(level.position_m, SPACING_M) else resample(level)
    values, pad = level.level_mm.copy(), round(PAD_M / SPACING_M)

    def both_ways(block: Floats) -> Floats:
        # A point reflection carries the slope on past the end, so a gradient does not ring.
        padded = np.pad(block, pad, "reflect", reflect_type="odd")
        return signal.sosfiltfilt(sections, padded, padlen=0)[pad:-pad]

    for run in runs(np.isfinite(values)):
        values[run] = _in_blocks(both_ways, values[run])
    return _made(level, values, note)


def _in_blocks(local: Callable[[Floats], np.ndarray], values: Floats) -> np.ndarray:
    """`local(values)`, for a filter that has forgotten a sample after `OVERLAP` more, on all cores."""
    if len(values) <= 2 * BLOCK:
        return local(values)

    def block(start: int) -> np.ndarray:
        lead = min(start, OVERLAP)
        return local(values[start - lead : start + BLOCK + OVERLAP])[lead : lead + BLOCK]

    return np.concatenate(Parallel(-1, "threading")(map(delayed(block), range(0, len(values), BLOCK))))


def _is_even(position_m: Floats, spacing_m: float) -> bool:
    steps = np.diff(position_m)
    return bool(max(steps.max() - spacing_m, spacing_m - steps.min()) < 1e-6)


def _made(level: Level, values: Floats, *notes: str) -> Level:
    values.flags.writeable = False  # so that the record need not copy them
    return replace(level, level_mm=values, history=level.history + notes)
