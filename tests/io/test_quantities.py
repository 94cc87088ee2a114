"""What a header says of a unit, a scale or a sign is understood or refused, and so are impossible values."""

import numpy as np
import pandas as pd
import pytest

import trackbed as tb

FOOT, YARD, CHAIN, MILE, G = 0.3048, 0.9144, 20.1168, 1609.344, 9.80665
TRUE = tb.simulate_line(2, 1, deformations=[tb.Deformation(1000, 60, 15)]).level
X, Y = 120 * MILE + 800 + TRUE.position_m - TRUE.position_m[0], TRUE.level_mm
MILES, PAST_M = np.divmod(X, MILE)
T = np.arange(1000) / 100
A = np.random.default_rng(0).normal(0, 0.2, len(T))


@pytest.fixture
def saved(tmp_path):
    def saved(columns, above=""):
        (tmp_path / "run.csv").write_text(above + pd.DataFrame(columns).to_csv(index=False), "utf-8")
        return tmp_path / "run.csv"

    return saved


def assert_true(level, atol_m=0.01):
    np.testing.assert_allclose(level.position_m, X, atol=atol_m, rtol=0)
    np.testing.assert_allclose(level.level_mm, Y, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "mm"),
    [
        ('Profile (")', 25.4), ("Profile (in.)", 25.4), ("level_in", 25.4), ("Level, in", 25.4),
        ("level_in_left", 25.4), ("Top in inches", 25.4), ("Surface [mils]", 0.0254), ("Level [mm/10]", 0.1),
        ("Level (1/100 mm)", 0.01), ("Level (µm)", 0.001), ("Level (in mm)", 1), ("Top (left) (filtered)", 1),
        ("Level (mm) (run 7)", 1), ("Top (35 m)", 1), ("Level (mm, 1.5-120 m)", 1), ("Down line top (mm)", 1),
        ("Level (mm, + up)", 1), ("Level (mm, +ve = dip)", -1), ("Level (mm, up is negative)", -1),
        ("level_mm_positive_down", -1), ("Level (cm; + down, negative up)", -10), ("高低(mm,向上为负)", -1),
        ("Level (mm) 1/3/2024", 1), ("Level (mm) 2024/03/15", 1), ("Rail 2 top 70m (mm)", 1), ("Level (LL)", 1),
    ],
)  # fmt: skip
def test_what_a_level_header_says_is_understood(saved, name, mm):
    assert_true(tb.read_level(saved({"Position (m)": X, name: Y / mm})))


@pytest.mark.parametrize(
    "name",
    [
        "Level (mm x 10)", "Level x10 (mm)", "level_mm_x100", "Level (0.5 mm)", "Level (1/32 in)", "Level (0.001 m)",
        "Level (10^-1 mm)", "Level in tenths", "Level (counts)", "Level [Zoll]", "Level (pulgadas)", "Level (V)",
        "Level (mm/m)", "Level (mm) scaled", "Level mm x2", "Level (mm) /2", "Level (mm) factor 10", "level_01mm",
        "Level (mm) (1:10)", "Level 16ths", "Level dmm",  "Level (mm) x -1",
    ],
)  # fmt: skip
def test_a_unit_or_a_scale_that_is_not_known_is_refused(saved, name):
    path = saved({"Position (m)": X, name: 10 * Y})
    with pytest.raises(tb.InputError, match="level_unit="):
        tb.read_level(path)
    assert_true(tb.read_level(path, level_unit="0.1mm"))


@pytest.mark.parametrize(
    "name",
    [
        "Level (mm, inverted)",
        "-Level (mm)",
        "Level (mm, down)",
        "Top ↓ (mm)",
        "Dip (mm)",
        "Level (-mm)",
        "Level (mm) nach unten positiv",
    ],
)
def test_a_sign_that_is_not_plain_is_refused(saved, name):
    path = saved({"Position (m)": X, name: -Y})
    with pytest.raises(tb.InputError, match="positive=down"):
        tb.read_level(path)
    assert_true(tb.read_level(path, positive="down"))


def test_a_title_or_a_row_of_units_counts_as_header(saved, tmp_path):
    assert_true(tb.read_level(saved({"Position (m)": X, "Level (mm)": -Y}, "Levels are positive down\n")))
    for above in ("All levels in inches\n", "Units: cm\n", "Values in 1/10 mm\n", "Scale: 0.1 mm\n"):
        with pytest.raises(tb.InputError, match=f"also says '{above.strip()}'.*level_unit="):
            tb.read_level(saved({"Position (m)": X, "Level": Y}, above))
    for above, argument in (("Scale factor 10\n", "_unit="), ("Sign: inverted\n", "positive=")):
        with pytest.raises(tb.InputError, match=argument):
            tb.read_level(saved({"Position (m)": X, "Level (mm)": Y}, above))
    with pytest.raises(tb.InputError, match="also says '0.1mm'.*level_unit="):
        tb.read_level(saved({"Position (m)": X, "Level": 10 * Y, "Unit": "0.1mm"}))
    with pytest.raises(tb.InputError, match="'pulgadas'.*level_unit="):
        tb.read_level(saved({"m": X, "pulgadas": Y}, "Position,Level\n"))


@pytest.mark.parametrize(
    ("name", "factor", "given"),
    [
        ("Level", 1 / 25.4, None), ("Level", 1e-3, None), ("Level (mm)", 1e-3, None), ("Level", 1e-3, "mm"),
        ("Level (mm)", 1000, None), ("Level (m)", 1, None), ("Level", 1, "m"),
    ],
)  # fmt: skip
def test_a_level_that_no_track_has_is_refused_whatever_its_unit(saved, name, factor, given):
    with pytest.raises(tb.InputError, match="level_unit="):
        tb.read_level(saved({"Position (m)": X, name: factor * Y}), level_unit=given)


