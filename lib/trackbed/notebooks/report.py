"""Run a template on a user's files, and turn it into one HTML page that needs nothing else."""

import math
from pathlib import Path
from typing import Any

import jupytext
from nbconvert import HTMLExporter

from trackbed.io.output import staged
from trackbed.notebooks.home import BOOK_ROOT
from trackbed.notebooks.runner import execute

TEMPLATES = BOOK_ROOT / "book" / "templates"
# The policy forbids scripts and every fetch, whatever the page holds.
PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ max-width: 60rem; margin: 2rem auto; padding: 0 1rem; color: #222; font: 15px/1.5 system-ui, sans-serif; }}
h2 {{ margin-top: 2.2rem; border-bottom: 1px solid #ccc; }}
h3 {{ margin: 1.6rem 0 0.2rem; break-after: avoid; }}
img {{ max-width: 100%; height: auto; }}
.output_html {{ overflow-x: auto; }}
table {{ border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 0.25rem 0.6rem; text-align: right; border-bottom: 1px solid #ddd; }}
th {{ background: #f2f2f2; vertical-align: bottom; }}
td:not(:last-child) {{ white-space: nowrap; }}
</style>
</head>
<body>
{body}
</body>
</html>
"""


def write_report(template: str, files: dict[str, str | None], settings: dict[str, Any], out: Path) -> Path:
    """Write `out/report.html` and its tables. `files` and `settings` are parameters; None keeps a default."""
    paths = {
        name: str(Path(file).expanduser().absolute()) for name, file in files.items() if file is not None
    }
    # A parameters cell holds plain literals, and infinity is not one.
    given = paths | {
        name: 1e9 if value == math.inf else value for name, value in settings.items() if value is not None
    }
    source = jupytext.read(TEMPLATES / f"{template}.py")
    exporter = HTMLExporter(
        template_name="basic", exclude_input=True, exclude_input_prompt=True, exclude_output_prompt=True,
        exclude_anchor_links=True,
    )  # fmt: skip
    with staged(out, paths.values()) as scratch:
        notebook = execute(source, given | {"out": str(scratch)}, scratch, f"The {template} report")
        notebook.cells = [
            cell for cell in notebook.cells if "not-in-report" not in cell.metadata.get("tags", [])
        ]
        for cell in notebook.cells:
            if cell.cell_type == "code":  # without progress bars
                cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        title = source.cells[0].source.splitlines()[0].lstrip("# ")
        page = PAGE.format(title=title, body=exporter.from_notebook_node(notebook)[0])
        (scratch / "report.html").write_text(page, "utf-8")
    return out / "report.html"
