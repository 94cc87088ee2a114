"""A bank of shapes, and the odds that each is what lies at a place."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import signal, sparse, special

from trackbed.field.search.refit import REACH, Whitened
from trackbed.field.search.response import WINDOW, Response, around
from trackbed.field.search.shapes import PARAMETERS, forms, is_kink, profiles_mm, strain_of
from trackbed.records import Floats

SHIFTS = np.arange(-5, 5.5, 0.5)  # the centres that are tried around a place, in samples
NEIGHBOURS = 3  # that may give way to a shape
LEAST_LEFT = 0.01  # of a template's energy; what is left below this is rounding
OTHER_LENGTH = 1.5  # a length that differs by this factor is another shape, and no refit will get there
NEVER = 1e-30  # as a rate; its logarithm must be finite
CURVES_APART = 25  # samples; a slope is at least as long as a train
CROWDED_CURVE = 18.0  # log odds against a curve that is nearer to another
DRAWS = 200  # from each shape's posterior


@dataclass(frozen=True)
class Family:
    """Shapes of one kind, and what we expect of them before we look.

    Lengths are uniform. Sizes are log-normal, about a median that runs from the shortest's to the longest's.
    """

    kind: str
    lengths_m: tuple[float, float]
    per_km: tuple[float, float]  # with a negative size, and with a positive one
    median_size: tuple[float, float]
    log_size_deviation: float = 0.7
    skews: tuple[float, ...] = (0.0,)
    length_ratio: float = 1.12  # between one length that is tried and the next

    def times(self, factor: float) -> Family:
        """The same shapes, this many times as common."""
        return replace(self, per_km=(factor * self.per_km[0], factor * self.per_km[1]))

    def falling(self) -> Family:
        """Only those of the shapes that have a negative size."""
        return replace(self, per_km=(self.per_km[0], NEVER))


class Bank:
    """Every shape of some families, at size 1, as a record with this response would show it.

    `beside` is the log odds against a shape that lies beside another, and may be no more than its misfit.
    """

    def __init__(self, families: list[Family], response: Response, beside: float = 0.0) -> None:
        self.beside = beside
        shapes, priors, coarse = [], [], []
        for family in families:
            count = 1 + round(np.log(family.lengths_m[1] / family.lengths_m[0]) / np.log(family.length_ratio))
            rank, skew, shift = np.meshgrid(np.arange(count), family.skews, SHIFTS)
            length_m, median = (
                np.geomspace(*ends, count)[rank] for ends in (family.lengths_m, family.median_size)
            )
            shapes.append(forms(family.kind, 1, shift * response.step_m, length_m, skew))
            share = length_m.ravel() / length_m.sum() * np.ptp(SHIFTS) * response.step_m / 1000
            priors.append(
                np.broadcast_arrays(
                    *np.log(np.outer(family.per_km, share)), np.log(median.ravel()), family.log_size_deviation
                )
            )
            coarse.append(((shift == 0) & (skew == 0) & (rank % 2 == 0)).ravel())
        self.shapes, self.coarse = np.concatenate(shapes), np.concatenate(coarse)
        self.log_falling, self.log_rising, self.log_median, self.log_deviation = np.hstack(priors, dtype="f4")
        self.templates = response.of_profiles(profiles_mm(self.shapes, response.offset_m)).astype(np.float32)
        self.squares = self.templates**2

    def best_match(self, values: Floats) -> Floats:
        """The largest z of a matched filter at each sample, in noise of variance 1. A few shapes do for this."""
        templates = self.templates[self.coarse] / np.sqrt(
            self.squares[self.coarse].sum(axis=1, keepdims=True)
        )
        z = signal.oaconvolve(values.astype(np.float32)[None], templates[:, ::-1], axes=1)
        return abs(z[:, WINDOW // 2 - 1 :][:, : len(values)]).max(axis=0)

    def weigh(
        self, record: Whitened, shapes: np.ndarray, middles: NDArray[np.intp], own: NDArray[np.intp]
    ) -> Odds:
        """Match the bank at some samples, each without its `own` row of `shapes` (-1 for none).

        A neighbour would be refitted around a new shape, so only the part of a template that the neighbour's
        Jacobian cannot imitate counts.
        """
        weight = around((1 / record.variance).astype(np.float32), middles)
        piece = around(record.less(shapes).astype(np.float32), middles)
        piece[own >= 0] += shapes["trace"][own[own >= 0]]
        crowded, jacobian, strain = _neighbours(shapes, middles, own, record.response.step_m)
        weighted = jacobian * weight[crowded, None]
        precision = weighted.astype(float) @ jacobian.swapaxes(1, 2) + np.eye(jacobian.shape[1])
        root = np.linalg.inv(np.linalg.cholesky(precision)).astype(np.float32)
        imitable = root @ weighted  # the directions in which the neighbours can move
        wanted = root @ (weighted @ piece[crowded, :, None] - strain[..., None])
        piece *= weight
        piece[crowded] -= (wanted.swapaxes(1, 2) @ imitable)[:, 0]
        match, energy = piece @ self.templates.T, weight @ self.squares.T
        place, direction = np.nonzero(imitable.any(axis=2))
        by_place = sparse.eye_array(len(imitable), dtype=np.float32, format="csc")[:, place]
        left = energy[crowded] - by_place @ (imitable[place, direction] @ self.templates.T) ** 2
        energy[crowded] = np.maximum(left, LEAST_LEFT * energy[crowded])

        # The likelihood of a size is a narrow Gaussian, so its integral over the prior is Laplace's.
        energy = np.maximum(energy, 1e-12)
        size, deviation = match / energy, 1 / np.sqrt(energy)
        log_size = np.log(abs(size) + 1e-12)
        log_odds = match * size / 2 + np.log(deviation / self.log_deviation) - log_size
        log_odds -= ((log_size - self.log_median) / self.log_deviation) ** 2 / 2
        log_odds += self.log_rising + (size < 0) * (self.log_falling - self.log_rising)
        curves = (shapes["kind"] == "curve") & ~is_kink(shapes)
        others = record.count_near(shapes[curves], CURVES_APART)[middles] - np.r_[curves, False][own]
        log_odds[np.ix_(others > 0, self.shapes["kind"] == "curve")] -= CROWDED_CURVE
        others = record.count_near(shapes, REACH // 2)[middles] - (own >= 0)
        log_odds[others > 0] -= self.beside
        return Odds(self.shapes, record.response.step_m * middles.astype(float), log_odds, size, deviation)


@dataclass(frozen=True, eq=False)
class Odds:
    """For each place (a row) and each of a bank's shapes: its log odds against no shape, and its size."""

    shapes: np.ndarray
    place_m: Floats
    log_odds: np.ndarray
    size: np.ndarray
    size_deviation: np.ndarray

    def score(self) -> Floats:
        """The log odds that there is any shape at each place. Each is another way to be one, so they add up."""
        most = self.log_odds.max(axis=1)
        return most + np.log(np.exp(self.log_odds - most[:, None]).sum(axis=1))

    def likeliest(self) -> np.ndarray:
        """The best shape at each place."""
        return self._chosen(self.log_odds.argmax(axis=1)[:, None], 0)[:, 0]

    def lead_over(self, shapes: np.ndarray) -> Floats:
        """For the first places, how far the best shape's log odds exceed those of any like the one given for it."""
        log_odds, size = self.log_odds[: len(shapes)], self.size[: len(shapes)]
        kinds, index = np.unique(shapes["kind"], return_inverse=True)
        alike = (kinds[:, None] == self.shapes["kind"])[index] & (size * shapes["size"][:, None] > 0)
        alike &= abs(np.log(shapes["length_m"][:, None]) - np.log(self.shapes["length_m"])) < np.log(
            OTHER_LENGTH
        )
        return log_odds.max(axis=1) - log_odds.max(axis=1, where=alike, initial=-np.inf)

    def draws(self) -> np.ndarray:
        """A row of `DRAWS` shapes for each place, evenly spread over its posterior. Nothing is random."""
        cumulative = np.exp(self.log_odds - self.score()[:, None]).cumsum(axis=1)
        shares = (np.arange(DRAWS) + 0.5) / DRAWS
        chosen = np.array([np.searchsorted(row, shares * row[-1]) for row in cumulative], int).reshape(
            -1, DRAWS
        )
        return self._chosen(chosen, normal_scores((np.sqrt(5) - 1) / 2))

    def _chosen(self, columns: NDArray[np.intp], errors: Floats | float) -> np.ndarray:
        shapes = self.shapes[columns]
        size, deviation = (np.take_along_axis(each, columns, 1) for each in (self.size, self.size_deviation))
        shapes["size"] = size + errors * deviation
        shapes["centre_m"] += self.place_m[:, None]
        return shapes


