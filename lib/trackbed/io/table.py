"""A file or a DataFrame as named columns of cells. Every error from here says where, and how to settle it."""

import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa

from trackbed.errors import InputError
from trackbed.io import cells, layout, names, sources
from trackbed.records import Floats

type Source = str | PathLike[str] | pd.DataFrame
type Openable = Source | zipfile.Path
type Parser = Callable[[pa.Array], Floats]
Columns = str | int | Sequence[str | int] | None

TELLING_CELLS = 40  # the first so many of a column show its notation
LISTED = 20  # runs of lines that are named in one note; more would hide the other notes


class Format(TypedDict, total=False):
    """How a file is written. Each is worked out, or asked for in an error, if it is left out."""

    encoding: str | None
    separator: str | None
    decimal: str | None
    sheet: str | int | None
    lines: Sequence[int] | None
    missing: Sequence[str | float] | str | float | None


@dataclass(frozen=True, eq=False)
class Column:
    """A column's place from 0, its name, and those of its first cells that are not empty."""

    index: int
    name: str
    sample: layout.Row

    def __str__(self) -> str:
        return label([self])

    @cached_property
    def text(self) -> list[str]:
        """The cells of the sample that are text, and not marks for a missing value."""
        return [cell for cell in self.sample if isinstance(cell, str) and not re.match(cells.MISSING, cell)]

    @cached_property
    def unit(self) -> str:
        """The unit beside the numbers, or else in the name; "" if neither states one."""
        return names.unit(cells.unit_beside(self.text[:TELLING_CELLS]) or self.name)

    @cached_property
    def holds_words(self) -> bool:
        """Whether the first cells are mostly words rather than values."""
        words = sum(not cells.is_value(cell) for cell in self.text[:TELLING_CELLS])
        return 2 * words > len(self.sample[:TELLING_CELLS])

    def is_written(self, notation: Callable[[str], object]) -> bool:
        """Whether any of the first cells passes a test, such as `cells.is_chainage`."""
        return any(map(notation, self.text[:TELLING_CELLS]))


def label(columns: Sequence[Column]) -> str:
    """Columns as a message names them."""
    each = [f"{c.index + 1} {c.name[:60]!r}" if c.name else f"{c.index + 1}" for c in columns[:30]]
    return f"column{'s' * (len(each) != 1)} {', '.join(each)}"


def named(columns: Iterable[Column], pattern: str, but_not: str = "(?!)") -> list[Column]:
    """The columns with `pattern` among the words of their names."""
    words = {each: names.words(each.name) for each in columns}
    return [each for each, text in words.items() if re.search(pattern, text) and not re.search(but_not, text)]


