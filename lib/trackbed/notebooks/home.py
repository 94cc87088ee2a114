"""Where the book lives, inside the installed package or at the top of a checkout, and how its files are written."""

import os
from collections.abc import Callable
from pathlib import Path

from trackbed.errors import InputError

_PACKAGE = Path(__file__).parents[1]
BOOK_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").exists() else _PACKAGE.parents[1]
# The listings let the scorecard chapter run before the others have.
PARTS = ("book", "data", "figures/scorecard.csv", "figures/index.csv", "figures/parameters.json")


def copy_book(folder: Path) -> None:
    """Copy the chapters and their data into `folder`. A file that is there already and differs stops the copy."""
    files = {}
    for part in PARTS:
        for file in (BOOK_ROOT / part, *(BOOK_ROOT / part).rglob("*")):
            name = file.relative_to(BOOK_ROOT)
            if file.is_file() and not any(each.startswith((".", "__")) for each in name.parts):
                files[folder / name] = file.read_bytes()
    for path in filter(Path.exists, list(files)):
        if files.pop(path) != path.read_bytes():
            raise InputError(f"{path} is there already, and differs from ours. Name a new folder.")
    write_whole(files)


def write_whole(files: dict[Path, bytes], only_if: Callable[[], bool] = lambda: True) -> bool:
    """Write all of these files, or on a full disk none. `only_if` is asked last, and its answer returned.

    Each is drafted beside its place, and so has that folder's permissions. On Windows, a file that is moved out of
    a temporary folder stays private to its owner.
    """
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.draft") for path in files}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(files[path])
        if wanted := only_if():
            for path, draft in drafts.items():
                draft.replace(path)
        return wanted
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
