"""What a template shows and saves. The HTML and its wording are in `book/templates/layout`."""

from base64 import b64encode
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from trackbed import __version__
from trackbed.io.output import Inputs, save_results
from trackbed.notebooks import parameters
from trackbed.notebooks.home import BOOK_ROOT
from trackbed.records import chainage
from trackbed.results import html_block
from trackbed.validation import require

SAMPLES = BOOK_ROOT / "data" / "samples"
TEMPLATES = BOOK_ROOT / "book" / "templates"


def layouts(*folders: Path) -> Environment:
    """The Jinja files in the `layout` of these folders, or else of the shipped templates.

    Whatever goes into an HTML one is escaped, so that a user's text stays text.
    """
    loader = FileSystemLoader([folder / "layout" for folder in (*folders, TEMPLATES)])
    jinja = Environment(loader=loader, autoescape=select_autoescape(), undefined=StrictUndefined)
    jinja.globals |= {"chainage": chainage, "isna": pd.isna, "today": date.today(), "version": __version__}
    jinja.filters["base64"] = lambda content: b64encode(content).decode()
    return jinja


class Page:
    """Make one in the cell after `parameters`.

    Attributes
    ----------
    words : module
        The phrases of `layout/words.txt`, each a function that gives plain text.
    """

    def __init__(self, limit_mm: float | None, pictures: int) -> None:
        parameters.check_injected()
        require("pictures", pictures, least=0, whole=True)
        if limit_mm is not None:
            require("limit_mm", limit_mm, above=0)
        jinja = layouts(Path.cwd())  # a copy of the templates has its own layout
        self._parts: Any = jinja.get_template("parts.html").module
        self.words = jinja.get_template("words.txt").module

    def show(self, part: str, *values: Any, **named: Any) -> None:
        """Show one macro of `layout/parts.html`."""
        display({"text/html": html_block(getattr(self._parts, part)(*values, **named))}, raw=True)

    def say(self, *lines: str) -> None:
        """Show each line as a paragraph. `trackbed report` prints these too, as it does a displayed record."""
        html = html_block(self._parts.paragraphs(lines))
        display({"text/html": html, "text/plain": "\n".join(lines)}, raw=True)

    def save(self, folder: str | None, template: str, files: dict[str, Any], inputs: Inputs) -> None:
        """Write tables or bytes by file name, if there is a folder for them."""
        if folder is not None:
            save_results(Path(folder), f"report {template}", files, inputs)
            self.show("files", files)
