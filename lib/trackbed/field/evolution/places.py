"""Join what the change shows with what single runs show, and give each place its size in every run."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage

from trackbed.field.evolution.change import Change
from trackbed.field.evolution.edge import smoothing_gain
from trackbed.field.evolution.gains import filtered
from trackbed.field.evolution.stack import LOW_PASS, STACK_CYCLES, STACK_STEP_M, Stack
from trackbed.field.search.response import Response
from trackbed.field.search.shapes import forms, profiles_mm, to_fit
from trackbed.records import Floats
from trackbed.simulator.instrument import Instrument

SAME_SITE_M = 120.0  # one window: events nearer than this, in different runs, are one site
SIDE_LOBE = 0.25  # of a movement; a smaller one within `SAME_SITE_M` is its misfit, which fades further off
SIDE_DIP, SHORT_DIP_M = 0.1, 80.0  # the same for a short dip, which a misfit seldom looks like
MAIN_LOBE = (
    0.4  # of a movement's peak; an event that peaks inside it, where it is this high, is the same site
)
LONGEST_M = 400.0  # of a shape that is followed; a channel shows only the shoulders of a longer one
EVENT_ERROR = 0.2  # of a change that is sized with the shape which a single run showed
SHARE_ERROR = 0.2  # of the amplitude that a fitted shape predicts
SMALLEST_MM = 1.5  # of a change on the ground; less is within the repeatability of most instruments
UNSMOOTHED = LOW_PASS / smoothing_gain(STACK_CYCLES)  # from a stack of levels to the paper's low-passed level


@dataclass(frozen=True, eq=False)
class Place:
    """A shape, and its `size_mm` on the ground in each run, give or take a constant.

    Its amplitude is `share * size_mm + base_mm`. `base_mm` is None if no single run shows the place.
    """

    shape: np.ndarray  # one of `search.shapes`, on the line's chainage
    size_mm: Floats
    covariance: Floats
    size_error: float  # as a share, from the shape and the instrument
    peak_m: float
    share: float
    base_mm: float | None = None
    may_be_curve: bool = False


def low_passed_mm(stack: Stack) -> Floats:
    """Each run's low-passed level without its curves; or, if those are not known, less the first run's."""
    values_mm = stack.values_mm
    if stack.curves_mm is None:
        values_mm = values_mm - np.take_along_axis(values_mm, stack.judged.argmax(axis=0)[None], 0)
    if stack.are_bends:
        traces_mm = np.array([_channel(stack).of_bends(each) for each in np.nan_to_num(values_mm)])
        # Beside a stop the sensor's errors swamp the long waves of any one ride, though not its short ones.
        traces_mm[~ndimage.minimum_filter1d(stack.judged, round(2 * SAME_SITE_M / STACK_STEP_M))] = np.nan
    else:
        traces_mm = np.array([filtered(each, STACK_CYCLES, UNSMOOTHED) for each in values_mm])
    return np.where(stack.judged, traces_mm - (0 if stack.curves_mm is None else stack.curves_mm), np.nan)


def find_places(change: Change, traces_mm: Floats, limit: float) -> list[Place]:
    """Every place that has moved, or that a single run shows."""
    stack = change.stack
    shapes, errors = change.search(limit)
    distinct = _distinct(_places(change, shapes, change.bends_mm, errors))
    places = _places(change, shapes[distinct], change.bends_mm, errors[distinct])

    events = _clearest(stack.events)
    alone = np.ones(len(events), bool)
    for number, place in enumerate(places):
        inside = abs(events["peak_m"] - place.shape["centre_m"]) < place.shape["length_m"] / 2
        height = abs(_trace_mm(stack, place.shape, events["peak_m"].to_numpy(float)))
        least = MAIN_LOBE * abs(place.share * place.shape["size"])
        if len(rows := np.flatnonzero(alone & inside & (height > least))):
            places[number] = _with_event(place, events.iloc[rows[0]], stack, traces_mm)
            alone[rows[0]] = False

    events = events[alone]
    kinds = np.where(events["shape"] == "step", "step", "heave")
    centre_m, length_m = events[["centre_m", "length_m"]].to_numpy(float).T
    shapes = to_fit(forms(kinds, 1, centre_m - stack.position_m[0], length_m.clip(max=LONGEST_M), 0), 0)
    still = _places(change, shapes, change.left_mm, np.full(len(shapes), EVENT_ERROR))
    return places + [_with_event(each, events.iloc[row], stack, traces_mm) for row, each in enumerate(still)]


def _channel(stack: Stack) -> Response:
    """From the ground to an amplitude: through the runs' own channel if that holds the long waves."""
    if stack.curves_mm is None:
        return Response(STACK_STEP_M, Instrument().gain(STACK_CYCLES) * LOW_PASS)
    return Response(STACK_STEP_M, stack.gain * UNSMOOTHED)


