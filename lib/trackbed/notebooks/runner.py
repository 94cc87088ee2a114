"""Run the book's chapters, and gather what they hand in."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Generator
from concurrent import futures
from contextlib import closing
from datetime import datetime
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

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
WAKE_S = 0.2  # on Windows, Ctrl-C is not seen until a wait ends


class _Job(NamedTuple):
    name: str
    source: NotebookNode
    given: dict[str, Any]
    cwd: Path
    variables: dict[str, str]  # for the kernel's environment


def run_book(
    root: Path, only: list[str], given: dict[str, Any], from_scripts: bool = False, vector: str = ""
) -> list[Path]:
    """Run the chapters of `root/book` whose names start with one of `only`, or all of them.

    Returns the folders written. A chapter that runs with other parameters than those in
    `figures/parameters.json` is an experiment: it goes to a new folder under `root/runs`. With `vector`,
    "pdf" or "svg", each figure is also written in that format, and each table as LaTeX.
    """
    chapters = _chosen(root, only, from_scripts)
    known = [key for pair in chapters.values() for key in pair.defaults]
    require_known("This run", given, known, "parameter")
    experiment = root / "runs" / f"{datetime.now():%Y-%m-%d_%H%M%S}"
    written = set()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = []
        for name, pair in chapters.items():
            (outbox := Path(scratch, name)).mkdir()
            taken = {key: value for key, value in given.items() if key in pair.defaults}
            parameters.check(taken, pair.defaults)
            # One thread each for the linear algebra, or the chapters get in each other's way.
            variables = {OUTBOX: str(outbox), VECTOR_FORMAT: vector, "OMP_NUM_THREADS": "1"}
            jobs.append(_Job(name, pair.source, taken, root / "book", variables))
        for last in (False, True):
            stage = [job for job in jobs if (LAST in job.name) == last]
            with closing(_run_all(stage)) as done:
                for job, executed in bar(done, "Chapters", len(stage)):
                    written.add(_keep(job, executed, chapters[job.name], root / "figures", experiment))
    return sorted(written)


def execute(source: NotebookNode, given: dict[str, Any], cwd: Path, name: str) -> NotebookNode:
    """Run a notebook in a fresh kernel. An `InputError` or an `OSError` inside it is raised again here."""
    [(_, executed)] = _run_all([_Job(name, source, given, cwd, {})])
    return executed


def _chosen(root: Path, only: list[str], from_scripts: bool) -> dict[str, pairs.Pair]:
    scripts = sorted((root / "book").glob("[0-9][0-9]_*.py"))
    if not scripts:
        raise InputError(f"There are no chapters in {root / 'book'}. `trackbed book {root}` puts them there.")
    for start in only:
        if not any(script.name.startswith(start) for script in scripts):
            names = ", ".join(script.stem for script in scripts)
            raise InputError(f"No chapter starts with {start}. They are: {names}.")
    chapters = {each.stem: pairs.Pair(each) for each in scripts if each.name.startswith(tuple(only) or "")}
    for pair in chapters.values():
        if not from_scripts and pair.notebook.exists() and not pairs.agree(pair.script):
            raise InputError(
                f"{pair.script} and its notebook differ, and a run would lose one of them. To keep the script, "
                f"add --from-scripts. To keep the notebook, first run `jupytext --to py:percent {pair.notebook}`."
            )
    return chapters


def _keep(job: _Job, executed: NotebookNode, pair: pairs.Pair, figures: Path, experiment: Path) -> Path:
    """Write what a chapter made, and return the folder that it went to."""
    outbox, lock = Path(job.variables[OUTBOX]), figures / "parameters.json"
    published = json.loads(lock.read_text("utf-8")) if lock.exists() else {}
    if job.given or published.setdefault(job.name, pair.defaults) != pair.defaults:
        notebook = {experiment / pair.notebook.name: nbformat.writes(executed).encode()}
        write_whole(handed_in(outbox, experiment, job.name) | notebook)
        return experiment
    listing = json.dumps(published, indent=1, sort_keys=True) + "\n"
    write_whole(handed_in(outbox, figures, job.name) | {lock: listing.encode()})
    if not pair.store(executed):
        print(f"{job.name} was saved during the run. Your edit is kept, but was not run.", file=sys.stderr)
    return figures


def _run_all(jobs: list[_Job]) -> Generator[tuple[_Job, NotebookNode]]:
    """Yield each notebook as it finishes. However this ends, every kernel has been shut down by then.

    Ctrl-C lands in this thread, which only waits, and never in the midst of starting or stopping a kernel.
    """
    pool, stop = futures.ThreadPoolExecutor(WORKERS), Event()
    try:
        waiting = {pool.submit(_run, job, stop): job for job in jobs}
        while waiting:
            for future in futures.wait(waiting, WAKE_S, futures.FIRST_COMPLETED).done:
                yield waiting.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _run(job: _Job, stop: Event) -> NotebookNode:
    """Run one notebook as papermill would, but in a kernel that we choose and can stop."""

    class Client(AsyncKernelClient):
        async def is_alive(self) -> bool:  # asked every second while a cell runs
            return not stop.is_set() and await super().is_alive()

    notebook = load_notebook_node(job.source)
    if job.given:
        notebook = parameterize_notebook(notebook, job.given, kernel_name="python3", language="python")
    # With no folders to search, the kernel is this interpreter. A user's own "python3" may be another.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), client_factory=Client)
    client = NotebookClient(notebook, kernel, record_timing=False)
    # Any other backend in the user's environment would make the figures vanish.
    environment = os.environ | job.variables | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    try:
        # A kernel's start-up notices would break up the progress bar. Its errors still come back as outputs.
        with client.setup_kernel(cwd=job.cwd, env=environment, stderr=subprocess.DEVNULL, cleanup_kc=True):
            for index, cell in enumerate(notebook.cells):
                if not stop.is_set():
                    client.execute_cell(cell, index, client.code_cells_executed + 1)
    except CellExecutionError as error:
        for kind in (InputError, OSError):
            if error.ename == kind.__name__:
                raise kind(error.evalue) from None
        raise RuntimeError(f"{job.name} failed. {error}") from None
    return notebook
