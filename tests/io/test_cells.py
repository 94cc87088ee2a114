import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trackbed.io import cells, names

NOTATIONS = [
    "K{km}+{m:06.2f}",
    "DK{km}+{m:.2f}",
    "D1K{km} + {m:.2f}",
    "{km}+{m:07.2f}",
    "km {km}+{m:.2f}",
    "改DK{km}＋{m:.2f}",
]


@given(st.integers(0, 999_999_999), st.sampled_from(NOTATIONS), st.booleans())
def test_every_notation_gives_the_same_chainage(centimetres, notation, comma):
    text = notation.format(km=centimetres // 100_000, m=centimetres % 100_000 / 100)
    text = text.replace(".", ",") if comma else text
    assert cells.is_chainage(text)
    assert cells.chainages("km", "m", pa.array([text]))[0] == pytest.approx(centimetres / 100, abs=1e-6)


@given(st.integers(0, 9_999_999))
def test_hectometres_plus_metres(metres):
    text = f"{metres // 1000},{metres % 1000 // 100} + {metres % 100}"
    assert cells.chainages("km", "m", pa.array([text]))[0] == pytest.approx(metres, abs=1e-6)


@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u202f", ","), (" ", ",")]),
    st.sampled_from(["-{}", "−{}", "({})", "{}-"]),
)
def test_every_convention_gives_the_same_number(hundredths, marks, minus):
    text = f"{abs(hundredths) / 100:,.2f}".translate(str.maketrans({",": marks[0], ".": marks[1]}))
    text = minus.format(text) if hundredths < 0 else text
    assert cells.decimal_mark([text]) == marks[1]
    assert cells.numbers(pa.array([text]), marks[1])[0] == pytest.approx(hundredths / 100)


def test_text_that_is_nearly_a_number_is_none():
    assert np.isnan(cells.numbers(pa.array(["1,23.4", "1.2.3", "about 3", "(3", "3 km"]), ".", "m")).all()
    assert not cells.is_chainage("1.2e+03")
    assert cells.decimal_mark(["1,234", "413.449"]) == ""


def test_clock_times():
    text = ["10:15:00.25", "2024-03-15T10:15:00,25Z", "15/03/2024 10:15:00.25 AM", "0 days 10:15:00.250000"]
    assert cells.clock_times(pa.array(text)).tolist() == [36_900.25] * 4
    assert cells.clock_times(pa.array(["12:00:01 am", "1:00:00 PM"])).tolist() == [1, 46_800]


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Top left|mm", "mm"), ("Top 35 m", ""), ("Level 1.5-120m [mm]", "mm"), ("speed_km_h", "km/h"),
        ("acceleration_m_s2", "m/s2"), ("Acc (m/s²)", "m/s2"), ("速度（公里/小时）", "km/h"), ("坡度‰", "permille"),
        ("A_M1_C_B1_Z", ""), ("Level in mm", "mm"), ("Level (0.1 mm)", "0.1mm"), ("timeMs", "ms"),
    ],
)  # fmt: skip
def test_the_unit_in_a_name(name, unit):
    assert names.unit(name) == unit
