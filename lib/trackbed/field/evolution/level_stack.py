"""Make a stack of inspection runs, whatever their instruments."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from trackbed import filters
from trackbed.channel import CHANNEL_M, MARGIN_M, SHORTEST_RECORD_M, MidWaveError, is_unfiltered
from trackbed.errors import InputError
from trackbed.field.alignment.shifts import Shift
from trackbed.field.detection.events import EVENT_COLUMNS, identify
from trackbed.field.detection.instruments import blind_chord_m
from trackbed.field.evolution import gains
from trackbed.field.evolution.edge import SHORT_RECORD_M, SMOOTHING_M, fit_edge, smoothing_gain
from trackbed.field.evolution.stack import STACK_CYCLES, STACK_STEP_M, Stack, grid_m, line_up
from trackbed.io.chords import RESTORED, RESTORED_TO, restore
from trackbed.matching import vertical_curves, within
from trackbed.records import Floats, Ledger, Level
from trackbed.simulator.instrument import Instrument

MOST_SCANNED = 12  # runs, evenly spread; whatever only the others hold has changed, and is found so
WIDTH_BANDS_M = (80, 280), (12, 25)  # how high the first is, against the second, shows how wide a waveband is
NARROWER = (
    0.9  # by that measure, than the earliest run's; lost waves cannot be put back, so all are brought to it
)
MID_WAVE_WIDTH = 0.36  # of the usual width; a narrower run has lost most of a site
FEW_NARROW = 0.3  # of the runs; so few are not worth the long waves of all the others
ANOTHER_UNIT = 4.0  # no wear or tamping changes the height of all waves by this factor
SAME_EDGE = 0.05  # a run that a correction changes by a smaller share shows curves as the others do
EDGE_ERROR = 0.15  # of a correction for another instrument
FITTED_EDGE_ERROR = 0.12  # of the size of a shape that is as long as the waveband


class _Run(NamedTuple):
    """A level, its shift on to the earliest, and its instrument if the long end of its waveband is of our making."""

    level: Level
    shift: Shift
    instrument: Instrument | None


class _Scan(NamedTuple):
    """What is kept of one run's `Deformations`."""

    table: pd.DataFrame
    ledger: Ledger | None
    curves: Any
    instrument: Any


def stack_levels(
    levels: dict[pd.Timestamp, Level], ledger: Ledger | None, max_shift_m: float, **scan: Any
) -> Stack:
    """Align the runs, bring them to one waveband, and scan them one by one too. `scan` is for `identify`."""
    shifts, log = line_up(levels, max_shift_m)
    position_m, values_mm, runs = _on_one_grid(list(levels.values()), shifts)
    if ledger is not None:
        ledger.check_near(position_m[0], position_m[-1])
    margin = round(2 * MARGIN_M / STACK_STEP_M)
    judged = ndimage.minimum_filter1d(np.isfinite(values_mm), margin, mode="constant")
    log["left_out"] = _reasons_to_leave_out(values_mm, judged)
    kept = np.flatnonzero(log["left_out"] == "")
    runs, values_mm, judged = [runs[row] for row in kept], values_mm[kept], judged[kept]

    phases = _to_zero_phase(values_mm)
    stated_m = None if scan["waveband_m"] is None else float(np.max(scan["waveband_m"]))
    target = int(np.argmin(_widths(values_mm) * np.r_[NARROWER, np.ones(len(runs) - 1)]))
    known = runs[target].instrument
    longest_m = (known or fit_edge(values_mm[[target]], stated_m)).longest_m or CHANNEL_M
    heights, corrections = _to_one_instrument(values_mm, judged, target, longest_m, log["date"].iloc[kept])
    log.loc[kept, ["roughness", "gain"]] = heights.round(2)

    scans = {}
    for row in np.unique(np.r_[target, np.linspace(0, len(runs) - 1, MOST_SCANNED).round()]).astype(int):
        with suppress(MidWaveError):
            scans[row] = _scanned(runs[row], phases[row], ledger, scan)
    instrument = known or fit_edge(values_mm[np.argsort(abs(corrections), kind="stable")], stated_m)
    if target in scans and "causal" in scans[target].instrument.kind:
        instrument = scans[target].instrument
    elif scan["causal"] in ("up", "down") and not phases.any():
        instrument = replace(instrument, kind=f"causal_{scan['causal']}", order=round(2 * instrument.order))

    notes = [f"The runs were compared in a waveband that ends near {instrument.longest_m:.0f} m."]
    if phases.any():
        notes.append("Some runs came through a causal filter, whose delay was undone.")
    if not scans:
        notes.append("They lack the long waves, so only what has changed is listed.")
    tables = [found.table.assign(run=row) for row, found in scans.items()]
    surveys = np.array([each.instrument == Instrument() for each in runs])
    alike = {row: each for row, each in scans.items() if surveys[row] or abs(corrections[row]) < SAME_EDGE}
    return Stack(
        position_m=position_m,
        values_mm=values_mm,
        judged=judged,
        gain=instrument.gain(STACK_CYCLES) * smoothing_gain(STACK_CYCLES),
        longest_m=instrument.longest_m or longest_m,
        log=log,
        events=pd.concat(tables or [pd.DataFrame(columns=[*EVENT_COLUMNS, "run"])]),
        ledger=next((found.ledger for found in scans.values()), ledger),
        notes=notes,
        shared_errors=[
            (EDGE_ERROR * corrections, np.ones(len(position_m), bool)),
            (2.0 * surveys, _may_be_curved(position_m, ledger)),
        ],
        gain_error=0 if known else FITTED_EDGE_ERROR * np.sqrt(1 + SHORT_RECORD_M / np.ptp(position_m)),
        curves_mm=_curves_mm(position_m, alike, surveys) if target in scans else None,
    )


