"""A file or a DataFrame as named columns of cells. Every error from here says where, and how to settle it."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial, reduce
from os import PathLike
from pathlib import Path
from typing import IO, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trackbed.errors import InputError
from trackbed.io import cells, layout, names, sources
from trackbed.io.text_blocks import Block, Cutter, is_text
from trackbed.records import Floats

type Source = str | PathLike[str] | pd.DataFrame
Columns = str | int | Sequence[str | int] | None

SAMPLE_LINES = 300


class Format(TypedDict, total=False):
    """How a file is written. Each is worked out, or asked for in an error, if it is left out."""

    encoding: str | None
    separator: str | None
    decimal: str | None
    sheet: str | int | None
    lines: Sequence[int] | None
    missing: Sequence[str | float] | str | float | None


class Table:
    """Holds the header and a sample of rows at first. `load` then reads only the columns that are needed.

    `about` is a pattern for the words in the header of the sheet that is wanted, if a workbook has several.
    """

    def __init__(
        self,
        source: Source,
        about: str,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        sheet: str | int | None = None,
        lines: Sequence[int] | None = None,
        missing: Sequence[str | float] | str | float | None = None,
        sheet_argument: str = "sheet",
    ) -> None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
        if decimal not in (None, ".", ",") or not re.fullmatch(r"[\t !#-~]", separator or ","):
            raise InputError(
                "`decimal=` is a point or a comma, and `separator=` one character, tab or space."
            )
        if lines is not None and np.shape(lines) != (2,):
            raise InputError(f"`lines=` takes a first line and a last, not {lines!r}.")
        self._decimal, self._range = decimal, lines or (0, np.inf)
        self._missing = [] if missing is None else [str(each) for each in np.atleast_1d(missing)]
        self._cells: dict[int, list[pa.Array]] = {}
        self._stream: Callable[[], AbstractContextManager[IO[str]]]
        self.history: list[str] = []
        self.name, self.row_word, self._separator = "The DataFrame", "row", ""
        if isinstance(source, pd.DataFrame) and _has_titles(source):
            self._stream = partial(io.StringIO, source.to_csv(sep="\t", index=False, header=False))
            rows = self._find_layout("\t")
        elif isinstance(source, pd.DataFrame):
            self._frame = source.reset_index() if _has_own_index(source) else source
            self.header = [_label(name) for name in self._frame.columns]
            self._blocks: Callable[[list[int]], Iterator[Block]] = self._frame_blocks
            rows = self._frame.head(SAMPLE_LINES).map(str).to_numpy().tolist()
        elif isinstance(source, str | PathLike):
            rows = self._open(Path(source).expanduser(), about, encoding, separator, sheet, sheet_argument)
        else:
            raise InputError(f"Give the name of a file or a DataFrame, not {type(source).__name__}.")
        self.sample = [[row[i] for row in rows if i < len(row) and row[i]] for i in range(len(self.header))]
        self.named = any(self.header)
        self.columns = [i for i, name in enumerate(self.header) if name or self.sample[i]]

    def error(self, message: str, row: int | None = None) -> InputError:
        """An error about this table, or about one of its loaded rows."""
        where = "" if row is None else f", {self.row_word} {self.lines[row]}"
        return InputError(f"{self.name}{where}: {message}")

    def label(self, *columns: int) -> str:
        """Columns as a message names them."""
        each = [f"{i + 1} {self.header[i][:60]!r}" if self.header[i] else f"{i + 1}" for i in columns[:30]]
        return f"column{'s' * (len(each) != 1)} {', '.join(each)}"

    def find(self, pattern: str, but_not: str = "(?!)", among: Sequence[int] | None = None) -> list[int]:
        """The columns with `pattern` among the words of their names."""
        words = {i: names.words(self.header[i]) for i in (self.columns if among is None else among)}
        return [i for i, each in words.items() if re.search(pattern, each) and not re.search(but_not, each)]

    def chosen(self, choice: Columns, argument: str, most: int = 1) -> list[int]:
        """The columns that a user gave by name or by number from 1. Several may be joined by commas."""
        if choice is None:
            return []
        if isinstance(choice, str) and choice not in self.header and "," in choice:
            choice = choice.split(",")
        found = []
        for each in [choice] if isinstance(choice, str | int | float | np.integer) else choice:
            text = str(each).strip()
            ways = (str.strip, names.plain, names.words) if isinstance(each, str) else ()
            tries = [[i for i in self.columns if way(self.header[i]) == way(text) != ""] for way in ways]
            tries.append([i for i in range(len(self.header)) if str(i + 1) == text])
            found.append(self.one(next(filter(None, tries), []), f"{each!r}", argument))
        if not 0 < len(found) <= most:
            raise self.error(f"`{argument}=` takes {'one column' if most == 1 else f'up to {most} columns'}.")
        return found

    def one(self, found: Sequence[int], what: str, argument: str) -> int:
        """The only column found for `what`."""
        if len(found) == 1:
            return found[0]
        raise self.unclear(found, what, argument)

    def pick(self, choice: Columns, found: Sequence[int], what: str, argument: str) -> int:
        """The user's choice of one column, or else the only one found."""
        return self.one(self.chosen(choice, argument) or found, what, argument)

    def unclear(self, found: Sequence[int], what: str, argument: str) -> InputError:
        """The error for finding no column for `what`, or several."""
        cause = f"{what} could be any of {self.label(*found)}"
        if not found:
            cause = f"found no column for {what} among {self.label(*self.columns)}"
        return self.error(
            f"{cause}{'' if self.named else ', which have no header'}. Give its name, or its number from 1, as "
            f"`{argument}=`."
        )

    def unit(self, column: int, units: dict[str, float], given: str | None, argument: str) -> str:
        """The unit that the user gave, or else the cells or the header; "" if nothing states one."""
        unit = names.unit(given or cells.unit_beside(self.sample[column][:20]) or self.header[column])
        if (given or unit) and unit not in units:
            raise self.error(
                f"{self.label(column)} cannot be in {given or unit}. Choose another column, or give "
                f"`{argument}=` as one of {', '.join(units)}."
            )
        return unit

    def holds_values(self, column: int) -> bool:
        """Whether a column's first cells are mostly values rather than words."""
        filled = [cell for cell in self.sample[column][:40] if not re.match(cells.MISSING, cell)]
        return 2 * sum(map(cells.is_value, filled)) >= len(filled)

    def is_chainage(self, column: int) -> bool:
        """Whether a column is written as kilometres plus metres."""
        return any(map(cells.is_chainage, self.sample[column][:20]))

    def peek(self, column: int) -> Floats:
        """The numbers in a column's sample."""
        values = self._parser(column)(pa.array(self.sample[column], pa.string()))
        return values[np.isfinite(values)]

    def load(self, columns: Sequence[int]) -> None:
        """Read these columns, without empty rows and repeats of the header. Sets `lines`."""
        columns = list(dict.fromkeys(columns))
        self._cells, lines = {i: [] for i in columns}, [np.zeros(0, np.int32)]
        for numbers, block in self._blocks(columns):
            keep = (self._range[0] <= numbers) & (numbers <= self._range[1])
            empty = [
                pc.is_in(each, pa.array(["", self.header[i]])) if is_text(each) else each.is_null()
                for i, each in zip(columns, block, strict=True)
            ]
            keep &= ~reduce(pc.and_, empty).to_numpy(zero_copy_only=False)
            lines.append(numbers[keep].astype(np.int32))
            for i, each in zip(columns, block, strict=True):
                self._cells[i].append(each if keep.all() else each.filter(keep))
            sources.check_size(self.name, sum(map(len, lines)))
        self.lines = np.concatenate(lines)

    def text(self, column: int) -> list[str]:
        """A loaded column's cells."""
        return [str(cell) for block in self._cells[column] for cell in block.to_pylist()]

    def numbers(
        self, column: int, parse: Callable[[pa.Array], Floats] | None = None, rows: np.ndarray | None = None
    ) -> Floats:
        """A loaded column's values, NaN where one is missing. Other text in one of `rows` is an error."""
        parse = parse or self._parser(column)
        values, done = np.empty(len(self.lines)), 0
        for block in self._cells[column]:
            part = values[done : done + len(block)]
            part[:] = parse(block) if is_text(block) else block.to_numpy(zero_copy_only=False)
            part[np.isinf(part)] = np.nan
            if is_text(block) and len(holes := np.flatnonzero(np.isnan(part))):
                holes = holes if rows is None else holes[rows[done + holes]]
                text = block.take(holes)
                fine = pc.or_(
                    pc.match_substring_regex(text, cells.MISSING),
                    pc.is_in(text, pa.array(self._missing, pa.string())),
                )
                if (at := pc.index(fine, False).as_py()) >= 0:
                    raise self.error(
                        f"{self.label(column)} holds {text[at].as_py()[:40]!r}, which does not read like the numbers "
                        "around it. Correct it, or give `decimal=`, or list it in `missing=`, or keep to `lines=`.",
                        done + holes[at],
                    )
            done += len(block)
        if self._missing:
            values[np.isin(values, cells.numbers(pa.array(self._missing)))] = np.nan
        return values

    def close(self) -> None:
        """Give back the memory of the loaded text."""
        self._cells.clear()
        pa.default_memory_pool().release_unused()

    def _parser(self, column: int) -> Callable[[pa.Array], Floats]:
        if self.is_chainage(column):
            return cells.chainages
        sample = self.sample[column]
        mark = self._decimal or cells.decimal_mark(sample)
        comma = next((cell for cell in sample if "," in cell and cells.is_value(cell)), None)
        unit = names.unit(cells.unit_beside(sample[:20]) or self.header[column])
        if not mark and unit == "km" and any(re.search("[.,]", cell) for cell in sample):
            mark = "," if comma else "."  # far likelier than thousands of whole kilometres
        mark = mark or cells.decimal_mark(cell for each in self.sample for cell in each[:40])
        if comma and not mark and (unit != "m" or self._separator == ";"):
            raise self.error(
                f"in {self.label(column)}, the comma of {comma} could mark decimals or thousands. "
                "Give `decimal=,` or `decimal=.`."
            )
        return partial(cells.numbers, decimal=mark or ".", unit=cells.unit_beside(sample[:20]))

    def _open(
        self,
        path: Path,
        about: str,
        encoding: str | None,
        separator: str | None,
        sheet: str | int | None,
        argument: str,
    ) -> list[layout.Row]:
        self.name, self.row_word = path.name, "line"
        self._stream = partial(sources.text, path, encoding)
        if path.suffix.lower() in sources.WORKBOOKS:

            def suits(text: str) -> bool:
                found = layout.find(head := _head(io.StringIO(text)), "\t")
                return found.skip < len(head) and any(re.search(about, names.words(n)) for n in found.header)

            title, text = sources.sheet(path, sheet, suits, argument)
            self.name, self.row_word, separator = f"{path.name} (sheet {title})", "row", "\t"
            self._stream = partial(io.StringIO, text)
        return self._find_layout(separator)

    def _find_layout(self, separator: str | None) -> list[layout.Row]:
        with self._stream() as stream:
            head = _head(stream)
            if not any(line.strip() for line in head):
                raise self.error("the file is empty. Export it again.")
            found = layout.find(head, separator)
            rows = [row for _, row in layout.split(head[found.skip :], found.separator)]
        self.header, self._separator, self._layout = found.header, found.separator, found
        self._blocks = self._text_blocks
        if found.titles:
            self.history.append(f"Skipped the lines above the table ({found.titles}).")
        return rows

    def _frame_blocks(self, columns: list[int]) -> Iterator[Block]:
        def array(values: pd.Series) -> pa.Array:
            if values.dtype.kind in "fiu":
                return pa.array(values.to_numpy(float, na_value=np.nan), from_pandas=True)
            return pc.utf8_trim_whitespace(pa.array(values.astype("string").fillna("").tolist(), pa.string()))

        yield 1 + np.arange(len(self._frame)), [array(self._frame.iloc[:, i]) for i in columns]

    def _text_blocks(self, columns: list[int]) -> Iterator[Block]:
        plain = [i for i in columns if self._decimal != "," and cells.are_plain(self.sample[i])]
        cutter = Cutter(self.name, self._layout, columns, plain, *self._range)
        with self._stream() as stream:
            yield from cutter.blocks(stream)
        self.history += [f"Skipped {remark[:60]!r} below the table." for remark in cutter.remarks]


def _head(stream: IO[str]) -> list[str]:
    lines = [stream.readline(20_000) for _ in range(SAMPLE_LINES)]
    return [line.rstrip("\n") for line in lines if line]


def _has_titles(frame: pd.DataFrame) -> bool:
    """Whether pandas took a title for the header, and left the true one among the rows."""
    unnamed = all(not isinstance(name, str) or name.startswith("Unnamed") for name in frame.columns[1:])
    return unnamed and frame.shape[1] > 1 and all(dtype.kind == "O" for dtype in frame.dtypes)


def _has_own_index(frame: pd.DataFrame) -> bool:
    named = any(name is not None and name not in frame for name in frame.index.names)
    return named or (frame.index.name is None and frame.index.dtype.kind in "fmM")


def _label(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return " ".join(part.strip() for part in parts if isinstance(part, str))
