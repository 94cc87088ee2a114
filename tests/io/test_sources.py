import openpyxl
import pytest

import trackbed as tb

SLOPES = ["Start (m)", "End (m)", "Gradient (%)", "Radius (m)"]


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Old" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_numbers_stay_numbers_beside_text_with_decimal_commas(tmp_path):
    rows = [
        ["Type", "From (km)", "To (km)"],
        ["Bridge", 413.449, "414,5281"],
        ["Tunnel", "416,2925", 420.216],
    ]
    for decimal in (None, ","):
        found = tb.read_ledger(workbook(tmp_path, ("List", rows)), decimal=decimal).structures
        assert found[["start_m", "end_m"]].to_numpy().tolist() == [[413_449, 414_528.1], [416_292.5, 420_216]]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    old, new = ([["Type", "From (m)", "To (m)"], ["Bridge", 100, end]] for end in (300, 500))
    path = workbook(tmp_path, ("Old", old), ("New", new))
    assert tb.read_ledger(path).structures["end_m"].item() == 500
    assert "Left out the hidden sheet Old." in tb.read_ledger(path).history
    assert tb.read_ledger(path, sheet=1).structures["end_m"].item() == 500
    assert tb.read_ledger(path, sheet="old").structures["end_m"].item() == 300


@pytest.mark.parametrize("held", [(0.005, -0.03), (0.005, -1)], ids=["all cells", "one cell"])
def test_cells_that_may_be_formatted_as_per_cent_are_not_guessed(tmp_path, held):
    path = workbook(tmp_path, ("Slopes", [SLOPES, [0, 900, held[0], 9000], [900, 2000, held[1]]]))
    with pytest.raises(tb.InputError, match="gradient_unit=fraction"):
        tb.read_ledger(None, path)
    unit, size = ("percent", 10) if -1 in held else ("fraction", 1000)
    permille = tb.read_ledger(None, path, gradient_unit=unit).gradients["gradient_permille"]
    assert permille.tolist() == pytest.approx([size * each for each in held])


@pytest.mark.parametrize("cell", ["#REF!", True])
def test_an_error_cell_is_not_an_empty_one(tmp_path, cell):
    path = workbook(tmp_path, ("Slopes", [SLOPES, [0, 900, 0.5, cell], [900, 2000, -1, 9000]]))
    with pytest.raises(tb.InputError, match=f"row 2: column 4 .* holds '{cell}'"):
        tb.read_ledger(None, path)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Río Ebro", "cp1252"),
        ("Saë Bâlî", "utf-8"),
        ("Brücke", "utf-8-sig"),
        ("黄河特大桥", "gbk"),
        ("Мост", "utf-16"),
    ],
)
def test_names_keep_their_letters(tmp_path, name, encoding):
    (tmp_path / "list.csv").write_text(f"Name,Type,Start (m),End (m)\n{name},Bridge,0,300\n", encoding)
    assert tb.read_ledger(tmp_path / "list.csv").structures["name"].item() == name


def test_a_name_is_the_same_however_it_was_typed(tmp_path):
    (tmp_path / "list.csv").write_text("Name,Type,From (m),To (m)\nRi\u0301o\xa0Ebro,Bridge,0,300\n", "utf-8")
    assert tb.read_ledger(tmp_path / "list.csv").structures["name"].item() == "Río Ebro"


def test_decoding_is_strict(tmp_path):
    (tmp_path / "list.csv").write_text("Name,Type,Start (m),End (m)\nМост,Bridge,0,300\n", "cp1251")
    assert tb.read_ledger(tmp_path / "list.csv", encoding="cp1251").structures["name"].item() == "Мост"
    for wrong in ("utf-8", "no such"):
        with pytest.raises(tb.InputError, match=f"is not {wrong} text.*`encoding=`"):
            tb.read_ledger(tmp_path / "list.csv", encoding=wrong)
