"""Paper A's schematic figures, drawn our own way."""

from typing import Any

import numpy as np
from matplotlib.patches import Circle, Rectangle

from support.sketch import arrow, box, canvas, suspension
from trackbed.plots import style
from trackbed.plots.style import GREY, INK, TYPE_COLOURS
from trackbed.simulator.deformations import unit_profile


def substructures() -> Any:
    """Figure 1: a line in side view, with one deformation of each type."""
    ax, x = canvas(100, 30), np.linspace(0, 100, 800)
    sites = {"subgrade": 8, "transition": 22.5, "pier": 45, "tunnel": 85}
    rail = 15 + sum(
        (-1 if kind == "tunnel" else 1) * unit_profile("dip", (x - at) / 9) for kind, at in sites.items()
    )
    ground = np.interp(x, [0, 24, 34, 54, 64, 72, 82, 92, 100], [10, 10, 3, 3, 10, 18, 25, 24, 21])
    ax.fill_between(x, 0, ground, color="#E8E0D0", lw=0)
    ax.fill_between(
        x,
        ground,
        rail,
        ((x < 27) | (x > 63)) & (ground < rail),
        color=TYPE_COLOURS["subgrade"],
        alpha=0.5,
        lw=0,
    )
    ax.fill_between(x, rail - 1.4, rail, (x > 27) & (x < 63), color=TYPE_COLOURS["pier"], lw=0)
    for pier, width in zip(np.linspace(27, 63, 5), (2, 1, 1, 1, 2), strict=True):  # abutments at the ends
        left, sunk = pier - (0 if pier == 27 else width if pier == 63 else 0.5), 15 - np.interp(pier, x, rail)
        ax.add_patch(Rectangle((left, 2 - sunk), width, 11.6, color=TYPE_COLOURS["pier"], lw=0))
    ax.fill_between(x, rail, 19, x > 72, fc="w", ec=TYPE_COLOURS["tunnel"], lw=3)
    ax.plot(x, rail, color=INK, lw=2)
    labels = [
        "Subgrade settles,\nor heaves in frost",
        "Bank sinks beside\na stiff abutment",
        "A pier sinks",
        "A tunnel's floor lifts",
    ]
    for (kind, at), label in zip(sites.items(), labels, strict=True):
        box(ax, (at + 3 * (kind == "transition"), 27.3), label, TYPE_COLOURS[kind])
        arrow(ax, (at, 24.5), (at, np.interp(at, x, rail) + 0.5))
    for middle, name in ((11, "subgrade"), (49.5, "bridge"), (85, "tunnel")):
        ax.text(middle, 11.3, name, ha="center")
    return ax.figure


def inertial_reference() -> Any:
    """Figure 2: the two sensors and the three heights of Equation 1, each positive up."""
    ax, x = canvas(100, 34), np.linspace(2, 98, 400)
    rail = 3 + 9 * np.exp(-(((x - 45) / 22) ** 2)) + 0.3 * np.sin(x / 2.3)
    under, body_rise = float(np.interp(45, x, rail)), 4
    ax.plot(x, rail, color=INK, lw=2)
    for height, name in ((3, "the rail's datum"), (19, "the floor at rest")):
        ax.plot([2, 98], [height] * 2, "--", color=GREY, lw=0.8)
        ax.text(98, height - 2.2, name, ha="right")
    floor = 19 + body_rise
    ax.add_patch(Rectangle((28, floor), 34, 9, fc=(style.BLUE, 0.15), ec=style.BLUE))
    ax.add_patch(Circle((45, under + 2), 2, fc="w", ec=INK))
    suspension(ax, 45, under + 3.7, floor)
    box(ax, (45, floor + 4.5), r"accelerometer: $\ddot{Z}$", style.VERMILION)
    ax.plot([20, 28], [floor] * 2, ":", color=INK, lw=0.8)
    arrow(ax, (22, 19), (22, floor), "$Z$")
    ax.plot([36, 45], [under] * 2, ":", color=INK, lw=0.8)
    arrow(ax, (37, 3), (37, under), "$Y$")
    # A rail that had risen just as the body has would be on this line, and the meter would read zero.
    ax.plot([44, 58], [3 + body_rise] * 2, ":", color=INK, lw=0.8)
    arrow(ax, (46, 3), (46, 3 + body_rise), "$Z$")
    arrow(ax, (46, 3 + body_rise), (46, under), "$W$")
    box(
        ax,
        (81, 11.5),
        "displacement meter: $W > 0$ when the\nrail is nearer the floor than at rest",
        style.GREEN,
    )
    arrow(ax, (66, 28), (78, 28), "travel")
    return ax.figure


