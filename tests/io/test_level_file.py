import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trackbed as tb
from trackbed.io import delimited, sources

X = 412_950 + np.arange(400) / 4
Y = (np.sin(X / 3) + np.random.default_rng(0).normal(0, 0.1, len(X))).round(2)


def text(header, row, x=X, y=Y):
    cells = (
        dict(x=a, km=a / 1000, k=int(a // 1000), m=a % 1000, y=b, l=b + 0.1, r=b - 0.1, cm=b / 10)
        for a, b in zip(x, y, strict=True)
    )
    return header + "".join(row.format(**each) + "\n" for each in cells)


CLEAN = text("position_m,level_mm\n", "{x},{y}")


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **arguments):
        (tmp_path / "run.txt").write_bytes(content.encode(encoding))
        return tb.read_level(tmp_path / "run.txt", **arguments)

    return read


def assert_clean(level):
    np.testing.assert_allclose(level.position_m, X, atol=1e-6, rtol=0)
    np.testing.assert_allclose(level.level_mm, Y, atol=1e-6)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{x} {y}"),
        ("", "  {x:12.2f}   {y:6.2f}"),
        ("", "{km:.5f}\t{y}"),
        ("0,1\n", "{x},{y}"),
        ("Up line\nSpeed,288\n", "{x},{y}"),
        ("# position_m level_mm\n", "{x:.10e} {y:.10e}"),
        ("Position (km)  Longitudinal level (cm)\n", "{km:.5f}  {cm:.3f}"),
        ("Position (m) Level (mm)\n", "{x} {y}"),
        ("sep=;\nChainage;Top\nkm;mm\n", "{km:.5f};{y}"),
        ("Chainage|Cross level|Longitudinal level|Remark\n", "DK{k}+{m:.2f}|3|{y}|"),
        (
            ",Level,,Alignment,\nDistance,Left,Right,Left,Right\n(m),(mm),(mm),(mm),(mm)\n",
            "{x},{l:.2f},{r:.2f},1,2",
        ),
        ("KM,M,TOP L,TOP R,TOP MEAN\n", "{k},{m},{l:.2f},{r:.2f},{y}"),
        ("米,公里,水平,左高低,右高低\n", "{m},{k},5,{l:.2f},{r:.2f}"),
        ("Location,Chainage (m),Level\n", "Hill cutting,{x},{y}"),
        ("Chainage,Position (m),Level\n", "K{k}+{m},{x},{y}"),
        ('"Position","Level"\n', '"{x:,.2f} m","{y} mm"'),
        ("x,y\n", "{x},{y},"),
        ("Weg;Wert\n", "{x};{y}"),
    ],
)
def test_layouts(read, header, row):
    assert_clean(read(text(header, row)))


@given(
    separator=st.sampled_from(";\t| "),
    comma=st.booleans(),
    order=st.permutations(range(4)),
    descending=st.booleans(),
    title=st.sampled_from(["", "Run 7 of 2024\n\n"]),
    case=st.sampled_from([str.upper, str.lower]),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    packed=st.booleans(),
)
def test_any_mix_of_conventions(
    tmp_path_factory, separator, comma, order, descending, title, case, end, encoding, packed
):
    header, row = (
        ["Chainage_km", "Top_left_mm", "Top_right_mm", "Gauge_mm"],
        ["{km:.5f}", "{l:.2f}", "{r:.2f}", "1435.1"],
    )
    way = -1 if descending else 1
    body = text("", separator.join(row[i] for i in order), X[::way], Y[::way]).replace(
        ".", "," if comma else "."
    )
    content = (
        (title + case(separator.join(header[i] for i in order)) + "\n" + body)
        .replace("\n", end)
        .encode(encoding)
    )
    path = tmp_path_factory.getbasetemp() / ("mixed.CSV.GZ" if packed else "mixed.csv")
    path.write_bytes(gzip.compress(content) if packed else content)
    assert_clean(tb.read_level(path))


