"""What a template shows and saves. A user's text passes through here, and only ever as text."""

from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display

from trackbed.io.output import staged, write_csv
from trackbed.notebooks import parameters
from trackbed.notebooks.home import BOOK_ROOT
from trackbed.plots import style
from trackbed.records import Ledger, Level, Ride, chainage
from trackbed.results import html_block

SAMPLES = BOOK_ROOT / "data" / "samples"
POSITIONS = {"centre_m": "chainage", "start_m": "from", "end_m": "to"}
UNIT_LABELS = {"_mm_per_year": " (mm/year)", "_mm": " (mm)", "_m": " (m)"}


class Page:
    """Make one in the cell after `parameters`."""

    def __init__(self) -> None:
        parameters.check_injected()
        style.use()
        self._tables: dict[str, pd.DataFrame] = {}
        self.texts: dict[str, str] = {}  # more files to save, by name

    def say(self, *lines: str) -> None:
        """Show each line as a paragraph."""
        self._show("".join(f"<p>{escape(line)}</p>" for line in lines))

    def read(self, record: Level | Ride | Ledger | None) -> None:
        """Show what was read and done to a record, and what a ledger set aside."""
        if record is None:
            self.say("No ledger was given, so the type of every site is unknown.")
            return
        display(record)
        if isinstance(record, Ledger):
            self.table(record.set_aside.reset_index(drop=True), "set_aside", if_empty="")

    def table(
        self, table: pd.DataFrame, file: str, shown: list[str] | None = None, if_empty: str = "None."
    ) -> None:
        """Show a table, or these columns of it, and keep the whole of it for `file`.csv."""
        self._tables[file] = table
        if table.empty:
            self.say(if_empty)
        elif shown != []:
            cells = {
                _heading(name): table[name].map(lambda cell, name=name: _cell(name, cell))
                for name in shown or table
            }
            filled = {name: column for name, column in cells.items() if (column != "").any()}
            with pd.option_context("display.max_colwidth", None):
                self._show(pd.DataFrame(filled).to_html(index=False, border=0))

    def each_site(self, table: pd.DataFrame, most: int) -> Iterator[pd.Series]:
        """Yield the first rows of a ranked table, and show under a heading whatever is drawn for each."""
        if len(table) > most:
            self.say(
                f"These are the first {most} of {len(table):,} sites. The `pictures` setting draws more."
            )
        for rank, (_, row) in enumerate(table.head(most).iterrows(), 1):
            words = [chainage(row["centre_m"]), *(_cell(name, row.get(name)) for name in ("type", "name"))]
            self._show(f"<h3>{rank}. {escape(', '.join(filter(None, words)))}</h3>")
            yield row
            plt.show()

    def save(self, folder: str | None, inputs: Iterable[str | Path | None]) -> None:
        """Write every table as CSV, if there is a folder for them."""
        if folder is not None:
            with staged(folder, inputs) as scratch:
                for file, table in self._tables.items():
                    write_csv(table, scratch / f"{file}.csv")
                for file, text in self.texts.items():
                    (scratch / file).write_text(text, "utf-8")
            self.say(
                f"The full tables are beside this report: {', '.join(f'{file}.csv' for file in self._tables)}."
            )

    def _show(self, html: str) -> None:
        display(HTML(html_block(html)))


def _heading(name: str) -> str:
    unit = next((end for end in UNIT_LABELS if name.endswith(end)), "")
    return POSITIONS.get(name) or name.removesuffix(unit).replace("_", " ") + UNIT_LABELS.get(unit, "")


def _cell(name: str, cell: object) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, pd.Timestamp):
        return f"{cell:%Y-%m-%d}"
    if isinstance(cell, float):
        digits = 2 if name.startswith(("rate", "gain", "correlation")) else 0 if name == "length_m" else 1
        digits = 5 if name in ("latitude", "longitude") else digits
        return chainage(cell) if name in POSITIONS else f"{round(cell, digits) + 0:.{digits}f}"
    return str(cell).replace("_", " ") if name == "type" else str(cell)
