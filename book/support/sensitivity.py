"""Paper B's section 3.1 over many profiles of roughness, with its Figure 2 and the numbers that it quotes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import trackbed as tb
from support import train_figures
from support.chapter import Chapter
from support.scorecard import NOT_REPRODUCED, RECONCILED, REPRODUCED
from trackbed import Case
from trackbed.models.gru_data import speed_of_rank
from trackbed.plots import style
from trackbed.records import Floats

LENGTHS_M, DEPTHS_MM = (20, 40, 60, 80, 100), (10, 20, 30, 40, 50, 60)
USUAL = (5, 50, 95)  # percentiles over the profiles
COLUMNS = ["acceleration_m_s2", "wheel_rail_force_kN"]
# The paper's peaks in m/s², by the rank of the speed, the length, the depth and the direction.
PEAKS = {(0, 40, 40, "up"): 0.2198, (0, 100, 40, "up"): 0.1126, (2, 40, 40, "up"): 0.4023}
PEAKS |= {(0, 40, 40, "down"): 0.1436, (0, 100, 40, "down"): 0.0951}
REPEATED_PEAK = 0.2246  # it gives 20-40-40 twice
# Its changes in per cent, from one case to another.
PEAK_CHANGES = {
    ((0, 40, 40), (0, 100, 40), "up"): -48.7,
    ((0, 40, 40), (0, 100, 40), "down"): -33.8,
    ((0, 60, 30), (0, 60, 60), "up"): 65.7,
    ((0, 40, 40), (2, 40, 40), "up"): 79.1,
}
FORCE_CHANGES = {  # at each of its three speeds
    ((60, 10), (60, 60), "max"): (9.8, 23.5, 13.5),
    ((60, 10), (60, 60), "min"): (-20, -38.7, -32.4),
    ((20, 20), (100, 20), "max"): (-15.1, -12.8, -8.1),
    ((20, 20), (100, 20), "min"): (22.3, 24.4, 25.8),
}
COHERENCE = (0.911, 0.845)  # its largest, of acceleration and of force
SEGMENTS = (4096, 8192, 16_384)  # in samples of 1 ms


def softer(car: tb.Vehicle) -> tb.Vehicle:
    """The car with softer springs. They were fitted: chosen because they bring Figure 2's peaks nearer."""
    return replace(
        car,
        secondary_stiffness_N_m=0.5 * car.secondary_stiffness_N_m,
        primary_stiffness_N_m=0.7 * car.primary_stiffness_N_m,
    )


@dataclass(frozen=True)
class Study:
    """One car's response to each dip on smooth track, and to each profile with no dip. Their sum is any run."""

    car: tb.Vehicle
    speeds_m_s: Sequence[float]
    position_m: dict[float, Floats]
    dips: dict[Case, Floats]  # [time, acceleration or dynamic force], less the same on sound track
    roughness: dict[float, Floats]  # [profile, time, the same]

    @classmethod
    def run(cls, car: tb.Vehicle, speeds_m_s: Sequence[float], profiles: Sequence[tb.Level]) -> Study:
        """Simulate them all. Depth scales a dip's response, so one depth of each length will do."""

        def signals(run: tb.Run) -> Floats:
            return run.table[["position_m", *COLUMNS]].to_numpy() - [0, 0, car.axle_load_N / 1000]

        position_m, roughness = {}, {}
        dips: dict[Case, Floats] = {}
        for speed in speeds_m_s:
            runs: list[dict[str, Any]] = [
                {},
                *({"dips": [tb.Dip(180, length_m, 10)]} for length_m in LENGTHS_M),
            ]
            runs += [{"roughness": each} for each in profiles]
            steps = int(np.ceil(speed / 40))
            sound, *rest = tb.simulate_many(runs, signals, speed_m_s=speed, vehicle=car, steps_per_ms=steps)
            position_m[speed], roughness[speed] = sound[:, 0], np.array(rest[len(LENGTHS_M) :])[..., 1:]
            for length_m, each in zip(LENGTHS_M, rest, strict=False):
                dips |= {
                    Case(speed, length_m, depth): depth / 10 * (each - sound)[:, 1:] for depth in DEPTHS_MM
                }
        return cls(car, speeds_m_s, position_m, dips, roughness)

    def extreme(self, case: Case, which: str) -> Floats:
        """On each profile: the acceleration's peak "up" or "down", or the dynamic force's "max" or "min"."""
        column = int(which in ("max", "min"))
        signal = self.roughness[case.speed_m_s][..., column] + self.dips[case][:, column]
        if which in ("up", "max"):
            return signal.max(axis=1)
        return -signal.min(axis=1) if which == "down" else signal.min(axis=1)

    def change(self, first: Case, second: Case, which: str, static_kN: float = 0.0) -> Floats:
        """On each profile, the change of an extreme from one case to another, in per cent."""
        before, after = (self.extreme(case, which) + static_kN for case in (first, second))
        return 100 * (after - before) / abs(before)

    def case(self, rank: int, length_m: float, depth_mm: float) -> Case:
        """The case at our slowest (0), middle (1) or fastest (2) speed."""
        return Case(speed_of_rank(self.speeds_m_s, rank), length_m, depth_mm)