class Table:
    """Holds the header and a sample of rows at first. `load` then reads only the columns that are needed.

    `about` is a pattern for the words in the header of the sheet that is wanted, if a workbook has several; the
    argument called `sheet` overrules it. `given` holds the reader's arguments by name. `history` gathers every
    assumption and every row that is left out, for the record that is made.
    """

    def __init__(self, source: Openable, about: str, given: dict[str, Any], sheet: str = "sheet") -> None:
        self.given, lines, separator = given, given.get("lines"), given.get("separator")
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
        if given.get("decimal") not in (None, ".", ",") or not re.fullmatch(r"[\t !#-~]", separator or ","):
            raise InputError("`decimal=` is a point or a comma, and `separator=` a character, tab or space.")
        if lines is not None and np.shape(lines) != (2,):
            raise InputError(f"`lines=` takes a first line and a last, not {lines!r}.")
        path = Path(source).expanduser() if isinstance(source, str | PathLike) else source
        if isinstance(path, pd.DataFrame):
            self.source = sources.frame(path)
        elif isinstance(path, Path) and path.suffix.lower() in sources.WORKBOOKS:
            self.source = sources.sheet(path, given.get(sheet), about, sheet)
        elif isinstance(path, Path | zipfile.Path):
            self.source = sources.text(path, given.get("encoding"), separator)
        else:
            raise InputError(f"Give the name of a file or a DataFrame, not {type(source).__name__}.")
        self.name, self.row_word = self.source.name, "line" if self.source.separator else "row"
        self.titles, header, _, rows = self.source.layout
        self.history = self.source.history + [f"Skipped the title {each[:80]!r}." for each in self.titles]
        self.history += [f"Read only {self.row_word}s {lines[0]} to {lines[1]}."] if lines else []
        self.excused = np.zeros(0, int)  # the lines in which a cell need not be readable
        self._first, self._last = map(int, lines or (0, sys.maxsize))
        samples = [layout.filled([row[i] for row in rows if i < len(row)]) for i in range(len(header))]
        self._all = [Column(i, name, samples[i]) for i, name in enumerate(header)]
        self.columns = [column for column in self._all if column.name or column.sample]

    def error(self, message: str, row: int | None = None) -> InputError:
        """An error about this table, or about one of its loaded rows."""
        where = "" if row is None else f", {self.row_word} {self.lines[row]}"
        return InputError(f"{self.name}{where}: {message}")

    def refuse(self, column: Column, wrong: np.ndarray | pd.Series, cause: str) -> None:
        """Raise an error that quotes the first of a loaded column's cells that are `wrong`, if there is one."""
        for at in np.flatnonzero(wrong):
            raise self.error(f"{column} holds {self.text(column).iloc[at][:40]!r}, {cause}", int(at))

    def note(self, what: str, lines: np.ndarray | pd.Index | list[int]) -> None:
        """Add to the history what was done to some lines, if there are any."""
        if len(lines := np.sort(lines)):
            *runs, rest = np.split(lines, np.r_[np.flatnonzero(np.diff(lines) > 1) + 1, len(lines)][:LISTED])
            listed = ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)
            more = f" and {len(rest):,} more" if len(rest) else ""
            self.history.append(f"{what}: {self.row_word}{'s' * (len(lines) > 1)} {listed}{more}.")

    def chosen(self, argument: str, most: int = 1) -> list[Column]:
        """The columns that a user gave by name or by number from 1. Several may be joined by commas."""
        if (choice := self.given.get(argument)) is None:
            return []
        if isinstance(choice, str) and choice not in self.source.layout.header:
            choice = choice.split(",")
        found = []
        for each in [choice] if np.ndim(choice) == 0 else choice:
            text = str(each).strip()
            ways = (str.strip, names.plain, names.words) if isinstance(each, str) else ()
            tries = [[c for c in self.columns if way(c.name) == way(text) != ""] for way in ways]
            tries.append([column for column in self._all if str(column.index + 1) == text])
            found.append(self.one(next(filter(None, tries), []), f"{each!r}", argument))
        if not 0 < len(found) <= most:
            raise self.error(f"`{argument}=` takes {'one column' if most == 1 else f'up to {most} columns'}.")
        return found

    def pick(self, argument: str, found: list[Column]) -> list[Column]:
        """The user's choice of a column that a table need not have, or else the only one found, or none."""
        return self.chosen(argument) or (found and [self.one(found, f"the {argument}", argument)])

    def one(self, found: Sequence[Column], what: str, argument: str) -> Column:
        """The only column found for `what`."""
        if len(found) != 1:
            raise self.unclear(found, what, argument)
        return found[0]

    def unclear(self, found: Sequence[Column], what: str, argument: str) -> InputError:
        """The error for finding no column for `what`, or several."""
        if not self.columns:
            return self.error("the file is empty. Export it again.")
        cause = f"{what} could be any of {label(found)}"
        if not found:
            cause = f"found no column for {what} among {label(self.columns)}"
        cause += "" if any(self.source.layout.header) else ", which have no header"
        return self.error(f"{cause}. Give its name, or its number from 1, as `{argument}=`.")

    def load(self, wanted: dict[str, list[Column]], least_rows: int = 2) -> None:
        """Read the columns of each wanted quantity, without empty rows and repeats of the header. Sets `lines`."""
        columns = list(dict.fromkeys(column for each in wanted.values() for column in each))
        plain = [c for c in columns if self.given.get("decimal") != "," and cells.are_plain(c.text)]
        types, self._blocks, void = {c.index: "float64" if c in plain else "string" for c in columns}, [], []
        for each in chain([{}], self.source.blocks(types)):
            block = self._tidy(each, [*types]) if isinstance(each, dict) else each
            block = block.loc[self._first : self._last]
            is_void = np.all([_is_void(block[column.index], column.name) for column in columns], axis=0)
            void.append(block.index[is_void])
            self._blocks.append(block[~is_void] if is_void.any() else block)
            sources.check_size(self.name, sum(map(len, self._blocks)))
        self.lines = np.concatenate([block.index for block in self._blocks], dtype=np.int32)
        if len(self.lines) < max(least_rows, bool(self.source.layout.sample)):
            raise self.error("found too few rows to read. Check the export, `separator=` and `lines=`.")
        self.note("Left out what is empty in these columns, or repeats the header", np.concatenate(void))
        read = ", ".join(f"{what} from {label(each)}" for what, each in wanted.items() if each)
        self.history.insert(0, f"{self.name}: read {len(self.lines):,} rows, {read}.")

    def text(self, column: Column) -> pd.Series:
        """A loaded column's cells as text, by line."""
        return pd.concat([_as_text(block[column.index]) for block in self._blocks])

    def rewrite(self, column: Column, change: Callable[[str], str]) -> Column:
        """Change each text cell of a loaded column, and give the column as it then is."""

        def changed(cell: cells.Cell) -> cells.Cell:
            return change(cell) if isinstance(cell, str) else cell

        for block in self._blocks:
            block[column.index] = block[column.index].map(changed)
        return replace(column, sample=[*map(changed, column.sample)])

    def numbers(self, column: Column, parse: Parser | None = None) -> Floats:
        """A loaded column's values, NaN where one is missing. Other text is an error."""
        parse, missing = parse or self._parser(column), self.given.get("missing")
        missing = [] if missing is None else [str(each) for each in np.atleast_1d(missing)]
        values = np.concatenate([_values(block[column.index], parse) for block in self._blocks])
        values[np.isinf(values) | np.isin(values, cells.numbers(pa.array(missing, pa.string())))] = np.nan
        if len(holes := self.lines[np.isnan(values)]):
            text = pd.concat([_as_text(each[column.index][each.index.isin(holes)]) for each in self._blocks])
            text = text[(text != "") & ~text.index.isin(self.excused)]
            is_unread = ~text.str.match(cells.MISSING) & ~text.isin(missing) & np.isnan(_values(text, parse))
            way_out = "Correct it, or give `decimal=`, or list it in `missing=`, or keep to `lines=`."
            self.refuse(column, np.isin(self.lines, text.index[is_unread]), f"which is no value. {way_out}")
            self.note(f"Took {', '.join(text.unique()[:5])} in {column} as no value", text.index)
        return values

    def close(self) -> None:
        """Give back the memory of the loaded cells."""
        self._blocks.clear()
        pa.default_memory_pool().release_unused()

    def _tidy(self, rows: layout.Rows, columns: list[int]) -> pd.DataFrame:
        """Some columns of rows that were read one by one, without the remarks among them."""
        rows = {line: row for line, row in rows.items() if self._first <= line <= self._last}
        remarks = {line: layout.as_text(rows.pop(line))[:80] for line in layout.remark_lines(rows)}
        self.note(
            f"Skipped comments, totals or notes, such as {next(iter(remarks.values()), '')!r}", [*remarks]
        )
        width, short = len(self._all), []
        for line, row in rows.items():
            if any(map(cells.is_value, row[width:])):
                cause = f"{self.name}, line {line}: {len(row)} cells, where the table has {width} columns."
                raise InputError(f"{cause} Correct the line, or give `separator=`, or keep to `lines=`.")
            if self.source.separator == " " and 1 < len(row) < width:
                del row[1:]
                short.append(line)
        self.note("Kept only the first cell where some are lacking, since spaces do not show which", short)
        block = {i: [row[i] if i < len(row) else "" for row in rows.values()] for i in columns}
        return pd.DataFrame(block, index=pd.Index(rows, dtype=int))

    def _parser(self, column: Column) -> Parser:
        """How to read a column's numbers: with which decimal mark, and which unit beside them."""
        mark = self.given.get("decimal") or cells.decimal_mark(column.text)
        marked = next((cell for cell in column.text if re.search("[.,]", cell) and cells.is_value(cell)), "")
        if marked and not mark:  # each is like 1,234 or 1.234
            if column.unit in ("km", "mile"):  # far likelier than thousands of whole kilometres
                mark = "," if "," in marked else "."
            mark = mark or cells.decimal_mark(cell for c in self.columns for cell in c.text[:TELLING_CELLS])
            if not mark and "," in marked and (column.unit != "m" or self.source.separator == ";"):
                cause = f"in {column}, the comma of {marked} could mark decimals or thousands."
                raise self.error(f"{cause} Give `decimal=,` or `decimal=.`.")
            if "," in marked or mark == ",":
                self.history.append(f"Took {marked} in {column} to have {mark or '.'!r} as its decimal mark.")
        unit = cells.unit_beside(column.text[:TELLING_CELLS])
        return partial(cells.numbers, decimal=mark or ".", unit=unit)


def _is_void(column: pd.Series, name: str) -> pd.Series:
    return column.isna() if column.dtype.kind == "f" else column.isna() | column.isin(["", name])


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip()


def _values(column: pd.Series, parse: Parser) -> Floats:
    """Cells that are typed as numbers stay as they are, and only text is parsed."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, na_value=np.nan)
    typed = np.array([*map(cells.is_number, column)], bool) if column.dtype == object else False
    values = parse(pa.chunked_array(pa.array(_as_text(column), pa.string())).combine_chunks())
    return np.where(typed, column.where(typed).astype(float), values) if np.any(typed) else values
