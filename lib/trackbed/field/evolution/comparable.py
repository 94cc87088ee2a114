"""Put scanned runs on one grid, as one instrument would show them, and say how far they can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trackbed.field.detection.events import identify
from trackbed.field.evolution import gains
from trackbed.field.evolution.gains import TRACE_STEP_M
from trackbed.matching import within
from trackbed.records import Floats, Ledger, Level

RINGING_M = 260.0  # how far past its ends a deformation shows in the low-passed level
# Ordinary track that is plenty: ten waves, and a tenth of the line.
GOOD_GAUGE_M, GOOD_GAUGE_SHARE = 700.0, 0.1
LEAST_GAUGE_M = 250.0  # two of the longest waves
NOISE_MM = 0.03  # no two runs agree better than this
CORRECTION_ERROR = (0.15, 0.35)  # as a share of a correction for the instrument, on a long gauge and a short
CURVE_ERROR = 0.3  # the share of a curve's trace by which a survey and a channel may differ
UNKNOWN_CURVE_MM = 10.0  # what a curve may leave where the ledger is silent
SD_PER_MAD = 1.48  # of a normal distribution


@dataclass(frozen=True)
class ScannedRun:
    """What we keep of one run: its events, and its traces every `TRACE_STEP_M`."""

    events: pd.DataFrame
    position_m: Floats
    low_passed_mm: Floats
    curves_mm: Floats
    judged: Floats
    unfiltered: bool


@dataclass(frozen=True)
class Traces:
    """The runs on one grid, a row for each. `level_mm` is without curves, and NaN where it is not judged."""

    position_m: Floats
    level_mm: Floats
    errors_mm: Floats  # [cause, run, position]: one standard deviation of each error that the runs share
    ordinary: NDArray[np.bool_]
    gain_at_100_m: Floats


def scan_run(level: Level, ledger: Ledger | None, **settings: Any) -> ScannedRun:
    """Run `identify`, and thin what it saw."""
    found = identify(level, ledger, **settings)
    channel, every = found.channel, slice(None, None, round(TRACE_STEP_M / found.channel.level.spacing_m))
    assert found.curves is not None
    parts = channel.level.position_m, channel.low_passed.level_mm, channel.judged
    position_m, low_passed_mm, judged = (each[every].astype(float) for each in parts)
    curves_mm = np.interp(position_m, found.curves.position_m, found.curves.level_mm)
    return ScannedRun(found.table, position_m, low_passed_mm, curves_mm, judged, channel.unfiltered)


def make_comparable(runs: list[ScannedRun], sites: pd.DataFrame, ledger: Ledger | None) -> Traces:
    """Each run as the earliest run's instrument would show it."""
    first_m, last_m = min(run.position_m[0] for run in runs), max(run.position_m[-1] for run in runs)
    position_m = np.arange(np.ceil(first_m), last_m, TRACE_STEP_M)
    level_mm, curves_mm, judged = (
        np.array([np.interp(position_m, run.position_m, getattr(run, name), np.nan, np.nan) for run in runs])
        for name in ("low_passed_mm", "curves_mm", "judged")
    )
    judged = judged > 0.99  # both neighbours were judged
    ordinary = away_from_sites(position_m, judged, sites)
    unfiltered = np.array([run.unfiltered for run in runs])

    # Curves are the best gauge of all, unless some run is a survey that may not show them.
    sure, full = gains.corrections(level_mm - curves_mm * unfiltered.any(), ordinary)
    traces_mm, matched_mm, curves_mm = (
        np.array([gains.corrected(*each) for each in zip(values, by_run, strict=True)])
        for values, by_run in ((level_mm, sure), (level_mm, full), (curves_mm, sure))
    )
    errors_mm = _correction_errors_mm(level_mm, traces_mm, matched_mm, ordinary)
    # One fit of a curve serves all the runs of a kind, so that its errors cancel.
    for group in filter(np.any, (unfiltered, ~unfiltered)):
        traces_mm[group] -= np.ma.median(np.ma.masked_invalid(curves_mm[group]), axis=0).filled(0)
    if unfiltered.any() and not unfiltered.all():
        errors_mm.append(unfiltered[:, None] * _curve_error_mm(position_m, curves_mm, ledger))

    gain = (sure[0] / sure)[:, gains.WAVES_M == 100][:, 0].round(2)
    return Traces(position_m, np.where(judged, traces_mm, np.nan), np.array(errors_mm), ordinary, gain)


