"""Pictures of change: the shift between two runs, stacked waveforms, a site's history, and the whole line."""

from typing import TYPE_CHECKING

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.transforms import Transform
from scipy import ndimage

from trackbed.plots import style
from trackbed.records import chainage

if TYPE_CHECKING:
    from trackbed.field.alignment.aligned import Aligned
    from trackbed.field.evolution.result import Evolution

TREND_LOOKS = {
    "growing": (style.VERMILION, "v"),
    "seasonal": (style.BLUE, "D"),
    "stable": (style.GREEN, "o"),
    "undetermined": (style.GREY, "X"),
}
SITE_WIDTH_M = 600.0  # a site with its side lobes
MOST_DATES = 12  # labels beside the waveforms, before they touch
LOBES_M = 60.0  # a site's peak and its side lobes lie about this far apart
LEAST_SCALE_MM = 1.0  # so that track which has not changed looks flat, or pale
ROUGH_MM = 2.0  # ordinary track stays under this once it is low-passed
MAP_COLUMNS = 700  # about one to a pixel


def draw_shift(aligned: "Aligned", ax: Axes | None) -> Axes:
    """The shift along the line, with a dot for each window that matched."""
    ax, table = style.axes(ax, 2.6), aligned.table
    ax.plot(table["position_m"], table["shift_m"], color=style.GREY, label="shift applied")
    ax.plot("position_m", "shift_m", ".", data=table.dropna(), ms=4, c=style.OURS, label="windows that match")
    title = f"Correlation {aligned.correlation_before:.2f} before, {aligned.correlation:.2f} after"
    ax.set(ylabel="Shift (m)", title=title)
    style.chainage_axis(ax)
    ax.legend()
    return ax


def draw_waveforms(result: "Evolution", site: pd.Series, ax: Axes | None) -> Axes:
    """One line for each run, the earliest at the top, with the site shaded."""
    ax, dates = style.axes(ax, 4.2), result.dates
    near = abs(result.position_m - site["centre_m"]) <= SITE_WIDTH_M / 2
    x, traces_mm = result.position_m[near], result.traces_mm[:, near]
    what = f"{site['type']} {site['shape']}".removeprefix("unknown ")
    if site["seen_in"] == "the change":  # roughness would hide it
        traces_mm = traces_mm - traces_mm[np.isfinite(traces_mm).sum(axis=1).argmax()]
        what += ", as change"
    peak_mm = _scale_mm(traces_mm, result.history[result.history["site"] == site["site"]])
    apart_mm = peak_mm * min(1, 14 / len(dates))
    offsets_mm = -apart_mm * np.arange(len(dates))
    for day, trace_mm, offset_mm in zip(dates, traces_mm, offsets_mm, strict=True):
        colour = style.OURS if day >= site["repaired_on"] else style.INK
        ax.plot(x, trace_mm + offset_mm, lw=1.1, color=colour)
    ax.axvspan(site["start_m"], site["end_m"], color=style.TYPE_COLOURS[site["type"]], alpha=0.2, lw=0)
    labels = dates.strftime("%Y-%m" if dates.to_period("M").is_unique else "%Y-%m-%d")
    every = 1 + (len(dates) - 1) // MOST_DATES
    ax.set_yticks(offsets_mm[::every], labels[::every])
    bar_mm = max(1, round(peak_mm))
    foot_mm = offsets_mm[-1] - peak_mm
    ax.plot([x[-1] + 12] * 2, [foot_mm, foot_mm + bar_mm], color=style.INK, lw=2, solid_capstyle="butt")
    ax.text(x[-1] + 25, foot_mm, f"{bar_mm} mm", rotation=90, va="bottom", fontsize=8)
    ax.set(xlim=(x[0], x[-1] + 75), ylim=(foot_mm - peak_mm / 2, 1.5 * peak_mm))
    ax.set_title(f"{chainage(site['centre_m'])}: {what}")
    style.chainage_axis(ax)
    ax.locator_params(axis="x", nbins=4)
    return ax


