"""Lines for scoring a scan, shared by the tests and the benchmark."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import trackbed as tb
from trackbed import filters
from trackbed.channel import prepare
from trackbed.matching import within

INSTRUMENTS = {
    "recursive, order 2, 120 m": tb.Instrument(120, order=2),
    "recursive, order 3, 130 m": tb.Instrument(130, order=3),
    "recursive, order 4, 120 m": tb.Instrument(120, order=4),
    "recursive, order 4, 140 m": tb.Instrument(140, order=4),
    "FIR, 130 m": tb.Instrument(130, "fir", 4),
    "sharp FIR, 120 m": tb.Instrument(120, "fir", 8),
}
CHINESE_TRAIN = tb.Instrument(150, "fir", 2.5)
EUROPEAN_BANDS = {"D1": (3, 25), "D2": (25, 70), "D3": (70, 150)}


def trial(seed, instrument, length_km, roughness=1.0):
    """A level with optical faults, a ledger whose curves are a few metres out, and the truth."""
    faulty = replace(instrument, spikes_per_100km=5, dropouts_per_100km=0.7)
    line = tb.simulate_line(length_km, seed, roughness=roughness, instrument=faulty, deformations=0.55)
    slopes = line.ledger.gradients
    error_m = np.random.default_rng(seed).normal(0, 3, len(slopes) - 1)
    slopes = slopes.assign(
        start_m=slopes["start_m"] + np.r_[0, error_m], end_m=slopes["end_m"] + np.r_[error_m, 0]
    )
    return line.level, tb.Ledger(line.ledger.structures, slopes), line.truth


def european_table(line):
    """An export with D1, D2 and D3 for each rail."""
    columns = {"Position (m)": line.level.position_m}
    for seed, (side, (name, band_m)) in enumerate(product(("left", "right"), EUROPEAN_BANDS.items())):
        instrument = tb.Instrument(band_m[1], shortest_m=band_m[0])
        columns[f"Level {side} {name} [mm]"] = line.survey(instrument=instrument, seed=seed).level_mm
    return pd.DataFrame(columns)


def as_table(level):
    return pd.DataFrame({"position_m": level.position_m, "level_mm": level.level_mm})


def size_scores(table, truth):
    """How well the clear deformations that were found are named, placed and sized. An S-wave is a step."""
    truth = truth[(truth["type"] != "vertical_curve") & (truth["peak_mm"] >= 1.5)]
    apart_m = abs(table["centre_m"].to_numpy() - truth[["centre_m"]].to_numpy())
    hit = apart_m.min(axis=1) < truth["length_m"] / 2 + 60
    ours, truth = table.iloc[apart_m.argmin(axis=1)[hit]].reset_index(), truth[hit].reset_index()
    size_mm = truth["size_mm"].where(truth["shape"] != "dip", -truth["size_mm"])
    return {
        "right_shape": (ours["shape"] == truth["shape"].replace("s_wave", "step")).mean(),
        "size_error": abs(ours["size_mm"] / size_mm - 1).median(),
        "covered": size_mm.between(ours["size_lower_mm"], ours["size_upper_mm"]).mean(),
        "offset_m": abs(ours["centre_m"] - truth["centre_m"]).median(),
    }


def planted_on(survey, seed):
    """An unfiltered survey with a deformation of 45-140 m every 1.5 km, whose own trace peaks at 1.5-3 mm."""
    rng, x = np.random.default_rng(seed), survey.position_m
    centres_m = np.arange(x[0] + 300, x[-1] - 1300, 1500) + rng.uniform(0, 1000)
    level_mm, rows, around_m = survey.level_mm.copy(), [], np.arange(-700, 700, 0.25)
    for centre_m in centres_m[~within(centres_m, prepare(survey).unjudged)]:
        unit = tb.Deformation(
            0, rng.uniform(45, 140), 1, str(rng.choice(["dip", "dip", "heave", "step", "s_wave"]))
        )
        trace = filters.low_pass(filters.waveband(tb.Level(around_m, unit.profile_mm(around_m))))
        peak_mm = rng.uniform(1.5, 3)
        level_mm += peak_mm / abs(trace.level_mm).max() * unit.profile_mm(x - centre_m)
        rows.append(
            ("unknown", centre_m - unit.length_m / 2, centre_m + unit.length_m / 2, centre_m, peak_mm)
        )
    return tb.Level(x, level_mm), pd.DataFrame(
        rows, columns=["type", "start_m", "end_m", "centre_m", "peak_mm"]
    )
