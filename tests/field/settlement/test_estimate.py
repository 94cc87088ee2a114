import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal
from tests.rides import rows, service_ride

import trackbed as tb
from trackbed.cli import main
from trackbed.field.settlement.car import bounce_hz

DIPS = [tb.Dip(700, 50, 40), tb.Dip(1500, 80, 65), tb.Dip(2300, 30, 25), tb.Dip(3200, 60, 50)]
KIND = {"slopes": False, "longest_wave_m": 120}  # so that the fault under test is the only hard thing


@pytest.fixture(scope="module")
def run():
    return tb.simulate_ride(4000, dips=DIPS, passengers=120, seed=100, **KIND)


def with_acceleration(ride, values):
    return replace(ride, acceleration_m_s2=values)


def at(result, position_m):
    return np.interp(position_m, result.table["position_m"], result.table["settlement_mm"])


def shaded(result):
    (spans,) = (each for each in result.plot().collections if each.get_label() == "Not judged")
    return spans.get_paths()


@pytest.mark.parametrize(
    ("name", "slopes", "least_r2"),
    [("service_ride", True, 0.88), ("service_ride", False, 0.8), ("ride", False, 0.95)],
)
def test_the_command_meets_its_targets_on_the_independent_rides(shared, tmp_path, name, slopes, least_r2):
    folder = shared / "scored" / name
    options = ["--gradients", str(folder / "gradients.csv")] * slopes
    assert main(["settlement", str(folder / "ride.csv.gz"), *options, "--out", str(tmp_path)]) == 0
    check = [
        sys.executable,
        shared / "checks/score_ride.py",
        tmp_path / "settlement.csv",
        folder / "truth.csv.gz",
    ]
    pairs = (each.split("=") for each in subprocess.check_output(check, text=True).split())
    scores = {name: float(value) for name, value in pairs}
    assert (
        scores["r2"] > least_r2 and scores["invented_dips_per_10km"] <= 0.5 and scores["band_coverage"] > 0.85
    )


def test_simulated_service_rides_with_their_slopes_and_without():
    runs = [service_ride(seed, odd_share=0) for seed in range(101, 105)]
    for slopes, least_r2 in (True, 0.8), (False, 0.7):
        results = [tb.estimate_settlement(run.ride, ledger=run.ledger if slopes else None) for run in runs]
        scores = pd.DataFrame(run.score(each.table) for run, each in zip(runs, results, strict=True)).mean()
        assert (
            scores["r2"] > least_r2
            and scores["invented_dips"] <= 1.25
            and 0.8 < scores["band_coverage"] < 0.96
        )
    for run, result in zip(runs, results, strict=True):
        assert result.legs["passengers"].mean() == pytest.approx(run.passengers, abs=60)
        assert result.table["settlement_mm"].notna().mean() > 0.95


@pytest.mark.parametrize("tilt_degrees", [-3, 2])
def test_slopes_and_a_tilted_sensor_make_no_dips_on_sound_track(tilt_degrees):
    run = service_ride(102, 15_000, dips=[], tilt_degrees=tilt_degrees)
    result = tb.estimate_settlement(run.ride)
    assert result.table["settlement_mm"].abs().max() < 15
    tilt = float(re.search(r"tilt: (\S+)", repr(result))[1])
    assert tilt == pytest.approx(abs(tilt_degrees), abs=0.15)


@pytest.mark.parametrize("sensor_m", [0, 7])
def test_a_car_that_nobody_has_described(sensor_m):
    coach = tb.Vehicle(34_000, 100, secondary_stiffness_N_m=5e5, length_m=22, bogie_centres_m=15.7)
    level = tb.simulate_ride(8000, dips=DIPS, seed=105).level
    result = tb.estimate_settlement(
        tb.ride_over(level, 25 + 3 * np.sin(level.position_m / 500), coach, sensor_m=sensor_m)
    )
    assert "taken from the ride" in repr(result)
    found = result.dips.nlargest(4, "score").sort_values("centre_m")
    np.testing.assert_allclose(
        found[["centre_m", "depth_mm"]], [(d.centre_m, d.depth_mm) for d in DIPS], atol=14
    )
    if not sensor_m:
        assert result.vehicle.bogie_centres_m == pytest.approx(15.7, abs=0.3)
        assert bounce_hz(result.vehicle) == pytest.approx(bounce_hz(coach), rel=0.07)


@pytest.mark.parametrize("length_m", [100, 200])
def test_a_300_mm_dip_is_no_curve(length_m):
    run = tb.simulate_ride(4000, dips=[tb.Dip(2000, length_m, 300)], seed=108)
    assert at(tb.estimate_settlement(run.ride), 2000) == pytest.approx(300, rel=0.2)