def away_from_sites(position_m: Floats, judged: NDArray[np.bool_], sites: pd.DataFrame) -> NDArray[np.bool_]:
    """Where each run is clear of every site. A short or crowded record makes do with track nearer to them."""
    plenty_m = max(GOOD_GAUGE_M, GOOD_GAUGE_SHARE * (position_m[-1] - position_m[0]))
    tries = (RINGING_M, plenty_m), (RINGING_M / 2, LEAST_GAUGE_M), (RINGING_M / 4, LEAST_GAUGE_M), (0, 0)
    for reach_m, enough_m in tries:
        busy = pd.DataFrame({"start_m": sites["start_m"] - reach_m, "end_m": sites["end_m"] + reach_m})
        ordinary = judged & ~within(position_m, busy)
        if np.median(ordinary.sum(axis=1)) * TRACE_STEP_M >= enough_m:
            break
    return ordinary


def run_noise_mm(years: Floats, traces_mm: Floats, ordinary: NDArray[np.bool_]) -> Floats:
    """How far each run strays from the others on ordinary track, where nothing is happening."""
    every_10_m = np.ma.masked_array(traces_mm[:, ::5], ~ordinary[:, ::5])
    shared = every_10_m[:, every_10_m.count(axis=0) >= 2]
    if shared.shape[1] < 10:  # too little to measure it on, so assume a poor instrument
        return np.full(len(years), 5 * NOISE_MM)
    count, residual = shared.count(axis=0), shared - shared.mean(axis=0)
    by_run = SD_PER_MAD * np.ma.median(abs(residual) * np.sqrt(count / (count - 1)), axis=1)
    # Ordinary track wanders too, and a site must outgrow the slopes that this gives.
    when = np.ma.masked_array(years[:, None] + 0 * residual.data, residual.mask)
    when = when - when.mean(axis=0)
    creep = SD_PER_MAD * np.ma.median(abs((when * residual).sum(axis=0)) / np.sqrt((when**2).sum(axis=0)))
    return np.maximum(by_run.filled(by_run.max()), max(NOISE_MM, creep))


def _correction_errors_mm(
    level_mm: Floats, traces_mm: Floats, matched_mm: Floats, ordinary: NDArray[np.bool_]
) -> list[Floats]:
    """The error of the correction that was made, the one that was not, and what a short gauge cannot show."""
    gauge = ordinary & ordinary[0]
    gauge_m = TRACE_STEP_M * gauge.sum(axis=1) + 1
    difference, power = (
        np.where(gauge, each**2, 0).sum(axis=1) for each in (level_mm - level_mm[0], level_mm)
    )
    # Both shares fall as the gauge grows: the first is at its least from 7 km, the second at its most to 400 m.
    made = np.clip(1000 / gauge_m, *CORRECTION_ERROR)
    unseen = np.sqrt(difference / (power + 1e-9)) * np.minimum(200 / gauge_m, 0.5)
    return [made[:, None] * (traces_mm - level_mm), matched_mm - traces_mm, unseen[:, None] * traces_mm]


def _curve_error_mm(position_m: Floats, curves_mm: Floats, ledger: Ledger | None) -> Floats:
    """How far a survey, which may not show the curves, can differ from a channel that does."""
    if ledger is None or ledger.gradients is None:
        return np.full(len(position_m), UNKNOWN_CURVE_MM)
    trace_mm = abs(np.nan_to_num(curves_mm)).max(axis=0)
    return np.where(ledger.covers(position_m), CURVE_ERROR * trace_mm, UNKNOWN_CURVE_MM)
