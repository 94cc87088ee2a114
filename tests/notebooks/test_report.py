import json
import re
import shutil
from datetime import date
from html import unescape

import IPython.display
import jupytext
import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from tests.browser import CHROMIUM, FLAGS

import trackbed as tb
from support.samples import write_samples
from trackbed.cli import main
from trackbed.notebooks import page as page_module
from trackbed.notebooks import pairs, report
from trackbed.notebooks.page import SAMPLES, TEMPLATES, Page, layouts
from trackbed.plots import style

NAME = "=1+1 <b>$x$</b> *东河* {{7*7}}"
A4_PX = 680  # 180 mm between the margins
CUT_OFF = """() => [...document.querySelectorAll('td, th, img, p, li')]
    .filter(each => each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1)
    .map(each => each.textContent)"""


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Run `trackbed report` and return its page. The template runs in this process, which saves a kernel's start."""

    def execute(source, given, *_):
        def display(*items, raw=False):
            for each in items:
                data = each if raw else {"text/html": each._repr_html_(), "text/plain": repr(each)}
                cell.outputs.append(nbformat.v4.new_output("display_data", data))

        monkeypatch.setattr(IPython.display, "display", display)
        monkeypatch.setattr(page_module, "display", display)
        names = {}
        for cell in source.cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
                names |= given if "parameters" in cell.metadata.get("tags", []) else {}
        return source

    def run(*words):
        assert main(["report", *map(str, words), "--out", str(tmp_path / "out")]) == 0
        return (tmp_path / "out/report.html").read_text("utf-8")

    monkeypatch.setattr(report, "execute", execute)
    return run


@pytest.fixture
def ranks(monkeypatch):
    """The x of each rank that the overviews carry, a dict for each overview."""
    seen, usual = [], style.label_ranks

    def label_ranks(ax, *more, **options):
        usual(ax, *more, **options)
        seen.append({int(text.get_text()): text.xy[0] for text in ax.texts})

    monkeypatch.setattr(style, "label_ranks", label_ranks)
    return seen


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def text(html):
    return " ".join(unescape(re.sub("<[^>]*>", "", html)).split())


def lead(page):
    return text(re.search('<div class="lead">.*?</div>', page, re.S)[0])


def rows(page):
    """The cells of each site's row, by column."""
    found = re.findall('<tr id="row-.*?</tr>', page, re.S)
    return [
        {name: text(cell) for name, cell in re.findall('column="(.*?)".*?>(.*?)</td>', row)} for row in found
    ]


def test_a_report_on_ones_own_files_and_then_a_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    shutil.copy(SAMPLES / "inspection.csv", "检测 007.csv")
    (tmp_path / "list.csv").write_text(f"Name,Type,From,To\n{NAME},Bridge,K412+500,K413+481\n", "utf-8")
    command = ["report", "inspection", "检测 007.csv", "--structures", "list.csv", "--out", "."]
    inputs = files(tmp_path)
    assert main([*command, "--level", "2,3", "--extent-m", "412000", "416000", "--title", NAME]) == 0

    page, table = (tmp_path / "report.html").read_text("utf-8"), pd.read_csv("deformations.csv")
    assert page.count("<img") == page.count('src="data:image/png') == len(table) + 1
    assert not re.search(r"<script|<link|https?:|<b>", page) and str(tmp_path) not in page
    assert text(re.search("<title>.*", page)[0]) == f"{NAME}: Inspection report"
    assert f"{NAME} Made on {date.today()}" in text(page) and "level_reading (level 2,3)" in text(page)
    assert f"bridge: {NAME}" in [row["Lies on"] for row in rows(page)]
    assert set(table["name"].dropna()) == {f"'{NAME}"}
    assert table["score"].is_monotonic_decreasing
    assert "No limit was given" in lead(page) and "rule out designed curves" in lead(page)
    printed = capsys.readouterr().out
    for line in tb.read_level("检测 007.csv", level="2,3").history + tb.read_ledger("list.csv").history:
        assert line in text(page) and line in printed

    written = files(tmp_path)
    assert main([*command, "--level", "9"]) == 2
    assert "`--level`" in capsys.readouterr().err
    assert files(tmp_path) == written and inputs.items() <= written.items()


def test_a_designed_curve_is_no_place_to_visit(make, tmp_path, ranks):
    page = make("inspection", "--method", "threshold", "--min-score", 1.5, "--limit-mm", 1, "--pictures", 0)
    table = pd.read_csv(tmp_path / "out/deformations.csv")
    curves, sites = table.query("type == 'vertical_curve'"), table.query("type != 'vertical_curve'")
    assert len(curves) and curves["rank"].isna().all() and not curves["over_limit"].any()
    assert not any(place in lead(page) for place in curves["chainage"])
    assert [row["Place"].split()[1] for row in rows(page)] == sites["chainage"].tolist()
    assert ranks == [dict(zip(sites["rank"], sites["centre_m"], strict=True))]


def test_a_site_over_the_limit_comes_before_a_clearer_one(make, tmp_path):
    line = tb.simulate_line(3, deformations=[tb.Deformation(900, 30, 22), tb.Deformation(2000, 110, 32)])
    level = pd.DataFrame({"position_m": line.level.position_m, "level_mm": line.level.level_mm})
    level.to_csv(tmp_path / "run.csv", index=False)
    page = make("inspection", tmp_path / "run.csv", "--limit-mm", 6, "--min-score", 10, "--pictures", 0)
    table = pd.read_csv(tmp_path / "out/deformations.csv")
    assert table["centre_m"].round(-2).tolist() == [2000, 900] and table["score"].is_monotonic_increasing
    assert table["over_limit"].tolist() == [True, False]
    assert f"Over your limit of 6 mm in amplitude: 1. {table['chainage'][0]}." in lead(page)