@pytest.mark.parametrize("curve_m", [200, 600])
def test_the_cant_of_a_curve_is_no_dip(curve_m):
    level = tb.simulate_ride(6000, dips=[], roughness=0.5, seed=108).level
    x, corners_m = level.position_m, 3000 + np.array([-80, 0, curve_m, curve_m + 80])
    cant = np.interp(x, corners_m, [0, 0.08, 0.08, 0])  # 120 mm, by which the outer rail is raised
    ride = tb.ride_over(tb.Level(x, level.level_mm + 750 * cant), 25)
    cant = np.interp(ride.position_m, x, cant)
    pressed = 25**2 / 450 * cant / 0.08 * np.sin(cant) + 9.81 * (np.cos(cant) - 1)
    result = tb.estimate_settlement(with_acceleration(ride, ride.acceleration_m_s2 + pressed))
    assert result.table["settlement_mm"].abs().max() < 15


def test_dips_are_listed_and_the_answer_repeats(run):
    result = tb.estimate_settlement(run.ride)
    for name, tolerance in {"centre_m": 4, "depth_mm": 12, "length_m": 12}.items():
        assert list(result.dips[name]) == pytest.approx([getattr(dip, name) for dip in DIPS], abs=tolerance)
    assert "metro B" in repr(result) and "centre_m" in result._repr_html_() and result.unjudged.empty
    assert result.plot().yaxis_inverted()
    assert result.table.equals(tb.estimate_settlement(run.ride).table)


@pytest.mark.parametrize("longest_wave_m", [50, 120, 300])
def test_nothing_deep_is_claimed_on_sound_track(longest_wave_m):
    ride = tb.simulate_ride(10_000, dips=[], longest_wave_m=longest_wave_m, seed=102).ride
    assert tb.estimate_settlement(ride).table["settlement_mm"].abs().max() < 20


@pytest.mark.parametrize("name", ["smooth_20_40_40", "smooth_32_20_20", "rough_25_40_20"])
def test_the_independent_simulators_short_runs(shared, name):
    result = tb.estimate_settlement(tb.read_ride(shared / "reference" / f"{name}.csv.gz"))
    (dip,) = result.dips.itertuples()
    assert dip.centre_m == pytest.approx(180, abs=3)
    assert dip.depth_mm == pytest.approx(int(name[-2:]), abs=5 if "rough" in name else 1.5)


def test_a_short_run_on_flexible_track():
    (dip,) = tb.estimate_settlement(tb.simulate(25.0, [tb.Dip(180, 60, 45)]).ride).dips.itertuples()
    assert (dip.centre_m, dip.length_m, dip.depth_mm) == pytest.approx((180, 60, 45), rel=0.05)


@pytest.mark.parametrize(("rate_hz", "jitter"), [(20, 0), (50, 0.3), (2000, 0), (500, 0.4)])
def test_any_rate_with_uneven_stamps_gravity_and_drift(rate_hz, jitter):
    run = tb.simulate_ride(4000, dips=DIPS, rate_hz=2000, seed=100, **KIND)
    every, rng = 2000 // rate_hz, np.random.default_rng(0)
    picks = np.arange(every, len(run.ride.time_s) - every, every)
    ride = rows(run.ride, picks + np.round(rng.uniform(-jitter, jitter, len(picks)) * every).astype(int))
    ride = with_acceleration(ride, ride.acceleration_m_s2 + 9.81 + 2e-4 * ride.time_s)
    result = tb.estimate_settlement(ride)
    assert run.score(result.table)["r2"] > 0.97 and result.unjudged.empty


def test_a_ride_against_the_chainage_is_the_mirror_image(run):
    forward = tb.estimate_settlement(run.ride)
    back = tb.estimate_settlement(replace(run.ride, position_m=9000 - run.ride.position_m))
    assert back.table["position_m"].is_monotonic_increasing
    assert list(9000 - back.dips["centre_m"][::-1]) == pytest.approx(list(forward.dips["centre_m"]), abs=2)


