"""Run the book's chapters, and gather what they hand in."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import Any

import nbformat
from jupyter_client import AsyncKernelClient, AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from trackbed.errors import InputError
from trackbed.notebooks import pairs, parameters
from trackbed.notebooks.home import write_whole
from trackbed.notebooks.outbox import OUTBOX, VECTOR_FORMAT, handed_in
from trackbed.progress import bar
from trackbed.validation import require_known

WORKERS = 2  # chapters at a time; each may hold TensorFlow, and a gigabyte of memory
LAST = "scorecard"  # this chapter reads what the others hand in


def run_book(
    root: Path, only: list[str], given: dict[str, Any], from_scripts: bool = False, vector: str = ""
) -> list[Path]:
    """Run the chapters of `root/book` whose names start with one of `only`, or all of them.

    Returns the folders written. A chapter that runs with other parameters than those in
    `figures/parameters.json` is an experiment: it goes to a new folder under `root/runs`. With `vector`,
    "pdf" or "svg", each figure is also written in that format, and each table as LaTeX.
    """
    chapters = _chosen(root, only, from_scripts)
    require_known("This run", given, [key for pair in chapters for key in pair.defaults], "parameter")
    taken = {pair: {key: given[key] for key in given if key in pair.defaults} for pair in chapters}
    for pair in chapters:
        parameters.check(taken[pair], pair.defaults)
    experiment = root / "runs" / f"{datetime.now():%Y-%m-%d_%H%M%S}"
    stages = [[pair for pair in chapters if (LAST in pair.name) == last] for last in (False, True)]
    written = set()
    with tempfile.TemporaryDirectory() as scratch, _kernels() as start:
        for stage in stages:
            running = {}
            for pair in stage:
                (outbox := Path(scratch, pair.name)).mkdir()
                # One thread each for the linear algebra, or the chapters get in each other's way.
                variables = {OUTBOX: str(outbox), VECTOR_FORMAT: vector, "OMP_NUM_THREADS": "1"}
                running[start(pair.source, taken[pair], root / "book", pair.name, variables)] = pair, outbox
            for done in bar(as_completed(running), "Chapters", len(stage)):
                written.add(_keep(*running[done], done.result(), root / "figures", experiment))
    return sorted(written)


def execute(source: NotebookNode, given: dict[str, Any], cwd: Path, name: str) -> NotebookNode:
    """Run a notebook in a fresh kernel. An `InputError` or an `OSError` inside it is raised again here."""
    with _kernels() as start:
        return start(source, given, cwd, name, {}).result()


def _chosen(root: Path, only: list[str], from_scripts: bool) -> list[pairs.Pair]:
    scripts = sorted((root / "book").glob("[0-9][0-9]_*.py"))
    if not scripts:
        raise InputError(f"There are no chapters in {root / 'book'}. `trackbed book {root}` puts them there.")
    for start in only:
        if not any(script.name.startswith(start) for script in scripts):
            names = ", ".join(script.stem for script in scripts)
            raise InputError(f"No chapter starts with {start}. They are: {names}.")
    chapters = [pairs.Pair(script) for script in scripts if script.name.startswith(tuple(only) or "")]
    for pair in chapters:
        if not from_scripts and pair.notebook.exists() and not pairs.agree(pair.script):
            raise InputError(
                f"{pair.script} and its notebook differ, and a run would lose one of them. To keep the script, "
                f"add --from-scripts. To keep the notebook, first run `jupytext --to py:percent {pair.notebook}`."
            )
    return chapters


def _keep(pair: pairs.Pair, outbox: Path, executed: NotebookNode, figures: Path, experiment: Path) -> Path:
    """Write what a chapter made, and return the folder that it went to."""
    lock = figures / "parameters.json"
    published = json.loads(lock.read_text("utf-8")) if lock.exists() else {}
    given = executed.metadata.papermill.parameters
    if given or published.setdefault(pair.name, pair.defaults) != pair.defaults:
        notebook = {experiment / pair.notebook.name: nbformat.writes(executed).encode()}
        write_whole(handed_in(outbox, experiment, pair.name) | notebook)
        return experiment
    listing = json.dumps(published, indent=1, sort_keys=True) + "\n"
    write_whole(handed_in(outbox, figures, pair.name) | {lock: listing.encode()})
    if not pair.store(executed):
        print(f"{pair.name} was saved during the run. Your edit is kept, but was not run.", file=sys.stderr)
    return figures


@contextmanager
def _kernels() -> Iterator[Callable[..., Future[NotebookNode]]]:
    """Yield a function that starts `_run`. However the block ends, every kernel has been shut down by then.

    Ctrl-C lands in this thread, which only waits, and never in the midst of starting or stopping a kernel.
    """
    pool, stop = ThreadPoolExecutor(WORKERS), Event()
    try:
        yield lambda *arguments: pool.submit(_run, stop, *arguments)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _run(
    stop: Event, source: NotebookNode, given: dict[str, Any], cwd: Path, name: str, variables: dict[str, str]
) -> NotebookNode:
    """Run one notebook as papermill would, but in a kernel that we choose and can stop."""

    class Client(AsyncKernelClient):
        async def is_alive(self) -> bool:  # asked every second while a cell runs
            return not stop.is_set() and await super().is_alive()

    notebook = load_notebook_node(source)
    if given:
        notebook = parameterize_notebook(notebook, given, kernel_name="python3", language="python")
    # With no folders to search, the kernel is this interpreter. A user's own "python3" may be another.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), client_factory=Client)
    client = NotebookClient(notebook, kernel, record_timing=False)
    # Any other backend in the user's environment would make the figures vanish.
    environment = os.environ | variables | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    try:
        # A kernel's start-up notices would break up the progress bar. Its errors still come back as outputs.
        with client.setup_kernel(cwd=cwd, env=environment, stderr=subprocess.DEVNULL, cleanup_kc=True):
            for index, cell in enumerate(notebook.cells):
                if not stop.is_set():
                    client.execute_cell(cell, index, client.code_cells_executed + 1)
    except CellExecutionError as error:
        for kind in (InputError, OSError):
            if error.ename == kind.__name__:
                raise kind(error.evalue) from None
        raise RuntimeError(f"{name} failed. {error}") from None
    return notebook
