"""The widgets in real JupyterLab, driven by headless Chromium."""

import os
import secrets
import shlex
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import sync_playwright
from tests.browser import CHROMIUM, FLAGS

from trackbed.notebooks.home import copy_book

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH to drive JupyterLab with")
# All widgets share one helper. TRACKBED_WIDGETS="0*,1[0-6]*" drives every chapter's.
PATTERNS = os.environ.get("TRACKBED_WIDGETS", "00*,02*").split(",")
SETTLED_MS = 180_000


@pytest.fixture(scope="module")
def lab(tmp_path_factory, root):
    """A copy of the book, served by the Makefile's own command in this environment."""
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
        element = picture.element_handle()
        start = time.perf_counter()
        page.keyboard.press("ArrowLeft" if at_top else "ArrowRight")
        page.wait_for_function("([image, old]) => image.src !== old", arg=[element, address])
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


def test_the_labelling_buttons_save_a_label_and_a_progress_bar_leaves_nothing(lab):
    cells = [
        "import time\nimport trackbed as tb\nfrom support.labeller import Labeller\n"
        "from trackbed.progress import bar",
        "for _ in bar(range(4), 'Waiting'):\n    time.sleep(0.6)",
        "Labeller(tb.simulate_line(3).level, [500.0, 900.0], 'mine.csv').show()",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, lab[1] / "book/labels.ipynb")
    page = run_all(lab, lab[1] / "book/labels.ipynb")
    picture = page.locator(".widget-vbox img").element_handle()
    before = picture.get_attribute("src")
    page.get_by_role("button", name="Deformation").click()
    page.wait_for_function("([image, old]) => image.src !== old", arg=[picture, before])
    assert (lab[1] / "book/mine.csv").read_text() == "position_m,label\n500.0,1\n"
    assert not page.locator(".jp-Cell").nth(1).locator(".jp-OutputArea").inner_text().strip()
    assert not page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').count()
