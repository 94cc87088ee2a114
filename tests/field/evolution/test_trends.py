import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trackbed.field.evolution.seasons import fit_hump
from trackbed.field.evolution.trends import History, find_odd_run, find_repairs, judge

YEARS = np.arange(10) + 0.45
MONTHS = (np.arange(12) + 0.5) / 12


def verdict(years, size_mm, noise_mm=0.1, can_freeze=True):
    return judge(
        History(np.array(years, float), np.array(size_mm, float), noise_mm**2 * np.eye(len(years))),
        can_freeze,
    )


def test_the_rate_and_its_error_are_those_of_least_squares():
    size_mm = 2 + 0.4 * YEARS + np.random.default_rng(0).normal(0, 0.1, 10)
    found, fit = verdict(YEARS, size_mm, 0.05), stats.linregress(YEARS, size_mm)
    assert found.name == "growing"
    assert (found.rate, found.error) == pytest.approx((fit.slope, fit.stderr))


@pytest.mark.parametrize(
    ("years", "size_mm", "name", "repair"),
    [
        (YEARS, [3] * 10, "stable", None),
        (YEARS, [1, 2, 3, 4, 5, 6, 7, 1, 1, 1], "stable", 7),
        (YEARS, [2, 4, 6, 1, 3, 5, 1, 2, 3, 4], "growing", 6),
        (YEARS, [1, 2, 3, 4, 5, 6, 7, 8, 9, 1], "undetermined", 9),
        (YEARS, [4, 4, 4, 4, 1, 4, 4, 4, 4, 4], "stable", None),
        (YEARS[:2], [2, 5], "undetermined", None),
        (MONTHS[5:9], [2, 3, 4, 5], "undetermined", None),
        (MONTHS, [5, 5, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0], "seasonal", None),
        ([0.1, 0.3, 0.5], [5, 1, 0], "undetermined", None),
        ([0.5, 0.8, 1.1], [0, 0, 5], "undetermined", None),
        ([0.1, 0.6, 1.1, 1.6, 2.1, 2.6, 3.1, 3.6], [5, 0, 5, 0, 0, 0, 0, 0], "stable", 3),
    ],
)
def test_verdicts(years, size_mm, name, repair):
    found = verdict(years, size_mm)
    assert (found.name, found.repair) == (name, repair)


def test_a_dip_that_goes_in_spring_was_repaired():
    assert verdict(MONTHS, [5, 5, 5] + [0] * 9, can_freeze=False).repair == 3


def test_a_season_on_top_of_growth_is_growth():
    years = np.arange(36) / 12
    found = verdict(years, 1 + years + 3 * np.maximum(0, np.cos(2 * np.pi * (years - 0.1))) ** 2)
    assert (found.name, found.repair) == ("growing", None)
    assert found.rate == pytest.approx(1, abs=0.1)


@given(st.integers(0, 10**6), st.sampled_from([4, 6, 12]), st.integers(1, 4), st.sampled_from([0.12, 0.62]))
def test_no_repair_is_invented_at_a_seasonal_site(seed, per_year, power, coldest):
    rng = np.random.default_rng(seed)
    years = rng.random() + np.arange(3 * per_year) / per_year
    winters = rng.uniform(3, 5, 6)[np.round(years - coldest + 1).astype(int)]
    size_mm = winters * np.maximum(0, np.cos(2 * np.pi * (years - coldest))) ** power
    found = verdict(years, size_mm + rng.normal(0, 0.1, len(years)))
    assert (found.name, found.repair) == ("seasonal", None)


def history(size_mm):
    return History(YEARS, np.array(size_mm, float), 0.01 * np.eye(10))


def test_a_repair_is_a_clear_fall_by_a_good_share():
    assert find_repairs(history([2, 4, 6, 1, 3, 5, 1, 2, 3, 4]), can_freeze=False) == [3, 6]
    assert find_repairs(history([10, 10, 9, 9, 9, 9, 9, 9, 9, 9]), can_freeze=False) == []


def test_an_odd_run_is_one_that_the_others_return_from():
    assert find_odd_run(history([4, 4, 4, 4, 1, 4, 4, 4, 4, 4]), 4) == 4
    assert find_odd_run(history([4, 4, 4, 4, 1, 1, 1, 1, 1, 1]), 4) is None


def test_a_hump_on_a_creeping_base_gives_back_its_rate_and_swing():
    years = np.arange(36) / 12
    from_peak = abs((years + 0.5) % 1 - 0.5)
    hump = fit_hump(
        years, 0.5 * years + 3 * (from_peak < 0.25) * np.cos(2 * np.pi * from_peak) ** 2, np.full(36, 0.01)
    )
    assert (hump.rate, hump.swing_mm) == pytest.approx((0.5, 3), abs=0.01)
