import csv

import pandas as pd
import pytest

import trackbed as tb
from trackbed.io.output import staged, write_csv


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_success_replaces_results_and_keeps_other_files(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "notes").write_text("mine")
    with staged(tmp_path) as scratch:
        (scratch / "a").write_text("new")
    assert contents(tmp_path) == {"a": "new", "notes": "mine"}


@pytest.mark.parametrize("out", [".", "new/deep"])
def test_failure_leaves_no_trace(tmp_path, out):
    (tmp_path / "a").write_text("old")
    with pytest.raises(ZeroDivisionError), staged(tmp_path / out) as scratch:
        (scratch / "a").write_text("new")
        _ = 1 / 0
    assert contents(tmp_path) == {"a": "old"}


def test_an_input_is_never_replaced(tmp_path):
    (tmp_path / "b").write_text("input")
    with (
        pytest.raises(tb.InputError, match="is an input"),
        staged(tmp_path, [None, tmp_path / "b"]) as scratch,
    ):
        (scratch / "a").write_text("new")
        (scratch / "b").write_text("new")
    assert contents(tmp_path) == {"b": "input"}


def test_names_stay_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", " @A1", "-2", "a;=1", "East\nbridge", "东河桥"]
    write_csv(pd.DataFrame({"name": names, "mm": -1.5}), tmp_path / "t.csv")
    with open(tmp_path / "t.csv", encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [row["name"] for row in rows] == ["'=1+1", "' @A1", "'-2", "a;'=1", "East bridge", "东河桥"]
    assert {row["mm"] for row in rows} == {"-1.5"}
