from dataclasses import replace

import numpy as np
import pytest
from tests.rides import rows

import trackbed as tb

DIPS = [tb.Dip(500, 40, 30), tb.Dip(1400, 90, 60), tb.Dip(2300, 25, 15)]


@pytest.fixture(scope="module")
def network():
    return tb.load_network("any_track")


def ride_of(**changes):
    return tb.simulate_ride(
        **{
            "length_m": 3000,
            "dips": DIPS,
            "longest_wave_m": 50,
            "slopes": False,
            "tilt_degrees": 0,
            "seed": 200,
        }
        | changes
    )


def with_acceleration(ride, change):
    return replace(ride, acceleration_m_s2=change(ride.acceleration_m_s2))


@pytest.mark.parametrize("rate_hz", [50, 100, 1000])
def test_a_long_ride_is_read_at_any_rate_either_way_and_with_gravity(network, rate_hz):
    run = ride_of(rate_hz=rate_hz)
    result = network.predict(with_acceleration(run.ride, lambda each: each + 9.81))
    assert run.score(result.table)["r2"] > 0.99 and result.unjudged.empty
    back = network.predict(replace(run.ride, position_m=5000 - run.ride.position_m)).table
    assert back["position_m"].is_monotonic_increasing
    np.testing.assert_allclose(back["settlement_mm"][::-1], result.table["settlement_mm"], atol=0.01)


def test_the_simulators_own_run_is_read(network):
    run = tb.simulate(25, [tb.Dip(150, 60, 45)], tb.paper_b_roughness(5))
    table = network.predict(run.ride).table
    assert abs(table["settlement_mm"] - run.settlement_mm(table["position_m"])).max() < 2


def test_a_stop_and_a_gap_are_nan_and_listed(network):
    ride = ride_of(stops_m=[950]).ride
    result = network.predict(rows(ride, abs(ride.position_m - 1850) > 20))
    assert list(result.unjudged["reason"]) == ["too slow", "gap in the record"]
    depths = np.interp([500, 950, 1400, 1850, 2300], *result.table.to_numpy().T)
    np.testing.assert_allclose(depths, [30, np.nan, 60, np.nan, 15], atol=3)


@pytest.mark.parametrize(
    ("ride", "cause"),
    [
        (lambda: ride_of(speed_m_s=83).ride, "18 to 34 m/s"),
        (lambda: ride_of(speed_m_s=10).ride, "18 to 34 m/s"),
        (lambda: ride_of(length_m=200, dips=[]).ride, "without a gap"),
        (lambda: with_acceleration(ride_of().ride, lambda each: 1 + each / 9.81), "shakes"),
        (lambda: with_acceleration(ride_of().ride, lambda each: 9.81 * each), "shakes"),
        (lambda: with_acceleration(ride_of().ride, np.zeros_like), "shakes"),
        (lambda: with_acceleration(ride_of().ride, np.negative), "upside down"),
        (lambda: ride_of(longest_wave_m=120, dips=[]).ride, "long waves"),
        (lambda: ride_of(longest_wave_m=300).ride, "long waves"),
    ],
)
def test_a_ride_outside_the_training_is_refused(network, ride, cause):
    with pytest.raises(tb.InputError, match=cause):
        network.predict(ride())


@pytest.mark.parametrize("turn_permille", [-10, -1, 1, 3, 10])
def test_a_vertical_curve_is_never_called_a_dip(network, turn_permille):
    ride = ride_of(dips=[], length_m=9000).ride
    inside = abs(ride.position_m - 4000) < 2.5 * abs(turn_permille)
    bent = with_acceleration(
        ride, lambda each: each + np.sign(turn_permille) * inside * ride.speed_m_s**2 / 5000
    )
    try:
        assert network.predict(bent).table["settlement_mm"].max() < 5
    except tb.InputError as error:
        assert "vertical curves" in str(error)


def test_a_network_that_was_trained_on_long_roughness_reads_such_a_ride():
    runs = [tb.simulate_ride(1000, 25, seed=seed) for seed in range(4)]
    network = tb.train_network(tb.ride_dataset(runs), tb.build_gru(4), steps=10, recipe="paper")
    assert network.predict(runs[0].ride).unjudged.empty
    with pytest.raises(tb.InputError, match="different cars"):
        tb.ride_dataset([*runs, tb.simulate_ride(1000, vehicle=tb.Vehicle.high_speed())])
