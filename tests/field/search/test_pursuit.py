"""The search on white noise, where every answer has a closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from trackbed.field.search import sections
from trackbed.field.search.bank import Bank, Family
from trackbed.field.search.description import describe_shapes
from trackbed.field.search.noise import LEAKAGE, flattening, typical_power
from trackbed.field.search.refit import Whitened, fit_together
from trackbed.field.search.response import BEND, CYCLES, WINDOW, Response, bends_of, high_pass
from trackbed.field.search.shapes import forms, profiles_mm, to_fit, trace_of, values_of

X = 4.0 * np.arange(3000)
RESPONSE = Response(4.0, high_pass(CYCLES / 4 * 200))
BANK = Bank([Family("heave", (30, 120), (1, 1), (8, 8))], RESPONSE)
NONE = to_fit(forms("heave", [], 0, 1, 0), 0)


def record(shapes, seed=0, noise=1.0):
    level_mm = profiles_mm(shapes, X).sum(axis=0)
    values = RESPONSE.of_bends(bends_of(level_mm)) + np.random.default_rng(seed).normal(0, noise, len(X))
    return Whitened(values, np.ones(len(X)), RESPONSE)


def search(whitened):
    return sections.search_record(whitened, BANK, np.zeros(len(X)), NONE, 0)


@pytest.mark.parametrize("kind", ["heave", "step", "s_wave", "curve", "ramp"])
def test_a_shape_in_its_window_is_the_whole_record_filtered(kind):
    shapes = to_fit(forms(kind, 3, 5001, 70, 0), 1)
    shapes["middle"] = 1250
    whole = record(shapes, noise=0).values[:-WINDOW]  # a ramp's curvature stops at the record's end
    np.testing.assert_allclose(
        trace_of(shapes, RESPONSE, len(X))[:-WINDOW], whole, atol=0.02 * abs(whole).max()
    )


def test_the_joint_fit_is_scipys():
    truth = forms("heave", [-9, -7], [5000, 5060], [70, 50], 0)
    whitened, start = record(truth), forms("heave", [-6, -6], [4992, 5066], [60, 60], 0)
    shapes = to_fit(start, [10, 20, 20, 0])

    def misfit(values):
        values = values.reshape(2, 3)
        trace = record(forms("heave", *values.T, 0), noise=0).values
        return np.r_[whitened.values - trace, ((values - values_of(start)[:, :3]) / [10, 20, 20]).ravel()]

    fit_together(whitened, shapes, np.ones(2, bool))
    theirs = optimize.least_squares(misfit, values_of(start)[:, :3].ravel()).x.reshape(2, 3)
    np.testing.assert_allclose(values_of(shapes)[:, :3], theirs, atol=0.3)


def test_nine_intervals_in_ten_hold_the_size():
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        truth = forms(
            "heave", -rng.uniform(4, 9, 18), np.arange(900, 11_500, 600), rng.uniform(35, 110, 18), 0
        )
        table = describe_shapes(search(record(truth, seed)), 0)
        rows = table.iloc[abs(table["centre_m"].to_numpy() - truth["centre_m"][:, None]).argmin(axis=1)]
        covered += list((rows["size_lower_mm"] < truth["size"]) & (truth["size"] < rows["size_upper_mm"]))
    assert 0.85 < np.mean(covered) < 0.98


@settings(max_examples=10)
@given(st.floats(60, 200), st.floats(10, 40))
def test_neighbours_keep_their_own_sizes(apart_m, depth_mm):
    truth = forms("heave", [-depth_mm, -15], [5000, 5000 + apart_m], 50, 0)
    found = search(record(truth)).shapes
    found = found[found["score"] > 5]
    np.testing.assert_allclose(found["size"], truth["size"], atol=2)


@pytest.mark.parametrize("past_cut_m", [-30, -5, 0, 5, 30])
def test_a_shape_on_the_cut_between_two_sections_is_found_once(monkeypatch, past_cut_m):
    monkeypatch.setattr(sections, "SECTION", 2000)  # so that the record is cut in the middle
    table = describe_shapes(search(record(forms("heave", -15, 6000 + past_cut_m, 70, 0))), 0)
    np.testing.assert_allclose(table.query("score > 5")["centre_m"], [6000 + past_cut_m], atol=3)


def test_the_typical_power_of_bends_is_their_gain_as_the_taper_leaks_it():
    bend_mm = bends_of(np.random.default_rng(0).normal(0, 2, 200_000))
    power = typical_power(bend_mm, np.ones(len(bend_mm), bool))
    np.testing.assert_allclose(power[4:-4], (4 * BEND**2 @ LEAKAGE)[4:-4], rtol=0.2)


def test_a_long_record_is_flattened_and_a_short_one_is_left_nearly_alone():
    noise, flat = np.random.default_rng(0).normal(0, 2, 100_000), np.ones(len(CYCLES))
    long, short = (flattening(each, np.isfinite(each), flat)[20] for each in (noise, noise[:WINDOW]))
    assert long == pytest.approx(0.5, rel=0.05) and short > 0.75
