"""The widgets in real JupyterLab, driven by headless Chromium."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import sync_playwright

from trackbed.notebooks.home import copy_book

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH to drive JupyterLab with")
# All widgets share one helper. TRACKBED_WIDGETS="0*,1[0-6]*" drives every chapter's.
PATTERNS = os.environ.get("TRACKBED_WIDGETS", "00*,02*,07*").split(",")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SETTLED_MS = 180_000


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    copy_book(folder)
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
        [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=os.environ | homes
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


@pytest.mark.parametrize("pattern", PATTERNS)
def test_moving_a_control_redraws_the_figure(lab, pattern):
    browser, folder, port, token = lab
    notebooks = sorted(folder.glob(f"book/{pattern}.ipynb"))
    assert notebooks
    for notebook in notebooks:
        page = browser.new_page()
        page.goto(
            f"http://127.0.0.1:{port}/lab/workspaces/{notebook.stem}/tree/book/{notebook.name}?token={token}"
        )
        idle = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        page.wait_for_function(idle, timeout=SETTLED_MS)
        assert page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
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
