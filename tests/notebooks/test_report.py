import re
import shutil

import jupytext
import numpy as np
import pandas as pd
import pytest

import trackbed as tb
from support.samples import write_samples
from trackbed.cli import main
from trackbed.notebooks import pairs
from trackbed.notebooks.page import SAMPLES
from trackbed.notebooks.report import TEMPLATES

NAME = "=1+1 <b>$x$</b> *东河*"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_report_on_ones_own_files_and_then_a_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "inspection.csv", "检测 007.csv")
    (tmp_path / "list.csv").write_text(f"Name,Type,From,To\n{NAME},Bridge,K412+500,K413+481\n", "utf-8")
    command = ["report", "inspection", "检测 007.csv", "--structures", "list.csv", "--out", "."]
    inputs = files(tmp_path)
    assert main([*command, "--level", "2,3", "--extent-m", "412000", "416000"]) == 0

    page, table = (tmp_path / "report.html").read_text("utf-8"), pd.read_csv("deformations.csv")
    assert page.count("<img") == page.count('src="data:image/png') == len(table) + 1
    assert not re.search(r"<script|<link|https?:|<b>", page) and str(tmp_path) not in page
    assert "=1+1 &lt;b&gt;$x$&lt;/b&gt; *东河*" in page
    assert set(table["name"].dropna()) == {f"'{NAME}"}
    assert table["score"].is_monotonic_decreasing

    written = files(tmp_path)
    assert main([*command, "--level", "9"]) == 2
    assert "`--level`" in capsys.readouterr().err
    assert files(tmp_path) == written and inputs.items() <= written.items()


def test_the_sample_runs_give_their_known_trends(tmp_path):
    assert main(["report", "runs", "--limit-mm", "7", "--pictures", "1", "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "sites.csv").sort_values("centre_m")
    assert table["trend"].tolist() == ["stable", "growing", "seasonal", "stable"]
    assert table["repaired_on"].dropna().tolist() == ["2022-08-10"]
    assert "first 1 of 4" in (tmp_path / "report.html").read_text("utf-8")


def test_the_sample_ride_gives_its_known_dips(tmp_path):
    assert main(["report", "ride", "--out", str(tmp_path)]) == 0
    dips = pd.read_csv(tmp_path / "dips.csv")
    assert abs(dips[["centre_m"]].to_numpy() - [500, 1600]).min(axis=1).max() < 10
    assert dips.loc[0, "depth_mm"] == pytest.approx(35, abs=15)  # two deviations, on class 6 track


@pytest.mark.parametrize("name", ["inspection", "runs", "ride"])
def test_a_template_is_a_pair_with_parameters(name):
    assert pairs.agree(TEMPLATES / f"{name}.py")
    assert any(
        "parameters" in cell.metadata.get("tags", [])
        for cell in jupytext.read(TEMPLATES / f"{name}.ipynb").cells
    )


def test_the_samples_are_what_their_function_writes(tmp_path):
    write_samples(tmp_path)
    for name in ("inspection.csv", "runs/run_2024-02-07.csv.gz"):
        np.testing.assert_allclose(
            *(tb.read_level(each / name).level_mm for each in (tmp_path, SAMPLES)), atol=0.011
        )
    rides = (tb.read_ride(each / "ride.csv").acceleration_m_s2 for each in (tmp_path, SAMPLES))
    np.testing.assert_allclose(*rides, atol=1e-3)