def normal_scores(irrational: float) -> Floats:
    """`DRAWS` values that spread evenly over a normal distribution, in an order that depends on the number."""
    return special.ndtri((0.5 + np.arange(DRAWS) * irrational) % 1)


def _neighbours(
    shapes: np.ndarray, middles: NDArray[np.intp], own: NDArray[np.intp], step_m: float
) -> tuple[NDArray[np.bool_], np.ndarray, np.ndarray]:
    """Which places have other shapes within reach; and for those, the nearest ones' Jacobians and strains."""
    apart = middles[:, None] - shapes["middle"]
    gap = np.where(
        own[:, None] == np.arange(len(shapes)), np.inf, abs(apart) - shapes["length_m"] / step_m / 2
    )
    crowded = gap.min(axis=1, initial=np.inf) < REACH
    nearest = gap[crowded].argsort(axis=1)[:, :NEIGHBOURS]
    apart, gap = (np.take_along_axis(each[crowded], nearest, 1)[..., None, None] for each in (apart, gap))
    samples = np.arange(WINDOW) + apart
    jacobian = np.take_along_axis(shapes["jacobian"][nearest], samples % WINDOW, -1)
    jacobian *= (samples >= 0) & (samples < WINDOW) & (gap < 2 * REACH)
    size = len(nearest), len(PARAMETERS) * nearest.shape[1]
    return (
        crowded,
        jacobian.reshape(*size, WINDOW),
        strain_of(shapes)[nearest].reshape(size).astype(np.float32),
    )
