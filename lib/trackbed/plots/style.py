"""One look for every figure. The colours are Okabe and Ito's, which the colour-blind can tell apart."""

from pathlib import Path

import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from trackbed.results import Result

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, GREY, INK = "#E69F00", "#56B4E9", "#999999", "#222222"

# Roles: what was measured, what is true, the published method, our method, a simple baseline.
RAW, TRUTH, PAPER, OURS, BASELINE = "#BBBBBB", INK, VERMILION, BLUE, GREEN
TYPE_COLOURS = {
    "vertical_curve": GREY,
    "transition": ORANGE,
    "pier": SKY,
    "tunnel": PURPLE,
    "subgrade": GREEN,
    "unknown": VERMILION,
}
WIDTH_IN = 9.0


def use() -> None:
    """Give every later figure the book's look."""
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
            "figure.figsize": (WIDTH_IN, 3.2),
            "font.size": 9.5,
            "grid.alpha": 0.25,
            "legend.fontsize": 8.5,
            "legend.frameon": False,
            "lines.linewidth": 1.3,
        }
    )


def save(result: Result, path: Path) -> None:
    """Write a result's picture, in the book's look. This needs no screen."""
    with plt.rc_context():
        use()
        figure = Figure(figsize=(WIDTH_IN, 3.8))
        result.plot(figure.subplots())
        figure.savefig(path, dpi=150)


def axes(ax: Axes | None, height_in: float = 3.2) -> Axes:
    """`ax`, or the axes of a new figure if there is none."""
    return ax or plt.subplots(figsize=(WIDTH_IN, height_in), layout="constrained")[1]


def chainage_axis(ax: Axes) -> None:
    """Label an x axis that holds metres of chainage in kilometres."""
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda metres, _: f"{metres / 1000:.7g}"))
    ax.set_xlabel("Chainage (km)")
