"""Fit neighbouring shapes together, so that none takes what belongs to another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from trackbed.field.search.response import WINDOW, Response, add_up
from trackbed.field.search.shapes import PARAMETERS, linearised, strain_of, values_of
from trackbed.records import Floats

REACH = WINDOW // 8  # samples past a shape's ends, within which it can be mistaken for another
NEWTON_STEPS = 8
SETTLED = 0.3  # a step that gains less chi-square than this is the last
STRIDE = 0.25  # of a shape's length: the most that one step may move or stretch it, so that it stays linear


@dataclass(frozen=True, eq=False)
class Whitened:
    """A record whose noise is white, with the `variance` of each sample (inf: none was measured).

    `response` takes a shape on the ground to its trace in `values`. Positions count from the first sample.
    """

    values: Floats
    variance: Floats
    response: Response

    def less(self, shapes: np.ndarray) -> Floats:
        """What these shapes leave unexplained."""
        return self.values - add_up(shapes["trace"], shapes["middle"], len(self.values))

    def count_near(self, shapes: np.ndarray, reach: int = REACH) -> NDArray[np.intp]:
        """How many of these shapes each sample lies in, or within `reach` of."""
        half = np.round(shapes["length_m"] / 2 / self.response.step_m).astype(int) + reach
        count = len(self.values)
        starts, stops = (np.clip(shapes["middle"] + side * half, 0, count) for side in (-1, 1))
        return (np.bincount(starts, None, count + 1) - np.bincount(stops, None, count + 1)).cumsum()[:-1]


def fit_together(record: Whitened, shapes: np.ndarray, moving: NDArray[np.bool_]) -> None:
    """Bring the `moving` shapes to the mode of their joint posterior, by Gauss-Newton steps.

    With each parameter in units of its prior deviation, a step solves (J W J' + I) step = J W r - (θ - θ₀).
    """
    count, weight = len(record.values), np.pad(1 / record.variance, WINDOW // 2)
    shapes[moving] = linearised(shapes[moving], record.response, count)
    for _ in range(NEWTON_STEPS):
        if not moving.any():
            break
        some = shapes[moving]
        samples = np.repeat(some["middle"], len(PARAMETERS))[:, None] + np.arange(WINDOW)
        root_weight = np.sqrt(weight[samples])
        rows = (some["jacobian"].reshape(-1, WINDOW) * root_weight).ravel()
        starts = WINDOW * np.arange(len(samples) + 1)
        jacobian = sparse.csr_array((rows, samples.ravel(), starts), (len(samples), count + WINDOW))
        values, deviation = values_of(some), some["prior_deviation"]
        gradient = jacobian @ (np.sqrt(weight) * np.pad(record.less(shapes), WINDOW // 2))
        gradient -= strain_of(some).ravel()
        step = spsolve(jacobian @ jacobian.T + sparse.eye_array(len(samples)), gradient)

        change = step.reshape(values.shape) * deviation
        longest_m = STRIDE * some["length_m"]
        change *= (longest_m / np.maximum(abs(change[:, 1:3]).max(axis=1), longest_m))[:, None]
        for name, column in zip(PARAMETERS, (values + change).T, strict=True):
            some[name] = column
        shapes[moving] = linearised(some, record.response, count)
        gain = abs((step * gradient).reshape(values.shape).sum(axis=1))
        moving = moving & (record.count_near(some[gain > SETTLED])[shapes["middle"]] > 0)


def misfit_variance(record: Whitened, shapes: np.ndarray, share: Floats) -> Floats:
    """No ground follows a formula. This is the variance of an error of `share` of each shape, along its trace."""
    count, weight = len(record.values), np.pad(1 / record.variance, WINDOW // 2)
    power = shapes["trace"] ** 2
    energy = np.sum(power * (weight[shapes["middle"][:, None] + np.arange(WINDOW)] > 0), axis=1)
    envelope = ndimage.maximum_filter1d(power, 9) / (power.max(axis=1, keepdims=True, initial=0) + 1e-30)
    return add_up((share**2 * energy)[:, None] * envelope, shapes["middle"], count)
