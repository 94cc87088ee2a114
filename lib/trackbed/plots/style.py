"""One look for every figure. The colours are Okabe and Ito's, which the colour-blind can tell apart."""

from collections.abc import Callable, Iterable, Mapping
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.colors import get_named_colors_mapping
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

PALETTE = {
    "blue": "#0072B2",
    "vermilion": "#D55E00",
    "green": "#009E73",
    "purple": "#CC79A7",
    "orange": "#E69F00",
    "sky": "#56B4E9",
    "grey": "#999999",
    "ink": "#222222",
    "pale": "#BBBBBB",
}
# Drawings name their colours, so that `use` can give the names other values.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY, INK, PALE = (f"trackbed:{name}" for name in PALETTE)

# Roles: what was measured, what is true, the published method, our method, a simple baseline.
RAW, TRUTH, PAPER, OURS, BASELINE = PALE, INK, VERMILION, BLUE, GREEN
TYPE_COLOURS = {
    "vertical_curve": GREY,
    "transition": ORANGE,
    "pier": SKY,
    "tunnel": PURPLE,
    "subgrade": GREEN,
    "unknown": VERMILION,
}
WIDTH_IN = 9.0  # of a figure on a screen
PNG_IN = (7.2, 3.6)  # the width of an A4 page between its margins
CLOSE_UP_IN = 4.6  # two fit across a page, and one can be read on a phone
CLOSE_UP_MARGINS_IN = np.array([0.87, 0.46, 0.23, 0.24])  # left, foot, right, top: room for dates and a title
PNG_DPI = 150  # sharp in print, and on a phone
RANK_PT = np.array([13, 10])  # the room that a rank takes, across and up
MOST_RANKS = 50  # more would hide the picture that they label
_page = {"width_in": WIDTH_IN}


def _name_colours(palette: Mapping[str, str]) -> None:
    get_named_colors_mapping().update({f"trackbed:{name}": colour for name, colour in palette.items()})


_name_colours(PALETTE)


def size(height_in: float) -> tuple[float, float]:
    """The size of a figure that is `height_in` high at `WIDTH_IN`, scaled to the width in use."""
    return _page["width_in"], height_in * _page["width_in"] / WIDTH_IN


def use(width_in: float = WIDTH_IN, palette: Mapping[str, str] = PALETTE) -> None:
    """Give every later figure one look, at this width and in these colours."""
    _page["width_in"] = width_in
    _name_colours(palette)
    plt.rcParams.update(
        {
            "axes.grid": True,
            "axes.prop_cycle": cycler(color=[BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.dpi": 90,
            "figure.figsize": size(3.2),
            "font.size": 9.5,
            "grid.alpha": 0.25,
            "legend.fontsize": 8.5,
            "legend.frameon": False,
            "lines.linewidth": 1.3,
        }
    )


def png(draw: Callable[[Axes], object]) -> bytes:
    """What `draw` puts on new axes, as a PNG in the book's look. This needs no screen, and no backend."""
    with plt.rc_context():
        use()
        draw(ax := Figure(PNG_IN, PNG_DPI).subplots())
        return _as_png(ax)


def close_ups(draw: Callable[[Any, Axes], object], sites: Iterable[Any], height_in: float) -> list[bytes]:
    """A small PNG of `draw(site, ax)` for each site.

    Making axes, and measuring their text to fit the margins, is most of a small picture's time. So all share one
    pair of axes, with few ticks, and with margins and labels in fixed places.
    """
    with plt.rc_context():
        use()
        plt.rcParams.update({"figure.constrained_layout.use": False, "axes.titley": 1})
        figure, pictures = Figure((CLOSE_UP_IN, height_in), PNG_DPI), []
        left, foot, right, top = CLOSE_UP_MARGINS_IN / np.tile(figure.get_size_inches(), 2)
        ax = figure.add_axes((left, foot, 1 - left - right, 1 - foot - top))
        ax.xaxis.set_label_coords(0.5, 0.4 * foot, figure.transFigure)
        ax.yaxis.set_label_coords(left / 3, 0.5, figure.transFigure)
        for site in sites:
            draw(site, ax)
            pictures.append(_as_png(ax))
            for artist in filter(None, [*ax.lines, *ax.collections, *ax.patches, *ax.texts, ax.get_legend()]):
                artist.remove()
            ax.relim()
            ax.autoscale()
        return pictures


def _as_png(ax: Axes) -> bytes:
    ax.figure.canvas.print_figure(file := BytesIO(), format="png")
    return file.getvalue()


def axes(ax: Axes | None, height_in: float = 3.2) -> Axes:
    """`ax`, or the axes of a new figure if there is none."""
    return ax or plt.subplots(figsize=size(height_in), layout="constrained")[1]


def chainage_axis(ax: Axes) -> None:
    """Label an x axis that holds metres of chainage in kilometres."""
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda metres, _: f"{metres / 1000:.7g}"))
    ax.set_xlabel("Chainage (km)")


def bands(ax: Axes, spans: pd.DataFrame, foot: float = 0, height: float = 1, **look: Any) -> None:
    """Shade each `start_m` to `end_m` that is in view. `foot` and `height` are shares of the axes' height."""
    (left_m, right_m), start_m, end_m = ax.get_xlim(), spans["start_m"].to_numpy(), spans["end_m"].to_numpy()
    seen = np.c_[start_m, end_m - start_m][(end_m > left_m) & (start_m < right_m)]
    if len(seen):
        ax.broken_barh(seen.tolist(), (foot, height), transform=ax.get_xaxis_transform(), lw=0, **look)


def label_ranks(ax: Axes, points: np.ndarray, transform: Any = None, below: ArrayLike = False) -> None:
    """Number points from 1, each row an x and a y. Where there is no room for all, the first keep their numbers.

    A number stands over its point, or under those that are `below`, so that it keeps off a dip's trace.
    """
    ax.autoscale_view()
    ax.apply_aspect()
    transform, taken_pt = transform or ax.transData, np.empty((0, 2))
    ways = np.where(np.broadcast_to(below, len(points)), -1, 1)
    for rank, point, way in zip(range(1, MOST_RANKS + 1), points, ways, strict=False):
        for lift_pt in way * RANK_PT[1] * np.array([1.1, 2.2]):  # beside the marker, or else a line further
            at_pt = transform.transform(point) * 72 / ax.figure.dpi + [0, lift_pt]
            if not (abs(taken_pt - at_pt) < RANK_PT).all(axis=1).any():
                taken_pt = np.vstack([taken_pt, at_pt])
                label = ax.annotate(str(rank), point, (0, lift_pt), transform, "offset points", size=9)
                label.set(ha="center", va="center", bbox={"fc": "w", "lw": 0, "alpha": 0.85, "pad": 0.5})
                break
