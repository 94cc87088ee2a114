import numpy as np
import openpyxl
import pandas as pd
import pytest

import trackbed as tb

ROWS = [["bridge", 413_449, 414_528], ["tunnel", 416_292, 420_216]]
SLOPES = [[412_000, 415_267, 2, 25_000], [415_267, 419_357, -9.5, 30_000], [419_357, 421_000, -4.5, np.nan]]
CLEAN = "kind,start_m,end_m\nbridge,413449,414528\ntunnel,416292,420216\n"


@pytest.fixture
def read(tmp_path):
    def read(structures=CLEAN, gradients=None, saved="utf-8", **arguments):
        (tmp_path / "list.csv").write_text(structures, saved)
        (tmp_path / "slopes.csv").write_text(gradients or "", saved)
        return tb.read_ledger(tmp_path / "list.csv", gradients and tmp_path / "slopes.csv", **arguments)

    return read


def spans(ledger):
    return ledger.structures[["kind", "start_m", "end_m"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Type;From (km);To (km)\nViaduct;413,449;414,528\nTUNNEL.;416,292;420,216\n",
        'Type,Start (m),End (m)\nBridge,"413,449","414,528"\nTunnel,"416,292","420,216"\n',
        "type,start,end\nbridge,413.449,414.528\ntunnel,416.292,420.216\n",
        "End\tStart\tStructure type\n413449\t414528\tRail bridge\n416292\t420216\tBored tunnel\n",
        "名称,中心里程,全长(m)\n东河特大桥,DK413+988.5,1079\n青山隧道,DK418+254,3924\n",
        "Kind,Start km,Start m,End km,End m\nbridge,413,449,414,528\ntunnel,416,292,420,216\n",
        "Line,1\nDate,2024-03-15\n\n,Start,,End,\nType,km,m,km,m\nB,413,449,414,528\nT,416,292,420,216\n",
        "Type  From       To\nbridge  K413+449  K414+528\ntunnel  K416+292  K420+216\n",
        "No,Name,Type,Start (km),Length (km)\n1,Tunnel Road,Bridge,413.449,1.079\n"
        "2,Bridge Hill,Tunnel,416.292,3.924\nTotal,,,,5.003\n",
    ],
)
def test_layouts(read, text):
    assert spans(read(text)) == ROWS


@pytest.mark.parametrize("saved", ["gbk", "utf-16"])
def test_other_kinds_are_set_aside_and_names_kept(read, saved):
    text = (
        "类型,起点里程,终点里程,名称\n桥梁,K413+449,K414+528,东河\n涵洞,K414+000,,\n"
        "车站,K415+000,见附表,南站\n跨线桥,K415+100,K415+110,\n隧道,K416+292,K420+216,青山\n"
    )
    ledger = read(text, saved=saved)
    assert spans(ledger) == ROWS
    assert ledger.structures["name"].tolist() == ["东河", "青山"]
    assert ledger.set_aside["kind"].tolist() == ["涵洞", "车站", "跨线桥"]


@pytest.mark.parametrize(
    "text",
    [
        "起点里程,坡长(m),坡度(‰),竖曲线半径(m)\nK412+000,3267,2,25000\nK415+267,4090,-9.5,30000\nK419+357,1643,-4.5,\n",
        "From km;To km;Grade %;R (km)\n412;415,267;0,2;25\n415,267;419,357;-0,95;-30\n419,357;421;-0,45;0\n",
        "Slope start,Slope end,Slope,Radius\n"
        "419357,421000,-4.5,-\n412000,415267,+2,25000\n415267,419357,-9.5,30000\n",
        "from_m,to_m,gradient_permille,radius_m\n421000,419357,4.5,30000\n"
        "419357,415267,9.5,25000\n415267,412000,-2,\n",
    ],
)
def test_slopes(read, text):
    ledger = read(gradients=text)
    np.testing.assert_allclose(ledger.gradients, SLOPES)
    assert ledger.extent_m == (412_000, 421_000)


def test_an_overlap_names_both_lines_but_a_repeat_is_dropped(read):
    assert spans(read(CLEAN + "bridge,413449,414528\n")) == ROWS
    with pytest.raises(tb.InputError, match="list.csv: line 3 .* overlaps line 5"):
        read(CLEAN + "\nbridge,420000,421000\n")