def test_gaps_and_a_stuck_sensor_are_nan_and_listed_and_a_stop_is_judged():
    run = tb.simulate_ride(4000, dips=DIPS, stops_m=[1100], seed=103, **KIND)
    x, values = run.ride.position_m, run.ride.acceleration_m_s2.copy()
    values[(x > 2600) & (x < 2700)], values[(x > 3600) & (x < 3650)] = np.nan, 0
    values[np.searchsorted(x, 400)] = 6  # a glitch is left out, and needs no gap
    result = tb.estimate_settlement(rows(with_acceleration(run.ride, values), (x < 1850) | (x > 2000)))
    assert list(result.unjudged["reason"]) == ["gap in the record"] * 3
    assert list(result.unjudged["start_m"]) == pytest.approx([1850, 2600, 3600], abs=6)
    assert np.isnan(at(result, [1900, 2650, 3620])).all()
    assert list(result.dips.query("score > 5")["centre_m"]) == pytest.approx([700, 1500, 3200], abs=5)
    assert "gap in the record" in repr(result) and len(result.legs) == 2
    assert len(shaded(result)) == 3


def test_a_crawl_is_never_called_sound():
    result = tb.estimate_settlement(tb.simulate_ride(400, 2.0).ride)
    assert result.table.iloc[:, 1:].isna().all(axis=None) and result.dips.empty
    assert list(result.unjudged["reason"]) == ["too slow"] and len(shaded(result)) == 1


def test_a_noisy_sensor_needs_more_speed():
    quiet, noisy = (tb.simulate_ride(700, 7.0, noise_m_s2=noise).ride for noise in (0.005, 0.06))
    assert tb.estimate_settlement(quiet).unjudged.empty
    assert tb.estimate_settlement(noisy).table["settlement_mm"].isna().all()


def test_a_heave_is_negative():
    run = tb.simulate_ride(4000, dips=[tb.Dip(800, 50, 40), tb.Dip(3200, 50, -40)], seed=104, **KIND)
    assert list(tb.estimate_settlement(run.ride).dips["depth_mm"]) == pytest.approx([40, -40], abs=10)


def test_the_real_phone_ride(shared, tmp_path):
    assert main(["settlement", str(shared / "measured/phone_ride"), "--out", str(tmp_path)]) == 0
    table, dips = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("settlement", "dips"))
    assert 15_000 < table["position_m"].max() < 16_000 and table["settlement_mm"].notna().mean() > 0.9
    assert table["settlement_mm"].abs().max() < 100 and dips["depth_mm"].abs().max() < 100
    assert dips["latitude"].between(52.1, 52.4).all() and dips["longitude"].is_unique


@pytest.mark.parametrize("order", [2, 4])
def test_a_logger_with_a_high_pass_is_refused(run, order):
    cut = signal.sosfilt(signal.butter(order, 0.4, "high", fs=100, output="sos"), run.ride.acceleration_m_s2)
    with pytest.raises(tb.InputError, match="high-pass"):
        tb.estimate_settlement(with_acceleration(run.ride, cut))


def test_one_tilted_axis_is_refused(run):
    with pytest.raises(tb.InputError, match="tilted 45 degrees.*three axes"):
        tb.estimate_settlement(with_acceleration(run.ride, (run.ride.acceleration_m_s2 + 9.81) / 2**0.5))


def test_a_ride_out_and_back_is_refused(run):
    level_mm = np.r_[run.level.level_mm, run.level.level_mm[-2::-1]]
    ride = tb.ride_over(tb.Level(0.25 * np.arange(len(level_mm)), level_mm), 22, stops_m=[2000, 4000])
    with pytest.raises(tb.InputError, match="runs back over the same track"):
        tb.estimate_settlement(tb.Ride(ride.time_s, None, ride.speed_m_s, ride.acceleration_m_s2))


def test_another_vehicle_is_used_and_named():
    coach = tb.Vehicle(empty_body_kg=40_000, secondary_stiffness_N_m=5e5, length_m=25, bogie_centres_m=17.5)
    run = tb.simulate_ride(4000, (50, 60), DIPS, vehicle=coach, seed=105, **KIND)
    result = tb.estimate_settlement(run.ride, coach, passengers=run.passengers)
    assert run.score(result.table)["r2"] > 0.97
    assert (
        result.vehicle.empty_body_kg == 40_000
        and "given car" in repr(result)
        and not result.legs["estimated"].any()
    )


def axle_box(run):
    height_m = np.interp(run.ride.position_m, run.level.position_m, run.level.level_mm / 1000)
    return np.gradient(np.gradient(height_m, run.ride.time_s), run.ride.time_s)


WRONG = {
    "g": lambda run: run.ride.acceleration_m_s2 / 9.81,
    "g with gravity": lambda run: run.ride.acceleration_m_s2 / 9.81 + 1,
    "cm/s^2": lambda run: run.ride.acceleration_m_s2 * 100,
    "ft/s^2": lambda run: run.ride.acceleration_m_s2 * 3.28,
    "converted twice": lambda run: run.ride.acceleration_m_s2 * 9.81,
    "upside down": lambda run: -run.ride.acceleration_m_s2,
    "noise": lambda run: np.random.default_rng(0).normal(0, 0.1, len(run.ride.time_s)),
    "dead sensor": lambda run: np.random.default_rng(0).normal(9.81, 0.005, len(run.ride.time_s)),
    "axle box": axle_box,
}


