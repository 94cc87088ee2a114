"""Find the shapes in a whitened record: add the clearest, refit, drop what is no longer needed, and go round."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from trackbed.field.search.bank import Bank
from trackbed.field.search.refit import REACH, Whitened, fit_together, misfit_variance
from trackbed.field.search.response import WINDOW
from trackbed.field.search.shapes import is_design, to_fit
from trackbed.records import Floats

SEARCH_ROUNDS = 12  # a crowd of five shapes needs about this many
LEAST_Z = 2.8  # a weaker match never reaches the odds that are worth keeping
# A shape stays until its score is this far under the limit, or it would come and go for ever.
KEEP_MARGIN = 1.5
CLEAR_SCORE = 3.0  # odds of 20 to 1
PRIOR_COUNT = 0.3  # added to both counts, so that a short record stays near the usual
MOST_PLENTY = 2.5  # beyond this, rough track would feed on its own false alarms
DROP_FIRST = 1e6  # more than any score, so that a shape goes before another is put beside it
SKEW_DEVIATION = 0.3  # few settlements lean further than twice this
APART = 8  # samples between two places that are weighed at once
# The share that its formula may miss of a deformation, of a curve that was found, and of one that a ledger gives.
MISFIT, CURVE_MISFIT, DESIGN_MISFIT = 0.07, 0.015, 0.005


@dataclass(frozen=True, eq=False)
class Found:
    """The fitted `shapes`; and for each that was not designed, a row of `draws` from its posterior."""

    shapes: np.ndarray
    draws: np.ndarray

    @property
    def free(self) -> np.ndarray:
        """The shapes that `draws` belong to."""
        return self.shapes[~self.shapes["designed"]]

    def log_plenty(self, usual_count: float) -> float:
        """The log of how much commoner than usual clear deformations are here. Where many are, so are faint ones."""
        clear = int(np.sum((self.free["score"] > CLEAR_SCORE) & ~is_design(self.free)))
        others = max(clear - 1, 0)  # one clear shape may be chance, and must not vouch for itself
        return float(np.log(min((others + PRIOR_COUNT) / (usual_count + PRIOR_COUNT), MOST_PLENTY)))

    def only(self, kept: NDArray[np.bool_]) -> Found:
        """Some of the shapes, with their draws."""
        return Found(self.shapes[kept], self.draws[kept[~self.shapes["designed"]]])


def find_shapes(record: Whitened, bank: Bank, log_prior: Floats, start: np.ndarray, limit: float) -> Found:
    """The shapes whose log odds pass `limit`, beginning from `start`: designed ones, or an earlier search's.

    `log_prior` is how much likelier than the bank expects a shape is at each sample.
    """
    shapes, changed = start.copy(), np.ones(len(record.values), bool)
    for _ in range(SEARCH_ROUNDS):
        fit_together(record, shapes, changed[shapes["middle"]])
        doubted = _with_misfit(record, shapes)
        old = np.flatnonzero(changed[shapes["middle"]] & ~shapes["designed"])
        new = _peaks(doubted, bank, shapes, changed)
        middles, own = np.r_[shapes["middle"][old], new], np.r_[old, np.full(len(new), -1)]
        odds = bank.weigh(doubted, shapes, middles, own)
        score, best = odds.score() + log_prior[middles], odds.likeliest()
        proposed = to_fit(best, _prior_deviation(best))
        proposed["middle"], proposed["score"], shapes["score"][old] = middles, score, score[: len(old)]

        # Each place has one wish: to be added, dropped or exchanged. Near each other, the strongest is granted.
        dropped = (own >= 0) & (score < limit - KEEP_MARGIN)
        exchanged = np.r_[odds.lead_over(shapes[old]) > KEEP_MARGIN, np.zeros(len(new), bool)]
        wishing = dropped | exchanged | ((own < 0) & (score > limit))
        if not wishing.any():
            break
        granted = _strongest(
            middles, np.where(dropped, DROP_FIRST - score, score - limit + KEEP_MARGIN) * wishing
        )
        changed = record.count_near(np.r_[proposed[wishing], shapes[own[granted & (own >= 0)]]]) > 0
        shapes = np.r_[np.delete(shapes, own[granted & (own >= 0)]), proposed[granted & ~dropped]]
    else:
        fit_together(record, shapes, changed[shapes["middle"]])

    shapes = shapes[shapes["centre_m"].argsort()]
    free = np.flatnonzero(~shapes["designed"])
    odds = bank.weigh(_with_misfit(record, shapes), shapes, shapes["middle"][free], free)
    shapes["score"][free] = odds.score() + log_prior[shapes["middle"][free]]
    return Found(shapes, odds.draws())


def _with_misfit(record: Whitened, shapes: np.ndarray) -> Whitened:
    share = np.select([shapes["designed"], is_design(shapes)], [DESIGN_MISFIT, CURVE_MISFIT], MISFIT)
    return replace(record, variance=record.variance + misfit_variance(record, shapes, share))


def _peaks(record: Whitened, bank: Bank, shapes: np.ndarray, changed: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The places worth weighing, among those that have changed."""
    needed = ndimage.maximum_filter1d(changed, WINDOW // 2)
    z = np.zeros(len(changed))
    z[needed] = bank.best_match((record.less(shapes) / np.sqrt(record.variance))[needed])
    peak = changed & (z > LEAST_Z) & (z == ndimage.maximum_filter1d(z, 2 * APART + 1))
    return np.flatnonzero(peak & np.isfinite(record.variance))


def _strongest(middles: NDArray[np.intp], strength: Floats) -> NDArray[np.bool_]:
    """Which places have some strength, and no stronger one within reach."""
    granted, wishing = strength > 0, np.flatnonzero(strength > 0)
    near = abs(middles[wishing, None] - middles[wishing]) < REACH
    granted[wishing] = ~(near & (strength[wishing, None] < strength[wishing])).any(axis=1)
    return granted


def _prior_deviation(shapes: np.ndarray) -> Floats:
    """Loose enough to let the record decide, and tight enough that a faint shape does not wander off."""
    skew = np.where(is_design(shapes), 0, SKEW_DEVIATION)
    return np.c_[abs(shapes["size"]), shapes["length_m"] / 4, shapes["length_m"] / 4, skew]
