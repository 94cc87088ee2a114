"""Movement that no single run shows, against the simulator's truth, an independent generator and real records."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import trackbed as tb
from support.sinking import QUARTERS, Sinking
from trackbed.field.alignment.shifts import Shift
from trackbed.field.evolution.ride_stack import _shifted


@pytest.fixture(scope="module")
def sinking():
    return Sinking.draw(8, 21, sinks_mm=(7, 10))


@pytest.fixture(scope="module")
def by_phone():
    world = Sinking.draw(4, 22, QUARTERS[::2], sinks_mm=(8, 12))
    return world, tb.evolve({day: tb.read_ride(table) for day, table in world.rides(2).items()})


@pytest.mark.parametrize(
    "instrument", [tb.Instrument(), tb.Instrument(70, shortest_m=3), tb.Instrument(None, chord_m=20)]
)
def test_millimetres_show_through_any_channel(sinking, instrument):
    score = sinking.score(tb.evolve(sinking.runs(instrument)).table)
    assert score["found"] >= 0.8 and score["false_alarms_per_100km"] < 13  # one in these 8 km
    assert score["median_size_error"] < 0.2 and score["covered"] >= 0.8


def test_nothing_grows_where_nothing_moves():
    runs = Sinking.draw(8, 23, sinks_mm=(0, 0), wear=0).runs(tb.Instrument(70, shortest_m=3))
    assert "growing" not in set(tb.evolve(runs).table["trend"])


def test_rides_with_fixes_and_no_chainage(by_phone):
    world, result = by_phone
    score = world.score(result.table)
    assert score["found"] >= 0.75 and score["false_alarms_per_100km"] == 0
    assert score["median_size_error"] < 0.2


def test_sites_are_points_with_longitude_first(by_phone):
    result = by_phone[1]
    features = json.loads(result.geojson())["features"]
    points = [each["geometry"]["coordinates"] for each in features]
    np.testing.assert_allclose(points, result.table[["longitude", "latitude"]])
    assert [each["properties"]["site"] for each in features] == result.table["site"].tolist()
    assert "1" in [each.get_text() for each in result.plot_route().texts]


def test_a_jump_in_a_rides_shift_is_no_burst_of_speed():
    time_s = np.arange(10_000) / 100
    ride = tb.Ride(time_s=time_s, position_m=20 * time_s, acceleration_m_s2=0 * time_s)
    jump = Shift(np.array([1000, 1000.001]), np.array([0.0, 5.0]), np.ones(2))
    position_m = _shifted(ride, jump).position_m
    assert position_m[-1] == pytest.approx(ride.position_m[-1] + 5)
    assert np.gradient(position_m, time_s).max() < 20.4


def test_two_runs_give_a_change_and_no_trend():
    sinks = tb.Deformation(1500, 50, 0, trend="growing", rate_mm_per_year=6, since="2020-01-01")
    line = tb.simulate_line(3, 1, deformations=[sinks])
    result = tb.evolve({day: line.survey(day, tb.Instrument(70)) for day in ("2020-01-01", "2021-01-01")})
    site = result.site(result.nearest(1500))
    assert site["change_lower_mm"] < -6 < site["change_upper_mm"] < 0
    assert site[["trend", "seen_in"]].tolist() == ["undetermined", "the change"]


@pytest.mark.parametrize(("folder", "length_km"), [("repeat_runs/runs", 12), ("repeat_rides/rides", 6)])
def test_records_of_an_independent_generator(shared, folder, length_km):
    folder = shared / "scored" / folder
    scorer = runpy.run_path(shared / "checks" / "score_change.py")["score"]
    score = scorer(tb.evolve(tb.read_runs(folder)).table, pd.read_csv(folder.parent / "truth.csv"), length_km)
    assert score["found"] >= 0.85 and score["false_alarms_per_100km"] <= 4
    assert score["median_size_error"] <= 0.2 and score["coverage"] >= 0.8


@pytest.fixture(scope="module")
def real_pair(shared):
    return [tb.read_level(shared / "measured" / f"repeat_{day}.txt") for day in (20170110, 20170213)]


def test_five_weeks_of_real_track_show_no_change(real_pair):
    assert tb.evolve(dict(zip(["2017-01-10", "2017-02-13"], real_pair, strict=True))).table.empty


@pytest.mark.parametrize(("length_m", "from_start_m"), [(20, 500), (30, 900), (40, 1400)])
def test_a_dip_planted_in_the_later_real_run(real_pair, length_m, from_start_m):
    earlier, later = real_pair
    offset_m = later.position_m - later.position_m[0] - from_start_m
    dip_mm = -6 * (abs(offset_m) < length_m / 2) * np.cos(np.pi * offset_m / length_m) ** 2
    shown_mm = signal.sosfiltfilt(signal.butter(2, 1 / 42, "high", fs=4, output="sos"), dip_mm)
    planted = tb.Level(later.position_m, later.level_mm + shown_mm)
    table = tb.evolve({"2017-01-10": earlier, "2017-02-13": planted}).table
    assert table["centre_m"].tolist() == [pytest.approx(later.position_m[0] + from_start_m, abs=15)]
    assert table["change_mm"].tolist() == [pytest.approx(-6, rel=0.2)]
