from dataclasses import FrozenInstanceError, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from tests.simulator.finite_elements import differences, solve

import trackbed as tb

SHORT = tb.Track(length_m=100)


def waves_m(position_m):
    """A dip and some short waves, all starting after 42 m."""
    x = np.asarray(position_m)
    ripple = 0.3 * np.sin(x * 1.9) + 0.08 * np.sin(x * 4.3) + 0.04 * np.sin(x * 6.1)
    fade = np.sin(np.pi / 2 * np.clip((x - 42) / 8, 0, 1)) ** 2
    return (fade * ripple - tb.Dip(68, 20, 10).settlement_mm(x)) / 1000


def level_of(profile_m, start_m=-60, end_m=101):
    position_m = np.arange(start_m, end_m, 0.02)
    return tb.Level(position_m, 1000 * profile_m(position_m))


@pytest.mark.parametrize("name", ["smooth_20_40_40", "smooth_32_20_20", "rough_25_40_20"])
def test_matches_ttb2d(shared, name):
    kind, *numbers = name.split("_")
    reference = pd.read_csv(shared / "reference" / f"{name}.csv.gz")
    roughness = tb.Level(*pd.read_csv(shared / "reference" / "roughness.csv.gz").to_numpy().T)
    case = tb.Case(*map(float, numbers))
    table = tb.simulate(**case.arguments(), roughness=roughness if kind == "rough" else None).table
    assert list(table) == list(reference)
    np.testing.assert_allclose(table.iloc[:, :3], reference.iloc[:, :3], atol=1e-6)
    acceleration, deflection, force = differences(table, reference)
    assert acceleration < 0.001 and deflection < 0.001
    assert kind == "smooth" or force < 0.1


@pytest.mark.parametrize(
    ("vehicle", "track"),
    [
        (tb.Vehicle(), SHORT),
        (
            tb.Vehicle(passengers=0, cars=1, wheelbase_m=1.2, secondary_damping_N_s_m=2e4),
            replace(SHORT, fastener_spacing_m=0.5, fastener_stiffness_N_m=2e7, slab_bending_N_m2=4e7),
        ),
    ],
)
def test_matches_plain_finite_elements(vehicle, track):
    ours = tb.simulate(32, [], level_of(waves_m), vehicle, track).table
    acceleration, deflection, force = differences(ours, solve(32, waves_m, vehicle, track, 0.0005, per_bay=3))
    assert acceleration < 0.002 and deflection < 0.001 and force < 0.03


def test_a_wheel_can_leave_the_rail_and_land():
    dip, vehicle, track = tb.Dip(64, 1, 3), tb.Vehicle(cars=1), tb.Track(length_m=75)
    run = tb.simulate(32, [dip], vehicle=vehicle, track=track)
    plain = solve(32, lambda x: -dip.settlement_mm(x) / 1000, vehicle, track, 0.0002)
    force = run.table["wheel_rail_force_kN"]
    assert force.min() == 0 and run.airborne_s > 0 and "lost touch" in repr(run)
    assert force.max() == pytest.approx(plain["wheel_rail_force_kN"].max(), rel=0.05)
    assert differences(run.table, plain)[0] < 0.02


def test_static_deflection_is_that_of_a_beam_on_an_elastic_foundation():
    track, vehicle = replace(SHORT, foundation_stiffness_N_m2=1e13, slab_bending_N_m2=1e6), tb.Vehicle()
    modulus = track.fastener_stiffness_N_m / track.fastener_spacing_m
    beta = (modulus / (4 * track.rail_bending_N_m2)) ** 0.25
    x = beta * np.array([0, vehicle.wheelbase_m])
    expected = vehicle.axle_load_N * beta / (2 * modulus) * np.sum(np.exp(-x) * (np.cos(x) + np.sin(x)))
    run = tb.simulate(2, track=track, start_m=89)
    assert run.table["rail_displacement_mm"].mean() == pytest.approx(-1000 * expected, rel=0.005)


def test_static_deflection_is_that_of_two_beams():
    track, vehicle = SHORT, tb.Vehicle()

    def compliance(k):
        slab = track.slab_bending_N_m2 * k**4 + track.foundation_stiffness_N_m2
        under = 1 / (1 / slab + track.fastener_spacing_m / track.fastener_stiffness_N_m)
        return 1e9 * (1 + np.cos(k * vehicle.wheelbase_m)) / (track.rail_bending_N_m2 * k**4 + under)

    expected_mm = vehicle.axle_load_N / np.pi * quad(compliance, 0, 40, limit=200)[0] / 1e6
    run = tb.simulate(2, track=track, start_m=89)
    assert run.table["rail_displacement_mm"].mean() == pytest.approx(-expected_mm, rel=0.005)


@pytest.mark.parametrize("wavelength_m", [4, 10, 19, 60])
def test_rigid_track_gives_the_cars_own_response(wavelength_m):
    vehicle = tb.Vehicle(hertz_constant=1e-9)
    rigid = tb.Track(300, rail_inertia_m4=0.1, fastener_stiffness_N_m=1e12, foundation_stiffness_N_m2=1e12)
    wave = level_of(lambda x: 0.001 * np.cos(2 * np.pi * x / wavelength_m), end_m=301)
    table = tb.simulate(20, [], wave, vehicle, rigid).table.iloc[-4000:]
    gain = 0.001 * vehicle.response(1 / wavelength_m, 20)
    expected = np.real(gain * np.exp(2j * np.pi * table["position_m"].to_numpy() / wavelength_m))
    np.testing.assert_allclose(table["acceleration_m_s2"], expected, atol=0.01 * abs(gain))


