"""Pictures of rides, of the settlement found in them, and of a calibration."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trackbed import filters
from trackbed.plots import style
from trackbed.plots.levels import MOST_POINTS, draw_level
from trackbed.records import Level
from trackbed.simulator.roughness import Dip

if TYPE_CHECKING:
    from trackbed.field.settlement.estimate import Settlement
    from trackbed.models.ride_reading import PredictedSettlement
    from trackbed.simulator.run import Run


def banded(table: pd.DataFrame, column: str, ax: Axes, label: str = "Estimate") -> None:
    """Draw a column and its band. A long table is thinned in groups that keep their extremes."""
    groups = table.groupby(np.arange(len(table)) // max(len(table) // MOST_POINTS, 1))
    low, high, position_m = groups.min(), groups.max(), groups["position_m"].mean()
    line = high[column].where(high[column].abs() > low[column].abs(), low[column])
    if "lower_mm" in table:
        band = low["lower_mm"], high["upper_mm"]
        ax.fill_between(position_m, *band, color=style.SKY, alpha=0.5, lw=0, label="90 % band")
    ax.plot(position_m, line, color=style.OURS, lw=1.0, label=label)
    ax.set_xlim(*table["position_m"].iloc[[0, -1]])
    style.chainage_axis(ax)


def legend_above(ax: Axes) -> None:
    """One row above the axes on the right, where it hides no data."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0)


def draw_settlement(result: "Settlement | PredictedSettlement", ax: Axes | None = None) -> Axes:
    """The profile and any band, downwards, with the stretches not judged shaded."""
    ax = style.axes(ax)
    banded(result.table, "settlement_mm", ax)
    style.bands(ax, result.unjudged, color=style.RAW, label="Not judged")
    # A track with no dips should look flat, so the axis never zooms in on tenths of a millimetre.
    low, high = ax.get_ylim()
    ax.set(ylim=(max(low, high, 20), min(low, high, -2)), ylabel="Settlement (mm)")
    legend_above(ax)
    return ax


def draw_predicted(table: pd.DataFrame, unjudged: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A predicted level and its band."""
    ax = style.axes(ax)
    banded(table, "level_mm", ax, "Predicted")
    style.bands(ax, unjudged, color=style.RAW, label="Not judged")
    ax.set_ylabel("Level (mm)")
    legend_above(ax)
    return ax


def draw_held_out(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The level that a calibration learnt from, and its held-out error."""
    ax = style.axes(ax)
    measured = Level(table["position_m"], table["level_mm"])
    error = Level(table["position_m"], table["predicted_mm"] - table["level_mm"])
    draw_level(filters.resample(measured), ax, color=style.RAW, lw=0.7, label="Measured")
    draw_level(filters.resample(error), ax, color=style.OURS, lw=0.7, label="Held-out error")
    legend_above(ax)
    return ax


def shade_dips(ax: Axes, dips: tuple[Dip, ...]) -> None:
    """Mark where the ground has settled."""
    for dip in dips:
        ends_m = dip.centre_m - dip.length_m / 2, dip.centre_m + dip.length_m / 2
        ax.axvspan(*ends_m, color=style.GREY, alpha=0.15, lw=0)


def draw_run(run: "Run", ax: Axes | None = None) -> Axes:
    """The acceleration along the track, with the dips shaded."""
    ax = style.axes(ax)
    shade_dips(ax, run.dips)
    ax.plot(run.table["position_m"], run.table["acceleration_m_s2"], color=style.OURS)
    ax.set(xlabel="Position (m)", ylabel="Car-body acceleration (m/s²)")
    return ax