def peaks(ours: Study, soft: Study) -> list[dict[str, Any]]:
    """Scorecard rows for the accelerations that the section quotes."""
    rows = []
    for (*numbers, way), reported in [*PEAKS.items(), ((0, 40, 40, "up"), REPEATED_PEAK)]:
        case = ours.case(*numbers)
        name = f"{case}{', again' * (reported == REPEATED_PEAK)}"
        readings = {"our car": ours.extreme(case, way), "softer car (fitted)": soft.extreme(case, way)}
        rows.append(_row(name, f"peak {way} (m/s²)", reported, readings, 3))
    for (first, second, way), reported in PEAK_CHANGES.items():
        pair = ours.case(*first), ours.case(*second)
        readings = {"our car": ours.change(*pair, way), "softer car (fitted)": soft.change(*pair, way)}
        rows.append(_row(f"{pair[0]} to {pair[1]}", f"change in peak {way} (%)", reported, readings, 0))
    return rows


def forces(ours: Study) -> list[dict[str, Any]]:
    """Scorecard rows for its changes in the wheel-rail force."""
    rows = []
    for (first, second, end), by_speed in FORCE_CHANGES.items():
        for rank, reported in enumerate(by_speed):
            pair = ours.case(rank, *first), ours.case(rank, *second)
            readings = {
                "whole force": ours.change(*pair, end, ours.car.axle_load_N / 1000),
                "dynamic part": ours.change(*pair, end),
            }
            rows.append(_row(f"{pair[0]} to {pair[1]}", f"change in {end} force (%)", reported, readings, 1))
    return rows


def show(chapter: Chapter, rows: list[dict[str, Any]], name: str, caption: str) -> None:
    """Hand in the rows, and show each reading's median with its range over nine profiles in ten."""
    chapter.scores(rows)
    table = pd.DataFrame(rows)[["case", "quantity"]].assign(paper=[f"{row['reported']:g}" for row in rows])
    table = table.join(pd.DataFrame([row["ranges"] for row in rows]))
    chapter.table(table.assign(verdict=[row["verdict"] for row in rows]), name, caption)


def show_coherence(
    chapter: Chapter, groups: dict[str, pd.DataFrame], coherence: Callable[..., Floats]
) -> None:
    """Figure 3, and the largest coherence of the first group of runs for three lengths of segment."""

    def curve(runs: pd.DataFrame, column: str, size: int) -> tuple[Floats, Floats]:
        frequency_hz = np.fft.rfftfreq(size, 0.001).astype(float)
        low = (frequency_hz > 0) & (frequency_hz < 2.6)
        return frequency_hz[low], coherence(runs["settlement_mm"].to_numpy(), runs[column].to_numpy(), size)[
            low
        ]

    signals = dict(zip(("Car-body acceleration", "Wheel-rail force"), COLUMNS, strict=True))
    curves = {
        title: {label: curve(runs, column, SEGMENTS[1]) for label, runs in groups.items()}
        for title, column in signals.items()
    }
    chapter.figure(
        train_figures.coherence(curves, COHERENCE), 3, "Coherence of acceleration and force with settlement"
    )

    table, first = (
        pd.DataFrame({"paper": COHERENCE}, pd.Index(signals, name="signal")),
        next(iter(groups.values())),
    )
    for size in SEGMENTS:
        table[f"segments of {size / 1000:.1f} s"] = [
            curve(first, each, size)[1].max().round(3) for each in COLUMNS
        ]
    chapter.table(table, "coherence", "The largest coherence, by the length of Welch's segments")
    rows = []
    for name, (reported, *ours) in table.iterrows():
        row = {
            "item": "figure_03",
            "case": name,
            "quantity": "largest coherence",
            "reported": reported,
            "ours": ours[1],
        }
        note = (
            f"Welch's method with segments of 8.2 s (fitted); {ours[0]:g} at half that, {ours[2]:g} at twice"
        )
        rows.append(
            row
            | {"verdict": RECONCILED if min(ours) <= reported <= max(ours) else NOT_REPRODUCED, "note": note}
        )
    chapter.scores(rows)


