"""What only an unfiltered survey holds: troughs, drops, joins and the design's own slopes."""

from dataclasses import replace

import numpy as np
import pytest

import trackbed as tb
from trackbed.field.detection.joins import mend_joins

D = tb.Deformation


@pytest.fixture(scope="module")
def line():
    return tb.simulate_line(12, 41, deformations=0, instrument=tb.Instrument(None))


def clear_events(level, ledger=None):
    return tb.identify(level, ledger, min_score=2).table


@pytest.mark.parametrize(("length_m", "depth_mm"), [(150, 30), (250, 100), (500, 120), (1000, 200)])
def test_a_trough_is_one_dip_with_its_length_and_depth(line, length_m, depth_mm):
    (event,) = clear_events(replace(line, deformations=[D(6000, length_m, depth_mm)]).level).itertuples()
    assert event.shape == "dip" and abs(event.centre_m - 6000) < length_m / 10
    assert (event.length_m, event.size_mm) == pytest.approx((length_m, -depth_mm), rel=0.2)


@pytest.mark.parametrize(("length_m", "rise_mm"), [(60, -50), (60, 50), (400, -220)])
def test_a_drop_is_one_step_with_its_sign(line, length_m, rise_mm):
    (event,) = clear_events(
        replace(line, deformations=[D(6000, length_m, rise_mm, "step", 0.5)]).level
    ).itertuples()
    assert event.shape == "step" and event.size_mm == pytest.approx(rise_mm, rel=0.2)


def test_troughs_that_run_together_keep_their_depths(line):
    troughs = [D(5000, 700, 150), D(5700, 700, 120), D(6450, 800, 200)]
    table = clear_events(replace(line, deformations=troughs).level).query("centre_m > 4000")
    assert list(table["shape"]) == ["dip"] * 3
    np.testing.assert_allclose(table["size_mm"], [-150, -120, -200], rtol=0.2)


def test_a_join_is_listed_and_is_no_event_and_a_spike_is_no_join(line):
    x, level_mm = line.level.position_m, line.level.level_mm
    found = tb.identify(tb.Level(x, level_mm - 13 * (x > 3000) + 6 * (x == 8000)), min_score=2)
    assert found.table.empty and "-13 mm at K3+000" in repr(found)
    (join,) = found.unjudged.query("reason == 'join between surveys'").itertuples()
    assert join.start_m < 3000 < join.end_m


def test_a_steep_slope_sampled_coarsely_holds_no_join(line):
    level = tb.Level(line.position_m[::20], line.profile_mm(design=True)[::20])
    assert mend_joins(level)[1].empty


@pytest.mark.parametrize("with_slopes", [True, False])
def test_a_survey_of_heights_is_not_all_troughs(line, with_slopes):
    line = replace(line, deformations=[D(6000, 70, 20)])
    level = tb.Level(line.position_m, 50_000 + line.profile_mm(design=True))
    (event,) = clear_events(level, line.ledger if with_slopes else None).itertuples()
    assert (event.centre_m, event.size_mm) == pytest.approx((6000, -20), abs=5)


def test_the_picture_shows_the_profile_as_it_was_surveyed(line):
    found = tb.identify(replace(line, deformations=[D(6000, 500, 200)]).level, min_score=2)
    profile = found.plot_event(0).lines[0]
    assert profile.get_label() == "surveyed profile" and np.ptp(profile.get_ydata()) > 180


def test_the_real_survey_is_read_as_its_profile_shows(shared):
    found = tb.identify(tb.read_level(shared / "measured/beijing_tianjin_trolley.txt"))
    known = [(35_328, "dip", -22), (58_164, "step", -50), (12_569, "step", -220), (13_908, "dip", -200)]
    for position_m, shape, size_mm in [*known, (45_063, "dip", -34)]:
        (event,) = found.table.query(f"start_m - 20 < {position_m} < end_m + 20").itertuples()
        assert event.shape == shape and event.size_mm == pytest.approx(size_mm, rel=0.15)
    assert found.table.query("abs(centre_m - 18378) < 50")["shape"].tolist() == ["dip"]
    assert len(found.joins) == 3 and abs(found.joins["position_m"] - 12_836).min() < 3


def bump(x, centre_m, length_m):
    return D(centre_m, length_m, 1, "heave").profile_mm(x)


def test_a_trough_is_found_across_a_gap_and_may_run_past_the_end(line):
    x, level_mm = line.level.position_m, line.level.level_mm
    level_mm = level_mm - 500 * bump(x, 3000, 900) - 300 * bump(x, 11_800, 600)
    table = clear_events(tb.Level(x, np.where(abs(x - 3100) < 8, np.nan, level_mm)))
    assert table.query("abs(centre_m - 3000) < 300")["size_mm"].min() < -400


def test_shapes_that_are_no_cosines_keep_their_sizes(line):
    x, level_mm = line.level.position_m, line.level.level_mm
    level_mm = level_mm - 200 * np.exp(-(((x - 3000) / 30) ** 2) / 2) + D(8000, 20, -50, "step").profile_mm(x)
    table = clear_events(tb.Level(x, level_mm)).nlargest(2, "score").sort_values("centre_m")
    np.testing.assert_allclose(table["size_mm"], [-200, -50], rtol=0.15)


@pytest.mark.parametrize("length_m", [40, 80])
def test_a_dip_drawn_with_no_noise(length_m):
    x = np.arange(0, 5000, 0.25)
    (event,) = tb.identify(tb.Level(x, -20 * bump(x, 2500, length_m))).table.itertuples()
    assert event.shape == "dip" and event.size_mm == pytest.approx(-20, rel=0.1)


def test_samples_10_m_apart_are_no_chord():
    level = tb.simulate_line(5, deformations=[D(2000, 80, 25)]).level
    table = tb.identify(tb.Level(level.position_m[::40], level.level_mm[::40])).table
    assert abs(table["centre_m"] - 2000).min() < 10
