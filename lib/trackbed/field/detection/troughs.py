"""Read the troughs and drops of an unfiltered survey from its own profile, as an engineer would.

The search finds where long shapes lie. But where they run together it can draw the same ground with large shapes
that cancel, so their sizes are measured here instead.
"""

import numpy as np
import pandas as pd
from scipy import ndimage

from trackbed.field.detection.ordinary_track import COARSE_STEP_M, Thinned
from trackbed.field.search.description import SIZE_QUANTILES
from trackbed.filters import stretches_of
from trackbed.matching import within
from trackbed.records import Floats

LONG_M = 160.0  # a longer shape is a trough, or a drop
NEARLY_LONG_M, SHOULDER_M = 145.0, 100.0  # and one this long is a part of any that is this near
BORNE_OUT = 0.3  # and so is a long step, if the profile's own rise differs from it by this share
OVERLAP = 0.25  # of a flank, that must lie in such a shape
STEEPEST_PART = 0.25  # a step on a flank is a part of it, unless it is shorter than this share
OWN_DROP = 2.0  # and it must be this many times as steep, to be a drop of its own
PAST_ENDS_M = 20.0  # a real shape tails off beyond the ends of its cosine
GIRDER_SAMPLES = 4  # an average over one span hides its camber
LEAST_SLOPE_PERMILLE = 0.04  # the last few per cent of a trough's sides are gentler than this
CLEAR_RISE = 2.0  # a flank is this many times higher than `WANDER_MM`
# A trough's lower side has at least this share of the other's height; if not, they are steps.
LIKE_SIDES = 0.35
WANDER_MM = 3.0, 0.04  # the most that ordinary track adds to a height: at any length, and for each metre


def with_troughs(events: pd.DataFrame, record: Thinned) -> pd.DataFrame:
    """The search's events, with long shapes that run together exchanged for what the profile shows there."""
    long = events[events["length_m"] > LONG_M]
    near = long.assign(start_m=long["start_m"] - SHOULDER_M, end_m=long["end_m"] + SHOULDER_M)
    touching = (events[["start_m"]].to_numpy() < near["end_m"].to_numpy()) & (
        events[["end_m"]].to_numpy() > near["start_m"].to_numpy()
    )
    # A long shape touches itself. One that stands alone keeps its fit, which is then the better measure.
    parts = (events["length_m"] > NEARLY_LONG_M) & (touching.sum(axis=1) > (events["length_m"] > LONG_M))
    x, steps = record.position_m, (events["shape"] == "step") & (events["length_m"] > LONG_M)
    rise_mm = np.interp(events["end_m"], x, record.level_mm) - np.interp(
        events["start_m"], x, record.level_mm
    )
    parts |= steps & (abs(rise_mm / events["size_mm"] - 1) > BORNE_OUT)
    long, short = events[parts], _levelled(events[~parts], record)
    level_mm = ndimage.convolve1d(record.level_mm, np.ones(GIRDER_SAMPLES) / GIRDER_SAMPLES, origin=-1)
    flanks = [each for each in _flanks(level_mm) if within(x[each], long).mean() > OVERLAP]
    # The sides of a short dip or heave are no flanks.
    humps = short[short["shape"] != "step"]
    flanks = [each for each in flanks if within(x[each], humps).mean() < 1 - OVERLAP]

    rows = []
    while flanks:
        both = len(flanks) > 1 and _is_trough(level_mm, *flanks[:2])
        own, flanks = flanks[: 1 + both], flanks[1 + both :]
        rows.append(_measured(x, level_mm, own))
        for each in own:  # a short step on a flank is only its steepest part
            alike = (short["shape"] == "step") & (short["size_mm"] * _rise_mm(level_mm, each) > 0)
            alike &= short["length_m"] > STEEPEST_PART * np.ptp(x[each])
            short = short[~(alike & short["centre_m"].between(*x[each][[0, -1]]))]
        overlapping = (long["start_m"] < x[own[-1].stop - 1]) & (long["end_m"] > x[own[0].start])
        rows[-1]["score"] = long["score"][overlapping].max()
    events = pd.concat([short, pd.DataFrame(rows)] if rows else [short])
    return events[~_is_part_of_a_descent(events)].sort_values("centre_m", ignore_index=True)


