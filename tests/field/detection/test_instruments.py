"""One line through the instruments that people have."""

import numpy as np
import pytest
from scipy import signal
from tests.field.detection.trials import CHINESE_TRAIN, as_table, european_table, size_scores

import trackbed as tb
from trackbed.metrics import whole_line

LENGTH_KM = 120


@pytest.fixture(scope="module")
def line():
    return tb.simulate_line(LENGTH_KM, 31, deformations=0.55)


def check(found, line):
    """It must do about as well as the usual channel does on this line."""
    least = whole_line(tb.identify(line.level, line.ledger).table, line.truth, LENGTH_KM)["found"] - 0.07
    scores = whole_line(found.table, line.truth, LENGTH_KM) | size_scores(found.table, line.truth)
    assert scores["found"] >= max(least, 0.8) and scores["false_alarms_per_100km"] <= 3.5
    assert scores["right_shape"] >= 0.85 and scores["size_error"] <= 0.15 and scores["offset_m"] <= 8
    assert scores["covered"] >= 0.78


def test_the_chinese_trains(line):
    at_120, at_150 = CHINESE_TRAIN.gain(1 / np.array([120, 150]))
    assert 0.73 < at_120 < 0.81 and 0.45 < at_150 < 0.56
    check(tb.identify(line.survey(instrument=CHINESE_TRAIN), line.ledger), line)


def test_d1_d2_and_d3_for_each_rail(line):
    check(tb.identify(tb.read_level(european_table(line)), line.ledger), line)


@pytest.mark.parametrize("chord_m", [10, 20, 60])
def test_a_chord_worked_out_by_hand(line, chord_m):
    half, profile_mm = round(2 * chord_m), line.profile_mm(design=True)
    offset_mm = profile_mm - (np.roll(profile_mm, half) + np.roll(profile_mm, -half)) / 2
    level = tb.Level(line.position_m, offset_mm.round(2)).between(0, line.level.position_m[-1])
    simulated = line.survey(instrument=tb.Instrument(None, chord_m=chord_m, noise_mm=0))
    np.testing.assert_allclose(simulated.level_mm, level.level_mm, atol=0.02)
    check(tb.identify(tb.read_level(as_table(level), chord_m=chord_m), line.ledger), line)
    with pytest.raises(tb.InputError, match="chord_m="):
        tb.identify(level, line.ledger)


@pytest.mark.parametrize(("way", "name"), [(1, "up"), (-1, "down")])
def test_a_filter_that_scipy_ran_one_way(line, way, name):
    sections = signal.butter(4, 1 / 120, "high", fs=4, output="sos")
    profile_mm = line.profile_mm(design=True)[::way]
    level_mm = signal.sosfilt(sections, profile_mm - profile_mm[0])[::way]
    level = tb.Level(line.position_m, level_mm).between(0, line.level.position_m[-1])
    simulated = line.survey(instrument=tb.Instrument(120, f"causal_{name}", noise_mm=0))
    assert np.std(simulated.level_mm - level.level_mm) < 0.1
    found = tb.identify(level, line.ledger)
    check(found, line)
    assert f"run {name} the chainage" in repr(found) and "moved" not in repr(found)
    stated = tb.identify(level, causal=name).table
    assert size_scores(stated, line.truth)["offset_m"] <= 8


@pytest.mark.parametrize("waveband_m", [None, 120])
@pytest.mark.parametrize("band_m", [(3, 25), (25, 70), (1.5, 42), (1.5, 70)])
def test_d2_or_less_is_never_all_clear(line, band_m, waveband_m):
    level = line.survey(instrument=tb.Instrument(band_m[1], shortest_m=band_m[0])).between(0, 10_000)
    with pytest.raises(tb.InputError, match="D3.*chord_m=.*evolve"):
        tb.identify(level, line.ledger, waveband_m=waveband_m)


def test_d3_alone_is_refused(line):
    with pytest.raises(tb.InputError, match="D1 and D2"):
        tb.identify(line.survey(instrument=tb.Instrument(150, shortest_m=70)))


@pytest.mark.parametrize("length_km", [1, 2])
def test_a_piece_cut_out_around_a_large_dip_is_judged(length_km):
    for seed in range(8):
        line = tb.simulate_line(length_km, seed, deformations=[tb.Deformation(500 * length_km, 50, 30)])
        best = tb.identify(line.level, line.ledger).table.nlargest(1, "score").iloc[0]
        assert best["size_mm"] == pytest.approx(-30, rel=0.3)
