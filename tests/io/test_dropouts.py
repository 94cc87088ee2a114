import numpy as np
import pandas as pd
import pytest

import trackbed as tb
from trackbed.io import dropouts


def read(level_mm):
    return tb.read_level(pd.DataFrame({"position_m": np.arange(len(level_mm)) / 4, "level_mm": level_mm}))


@pytest.fixture(scope="module")
def track_mm():
    return tb.simulate_line(20, 2, instrument=tb.Instrument(noise_mm=0.01)).level.level_mm


@pytest.mark.parametrize("rounding_mm", [0.01, 0.1, 0.25, 0.5, 1])
@pytest.mark.parametrize("roughness", [0.3, 1])
def test_rounding_is_not_a_dropout(track_mm, rounding_mm, roughness):
    assert not dropouts.stuck(np.round(roughness * track_mm / rounding_mm) * rounding_mm).any()


@pytest.mark.parametrize(("digits", "length_m"), [(2, 8), (2, 2000), (1, 60)])
@pytest.mark.parametrize("held", [False, True])
def test_zeros_and_a_held_value_are_gaps(track_mm, digits, length_m, held):
    values, dead = track_mm.round(digits), np.zeros(len(track_mm), bool)
    for start in (0, 21_000, 43_000, len(values) - 4 * length_m):
        part = slice(start, start + 4 * length_m)
        values[part], dead[part] = values[start] * held, True
    found = dropouts.stuck(values)
    assert found[dead].all()
    assert found.sum() < dead.sum() + 60


@pytest.mark.parametrize("value", [-9999, 999.99, 9999.9, -999, 99.99, 32767, -1e30])
def test_one_placeholder_is_a_gap(track_mm, value):
    values = track_mm.copy()
    values[[0, 500]] = value
    level = read(values)
    assert f"such as {value:g}, as no value: rows 1, 501." in repr(level)
    assert np.flatnonzero(np.isnan(level.level_mm)).tolist() == [0, 500]


def test_the_history_gives_stretches_of_rows_and_counts_those_past_the_twentieth(track_mm):
    values = track_mm.copy()
    values[100:180], values[1000:3500:100] = -9999, -9999
    listed = ", ".join(map(str, range(1001, 2900, 100)))
    assert f"as no value: rows 101 to 180, {listed} and 6 more." in repr(read(values))


def test_a_survey_may_pass_through_minus_999_but_not_jump_to_zero():
    values = np.linspace(-900, -1100, 2001).round(1)
    values[300] = 0
    assert np.flatnonzero(np.isnan(read(values).level_mm)).tolist() == [300]


def test_the_flat_parts_of_a_drawn_profile_are_not_dropouts():
    assert not dropouts.stuck(tb.Dip(180, 40, 20).settlement_mm(np.arange(0, 320, 0.25)).round(4)).any()


def test_the_reference_roughness_is_read_whole_and_can_be_ridden(shared):
    roughness = tb.read_level(shared / "reference/roughness.csv.gz")
    assert np.isfinite(roughness.level_mm).all()
    assert tb.simulate(25, roughness=roughness).table["wheel_rail_force_kN"].std() > 1
