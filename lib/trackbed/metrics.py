"""Scores, as the papers define them. Each runs along the last axis, and is NaN where it is undefined."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trackbed.records import Floats


def _ratio(above: ArrayLike, below: Floats) -> Floats:
    return np.asarray(above, dtype=float) / np.where(below == 0, np.nan, below)


def nrmse(true: ArrayLike, estimate: ArrayLike) -> Floats:
    """Paper B's Equation 8, in per cent: the rms error over the true mean, whose sign it takes."""
    true = np.asarray(true)
    return 100 * _ratio(np.sqrt(np.mean((true - estimate) ** 2, axis=-1)), true.mean(axis=-1))


def mape(true: ArrayLike, estimate: ArrayLike) -> Floats:
    """Equation 9, in per cent: the mean error relative to the truth. One true zero makes it undefined."""
    true = np.asarray(true)
    return 100 * np.mean(np.abs(_ratio(true - estimate, true)), axis=-1)


def r2(true: ArrayLike, estimate: ArrayLike) -> Floats:
    """Equation 10: 1 is perfect, 0 is no better than the true mean, and there is no lower limit."""
    true = np.asarray(true)
    return 1 - _ratio(np.mean((true - estimate) ** 2, axis=-1), (true - true[..., :1]).var(axis=-1))


def classification(label: ArrayLike, output: ArrayLike, limit: float = 0.5) -> dict[str, float]:
    """Paper A's counts, and its Equations 4-7 in per cent."""
    true, said = np.asarray(label, dtype=bool), np.asarray(output) > limit
    tp, tn, fp, fn = (np.sum(each) for each in (true & said, ~true & ~said, ~true & said, true & ~said))
    shares = {
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "accuracy": _ratio(tp + tn, tp + tn + fp + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
    }
    counts = {"positive": tp + fn, "negative": tn + fp, "tp": tp, "tn": tn, "fp": fp, "fn": fn}
    return {name: int(count) for name, count in counts.items()} | {
        k: 100 * float(v) for k, v in shares.items()
    }


def whole_line(
    found: pd.DataFrame, truth: pd.DataFrame, length_km: float, clear_mm: float = 1.5
) -> dict[str, float]:
    """Score a scan against a simulated line's truth, as an engineer who walks to every report would.

    A report belongs to the deformation whose extent, widened by 60 m, holds its centre. `found` is the share
    of the deformations peaking at `clear_mm` or more that have a report. A second report of one deformation,
    or a report of none, is a false alarm. Vertical curves are left out on both sides.
    """
    found, truth = (each[each["type"] != "vertical_curve"] for each in (found, truth))
    gap_m = np.abs(found["centre_m"].to_numpy() - truth[["centre_m"]].to_numpy())
    hit = (gap_m <= (truth["end_m"] - truth["start_m"]).to_numpy()[:, None] / 2 + 60).any(axis=1)
    clear = (truth["peak_mm"] >= clear_mm).to_numpy()
    nearest = gap_m[hit & clear].argmin(axis=1) if len(found) else []
    typed = found["type"].to_numpy()[nearest] == truth["type"].to_numpy()[hit & clear]
    return {
        "found": float(_ratio(np.sum(hit & clear), clear.sum())),
        "false_alarms_per_100km": 100 * float(len(found) - hit.sum()) / length_km,
        "right_type": float(_ratio(typed.sum(), np.sum(hit & clear))),
    }