def test_sound_track_says_so(make):
    page = make("inspection", "--min-score", 999, "--limit-mm", 5)
    assert "No site was found" in lead(page) and "No place is over your limit of 5 mm" in lead(page)


def test_the_sample_runs_give_their_known_trends(make, tmp_path, ranks):
    page = make("runs", "--limit-mm", 7, "--pictures", 1)
    table = pd.read_csv(tmp_path / "out/sites.csv")
    assert table.sort_values("centre_m")["trend"].tolist() == ["stable", "growing", "seasonal", "stable"]
    assert "repaired between 2022-02-09 and 2022-08-10" in [row["Notes"] for row in rows(page)]
    place, moved_mm = re.search(r"first 1. (\S+): dip; down (\S+) mm", lead(page)).groups()
    assert place == table["chainage"][0] and float(moved_mm) == pytest.approx(3 * 3.5, abs=1.5)
    assert "limit due" in lead(page) and "stable" not in lead(page)
    assert ranks == [dict(zip(table["site"], table["centre_m"], strict=True))]
    assert "first 1 of 4" in page and not (tmp_path / "out/sites.geojson").exists()
    anchors, links = (set(re.findall(f'{mark}([\\w-]+)"', page)) for mark in (' id="', 'href="#'))
    assert {"site-1", "row-1"} <= links <= anchors


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_no_column_is_out_of_sight_on_a_phone_or_on_paper(make, tmp_path):
    (tmp_path / "list.csv").write_text(f"Name,Type,From,To\n{'Viaduct' * 12},Bridge,K412+500,K413+481\n")
    options = "--pattern", "*-02-*", "--limit-mm", 7, "--pictures", 1
    assert "limit due" in make("runs", "--structures", tmp_path / "list.csv", *options)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        tab.goto((tmp_path / "out/report.html").as_uri())
        for media, width in ("screen", 390), ("screen", 900), ("print", A4_PX):
            tab.set_viewport_size({"width": width, "height": 800})
            tab.emulate_media(media=media)
            assert tab.evaluate(CUT_OFF) == [], (media, width)


def test_a_folder_of_rides_gives_a_plan_and_points_for_a_map(make, tmp_path, ranks):
    track = tb.fra6_roughness(2500, (1, 120), seed=3)
    dip = (abs(track.position_m - 1200) < 30) * np.cos(np.pi * (track.position_m - 1200) / 60) ** 2
    for year, depth_mm in enumerate([0, 6, 12, 18], 2021):
        ride = tb.ride_over(tb.Level(track.position_m, 0.6 * track.level_mm - depth_mm * dip), 22)
        noise = np.random.default_rng(year).normal(0, 0.005, len(ride.time_s))
        columns = {"time_s": ride.time_s, "speed_m_s": ride.speed_m_s, "up": ride.acceleration_m_s2 + noise}
        fixes = {"latitude": 47 + ride.position_m / 111_170, "longitude": 9.0}
        pd.DataFrame(columns | fixes).to_csv(tmp_path / f"ride_{year}-06-01.csv", index=False)
    page = make("runs", tmp_path, "--acceleration", "up", "--pictures", 0)
    site = json.loads((tmp_path / "out/sites.geojson").read_text("utf-8"))["features"][0]
    assert site["geometry"]["coordinates"] == pytest.approx([9, 47 + 1200 / 111_170], abs=2e-4)
    assert float(re.search(r"down (\S+) mm", lead(page))[1]) == pytest.approx(18, rel=0.3)
    assert "The route in plan" in page and ranks[1][1] == pytest.approx(9)


def test_the_sample_ride_gives_its_known_dips(make, tmp_path, ranks):
    page = make("ride", "--limit-mm", 15, "--pictures", 1)
    dips = pd.read_csv(tmp_path / "out/dips.csv")
    assert abs(dips[["centre_m"]].to_numpy() - [500, 1600]).min(axis=1).max() < 10
    assert dips.loc[0, "depth_mm"] == pytest.approx(35, abs=15)  # two deviations, on class 6 track
    assert rows(page)[0]["Moved"].startswith(f"down {dips['depth_mm'][0]:.0f} mm")
    assert f"Over your limit of 15 mm in depth: 1. {dips['chainage'][0]}" in lead(page)
    assert ranks == [dict(zip(dips["rank"], dips["centre_m"], strict=True))]


@pytest.mark.parametrize(
    ("sizes_mm", "words"),
    [
        ((-12.3, -14.4, -9.8), "down 12 mm (9.8 to 14)"),
        ((4.0, 3.0, 5.0), "up 4.0 mm (3.0 to 5.0)"),
        ((0.4, -0.8, 1.6), "no clear movement (-0.8 to +1.6 mm)"),
        ((np.nan,) * 3, "not measured"),
    ],
)
def test_a_movement_is_given_in_words(sizes_mm, words):
    assert Page(None, 0).words.moved(*sizes_mm) == words


@pytest.mark.parametrize(("end_m", "said"), [(100.0, []), (1600.0, ["1,500"])])
def test_the_length_not_judged_is_given_unless_it_is_only_a_stop(end_m, said):
    unjudged = pd.DataFrame({"start_m": [100.0], "end_m": [end_m]})
    top = layouts().get_template("parts.html").module.lead([], [], [], "", [], None, "depth", unjudged)
    assert re.findall(r"(\S+) m of the line", text(top)) == said


@pytest.mark.parametrize(("limit_mm", "pictures"), [(0, 1), (-3, 1), (None, -1)])
def test_impossible_settings_are_refused(limit_mm, pictures):
    with pytest.raises(tb.InputError):
        Page(limit_mm, pictures)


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
