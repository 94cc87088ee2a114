"""The stretches of a record that get no answer, and why."""

import numpy as np
import pandas as pd

from trackbed import filters
from trackbed.records import Floats, chainage

REASONS = ["", "too slow", "too fast", "gap in the record", "vertical curve", "end of the record"]
JUDGED, TOO_SLOW, TOO_FAST, GAP, CURVE, END = range(len(REASONS))
NAMED = 8


def stretches(position_m: Floats, reasons: np.ndarray) -> pd.DataFrame:
    """One row for each unbroken stretch that is not `JUDGED`, with its commonest reason."""
    rows = [
        (*np.sort(position_m[part][[0, -1]]), REASONS[np.bincount(reasons[part]).argmax()])
        for part in filters.runs(reasons != JUDGED)
    ]
    return pd.DataFrame(sorted(rows), columns=["start_m", "end_m", "reason"])


def describe(table: pd.DataFrame) -> list[str]:
    """A sentence for each reason."""
    return [
        f"Not judged ({reason}): {(rows['end_m'] - rows['start_m']).sum():,.0f} m, at "
        + ", ".join(
            f"{chainage(each.start_m)} to {chainage(each.end_m)}" for each in rows[:NAMED].itertuples()
        )
        + (f" and {len(rows) - NAMED} more." if len(rows) > NAMED else ".")
        for reason, rows in table.groupby("reason")
    ]
