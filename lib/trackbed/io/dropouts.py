"""Tell track from what a logger writes when it has nothing: a placeholder, zeros, or its last value."""

import numpy as np

from trackbed.io.table import Column, Table
from trackbed.records import Floats

NINES = [(10**digits - 1) / 10**places for places in range(5) for digits in range(places + 2, 11)]
PLACEHOLDERS = [*NINES, 32767, 32768, 65535, 327.67, 327.68, 3276.7, 3276.8, 8888, 1000, 10000]
PLACEHOLDER_RANGE = (99, 1e8)  # none is smaller than the first, and anything larger than the second is one
JUMP = 20.0  # no track and no car body moves by this much in one sample, nor by so many usual steps
ORDINARY = 0.98  # of a record's runs and steps; the rest may be its faults
# A value repeats for up to so many rows by chance, and rounding holds it for up to so many usual runs.
CHANCE_RUN, LONG_RUN = 3, 5
SHORTEST_RUN = 12  # rows; smooth track can round to one value for 3 m
ROUNDING_STEPS = 2.5  # rounding enters and leaves a run by one or two of the record's smallest steps
SUDDEN_STEP = 8  # times an ordinary step, which no track joint reaches
# A drawn profile leaves its lead-in by under this share of a usual step, and speeds up for so many steps.
GENTLE, EASING_STEPS = 0.15, 5
ENOUGH = 200_000  # samples, for a statistic of a long record


def without(table: Table, column: Column, values: Floats) -> Floats:
    """A loaded column's values, changed in place to have NaN for placeholders and where the channel is stuck."""
    mask = stuck(without_placeholders(table, column, values))
    table.note(f"Took {column} as a gap where it is stuck at one value", table.lines[mask])
    values[mask] = np.nan
    return values


def without_placeholders(table: Table, column: Column, values: Floats) -> Floats:
    """The same for values such as -9999 alone, unless the record passes through them smoothly, as a survey may."""
    mask = (values >= PLACEHOLDER_RANGE[0]) | (values <= -PLACEHOLDER_RANGE[0])
    size = np.abs(values[mask])
    mask[mask] = np.isin(size, PLACEHOLDERS) | (size > PLACEHOLDER_RANGE[1])
    if len(at := np.flatnonzero(mask)) and len(real := np.flatnonzero(~mask & ~np.isnan(values))):
        jump = JUMP * max(np.median(np.r_[_steps(values[real]), 0]), 1)
        at = at[np.abs(values[at] - np.interp(at, real, values[real])) > jump]
    if len(at):
        table.note(f"Took placeholders in {column}, such as {values[at[0]]:g}, as no value", table.lines[at])
    values[at] = np.nan
    return values


def stuck(values: Floats) -> np.ndarray:
    """Runs of one value that rounding cannot explain.

    Rounding makes long runs too, where the track is smooth. So a run is measured against the record's other
    runs, and it needs to be longer if the record enters and leaves it by the smallest step that it has.
    """
    same = values[1:] == values[:-1]
    starts, lasts = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).T
    lengths = lasts - starts + 1
    rare = int((1 - ORDINARY) * (np.count_nonzero(values == values) - same.sum())) + 1
    usual = np.sort(lengths)[-rare - 1] if len(lengths) > rare else 1
    sizes = _steps(values)
    smallest, rough = np.quantile(sizes, [0, ORDINARY], method="lower") if len(sizes) > 2 else (0, np.inf)

    zeros = np.flatnonzero(values == 0)  # in an unfiltered survey, even one stands out
    odd = (lengths > CHANCE_RUN) | (values[starts] == 0)
    starts, lasts = np.r_[starts[odd], zeros], np.r_[lasts[odd], zeros]
    lengths = lasts - starts + 1
    beside = np.clip([starts - 1, lasts + 1], 0, len(values) - 1)
    sides = np.abs(values[beside] - values[starts])
    edge = np.nan_to_num(np.fmax(*sides))
    may_be_rounding = edge < ROUNDING_STEPS * smallest
    long = lengths >= np.where(may_be_rounding, LONG_RUN**2 * usual, max(SHORTEST_RUN, LONG_RUN * usual))
    sudden = np.where(lengths > CHANCE_RUN * usual, edge, sides.min(axis=0)) > SUDDEN_STEP * rough
    mask = np.zeros(len(values), bool)
    gentle = GENTLE * np.median(sizes) if len(sizes) else 0
    for start, last in np.c_[starts, lasts][long | sudden]:
        ways_out = [way[: EASING_STEPS + 1] for way in (values[last:], values[start::-1]) if len(way) > 1]
        mask[start : last + 1] = not (ways_out and all(_eases_off(way, gentle) for way in ways_out))
    return mask


def _eases_off(values: Floats, gentle: float) -> bool:
    """Whether values start from rest, as a drawn profile leaves its flat lead-in and no failed sensor does."""
    moves = np.diff(values) * np.sign(values[-1] - values[0])
    return len(moves) == EASING_STEPS and 0 < moves[0] < gentle and bool((np.diff(moves) > 0).all())


def _steps(values: Floats) -> Floats:
    """A sample of the changes from one value to the next, without their signs and without zeros."""
    every = max(1, len(values) // ENOUGH)
    sizes = np.abs(values[1::every] - values[:-1:every])
    return sizes[sizes > 0]
