"""Search a ride's curvature for dips, with vertical curves and cant as the nuisance."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trackbed.field.search.bank import NEVER, Bank, Family
from trackbed.field.search.design import unknown_curves
from trackbed.field.search.pursuit import Found
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import BEND, Response
from trackbed.field.search.sections import search_record
from trackbed.field.search.shapes import is_design, is_kink, trace_of
from trackbed.field.settlement.background import Background
from trackbed.field.settlement.curvature import RIDE_STEP_M
from trackbed.field.settlement.known_shapes import ledger_curves, unfelt_shapes
from trackbed.field.settlement.sensor import Sensor
from trackbed.records import Ledger

# Paper B's, and a little more.
DIPS = Family("heave", (16, 110), (2.0, NEVER), (12, 45), 0.75, (-0.4, 0.0, 0.4))
LONG_DIPS = Family("heave", (120, 260), (0.1, NEVER), (50, 70), 0.75)
HEAVES = Family("heave", (20, 110), (NEVER, 0.02), (12, 20), 0.5)
STEPS = Family("step", (30, 150), (0.02, 0.02), (40, 50), 0.5)  # the ramp of a cant, as a rule
# With no ledger, slight changes of gradient make the same trough, so a long dip counts only if it is very clear.
UNLISTED_LONG = 1e-8
CLEAR_DIPS_PER_KM, FEWEST_DIPS = 0.7, 0.01  # that stand clear on such a line; and the least of that to expect
METRO_CURVES_PER_KM, UNLISTED_CURVES_PER_KM = 3.0, 0.1  # with no ledger, and with one
LISTED_SHARE = 0.9  # of the ride, that a ledger must cover to count as one
FIRST_SCORE, FAINTEST_SCORE = 5.0, -2.5  # the least in the first pass; and in the last, where it hardly adds
AROUND = 15  # samples on each side of a shape, over which two accounts of it are compared
SHAPE_COST = 8.0  # the log odds that one more shape must earn
BRIEF_M = 150.0  # a longer dip lasts as long, at a station, as the bias is averaged over
FIRM_SCORE = 22.0  # in the first pass, a slight curve and a dip may pass for each other up to this score
CLEAR_DIP = 2.0  # a dip with a higher score is left out of the spectrum


@dataclass(frozen=True, eq=False)
class RideScan:
    """What a scan `found` against which `background`, the sensor's tilt, and what it saw of the ledger."""

    found: Found
    humps: np.ndarray  # the dips and heaves of a first look, which favoured neither
    background: Background
    tilt_rad: float
    notes: list[str]


def scan_ride(sensor: Sensor, background: Background, ledger: Ledger | None, progress: bool) -> RideScan:
    """Find the shapes, with the sensor and the background fitted in turn to what they leave over."""
    record, count = sensor.record, len(sensor.record.known)
    bends = partial(trace_of, response=Response(RIDE_STEP_M, background.gain * BEND), count=count)
    background.start(sensor.corrected(np.zeros(count), np.zeros(count))[0])
    shapes, notes = ledger_curves(record, background.white, ledger)
    listed = len(shapes) and ledger and ledger.covers(record.position_m[record.known]).mean() > LISTED_SHARE
    curves = unknown_curves(RIDE_STEP_M, UNLISTED_CURVES_PER_KM if listed else METRO_CURVES_PER_KM)
    ground = [DIPS, LONG_DIPS.times(1 if listed else UNLISTED_LONG), HEAVES, STEPS]
    shapes = np.r_[shapes, unfelt_shapes(record)]

    def search(families: list[Family], start: np.ndarray, limit: float) -> Found:
        bank = Bank(families, background.white.response)
        return search_record(background.white, bank, np.zeros(count), start, limit, progress)

    def learn_from(shapes: np.ndarray, least_dip: float) -> float:
        # A long dip and an error in the bias look alike at a stop, and would hold each other up.
        brief = is_design(shapes) | (shapes["length_m"] < BRIEF_M)
        bend_mm, tilt_rad = sensor.corrected(bends(shapes[brief]), bends(shapes[shapes["kind"] == "curve"]))
        # A curve or a dip goes on through a gap. The gap's own kink is left out, or nothing would hold it.
        bend_mm += ~record.known * bends(shapes[~is_kink(shapes)])
        # Rough track, taken for smooth, would be drawn with dips until it was. So only clear ones are left out.
        clear = shapes["designed"] | (shapes["score"] > np.where(is_design(shapes), FIRM_SCORE, least_dip))
        background.learn(bend_mm, bends(shapes[clear]))
        return tilt_rad

    # A heave or a long dip can imitate two common shapes, and the other way round, so look both ways at first.
    common = search([DIPS, *curves[:2]], shapes, FIRST_SCORE).shapes
    any_kind = search([replace(DIPS, per_km=(1.0, 1.0)), LONG_DIPS, *curves[:2]], shapes, FIRST_SCORE).shapes
    shapes = _better_of(common, any_kind, background.white)
    learn_from(shapes, np.inf)
    shapes = search([DIPS, *curves[:2]], shapes, CLEAR_DIP).shapes
    shapes["designed"] &= is_design(shapes)  # the rare shapes are let go, now that their kinds join the bank
    learn_from(shapes, CLEAR_DIP)
    found = search(ground + curves, shapes, 0)
    tilt_rad = learn_from(found.shapes, CLEAR_DIP)
    plenty = np.exp(found.log_plenty(CLEAR_DIPS_PER_KM * record.known.sum() * RIDE_STEP_M / 1000))
    ground = [each.times(np.clip(plenty, FEWEST_DIPS, 1)) for each in ground]
    found = search(ground + curves, found.shapes, FAINTEST_SCORE)
    return RideScan(found, any_kind[any_kind["kind"] == "heave"], background, tilt_rad, notes)


def _better_of(common: np.ndarray, any_kind: np.ndarray, white: Whitened) -> np.ndarray:
    """The firm `common` shapes; but a heave or a long dip, held in place, wherever it gives the better account."""
    rare = ~is_design(any_kind) & ((any_kind["size"] > 0) | (any_kind["length_m"] > LONG_DIPS.lengths_m[0]))
    misfits = [white.less(each) ** 2 / white.variance / 2 for each in (common, any_kind)]
    kept = common["designed"] | (common["score"] > FIRM_SCORE)
    for row in np.flatnonzero(rare := rare & (any_kind["score"] > FIRM_SCORE)):
        near = white.count_near(any_kind[[row]], AROUND) > 0
        theirs, ours = (near[each["middle"]] & ~each["designed"] for each in (common, any_kind))
        gain = misfits[0][near].sum() - misfits[1][near].sum() + SHAPE_COST * (theirs.sum() - ours.sum())
        rare[row] = gain > SHAPE_COST and ours.sum() == 1
        kept &= ~(theirs & rare[row])
    held = any_kind[rare]
    held["designed"] = True
    return np.r_[common[kept], held]
