import numpy as np
import pandas as pd
import pytest

import trackbed as tb


@pytest.mark.parametrize("name", ["smooth_20_40_40", "smooth_32_20_20"])
def test_a_ride_on_rigid_track_follows_the_independent_simulator(shared, name):
    speed, length, depth = map(float, name.split("_")[1:])
    reference = pd.read_csv(shared / "reference" / f"{name}.csv.gz").query("position_m > 60")
    x = np.arange(0, 400, 0.25)
    ride = tb.ride_over(tb.Level(x, -tb.Dip(180, length, depth).settlement_mm(x)), speed, rate_hz=400)
    true = reference["acceleration_m_s2"]
    error = np.interp(reference["position_m"], ride.position_m, ride.acceleration_m_s2) - true
    assert error.abs().max() < 0.025 * true.abs().max()


def test_a_long_wave_gives_speed_squared_times_curvature_wherever_the_sensor_is():
    x = np.arange(0, 6000, 0.25)
    for sensor_m in (0, 6):
        ride = tb.ride_over(tb.Level(x, 100 * np.sin(2 * np.pi * x / 1000)), 20.0, sensor_m=sensor_m)
        expected = -0.1 * (2 * np.pi * 20 / 1000) ** 2 * np.sin(2 * np.pi * ride.position_m / 1000)
        assert ride.acceleration_m_s2[2000:-2000] == pytest.approx(expected[2000:-2000], abs=1e-5)


def test_a_train_stands_at_its_stops_and_a_seed_repeats():
    first, second = (tb.simulate_ride(2000, stops_m=[900], seed=4).ride for _ in range(2))
    standing = first.speed_m_s < 0.01
    assert np.ptp(first.time_s[standing]) == pytest.approx(20, abs=0.5)
    assert first.position_m[standing] == pytest.approx(900, abs=0.3)
    assert np.array_equal(first.acceleration_m_s2, second.acceleration_m_s2)


def test_the_score_counts_an_invented_dip_and_a_wrong_depth():
    run = tb.simulate_ride(2000, dips=[tb.Dip(600, 50, 30)])
    x = run.level.position_m
    guess = 0.9 * run.settlement_mm + tb.Dip(1400, 40, 11).settlement_mm(x)
    scores = run.score(pd.DataFrame({"position_m": x, "settlement_mm": guess}))
    assert (scores["invented_dips"], scores["median_depth_error_mm"]) == (1, pytest.approx(3))


def test_the_inspection_car_has_the_faults_of_a_real_record():
    ride, level = tb.simulate_inspection_car()
    km_h = 3.6 * ride.speed_m_s
    assert km_h == pytest.approx(km_h.round()) and km_h.max() == pytest.approx(89)
    assert km_h[ride.position_m < 2800].max() < 77
    assert np.diff(ride.position_m).max() == pytest.approx(13, abs=0.6)
    assert len(np.unique(ride.acceleration_m_s2)) < 50
    assert np.isnan(level.level_mm).any()


@pytest.mark.parametrize("options", [{"length_m": 1e9}, {"speed_m_s": 0}, {"noise_m_s2": -1}, {"rate_hz": 0}])
def test_impossible_settings_are_refused(options):
    with pytest.raises(tb.InputError):
        tb.simulate_ride(**{"length_m": 200} | options)