def draw_history(result: "Evolution", site: pd.Series, ax: Axes | None) -> Axes:
    """The amplitude on each date, with the fitted line, any repair, and the user's limit."""
    ax = style.axes(ax)
    history = result.history[result.history["site"] == site["site"]].dropna()
    colour, _ = TREND_LOOKS[site["trend"]]
    ax.plot(history["date"], history["amplitude_mm"], "o-", color=style.INK, lw=0.5, ms=4)
    title, rate = site["trend"].capitalize(), site["rate_mm_per_year"]
    if site["trend"] in ("growing", "stable"):
        since = history[~(history["date"] < site["repaired_on"])]
        if site["speeding_up"]:
            since, title = since[-2:], "Speeding up"
        ends = pd.DatetimeIndex([since["date"].min(), max(since["date"].max(), site["reaches_limit_on"])])
        years = (ends - since["date"].mean()) / pd.Timedelta(days=365.25)
        ax.plot(ends, since["amplitude_mm"].mean() + rate * years, color=colour)
        title += f", {round(rate, 2) + 0:+.2f} ± {site['rate_error_mm_per_year']:.2f} mm a year"
    elif site["trend"] == "seasonal":
        title += f", swinging by {site['swing_mm']:.1f} mm"
    if pd.notna(site["repaired_on"]):
        between = site["repaired_after"], site["repaired_on"]
        ax.axvspan(*between, color=style.OURS, alpha=0.12, lw=0, label="repair")
    if result.limit_mm is not None:
        side = np.sign(max(history["amplitude_mm"], key=abs, default=1))
        ax.axhline(side * result.limit_mm, color=style.VERMILION, ls="--", lw=1, label="your limit")
        if pd.notna(site["limit_earliest_on"]) and not site["over_limit"]:
            due = site[["limit_earliest_on", "reaches_limit_on", "limit_latest_on"]].dropna()
            ax.axvspan(due.min(), due.max(), color=style.VERMILION, alpha=0.12, lw=0, label="reached")
    ax.axhline(0, color=style.GREY, lw=0.8)
    ax.set(ylabel="Amplitude (mm)", title=title)
    _date_axis(ax.xaxis)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=True, framealpha=0.9, edgecolor="none")
    return ax


def draw_map(result: "Evolution", ax: Axes | None) -> Axes:
    """Position across and date down. Each cell shows the largest wave in it, so that no site is averaged away."""
    ax, x, days = style.axes(ax, 3.8), result.position_m, mdates.date2num(result.dates)
    starts = np.arange(0, len(x), 1 + len(x) // MAP_COLUMNS)
    # One stripe for a site, not one for each of its lobes. Adding 0 times the traces puts their gaps back.
    height_mm = ndimage.maximum_filter1d(np.nan_to_num(abs(result.traces_mm)), round(LOBES_M / (x[1] - x[0])))
    height_mm = np.fmax.reduceat(height_mm + 0 * result.traces_mm, starts, axis=1)
    half = np.median(np.diff(days)) / 2 if len(days) > 1 else 15
    edges = np.r_[days[0] - half, (days[1:] + days[:-1]) / 2, days[-1] + half]
    # An old dip may be far larger than any that moves, and would leave those pale.
    moving = result.history["site"].isin(result.table.query("trend != 'stable'")["site"])
    most_mm = _scale_mm(result.traces_mm, result.history[moving] if moving.any() else result.history)
    mesh = ax.pcolormesh(np.r_[x[starts], x[-1]], edges, height_mm, cmap="YlOrBr", vmin=0, vmax=most_mm)
    ax.figure.colorbar(mesh, ax=ax, label="Low-passed wave (mm)", pad=0.01, extend="max")
    ax.set(ylim=(edges[-1], edges[0]), facecolor="#CCCCCC")
    ax.grid(False)
    _date_axis(ax.yaxis)
    style.chainage_axis(ax)
    above = np.c_[result.table["centre_m"], np.full(len(result.table), 1.03)]
    _mark_sites(ax, result.table["trend"], above, ax.get_xaxis_transform())
    return ax


def draw_route(result: "Evolution", ax: Axes | None) -> Axes:
    """The route in plan, north up and to scale, with the sites on it by rank."""
    ax, route, sites = style.axes(ax, 4.2), result.route, result.table
    ax.plot(route["longitude"], route["latitude"], color=style.GREY, lw=2)
    ax.set_aspect(1 / np.cos(np.radians(route["latitude"].mean())), adjustable="datalim")
    ax.set(xlabel="Longitude (°)", ylabel="Latitude (°)", ymargin=0.15)
    ax.ticklabel_format(useOffset=False)
    _mark_sites(ax, sites["trend"], sites[["longitude", "latitude"]].to_numpy(), ax.transData)
    return ax


def _mark_sites(ax: Axes, trends: pd.Series, points: np.ndarray, transform: Transform) -> None:
    """A marker for each site's trend, with its rank, and a legend under the axes."""
    for trend, (colour, marker) in TREND_LOOKS.items():
        if len(at := points[trends == trend]):
            ax.plot(*at.T, marker, color=colour, ms=5, label=trend, clip_on=False, transform=transform)
    style.label_ranks(ax, points, transform)
    if len(points):
        ax.legend(ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4)


def _scale_mm(traces_mm: np.ndarray, history: pd.DataFrame) -> float:
    """The largest wave, but no more than the sites'. Beside a stop, one ride can be out by far more than they are."""
    sites_mm = np.nanmax(abs(history["amplitude_mm"].to_numpy(float)), initial=ROUGH_MM)
    return min(np.nanmax(abs(traces_mm), initial=LEAST_SCALE_MM), sites_mm)


def _date_axis(axis: Axis) -> None:
    axis.set_major_locator(locator := mdates.AutoDateLocator(minticks=3, maxticks=7))
    axis.set_major_formatter(mdates.ConciseDateFormatter(locator, show_offset=False))