def _trace_mm(stack: Stack, shape: np.ndarray, at_m: Floats | float) -> Floats:
    """The low-passed trace of one shape at size 1."""
    channel, unit = _channel(stack), forms(shape["kind"], 1, 0, shape["length_m"], shape["skew"])
    trace_mm = channel.of_profiles(profiles_mm(unit, channel.offset_m))[0]
    return np.interp(at_m - shape["centre_m"], channel.offset_m[: len(trace_mm)], trace_mm)


def _places(change: Change, shapes: np.ndarray, bends_mm: Floats, errors: Floats) -> list[Place]:
    """Size these shapes in each run. `errors` are those of their forms."""
    stack, places = change.stack, []
    sizes_mm, covariances = change.sizes(shapes, bends_mm)
    for row, shape in enumerate(shapes.copy()):
        shape["centre_m"] += stack.position_m[0]
        near_m = shape["centre_m"] + np.arange(-LONGEST_M, LONGEST_M)
        trace_mm = _trace_mm(stack, shape, near_m)
        peak = abs(trace_mm).argmax()
        error = np.hypot(errors[row], stack.gain_error * min(shape["length_m"] / stack.longest_m, 2) ** 2)
        size_mm, covariance = shape["size"] * sizes_mm[row], shape["size"] ** 2 * covariances[row]
        places.append(Place(shape, size_mm, covariance, error, near_m[peak], trace_mm[peak] / shape["size"]))
    return places


def _with_event(place: Place, event: pd.Series, stack: Stack, traces_mm: Floats) -> Place:
    """The place with its amplitude read where the event peaks."""
    peak_m = event["peak_m"]
    share = float(_trace_mm(stack, place.shape, peak_m) / place.shape["size"])
    if stack.curves_mm is None:
        shown_mm = np.full(len(place.size_mm), np.nan)
        shown_mm[int(event["run"])] = event.get("amplitude_mm", share * event["size_mm"])
    else:
        shown_mm = np.array([np.interp(peak_m, stack.position_m, each) for each in traces_mm])
    if not (both := np.isfinite(shown_mm + place.size_mm)).any():
        return place
    size_mm, shown_mm = place.size_mm[both], shown_mm[both]
    if len(size_mm) > 2:
        # Real ground is no cosine. Where it has moved far, the traces themselves give the share.
        apart_mm = size_mm - size_mm.mean()
        slope = apart_mm @ shown_mm / (apart_mm @ apart_mm + 1e-12)
        noise = (
            np.var(shown_mm - slope * apart_mm, ddof=2)
            + np.median(np.diag(place.covariance)[both]) * share**2
        )
        evidence = (SHARE_ERROR * share) ** 2 * (apart_mm @ apart_mm)
        share *= 1 + np.clip(slope / share - 1, -0.5, 1) * evidence / (evidence + noise)
    listed = stack.ledger is not None and stack.ledger.gradients is not None and stack.ledger.covers(peak_m)
    base_mm = float(np.mean(shown_mm - share * size_mm))
    return replace(place, peak_m=peak_m, share=share, base_mm=base_mm, may_be_curve=not listed)


def _distinct(places: list[Place]) -> np.ndarray:
    """One movement can take several shapes. Which are the clearest of each, and large enough to count?"""
    centre_m, length_m = (
        np.array([each.shape[name] for each in places]) for name in ("centre_m", "length_m")
    )
    range_mm = np.array([np.fmax.reduce(each.size_mm) - np.fmin.reduce(each.size_mm) for each in places])
    height_mm = range_mm * [abs(each.share) for each in places]
    variances = [np.diag(each.covariance)[np.isfinite(each.size_mm)] for each in places]
    clearness = range_mm / np.sqrt([each.min(initial=np.inf) for each in variances])
    lobe = np.where([_is_short_dip(each) for each in places], SIDE_DIP, SIDE_LOBE)
    kept = range_mm > SMALLEST_MM
    for row in np.argsort(-clearness):
        apart_m = abs(centre_m - centre_m[row])
        touches = (apart_m < (length_m + length_m[row]) / 2) & (height_mm < height_mm[row])
        overlaps = (touches | (apart_m < np.maximum(length_m, length_m[row]) / 2)) & (
            clearness < clearness[row]
        )
        is_lobe = height_mm < lobe * height_mm[row] / np.maximum(apart_m / SAME_SITE_M, 1) ** 2
        if kept[row]:
            kept &= ~(overlaps | is_lobe)
    return kept


def _is_short_dip(place: Place) -> bool:
    size_mm = place.size_mm[np.isfinite(place.size_mm)]
    sinks = len(size_mm) > 1 and size_mm[-1] < size_mm[0]
    return bool(sinks and place.shape["kind"] == "heave" and place.shape["length_m"] < SHORT_DIP_M)


def _clearest(events: pd.DataFrame) -> pd.DataFrame:
    """One row for each place, from the run that shows it most clearly."""
    events = events.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    centre_m, runs = events["centre_m"].to_numpy(float), events["run"].to_numpy()
    free = np.ones(len(events), bool)
    for row in range(len(events)):
        if free[row]:
            free &= (abs(centre_m - centre_m[row]) >= SAME_SITE_M) | (runs == runs[row])
    return events[free].reset_index(drop=True)
