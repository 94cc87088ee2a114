"""Run a template on a user's files, and turn it into one HTML page that needs nothing else."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jupytext
from markdown_it import MarkdownIt

from trackbed.notebooks.page import TEMPLATES, layouts
from trackbed.notebooks.parameters import assigned
from trackbed.notebooks.runner import execute

ENDLESS = 1e9  # stands for infinity, which a parameters cell cannot hold since it is no literal


def make_report(template: str, options: dict[str, Any]) -> tuple[dict[str, bytes], str]:
    """The files of a report by name, and the plain text of what its template said and displayed.

    The template takes those `options` that are its parameters. None keeps a default.
    """
    source = jupytext.read(TEMPLATES / f"{template}.py")
    (defaults,) = (cell.source for cell in source.cells if "parameters" in cell.metadata.get("tags", []))
    given = {
        name: _plain(name, options[name]) for name in assigned(defaults) if options.get(name) is not None
    }
    with TemporaryDirectory(prefix="trackbed-") as scratch:
        cells = execute(source, given | {"out": scratch}, Path(scratch), f"The {template} report").cells
        tables = {file.name: file.read_bytes() for file in sorted(Path(scratch).glob("[!.]*"))}
    page = layouts().get_template("page.html")
    html = page.render(cells=cells, title=given.get("title"), markdown=MarkdownIt().enable("table").render)
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    printed = [output.data["text/plain"] for output in outputs if "text/plain" in output.get("data", {})]
    return {"report.html": html.encode()} | tables, "\n".join(printed)


def _plain(name: str, value: Any) -> Any:
    """An option as a parameters cell can hold it. The template runs in another folder."""
    if name.endswith(("_file", "_folder")):
        return str(Path(value).expanduser().absolute())
    return ENDLESS if value == math.inf else value
