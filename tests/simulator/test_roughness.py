import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.signal import welch

import trackbed as tb
from trackbed.simulator.roughness import fra6_psd, random_profile


def test_roughness_has_the_variance_of_equation_1():
    variance_cm2 = quad(
        lambda w: 0.25 * 0.0339 * 0.8245**2 / (w**2 * (w**2 + 0.8245**2)), np.pi / 25, 2 * np.pi
    )
    assert tb.fra6_roughness(200_000).level_mm.var() == pytest.approx(100 * variance_cm2[0], rel=0.05)


def test_roughness_follows_the_spectrum_inside_its_band_only():
    level = tb.fra6_roughness(100_000, (2, 25), seed=1)
    frequency, power = (each[1:] for each in welch(level.level_mm, 1 / level.spacing_m, nperseg=2000))
    ratio = power / fra6_psd(frequency)
    np.testing.assert_allclose(ratio[(frequency > 0.045) & (frequency < 0.49)], 1, atol=0.25)
    assert ratio[(frequency < 0.03) | (frequency > 0.55)].max() < 0.001


def test_a_seed_repeats():
    first, again, other = (tb.fra6_roughness(seed=seed).level_mm for seed in (4, 4, 5))
    assert np.array_equal(first, again) and not np.allclose(first, other)


@given(st.integers(20_000, 30_000), st.floats(0.1, 2))
def test_a_flat_spectrum_gives_white_noise(count, spacing_m):
    profile = random_profile(np.ones_like, count, spacing_m, np.random.default_rng(0))
    assert len(profile) == count and profile.var() == pytest.approx(0.5 / spacing_m, rel=0.05)


@given(st.floats(-1e4, 1e4), st.floats(1, 200), st.floats(-100, 100))
def test_a_dip_is_equation_2(centre_m, length_m, depth_mm):
    x = centre_m + length_m * np.array([-3, -0.5, -0.25, 0, 0.25, 0.5, 3])
    expected = depth_mm * np.array([0, 0, 0.5, 1, 0.5, 0, 0])
    np.testing.assert_allclose(tb.Dip(centre_m, length_m, depth_mm).settlement_mm(x), expected, atol=1e-8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tb.Dip(180, 0, 10),
        lambda: tb.Dip(180, 40, np.nan),
        lambda: tb.fra6_roughness(waveband_m=(50, 1)),
        lambda: tb.fra6_roughness(spacing_m=1),
        lambda: tb.fra6_roughness(1e12),
    ],
)
def test_impossible_profiles_are_refused(call):
    with pytest.raises(tb.InputError):
        call()
