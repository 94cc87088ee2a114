"""A ledger's vertical curves as shapes, and whether a record agrees with them."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy import fft, ndimage

from trackbed.errors import InputError
from trackbed.field.search.bank import Family
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import CYCLES, WINDOW, around
from trackbed.field.search.shapes import forms, profiles_mm, to_fit
from trackbed.matching import vertical_curves
from trackbed.records import ROUNDING_M, Floats, Ledger

LEDGER_ERROR_M = 4.0  # between one curve and the record, beyond what its neighbours share
AS_BUILT = 0.02  # the error of a curve's turn and length, with that of the fitted response
UNSURE_TURN = 0.2  # that of a curve which does not show plainly: it may be missing, or hold a deformation
OFFSETS = np.arange(-70, 70.5, 0.5)  # between ledger and record, in samples; more would leave the window
DELAYS = np.exp(2j * np.pi * np.outer(CYCLES, OFFSETS)) * 2 / WINDOW  # an inverse transform, at those offsets
UNSEEN_SHARE = 0.05  # of the curves of a record that shows them: never built, or since regraded
INDEPENDENT = WINDOW / 3  # values in a window, since a search reads about a third of its waves
DECISIVE = 5.0  # log odds against any fault, before the record is seen
LEANS_TO_SHOWN = 7.0  # log odds that a record shows its curves: one or two may be hidden by deformations
ONE_CURVE = 8.0  # the most that the clearest curve proves, since it may be a deformation of the same look
# The curves that are asked; no instrument fits exactly, so they count as fewer.
WITNESSES, SURE_CURVES = 24, 10
TRIED_RADII_M = np.geomspace(2000, 50_000, 80)  # where a ledger has none; the nearest is within `AS_BUILT`
NOTABLE_M = 20.0  # a smaller offset is every odometer's


def unknown_curves(step_m: float, per_km: float) -> list[Family]:
    """What to search for where no ledger gives the curves: turns of 1-30 per mille, and the ends of long curves."""
    return [
        Family("curve", (1.5 * step_m, 10 * step_m), (per_km / 4, per_km / 4), (2, 9), 0.8),
        Family(
            "curve", (11 * step_m, 36 * step_m), (per_km / 5, per_km / 5), (10, 18), 0.8, length_ratio=1.08
        ),
        Family("curve", (39 * step_m, step_m * WINDOW / 3), (per_km / 20, per_km / 20), (12, 15), 0.8),
        Family("ramp", (2 * step_m, step_m * WINDOW / 6), (per_km / 20, per_km / 20), (0.1, 0.06), 0.9),
    ]


@dataclass(frozen=True, eq=False)
class Design:
    """The curves that a record shows, the `ledger` as it fits them, and the number of the best `instrument`."""

    shapes: np.ndarray
    ledger: Ledger | None
    instrument: int
    notes: list[str]
    support: Floats  # the curves' log likelihood for each instrument


@dataclass(frozen=True, eq=False)
class _Placed:
    """One account of some curves: its log odds, its instrument, each one's offset and whether it shows."""

    log_odds: float
    instrument: int
    offset_m: Floats
    shown: np.ndarray
    support: Floats

    @property
    def shared_m(self) -> Floats:
        """The part of each offset that neighbouring curves share."""
        return ndimage.median_filter(self.offset_m, 7, mode="mirror")


