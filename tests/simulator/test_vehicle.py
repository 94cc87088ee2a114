import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trackbed as tb


def two_masses_hz(upper, lower, between, under):
    """The frequencies of one mass on a spring, on another mass on a spring."""
    squares = np.roots([upper * lower, -(upper * (between + under) + lower * between), between * under])
    return np.sqrt(squares) / (2 * np.pi)


@given(st.integers(0, 240), st.floats(3e5, 3e6), st.floats(1e6, 9e6))
def test_natural_frequencies_match_closed_forms(passengers, k2, k1):
    car = tb.Vehicle(passengers=passengers, secondary_stiffness_N_m=k2, primary_stiffness_N_m=k1)
    bounce = two_masses_hz((21_400 + 60 * passengers) / 2, car.bogie_kg, k2, 2 * k1)
    pitch = two_masses_hz(2 * car.body_pitch_kg_m2 / car.bogie_centres_m**2, car.bogie_kg, k2, 2 * k1)
    bogie = np.sqrt(k1 * car.wheelbase_m**2 / 2 / car.bogie_pitch_kg_m2) / (2 * np.pi)
    np.testing.assert_allclose(car.natural_frequencies_hz(), np.sort([*bounce, *pitch, bogie, bogie]))


@given(st.floats(0.002, 1), st.floats(5, 60), st.integers(0, 240))
def test_response_solves_the_ten_equations(cycles_per_m, speed_m_s, passengers):
    car, support = tb.Vehicle(passengers=passengers), np.r_[np.zeros(6), np.full(4, 1.5e8)]
    mass, damping, stiffness = car.matrices()
    s = 2j * np.pi * cycles_per_m * speed_m_s
    profile = np.r_[np.zeros(6), np.exp(2j * np.pi * cycles_per_m * car.wheelsets_m)]
    motion = np.linalg.solve(mass * s**2 + damping * s + stiffness + np.diag(support), support * profile)
    ours = tb.Vehicle().response(cycles_per_m, speed_m_s, passengers, 1.5e8)
    assert ours == pytest.approx(s**2 * motion[0], abs=1e-8)


def test_axle_load():
    assert tb.Vehicle().axle_load_N == pytest.approx(114_286.5)


@pytest.mark.parametrize(
    "change",
    [
        {"bogie_kg": 0},
        {"passengers": -1},
        {"cars": 1.5},
        {"length_m": 12},
        {"wheelbase_m": np.inf},
        {"cars": "2"},
    ],
)
def test_impossible_cars_are_refused(change):
    with pytest.raises(tb.InputError, match=next(iter(change))):
        tb.Vehicle(**change)
