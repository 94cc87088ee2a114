"""Join what the change shows with what single runs show, and give each place its size in every run."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trackbed.field.evolution.change import Change, Sizes
from trackbed.field.evolution.gains import filtered
from trackbed.field.evolution.stack import STACK_CYCLES, STACK_STEP_M, Stack
from trackbed.field.search.response import Response
from trackbed.field.search.shapes import forms, profiles_mm, to_fit
from trackbed.filters import low_pass_gain
from trackbed.records import Floats
from trackbed.simulator.instrument import Instrument

SAME_SITE_M = 120.0  # one window: events nearer than this, in different runs, are one site
SIDE_LOBE = 0.25  # of a movement; a smaller one within `SAME_SITE_M` is the misfit of its shape
ALIKE = 0.7  # the correlation of two low-passed traces, from which they are one site's
LONGEST_M = 400.0  # of a shape that is followed; a channel shows only the shoulders of a longer one
EVENT_ERROR = 0.2  # of a change that is sized with the shape which a single run showed
LEAST_CHANGE_MM = 1.5  # on the ground; less is within the repeatability of most instruments
LOW_PASS = low_pass_gain(STACK_CYCLES)


@dataclass(frozen=True, eq=False)
class Place:
    """A shape of size 1, and its `size_mm` on the ground in each run, give or take a constant.

    Its amplitude is `share * size_mm + base_mm`. `base_mm` is None if no single run shows the place.
    """

    kind: str
    centre_m: float
    length_m: float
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
        channel = Response(STACK_STEP_M, Instrument().gain(STACK_CYCLES) * LOW_PASS)
        traces_mm = np.array([channel.of_bends(each) for each in np.nan_to_num(values_mm)])
    else:
        traces_mm = np.array([filtered(each, STACK_CYCLES, LOW_PASS) for each in values_mm])
    return np.where(stack.judged, traces_mm - (0 if stack.curves_mm is None else stack.curves_mm), np.nan)


def find_places(change: Change, traces_mm: Floats, limit: float) -> list[Place]:
    """Every place that has moved, or that a single run shows."""
    stack, first_m = change.stack, change.stack.position_m[0]
    channel = Response(
        STACK_STEP_M, LOW_PASS * (Instrument().gain(STACK_CYCLES) if stack.curves_mm is None else stack.gain)
    )

    def trace_mm(shape: np.ndarray, at_m: Floats) -> Floats:
        """The low-passed trace of one shape at size 1."""
        unit = forms(shape["kind"], 1, 0, shape["length_m"], shape["skew"])
        trace = channel.of_profiles(profiles_mm(unit, channel.offset_m))[0]
        return np.interp(at_m - first_m - shape["centre_m"], channel.offset_m[: len(trace)], trace)

    def place(shape: np.ndarray, sizes: Sizes, row: int, factor: float, error: float) -> Place:
        near_m = first_m + shape["centre_m"] + channel.offset_m
        peak_m = near_m[abs(trace_mm(shape, near_m)).argmax()]
        error = np.hypot(error, stack.gain_error * min(shape["length_m"] / stack.longest_m, 2))
        return Place(
            str(shape["kind"]),
            first_m + shape["centre_m"],
            shape["length_m"],
            factor * sizes.size_mm[row],
            factor**2 * sizes.covariance[row],
            error,
            peak_m,
            float(trace_mm(shape, peak_m)) / factor,
        )

    def with_event(place: Place, shape: np.ndarray, event: pd.Series) -> Place:
        """The place with its amplitude read where the event peaks."""
        peak_m = event.get("peak_m", place.peak_m)
        share = place.share * float(trace_mm(shape, peak_m) / trace_mm(shape, place.peak_m))
        if stack.curves_mm is None:
            shown_mm = np.full(len(place.size_mm), np.nan)
            shown_mm[int(event["run"])] = event.get("amplitude_mm", share * event["size_mm"])
        else:
            shown_mm = np.array([np.interp(peak_m, stack.position_m, each) for each in traces_mm])
        base_mm = np.ma.masked_invalid(shown_mm - share * place.size_mm).mean()
        unlisted = stack.ledger is None or stack.ledger.gradients is None or not stack.ledger.covers(peak_m)
        return (
            place
            if base_mm is np.ma.masked
            else replace(place, peak_m=peak_m, share=share, base_mm=base_mm, may_be_curve=unlisted)
        )

    moved = []
    for found, sizes in change.search(limit):
        ratios = found.draws["size"] / found.shapes["size"][:, None]
        ratios = np.ma.masked_array(ratios, found.draws["kind"] != found.shapes["kind"][:, None])
        factors, errors = np.ma.median(ratios, axis=1).filled(1).clip(0.5, 2), ratios.std(axis=1).filled(1)
        for row in np.flatnonzero(
            (found.shapes["score"] > limit) & (np.isfinite(sizes.size_mm).sum(axis=1) > 1)
        ):
            moved.append((found.shapes[row], place(found.shapes[row], sizes, row, factors[row], errors[row])))
    moved = _distinct(moved)

    events = _clearest(stack.events)
    kinds = np.where(events["shape"] == "step", "step", "heave")
    shapes = to_fit(
        forms(
            kinds,
            1,
            events["centre_m"].to_numpy(float) - first_m,
            events["length_m"].to_numpy(float).clip(max=LONGEST_M),
            0,
        ),
        0,
    )
    places, alone = [each for _, each in moved], np.ones(len(events), bool)
    for number, (shape, each) in enumerate(moved):
        near_m = each.centre_m + channel.offset_m
        for row in np.flatnonzero(alone & (abs(events["centre_m"] - each.centre_m) < SAME_SITE_M)):
            if abs(np.corrcoef(trace_mm(shape, near_m), trace_mm(shapes[row], near_m))[0, 1]) > ALIKE:
                places[number], alone[row] = with_event(each, shape, events.iloc[row]), False
                break
    sizes = change.sizes(shapes[alone])
    for number, row in enumerate(np.flatnonzero(alone)):
        places.append(
            with_event(place(shapes[row], sizes, number, 1, EVENT_ERROR), shapes[row], events.iloc[row])
        )
    return places


def _distinct(moved: list[tuple[np.ndarray, Place]]) -> list[tuple[np.ndarray, Place]]:
    """Real ground is no cosine, so one movement can take several shapes. Keep the largest of each."""
    centre_m, length_m, range_mm = np.reshape(
        [
            (each.centre_m, each.length_m, np.nanmax(each.size_mm) - np.nanmin(each.size_mm))
            for _, each in moved
        ],
        (-1, 3),
    ).T
    height_mm = range_mm * [abs(each.share) for _, each in moved]
    kept = range_mm > LEAST_CHANGE_MM
    for row in np.argsort(-height_mm):
        apart_m = abs(centre_m - centre_m[row])
        part = (apart_m < (length_m + length_m[row]) / 2) | (
            (apart_m < SAME_SITE_M) & (height_mm < SIDE_LOBE * height_mm[row])
        )
        kept &= ~(kept[row] & part & (height_mm < height_mm[row]))
    return [moved[row] for row in np.flatnonzero(kept)]


def _clearest(events: pd.DataFrame) -> pd.DataFrame:
    """One row for each place, from the run that shows it most clearly."""
    events = events.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    centre_m, runs, free = (
        events["centre_m"].to_numpy(float),
        events["run"].to_numpy(),
        np.ones(len(events), bool),
    )
    for row in range(len(events)):
        if free[row]:
            free &= (abs(centre_m - centre_m[row]) >= SAME_SITE_M) | (runs == runs[row])
    return events[free].reset_index(drop=True)
