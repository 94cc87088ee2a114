"""Write results so that a failed run loses nothing and a user's text stays text."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from trackbed.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def staged(folder: str | Path, inputs: Iterable[str | Path | None] = ()) -> Iterator[Path]:
    """Yield a scratch folder, and move its files into `folder` only if the block succeeds.

    Other files in `folder` are left alone, and none of `inputs` is ever replaced.
    """
    folder = Path(folder).absolute()
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, so the results cannot go there. Name a folder with --out.")
    kept = [Path(each) for each in inputs if each and Path(each).exists()]
    # On the same disk as `folder`, so that each move is one step.
    with tempfile.TemporaryDirectory(prefix=".trackbed-", dir=existing) as scratch:
        yield Path(scratch)
        moves = {file: folder / file.name for file in sorted(Path(scratch).iterdir())}
        for target in moves.values():
            if target.is_dir() or (target.exists() and any(map(target.samefile, kept))):
                what = "a folder" if target.is_dir() else "an input"
                raise InputError(f"{target} is {what}, and a result would replace it. Choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        for target in filter(Path.exists, moves.values()):
            target.open("ab").close()  # a file that a spreadsheet has locked fails here, before any is moved
        for file, target in moves.items():
            os.replace(file, target)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table to six decimals. Text that a spreadsheet would run as a formula gets an apostrophe."""
    words = table.select_dtypes(["object", "string", "category"])
    table = table.round(dict.fromkeys(table.select_dtypes("floating"), 6))
    table = table.assign(**{name: words[name].map(_as_text) for name in words})
    # Excel needs the byte-order mark to show Chinese names; plain ASCII is better off without one.
    plain = all(str(cell).isascii() for cell in words.to_numpy().flat)
    table.to_csv(path, index=False, encoding="utf-8" if plain else "utf-8-sig", lineterminator="\n")


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # A spreadsheet set to semicolons starts a new cell after one, whatever the quotes say.
    parts = " ".join(cell.replace("\t", " ").splitlines()).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(FORMULA_STARTS) else part for part in parts)
