"""A line as engineers read it: the level over a strip of bridges, tunnels and curves."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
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
CLOSE_UP_M = 700.0  # an event, its side lobes, and some ordinary track


def draw_level(level: Level, ax: Axes | None = None, **look: object) -> Axes:
    """A level against chainage. A long one is thinned to its highs and lows, so that no peak is lost."""
    ax = style.axes(ax)
    ax.plot(*_thinned(level.position_m, level.level_mm), **look)  # type: ignore[arg-type]
    ax.set(xlim=level.position_m[[0, -1]], ylabel="Level (mm)")
    style.chainage_axis(ax)
    return ax


def draw_ledger(ledger: Ledger, ax: Axes, share: float = 0.045) -> None:
    """Two strips along the foot of `ax`, each `share` of its height: what the line lies on, and its curves."""
    rows = ledger.structures
    start_m, end_m = ledger.extent_m or ax.get_xlim()
    strips = [
        (pd.DataFrame({"start_m": [start_m], "end_m": [end_m]}), "subgrade", 0.0),
        (rows[rows["kind"] == "bridge"], "pier", 0.0),
        (rows[rows["kind"] == "tunnel"], "tunnel", 0.0),
        (transitions(ledger), "transition", 0.0),
        (vertical_curves(ledger), "vertical_curve", 1.2 * share),
    ]
    for spans, kind, foot in strips:
        _bands(ax, spans, foot, share, color=style.TYPE_COLOURS[kind])


def type_legend(ax: Axes, kinds: list[str], more: list[Patch] | None = None) -> None:
    """A legend under the axes: its labelled lines, then the colour of each type."""
    names = {"pier": "bridge (pier)", "vertical_curve": "vertical curve"}
    patches = [Patch(color=style.TYPE_COLOURS[kind], label=names.get(kind, kind)) for kind in kinds]
    handles = [*ax.get_legend_handles_labels()[0], *patches, *(more or [])]
    columns = min(len(handles), 5)
    ax.legend(handles=handles, ncols=columns, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4)


def draw_line(result: "Deformations", ax: Axes | None, start_m: float | None, end_m: float | None) -> Axes:
    """The whole record, or a part of it. A marker's colour is the event's type, and its form the shape."""
    ax, channel = style.axes(ax, 3.8), result.channel
    x = channel.level.position_m
    start_m, end_m = x[0] if start_m is None else start_m, x[-1] if end_m is None else end_m
    shown = (
        _draw_survey(result, ax, start_m, end_m)
        if channel.unfiltered
        else _draw_channel(result, ax, start_m, end_m)
    )
    events = result.table[result.table["centre_m"].between(start_m, end_m)]
    for shape, each in events.groupby("shape"):
        colours = each["type"].map(style.TYPE_COLOURS)
        size = 90 if len(events) < 200 else 10
        ax.scatter(
            each["centre_m"],
            np.interp(each["centre_m"], shown.position_m, shown.level_mm),
            size,
            colours,
            marker=MARKERS[shape],
            ec="w",
            lw=0.5,
            zorder=3,
        )
        ax.plot([], [], MARKERS[shape], color=style.INK, mfc="none", label=shape)

    unjudged = result.unjudged.query("end_m > @start_m and start_m < @end_m")
    hatched = {"facecolor": "none", "edgecolor": style.GREY, "hatch": "///"}
    _bands(ax, unjudged, 0, 1, **hatched)
    low_mm, high_mm = ax.get_ylim()
    if not channel.unfiltered:
        high_mm = max(2.0, -low_mm, high_mm)
        low_mm = -high_mm
    kinds = ["unknown"] if (events["type"] == "unknown").any() else []
    if result.ledger is not None:
        draw_ledger(result.ledger, ax)
        kinds = [kind for kind in style.TYPE_COLOURS if kind != "unknown"] + kinds
    ax.set(
        xlim=(start_m, end_m), ylim=(low_mm - (high_mm - low_mm) / 8 * (result.ledger is not None), high_mm)
    )
    type_legend(ax, kinds, [Patch(label="not judged", **hatched)][: len(unjudged)])  # type: ignore[arg-type]
    return ax


def _draw_survey(result: "Deformations", ax: Axes, start_m: float, end_m: float) -> Level:
    profile = result.channel.recorded.between(start_m, end_m)
    draw_level(profile, ax, color=style.INK, lw=0.8, label="surveyed profile")
    return profile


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


def draw_event(result: "Deformations", row: int, ax: Axes | None) -> Axes:
    """One event close up."""
    event = result.table.loc[row]
    half_m = max(CLOSE_UP_M / 2, event["length_m"])
    ax = draw_line(result, ax, event["centre_m"] - half_m, event["centre_m"] + half_m)
    ax.axvspan(event["start_m"], event["end_m"], color=style.TYPE_COLOURS[event["type"]], alpha=0.12, lw=0)
    size = "of {size_mm:+.0f} mm ({size_lower_mm:+.0f} to {size_upper_mm:+.0f})"
    size = (size if pd.notna(event["size_mm"]) else "with an amplitude of {amplitude_mm:+.1f} mm").format(
        **event
    )
    ax.set_title(
        f"{chainage(event['centre_m'])}: {event['shape']} {size} over {event['length_m']:.0f} m, "
        f"type {event['type'].replace('_', ' ')}, score {event['score']:.1f}",
        loc="left",
    )
    return ax


def _bands(ax: Axes, spans: pd.DataFrame, foot: float, height: float, **look: object) -> None:
    reach = np.c_[spans["start_m"], spans["end_m"] - spans["start_m"]]
    limits = ax.get_xlim(), ax.get_ylim()
    ax.broken_barh(reach, (foot, height), transform=ax.get_xaxis_transform(), lw=0, **look)  # type: ignore[arg-type]
    ax.set(xlim=limits[0], ylim=limits[1])


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    if len(x) <= 2 * MOST_POINTS:
        return x, y
    starts = np.arange(0, len(x), 2 * len(x) // MOST_POINTS)
    return np.repeat(x[starts], 2), np.c_[np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)].ravel()