def test_converges_at_second_order_in_the_time_step():
    runs = [tb.simulate(32, [], level_of(waves_m), track=SHORT, steps_per_ms=n).table for n in (None, 4, 16)]
    default, halved = (differences(table, runs[-1]) for table in runs[:2])
    assert default[0] < 1e-4 and default[2] < 0.01
    assert halved[2] < default[2] / 3


@settings(max_examples=10)
@given(st.floats(5, 40), st.floats(-1e5, 1e5), st.floats(-30, 30), st.integers(0, 2**40))
def test_starts_in_equilibrium_on_any_straight_slope(speed_m_s, height_mm, permille, seed):
    slope = tb.Level([0, 100], [height_mm, height_mm + 100 * permille])
    run = tb.simulate(speed_m_s, [], slope, track=tb.Track(length_m=60), seed=seed)
    force = run.table["wheel_rail_force_kN"] * 1000 / run.vehicle.axle_load_N
    assert abs(run.table["acceleration_m_s2"]).max() < 0.003
    assert force.iloc[0] == pytest.approx(1) and abs(force - 1).max() < 0.1


@settings(max_examples=8)
@given(st.lists(st.builds(tb.Dip, st.floats(60, 80), st.floats(10, 30), st.floats(-8, 8)), max_size=4))
def test_dips_are_the_same_as_their_profile(dips):
    run = tb.simulate(30, dips, track=SHORT)
    same = tb.simulate(30, [], level_of(lambda x: -run.settlement_mm(x) / 1000), track=SHORT)
    np.testing.assert_allclose(run.table["acceleration_m_s2"], same.table["acceleration_m_s2"], atol=1e-5)


def test_the_answer_does_not_depend_on_how_far_the_train_has_come():
    near = tb.simulate(40, [tb.Dip(70, 20, 10)], track=SHORT).table
    far = tb.simulate(40, [tb.Dip(1070, 20, 10)], track=tb.Track(length_m=1100)).table
    np.testing.assert_allclose(far["acceleration_m_s2"][-len(near) :], near["acceleration_m_s2"], atol=1e-3)


def test_the_speed_may_vary():
    ride = tb.simulate(lambda x: 10 + x / 10, track=SHORT).ride
    assert ride.time_s[-1] == pytest.approx(10 * np.log(19.4 / 14), abs=0.001)
    np.testing.assert_allclose(ride.speed_m_s, 10 + (ride.position_m + 7.4) / 10, atol=0.01)


def test_uneven_samples_do_not_swing():
    step = tb.Level([0, 60, 61, 62, 100], [0, 0, -0.5, -1, -1])
    table = tb.simulate(20, [], step, track=SHORT).table
    assert abs(table["acceleration_m_s2"][table["wheelset_position_m"] < 59]).max() < 1e-3


def test_a_seed_draws_passengers_and_scatter():
    runs = [tb.simulate(40, track=tb.Track(length_m=47), seed=seed) for seed in range(120)]
    passengers = [run.vehicle.passengers for run in runs]
    assert 0 <= min(passengers) < 20 and 220 < max(passengers) <= 240
    for part, name in (("vehicle", "primary_damping_N_s_m"), ("track", "fastener_stiffness_N_m")):
        values = np.array([getattr(getattr(run, part), name) for run in runs])
        assert values.std() / values.mean() == pytest.approx(0.02, rel=0.2)
    assert runs[3].table.equals(tb.simulate(40, track=tb.Track(length_m=47), seed=3).table)


def test_a_steep_dip_is_flagged():
    steep = tb.Dip(70, 20, 21)
    run = tb.simulate(40, [tb.Dip(60, 20, 20), steep], track=SHORT)
    assert run.steep_dips == (steep,) and "Too steep at 70 m" in run._repr_html_()
    assert "steep" not in repr(tb.simulate(40, [tb.Dip(60, 20, 20)], track=SHORT))


def test_the_default_track_is_the_papers_and_is_frozen():
    assert tb.Track().fasteners == 512
    with pytest.raises(FrozenInstanceError):
        tb.Track().length_m = 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.simulate(0), "more than 0"),
        (lambda: tb.simulate(np.nan), "finite"),
        (lambda: tb.simulate("20"), "finite number"),
        (lambda: tb.simulate(300), "km/h"),
        (lambda: tb.simulate(1e-6), "time steps"),
        (lambda: tb.simulate(lambda x: 100 - x), "above 0"),
        (lambda: tb.simulate(dips=[(180, 40, 40)]), "trackbed.Dip"),
        (lambda: tb.simulate(dips=[tb.Dip(900, 40, 40)]), "miss the dip"),
        (lambda: tb.simulate(dips=[tb.Dip(180, 0.04, 40)]), "at least"),
        (lambda: tb.simulate(roughness=np.zeros(9)), "trackbed.Level"),
        (lambda: tb.simulate(roughness=tb.fra6_roughness(100)), "covers 0.0 m to 100.0 m"),
        (lambda: tb.simulate(roughness=tb.Level([0, 99, 400], [0, np.nan, 0])), "gap at 99"),
        (lambda: tb.simulate(track=tb.Track(length_m=30)), "start_m"),
        (lambda: tb.simulate(track=tb.Track(length_m=1e9)), "200 km"),
        (lambda: tb.simulate(track=tb.Track(fastener_stiffness_N_m=1e-3)), "units"),
        (lambda: tb.simulate(track=tb.Track(foundation_stiffness_N_m2=250)), "units"),
        (lambda: tb.simulate(seed=-1), "seed"),
        (lambda: tb.simulate(steps_per_ms=1.5), "whole"),
        (lambda: tb.Track(rail_kg_m=0), "Track.rail_kg_m"),
        (lambda: tb.Track(fastener_damping_N_s_m=-1), "at least 0"),
    ],
)
def test_impossible_input_is_refused(call, message):
    with pytest.raises(tb.InputError, match=message):
        call()
