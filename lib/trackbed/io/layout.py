"""Find the table in the first lines of a text: its separator, its header and its first row."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from trackbed.io import cells, names

SEPARATORS = "\t;|, "  # of two that fit equally well, the earlier wins
Row = list[str]


@dataclass(frozen=True)
class Layout:
    """`header` has one name for each column, all empty if there is none. `skip` lines precede the data."""

    separator: str
    header: Row
    skip: int
    titles: int


def split(lines: list[str], separator: str) -> list[tuple[int, Row]]:
    """The cells of each row, with the number of lines before it. A quoted cell may span lines."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, before = [], 0
    for row in reader:
        rows.append((before, [cell.strip(" \t\n\0\xa0\u3000\ufeff") for cell in row]))
        before = reader.line_num
    return rows


def is_remark(row: Row, bare: bool) -> bool:
    """Whether a row below the data is a total or a note. A `bare` row ends with no separator."""
    filled = [cell for cell in row if cell]
    if any(
        re.fullmatch(r"(grand |sub)?totals?|sum|mean|average|[合总小]计|平均值?", names.words(c))
        for c in filled
    ):
        return True
    is_text = len(filled) == 1 and not cells.is_value(filled[0]) and not re.match(cells.MISSING, filled[0])
    return not filled or (is_text and (bare or " " in filled[0]))


def find(lines: list[str], separator: str | None) -> Layout:
    """The layout of a table that starts within `lines`."""
    separator = separator or max(SEPARATORS, key=lambda each: _fit(lines, each))
    rows = [(at, row) for at, row in split(lines, separator) if any(row)]
    shapes = [tuple(i for i, cell in enumerate(row) if cells.is_value(cell)) for _, row in rows]
    # The data are the rows of the commonest shape. A title with one number in it counts for little.
    count = Counter(shape for shape in shapes if shape)
    if not count:
        return Layout(separator, max((row for _, row in rows), key=len, default=[]), len(lines), 0)
    usual = max(count, key=lambda shape: count[shape] * len(shape) ** 2)
    widths = Counter(len(row) for (_, row), shape in zip(rows, shapes, strict=True) if shape == usual)
    width = widths.most_common(1)[0][0]
    first = next(i for i, shape in enumerate(shapes) if set(shape) >= set(usual) and len(rows[i][1]) >= width)

    above = [_names(lines[at], row, separator, width) for at, row in rows[:first]]
    for last in reversed(range(first)):
        row = above[last]
        if not any(map(cells.is_value, row)) and len(row) > usual[-1] and _is_wordy(row, min(2, len(usual))):
            header, depth = _header(above[: last + 1])
            header += [""] * (width - len(header))
            return Layout(separator, header, rows[last + 1][0], last + 1 - depth)
    while first and usual[0] in shapes[first - 1] and not rows[first - 1][1][0].startswith("#"):
        first -= 1
    is_numbered = rows[first][1] == [str(i) for i in range(width)]  # the header that pandas makes up
    if is_numbered and len(rows) > first + 1 and not rows[first + 1][1][0].startswith(("0", "1")):
        first += 1
    return Layout(separator, [""] * width, rows[first][0], first)


def _is_wordy(row: Row, least: int) -> bool:
    """Whether a row has the words of a header, or is a row of units."""
    has_unit = any(names.unit(cell) and not names.words(cell) for cell in row)
    return has_unit or sum(not re.match(cells.MISSING, cell) for cell in row) >= least


def _fit(lines: list[str], separator: str) -> int:
    """How many digits this separator leaves in cells that are values."""
    rows = [row for _, row in split(lines[:30] + lines[30:][-30:], separator)]
    if separator == "," and all(len(row) <= 2 for row in rows):
        pairs = [",".join(row) for row in rows if len(row) == 2]
        if any(re.fullmatch(r"-?\d+,0\d+", pair) for pair in pairs):  # one column with decimal commas
            return 0
    digits = sum(sum(map(str.isdigit, cell)) for row in rows for cell in row if cells.is_value(cell))
    used = sum(len(row) > 1 for row in rows)
    if separator != " " and 2 * used < sum(map(any, rows)) and used < 2:
        return 0
    return digits + (separator != " ")


def _names(line: str, row: Row, separator: str, width: int) -> Row:
    """A row read as names: without a comment mark, and with "Level (mm)" kept whole among spaces."""
    if separator != " ":
        return [re.sub(r"^(#|%|//) *(?=\w)", "", row[0]), *row[1:]]
    line = re.sub(r"^\s*(#|%|//)", "", line).strip()
    ways = split([line], " ")[0][1], re.split(r"\s{2,}|\t", line), re.split(r"\s+(?![\s(\[（])", line)
    return next((way for way in ways if len(way) == width), [line] if len(ways[0]) != width else row)


def _header(rows: list[Row]) -> tuple[Row, int]:
    """The last row's names, joined with a row of units or of group names, and how many rows that takes."""
    header, depth = rows[-1], 1
    for upper in reversed(rows[-3:-1]):
        if len(upper) < 2 or any(map(cells.is_value, upper)):
            break
        upper = upper + [""] * (len(header) - len(upper))
        header = header + [""] * (len(upper) - len(header))
        filled = [name for name in header if name]
        units = 2 * sum(not names.words(name) or name[0] in "([" for name in filled) > len(filled)
        groups = sum(map(bool, upper)) > 1 or not upper[0]
        joined, group = [], ""
        for over, name in zip(upper, header, strict=True):
            group = over or (group if name else "")
            joins = groups and (units or not names.sideless(name))
            joined.append(f"{group} {name}".strip() if joins else name)
        if joined == header:
            break
        header, depth = joined, depth + 1
    return header, depth
