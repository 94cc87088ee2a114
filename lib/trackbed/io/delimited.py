"""Cut a text into rows and cells: through pyarrow where the rows are regular, and else one by one."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from trackbed.io import cells
from trackbed.io.layout import Layout, Row, Rows

type Types = dict[int, str]  # the wanted columns, each to be tried as "float64" or as "string"

SEPARATORS = "\t;|, "  # of two that fit equally well, the earlier wins
BLOCK_CHARACTERS = 1 << 22  # read at a time, so that the columns which are not wanted take no memory
END_LINES = 30  # at each end of the head, which show the separator even under long titles
FOOT_LINES = 500  # at the end of a text are read one by one, since totals and notes may be among them


def separator_of(lines: list[str]) -> str:
    """The separator that leaves the most digits in cells that are values."""

    def fit(separator: str) -> int:
        rows = _split(lines[:END_LINES] + lines[END_LINES:][-END_LINES:], separator).values()
        values = [str(cell) for row in rows for cell in row if cells.is_value(cell)]
        is_used = separator == " " or sum(len(row) > 1 for row in rows) >= min(2, len(rows))
        return is_used * (sum(map(str.isdigit, "".join(values))) + (separator != " "))

    # In 0,05 a comma separates nothing.
    is_one_column = any(re.fullmatch(r"-?\d+,0\d+", line) for line in lines)
    return max(SEPARATORS.replace(",", "") if is_one_column else SEPARATORS, key=fit)


def head_rows(lines: list[str], separator: str) -> Rows:
    """The first lines as rows. A header loses its comment mark, and "Level (mm)" is kept whole among spaces."""
    rows = _split(lines, separator)
    width = Counter(len(row) for row in rows.values() if any(row)).most_common(1)
    for line, row in rows.items():
        text = re.sub(r"^\s*(#|%|//) *(?=\w)", "", lines[line - 1])
        if separator == " " and any(row) and not cells.is_value(row[0]):
            ways = _split([text], " ")[1], re.split(r"\s{2,}|\t", text), re.split(r"\s+(?![\s(\[（])", text)
            rows[line] = next(([*way] for way in ways if len(way) == width[0][0]), [text])
        elif text != lines[line - 1] and not any(map(cells.is_value, row)):
            rows[line] = _split([text], separator)[1]
    return rows


def blocks(stream: IO[str], separator: str, table: Layout, types: Types) -> Iterator[pd.DataFrame | Rows]:
    """Some columns of the data, indexed by line, or else whole rows."""
    for _ in range(table.first_line - 1):
        stream.readline()
    line = table.first_line
    while text := stream.read(BLOCK_CHARACTERS) + stream.readline(BLOCK_CHARACTERS):
        is_last = len(text) < BLOCK_CHARACTERS
        body, *foot = text.rstrip(f" \n{separator}").rsplit("\n", FOOT_LINES) if is_last else [text]
        if "\n" in body and (regular := _regular(body, separator, len(table.header), types)) is not None:
            yield regular.set_axis(pd.RangeIndex(line, line + len(regular)))
            yield _split(foot, separator, line + body.count("\n") + 1) if foot else {}
        else:
            yield _split([*body.removesuffix("\n").split("\n"), *foot], separator, line)
        line += text.count("\n")


def _split(lines: list[str], separator: str, first: int = 1) -> Rows:
    """The cells of each row, by its line. A quoted cell may span lines."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, line = {}, first
    for written in reader:
        row: Row = [cell.strip(" \t\n\0\xa0\u3000\ufeff") for cell in written]
        rows[line], line = row, first + reader.line_num
    return rows


def _regular(text: str, separator: str, width: int, types: Types) -> pd.DataFrame | None:
    """The fast way, for a text in which every line is one whole row."""
    if "#" in text or "\0" in text or ('"' in text and (' "' in text or text.count('"') % 2)):
        return None
    data = pa.py_buffer(_squeezed(text) if separator == " " else text.encode())
    read = pyarrow.csv.ReadOptions(column_names=[*map(str, range(width))], block_size=BLOCK_CHARACTERS // 8)
    parse = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    for tried in (types, dict.fromkeys(types, "string")):
        wanted = {str(i): each for i, each in tried.items()}
        convert = pyarrow.csv.ConvertOptions(column_types=wanted, include_columns=[*wanted], null_values=[""])
        with suppress(pa.ArrowInvalid):
            frame = pyarrow.csv.read_csv(data, read, parse, convert).to_pandas().set_axis([*types], axis=1)
            cell_spans_lines = '"' in text and len(frame) <= text.rstrip("\n").count("\n")
            return None if cell_spans_lines else frame
    return None


def _squeezed(text: str) -> np.ndarray:
    """The bytes of a text whose columns are lined up with spaces, with one space between cells."""
    codes = np.frombuffer(text.replace("\t", " ").encode(), np.uint8)
    space, newline = ord(" "), ord("\n")
    codes = codes[(codes != space) | np.r_[False, (codes[:-1] != space) & (codes[:-1] != newline)]]
    return codes[(codes != space) | np.r_[codes[1:] != newline, False]]
