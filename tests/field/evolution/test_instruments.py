"""What changes between runs without the ground moving: wear, tamping, units and the way that a filter ran."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import trackbed as tb

YEARS = pd.date_range("2020-06-01", periods=6, freq="365D")
SITES = [
    tb.Deformation(1200, 60, 8, trend="growing", rate_mm_per_year=3, since=YEARS[0]),
    tb.Deformation(2500, 80, 15),
    tb.Deformation(3800, 70, 14, "heave"),
]
LINE = tb.simulate_line(5, 31, deformations=SITES)


def surveys(track_mm=lambda year: LINE.track_mm, instrument=lambda year: None):
    return {
        day: replace(LINE, track_mm=track_mm(year)).survey(day, instrument(year), seed=year)
        for year, day in enumerate(YEARS)
    }


def assert_only_the_sinking_site_moves(result):
    growing = result.table.query("trend == 'growing'")
    assert growing["centre_m"].tolist() == [pytest.approx(1200, abs=15)]
    assert growing["change_mm"].tolist() == [pytest.approx(-15, rel=0.15)]
    assert result.table["repaired_on"].isna().all()


@pytest.mark.parametrize("roughness", [[1, 1.1, 1.2, 1.3, 1.4, 1.5], [1, 1, 1, 0.5, 0.5, 0.5]])
def test_wear_and_tamping_rescale_nothing(roughness):
    result = tb.evolve(surveys(lambda year: roughness[year] * LINE.track_mm), LINE.ledger)
    assert_only_the_sinking_site_moves(result)
    np.testing.assert_allclose(result.runs["roughness"], roughness, rtol=0.2)


def test_renewed_short_waves_are_still_the_same_track():
    short = signal.butter(4, 1 / 30, "high", fs=4, output="sos")
    other_mm = tb.simulate_line(5, 32).track_mm
    renewed_mm = LINE.track_mm + signal.sosfiltfilt(short, other_mm - LINE.track_mm)
    runs = surveys(lambda year: renewed_mm if year > 2 else LINE.track_mm)
    assert_only_the_sinking_site_moves(tb.evolve(runs, LINE.ledger))


def test_a_causal_filter_run_each_way():
    runs = surveys(instrument=lambda year: tb.Instrument(kind=["causal_up", "causal_down"][year % 2]))
    assert_only_the_sinking_site_moves(tb.evolve(runs, LINE.ledger))


def test_a_run_in_inches_is_named():
    runs = surveys()
    last = runs[YEARS[-1]]
    runs[YEARS[-1]] = tb.Level(last.position_m, last.level_mm / 25.4)
    with pytest.raises(tb.InputError, match="2025-05-31.*another unit"):
        tb.evolve(runs, LINE.ledger)