def check_design(
    record: Whitened,
    first_m: float,
    ledger: Ledger | None,
    gains: np.ndarray,
    log_prior: Floats,
    phases: np.ndarray,
) -> Design:
    """Find a ledger's curves in a record that starts at `first_m`, through one of some instruments.

    `gains` has a row for each instrument, to go on top of the record's response. Those that shift waves alike
    have the same label in `phases`, and "" is no shift, which is assumed if there are no curves.
    """
    if ledger is not None and ledger.gradients is not None and ledger.gradients["radius_m"].isna().all():
        ledger = _with_fitted_radii(ledger, first_m, record, gains[log_prior.argmax()])
    readings = [] if ledger is None or ledger.gradients is None else [ledger, _radius_at_start(ledger)]
    curves = [designed_shapes(each, first_m, record) for each in readings]
    support = np.where((phases == "") | ("" not in phases), 0, -np.inf)
    unchecked = Design(
        to_fit(forms("curve", [], 0, 1, 0), 0), ledger, int(np.argmax(support + log_prior)), [], support
    )
    trials = {}
    for row, shapes in enumerate(curves):
        witnesses = _Evidence(record, shapes[:WITNESSES])
        for sign, phase, moved in product((1, -1), np.unique(phases) if len(shapes) else [], (False, True)):
            placed = witnesses.place(sign * gains, np.where(phases == phase, log_prior, -np.inf), moved)
            faults = row + (sign < 0) + moved
            log_odds = placed.log_odds - DECISIVE * faults - log_prior.max()  # against no trace of any curve
            trials[row, sign, phase, moved] = log_odds if log_odds > 0 or not faults else -np.inf
    if not trials:
        return unchecked
    row, sign, phase, moved = max(trials, key=trials.__getitem__)
    if trials[row, sign, phase, moved] < -LEANS_TO_SHOWN:
        note = (
            "The record shows no trace of the ledger's vertical curves. A survey against the design has none."
        )
        return replace(unchecked, notes=[note])
    if sign < 0:
        raise InputError(
            "The record shows the ledger's vertical curves upside down. Either it is written positive down (give "
            "`positive=down`), or the gradients are those of the other direction (give `climbs=down`). To tell "
            "which, look at it: girders arch up between their piers, and dips are commoner than heaves."
        )

    ledger, shapes = readings[row], curves[row]
    moved |= len(shapes) > WITNESSES  # an odometer may drift further on
    placed = _Evidence(record, shapes).place(gains, np.where(phases == phase, log_prior, -np.inf), moved)
    notes = ["The ledger gives each radius on the row where a slope starts, and was read so."] * row
    if abs(shared_m := placed.shared_m).max() > NOTABLE_M:
        ledger = _shifted(ledger, first_m + shapes["centre_m"], shared_m)
        span = " to ".join(f"{each:+.0f}" for each in np.unique([shared_m.min(), shared_m.max()]))
        notes.append(f"The ledger was moved by {span} m, to where the record shows its curves.")
    # A deformation in a curve pulls it aside, so only an offset that is far out, and plain to see, is its own.
    offset_m = np.where(
        placed.shown & (abs(placed.offset_m - shared_m) > 2 * NOTABLE_M), placed.offset_m, shared_m
    )
    shapes["centre_m"] += offset_m
    shapes["prior_mean"][:, 1] += offset_m
    shapes["prior_deviation"][~placed.shown, 0] *= UNSURE_TURN / AS_BUILT
    return Design(shapes, ledger, placed.instrument, notes, placed.support)


def designed_shapes(ledger: Ledger, first_m: float, record: Whitened) -> np.ndarray:
    """The curves in or near a record. One that is too long for a window is a ramp at each of its ends."""
    step_m, curves = record.response.step_m, vertical_curves(ledger)
    turn, centre_m, length_m = curves[["turn_permille", "centre_m", "length_m"]].to_numpy().T
    long = length_m > step_m * WINDOW / 3
    ends = [
        forms("ramp", -side * turn / length_m, centre_m + side * length_m / 2, step_m, 0) for side in (-1, 1)
    ]
    shapes = np.r_[forms("curve", turn, centre_m, length_m, 0)[~long], ends[0][long], ends[1][long]]
    shapes["centre_m"] -= first_m
    shapes = shapes[
        abs(shapes["centre_m"] / step_m - len(record.values) / 2) < (len(record.values) + WINDOW / 2) / 2
    ]
    shapes = shapes[shapes["centre_m"].argsort()]
    errors = AS_BUILT * abs(shapes["size"]), LEDGER_ERROR_M, AS_BUILT * shapes["length_m"], 0
    shapes = to_fit(shapes, np.stack(np.broadcast_arrays(*errors), axis=1), designed=True)
    shapes["middle"] = np.clip(np.round(shapes["centre_m"] / step_m), 0, len(record.values) - 1)
    return shapes


