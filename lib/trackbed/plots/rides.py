"""Pictures of rides, of the settlement found in them, and of a calibration."""

from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trackbed import filters
from trackbed.plots import style
from trackbed.plots.line import draw_level
from trackbed.records import Floats, Level, Ride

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
    ax.set_xlim(*table["position_m"].iloc[[0, -1]])
    style.chainage_axis(ax)


def _shade(unjudged: pd.DataFrame, ax: Axes) -> None:
    if len(unjudged):
        spans = np.c_[unjudged["start_m"], unjudged["end_m"] - unjudged["start_m"]].tolist()
        ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), color=style.RAW, label="Not judged")


def legend_above(ax: Axes) -> None:
    """One row above the axes on the right, where it hides no data."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0)


def settlement(result: "Settlement", ax: Axes | None = None) -> Axes:
    """The profile and its band, downwards, with the stretches not judged shaded."""
    ax = style.axes(ax)
    banded(result.table, "settlement_mm", ax)
    _shade(result.unjudged, ax)
    # A track with no dips should look flat, so the axis never zooms in on tenths of a millimetre.
    low, high = ax.get_ylim()
    ax.set(ylim=(max(low, high, 20), min(low, high, -2)), ylabel="Settlement (mm)")
    legend_above(ax)
    return ax


def predicted(table: pd.DataFrame, unjudged: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A predicted level and its band."""
    ax = style.axes(ax)
    banded(table, "level_mm", ax, "Predicted")
    _shade(unjudged, ax)
    ax.set_ylabel("Level (mm)")
    legend_above(ax)
    return ax


def held_out(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The level that a calibration learnt from, and its held-out error."""
    ax = style.axes(ax)
    error_mm = table["predicted_mm"] - table["level_mm"]
    for label, values, colour in (
        ("Measured", table["level_mm"], style.RAW),
        ("Held-out error", error_mm, style.OURS),
    ):
        draw_level(
            filters.resample(Level(table["position_m"], values)), ax, color=colour, lw=0.7, label=label
        )
    legend_above(ax)
    return ax


def draw_ride(ride: Ride, level: Level, settlement_mm: Floats | None = None) -> Figure:
    """Speed, acceleration and level, one above the other, with the true settlement if there is one."""
    figure, axes = plt.subplots(3, sharex=True, figsize=(style.WIDTH_IN, 5), height_ratios=[1, 1.5, 2])
    axes[0].plot(ride.position_m, 3.6 * ride.speed_m_s, color=style.INK)
    axes[0].set(ylabel="Speed (km/h)", ylim=(0, None))
    axes[1].plot(ride.position_m, ride.acceleration_m_s2, color=style.GREY, lw=0.4)
    axes[1].set_ylabel("Car body (m/s²)")
    draw_level(level, axes[2], color=style.GREY, lw=0.7, label="Level of the rail")
    if settlement_mm is not None:
        axes[2].plot(level.position_m, -settlement_mm, color=style.TRUTH, lw=1, label="Settlement in it")
        legend_above(axes[2])
    return figure


def draw_methods(
    position_m: Floats, true_mm: Floats, rivals: dict[str, Floats], ours: "Settlement"
) -> Figure:
    """The paper's method, the classical one and ours, each over the true settlement."""
    figure, axes = plt.subplots(3, sharex=True, sharey=True, figsize=(style.WIDTH_IN, 6))
    for ax, (name, estimate), colour in zip(
        axes, rivals.items(), (style.PAPER, style.BASELINE), strict=False
    ):
        ax.plot(position_m, estimate, color=colour)
        ax.set(title=name, ylabel="Settlement (mm)")
    settlement(ours, axes[2]).set_title("Ours")
    for ax in axes[:2]:
        ax.plot(position_m, true_mm, color=style.TRUTH, lw=0.9, ls="--")
    truth(position_m, true_mm, axes[2])
    lowest = max(true_mm.max(), *(each.max() for each in rivals.values()))
    axes[2].set(xlim=position_m[[0, -1]], ylim=(1.1 * lowest, -15))
    return figure


def truth(position_m: Floats, true_mm: Floats, ax: Axes, label: str = "True") -> None:
    """Add the known answer to a picture of an estimate."""
    ax.plot(position_m, true_mm, color=style.TRUTH, lw=0.9, ls="--", label=label)
    legend_above(ax)


def draw_spectra(cycles_per_m: Floats, spectra: dict[str, Floats]) -> Figure:
    """Spectra of level against wavelength."""
    ax = style.axes(None, 3.6)
    for (name, power), colour in zip(
        spectra.items(), (style.GREY, style.OURS, style.ORANGE, style.PURPLE), strict=False
    ):
        ax.loglog(1 / cycles_per_m, power, color=colour, label=name)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Wavelength (m)", ylabel="Power (mm² per cycle/m)", ylim=(0.1, 1e5))
    legend_above(ax)
    return plt.gcf()
