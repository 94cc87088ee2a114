"""Pictures of rides, of the settlement found in them, and of a calibration."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trackbed.plots import style

if TYPE_CHECKING:
    from trackbed.settlement import Settlement

MOST_POINTS = 6000


def banded(table: pd.DataFrame, column: str, ax: Axes, label: str = "Estimate") -> None:
    """Draw a column and its band. A long table is thinned in groups that keep their extremes."""
    groups = table.groupby(np.arange(len(table)) // max(len(table) // MOST_POINTS, 1))
    low, high, position_m = groups.min(), groups.max(), groups["position_m"].mean()
    line = high[column].where(high[column].abs() > low[column].abs(), low[column])
    ax.fill_between(
        position_m, low["lower_mm"], high["upper_mm"], color=style.SKY, alpha=0.5, lw=0, label="90 % band"
    )
    ax.plot(position_m, line, color=style.OURS, lw=1.0, label=label)
    style.chainage_axis(ax)


def legend_above(ax: Axes) -> None:
    """One row above the axes on the right, where it hides no data."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0)


def settlement(result: "Settlement", ax: Axes | None = None) -> Axes:
    """The profile and its band, downwards, with the stretches not judged shaded."""
    ax = style.axes(ax)
    banded(result.table, "settlement_mm", ax)
    if len(rows := result.not_judged):
        spans = np.c_[rows["start_m"], rows["end_m"] - rows["start_m"]].tolist()
        ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), color=style.RAW, label="Not judged")
    # A track with no dips should look flat, so the axis never zooms in on tenths of a millimetre.
    low, high = ax.get_ylim()
    ax.set(ylim=(max(low, high, 20), min(low, high, -2)), ylabel="Settlement (mm)")
    ax.set_xlim(*result.table["position_m"].iloc[[0, -1]])
    legend_above(ax)
    return ax