class _Evidence:
    """The log odds that a record shows each of some curves, which are the rows of every array here."""

    def __init__(self, record: Whitened, shapes: np.ndarray) -> None:
        response, middles = record.response, shapes["middle"]
        self.step_m, position_m = response.step_m, response.step_m * middles[:, None] + response.offset_m
        self.ideal = fft.rfft(response.of_profiles(profiles_mm(shapes, position_m)))
        self.weight = fft.rfft(around(1 / record.variance, middles))
        self.agreement = self.ideal.conj() * fft.rfft(around(record.values / record.variance, middles))
        self.power = around(record.values**2 / record.variance, middles).sum(axis=1, keepdims=True)

    def by_offset(self, gain: np.ndarray, moved: bool) -> tuple[Floats, Floats]:
        """The log odds and the energy of each curve at each offset, which may be large only if `moved`."""
        power = fft.rfft(fft.irfft(self.ideal * gain) ** 2).conj() * self.weight
        power[:, 0] /= 2  # the constant has no twin at a negative frequency
        energy = (power @ DELAYS).real.clip(0)
        log_odds = self._log_odds((self.agreement * gain.conj() @ DELAYS).real, energy)
        log_odds[:, (abs(OFFSETS * self.step_m) > NOTABLE_M) & (not moved)] = -np.inf
        return log_odds, energy

    def place(self, gains: np.ndarray, log_prior: Floats, moved: bool) -> _Placed:
        """Place the curves with the likeliest instrument, far off if `moved`, and let them choose the instrument."""
        rows, allowed = np.arange(len(self.ideal)), np.flatnonzero(np.isfinite(log_prior))
        gain = gains[log_prior.argmax()]
        by_offset, energy = self.by_offset(gain, moved)
        chosen, log_path = _likeliest_offsets(by_offset, self.step_m)

        strength = abs(self.ideal) ** 2 @ abs(np.c_[gain, gains[allowed].T]) ** 2 + 1e-30
        match = (self.agreement * DELAYS.T[chosen] @ gains[allowed].T.conj()).real
        by_instrument = self._log_odds(match, energy[rows, chosen, None] * strength[:, 1:] / strength[:, :1])
        best = np.argmax(by_instrument.sum(axis=0) + log_prior[allowed])
        proof = by_instrument[:, best].sum() - max(by_instrument[:, best].max() - ONE_CURVE, 0)
        log_odds = (proof + log_path) * min(SURE_CURVES / len(rows), 1)
        shown = by_instrument[:, best] > np.log(2 * UNSEEN_SHARE)
        support = np.full(len(gains), -np.inf)
        support[allowed] = by_instrument.sum(axis=0)
        return _Placed(
            log_odds + log_prior[allowed[best]], allowed[best], OFFSETS[chosen] * self.step_m, shown, support
        )

    def _log_odds(self, match: Floats, energy: Floats) -> Floats:
        # The fall in chi-square. A match beyond the trace's own height is some other shape's, and counts against.
        explained = 2 * match - np.maximum(energy, match.clip(0) ** 2 / (energy + 1e-9))
        # Student's t: the more else a window holds, the less it proves.
        left = np.maximum(self.power - explained, INDEPENDENT / 2)
        shown = INDEPENDENT / 2 * np.log(np.maximum(left + explained, 1) / left)
        return np.logaddexp(np.log(UNSEEN_SHARE), np.log1p(-UNSEEN_SHARE) + shown)


def _likeliest_offsets(log_odds: Floats, step_m: float) -> tuple[np.ndarray, float]:
    """Each curve's column, for an offset that wanders along the line; and the log prior of such a path.

    This is the forward-backward algorithm of a hidden Markov model.
    """
    likelihood = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    wander, start = _offset_prior(step_m)
    forward, backward, total = np.empty_like(likelihood), np.ones_like(likelihood), 0.0
    for curve, each in enumerate(likelihood):
        belief = each * (forward[curve - 1] @ wander if curve else start)
        forward[curve], total = belief / belief.sum(), total + np.log(belief.sum())
    for curve in range(len(likelihood) - 1, 0, -1):
        belief = wander @ (likelihood[curve] * backward[curve])
        backward[curve - 1] = belief / belief.sum()
    chosen = (forward * backward).argmax(axis=1)
    return chosen, total - np.log(likelihood[np.arange(len(chosen)), chosen]).sum()


@cache
def _offset_prior(step_m: float) -> tuple[Floats, Floats]:
    """From one curve to the next, and for the first. Both have long tails: a row may be far out, or all of them."""
    errors = OFFSETS * step_m / LEDGER_ERROR_M
    wander, start = (1 + (errors[:, None] - errors) ** 2 / 8) ** -2.5, (1 + errors**2) ** -0.5
    return wander / wander.sum(axis=1, keepdims=True), start / start.sum()


def _with_fitted_radii(ledger: Ledger, first_m: float, record: Whitened, gain: np.ndarray) -> Ledger:
    """Slopes that have no radii, with the likeliest for each curve that the record shows."""
    assert ledger.gradients is not None
    slopes = ledger.gradients
    best, radii_m = np.zeros(len(slopes)), np.full(len(slopes), np.nan)
    for radius_m in TRIED_RADII_M:
        shapes = designed_shapes(replace(ledger, gradients=slopes.assign(radius_m=radius_m)), first_m, record)
        shapes = shapes[shapes["kind"] == "curve"]
        rows = np.searchsorted(slopes["end_m"], first_m + shapes["centre_m"] - ROUNDING_M)
        log_odds = _Evidence(record, shapes).by_offset(gain, moved=False)[0].max(axis=1)
        better = log_odds > best[rows]
        best[rows[better]], radii_m[rows[better]] = log_odds[better], radius_m
    return replace(ledger, gradients=slopes.assign(radius_m=radii_m))


def _radius_at_start(ledger: Ledger) -> Ledger:
    assert ledger.gradients is not None
    return replace(ledger, gradients=ledger.gradients.assign(radius_m=ledger.gradients["radius_m"].shift(-1)))


def _shifted(ledger: Ledger, at_m: Floats, offset_m: Floats) -> Ledger:
    def moved(position_m: Floats) -> Floats:
        return position_m + np.interp(position_m, at_m, offset_m)

    def table(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(start_m=moved(rows["start_m"]), end_m=moved(rows["end_m"]))

    extent_m = ledger.extent_m and tuple(moved(np.array(ledger.extent_m)))
    return replace(
        ledger, structures=table(ledger.structures), gradients=table(ledger.gradients), extent_m=extent_m
    )
