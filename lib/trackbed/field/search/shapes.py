"""The shapes that a search fits, held as rows of one structured array."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import ArrayLike, NDArray

from trackbed.field.search.response import WINDOW, Response, add_up
from trackbed.matching import curve_rise_mm
from trackbed.records import Floats
from trackbed.simulator.deformations import unit_profile

# The kinds, and what `size` means for each:
#   heave   mm at the top; a dip has a negative size       step    mm of rise with increasing chainage
#   s_wave  mm from trough to crest                        curve   the change of gradient, per mille
#   ramp    a lasting change of curvature, in 1/km: the end of a long curve, or the start of a cant
# `skew` leans a deformation to one end.
PARAMETERS = ["size", "centre_m", "length_m", "skew"]
FORM = np.dtype([("kind", "U6"), *((name, float) for name in PARAMETERS)])
FITTED = np.dtype(
    [
        *FORM.descr,
        ("prior_mean", float, 4),  # of the parameters, before the record is seen
        ("prior_deviation", float, 4),  # 0 holds one fixed
        ("designed", bool),  # known to be there, so never dropped
        ("score", float),  # the log odds that it is there
        ("middle", int),  # the sample that its window is around
        ("trace", np.float32, WINDOW),  # what it adds to the whitened record
        ("jacobian", np.float32, (4, WINDOW)),  # the trace's change for one prior deviation of each parameter
    ]
)
NUDGE = 1e-3  # of a prior deviation, for a finite difference


def profiles_mm(shapes: np.ndarray, position_m: Floats) -> Floats:
    """Each shape on the ground, positive up: a row for each. `position_m` is one row for all, or one for each."""
    offset_m = position_m - shapes["centre_m"][:, None]
    unit_mm = np.empty_like(offset_m)
    for kind in np.unique(shapes["kind"]):
        rows = shapes["kind"] == kind
        x, length_m, skew = offset_m[rows], shapes["length_m"][rows, None], shapes["skew"][rows, None]
        if kind == "ramp":
            unit_mm[rows] = _ramp_mm(x, length_m)
        elif kind == "curve":
            unit_mm[rows] = curve_rise_mm(x, length_m, 1)
        else:
            unit_mm[rows] = unit_profile(kind, x / length_m, skew)
    return shapes["size"][:, None] * unit_mm


def _ramp_mm(offset_m: Floats, length_m: Floats) -> Floats:
    inside_m, past_m = np.clip(offset_m + length_m / 2, 0, length_m), np.maximum(offset_m - length_m / 2, 0)
    return inside_m * inside_m * inside_m / (6 * length_m) + past_m * (length_m + past_m) / 2


def forms(kind: ArrayLike, *parameters: ArrayLike) -> np.ndarray:
    """Shapes from their kinds and `PARAMETERS`, which are broadcast together."""
    return np.rec.fromarrays(np.broadcast_arrays(kind, *parameters), FORM).ravel().view(FORM, np.ndarray)


def is_design(shapes: np.ndarray) -> NDArray[np.bool_]:
    """Which shapes are of the kinds that a railway is built with."""
    return (shapes["kind"] == "curve") | (shapes["kind"] == "ramp")


def is_kink(shapes: np.ndarray) -> NDArray[np.bool_]:
    """Which fitted shapes are pinned to their places: they stand for what a gap hides, and are no real curves."""
    return shapes["prior_deviation"][:, 1] == 0


def values_of(shapes: np.ndarray) -> Floats:
    """A copy of the `PARAMETERS`: a row for each shape."""
    return structured_to_unstructured(shapes[PARAMETERS], copy=True)


def strain_of(shapes: np.ndarray) -> Floats:
    """How many prior deviations each parameter lies from its prior mean."""
    return (values_of(shapes) - shapes["prior_mean"]) / np.maximum(shapes["prior_deviation"], 1e-9)


def to_fit(shapes: np.ndarray, prior_deviation: ArrayLike, designed: bool = False) -> np.ndarray:
    """These forms as the starting point, and the prior mean, of a fit."""
    fitted = np.zeros(len(shapes), FITTED)
    fitted[list(FORM.fields or ())] = shapes
    fitted["prior_mean"], fitted["prior_deviation"] = values_of(shapes), prior_deviation
    fitted["designed"] = designed
    return fitted


def linearised(shapes: np.ndarray, response: Response, count: int) -> np.ndarray:
    """The shapes with their windows, traces and Jacobians brought up to date, in a record of `count` samples."""
    shapes["middle"] = np.clip(np.round(shapes["centre_m"] / response.step_m), 0, count - 1)
    position_m = response.step_m * shapes["middle"][:, None] + response.offset_m
    form = forms(shapes["kind"], *values_of(shapes).T)
    form["size"], size = 1, shapes["size"][:, None]
    unit = response.of_profiles(profiles_mm(form, position_m))
    shapes["trace"], shapes["jacobian"][:, 0] = size * unit, shapes["prior_deviation"][:, :1] * unit
    for column, name in enumerate(PARAMETERS[1:], 1):
        free = shapes["prior_deviation"][:, column] > 0
        nudged = form[free]
        nudged[name] += NUDGE * shapes["prior_deviation"][free, column]
        change = response.of_profiles(profiles_mm(nudged, position_m[free])) - unit[free]
        shapes["jacobian"][free, column] = size[free] * change / NUDGE
    return shapes


def trace_of(shapes: np.ndarray, response: Response, count: int) -> Floats:
    """The sum of fitted shapes after any filter."""
    position_m = response.step_m * shapes["middle"][:, None] + response.offset_m
    return add_up(response.of_profiles(profiles_mm(shapes, position_m)), shapes["middle"], count)
