"""Simulated years of inspection with known trends, and a score for `evolve` on them."""

from dataclasses import replace

import numpy as np
import pandas as pd

import trackbed as tb

SCHEDULES = {
    "yearly": pd.date_range("2012-06-15", periods=10, freq="365D"),
    "quarterly": pd.date_range("2018-02-01", periods=12, freq="91D"),
    "monthly": pd.date_range("2019-07-10", periods=24, freq="30D"),
    "one year": pd.date_range("2020-01-15", periods=12, freq="30D"),
}
OTHER = tb.Instrument(140.0, "recursive", 2)


def history(length_km, seed, dates, later=None, renewed=0.0):
    """A line with every kind of site, and its runs. `later` is the instrument of the second half of them.

    `renewed` adds new roughness to each run, as a share of the track's own.
    """
    rng = np.random.default_rng(seed)
    line = tb.simulate_line(length_km, seed)
    years = (dates[-1] - dates[0]).days / 365.25
    sees_winter = len(set(dates.month)) > 2
    sites = []
    for each in line.deformations:
        kind = rng.choice(["stable", "growing", "repaired", "seasonal"][: 3 + sees_winter])
        each = replace(each, length_m=rng.uniform(45, 100), size_mm=rng.uniform(10, 25), since=dates[0])
        if kind == "seasonal":
            each = replace(each, shape="heave", trend="seasonal")
        elif kind != "stable":
            rate = each.size_mm * rng.uniform(0.4, 1) / years
            each = replace(each, size_mm=each.size_mm / 2, trend="growing", rate_mm_per_year=rate)
        if kind == "repaired":
            day = dates[rng.integers(len(dates) // 3 + 1, 2 * len(dates) // 3)] - pd.Timedelta(days=5)
            each = replace(
                each,
                size_mm=2 * each.size_mm,
                repaired_on=day,
                rate_after_mm_per_year=rng.choice([0, 1.5 * rate]),
            )
        sites.append(each)
    line = replace(line, deformations=sites)
    runs = {}
    for k, day in enumerate(dates):
        odometer = {"offset_m": rng.uniform(-100, 100), "drift": rng.uniform(-0.002, 0.002)} if k else {}
        worn = line
        if renewed:
            new_mm = tb.simulate_line(length_km, 1000 * seed + k + 1).track_mm
            worn = replace(line, track_mm=line.track_mm + renewed * new_mm)
        runs[day] = worn.survey(day, later if k >= len(dates) // 2 else None, **odometer)
    return line, runs


def compared(line, result):
    """One row for each clear site (2 mm or more on some date): the truth beside what `evolve` says."""
    dates = result.dates
    truths = [line.truth_on(day).query("shape != 'curve'").set_index("centre_m") for day in dates]
    rows = []
    for each in line.deformations:
        peaks_mm = np.array([truth["peak_mm"][each.centre_m] for truth in truths])
        if peaks_mm.max() < 2:
            continue
        repair = dates[dates.searchsorted(each.repaired_on)] if each.repaired_on else pd.NaT
        since = ~(dates < repair)
        found = result.site(result.nearest(each.centre_m))
        rows.append(
            {
                "centre_m": each.centre_m,
                "truth": "stable" if each.repaired_on and not each.rate_after_mm_per_year else each.trend,
                "trend": found["trend"] if abs(found["centre_m"] - each.centre_m) < 100 else "missed",
                "true_rate": np.polyfit((dates - dates[0]).days[since] / 365.25, peaks_mm[since], 1)[0],
                "rate": abs(found["rate_mm_per_year"]),
                "error": found["rate_error_mm_per_year"],
                "true_repair": repair,
                "repair": found["repaired_on"],
                "repair_right": str(repair) == str(found["repaired_on"]),
                "site": found["site"],
            }
        )
    return pd.DataFrame(rows)