@pytest.mark.parametrize("fault", WRONG)
def test_acceleration_that_the_car_could_not_produce_points_to_calibrate(run, fault):
    with pytest.raises(tb.InputError, match="calibrate"):
        tb.estimate_settlement(with_acceleration(run.ride, WRONG[fault](run)))


def test_a_speed_in_km_h_is_refused(run):
    with pytest.raises(tb.InputError, match="unit of its speed"):
        tb.estimate_settlement(
            tb.Ride(run.ride.time_s, 3.6 * run.ride.position_m, None, run.ride.acceleration_m_s2)
        )


def test_very_smooth_track_must_be_declared():
    run = tb.simulate_ride(4000, dips=DIPS, roughness=0.1, noise_m_s2=0.002, seed=106, **KIND)
    with pytest.raises(tb.InputError, match="smooth_track"):
        tb.estimate_settlement(run.ride)
    assert run.score(tb.estimate_settlement(run.ride, smooth_track=True).table)["r2"] > 0.99
    with_gravity = with_acceleration(run.ride, run.ride.acceleration_m_s2 + 9.81)
    assert run.score(tb.estimate_settlement(with_gravity).table)["r2"] > 0.99


def test_other_bad_input(run):
    ride = run.ride
    for bad, message in [
        (rows(ride, slice(None, None, 10)), "samples a second"),
        (rows(ride, slice(100)), "must cover"),
        (with_acceleration(ride, 0 * ride.time_s), "never changes"),
        (with_acceleration(ride, np.nan * ride.time_s), "never changes"),
        ("ride.csv", "read_ride"),
    ]:
        with pytest.raises(tb.InputError, match=message):
            tb.estimate_settlement(bad)


@settings(max_examples=25)
@given(st.floats(100, 1500), st.floats(4, 33), st.floats(0, 320), st.integers(0, 999), st.floats(0, 1))
def test_any_true_ride_is_accepted_and_nan_is_exactly_what_is_listed(
    length_m, speed, passengers, seed, gap_at
):
    ride = tb.simulate_ride(length_m, speed, passengers=passengers, seed=seed).ride
    result = tb.estimate_settlement(
        with_acceleration(
            ride, np.where(abs(ride.position_m - gap_at * length_m) < 15, np.nan, ride.acceleration_m_s2)
        )
    )
    x, settled, lower, upper = result.table.to_numpy().T
    listed = np.zeros(len(x), bool)
    for each in result.unjudged.itertuples():
        listed |= (each.start_m <= x) & (x <= each.end_m)
    assert np.array_equal(np.isnan(settled), listed) and listed.any()
    assert ((lower <= settled) & (settled <= upper))[~listed].all()


def test_the_command_writes_its_files_or_nothing(run, tmp_path, capsys):
    table = pd.DataFrame(
        {name: getattr(run.ride, name) for name in ("time_s", "position_m", "acceleration_m_s2")}
    )
    table.to_csv(tmp_path / "ride.csv", index=False)
    command = ["settlement", str(tmp_path / "ride.csv"), "--out", str(tmp_path / "out")]
    assert main([*command, "--vehicle", "colour", "3"]) == 2
    assert main([*command, "--vehicle", "secondary_stiffness_N_m", "-1"]) == 2
    assert "more than 0" in capsys.readouterr().err and not (tmp_path / "out").exists()
    assert main(command) == 0
    assert {each.name for each in (tmp_path / "out").glob("[!.]*")} == {
        "settlement.csv",
        "dips.csv",
        "unjudged.csv",
        "settlement.png",
    }
    assert len(pd.read_csv(tmp_path / "out" / "dips.csv")) == len(DIPS)


@pytest.mark.parametrize("factors", [0.6, 2, np.nan, [1, np.nan], [1, 1, 2]])
def test_wrong_or_missing_radii_make_no_dips(factors):
    run = tb.simulate_ride(6000, 22, [], seed=0)
    slopes = run.ledger.gradients
    ledger = tb.Ledger(
        pd.DataFrame(), slopes.assign(radius_m=slopes["radius_m"] * np.resize(factors, len(slopes)))
    )
    result = tb.estimate_settlement(run.ride, ledger=ledger)
    assert result.table["settlement_mm"].abs().max() < 15
