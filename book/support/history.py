"""Years of simulated inspections with known trends, and `evolve`'s verdicts beside the truth."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from trackbed.records import Level
from trackbed.simulator.deformations import YEAR
from trackbed.simulator.instrument import Instrument
from trackbed.simulator.line import Line, simulate_line

if TYPE_CHECKING:
    from trackbed.field.evolution.result import Evolution

CLEAR_MM = 2.0


def simulate_history(
    length_km: float,
    dates: pd.DatetimeIndex,
    seed: int = 0,
    later: Instrument | None = None,
    renewed: float = 0.0,
) -> tuple[Line, dict[pd.Timestamp, Level]]:
    """A line with stable, growing, repaired and seasonal sites, and a run on each date.

    Odometers after the first are up to 100 m out and drift by up to 0.2 %. `later` is the instrument of the
    second half of the runs, and `renewed` the new roughness in each run, as a share of the track's own.
    """
    rng, line = np.random.default_rng(seed), simulate_line(length_km, seed)
    kinds = ["stable", "growing", "repaired", "seasonal"][: 4 if dates.month.nunique() > 2 else 3]
    sites = []
    for k, each in enumerate(line.deformations):
        kind, size_mm = kinds[k % len(kinds)], rng.uniform(10, 25)
        rate = size_mm * rng.uniform(0.4, 1) / ((dates[-1] - dates[0]) / YEAR)
        each = replace(each, length_m=rng.uniform(45, 100), size_mm=size_mm, since=dates[0])
        if kind == "seasonal":
            each = replace(each, shape="heave", trend="seasonal")
        elif kind == "growing":
            each = replace(each, size_mm=size_mm / 2, trend="growing", rate_mm_per_year=rate)
        elif kind == "repaired":
            day = dates[rng.integers(len(dates) // 3 + 1, 2 * len(dates) // 3)] - pd.Timedelta(days=5)
            after = rng.choice([0, 1.5 * rate])
            each = replace(
                each, trend="growing", rate_mm_per_year=rate, repaired_on=day, rate_after_mm_per_year=after
            )
        sites.append(each)
    line, runs = replace(line, deformations=sites), {}
    for k, day in enumerate(dates):
        odometer = (rng.uniform(-100, 100), rng.uniform(-0.002, 0.002)) if k else (0.0, 0.0)
        new_mm = renewed * simulate_line(length_km, 1000 * seed + k + 1).track_mm if renewed else 0
        worn = replace(line, track_mm=line.track_mm + new_mm)
        runs[day] = worn.survey(day, later if k >= len(dates) // 2 else None, *odometer)
    return line, runs


def compared(line: Line, result: "Evolution") -> pd.DataFrame:
    """One row for each clear site, whose own trace reaches 2 mm on some date: the truth and the verdict."""
    dates, rows = result.dates, []
    truths = [line.truth_on(day).query("shape != 'curve'").set_index("centre_m") for day in dates]
    for each in line.deformations:
        peaks_mm = np.array([truth["peak_mm"][each.centre_m] for truth in truths])
        if peaks_mm.max() < CLEAR_MM:
            continue
        repair = dates[dates.searchsorted(each.repaired_on)] if each.repaired_on else pd.NaT
        since, found = ~(dates < repair), result.site(result.nearest(each.centre_m))
        rows.append(
            {
                "centre_m": each.centre_m,
                "truth": "stable" if each.repaired_on and not each.rate_after_mm_per_year else each.trend,
                "trend": found["trend"] if abs(found["centre_m"] - each.centre_m) < 100 else "missed",
                "true_rate": np.polyfit((dates[since] - dates[0]) / YEAR, peaks_mm[since], 1)[0],
                "rate": abs(found["rate_mm_per_year"]),
                "rate_error": found["rate_error_mm_per_year"],
                "repair_right": str(repair) == str(found["repaired_on"]),
            }
        )
    return pd.DataFrame(rows)
