"""A chapter's link to the book: its data, and the figures, tables and scores that it hands in."""

import json
import os
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from trackbed.notebooks import parameters
from trackbed.plots import style

# Only the runner sets this, so a notebook that is run any other way writes no file.
OUTBOX = "TRACKBED_OUTBOX"
SCORE_COLUMNS = ["paper", "item", "case", "quantity", "reported", "ours", "data", "note"]


class Chapter:
    """Make one in the cell after `parameters`. `paper` is "A" or "B" if the chapter reproduces one."""

    def __init__(self, paper: str = "") -> None:
        parameters.check_injected()
        style.use()
        pd.set_option("display.max_colwidth", 200)
        self.paper = paper
        self.data = Path("..") / "data"
        self._outbox = Path(os.environ[OUTBOX]) if OUTBOX in os.environ else None

    def figure(self, figure: Figure, item: str | int, caption: str) -> None:
        """Show a figure and hand it in. A number is the paper's figure; a name is one of our own."""
        name = f"figure_{item:02}" if isinstance(item, int) else item
        if path := self._hand_in(f"{name}.png", caption, isinstance(item, int)):
            figure.savefig(path, dpi=120, metadata={"Software": None})
        plt.show()
        self._caption("Figure", item, caption)

    def table(self, table: pd.DataFrame, item: str | int, caption: str) -> pd.DataFrame:
        """Hand in a table, already rounded, and return it for display. `item` is as for `figure`."""
        name = f"table_{item}" if isinstance(item, int) else item
        if path := self._hand_in(f"{name}.csv", caption, isinstance(item, int)):
            table.to_csv(path, index=any(table.index.names), lineterminator="\n")
        self._caption("Table", item, caption)
        return table

    def scores(self, rows: list[dict[str, Any]]) -> pd.DataFrame:
        """Hand in scorecard rows and return them for display.

        A row has `item` ("table_2", "figure_02"), `case`, `quantity`, `reported`, `ours` (rounded, or None)
        and perhaps a `note`. `data` is "simulated" unless the row says otherwise.
        """
        rows = [{"paper": self.paper, "data": "simulated", "note": ""} | row for row in rows]
        for row in rows:
            self._record("scorecard", {name: row[name] for name in SCORE_COLUMNS})
        table = pd.DataFrame(rows, dtype=object).set_index(["case", "quantity"])
        return table[["reported", "ours", "note"] if table["note"].any() else ["reported", "ours"]]

    def _caption(self, kind: str, item: str | int, caption: str) -> None:
        text = f"{kind} {item}, after Paper {self.paper}. " * isinstance(item, int) + f"{caption}."
        display({"text/html": f"<p><em>{escape(text)}</em></p>", "text/plain": text}, raw=True)

    def _hand_in(self, name: str, caption: str, of_paper: bool) -> Path | None:
        if self._outbox is None:
            return None
        file = f"paper_{self.paper.lower()}/{name}" if of_paper else f"ours/{name}"
        self._record("index", {"file": file, "caption": caption})
        (self._outbox / file).parent.mkdir(exist_ok=True)
        return self._outbox / file

    def _record(self, listing: str, row: dict[str, Any]) -> None:
        if self._outbox is not None:
            with open(self._outbox / f"{listing}.jsonl", "a", encoding="utf-8") as stream:
                print(json.dumps({key: "" if v is None else str(v) for key, v in row.items()}), file=stream)