def network(model: Any) -> Any:
    """Figure 5: each layer's output as a block, with the shapes read from the model."""
    ax = canvas(100, 30)
    kinds = {
        "Conv1D": ("conv", style.BLUE),
        "MaxPooling1D": ("pool", style.SKY),
        "Flatten": ("flatten", GREY),
        "Dense": ("dense", style.VERMILION),
    }
    blocks = [("level", INK, model.input_shape[1:])]
    blocks += [
        (*kinds[type(each).__name__], each.output.shape[1:])
        for each in model.layers
        if type(each).__name__ in kinds
    ]
    for at, (name, colour, shape) in zip(np.linspace(4, 96, len(blocks)), blocks, strict=True):
        height, width = 0.72 * np.sqrt(shape[0]), 0.7 * np.sqrt(shape[-1] if len(shape) > 1 else 1)
        ax.add_patch(Rectangle((at - width / 2, 17.5 - height / 2), width, height, color=colour))
        ax.text(at, 2.5, f"{name}\n{'×'.join(map(str, shape))}", ha="center", va="center")
        if at < 96:
            arrow(ax, (at + 3, 17.5), (at + 5.4, 17.5))
    return ax.figure


def convolution(values: list[int], kernel: list[int], at: int = 5) -> Any:
    """Figure 6: one output of a "same" convolution, worked out."""
    ax, half = canvas(100, 28), len(kernel) // 2
    rows: list[tuple[str, int, int, list[int], str]] = [
        ("input", 23, -half, [0] * half + values + [0] * half, style.BLUE),
        ("kernel", 14, at - half, kernel, style.VERMILION),
        ("output", 4, 0, list(np.correlate(values, kernel, "same")), style.GREEN),
    ]
    for name, y, first, numbers, colour in rows:
        ax.text(1, y, name, va="center")
        for place, number in enumerate(numbers, first):
            lit = abs(place - at) <= (0 if name == "output" else half)
            ax.add_patch(
                Rectangle((24 + 5 * place - 2.3, y - 2.3), 4.6, 4.6, fc=(colour, 0.35 * lit), ec=colour)
            )
            ax.text(
                24 + 5 * place,
                y,
                str(number),
                ha="center",
                va="center",
                color=INK if 0 <= place < len(values) else GREY,
            )
    for place in range(at - half, at + half + 1):
        ax.text(24 + 5 * place, 18.5, "×", ha="center", va="center")
    arrow(ax, (24 + 5 * at, 11.5), (24 + 5 * at, 6.5), "add up")
    arrow(ax, (28 + 5 * (at + half), 14), (42 + 5 * (at + half), 14), "slide by one")
    return ax.figure


def matching() -> Any:
    """Figure 7: the questions that give a position its type."""
    ax = canvas(100, 24)
    box(ax, (7, 18), "A window\nabove 0.5", GREY)
    asked = {
        "vertical_curve": "Centre in a\nvertical curve?",
        "transition": "Within 100 m of\na structure's end?",
        "pier": "On a\nbridge?",
        "tunnel": "In a\ntunnel?",
    }
    ends = [(12.5, 18), (31, 36.5), (53, 59), (67.5, 73.5)]
    for at, (kind, question), (start, end) in zip((24.5, 44.8, 63.3, 77.8), asked.items(), ends, strict=True):
        arrow(ax, (start, 18), (end, 18), "no" if start > 13 else "")
        box(ax, (at, 18), question)
        arrow(ax, (at, 14.8), (at, 7.5), "yes")
        box(ax, (at, 5.3), kind.replace("_", " "), TYPE_COLOURS[kind])
    arrow(ax, (82, 18), (88, 18), "no")
    box(ax, (93, 18), "subgrade", TYPE_COLOURS["subgrade"])
    return ax.figure


def flow_chart() -> Any:
    """Figure 8: the whole method."""
    ax = canvas(100, 24)
    steps = [
        "Level,\n1.5-120 m",
        "Chebyshev\nlow-pass",
        "Windows\nof 120 m",
        "Network:\nabove 0.5?",
        "Position\nmatching",
        "Events,\nby type",
    ]
    for at, step in zip(np.linspace(7, 93, 6).tolist(), steps, strict=True):
        box(ax, (at, 18.5), step, GREY if at in (7, 93) else style.BLUE)
        if at < 93:
            arrow(ax, (at + 5.6, 18.5), (at + 11.8, 18.5))
    for at, source, name in (
        (58.6, "Labelled\nwindows", "train"),
        (75.8, "Ledger: bridges,\ntunnels, slopes", ""),
    ):
        box(ax, (at, 5), source, GREY)
        arrow(ax, (at, 8.2), (at, 15.2), name)
    return ax.figure
