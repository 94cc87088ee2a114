"""The shapes that a ride's search starts from: the ledger's curves, and stand-ins for what the ride did not feel."""

from dataclasses import replace

import numpy as np

from trackbed.field.search.design import check_design
from trackbed.field.search.refit import Whitened, fit_together
from trackbed.field.search.response import CYCLES
from trackbed.field.search.shapes import forms, to_fit
from trackbed.field.settlement.curvature import RIDE_STEP_M, Curvature
from trackbed.filters import stretches_of
from trackbed.records import Ledger

SHARP_RADIUS_M = 1000.0  # stands for a change of gradient that has no curve
# On a metro; and the factor by which a ledger's is then not believed.
USUAL_RADIUS_M, WRONG_RADIUS = 4000.0, 1.5
PLAIN_PERMILLE = 6.0  # a slighter curve is too short to show its radius
GAP_PERMILLE = 0.6  # how much the slope may change in one sample of a gap
LONG_GAP = 10  # samples; from this length, each side of a gap is an end
BEYOND_PERMILLE, BEYOND_PER_KM = 10.0, 0.1  # and the slope and the curvature beyond an end


def ledger_curves(record: Curvature, white: Whitened, ledger: Ledger | None) -> tuple[np.ndarray, list[str]]:
    """A ledger's curves where the ride shows them, and what was found out about the ledger."""
    if ledger is not None and ledger.gradients is not None:
        ledger = replace(ledger, gradients=ledger.gradients.fillna({"radius_m": SHARP_RADIUS_M}))
    design = check_design(
        white, record.position_m[0], ledger, np.ones((1, len(CYCLES))), np.zeros(1), np.array([""])
    )
    design.shapes["prior_deviation"][:, 2] += RIDE_STEP_M / 4  # a length under a step cannot be seen
    shapes, loose = design.shapes, design.shapes.copy()
    # Let each curve take the length that the ride shows. A dip in it changes that less than a wrong radius does.
    loose["prior_deviation"][:, 2] = np.maximum(loose["length_m"], abs(loose["size"]) * USUAL_RADIUS_M / 1000)
    for _ in range(2):
        fit_together(white, loose, loose["kind"] == "curve")
    plain = (shapes["kind"] == "curve") & (abs(shapes["size"]) > PLAIN_PERMILLE)
    errors = np.log(loose["length_m"] / shapes["length_m"])
    all_wrong = plain.sum() > 1 and abs(np.median(errors[plain])) > np.log(WRONG_RADIUS) / 2
    wrong = plain & (all_wrong | (abs(errors) > np.log(WRONG_RADIUS)))
    shapes[wrong] = loose[wrong]
    notes = [f"Curves whose radius is not the ledger's, and was fitted: {wrong.sum()}."] * bool(wrong.any())
    return shapes, design.notes + notes


def unfelt_shapes(record: Curvature) -> np.ndarray:
    """Shapes of a size to be fitted, for what the ride did not feel: a kink in a short gap, a curve beyond an end."""
    starts, stops = np.transpose([(gap.start, gap.stop) for gap in stretches_of(~record.known)])
    short = stops - starts < LONG_GAP
    short[[0, -1]] = False
    ends = np.r_[stops[:-1][~short[:-1]] - 1, starts[1:][~short[1:]]]
    middles = np.r_[(starts + stops)[short] // 2, ends, ends]
    sizes = np.r_[
        GAP_PERMILLE * np.sqrt(stops - starts)[short], np.repeat([BEYOND_PERMILLE, BEYOND_PER_KM], len(ends))
    ]
    kinds = ["curve"] * (len(middles) - len(ends)) + ["ramp"] * len(ends)
    shapes = to_fit(
        forms(kinds, 0, RIDE_STEP_M * middles, RIDE_STEP_M, 0), np.outer(sizes, [1, 0, 0, 0]), True
    )
    shapes["middle"] = middles
    return shapes
