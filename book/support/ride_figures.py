"""Rides beside their known answers, for chapters 14 and 15."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trackbed import Level, Ride, Settlement
from trackbed.plots import style
from trackbed.plots.levels import draw_level
from trackbed.plots.rides import draw_settlement, legend_above
from trackbed.records import Floats


def draw_ride(ride: Ride, level: Level, settlement_mm: Floats | None = None) -> Figure:
    """Speed, acceleration and level, one above the other, with the true settlement if there is one."""
    figure, axes = plt.subplots(3, sharex=True, figsize=style.size(5), height_ratios=[1, 1.5, 2])
    axes[0].plot(ride.position_m, 3.6 * ride.speed_m_s, color=style.INK)
    axes[0].set(ylabel="Speed (km/h)", ylim=(0, None))
    axes[1].plot(ride.position_m, ride.acceleration_m_s2, color=style.GREY, lw=0.4)
    axes[1].set_ylabel("Car body (m/s²)")
    draw_level(level, axes[2], color=style.GREY, lw=0.7, label="Level of the rail")
    if settlement_mm is not None:
        axes[2].plot(level.position_m, -settlement_mm, color=style.TRUTH, lw=1, label="Settlement in it")
        legend_above(axes[2])
    return figure


def draw_methods(position_m: Floats, true_mm: Floats, rivals: dict[str, Floats], ours: Settlement) -> Figure:
    """The paper's method, the classical one and ours, each over the true settlement."""
    figure, axes = plt.subplots(3, sharex=True, sharey=True, figsize=style.size(6))
    for ax, (name, estimate), colour in zip(
        axes, rivals.items(), (style.PAPER, style.BASELINE), strict=False
    ):
        ax.plot(position_m, estimate, color=colour)
        ax.set(title=name, ylabel="Settlement (mm)")
    draw_settlement(ours, axes[2]).set_title("Ours")
    for ax in axes[:2]:
        ax.plot(position_m, true_mm, color=style.TRUTH, lw=0.9, ls="--")
    truth(position_m, true_mm, axes[2])
    lowest = max(2 * true_mm.max(), 50)  # a rival may run off the picture
    axes[2].set(xlim=position_m[[0, -1]], ylim=(1.1 * lowest, -15))
    return figure


def truth(position_m: Floats, true_mm: Floats, ax: Axes, label: str = "True") -> None:
    """Add the known answer to a picture of an estimate."""
    ax.plot(position_m, true_mm, color=style.TRUTH, lw=0.9, ls="--", label=label)
    legend_above(ax)
