"""Say what each found shape is, how long and how large, from the draws of its posterior."""

import numpy as np
import pandas as pd
from scipy import special

from trackbed.field.search.pursuit import Found
from trackbed.field.search.shapes import is_design

SHAPE_NAMES = np.array(["dip", "heave", "step", "step"])  # the last two fall and rise
SIZE_QUANTILES = {"size_mm": 0.5, "size_lower_mm": 0.05, "size_upper_mm": 0.95}
LIKE_LENGTHS = 6.0  # a shape this many times shorter than another is a deformation of its own, even inside it
SAME_BOTTOM = 0.2  # of the longer one's length; two dips that are nearer than this have one bottom


def describe_shapes(found: Found, first_m: float) -> pd.DataFrame:
    """A row for each deformation, by the likeliest name. An S-wave is a step: it has a side up and one down.

    Centre, length and size are medians among the draws of that name, and the interval of the size is theirs too.
    """
    curve_share = is_design(found.draws).mean(axis=1)
    # The odds against a deformation are those of nothing, and those of a curve.
    against = np.logaddexp(-found.free["score"], special.xlogy(1, curve_share))
    kept = curve_share < 0.5
    draws, score = found.draws[kept], np.log1p(-curve_share[kept]) - against[kept]
    names = np.where(is_design(draws), -1, 2 * (draws["kind"] != "heave") + (draws["size"] > 0))
    name = (names[..., None] == np.arange(len(SHAPE_NAMES))).sum(axis=1).argmax(axis=1)
    named = names == name[:, None]

    def quantile(column: str, share: float = 0.5) -> np.ndarray:
        ordered = np.sort(np.where(named, draws[column], np.inf), axis=1)
        return ordered[np.arange(len(ordered)), (share * named.sum(axis=1)).astype(int)]

    centre_m, half_m = first_m + quantile("centre_m"), quantile("length_m").round() / 2
    sizes = {column: quantile("size", share) for column, share in SIZE_QUANTILES.items()}
    table = pd.DataFrame(
        {"start_m": centre_m - half_m, "end_m": centre_m + half_m, "centre_m": centre_m, **sizes}
    )
    table = _joined(table.assign(name=name, score=score))
    return table.assign(shape=SHAPE_NAMES[table.pop("name")], length_m=table["end_m"] - table["start_m"])


def _joined(parts: pd.DataFrame) -> pd.DataFrame:
    """Real ground is no cosine, so one drop or trough can take two shapes. Make such parts one row."""
    longest_first = np.argsort(parts["start_m"] - parts["end_m"])
    parts = parts.iloc[longest_first].reset_index(drop=True)
    start_m, end_m, centre_m, name = parts[["start_m", "end_m", "centre_m", "name"]].to_numpy().T
    length_m, whole = end_m - start_m, np.arange(len(parts))
    for part in whole:
        is_step = SHAPE_NAMES[int(name[part])] == "step"
        near_m = (length_m[:part] + length_m[part]) / 2 if is_step else SAME_BOTTOM * length_m[:part]
        alike = (name[:part] == name[part]) & (length_m[:part] < LIKE_LENGTHS * length_m[part])
        for other in np.flatnonzero(alike & (abs(centre_m[:part] - centre_m[part]) < near_m))[:1]:
            whole[part] = whole[other]
    parts["moment"] = parts["centre_m"] * parts["size_mm"]
    rules = {"start_m": "min", "end_m": "max", "name": "first", "score": "max"}
    table = parts.groupby(whole).agg(rules | dict.fromkeys(["moment", *SIZE_QUANTILES], "sum"))
    return table.assign(centre_m=table.pop("moment") / table["size_mm"]).sort_values(
        "centre_m", ignore_index=True
    )
