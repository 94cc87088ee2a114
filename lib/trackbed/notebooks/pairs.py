"""A jupytext pair: the script holds the source, and the notebook holds the same source with its outputs."""

import re
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode

from trackbed.notebooks.home import write_whole
from trackbed.notebooks.parameters import assigned

# A printed line that starts so may differ from run to run. tests/nbval.cfg says the same to nbval.
TIMING = re.compile(r"Timing:[^\\]*")
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"  # an output that is of no use without its kernel


def agree(script: Path) -> bool:
    """Whether a script and its notebook hold the same cells. Time stamps say nothing after a clone."""
    sources = [
        [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in jupytext.read(path).cells]
        for path in (script, script.with_suffix(".ipynb"))
    ]
    return sources[0] == sources[1]


class Pair:
    """A chapter as it was when a run began. What a reader saves after that is never replaced."""

    def __init__(self, script: Path) -> None:
        self.name, self.script, self.notebook = script.stem, script, script.with_suffix(".ipynb")
        self._texts = self._read()
        self.source = jupytext.reads(self._texts[script], "py")
        cells = [cell.source for cell in self.source.cells if "parameters" in cell.metadata.get("tags", [])]
        self.defaults = assigned("\n".join(cells))

    def untouched(self) -> bool:
        """Whether both files are still as they were."""
        return self._read() == self._texts

    def store(self, executed: NotebookNode) -> bool:
        """Write the notebook with a run's outputs, less all that differs between two equal runs.

        Returns False, with nothing written, if a reader has saved either file in the meantime.
        """
        for index, (cell, ran) in enumerate(zip(self.source.cells, executed.cells, strict=True)):
            cell.id = f"cell-{index}"
            if cell.cell_type == "code":
                cell.execution_count, cell.outputs = ran.execution_count, _tidy(ran.outputs)
        self.source.metadata.jupytext = {"formats": "ipynb,py:percent"}
        self.source.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
        text = nbformat.writes(self.source) + "\n"
        if TIMING.sub("", text) == TIMING.sub("", self._texts.get(self.notebook, "")):
            return self.untouched()
        return write_whole({self.notebook: text.encode()}, only_if=self.untouched)

    def _read(self) -> dict[Path, str]:
        return {path: path.read_text("utf-8") for path in (self.script, self.notebook) if path.exists()}


def _tidy(outputs: list[NotebookNode]) -> list[NotebookNode]:
    kept: list[NotebookNode] = []
    for output in outputs:
        data = output.get("data")
        # Notices can name this machine's folders, and a finished progress bar is empty.
        if output.get("name") == "stderr" or data == {} or WIDGET_VIEW in (data or {}):
            continue
        if kept and output.output_type == kept[-1].output_type == "stream":
            kept[-1].text += output.text
        else:
            kept.append(output)
    return kept
