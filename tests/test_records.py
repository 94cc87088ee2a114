import numpy as np
import pandas as pd
import pytest

import trackbed as tb

T = np.arange(200) / 10
X, V = 10 * T + T**2 / 2, 10 + T


def test_a_record_is_frozen_and_leaves_the_callers_arrays_alone():
    x, y = np.arange(5.0), np.ones(5)
    level = tb.Level(x, y)
    y[0] = 7
    assert level.level_mm[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        level.between(1, 3).level_mm[0] = 2


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([0, 1, 2], [1, 2], "one length"), ([0], [1], "two samples"), ([0, 2, 1], [1, 2, 3], "index 2"),
        ([0, np.nan], [1, 2], "missing"), ([0, 1], [1, np.inf], "infinite"), (["K1+0", "K1+1"], [1, 2], "numbers"),
        ([0, 2e7], [1, 2], "10,000 km"),
    ],
)  # fmt: skip
def test_a_bad_level_is_refused(x, y, message):
    with pytest.raises(tb.InputError, match=message):
        tb.Level(x, y)


def test_a_descending_level_is_turned_round():
    assert tb.Level([2, 1, 0], [5, 6, 7]).level_mm.tolist() == [7, 6, 5]


@pytest.mark.parametrize("left_out", ["time_s", "position_m", "speed_m_s"])
def test_any_two_of_time_position_and_speed_give_the_third(left_out):
    motion = {"time_s": T, "position_m": X, "speed_m_s": V}
    truth = motion.pop(left_out)
    np.testing.assert_allclose(
        getattr(tb.Ride(**motion, acceleration_m_s2=0 * T), left_out)[5:-5], truth[5:-5], 1e-6
    )


@pytest.mark.parametrize(
    ("motion", "message"),
    [
        ({"time_s": T}, "two of"), ({"time_s": -T, "speed_m_s": 3}, "runs back"),
        ({"time_s": T, "position_m": abs(X - 50)}, "turns back"), ({"time_s": T, "speed_m_s": 0}, "zero"),
        ({"time_s": T, "position_m": X, "speed_m_s": 3.6 * V}, "units"),
    ],
)  # fmt: skip
def test_a_bad_ride_is_refused(motion, message):
    with pytest.raises(tb.InputError, match=message):
        tb.Ride(**motion, acceleration_m_s2=0 * T)


def test_a_ledger_covers_its_slopes_and_must_be_near_the_record():
    slopes = pd.DataFrame(
        {"start_m": [0, 60e3], "end_m": [50e3, 90e3], "gradient_permille": 1, "radius_m": 0}
    )
    bridge = pd.DataFrame({"kind": ["bridge"], "start_m": 80e3, "end_m": 81e3})
    ledger = tb.Ledger(bridge, slopes)
    assert ledger.covers([-1, 1, 55e3, 70e3, 91e3]).tolist() == [False, True, False, True, False]
    ledger.check_near(0, 1000)
    with pytest.raises(tb.InputError, match=r"slopes \(rows 1 to 2"):
        ledger.check_near(400e3, 410e3)
    with pytest.raises(tb.InputError, match=r"structures \(rows 1 to 1"):
        tb.Ledger(bridge).check_near(0, 1000)
    with pytest.raises(tb.InputError, match="row 0 .* overlaps row 1"):
        tb.Ledger(bridge, slopes.assign(end_m=70e3))


def test_the_display_keeps_text_as_text():
    html = tb.Level([412_900, 412_901], [1, np.nan], ("<b>a</b>.csv",))._repr_html_()
    assert "K412+900" in html and "1 of them not measured" in html and "&lt;b&gt;" in html
