"""Paths as JupyterLab's file browser shows them. A kernel starts lower down, in the notebook's folder."""

import os
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from trackbed.errors import InputError
from trackbed.notebooks.home import write_whole

BOOK = Path(__file__).resolve().parents[1]
UPLOADS = BOOK.parent / "runs" / "uploads"  # git ignores runs/


def work_at_the_top() -> None:
    """Move to the file browser's top folder, so that code and `!` commands take its paths, as a terminal does.

    Outside JupyterLab, that is the folder that holds `book`.
    """
    tops = {}
    if "JPY_SESSION_NAME" in os.environ:  # a server started this kernel
        from jupyter_server.serverapp import list_running_servers

        tops = {server["pid"]: Path(server["root_dir"]).resolve() for server in list_running_servers()}
    # On Windows, a launcher stands between the server and its kernel.
    holds_the_book = next(filter(BOOK.is_relative_to, tops.values()), BOOK.parent)
    os.chdir(tops.get(os.getppid(), holds_the_book))


def find(name: str) -> Path:
    """The file or folder with this path: in full, from the file browser's top, or from the notebook's folder."""
    name = name.strip(" \"'")  # Windows copies a path with quotes
    # The line above the browser's list starts with a slash.
    for path in (Path(os.path.expanduser(name)), Path(name.lstrip("/")), BOOK / name):
        if path.exists():
            return shortened(path)
    raise InputError(
        f"There is no {name} in {Path.cwd()}. In the file browser, right-click it and choose Copy Path."
    )


def keep_upload(files: Mapping[str, bytes]) -> Path:
    """Save files in a new folder, so that no two uploads mix. Returns the file, or for several their folder."""
    folder = UPLOADS / f"{datetime.now():%Y-%m-%d_%H%M%S_%f}"
    paths = {folder / Path(name).name: content for name, content in files.items()}
    write_whole(paths)
    return shortened(next(iter(paths)) if len(paths) == 1 else folder)


def shortened(path: Path) -> Path:
    """A path from the file browser's top, if it lies below that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
