"""One kind of progress bar: on standard error in a terminal, and a line that vanishes in a notebook."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class _NotebookLine:
    """A stream for tqdm to write to. On standard error, a finished bar would leave an empty pink box."""

    handle: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        shown = {"text/markdown": f"`{text.strip()}`"} if text.strip() else {}
        if self.handle is not None:
            self.handle.update(shown, raw=True)
        elif shown:
            self.handle = display(shown, raw=True, display_id=True)


def bar[T](items: Iterable[T] | None, label: str, total: int | None = None, show: bool = True) -> Any:
    """Iterate with a progress bar, or with no `items` give one to `update`. A second's work shows none."""
    in_notebook = "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
    stream: Any = _NotebookLine() if in_notebook else sys.stderr
    return tqdm(items, label, total, disable=not show, delay=1.0, leave=False, file=stream, mininterval=0.5)