def _is_part_of_a_descent(events: pd.DataFrame) -> np.ndarray:
    """Which steps lie in a long step that goes the same way, and are not much steeper than it."""
    slope = (events["size_mm"] / events["length_m"]).where(events["shape"] == "step").to_numpy()
    centre_m, length_m = events[["centre_m", "length_m"]].to_numpy().T
    inside = abs(centre_m[:, None] - centre_m) < (length_m - length_m[:, None]) / 2
    steeper = slope[:, None] / slope
    return (inside & (length_m > LONG_M) & (steeper > 0) & (steeper < OWN_DROP)).any(axis=1)


def _levelled(events: pd.DataFrame, record: Thinned) -> pd.DataFrame:
    """A large shape is measured better on the profile than by a fit, since that assumes nothing of its form."""
    events = events.copy()
    for event in events.itertuples():
        part = slice(
            *np.searchsorted(record.position_m, [event.start_m - PAST_ENDS_M, event.end_m + PAST_ENDS_M])
        )
        profile_mm, error_mm = record.level_mm[part], _wander_mm(part)
        # All the wander of the track counts towards a step, but only the bend in it towards a dip.
        fit_error_mm = (event.size_upper_mm - event.size_lower_mm) / (4 if event.shape == "step" else 2)
        if error_mm > fit_error_mm or not np.isfinite(profile_mm).all():
            continue
        if event.shape == "step":
            size_mm = np.ptp(profile_mm) * np.sign(profile_mm.argmax() - profile_mm.argmin())
        else:
            size_mm = max(profile_mm - np.linspace(profile_mm[0], profile_mm[-1], len(profile_mm)), key=abs)
        if size_mm * event.size_mm > 0:
            events.loc[event.Index, list(SIZE_QUANTILES)] = size_mm, size_mm - error_mm, size_mm + error_mm
    return events


def _flanks(level_mm: Floats) -> list[slice]:
    """The stretches in which the profile keeps rising, or keeps falling, for a good height."""
    slope = ndimage.gaussian_filter1d(np.nan_to_num(np.gradient(level_mm, COARSE_STEP_M)), 2)
    runs = [
        each for sign in (-1, 1) for each in stretches_of(sign * slope + 0 * level_mm > LEAST_SLOPE_PERMILLE)
    ]
    runs = [slice(max(each.start - 1, 0), min(each.stop + 1, len(slope))) for each in runs]
    clear = [each for each in runs if abs(_rise_mm(level_mm, each)) > CLEAR_RISE * _wander_mm(each)]
    return sorted(clear, key=lambda each: each.start)


def _wander_mm(stretch: slice) -> float:
    return WANDER_MM[0] + WANDER_MM[1] * COARSE_STEP_M * (stretch.stop - stretch.start)


def _rise_mm(level_mm: Floats, flank: slice) -> float:
    known_mm = level_mm[flank][np.isfinite(level_mm[flank])]
    return float(known_mm[-1] - known_mm[0])


def _is_trough(level_mm: Floats, first: slice, second: slice) -> bool:
    fall_mm, rise_mm = -_rise_mm(level_mm, first), _rise_mm(level_mm, second)
    narrow_floor = second.start - first.stop < (second.stop - first.start) / 2
    return narrow_floor and min(fall_mm, rise_mm) > max(LIKE_SIDES * max(fall_mm, rise_mm), 0)


def _measured(x: Floats, level_mm: Floats, flanks: list[slice]) -> dict[str, float | str]:
    """One flank as a step, or two as a dip whose depth is their mean height."""
    whole = slice(flanks[0].start, flanks[-1].stop)
    x, profile_mm, rises_mm = x[whole], level_mm[whole], [_rise_mm(level_mm, each) for each in flanks]
    if len(flanks) == 1:
        size_mm, middle = (
            rises_mm[0],
            np.nanargmin(abs(profile_mm - np.nanmin(profile_mm) - abs(rises_mm[0]) / 2)),
        )
    else:
        size_mm, middle = (rises_mm[0] - rises_mm[1]) / 2, np.nanargmin(profile_mm)
    # Sides of unequal height leave the depth open by half their difference.
    error_mm = np.hypot(_wander_mm(whole), (len(flanks) - 1) * sum(rises_mm) / 2)
    sizes = dict(zip(SIZE_QUANTILES, (size_mm, size_mm - error_mm, size_mm + error_mm), strict=True))
    extent = {"start_m": x[0], "end_m": x[-1], "centre_m": x[middle], "length_m": np.ptp(x)}
    return extent | sizes | {"shape": "step" if len(flanks) == 1 else "dip"}
