"""Scores, as the papers define them. Each runs along the last axis, and is NaN where it is undefined."""

import numpy as np
from numpy.typing import ArrayLike

from trackbed.records import Floats


def _ratio(above: ArrayLike, below: Floats) -> Floats:
    return above / np.where(below == 0, np.nan, below)


def nrmse(true: ArrayLike, estimate: ArrayLike) -> Floats:
    """Paper B's Equation 8, in per cent: the rms error over the true mean, whose sign it takes."""
    true = np.asarray(true)
    return 100 * _ratio(np.sqrt(np.mean((true - estimate) ** 2, axis=-1)), true.mean(axis=-1))


def mape(true: ArrayLike, estimate: ArrayLike) -> Floats:
    """Equation 9, in per cent: the mean error relative to the truth. One true zero makes it undefined."""
    true = np.asarray(true)
    return 100 * np.mean(np.abs(_ratio(true - estimate, true)), axis=-1)


def r2(true: ArrayLike, estimate: ArrayLike) -> Floats:
    """Equation 10: 1 is perfect, 0 is no better than the true mean, and there is no lower limit."""
    true = np.asarray(true)
    return 1 - _ratio(np.mean((true - estimate) ** 2, axis=-1), (true - true[..., :1]).var(axis=-1))
