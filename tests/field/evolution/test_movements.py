"""Movement that is not one lone dip sinking steadily."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trackbed as tb

D = tb.Deformation
QUARTERS = pd.date_range("2023-01-15", periods=8, freq="91D")
MID_WAVE = tb.Instrument(70, shortest_m=3)
LINE = tb.simulate_line(4, 41, deformations=0)
ERRORS = [0.1 * tb.simulate_line(4, 50 + run, deformations=0).track_mm for run in range(8)]


def runs_over(sites, dates=QUARTERS, instrument=MID_WAVE, roughness=lambda share: 1):
    """`sites` gives the deformations at each share of the whole period."""
    runs = {}
    for run, (day, share) in enumerate(zip(dates, np.linspace(0, 1, len(dates)), strict=True)):
        track_mm = roughness(share) * LINE.track_mm + ERRORS[run]
        runs[day] = replace(LINE, track_mm=track_mm, deformations=sites(share)).survey(
            day, instrument, seed=run
        )
    return runs


def assert_sinking(result, by_mm):
    """These places grow, by these depths, and no others."""
    growing = result.table.query("trend == 'growing'").sort_values("centre_m")
    assert growing["centre_m"].tolist() == pytest.approx(list(by_mm), abs=25)
    assert (-growing["change_mm"]).tolist() == pytest.approx(list(by_mm.values()), rel=0.3)


@pytest.mark.parametrize("depths_mm", [[10, 14, 18, 2, 5, 8, 11, 14], [25, 25, 25, 2, 5, 8, 11, 14]])
def test_a_lifted_dip_that_sinks_again(depths_mm):
    result = tb.evolve(runs_over(lambda share: [D(2000, 60, depths_mm[round(7 * share)])]))
    assert_sinking(result, {2000: 12})
    assert result.site(1)[["repaired_after", "repaired_on"]].tolist() == QUARTERS[2:4].tolist()


def test_two_dips_are_no_heave_between_them():
    runs = runs_over(lambda share: [D(2000, 60, 10 * share), D(2080, 60, 10 * share)])
    assert_sinking(tb.evolve(runs), {2000: 10, 2080: 10})


def test_a_true_heave_is_no_pair_of_dips():
    runs = runs_over(lambda share: [D(2000, 60, 10 * share, "heave")])
    assert_sinking(tb.evolve(runs), {2000: -10})


def test_frost_does_not_hide_the_sinking_under_it():
    runs = runs_over(lambda share: [D(2000, 50, 8, "heave", trend="seasonal"), D(2000, 60, 12 * share)])
    assert_sinking(tb.evolve(runs), {2000: 12})


def test_track_that_roughens_takes_nothing_from_an_old_dip_that_grows():
    runs = runs_over(lambda share: [D(2000, 60, 10 + 10 * share)], roughness=lambda share: 1 + 0.3 * share)
    assert_sinking(tb.evolve(runs), {2000: 10})


@pytest.mark.parametrize(
    ("sites", "by_mm"),
    [
        (lambda share: [D(2000, 50, 40 * share), D(2100, 50, 9 * share)], {2000: 40, 2100: 9}),
        (lambda share: [D(2000, 80, 20, "heave"), D(2010, 40, 10 * share)], {2010: 10}),
        (lambda share: [D(2000, 150, 30 * share)], {2000: 30}),
    ],
    ids=["beside a larger one", "on an old heave", "a long bowl"],
)
def test_three_long_wave_runs(sites, by_mm):
    assert_sinking(tb.evolve(runs_over(sites, QUARTERS[::3], tb.Instrument()), LINE.ledger), by_mm)


def test_daily_runs_give_the_whole_change():
    runs = runs_over(lambda share: [D(2000, 40, 10 * share)], pd.date_range("2023-06-01", periods=6))
    assert tb.evolve(runs).site(1)["change_mm"] == pytest.approx(-10, rel=0.2)


@pytest.mark.parametrize("run", [0, 2])
def test_a_run_that_is_positive_down_is_refused_as_that(run):
    runs = runs_over(lambda share: [], QUARTERS[:3])
    level = runs[QUARTERS[run]]
    runs[QUARTERS[run]] = tb.Level(level.position_m, -level.level_mm)
    with pytest.raises(tb.InputError, match="upside down"):
        tb.evolve(runs)
