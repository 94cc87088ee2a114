import csv
import os
import stat
from pathlib import Path

import pandas as pd
import pytest

import trackbed as tb
from trackbed.io.output import RECEIPT, replaceable, save_results, staged, write_csv


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECEIPT}


def test_a_second_run_replaces_all_of_the_first_and_keeps_other_files(tmp_path):
    (tmp_path / "notes").write_bytes(b"mine")
    assert save_results(tmp_path, "identify", {"a": b"old", "b": b"old"}, []) == []
    assert save_results(tmp_path, "identify", {"a": b"new"}, []) == [tmp_path / "a", tmp_path / "b"]
    assert contents(tmp_path) == {"a": b"new", "notes": b"mine"}


def test_another_command_is_refused_until_the_results_are_gone(tmp_path):
    save_results(tmp_path, "identify", {"a": b"old"}, [])
    with pytest.raises(tb.InputError, match="a result of `trackbed identify`"):
        save_results(tmp_path, "settlement", {"b": b"new"}, [])
    assert contents(tmp_path) == {"a": b"old"}
    (tmp_path / "a").unlink()
    save_results(tmp_path, "settlement", {"b": b"new"}, [])
    assert contents(tmp_path) == {"b": b"new"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a", b"edited", "has changed"),
        ("b", b"mine", "not on record"),
        ("B", b"mine", "not on record"),
        (RECEIPT, b"[cut sho", "not on record"),
    ],
)
def test_a_file_that_is_not_as_we_wrote_it_is_never_replaced(tmp_path, name, content, cause):
    save_results(tmp_path, "identify", {"a": b"old"}, [])
    (tmp_path / name).write_bytes(content)
    before = contents(tmp_path)
    with pytest.raises(tb.InputError, match=cause):
        save_results(tmp_path, "identify", {"a": b"new", "b": b"new"}, [])
    assert contents(tmp_path) == before


def test_an_input_is_never_replaced_though_we_wrote_it(tmp_path):
    save_results(tmp_path, "identify", {"a": b"old"}, [])
    with pytest.raises(tb.InputError, match="is an input"):
        save_results(tmp_path, "identify", {"b": b"new"}, [None, tmp_path / "a"])
    assert contents(tmp_path) == {"a": b"old"}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "a").touch()
    with pytest.raises(tb.InputError, match="is a file"):
        replaceable(tmp_path / "a/deep", "identify", [])


def test_a_file_that_a_spreadsheet_has_locked_stops_the_run_with_nothing_changed(tmp_path, monkeypatch):
    save_results(tmp_path, "identify", {"a": b"old", "b": b"old"}, [])
    usual = Path.open

    def locked(path, mode="r", *more, **options):
        if path == tmp_path / "b" and "r" not in mode:
            raise PermissionError
        return usual(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", locked)
    with pytest.raises(PermissionError):
        save_results(tmp_path, "identify", {"a": b"new", "b": b"new"}, [])
    assert contents(tmp_path) == {"a": b"old", "b": b"old"}


@pytest.mark.parametrize("out", [".", "new/deep"])
def test_an_interruption_leaves_no_trace(tmp_path, out):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / out) as scratch:
        (scratch / "a").write_bytes(b"new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": b"old"}


def test_the_scratch_folder_is_as_open_as_any_other(tmp_path):
    """Windows turns the mode 0o700 into permissions that a file keeps when it is moved out."""
    usual = os.umask(0o022)
    try:
        with staged(tmp_path) as scratch:
            assert stat.S_IMODE(scratch.stat().st_mode) & 0o055 == 0o055
    finally:
        os.umask(usual)


def test_positions_are_also_written_as_chainage_after_the_other_columns(tmp_path):
    table = pd.DataFrame({"centre_m": [412_900.2], "start_m": [412_005.0], "length_m": [1790.0]})
    save_results(tmp_path, "identify", {"t.csv": table, "none.csv": table[:0]}, [])
    header = "centre_m,start_m,length_m,chainage,start_chainage\n"
    assert (tmp_path / "t.csv").read_text() == f"{header}412900.2,412005.0,1790.0,K412+900,K412+005\n"
    assert (tmp_path / "none.csv").read_text() == header


def test_names_stay_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", " @A1", "-2", "a;=1", "East\nbridge", "东河桥"]
    write_csv(pd.DataFrame({"name": names, "mm": -1.5}), tmp_path / "t.csv")
    with open(tmp_path / "t.csv", encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["name"] for row in rows] == ["'=1+1", "' @A1", "'-2", "a;'=1", "East bridge", "东河桥"]
    assert {row["mm"] for row in rows} == {"-1.5"}
