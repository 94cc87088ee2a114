"""A line as engineers read it: the level over a strip of bridges, tunnels and curves."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from trackbed.matching import transitions, vertical_curves
from trackbed.plots import style
from trackbed.records import Floats, Ledger, Level, chainage

if TYPE_CHECKING:
    from trackbed.field.detection.events import Deformations

MOST_POINTS = 6000  # several to each pixel of a wide figure
VISIBLE_MM = 0.2  # a fainter trace of a curve would only clutter the picture
DETAIL_M = 10_000.0  # over a longer stretch, the short waves are a grey smear
MARKERS = {"dip": "v", "heave": "^", "step": "s"}
TYPE_LABELS = {"pier": "bridge (pier)", "vertical_curve": "vertical curve"}
CROWD = 60  # from this many events, large markers would hide each other
LEAST_RANGE_MM = 2.0  # either way, so that sound track looks flat
STRIP_SHARE = 0.045  # of the axes' height: enough to tell a colour by
CLOSE_UP_M = 700.0  # an event, its side lobes, and some ordinary track


def draw_level(level: Level, ax: Axes | None = None, **look: Any) -> Axes:
    """A level against chainage. A long one is thinned to its highs and lows, so that no peak is lost."""
    ax = style.axes(ax)
    ax.plot(*_thinned(level.position_m, level.level_mm), **look)
    ax.set(xlim=level.position_m[[0, -1]], ylabel="Level (mm)")
    style.chainage_axis(ax)
    return ax


def draw_line(result: "Deformations", ax: Axes | None, start_m: float | None, end_m: float | None) -> Axes:
    """The whole record, or a part of it, over a legend. A marker's colour is the type, and its form the shape."""
    ax, x = style.axes(ax, 3.8), result.channel.level.position_m
    start_m, end_m = x[0] if start_m is None else start_m, x[-1] if end_m is None else end_m
    events = _draw_stretch(result, ax, start_m, end_m)
    handles, _ = ax.get_legend_handles_labels()
    for shape in sorted(set(events["shape"])):
        handles.append(Line2D([], [], ls="", marker=MARKERS[shape], color=style.INK, mfc="none", label=shape))
    for kind, colour in style.TYPE_COLOURS.items():
        if (events["type"] == kind).any() or (result.ledger is not None and kind != "unknown"):
            handles.append(Patch(color=colour, label=TYPE_LABELS.get(kind, kind)))
    ax.legend(handles=handles, ncols=5, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4)
    return ax


def draw_event(result: "Deformations", row: int, ax: Axes | None, bare: bool = False) -> Axes:
    """One event close up. A `bare` picture has no legend or title, for a page that gives them itself."""
    ax, event = style.axes(ax, 3.8), result.table.loc[row]
    half_m = max(CLOSE_UP_M / 2, event["length_m"])
    draw = _draw_stretch if bare else draw_line
    draw(result, ax, event["centre_m"] - half_m, event["centre_m"] + half_m)
    ax.axvspan(event["start_m"], event["end_m"], color=style.TYPE_COLOURS[event["type"]], alpha=0.12, lw=0)
    if not bare:
        size = "of {size_mm:+.0f} mm ({size_lower_mm:+.0f} to {size_upper_mm:+.0f})"
        size = size if pd.notna(event["size_mm"]) else "with an amplitude of {amplitude_mm:+.1f} mm"
        what = f"{event['shape']} {size.format(**event)} over {event['length_m']:.0f} m"
        kind = f"type {event['type'].replace('_', ' ')}, score {event['score']:.1f}"
        ax.set_title(f"{chainage(event['centre_m'])}: {what}, {kind}", loc="left")
    return ax


def _draw_stretch(result: "Deformations", ax: Axes, start_m: float, end_m: float) -> pd.DataFrame:
    """Draw the level, the ledger and the events, and return the events."""
    if result.channel.unfiltered:
        shown = result.channel.recorded.between(start_m, end_m)
        draw_level(shown, ax, color=style.INK, lw=0.8, label="surveyed profile")
        low_mm, high_mm = ax.get_ylim()
    else:
        shown = _draw_channel(result, ax, start_m, end_m)
        high_mm = max(LEAST_RANGE_MM, *np.abs(ax.get_ylim()))
        low_mm = -high_mm
    ax.set_xlim(start_m, end_m)
    if result.ledger is not None:
        _draw_ledger(result.ledger, ax)
        low_mm -= (high_mm - low_mm) / 8  # room for the strips
    ax.set_ylim(low_mm, high_mm)
    style.bands(ax, result.unjudged, facecolor="none", edgecolor=style.GREY, hatch="///", label="not judged")

    events = result.table[result.table["centre_m"].between(start_m, end_m)]
    size = 90 if len(events) < CROWD else 16
    for shape in sorted(set(events["shape"])):
        alike = events[events["shape"] == shape]
        at_m, colours = alike["centre_m"], alike["type"].map(style.TYPE_COLOURS)
        level_mm = np.interp(at_m, shown.position_m, shown.level_mm)
        ax.scatter(at_m, level_mm, size, colours, marker=MARKERS[shape], ec="w", lw=0.5, zorder=3)
    return events


def _draw_channel(result: "Deformations", ax: Axes, start_m: float, end_m: float) -> Level:
    level, low_passed = result.channel.level, result.channel.low_passed.between(start_m, end_m)
    if close := end_m - start_m < DETAIL_M:
        draw_level(level.between(start_m, end_m), ax, color=style.RAW, lw=0.7, label="level")
        if result.curves is not None:
            curves_mm = np.interp(low_passed.position_m, result.curves.position_m, result.curves.level_mm)
            if abs(curves_mm).max() > VISIBLE_MM:
                ax.plot(low_passed.position_m, curves_mm, "--", color=style.OURS, lw=1, label="fitted curve")
    draw_level(low_passed, ax, color=style.INK, lw=1.3 if close else 0.6, label="low-passed level")
    return low_passed


def _draw_ledger(ledger: Ledger, ax: Axes) -> None:
    """Two strips along the foot of `ax`: what the line lies on, and its curves."""
    rows = ledger.structures
    for spans, kind, foot in (
        (pd.DataFrame([ledger.extent_m or ax.get_xlim()], columns=["start_m", "end_m"]), "subgrade", 0),
        (rows[rows["kind"] == "bridge"], "pier", 0),
        (rows[rows["kind"] == "tunnel"], "tunnel", 0),
        (transitions(ledger), "transition", 0),
        (vertical_curves(ledger), "vertical_curve", 1.2 * STRIP_SHARE),
    ):
        style.bands(ax, spans, foot, STRIP_SHARE, color=style.TYPE_COLOURS[kind])


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    if len(x) <= 2 * MOST_POINTS:
        return x, y
    starts = np.arange(0, len(x), 2 * len(x) // MOST_POINTS)
    return np.repeat(x[starts], 2), np.c_[np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)].ravel()
