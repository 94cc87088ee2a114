import importlib.util
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tests.field.detection.trials import INSTRUMENTS, planted_on, size_scores, trial

import trackbed as tb
from trackbed.matching import vertical_curves, within
from trackbed.metrics import whole_line


@pytest.fixture(scope="module")
def quiet():
    return tb.simulate_line(30, 11, deformations=0)


def reports_near_curves(level, ledger):
    curves = vertical_curves(ledger)
    reach = curves.assign(start_m=curves["start_m"] - 250, end_m=curves["end_m"] + 250)
    return within(tb.identify(level, ledger).table["centre_m"], reach).sum()


def scores(instruments, **line):
    each = [trial(900 + seed, instrument, 250, **line) for seed, instrument in enumerate(instruments)]
    tables = [(tb.identify(level, ledger).table, truth) for level, ledger, truth in each]
    return pd.DataFrame(
        [whole_line(table, truth, 250) | size_scores(table, truth) for table, truth in tables]
    ).mean()


def test_whole_lines_from_several_instruments():
    score = scores(INSTRUMENTS.values())
    assert score["found"] >= 0.9 and score["false_alarms_per_100km"] <= 2 and score["right_type"] >= 0.95
    assert score["right_shape"] >= 0.9 and score["size_error"] <= 0.15 and 0.8 <= score["covered"] <= 0.97


def test_a_line_twice_as_rough_makes_few_false_alarms():
    assert (
        scores([tb.Instrument(order=2), tb.Instrument(130, "fir")], roughness=2)["false_alarms_per_100km"]
        <= 4
    )


def test_no_curve_is_invented_in_a_record_that_holds_none(quiet):
    assert reports_near_curves(quiet.survey(instrument=tb.Instrument(None)), quiet.ledger) == 0


@pytest.mark.parametrize("offset_m", [0, 6, -35])
def test_curves_make_no_reports_even_off_their_chainage(quiet, offset_m):
    assert len(tb.identify(quiet.level).table) >= 4
    assert reports_near_curves(quiet.survey(offset_m=offset_m), quiet.ledger) == 0


@pytest.mark.parametrize("radius_m", [5_000, 150_000])
def test_tight_and_very_long_curves_make_no_reports(quiet, radius_m):
    ledger = tb.Ledger(quiet.ledger.structures, quiet.ledger.gradients.assign(radius_m=radius_m))
    assert reports_near_curves(replace(quiet, ledger=ledger).level, ledger) == 0


@pytest.mark.parametrize("size_mm", [12, 30])
def test_a_dip_in_each_curve_gives_one_report(quiet, size_mm):
    curves = quiet.truth
    centres_m = curves["start_m"] + np.linspace(0, 1, len(curves)) * curves["length_m"]
    line = replace(quiet, deformations=[tb.Deformation(each, 70, size_mm) for each in centres_m])
    table = tb.identify(line.level, line.ledger, min_score=1).table
    np.testing.assert_allclose(table["centre_m"], centres_m, atol=35)
    assert "vertical_curve" not in set(table["type"])


def test_spikes_dropouts_turnouts_and_camber_make_no_reports(quiet):
    level = quiet.survey(instrument=tb.Instrument(spikes_per_100km=300, dropouts_per_100km=30))
    assert tb.identify(level, quiet.ledger, min_score=1).table.empty


@settings(max_examples=12)
@given(
    st.sampled_from(["dip", "heave", "step"]),
    st.floats(50, 110),
    st.floats(25, 150),
    st.floats(12_000, 13_000),
)
def test_a_large_event_gives_one_report_with_its_shape(quiet, shape, length_m, size_mm, centre_m):
    line = replace(quiet, deformations=[tb.Deformation(centre_m, length_m, size_mm, shape)])
    assume(shape != "step" or size_mm > length_m / 1.5)  # a gentler step leaves next to no trace
    (event,) = (
        tb.identify(line.level, line.ledger).table.query("abs(centre_m - @centre_m) < 2000").itertuples()
    )
    assert event.shape == shape and abs(event.centre_m - centre_m) < 10
    assert event.length_m == pytest.approx(length_m, rel=0.3)
    (peak_mm,) = line.truth.query("type != 'vertical_curve'")["peak_mm"]
    assert abs(event.amplitude_mm) == pytest.approx(peak_mm, abs=1.2, rel=0.15)


@pytest.mark.parametrize("length_km", [0.7, 1.5])
def test_a_dip_that_fills_a_short_record_is_found(length_km):
    line = tb.simulate_line(length_km, 1, deformations=[tb.Deformation(500 * length_km, 80, 20)])
    assert len(tb.identify(line.level, waveband_m=120).table) == 1


def test_the_independent_line_by_its_own_scorer(shared):
    spec = importlib.util.spec_from_file_location("score_line", shared / "checks/score_line.py")
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    folder = shared / "scored/line"
    ledger = tb.read_ledger(folder / "structures.csv", folder / "gradients.csv")
    table, truth = (
        tb.identify(tb.read_level(folder / "level.csv.gz"), ledger).table,
        pd.read_csv(folder / "truth.csv"),
    )
    theirs = scorer.score(table, truth, 300)
    assert (
        theirs["recall"] >= 0.93 and theirs["false_alarms_per_100km"] <= 2 and theirs["type_accuracy"] >= 0.95
    )
    ours = whole_line(table, truth, 300)
    assert list(ours.values()) == pytest.approx(
        [theirs[k] for k in ("recall", "false_alarms_per_100km", "type_accuracy")]
    )


def test_deformations_planted_in_real_track(shared):
    survey = tb.read_level(shared / "measured/beijing_tianjin_trolley.txt")
    short = tb.identify(survey).table.query("length_m < 160")  # the threshold cannot see the others
    assert len(short) <= len(tb.identify(survey, method="threshold", min_score=1.2).table)
    planted = [planted_on(survey, seed) for seed in range(12)]
    assert (
        np.mean([whole_line(tb.identify(level).table, truth, 1)["found"] for level, truth in planted]) >= 0.9
    )


@pytest.mark.parametrize("noise_mm", [0, 0.05])
def test_a_dip_on_impossibly_smooth_track_gives_one_report(noise_mm):
    x = np.arange(0, 5000, 0.25)
    level_mm = tb.Deformation(2500, 80, 20).profile_mm(x) + np.random.default_rng(0).normal(
        0, noise_mm, len(x)
    )
    assert list(tb.identify(tb.Level(x, level_mm)).table["centre_m"].round(-1)) == [2500]


def test_two_dips_100_m_apart_are_two_dips(quiet):
    dips = [tb.Deformation(centre_m, 50, 15) for centre_m in (7000, 7100)]
    table = tb.identify(replace(quiet, deformations=dips).level, quiet.ledger, min_score=2).table
    np.testing.assert_allclose(table[["centre_m", "size_mm"]], [[7000, -15], [7100, -15]], atol=4)


def test_a_trough_in_a_channel_is_no_pair_of_heaves(quiet):
    line = replace(quiet, deformations=[tb.Deformation(7000, 250, 100)])
    assert list(tb.identify(line.level, line.ledger, min_score=2).table["shape"]) == ["dip"]
