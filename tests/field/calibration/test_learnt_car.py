from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.rides import judge, korea, rows

import trackbed as tb
from trackbed import filters


@pytest.fixture(scope="module")
def metro():
    run = tb.simulate_ride(5000, dips=[], longest_wave_m=120, slopes=False, seed=100)
    return run.ride, run.level, tb.calibrate(run.ride, run.level.between(0, 3000))


def test_the_last_km_of_the_korean_pair(shared):
    ride, level = korea(shared)
    car = tb.calibrate(rows(ride, ride.position_m < 2000), level)
    score, covered = judge(car.predict(rows(ride, ride.position_m >= 2000)), level.between(2000, 3000))
    assert score > 0.99 and 0.8 < covered < 0.97


def test_inspection_cars_at_speeds_above_those_learnt():
    scores = []
    for seed in (100, 101, 102):
        ride, level = tb.simulate_inspection_car(seed)
        predicted = tb.calibrate(ride, level.between(0, 2800)).predict(ride)
        scores.append(judge(predicted, level.between(2800, 4000)))
        assert predicted.unjudged["start_m"].between(650, 705).all() and len(predicted.unjudged) == 1
    score, covered = np.transpose(scores)
    assert score.min() > 0.88 and 0.83 < covered.mean() < 0.96


def test_the_held_out_score_foretells_new_track(metro):
    ride, level, car = metro
    predicted = car.predict(ride)
    score, covered = judge(predicted, level.between(3000, 5000))
    assert score > 0.95 and 0.85 < covered < 0.97
    assert car.table["r2"][0] == pytest.approx(score, abs=0.03)
    assert "D3, 70-150 m" in repr(car) and "D3, 70-150 m" in predicted._repr_html_()
    assert [each.get_label() for each in car.plot().lines] == ["Measured", "Held-out error"]
    assert np.nanmax(predicted.plot().lines[0].get_ydata()) == predicted.table["level_mm"].max()
    assert 20 < car.filter_length_m < 550


@settings(max_examples=3)
@given(st.sampled_from([-1e3, 0.102, -1.0]), st.floats(-50, 50), st.sampled_from([1, -1]))
def test_gain_sign_gravity_offset_and_direction_do_not_matter(metro, gain, offset_m, way):
    ride, level, plain = metro
    ride = replace(
        ride, position_m=way * ride.position_m, acceleration_m_s2=gain * (ride.acceleration_m_s2 + 9.81)
    )
    first, rest = (
        tb.Level(way * part.position_m + offset_m, part.level_mm)
        for part in (level.between(0, 3000), level.between(3000, 5000))
    )
    car = tb.calibrate(ride, first)
    assert car.offset_m == pytest.approx(offset_m + way * plain.offset_m, abs=1)
    assert judge(car.predict(ride), rest)[0] > 0.95


def test_a_waveband_that_the_level_lacks_gets_no_score(metro):
    ride, level, _ = metro
    scores = tb.calibrate(ride, filters.waveband(level, 30).between(0, 2000)).table["r2"]
    assert scores[1] > 0.8 and np.isnan(scores[3])


def test_a_survey_with_hills_is_brought_to_a_waveband(metro):
    ride, level, _ = metro
    car = tb.calibrate(
        ride, tb.Level(level.position_m, level.level_mm + 900 * np.sin(level.position_m / 700))
    )
    assert "unfiltered" in repr(car) and car.table["r2"][0] > 0.9


def test_speeds_far_from_those_learnt_are_not_judged(metro):
    _, level, car = metro
    predicted = car.predict(tb.ride_over(level, np.interp(level.position_m, [0, 5000], [5, 60])))
    assert list(predicted.unjudged["reason"]) == ["too slow", "too fast"]
    assert np.isnan(predicted.level.level_mm[[100, -100]]).all() and "too fast" in repr(predicted)
    with pytest.raises(tb.InputError, match="never within"):
        car.predict(tb.ride_over(level, 80.0))


def test_a_predicted_level_goes_into_identify():
    line = tb.simulate_line(9, seed=3, deformations=[tb.Deformation(7000, 80, -15, "dip")])
    x = line.position_m
    ride = tb.ride_over(
        tb.Level(x, line.profile_mm(design=True)), np.interp(x, [0, 4000, 9000], [30, 40, 35])
    )
    level = tb.calibrate(ride, line.level.between(0, 5000)).predict(ride).level.between(5000, 9000)
    ours, measured = (
        tb.identify(each, line.ledger).table.nlargest(1, "score") for each in (level, line.level)
    )
    assert ours["centre_m"].item() == pytest.approx(7000, abs=10)
    assert ours["amplitude_mm"].item() == pytest.approx(measured["amplitude_mm"].item(), rel=0.1)


def test_bad_input(metro):
    ride, level, car = metro
    for bad, message in [
        (tb.fra6_roughness(2000, seed=9), "does not explain"),
        (tb.Level(level.position_m + 9000, level.level_mm), "share 0 m"),
        (level.between(0, 120), "are needed"),
        (tb.Level(level.position_m, 0 * level.level_mm), "dead channel"),
        (ride, "needs a Level"),
    ]:
        with pytest.raises(tb.InputError, match=message):
            tb.calibrate(ride, bad)
    with pytest.raises(tb.InputError, match="same unit"):
        car.predict(replace(ride, acceleration_m_s2=ride.acceleration_m_s2 / 9.81))
    with pytest.raises(tb.InputError, match="never changes"):
        car.predict(replace(ride, acceleration_m_s2=0 * ride.time_s))


@pytest.mark.parametrize("seed", [1, 2])
def test_another_track_is_refused_even_if_its_roughness_varies(seed):
    ride, level = tb.simulate_inspection_car(seed)[0], tb.simulate_inspection_car(seed + 50)[1]
    smoother = np.where(level.position_m < level.position_m[0] + 1500, 1, 0.3)
    with pytest.raises(tb.InputError, match="does not explain"):
        tb.calibrate(ride, tb.Level(level.position_m, level.level_mm * smoother))
