"""Read the long end of a channel's waveband from its spectrum, and from that of the differences between runs."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from trackbed.field.evolution.stack import STACK_STEP_M
from trackbed.filters import longest_stretch
from trackbed.records import Floats
from trackbed.simulator.instrument import Instrument

SMOOTHING_M = 2.2  # the deviation of a Gaussian, which keeps short waves from folding into long ones
FILTERS = [Instrument(order=order) for order in (1, 1.5, 2, 3, 4, 6)]
FILTERS += [Instrument(kind="fir", order=order) for order in (2.5, 5)]
STANDARD_M = [42, 70, 100, 120, 150, 200]
USUAL_ORDER = 4  # as EN 13848 asks; another must gain half of `UNUSUAL`
D1 = Instrument(25.0)  # EN 13848 gives its order too
EDGES_M = np.r_[25, STANDARD_M, np.geomspace(20, 200, 60).round(1)]
UNUSUAL = 0.12  # of the misfit: what an edge that no standard has must gain
SHORT_RECORD_M = 10_000.0  # on a record this short, it must gain twice that
SEGMENT_SAMPLES = 512  # 2 km, which resolves the steepest edge
SITE_SAMPLES, LOUD = 20, 4.0  # over which power is averaged, and how many times the usual then stands out
FITTED_M = (11.0, 400.0)  # the waves that are fitted
FLOORS = np.geomspace(1e-7, 1e-1, 13)  # the sensor's white noise, as a share of the strongest wave
TRACK_EXPONENT = 2.5  # of the track's power against wavelength
STIFFNESS = [[10, 0, 0], [0, 3, 0]]  # keeps the track's own spectrum from bending, or tilting, like an edge
HANN_BLUR = [1 / 6, 2 / 3, 1 / 6]  # what a window does to the power of neighbouring waves


def smoothing_gain(cycles_per_m: Floats) -> Floats:
    """What is left of each wave in a stack of levels."""
    return np.exp(-2 * (np.pi * SMOOTHING_M * cycles_per_m) ** 2)


def fit_edge(values_mm: Floats, stated_m: float | None) -> Instrument:
    """The filter that best explains some runs of one instrument. Curves mislead it, but not in their differences."""
    edges = [
        replace(each, longest_m=float(edge_m))
        for edge_m in ([stated_m] if stated_m else EDGES_M)
        for each in FILTERS
    ]
    misfit = _misfit(values_mm[:1], edges) + (
        _misfit(np.diff(values_mm[:9], axis=0), edges) if len(values_mm) > 1 else 0
    )
    unusual = np.array([each.longest_m not in STANDARD_M and each != D1 for each in edges])
    unusual = unusual + np.array([each.order != USUAL_ORDER for each in edges]) / 2
    short = 1 + SHORT_RECORD_M / STACK_STEP_M / values_mm.shape[1]
    return edges[np.argmin(misfit + UNUSUAL * short * unusual)]


def _ordinary(rows_mm: Floats) -> Floats:
    """The rows, turned down smoothly wherever a curve or a site stands out, since those have their own spectra."""
    power = ndimage.gaussian_filter1d(np.nan_to_num(rows_mm) ** 2, SITE_SAMPLES)
    usual = np.ma.median(np.ma.masked_invalid(power + 0 * rows_mm)) + 1e-30
    return rows_mm / np.sqrt(np.hypot(1, power / float(usual) / LOUD))


def _misfit(rows_mm: Floats, edges: list[Instrument]) -> Floats:
    """For each filter, the logarithm of what it leaves unexplained in the spectrum, if the track's own is smooth."""
    rows_mm = _ordinary(rows_mm)
    longest = max((row[longest_stretch(np.isfinite(row))] for row in rows_mm), key=len)
    if (size := min(len(longest), SEGMENT_SAMPLES)) < SEGMENT_SAMPLES / 4:
        return np.zeros(len(edges))
    segments = np.vstack([longest[:size], *sliding_window_view(rows_mm, size, axis=1)[:, :: size // 2]])
    cycles, power = signal.periodogram(segments[np.isfinite(segments).all(axis=1)], 1 / STACK_STEP_M, "hann")
    used, log_cycles = (
        (cycles < 1 / FITTED_M[0]) & (cycles > 1 / FITTED_M[1]),
        np.log(60 * cycles.clip(cycles[1])),
    )
    observed = np.log(power / smoothing_gain(cycles) ** 2 + 1e-30).mean(axis=0)[used]
    shown = np.array([each.gain(cycles) ** 2 for each in edges]) * np.exp(-TRACK_EXPONENT * log_cycles)
    shown = ndimage.convolve1d(shown, HANN_BLUR)[:, used]
    models = np.log(shown / shown.max(axis=1, keepdims=True) + FLOORS[:, None, None])
    # Each octave counts alike. What a parabola in log frequency can explain is the track's.
    root_weight = np.exp(-log_cycles[used] / 2)
    parabola = np.vstack([np.vander(log_cycles[used], 3) * root_weight[:, None], STIFFNESS])
    misfit = ((observed - models) * root_weight).reshape(-1, used.sum())
    left = np.linalg.lstsq(parabola, np.pad(misfit, ((0, 0), (0, 2))).T)[1]
    return np.log(left.reshape(len(FLOORS), -1).min(axis=0) + 1e-9)