def _on_one_grid(levels: list[Level], shifts: list[Shift]) -> tuple[Floats, Floats, list[_Run]]:
    """The positions that the runs cover, a row of each run's smoothed channel there, and the runs."""
    pairs = list(zip(levels, shifts, strict=True))
    position_m = grid_m([level.position_m[[0, -1]] + shift.shift_m[[0, -1]] for level, shift in pairs])
    values_mm, runs = np.empty((len(levels), len(position_m))), []
    for row, (level, shift) in enumerate(pairs):
        channel, instrument = _as_channel(level)
        smooth_mm = ndimage.gaussian_filter1d(channel.level_mm, SMOOTHING_M / filters.SPACING_M)
        moved = shift.applied(replace(channel, level_mm=smooth_mm))
        values_mm[row] = np.interp(position_m, moved.position_m, moved.level_mm, np.nan, np.nan)
        runs.append(_Run(level, shift, instrument))
    return position_m, values_mm, runs


def _reasons_to_leave_out(values_mm: Floats, judged: np.ndarray) -> np.ndarray:
    """For each run, a sentence or an empty text."""
    short = judged.sum(axis=1) * STACK_STEP_M < SHORTEST_RECORD_M - 2 * MARGIN_M - 10 * STACK_STEP_M
    if short.all():
        raise InputError(f"No run can be judged: none has {SHORTEST_RECORD_M:g} m without a gap.")
    narrow = np.zeros(len(short), bool)
    widths = _widths(values_mm[~short])
    narrow[~short] = widths < MID_WAVE_WIDTH * np.median(widths)
    narrow &= narrow.mean() < FEW_NARROW and not narrow[-1]  # the latest state is always wanted
    reasons = [
        f"It has no {SHORTEST_RECORD_M:g} m without a gap.",
        "It lacks the long waves that most runs have.",
    ]
    return np.select([short, narrow], reasons, "")


def _widths(values_mm: Floats) -> Floats:
    long, short = ([np.nanstd(gains.band(row, *each)) for row in values_mm] for each in WIDTH_BANDS_M)
    return np.divide(long, short)


def _unchorded(level: Level) -> Level:
    chord_m = blind_chord_m(level)
    return restore(level, chord_m) if chord_m else filters.despike(filters.resample(level))


def _as_channel(level: Level) -> tuple[Level, Instrument | None]:
    """A run with a long end to its waveband, and the instrument if that end is of our making."""
    level = _unchorded(level)
    if any(each.startswith(RESTORED) for each in level.history):
        return level, RESTORED_TO
    if is_unfiltered(level):
        return filters.waveband(level, CHANNEL_M), Instrument()
    return filters.centred(level), None


