"""Repeated records of one track, on the chainage of the earliest."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trackbed.errors import InputError
from trackbed.field.alignment.fingerprints import Fingerprint, fingerprint, short_waves
from trackbed.field.alignment.shifts import Shift, find_shift
from trackbed.field.search.response import CYCLES
from trackbed.field.settlement.curvature import RIDE_STEP_M
from trackbed.filters import low_pass_gain
from trackbed.progress import bar
from trackbed.records import Floats, Ledger, Level

STACK_STEP_M = RIDE_STEP_M
STACK_CYCLES = CYCLES / STACK_STEP_M  # in each metre
LOW_PASS = low_pass_gain(STACK_CYCLES)  # Paper A's
GOOD_MATCH = 0.7  # a correlation that a run which is upside down does not reach at any shift
SHRUNK = (1, 5, 10)  # by these factors, the waves that are matched run from 3.3-40 m to 33-400 m


@dataclass(frozen=True, eq=False)
class Stack:
    """The runs every `STACK_STEP_M`, a row for each, as one instrument would show them."""

    position_m: Floats
    values_mm: Floats  # levels, or for rides their bends; NaN where nothing was measured
    judged: NDArray[np.bool_]
    gain: np.ndarray  # from the ground to those levels, at `STACK_CYCLES`
    longest_m: float  # the longest wave that is worth reading
    log: pd.DataFrame  # a row for each run, as `Evolution.runs`
    events: pd.DataFrame  # what single runs show, as from `identify`, with the number of the `run`
    ledger: Ledger | None
    notes: list[str]
    # For each error that runs share: its size in each, as a share of whatever stands at a place; and where it holds.
    shared_errors: list[tuple[Floats, NDArray[np.bool_]]]
    gain_error: float  # of `gain` at its longest waves, as a share
    are_bends: bool = False
    curves_mm: Floats | None = None  # their low-passed trace in each run, if the runs show the long waves
    coordinates: dict[str, Floats] = field(default_factory=dict)


def grid_m(ends_m: list[Floats]) -> Floats:
    """The positions that cover all of some runs, from the ends of each."""
    return STACK_STEP_M * np.arange(
        np.ceil(np.min(ends_m) / STACK_STEP_M), np.max(ends_m) // STACK_STEP_M + 1
    )


def line_up(levels: Mapping[pd.Timestamp, Level], max_shift_m: float) -> tuple[list[Shift], pd.DataFrame]:
    """Each run's shift on to the earliest run, and a log of them. A run of another track is an error."""
    shifts: list[Shift] = []
    runs = list(levels.values())
    for day, level in bar(levels.items(), "Runs", len(levels)):
        try:
            ours = _fingerprint(level)
            if not shifts:
                shift, reference = Shift(level.position_m[:1], np.zeros(1), np.ones(1)), ours
            else:
                shift = _shift(ours, level, reference, (runs[len(shifts) - 1], shifts[-1]), max_shift_m)
        except InputError as error:
            raise InputError(f"The run of {day:%Y-%m-%d} cannot be aligned. {error}") from None
        shifts.append(shift)
        reference = reference.extended(shift.moved(ours))
    rows = [(*each.shift_m[[0, -1]], np.nanmedian(each.correlation)) for each in shifts]
    log = pd.DataFrame(rows, columns=["shift_start_m", "shift_end_m", "correlation"]).round(2)
    log.insert(0, "date", list(levels))
    return shifts, log.assign(left_out="")


def _shift(
    ours: Fingerprint, level: Level, reference: Fingerprint, previous: tuple[Level, Shift], max_shift_m: float
) -> Shift:
    """The run's shift on to the reference or, failing that, on to the previous run."""
    shift = None
    try:
        shift = find_shift(ours, reference, max_shift_m)
    except InputError as error:
        refusal = error
    match = np.nanmedian(shift.correlation) if shift else 0
    if match < GOOD_MATCH and _match(replace(ours, values=-ours.values), reference, max_shift_m) > match:
        raise InputError(
            "It matches the earlier runs upside down. Say in the header of the one that is so, that it is "
            "positive down."
        )
    if shift:
        return shift
    # Years of maintenance can wipe out the earliest run's short waves, and one tamping the last run's. With both
    # runs shrunk, their longer waves become the short ones that are matched.
    before = previous[1].applied(previous[0])
    for scale in SHRUNK:
        with suppress(InputError):
            shift = find_shift(_fingerprint(level, scale), _fingerprint(before, scale), max_shift_m / scale)
            return Shift(scale * shift.run_m, scale * shift.shift_m, shift.correlation)
    raise refusal


def _match(run: Fingerprint, reference: Fingerprint, max_shift_m: float) -> float:
    with suppress(InputError):
        return float(np.nanmedian(find_shift(run, reference, max_shift_m).correlation))
    return 0


def _fingerprint(level: Level, scale: float = 1) -> Fingerprint:
    return fingerprint(
        *short_waves(level if scale == 1 else replace(level, position_m=level.position_m / scale))
    )
