"""The widgets and chapter 16's form in real JupyterLab, driven by headless Chromium, and what the form calls."""

import io
import json
import os
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from tests.browser import CHROMIUM, FLAGS
from tests.io.test_phone import phyphox

import trackbed as tb
from support import own_view
from support.own_arguments import sort_arguments
from support.own_files import Request, examine
from trackbed.notebooks.home import copy_book

# All widgets share one helper. TRACKBED_WIDGETS="0*,1[0-6]*" drives every chapter's.
PATTERNS = os.environ.get("TRACKBED_WIDGETS", "00*,02*").split(",")
SETTLED_MS = 180_000
DIP_M = 78_000  # far from the sample's ledger


@pytest.fixture(scope="module")
def lab(tmp_path_factory, root):
    """A copy of the book, served by the Makefile's own command in this environment."""
    if not CHROMIUM:
        pytest.skip("no Chromium on the PATH to drive JupyterLab with")
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    copy_book(folder)
    (folder / ".venv").symlink_to(sys.prefix)
    recipe = subprocess.check_output(["make", "-ns", "--old-file=.venv/.ready", "lab"], cwd=root, text=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    homes = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    # Draw every cell, not only those in view, so that the test can find the widget.
    settings = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    options = [
        f"--port={port}",
        "--ip=127.0.0.1",
        f"--IdentityProvider.token={token}",
        "--no-browser",
        "--allow-root",
    ]
    options += ["--expose-app-in-browser", "--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    server = subprocess.Popen(
        f"exec env {recipe.strip()} {shlex.join(options)}", shell=True, cwd=folder, env=os.environ | homes
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS), folder, port, token
    finally:
        server.terminate()
        server.wait(60)


def run_all(lab, notebook):
    """Open a notebook in a new tab, and choose Run All Cells."""
    browser, _, port, token = lab
    page = browser.new_page()
    page.goto(
        f"http://127.0.0.1:{port}/lab/workspaces/{notebook.stem}/tree/book/{notebook.name}?token={token}"
    )
    idle = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    page.wait_for_function(idle, timeout=SETTLED_MS)
    assert page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
    return page


@pytest.mark.parametrize("pattern", PATTERNS)
def test_moving_a_control_redraws_the_figure(lab, pattern):
    notebooks = sorted(lab[1].glob(f"book/{pattern}.ipynb"))
    assert notebooks
    for notebook in notebooks:
        page = run_all(lab, notebook)
        widget = page.locator(".widget-vbox").filter(has=page.locator(".noUi-handle")).first
        picture, handle = widget.locator("img"), widget.locator(".noUi-handle").first
        pixels = "async image => (await (await fetch(image.src)).arrayBuffer()).byteLength"
        address, before = picture.get_attribute("src"), picture.evaluate(pixels)

        at_top = float(handle.get_attribute("aria-valuenow")) >= float(handle.get_attribute("aria-valuemax"))
        handle.focus()
        start = time.perf_counter()
        page.keyboard.press("ArrowLeft" if at_top else "ArrowRight")
        while picture.get_attribute("src") == address:  # `expect` asks too seldom to time it
            assert time.perf_counter() - start < SETTLED_MS / 1000
        print(f"{notebook.stem}: redrawn in {time.perf_counter() - start:.2f} s")
        assert picture.evaluate(pixels) != before
        page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.close()


def test_run_all_and_save_leave_every_answer_shut(lab):
    notebook = lab[1] / "book/12_whole_line.ipynb"
    for _ in range(2):  # the second time, as it was saved
        page = run_all(lab, notebook)
        answers, blind = page.locator(".jp-Notebook details"), page.get_by_text("peak_mm").last
        assert answers.count() >= 2 and not page.locator(".jp-Notebook details[open]").count()
        assert "peak_mm" not in page.locator(".jp-Notebook .jp-Cell").last.inner_text()
        assert not page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count()
        answers.last.locator("summary").click()
        assert blind.is_visible()
        page.evaluate("window.jupyterapp.commands.execute('docmanager:save')")
        page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        page.close()
        assert "<details open" not in notebook.read_text("utf-8")


@pytest.fixture(scope="module")
def page(lab):
    """One tab for the labeller and the form, since a tab is slow to start. Every cell has run."""
    cells = [
        "import time\nimport trackbed as tb\nfrom support.labeller import Labeller\n"
        "from trackbed.progress import bar\nfrom support.file_browser import work_at_the_top\n"
        "from support.own_files import Request\nfrom support.own_form import Form\nwork_at_the_top()",
        "for _ in bar(range(4), 'Waiting'):\n    time.sleep(0.6)",
        "Labeller(tb.simulate_line(3).level, [500.0, 900.0], 'mine.csv').show()",
        "Form(Request()).show()",
        "!command -v trackbed; ls data/samples/ride.csv",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, lab[1] / "book/mine.ipynb")
    return run_all(lab, lab[1] / "book/mine.ipynb")


def test_a_cell_finds_the_command_and_the_file_browsers_paths(lab, page):
    printed = page.locator(".jp-OutputArea").last
    expect(printed).to_have_text(f"{lab[1]}/.venv/bin/trackbed data/samples/ride.csv")


def test_the_labelling_buttons_save_a_label_and_a_progress_bar_leaves_nothing(lab, page):
    picture = page.locator(".widget-vbox img").element_handle()
    before = picture.get_attribute("src")
    page.get_by_role("button", name="Deformation").click()
    page.wait_for_function("([image, old]) => image.src !== old", arg=[picture, before])
    assert (lab[1] / "mine.csv").read_text() == "position_m,label\n500.0,1\n"
    assert not page.locator(".jp-Cell").nth(1).locator(".jp-OutputArea").inner_text().strip()
    assert not page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count()


def own_level(path):
    """Write a level with a 20 mm dip, and two columns that could both be the level."""
    level = tb.simulate_line(2, deformations=[tb.Deformation(1000, 70, 20)]).level
    columns = {"Top 35 m (mm)": level.level_mm / 2, "Top 120 m (mm)": level.level_mm}
    pd.DataFrame({"Distance (m)": level.position_m + DIP_M - 1000} | columns).to_csv(path, index=False)
    return path


def test_a_reader_uploads_a_level_settles_a_doubt_and_downloads_the_table(lab, page, tmp_path):
    (lab[1] / "bridges.csv").write_text("Type,From,To,Name\nBridge,K77+500,K78+500,=<b>1+1</b>\n")
    (large := tmp_path / "large.csv").write_bytes(bytes(11_000_000))  # Jupyter carries 10 MB by default
    form = page.locator(".widget-vbox").last
    run = form.get_by_role("button", name="Run", exact=True)
    for upload in (large, own_level(tmp_path / "mine.csv")):
        with page.expect_file_chooser() as chooser:
            form.locator(".widget-upload").first.click()
        chooser.value.set_files(upload)
        form.get_by_text(f"Uploaded: {upload.name}").wait_for()
    form.get_by_label("Structures").fill("bridges.csv")
    run.click()
    assert "could be any of columns 2" in form.get_by_role("alert").inner_text()

    form.get_by_label("Arguments").press_sequentially("level=3")
    run.click()
    with page.expect_download() as download:
        form.get_by_role("link", name="deformations.csv").click()
    (found,) = pd.read_csv(download.value.path()).itertuples()
    assert found.centre_m == pytest.approx(DIP_M, abs=10) and found.size_mm == pytest.approx(-20, abs=5)
    assert found.name == "'=<b>1+1</b>"
    for text in ("=<b>1+1</b>", "level from column 3", "bridges.csv: read 1 "):
        assert text in form.inner_text()


def test_the_samples_ledger_goes_only_with_the_sample(tmp_path):
    request = Request(str(own_level(tmp_path / "mine.csv")), arguments="level=3", level_limit_mm=7)
    findings = examine(request.or_sample())
    assert findings.ledger is None and Request().or_sample().structures_file
    deepest = findings.tables["exceedances"].nsmallest(1, "peak_mm").iloc[0]
    assert deepest.start_m < DIP_M < deepest.end_m and deepest.peak_mm < -7
    with pytest.raises(tb.InputError, match="Name one record"):
        examine(Request(structures_file=request.level_file).or_sample())

    own_view.save(findings, tmp_path / "out")
    assert len(pd.read_csv(tmp_path / "out/d1_deviation.csv")) == 10
    with pytest.raises(tb.InputError, match="not an empty folder"):
        own_view.save(findings, tmp_path / "out")


def test_a_phones_zips_give_places_on_a_map(tmp_path):
    (runs := tmp_path / "runs").mkdir()
    for year, depth_mm in ((2023, 10), (2024, 60)):
        dips = [tb.Dip(1000, 40, depth_mm)]
        ride = tb.simulate_ride(2000, (20, 24), dips, slopes=False, tilt_degrees=0, seed=3).ride
        last = shutil.make_archive(runs / f"ride_{year}-03-15", "zip", phyphox(tmp_path / "export", ride))
    findings = examine(Request(ride_file=last))
    dip = pd.read_csv(io.BytesIO(own_view.downloads(findings)["dips.csv"])).iloc[0]
    assert dip.centre_m == pytest.approx(1000, abs=20) and f"{dip.latitude:.3f}" in own_view.as_html(findings)

    files = own_view.downloads(examine(Request(runs_folder=str(runs))))
    site = json.loads(files["sites.geojson"])["features"][0]
    assert site["geometry"]["coordinates"] == pytest.approx([dip.longitude, dip.latitude], abs=3e-4)


def test_typed_arguments_reach_the_call_that_takes_them():
    typed = "level=3,4, position=Distance (m) decimal=,, ledger_sheet=2, kind=bridge, `min_score=5`"
    assert sort_arguments(typed, tb.identify) == (
        {"level": (3, 4), "position": "Distance (m)", "decimal": ","},
        {"sheet": 2, "kind": "bridge"},
        {"min_score": 5},
    )
