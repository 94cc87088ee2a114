from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import trackbed as tb
from support.history import compared, simulate_history

QUARTERS = pd.date_range("2018-02-01", periods=12, freq="91D")
YEARS = pd.date_range("2012-06-15", periods=6, freq="365D")
GROWING = tb.Deformation(1000, 70, 10, trend="growing", rate_mm_per_year=2)


@pytest.fixture(scope="module")
def followed():
    line, runs = simulate_history(20, QUARTERS, 1, later=tb.Instrument(140, order=2), renewed=0.1)
    return line, tb.evolve(runs, line.ledger, limit_mm=12)


def test_trends_rates_and_repairs_are_right(followed):
    checked = compared(*followed)
    assert set(checked["truth"]) == {"stable", "growing", "seasonal"}
    assert (checked["trend"] == checked["truth"]).all() and checked["repair_right"].all()
    growing = checked.query("truth == 'growing'")
    np.testing.assert_allclose(growing["rate"], growing["true_rate"], rtol=0.15)


def test_the_table_comes_worst_first_and_agrees_with_the_history(followed):
    table, history = followed[1].table, followed[1].history
    growing = table[table["trend"] == "growing"]
    assert growing["site"].tolist() == list(range(1, len(growing) + 1))
    assert growing["reaches_limit_on"].is_monotonic_increasing
    assert len(history) == len(table) * len(QUARTERS)
    last = history.groupby("site")["amplitude_mm"].last()
    np.testing.assert_allclose(growing["amplitude_mm"], last[growing["site"]])


def test_the_pictures(followed):
    result = followed[1]
    assert len(result.plot_waveforms(1).lines) == len(QUARTERS) + 1
    assert "Growing" in "".join(map(result.plot_history(1).get_title, ("left", "center")))
    assert result.plot().get_xlabel() == "Chainage (km)"
    with pytest.raises(tb.InputError, match="no site 0"):
        result.plot_history(0)


def test_the_day_of_the_limit():
    line = tb.simulate_line(2, 0, deformations=[GROWING])
    site = tb.evolve({day: line.survey(day) for day in YEARS}, line.ledger, limit_mm=9).site(1)
    assert site["rate_mm_per_year"] < 0
    then = tb.identify(line.survey(site["reaches_limit_on"]), line.ledger).table
    assert then["amplitude_mm"].min() == pytest.approx(-9, abs=0.2)


@pytest.mark.parametrize(
    "later", [tb.Instrument(200), tb.Instrument(140, "fir", 3), tb.Instrument(None), 1.25]
)
@pytest.mark.parametrize("length_km", [2, 6])
def test_another_instrument_is_neither_growth_nor_repair(later, length_km):
    line = tb.simulate_line(length_km, 3, deformations=[tb.Deformation(1000, 100, 25)])
    if isinstance(later, float):
        other = tb.Level(line.level.position_m, later * line.level.level_mm)
    else:
        other = line.survey(instrument=later)
    for order in (1, -1):
        table = tb.evolve(
            dict(zip(YEARS[::order], [line.level] * 3 + [other] * 3, strict=True)), line.ledger
        ).table
        assert (table["trend"] == "stable").all() and table["repaired_on"].isna().all()


def test_a_mid_wave_run_is_left_out_and_said_to_be():
    line = tb.simulate_line(3, 0, deformations=[GROWING])
    result = tb.evolve(
        {day: line.survey(day, tb.Instrument(120 if k else 42)) for k, day in enumerate(YEARS)}
    )
    assert "Left out 2012-06-15" in repr(result)
    assert result.site(1)[["trend", "runs"]].tolist() == ["growing", 5]


def test_a_site_beyond_the_earliest_run_is_followed_on_its_chainage():
    line = tb.simulate_line(5, 0, deformations=[GROWING])
    runs = {day: line.survey(day, offset_m=50, drift=0.001) for day in YEARS[1:]}
    site = tb.evolve({YEARS[0]: line.survey(YEARS[0]).between(2000, 5000)} | runs, line.ledger).site(1)
    assert (site["trend"], site["centre_m"]) == ("growing", pytest.approx(1000, abs=10))


