"""Paper B's schematic figures: the model, the forces on each part, and the GRU's cell."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from support.sketch import arrow, block, box, canvas, spring, suspension, turn
from trackbed import Dip, Vehicle
from trackbed.plots import style

BOGIES = (19, 59)  # where they are drawn; the wheelsets are 6 to each side


def method(vehicle: Vehicle, dip: Dip) -> Any:
    """Figure 1: the model, the dip, and the way from a run to a settlement."""
    figure, axes = plt.subplot_mosaic("aa;bc", figsize=style.size(7.2), height_ratios=[2.1, 1])
    _draw_model(canvas(100, 50, axes["a"]), vehicle)
    _draw_dip(axes["b"], dip)
    _draw_flow(canvas(50, 22, axes["c"]))
    return figure


def free_bodies() -> Any:
    """The body, the front bogie and its leading wheelset, cut apart, with the forces on each."""
    ax = canvas(100, 46)
    block(ax, (39, 40), 56, 7, style.SKY)
    ax.text(22, 40, "body: $m_c$, $J_c$", ha="center", va="center")
    block(ax, (59, 23), 26, 4.5, style.ORANGE)
    ax.text(44.5, 23, "front bogie: $m_b$, $J_b$", ha="right", va="center")
    ax.add_patch(Circle((69, 7.5), 2.5, fc="w", ec=style.INK))
    ax.text(65, 7.5, "leading wheelset: $m_w$", ha="right", va="center")
    for x, y, name in ((39, 40, "c"), (59, 23, "{b1}")):
        ax.plot(x, y, ".", color=style.INK)
        turn(ax, (x + 3, y), 2.6, rf"$\theta_{name}$")
    for x, y, name in ((73, 38, "c"), (78, 21, "{b1}"), (78, 5, "1")):
        arrow(ax, (x, y), (x, y + 4), f"$z_{name}$")
    pulls = [(19, 36.5, 32, "f_2"), (59, 36.5, 32, "f_1"), (59, 25.3, 29.8, "f_1")]
    pulls += [
        (49, 20.7, 16.2, "p_2"),
        (69, 20.7, 16.2, "p_1"),
        (69, 10, 14.5, "p_1"),
        (69, 0.5, 5, "P_1 - P_0"),
    ]
    for x, start, end, name in pulls:
        arrow(ax, (x, start), (x, end), f"${name}$")
    arrow(ax, (39, 33.5), (58.5, 33.5), "$l$", "<->")
    arrow(ax, (59, 17.5), (68.5, 17.5), "$b$", "<->")
    arrow(ax, (84, 40), (96, 40), "travel")
    ax.text(
        2,
        12,
        "A stretched spring pulls its two ends together.\nWeights and static loads cancel, and are left out.",
    )
    return ax.figure


def gru_cell() -> Any:
    """One step of a GRU: Equations 3 to 6."""
    ax = canvas(100, 40)
    nodes = {
        r"$h_{t-1}$": (5, 34, style.GREY),
        r"keep $1 - z_t$": (58, 34, style.BLUE),
        "$+$": (80, 34, style.BLUE),
        "$h_t$": (94, 34, style.GREY),
        "dense": (94, 22, style.GREEN),
        "settlement": (94, 11, style.GREY),
        "reset gate\n$r_t$": (18, 14, style.VERMILION),
        r"$r_t \odot h_{t-1}$": (37, 24, style.BLUE),
        "candidate\n$\\tilde h_t$": (80, 12, style.VERMILION),
        "update gate\n$z_t$": (58, 21, style.VERMILION),
        "take $z_t$": (80, 24, style.BLUE),
        "$x_t$": (5, 3, style.GREY),
    }
    for text, (x, y, colour) in nodes.items():
        box(ax, (x, y), text, colour)
    wires: list[list[tuple[float, float]]] = [
        [(8.5, 34), (51.5, 34)],
        [(64.5, 34), (78, 34)],
        [(82, 34), (92, 34)],
        [(94, 32), (94, 24)],
        [(94, 20), (94, 13)],
        [(18, 34), (18, 17.3)],
        [(37, 34), (37, 26)],
        [(23.5, 14), (28, 14), (28, 24), (31.5, 24)],
        [(37, 22), (37, 12), (74.5, 12)],
        [(47, 34), (47, 21), (51.5, 21)],
        [(58, 24.3), (58, 32)],
        [(64.3, 22), (70, 22), (70, 24), (75.8, 24)],
        [(80, 15.5), (80, 22)],
        [(80, 26), (80, 32)],
        [(7, 3), (80, 3), (80, 8.5)],
        [(18, 3), (18, 10.7)],
        [(58, 3), (58, 17.7)],
    ]
    for wire in wires:
        ax.plot(*zip(*wire[:-1], strict=True), color=style.INK, lw=0.8)
        arrow(ax, wire[-2], wire[-1])
    ax.text(19.5, 4, "acceleration and speed at this sample")
    ax.text(10, 35.3, "the state: all that it remembers")
    return ax.figure


def _draw_model(ax: Axes, vehicle: Vehicle) -> None:
    block(ax, (39, 37), 62, 8, style.SKY)
    ax.plot(39, 37, "s", color=style.OURS)
    ax.text(37.5, 37, "accelerometer", ha="right", va="center")
    arrow(ax, (42, 34.5), (42, 39.5), "$z_c$")
    turn(ax, (46, 37), 3, r"$\theta_c$")
    for x in BOGIES:
        suspension(ax, x, 27, 33, 0.8)
        block(ax, (x, 25.5), 17, 3, style.ORANGE)
        for wheel in (x - 6, x + 6):
            suspension(ax, wheel, 19.4, 24, 0.6)
            ax.add_patch(Circle((wheel, 17.6), 2, fc="w", ec=style.INK, lw=0.8))
            spring(ax, wheel, 13.4, 15.6, 0.4)
    arrow(ax, (31, 23.5), (31, 28), "$z_b$")
    turn(ax, (35, 25.5), 2.6, r"$\theta_b$")
    arrow(ax, (31, 15.5), (31, 20), "$z_j$")
    block(ax, (39, 13), 76, 0.8, style.INK)
    block(ax, (39, 7.5), 76, 2.2, style.GREY)
    for fastener in np.linspace(4, 74, 15):
        suspension(ax, fastener, 8.6, 12.6, 0.45)
    for support in np.linspace(3, 75, 21):
        suspension(ax, support, 2.4, 6.4, 0.4)
    ax.plot([1, 77], [2.4, 2.4], color=style.INK)
    arrow(ax, (8, 46.5), (70, 46.5), f"{vehicle.length_m:g} m; the train has {vehicle.cars} such cars", "<->")
    arrow(ax, (19, 42.3), (59, 42.3), f"$2l$ = {vehicle.bogie_centres_m:g} m", "<->")
    arrow(ax, (53, 17.6), (65, 17.6), "", "<->")
    ax.text(59, 14.6, f"$2b$ = {vehicle.wheelbase_m:g} m", ha="center", size="x-small")
    arrow(ax, (78, 44), (88, 44), "$v$")
    parts = {
        37: "car body: $m_c$, $J_c$",
        30: "secondary: $k_s$, $c_s$",
        25.5: "bogie: $m_b$, $J_b$",
        21.7: "primary: $k_p$, $c_p$",
        18.3: "wheelset: $m_w$",
        15.5: "Hertz contact: $G$",
        12.9: "rail $w$: $EI_r$, $m_r$",
        10.2: "fasteners: $k_f$, $c_f$",
        7.4: "slab $s$: $EI_s$, $m_s$",
        4.2: "foundation: $k_g$, $c_g$",
    }
    for y, text in parts.items():
        ax.text(79, y, text, va="center")
    ax.set_title("(a) The model, not to scale")


def _draw_dip(ax: Axes, dip: Dip) -> None:
    position_m, half_m = dip.centre_m + dip.length_m * np.linspace(-0.8, 0.8, 200), dip.length_m / 2
    ax.plot(position_m, dip.settlement_mm(position_m), color=style.TRUTH)
    arrow(ax, (dip.centre_m - half_m, 0), (dip.centre_m + half_m, 0), "", "<->")
    arrow(ax, (dip.centre_m, 0), (dip.centre_m, dip.depth_mm), "", "<->")
    ax.text(dip.centre_m, -0.03 * dip.depth_mm, r"length $\lambda_0$", ha="center", va="bottom")
    ax.text(dip.centre_m - half_m, -0.03 * dip.depth_mm, "$x_0$", ha="center", va="bottom")
    ax.text(dip.centre_m, 0.4 * dip.depth_mm, " $h_0$")
    ax.set(xlabel="Position (m)", ylabel="Settlement $h$ (mm)", title="(b) A cosine dip")
    ax.set_ylim(1.05 * dip.depth_mm, -0.2 * dip.depth_mm)


def _draw_flow(ax: Axes) -> None:
    steps = {
        18.5: "1. Database: simulated or measured runs,\nsplit into training, validation and test",
        10: "2. Network: acceleration and speed →\nGRU layer → dense layer → settlement",
        2.3: "3. Scores on the test runs: nRMSE, MAPE, R²",
    }
    for y, text in steps.items():
        box(ax, (25, y), text)
    arrow(ax, (25, 15.5), (25, 13))
    arrow(ax, (25, 7), (25, 4.3))
    ax.set_title("(c) From runs to settlement")
