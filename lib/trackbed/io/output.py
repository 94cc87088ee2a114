"""Write results so that nothing is lost, a folder holds one run's results, and a user's text stays text."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from trackbed.errors import InputError
from trackbed.records import chainage

type Inputs = Iterable[str | Path | None]

FORMULA_STARTS = ("=", "+", "-", "@")
RECEIPT = ".trackbed.json"  # which command wrote which files, so that a later run knows what it may replace
CHAINAGE_COLUMNS = {
    "position_m": "chainage",
    "centre_m": "chainage",
    "start_m": "start_chainage",
    "end_m": "end_chainage",
}


def save_results(
    folder: Path, command: str, files: Mapping[str, pd.DataFrame | bytes], inputs: Inputs
) -> list[Path]:
    """Put `files`, by name, in place of all that `command` last wrote in `folder`. Returns what was replaced."""
    earlier = replaceable(folder, command, inputs, files)
    with staged(folder) as scratch:
        for name, content in files.items():
            if isinstance(content, bytes):
                (scratch / name).write_bytes(content)
            else:
                write_csv(_with_chainage(content), scratch / name)
        receipt = {"command": command, "sha256": {name: _digest(scratch / name) for name in files}}
        (scratch / RECEIPT).write_text(json.dumps(receipt, indent=1))
        for file in earlier:
            file.open("ab").close()  # one that a spreadsheet has locked fails here, before any has gone
        for file in earlier:
            file.unlink()
    return earlier


def replaceable(folder: Path, command: str, inputs: Inputs, names: Iterable[str] = ()) -> list[Path]:
    """The earlier results in `folder`, and any files with these names. Raises unless `command` may replace all."""
    if not (existing := _nearest_existing(folder)).is_dir():
        raise InputError(f"{existing} is a file, so the results cannot go there. Name a folder with --out.")
    writer, digests = command, {}
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # with no receipt, no file is ours
        receipt = json.loads((folder / RECEIPT).read_bytes())
        writer, digests = receipt["command"], dict(receipt["sha256"])
    ours = {name.casefold() for name in (*digests, *names)}  # Windows and macOS ignore case
    earlier = [file for file in sorted(folder.glob("*")) if file.name.casefold() in ours]
    kept = {Path(each).resolve() for each in inputs if each}
    for file in earlier:
        if file.resolve() in kept:
            cause = "is an input"
        elif file.name not in digests or file.is_dir():
            cause = "is not on record as a result of trackbed's"
        elif writer != command:
            cause = f"is a result of `trackbed {writer}`, and a folder holds one command's"
        elif digests[file.name] != _digest(file):
            cause = "has changed since trackbed wrote it"
        else:
            continue
        raise InputError(f"{file} {cause}. Choose another --out, or move what is there.")
    return earlier


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, and move its files into `folder` only if the block succeeds."""
    # On the same disk, so that each move is one step. Not from `tempfile`: on Windows, its folders are private to
    # their owner, and files that are moved out stay so.
    scratch = _nearest_existing(folder) / f".trackbed-{uuid4().hex}"
    try:
        scratch.mkdir()
        yield scratch
        folder.mkdir(parents=True, exist_ok=True)
        for file in sorted(scratch.iterdir()):
            file.replace(folder / file.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table to six decimals. Text that a spreadsheet would run as a formula gets an apostrophe."""
    words = table.select_dtypes(["object", "string", "category"])
    table = table.round(dict.fromkeys(table.select_dtypes("floating"), 6))
    table = table.assign(**{name: words[name].map(_as_text) for name in words})
    # Excel needs the byte-order mark to show Chinese names; plain ASCII is better off without one.
    plain = all(str(cell).isascii() for cell in words.to_numpy().flat)
    table.to_csv(path, index=False, encoding="utf-8" if plain else "utf-8-sig", lineterminator="\n")


def _with_chainage(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its metres and millimetres to three decimals, and each position also as engineers write it."""
    table = table.round(dict.fromkeys(table.filter(regex="_m+$|score"), 3))
    for name in table.columns.intersection(CHAINAGE_COLUMNS):
        table[CHAINAGE_COLUMNS[name]] = table[name].map(chainage, na_action="ignore")
    return table


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # A spreadsheet set to semicolons starts a new cell after one, whatever the quotes say.
    parts = " ".join(cell.replace("\t", " ").splitlines()).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(FORMULA_STARTS) else part for part in parts)


def _digest(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()


def _nearest_existing(folder: Path) -> Path:
    return next(each for each in (folder, *folder.absolute().parents) if each.exists())