def draw(study: Study) -> Figure:
    """Figure 2: the dip's own trace, the peak on rough track, and the extremes of the dynamic force."""
    figure, axes = plt.subplot_mosaic("aabbcc;ddeeff;ggghhh", figsize=style.size(8.2))
    slowest = study.speeds_m_s[0]
    sweeps: dict[tuple[str, str, str], dict[float, Case]] = {
        ("Length", "m", f"40 mm, {slowest:g} m/s"): {each: Case(slowest, each, 40) for each in LENGTHS_M[1:]},
        ("Depth", "mm", f"60 m, {slowest:g} m/s"): {each: Case(slowest, 60, each) for each in DEPTHS_MM[2:]},
        ("Speed", "m/s", "40 m, 40 mm"): {each: Case(each, 40, 40) for each in study.speeds_m_s},
    }
    for top, middle, ((name, unit, fixed), cases) in zip("abc", "def", sweeps.items(), strict=True):
        for value, case in cases.items():
            axes[top].plot(
                study.position_m[case.speed_m_s], study.dips[case][:, 0], label=f"{value:g} {unit}"
            )
        axes[top].set(title=f"({top}) {name}, at {fixed}", xlabel="Position (m)", xlim=(130, 270))
        axes[top].legend(loc="upper right", handlelength=1, borderaxespad=0, labelspacing=0.2)
        _draw_peaks(axes[middle], study, cases)
        axes[middle].set(title=f"({middle}) Peak against {name.lower()}", xlabel=f"{name} ({unit})")
    for key in "ef":
        axes[key].sharey(axes["d"])
    axes["d"].autoscale(axis="y")
    axes["a"].set_ylabel("On smooth track (m/s²)")
    axes["d"].set(ylabel="Peak up (m/s²)")
    axes["d"].legend(loc="upper right", borderaxespad=0)
    for index, speed in enumerate(study.speeds_m_s):
        for key, dips in (
            ("g", {each: Case(speed, 60, each) for each in DEPTHS_MM}),
            ("h", {each: Case(speed, each, 20) for each in LENGTHS_M}),
        ):
            for end, mark in ("max", "^-"), ("min", "v--"):
                medians = [np.median(study.extreme(case, end)) for case in dips.values()]
                label = f"{speed:g} m/s" if end == "max" else None
                axes[key].plot(list(dips), medians, mark, color=f"C{index}", label=label)
    axes["g"].set(
        title="(g) Most ▲ and least ▼ force, dips of 60 m", xlabel="Depth (mm)", ylabel="Dynamic force (kN)"
    )
    axes["h"].set(title="(h) The same, dips of 20 mm", xlabel="Length (m)")
    axes["g"].legend(loc="center", ncols=3)
    return figure


def _draw_peaks(ax: Axes, study: Study, cases: dict[Any, Case]) -> None:
    low, median, high = np.percentile([study.extreme(case, "up") for case in cases.values()], USUAL, axis=1)
    ax.fill_between(list(cases), low, high, color=style.SKY, alpha=0.35, lw=0, label="9 profiles in 10")
    ax.plot(list(cases), median, "o-", color=style.OURS, label="median profile")
    ax.plot(
        list(cases),
        [study.dips[case][:, 0].max() for case in cases.values()],
        ":",
        color=style.INK,
        label="smooth track",
    )
    reported = {
        Case((20, 25, 32)[rank], *dip): peak for (rank, *dip, way), peak in PEAKS.items() if way == "up"
    }
    ax.plot(
        list(cases),
        [reported.get(case, np.nan) for case in cases.values()],
        "s",
        color=style.PAPER,
        label="the paper",
    )


def _row(
    case: str, quantity: str, reported: float, readings: dict[str, Floats], decimals: int
) -> dict[str, Any]:
    """The paper's number is reproduced if it is usual on the first reading, and reconciled if on the second."""
    spreads = {name: np.percentile(values, USUAL).round(decimals) + 0 for name, values in readings.items()}
    usual = [low <= reported <= high for low, _, high in spreads.values()]
    ranges = {name: f"{median:g} ({low:g} to {high:g})" for name, (low, median, high) in spreads.items()}
    return {
        "item": "figure_02",
        "case": case,
        "quantity": quantity,
        "reported": reported,
        "ours": next(iter(spreads.values()))[1],
        "verdict": REPRODUCED if usual[0] else RECONCILED if usual[1] else NOT_REPRODUCED,
        "note": "Median (5-95 %) over profiles: "
        + "; ".join(f"{name} {text}" for name, text in ranges.items()),
        "ranges": ranges,
    }
