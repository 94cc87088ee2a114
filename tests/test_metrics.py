import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackbed import metrics


def test_a_worked_example():
    true, estimate = [-1, -2, -3], [-1, -2, -6]
    assert metrics.nrmse(true, estimate) == pytest.approx(-100 * np.sqrt(3) / 2)
    assert metrics.mape(true, estimate) == pytest.approx(100 / 3)
    assert metrics.r2(true, estimate) == pytest.approx(1 - 9 / 2)


def test_undefined_scores_are_nan():
    assert np.isnan(
        [metrics.nrmse([-1, 1], [0, 0]), metrics.mape([0, 1], [1, 1]), metrics.r2([0.1] * 3, [0] * 3)]
    ).all()


@given(st.integers(0, 1000))
def test_r2_of_a_least_squares_line_is_the_squared_correlation(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 20))
    fitted = np.polyval(np.polyfit(x, y, 1), x)
    np.testing.assert_allclose(metrics.r2([y, y], [fitted, y]), [np.corrcoef(x, y)[0, 1] ** 2, 1], atol=1e-12)