def _to_zero_phase(values_mm: Floats) -> Floats:
    """Turn the runs' waves, in place, to the middle of their phases. Gives each run's turn."""
    reference = values_mm[np.isfinite(values_mm).sum(axis=1).argmax()]
    turns = [gains.phase_ahead(each, reference) for each in values_mm]
    phases, slips_m = np.array([phase for phase, _ in turns]), [slip_m for _, slip_m in turns]
    phases -= phases[abs(phases).sum(axis=1).argmax()] / 2
    phases -= 2 * np.pi * np.outer(slips_m, STACK_CYCLES)
    for row in np.flatnonzero(phases.any(axis=1)):
        values_mm[row] = gains.filtered(values_mm[row], STACK_CYCLES, np.exp(-1j * phases[row]))
    return phases


def _to_one_instrument(
    values_mm: Floats, judged: np.ndarray, target: int, longest_m: float, dates: pd.Series
) -> tuple[Floats, Floats]:
    """Bring each run, in place, to the instrument of the `target`.

    Gives a row for each, of its roughness and its gain at 100 m against the earliest; and how much each changed.
    """
    reference = np.where(judged[target], values_mm[target], np.nan)
    heights, corrections = np.ones((len(values_mm), 2)), np.zeros(len(values_mm))
    for row in np.delete(np.arange(len(values_mm)), target):
        run = values_mm[row]
        rough = gains.height_ratio(np.diff(run, 2), np.diff(reference, 2))[0]
        if not 1 / ANOTHER_UNIT < rough < ANOTHER_UNIT:
            raise InputError(
                f"The level of {dates.iloc[row]:%Y-%m-%d} is {rough:.2g} times as high as that of "
                f"{dates.iloc[target]:%Y-%m-%d}. One of them is in another unit: state it in that file's header."
            )
        alike = gains.with_edge_of(rough * reference, run, judged[row], longest_m)
        height, gain = gains.height_ratio(np.diff(alike), np.diff(reference))
        alike = alike / gain
        before, after = (np.nanstd(gains.band(each, 80, 125)) for each in (run, alike))
        heights[row] = height / gain, before / after
        corrections[row] = min(np.nanstd(alike - run) / np.nanstd(alike), 1) * np.sign(before - after)
        values_mm[row] = alike
        # Beyond the target's ends, other runs become the gauge.
        reference = np.where(judged[row] & np.isnan(reference), alike, reference)
    return heights / heights[0], corrections


def _scanned(run: _Run, phase: Floats, ledger: Ledger | None, scan: dict[str, Any]) -> _Scan:
    level = run.shift.applied(_unchorded(run.level))
    if phase.any():
        level, scan = filters.resample(level), scan | {"causal": "no"}
        turned_mm = gains.filtered(level.level_mm, STACK_CYCLES, np.exp(-1j * phase), filters.SPACING_M)
        level = replace(level, level_mm=turned_mm)
    found = identify(level, ledger, **scan)
    return _Scan(found.table, found.ledger, found.curves, found.instrument)


def _may_be_curved(position_m: Floats, ledger: Ledger | None) -> np.ndarray:
    """Where a survey against the design can differ from a channel, which shows the curves."""
    if ledger is None or ledger.gradients is None:
        return np.ones(len(position_m), bool)
    in_curve = within(position_m, vertical_curves(ledger)) | ~ledger.covers(position_m)
    return ndimage.maximum_filter1d(in_curve, round(2 * MARGIN_M / STACK_STEP_M))


def _curves_mm(position_m: Floats, scans: dict[int, _Scan], surveys: np.ndarray) -> Floats:
    """One fit of the curves serves all the runs of a kind, so that its errors cancel."""
    curves_mm = np.zeros((len(surveys), len(position_m)))
    for kind in (False, True):
        fits = [
            np.interp(position_m, found.curves.position_m, found.curves.level_mm, np.nan, np.nan)
            for row, found in scans.items()
            if surveys[row] == kind
        ]
        if fits:
            curves_mm[surveys == kind] = np.ma.median(np.ma.masked_invalid(fits), axis=0).filled(0)
    return curves_mm