def test_a_survey_that_climbs_is_track_but_a_spike_of_metres_is_not(saved):
    heights_m = 100 + 0.03 * (X - X[0]) + Y / 1000
    level = tb.read_level(saved({"Position (m)": X[::40], "Height (m)": heights_m[::40]}))
    np.testing.assert_allclose(level.level_mm, 1000 * heights_m[::40])
    with pytest.raises(tb.InputError, match="level_unit="):
        tb.read_level(saved({"Position (m)": X, "Height": heights_m}))
    path = saved({"Position (m)": X, "Level (mm)": np.where(np.arange(len(X)) == 98, 5000, Y)})
    with pytest.raises(tb.InputError, match="line 100.*'5000.*missing="):
        tb.read_level(path)
    assert np.flatnonzero(np.isnan(tb.read_level(path, missing=5000).level_mm)).tolist() == [98]


def written(form, size):
    return [form.format(int(mile), past / size) for mile, past in zip(MILES, PAST_M, strict=True)]


@pytest.mark.parametrize(
    "columns",
    [
        {"Footage": X / FOOT},
        {"Distance (yd)": X / YARD},
        {"Milepost": X / MILE},
        {"MP": MILES, "Feet": PAST_M / FOOT},
        {"Mile": MILES, "Foot": PAST_M / FOOT},
        {"Yards": PAST_M / YARD, "Miles": MILES},
        {"Mileage": MILES, "Chains": PAST_M / CHAIN},
        {"Milepost": written("{}+{:07.2f}", FOOT)},
        {"Location": written("MP {}+{:.2f}", FOOT)},
        {"Location (miles+yards)": written("{}+{:07.2f}", YARD)},
        {"Location": written("{}m {:.2f}y", YARD)},
        {"Where": written("{} mi {:.3f} ch", CHAIN)},
        {"Position (miles.yards)": MILES + PAST_M / YARD / 10_000},
        {"mile": X / 1000},
    ],
    ids=", ".join,
)
def test_miles_and_feet(saved, columns):
    assert_true(tb.read_level(saved(columns | {"Level (mm)": Y})), 0.02)


@pytest.mark.parametrize(
    ("columns", "unit"),
    [
        ({"Mileage": X / MILE, "Level (mm)": Y}, "mile"),
        ({"mile": X / MILE, "Level (mm)": Y}, "mile"),
        ({"Distance": X / FOOT, "Level (in)": Y / 25.4}, "ft"),
        ({"Distance (furlongs)": X, "Level (mm)": Y}, "m"),
        ({"Distance 10m": X, "Level (mm)": Y}, "m"),
        ({"Location": written("{}+{:07.2f}", FOOT), "Level (mm)": Y}, "mile+ft"),
        ({"Distance (100 m)": X, "Level (mm)": Y}, "m"),
        ({"Miles": written("{}+{:07.2f}", YARD), "Level (mm)": Y}, "mile+yd"),
    ],
)
def test_a_position_that_may_not_be_metric_is_refused(saved, columns, unit):
    with pytest.raises(tb.InputError, match="position_unit="):
        tb.read_level(saved(columns))
    assert_true(tb.read_level(saved(columns), position_unit=unit))


def test_every_assumption_and_every_dropped_row_is_in_the_history(tmp_path):
    lines = [f"{x / 1000:.6f},{y:.2f}" for x, y in zip(X[:400], Y[:400] * 3, strict=True)]
    lines[10:13] = "# new crew", ",0.5", lines[12].split(",")[0] + ",#DIV/0!"
    (tmp_path / "run.csv").write_text("\n".join(["Run 7", "Position,Level", *lines, "Total,3"]), "utf-16")
    assert tb.read_level(tmp_path / "run.csv").history == (
        "run.csv: read 399 rows, position from column 1 'Position', level from column 2 'Level'.",
        "Decoded the text as UTF-16.",
        "Skipped the title 'Run 7'.",
        "Skipped comments, totals or notes, such as '# new crew': lines 13, 403.",
        "No unit is stated for column 1 'Position'; took it as km.",
        "Took #DIV/0! in column 2 'Level' as no value: line 15.",
        "Took column 2 'Level' as positive up.",
        "No unit is stated for column 2 'Level'; took it as mm.",
        "Left out what has no position: line 14.",
    )


def test_a_ride_header_may_give_the_sign(saved):
    ride = tb.read_ride(saved({"time_s": T, "az (g, positive down)": -A / G}), speed_m_s=20)
    np.testing.assert_allclose(ride.acceleration_m_s2, A)


@pytest.mark.parametrize(
    ("columns", "argument"),
    [
        ({"az (g)": A + G}, "acceleration_unit"),
        ({"az (m/s2)": 1 + A / G}, "acceleration_unit"),
        ({"az (m/s2)": 100 * A}, "acceleration_unit"),
        ({"az (m/s2)": (A + G) / 2**0.5}, "three axes"),
        ({"az (m/s2 x10)": A}, "acceleration_unit"),
        ({"az (m/s2, inverted)": A}, "positive"),
        ({"az (m/s2)": A, "speed (m/s)": 288.0}, "speed_unit"),
        ({"az (m/s2)": A, "speed (knots)": 40.0}, "speed_unit"),
    ],
)
def test_a_ride_that_no_train_gives_is_refused(saved, columns, argument):
    with pytest.raises(tb.InputError, match=argument):
        tb.read_ride(saved({"time_s": T} | columns), speed_m_s=20 if len(columns) == 1 else None)