def test_blocks_join_and_errors_keep_their_line(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    lines = CLEAN.splitlines()
    lines[100:100] = ["", "# the crew changed", ",", lines[0]]
    assert_clean(read("\n".join(lines) + "\nTotal,3.5\nEnd of the export\n" + ",\n" * 1000))
    lines[350] = "413036.25,sun"
    with pytest.raises(
        tb.InputError, match=r"run.txt, line 351: column 2 'level_mm' holds 'sun'.*`missing=`"
    ):
        read("\n".join(lines))
    assert np.isnan(read("\n".join(lines), missing="sun").level_mm).sum() == 1


def test_repeated_positions_are_averaged(read):
    assert_clean(read(text("", "{x},{l:.2f}\n{x},{r:.2f}")))


def test_a_restart_names_its_line_and_the_way_out(read):
    twice = CLEAN + text("", "{x},{l:.2f}")
    with pytest.raises(tb.InputError, match=r"line 402: the position starts again.*`lines=\(2, 401\)`"):
        read(twice)
    assert_clean(read(twice, lines=(2, 401)))


@pytest.mark.parametrize(
    ("header", "row", "message", "way_out"),
    [
        ("", "{y}", "spacing_m=", {"spacing_m": 0.25, "start_m": X[0]}),
        ("", "{y} {x}", "position=", {"position": 2}),
        ("", "{x} 288 {l:.2f} {r:.2f}", "no header.*level=", {"level": "3,4"}),
        ("", "{k} {m} {y}", "level=", {"position": [1, 2], "level": 3}),
        ("pos,Top 35 m,Top 70 m\n", "{x},1,{y}", "2 'Top 35 m', 3 'Top 70 m'.*level=", {"level": "top 70 m"}),
        ("position_m,gauge_mm\n", "{x},{y}", "level=", {"level": 2}),
        ("time_s,level_mm\n", "{x},{y}", "position=", {"position": 1, "position_unit": "m"}),
        ("Position (m),Level\n", "{km:.5f},{y}", "position_unit=", {"position_unit": "km"}),
        ("Position,Level (m)\n", "{x},{y}", "level_unit=", {"level_unit": "mm"}),
        ("Position,Distance,Level\n", "{x},{l},{y}", "position=", {"position": "Position"}),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_way_out(read, header, row, message, way_out):
    with pytest.raises(tb.InputError, match=message):
        read(text(header, row))
    assert_clean(read(text(header, row), **way_out))


def test_more_that_must_not_be_guessed(read):
    with pytest.raises(tb.InputError, match="level_unit="):
        read(text("Position,Level\n", "{x},{y:.5f}", y=Y / 1000))
    with pytest.raises(tb.InputError, match="kilometres and metres"):
        read(text("", "{k} {m} {y}"), level=3)
    with pytest.raises(tb.InputError, match="line 402: 3 cells"):
        read(CLEAN + "413,050.00,0.3\n")
    with pytest.raises(tb.InputError, match="stations of 100"):
        read("".join(f"{int(x // 100)}+{x % 100:05.2f},{y}\n" for x, y in zip(X, Y, strict=True)))


def test_a_count_of_the_rows_is_no_position(read):
    with pytest.raises(tb.InputError, match="position="):
        read(text("Sample,Level (mm)\n", "{x:.0f},{y}", x=np.arange(len(Y))))


def test_a_short_row_among_spaces_is_a_gap_and_is_named(read):
    lines = text("position_m gauge_mm level_mm\n", "{x} 1435.1 {y}").splitlines()
    lines[9] = f"{X[8]} 1435.1"
    level = read("\n".join(lines))
    assert np.flatnonzero(np.isnan(level.level_mm)).tolist() == [8]
    assert "spaces do not show which: line 10." in repr(level)


def test_one_dead_rail_leaves_the_other(read):
    level = read(text("position,left level,right level\n", "{x},{y},0"))
    assert_clean(level)
    assert "Left out column 3" in repr(level)


def test_encodings(read):
    content = text("里程(m),高低(mm)\n", "{x},{y}")
    assert_clean(read(content, "gbk"))
    assert_clean(read(content, "utf-16"))


def test_dataframes():
    frame = pd.DataFrame({"Level (mm)": Y, "Chainage (km)": X / 1000})
    before = frame.copy()
    for each in (frame, frame.set_index("Chainage (km)"), frame.astype(str), pd.DataFrame(np.c_[X, Y])):
        assert_clean(tb.read_level(each))
    pd.testing.assert_frame_equal(frame, before)


def test_a_workbook_and_its_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "run.xlsx"
    book.active.append(["Notes on the run", 7])
    for title in ("Up", "Down"):
        sheet = book.create_sheet(title)
        for row in [["A title"], [], ["Position (km)", "Level (mm)"], *zip(X / 1000, Y, strict=True)]:
            sheet.append(row)
        book.save(path)
        if title == "Up":
            assert_clean(tb.read_level(path))
    with pytest.raises(tb.InputError, match="Sheet, Up, Down.*`sheet=`"):
        tb.read_level(path)
    assert_clean(tb.read_level(path, sheet="down"))
    assert_clean(tb.read_level(pd.read_excel(path, "Up", engine="calamine")))


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx"])
@given(content=st.binary(max_size=60) | st.text('0123456789.,;+-K" \n\te', max_size=60).map(str.encode))
def test_rubbish_is_read_or_refused_and_never_crashes(tmp_path_factory, name, content):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    for reader in (tb.read_level, tb.read_ride, tb.read_ledger):
        try:
            assert reader(path).history
        except tb.InputError as error:
            assert str(error)


def test_missing_and_cut_files(tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:-200])
    for name in ("cut.csv.gz", "none.csv", "."):
        with pytest.raises(tb.InputError, match="cannot be read"):
            tb.read_level(tmp_path / name)


def test_the_limits(read, monkeypatch):
    with pytest.raises(tb.InputError, match="limit is 10,000 km"):
        read(CLEAN + "20000000,0.1\n")
    monkeypatch.setattr(sources, "MAX_ROWS", 50_000)
    monkeypatch.setattr(delimited, "blocks", None)  # the refusal comes before any row is read
    with pytest.raises(tb.InputError, match="limit of 50,000 rows"):
        read(CLEAN * 200)


def test_the_shared_layouts(shared):
    clean = tb.read_level(shared / "files/level/clean.csv")
    for path in (shared / "files/level").iterdir():
        level = tb.read_level(path)
        np.testing.assert_allclose(level.position_m, clean.position_m, atol=0.01, rtol=0)
        np.testing.assert_allclose(level.level_mm, clean.level_mm, atol=0.01)
    causes = {
        "dead_channel": "no values",
        "distance_resets": "line 402",
        "no_position": "spacing_m",
        "unnamed_columns": "level=",
    }
    for path in (shared / "files/refused").iterdir():
        with pytest.raises(tb.InputError, match=causes[path.stem]):
            tb.read_level(path)


@pytest.mark.parametrize(
    ("name", "level", "first_km", "spacing_m"),
    [
        ("beijing_tianjin_trolley.txt", None, 2.9, 0.65), ("beijing_tianjin_train.txt", 6, 55.0, 0.25),
        ("trolley_k1134.txt", 6, 1134.9, 0.65), ("repeat_20170110.txt", None, 98.0, 0.25),
        ("repeat_20170213.txt", None, 97.9, 0.25), ("korea_track.csv", None, 0, 0.25),
    ],
)  # fmt: skip
def test_measured_records_lose_no_sample(shared, name, level, first_km, spacing_m):
    record = tb.read_level(shared / "measured" / name, level=level)
    assert (round(record.position_m[0] / 1000, 1), round(record.spacing_m, 2)) == (first_km, spacing_m)
    assert np.isfinite(record.level_mm).all()


def columns(*names):
    x = np.arange(0, 50, 0.25)
    return pd.DataFrame({"Position (m)": x} | {name: np.sin(x / (n + 1)) for n, name in enumerate(names)})


@pytest.mark.parametrize(
    "names",
    [
        ("Level D1 [mm]", "Level D2 [mm]", "Level D3 [mm]"),
        ("LL_D3", "LL_D1", "LL_D2"),
        ("Top 3-25 m", "Top 25-70 m"),
    ],
)
def test_wavebands_that_meet_are_summed_whether_found_or_named(names):
    table = columns(*names)
    for level in (None, names):
        np.testing.assert_allclose(tb.read_level(table, level=level).level_mm, table[list(names)].sum(axis=1))


@pytest.mark.parametrize(
    "names", [("Level D1", "Level D3"), ("Level 1.5-42 m", "Level 1.5-120 m"), ("Level", "Level D1")]
)
def test_other_wavebands_are_never_averaged(names):
    for level in (None, names):
        with pytest.raises(tb.InputError, match="wavebands that meet"):
            tb.read_level(columns(*names), level=level)


@pytest.mark.parametrize("name", ["Level (mm, positive down)", "Level, down is positive", "高低(向下为正)"])
def test_a_header_may_say_that_the_level_is_positive_down(name):
    table = columns(name)
    np.testing.assert_allclose(tb.read_level(table).level_mm, -table[name])
    np.testing.assert_allclose(tb.read_level(table, positive="up").level_mm, table[name])


@pytest.mark.parametrize(
    ("name", "said"), [("Profile 62 ft chord (mm)", "18.9 m"), ("高低10m弦(mm)", "10 m")]
)
def test_a_header_may_give_the_chord(name, said):
    table = columns(name)
    assert tb.read_level(table).history[-1].endswith(f"from a chord of {said}.")
    np.testing.assert_allclose(tb.read_level(table, chord_m=0).level_mm, table[name])


@pytest.mark.parametrize("given", [{}, {"chord_m": 124}, {"chord_m": -20}])
def test_a_chord_of_no_length_or_an_impossible_one_is_refused(given):
    with pytest.raises(tb.InputError, match="chord_m="):
        tb.read_level(columns("Top, mid-chord (mm)"), **given)
