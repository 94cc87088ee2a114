"""Where the book lives: inside the installed package, or at the top of a checkout."""

import shutil
from pathlib import Path

from trackbed.errors import InputError

_PACKAGE = Path(__file__).parents[1]
BOOK_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").exists() else _PACKAGE.parents[1]
# The listings let the scorecard chapter run before the others have.
PARTS = ("book", "data", "figures/scorecard.csv", "figures/index.csv", "figures/parameters.json")


def copy_book(folder: Path) -> None:
    """Copy the chapters and their data into `folder`. A file that is there already and differs stops the copy."""
    files = [
        each
        for part in PARTS
        for each in (BOOK_ROOT / part, *(BOOK_ROOT / part).rglob("*"))
        if each.is_file()
    ]
    names = [each.relative_to(BOOK_ROOT) for each in files]
    names = [name for name in names if not any(part.startswith((".", "__")) for part in name.parts)]
    for name in names:
        if (folder / name).exists() and (folder / name).read_bytes() != (BOOK_ROOT / name).read_bytes():
            raise InputError(f"{folder / name} is there already, and differs from ours. Name a new folder.")
    for name in names:
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(BOOK_ROOT / name, folder / name)
