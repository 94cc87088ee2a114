"""Open a text file, a gzipped one, a sheet of a workbook or a DataFrame, and find the table in it."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from trackbed.errors import InputError
from trackbed.io import cells, delimited, layout, names
from trackbed.io.layout import HEAD_LINES, Layout, Rows

MAX_ROWS = 40_000_000  # 10,000 km at four samples a metre
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
HEAD_BYTES = 200_000  # what chardet looks at
ROW_GROWTH = 1.4  # the rows of a file may be so much longer than its first ones, as the chainage gains digits
LONGEST_HEAD_LINE = 20_000  # characters, so that a file with no line ends is not read whole
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]  # among all, short GBK files pass for Big5
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Opened:
    """`blocks(types)` reads the data: see `delimited.blocks`. Only a text has a `separator`."""

    name: str
    layout: Layout
    blocks: Callable[[delimited.Types], Iterable[pd.DataFrame | Rows]]
    history: list[str] = field(default_factory=list)
    separator: str = ""
    is_workbook: bool = False


def text(path: Path | zipfile.Path, encoding: str | None, separator: str | None) -> Opened:
    """The table in a text file."""
    with _bytes(path) as raw:
        start = raw.read(HEAD_BYTES)
    if isinstance(path, Path):
        check_size(path.name, start.count(b"\n") * path.stat().st_size / HEAD_BYTES / ROW_GROWTH)
    encoding = encoding or chardet.detect(start, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path.name} is not text. Name a workbook .xlsx and a gzipped file .gz.")
    with _decoded(path, encoding) as stream:
        head = [line.rstrip("\n") for _ in range(HEAD_LINES) if (line := stream.readline(LONGEST_HEAD_LINE))]
        separator = separator or delimited.separator_of(head)
        found = layout.find(delimited.head_rows(head, separator))

    def blocks(types: delimited.Types) -> Iterator[pd.DataFrame | Rows]:
        with _decoded(path, encoding) as stream:
            yield from delimited.blocks(stream, separator, found, types)

    return Opened(path.name, found, blocks, [f"Decoded the text as {encoding}."], separator)


def sheet(path: Path, choice: str | int | None, about: str, argument: str) -> Opened:
    """The table in the chosen sheet of a workbook, or in the only visible one with `about` in its header."""
    with _bytes(path, CalamineError) as raw:
        unpacked = zipfile.ZipFile(raw).infolist() if zipfile.is_zipfile(raw) else []
        if sum(part.file_size for part in unpacked) > MAX_WORKBOOK_BYTES:
            raise InputError(f"{path.name} unpacks to more than the limit of 500 MB. Save it as CSV.")
        raw.seek(0)
        book = CalamineWorkbook.from_filelike(raw)
        titles = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        hidden = [f"Left out the hidden sheet {each}." for each in book.sheet_names if each not in titles]
        if choice is not None:
            numbered = [title for at, title in enumerate(titles, 1) if str(at) == str(choice)]
            titles = [title for title in book.sheet_names if title.lower() == str(choice).lower()] or numbered
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in titles]
        values = {each.name: each.to_python(skip_empty_area=False, preserve_errors=True) for each in sheets}
    tables = [_typed(f"{path.name} (sheet {title})", rows) for title, rows in values.items() if rows]
    if len(tables) > 1:
        tables = [each for each in tables if each.layout.sample and _is_about(each.layout, about)]
    if len(tables) != 1:
        cause = f"has the sheets {', '.join(book.sheet_names)}, and {len(tables) or 'none'} of them could be"
        raise InputError(f"{path.name} {cause} the table meant. Choose one with `{argument}=`.")
    return replace(tables[0], history=hidden if choice is None else [], is_workbook=True)


def frame(table: pd.DataFrame) -> Opened:
    """The table in a DataFrame. An index that has a name, or holds times or fractions, is a column."""
    unnamed = all(not isinstance(name, str) or name.startswith("Unnamed") for name in table.columns[1:])
    if unnamed and table.shape[1] > 1 and all(dtype.kind == "O" for dtype in table.dtypes):
        return _typed("The DataFrame", table.to_numpy().tolist())  # pandas took a title for the header
    named = any(name is not None and name not in table for name in table.index.names)
    if named or (table.index.name is None and table.index.dtype.kind in "fmM"):
        table = table.reset_index()
    levels = (name if isinstance(name, tuple) else (name,) for name in table.columns)
    header = [" ".join(part.strip() for part in parts if isinstance(part, str)) for parts in levels]
    table = table.set_axis(range(len(header)), axis=1).set_axis(range(1, len(table) + 1))
    sample = [[*map(_cell, row)] for row in table.head(HEAD_LINES).to_numpy(object)]
    return Opened("The DataFrame", Layout([], header, 1, sample), lambda types: [table[[*types]]])


def check_size(name: str, rows: float) -> None:
    """Refuse a table past the limit."""
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more than the limit of {MAX_ROWS:,} rows. Split it.")


def _typed(name: str, values: list[list[Any]]) -> Opened:
    rows = {line: [*map(_cell, row)] for line, row in enumerate(values, 1)}
    found = layout.find(dict(islice(rows.items(), HEAD_LINES)))
    return Opened(name, found, lambda _: [dict(islice(rows.items(), found.first_line - 1, None))])


def _cell(value: Any) -> cells.Cell:
    """A number stays one. All else is text: a time, TRUE, or an error such as #REF!."""
    if cells.is_number(value) and value == value:
        return value
    value = value.value if isinstance(value, CellError) else value
    return "" if pd.isna(value) is True else " ".join(str(value).split())


def _is_about(table: Layout, about: str) -> bool:
    return any(re.search(about, names.words(name)) for name in table.header)


@contextmanager
def _bytes(path: Path | zipfile.Path, also: type[Exception] = csv.Error) -> Iterator[Any]:
    try:
        with path.open("rb") as raw:
            yield gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, also) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read ({cause}). Check the name, and that it is whole.") from None


@contextmanager
def _decoded(path: Path | zipfile.Path, encoding: str) -> Iterator[IO[str]]:
    try:
        with _bytes(path) as raw:
            yield io.TextIOWrapper(raw, encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path.name} is not {encoding} text ({error}). Give its `encoding=`.") from None