@pytest.mark.parametrize(
    ("text", "message", "way_out"),
    [
        ("Type;From;To\nbridge;413,449;414,528\ntunnel;416,292;420,216\n", "decimal=", {"decimal": "."}),
        (
            "kind;start_m;end_m\nbridge;413.449;414.528\ntunnel;416.292;420.216\n",
            "decimal=",
            {"decimal": ","},
        ),
        (
            "Type,Start,Length (m)\nbridge,413.449,1079\ntunnel,416.292,3924\n",
            "chainage_unit=",
            {"chainage_unit": "km"},
        ),
        (
            "a,b,c\nbridge,413449,414528\ntunnel,416292,420216\n",
            "start=",
            {"kind": 1, "start": "b", "end": 3},
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_a_way_out(read, text, message, way_out):
    with pytest.raises(tb.InputError, match=message):
        read(text)
    assert spans(read(text, **way_out)) == ROWS


def test_more_that_must_not_be_guessed(read):
    with pytest.raises(tb.InputError, match="gradient_unit="):
        read(gradients="start_m,end_m,gradient,radius\n412000,421000,1.2,0\n")
    with pytest.raises(tb.InputError, match="is a bridge or a tunnel"):
        read("kind,start_m,end_m\nmost,413449,414528\n")
    with pytest.raises(tb.InputError, match="line 4 .* lacks a value"):
        read(CLEAN + "bridge,430000,\n")
    assert spans(read("From,To\nK413+449,K414+528\n", kind="bridge")) == ROWS[:1]


def test_one_workbook_holds_both_tables(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "ledger.xlsx"
    for row in [["Type", "Start", "End"], *([kind, a / 1000, b / 1000] for kind, a, b in ROWS)]:
        book.active.append(row)
    sheet = book.create_sheet("Slopes")
    for row in [["start_m", "end_m", "gradient_permille", "radius_m"], *SLOPES[:2]]:
        sheet.append(row)
    book.save(path)
    ledger = tb.read_ledger(path, path)
    assert spans(ledger) == ROWS
    np.testing.assert_allclose(ledger.gradients, SLOPES[:2])


def test_a_ledger_reads_back_from_its_own_tables():
    ledger = tb.simulate_line(30, 1).ledger
    again = tb.read_ledger(ledger.structures, ledger.gradients)
    pd.testing.assert_frame_equal(again.structures, ledger.structures)
    pd.testing.assert_frame_equal(again.gradients, ledger.gradients)
    assert tb.read_ledger(ledger.structures[:0]).structures.empty


def test_the_shared_lists(shared):
    clean = pd.read_csv(shared / "files/structures/clean.csv")
    for path in (shared / "files/structures").iterdir():
        pd.testing.assert_frame_equal(tb.read_ledger(path).structures, clean, check_dtype=False)


@pytest.mark.parametrize(
    "text",
    [
        "Type,From,To\nBridge,120m 10ch,120m 30ch\nTunnel,122m,122m 40ch\n",
        "Type,From,To\nBridge,120M 0220y,120M 0660y\nTunnel,122M 0000y,122M 0880y\n",
        "Type,From,To\nBridge,120 miles 10 chains,120m30c\nTunnel,122m 0c,122 mi 2640 ft\n",
        "Type,From (m.ch),To (m.ch)\nBridge,120.10,120.3\nTunnel,122.00,122.40\n",
        "Type,From (miles.yards),To (miles.yards)\nBridge,120.0220,120.066\nTunnel,122,122.088\n",
        "Type,Start miles,Start chains,End miles,End chains\nBridge,120,10,120,30\nTunnel,122,0,122,40\n",
        "Type,From M,From Ch,To M,To Ch\nBridge,120,10,120,30\nTunnel,122,0,122,40\n",
        "Type,From MP,To MP\nBridge,120.125,120.375\nTunnel,122,122.5\n",
        "Type,Begin milepost,Length (ft)\nBridge,120+660,1320\nTunnel,122+0,2640\n",
        "Type,From,Length (yd)\nBridge,120m 10ch,440\nTunnel,122m 00ch,880\n",
    ],
)
def test_miles(read, text):
    miles = read(text).structures[["start_m", "end_m"]] / 1609.344
    np.testing.assert_allclose(miles, [[120.125, 120.375], [122, 122.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Type,From,To\nBridge,near the mill,the weir\nTunnel,north,south\n", "start="),
        ("Type,From,To\nBridge,120 furlongs,121 furlongs\n", "start="),
        ("Type,From,To\nBridge at 120 to 121\n", "start=|too few rows"),
        ("Type,From,To\nBridge,tbc,tbc\nBridge,K1+000,K1+300\nTunnel,K2+000,K2+300\n", "tbc"),
        ("Type,Start mileage,End mileage\nBridge,120.10,120.30\n", "chainage_unit="),
        ("Type,From (miles chains),To (miles chains)\nBridge,120.10,120.30\n", "chainage_unit="),
        ("Type,From (m.ch),To (m.ch)\nBridge,120.10,120.95\n", "not in mile\\+chain"),
        (CLEAN + "bridge,430000,4310000\n", "line 4.*no structure is that long"),
        ("Type,From (km),To (km)\nBridge,413449,413520\n", "line 2.*past the end of any line"),
        ("Type,From (m),To (m)\nCulvert,100,110\nMost,1000,1400\n", "they say Culvert, Most"),
        (CLEAN + "#REF!,430000,431000\n", "line 4.*no kind"),
    ],
)
def test_a_list_that_cannot_be_read_is_never_an_empty_one(read, text, message):
    with pytest.raises(tb.InputError, match=message):
        read(text)


def test_the_history_names_each_row_that_is_not_kept(read):
    history = read(
        CLEAN + "culvert,415000,\nbridge,413449,414528\n\nculvert,415100,\nSource: survey\n"
    ).history
    assert history[2:] == (
        "Skipped comments, totals or notes, such as 'Source: survey': line 8.",
        "Left out what is empty in these columns, or repeats the header: line 6.",
        "Left out exact repeats: line 5.",
        "Set aside 'culvert', which is neither bridge nor tunnel: lines 4, 7.",
    )