def test_one_kilometre_and_every_kind_of_date():
    line = tb.simulate_line(1, 0, start_km=0.5, deformations=[GROWING])
    days = [
        "2016-06-01",
        date(2012, 6, 1),
        datetime(2013, 6, 1, 9),
        pd.Timestamp("2014-06-01", tz="UTC"),
        np.datetime64("2015-06-01"),
    ]
    result = tb.evolve({day: line.survey(str(day)[:10], offset_m=10 * k) for k, day in enumerate(days)})
    assert result.dates.year.tolist() == list(range(2012, 2017))
    assert result.site(1)["trend"] == "growing"


@pytest.mark.parametrize("days", [YEARS[:1], YEARS[:2], pd.date_range("2020-06-01", periods=5, freq="7D")])
def test_too_few_or_too_close(days):
    line = tb.simulate_line(2, 0, deformations=[GROWING])
    assert tb.evolve({day: line.survey(day) for day in days}, line.ledger).table["trend"].tolist() == [
        "undetermined"
    ]


def test_a_line_with_no_site():
    line = tb.simulate_line(2, 0, deformations=0)
    result = tb.evolve({day: line.survey(day) for day in YEARS[:3]}, line.ledger)
    assert result.table.empty and result.history.empty and "0 growing" in result._repr_html_()


def test_bad_input():
    level, other = (tb.simulate_line(2, seed).level for seed in (0, 1))
    for runs, message in [
        ({}, "takes"), ([level], "takes"), ({"01/02/2024": level}, "not a date"), ({2024: level}, "not a date"),
        ({"2024-01-01": level, date(2024, 1, 1): level}, "Two runs"),
        ({"2023-01-01": level, "2024-01-01": other}, "2024-01-01 cannot be aligned"),
        ({"2024-01-01": level.between(0, 300)}, "No run can be judged"),
    ]:  # fmt: skip
        with pytest.raises(tb.InputError, match=message):
            tb.evolve(runs)


def history_of(depths_mm, dates=YEARS):
    slow = tb.Deformation(2200, 60, 8, trend="growing", rate_mm_per_year=0.6, since=dates[0])
    line = tb.simulate_line(3, 5, deformations=0)
    runs = {
        day: replace(line, deformations=[tb.Deformation(1000, 60, depth_mm), slow]).survey(day)
        for day, depth_mm in zip(dates, depths_mm, strict=True)
    }
    return tb.evolve(runs, line.ledger, limit_mm=12)


def test_a_sudden_site_over_the_limit_comes_first_and_once():
    result = history_of([0, 0, 0, 0, 0, 45])
    assert result.table["centre_m"].tolist() == pytest.approx([1000, 2200], abs=15)
    assert result.table["over_limit"].tolist() == [True, False]
    assert result.site(1)["change_mm"] == pytest.approx(-45, rel=0.15)
    assert "Over the limit of 12 mm: K" in repr(result)


def test_a_site_that_speeds_up_is_forecast_by_its_latest_rate():
    site = history_of([8, 8.5, 9.5, 12, 17, 28]).site(1)
    assert site["speeding_up"] and not site["over_limit"]
    # At 11 mm a year it needs under a year more, and at its mean rate of 4 mm over two.
    assert site["limit_earliest_on"] < site["reaches_limit_on"] < YEARS[-1] + pd.Timedelta(days=500)
    assert site["reaches_limit_on"] < site["limit_latest_on"]


def test_the_range_of_a_forecast_allows_for_gentle_speeding():
    years = np.arange(6)
    result = history_of(7 + years + 0.3 * years**2)
    size_mm = -result.history.query("site == 1")["amplitude_mm"]
    true = YEARS[0] + pd.Timedelta(days=365) * np.roots(np.polyfit(years, size_mm - 12, 2)).max()
    assert result.site(1)["limit_earliest_on"] < true < result.site(1)["reaches_limit_on"]


def test_less_than_a_year_is_never_seasonal():
    months = pd.date_range("2020-10-15", periods=8, freq="30D")
    frost = tb.Deformation(1000, 60, 15, "heave", trend="seasonal")
    line = tb.simulate_line(2, 5, deformations=[frost])
    result = tb.evolve({day: line.survey(day) for day in months}, line.ledger)
    assert result.site(result.nearest(1000))["trend"] == "undetermined"
