"""Put one inspection run on the chainage of another."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from trackbed.errors import InputError
from trackbed.matching.chainage import MAX_SHIFT_M, WINDOW, find_shift, fingerprint, short_waves
from trackbed.records import Floats, Level, chainage

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Aligned(Level):
    """A run at the reference's own positions, NaN where it measured nothing.

    `table` has the `shift_m` that was added at each `position_m`, and the `correlation` of that window.
    `correlation` and `correlation_before` compare the runs' waves under 40 m. `whole` is the run with its
    own samples at their corrected positions, beyond the reference's ends too.
    """

    table: pd.DataFrame
    correlation: float
    correlation_before: float
    whole: Level

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The shift along the line."""
        from trackbed.plots.evolution import draw_shift

        return draw_shift(self, ax)


def align(level: Level, reference: Level, max_shift_m: float = MAX_SHIFT_M) -> Aligned:
    """Correct a run's odometer against a reference run. The shift may drift, and jump, along the line.

    The search reaches `max_shift_m`, plus 0.4 % of the run's length for drift.
    """
    if not isinstance(level, Level) or not isinstance(reference, Level):
        raise InputError("align takes two Levels. `read_level` makes them from files.")
    (first_m, ours), (start_m, theirs) = short_waves(level), short_waves(reference)
    shift = find_shift(fingerprint(first_m, ours), fingerprint(start_m, theirs), max_shift_m)

    x = first_m + np.arange(len(ours), dtype=float)
    before, after = (
        _correlation(ours, np.interp(at_m, start_m + np.arange(len(theirs)), theirs, np.nan, np.nan))
        for at_m in (x, x + shift.at(x))
    )
    whole = shift.applied(level)
    table = pd.DataFrame(
        {
            "position_m": shift.run_m + shift.shift_m,
            "shift_m": shift.shift_m,
            "correlation": shift.correlation,
        }
    )
    done = [
        f"Aligned to a reference by a shift of {shift.shift_m[0]:+.1f} m at the start and {shift.shift_m[-1]:+.1f} m "
        f"at the end. Waves under 40 m correlate {after:.2f}, against {before:.2f} before."
    ]
    matched_m = np.r_[table["position_m"].iloc[0], table.dropna()["position_m"], table["position_m"].iloc[-1]]
    if len(blind := np.flatnonzero(np.diff(matched_m) > WINDOW)):
        spans = ", ".join(f"{chainage(matched_m[i])} to {chainage(matched_m[i + 1])}" for i in blind[:5])
        done.append(
            f"Nothing matched, and the shift is carried on, from {spans}{' and more' * (len(blind) > 5)}."
        )
    return Aligned(
        reference.position_m,
        _sampled(whole, reference.position_m),
        (*level.history, *done),
        table=table.round(3),
        correlation=after,
        correlation_before=before,
        whole=Level(whole.position_m, whole.level_mm, (*level.history, *done)),
    )


def _sampled(level: Level, position_m: Floats) -> Floats:
    """The level at other positions, and NaN in its gaps, whether they are NaN or missing rows."""
    x = level.position_m
    values, half = np.interp(position_m, x, level.level_mm), level.spacing_m / 2
    values[(position_m < x[0] - half) | (position_m > x[-1] + half)] = np.nan
    for i in np.flatnonzero(np.diff(x) > 4 * level.spacing_m):
        values[np.searchsorted(position_m, x[i], "right") : np.searchsorted(position_m, x[i + 1])] = np.nan
    return values


def _correlation(ours: Floats, theirs: Floats) -> float:
    both = np.isfinite(ours + theirs)
    return float(np.corrcoef(ours[both], theirs[both])[0, 1]) if both.sum() > 2 else np.nan
