"""Find the table among the first rows of a file: its titles, its header and its first row of data."""

import re
from collections import Counter
from typing import NamedTuple

from trackbed.io import cells, names

type Row = list[cells.Cell]  # "" is an empty cell
type Rows = dict[int, Row]  # by line, from 1

HEAD_LINES = 300  # the header is looked for in these, and the rest of them show how the cells are written
_TOTAL = re.compile(r"(?i)((grand |sub-? ?)?totals?|sum|mean|average|[合总小]计|平均值?)( ?\(.*\))?\W*")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$|\d)")  # not #N/A, and not bridge #12


class Layout(NamedTuple):
    """`header` has one name for each column, all empty if there is none. The data start at `first_line`."""

    titles: list[str]
    header: list[str]
    first_line: int
    sample: list[Row]


def filled(row: Row) -> Row:
    """The cells of a row that are not empty."""
    return [cell for cell in row if cell != ""]


def as_text(row: Row) -> str:
    """A row as a message quotes it."""
    return " ".join(map(str, filled(row)))


def find(rows: Rows) -> Layout:
    """The layout of a table that starts within `rows`."""
    lines = [line for line, row in rows.items() if filled(row)]
    body = [rows[line] for line in lines]
    shapes = [tuple(i for i, cell in enumerate(row) if cells.is_value(cell)) for row in body]

    def layout(titles: int, header: list[str], first: int) -> Layout:
        first_line = lines[first] if first < len(lines) else len(rows) + 1
        return Layout([as_text(row) for row in body[:titles]], header, first_line, body[first:])

    count = Counter(shape for shape in shapes if shape)
    if not count:  # what follows the header is then refused, cell by cell
        widest = max(range(len(body)), key=lambda i: len(filled(body[i])), default=0)
        return layout(widest, [str(cell) for cell in body[widest]] if body else [], widest + 1)
    # The data are the rows of the commonest shape. A title with one number in it counts for little.
    usual = max(count, key=lambda shape: count[shape] * len(shape) ** 2)
    widths = Counter(len(row) for row, shape in zip(body, shapes, strict=True) if shape == usual)
    width = widths.most_common(1)[0][0]
    first = next(i for i, shape in enumerate(shapes) if set(shape) >= set(usual) and len(body[i]) >= width)
    for last in reversed(range(first)):
        if not shapes[last] and len(body[last]) > usual[-1] and _is_wordy(body[last], min(2, len(usual))):
            header, depth = _header(body[: last + 1], max(width, len(body[last])))
            return layout(last + 1 - depth, header, last + 1)
    while first and usual[0] in shapes[first - 1]:
        first -= 1
    is_numbered = body[first] == [str(i) for i in range(width)]  # the header that pandas makes up
    if is_numbered and len(body) > first + 1 and not str(body[first + 1][0]).startswith(("0", "1")):
        first += 1
    return layout(first, [""] * width, first)


def remark_lines(rows: Rows) -> list[int]:
    """The lines among the data that are none: comments, totals, and the notes at the foot."""
    found = []
    for line, row in rows.items():
        is_comment = row and _COMMENT.match(str(row[0])) and not any(map(cells.is_value, row))
        if is_comment or any(isinstance(cell, str) and _TOTAL.fullmatch(cell) for cell in row):
            found.append(line)
    for line in reversed(rows):
        text = as_text(row := rows[line])
        is_note = len(filled(row)) == 1 and not cells.is_value(text) and not re.match(cells.MISSING, text)
        if text and line not in found:
            if not is_note:
                break
            found.append(line)
    return sorted(found)


def _is_wordy(row: Row, least: int) -> bool:
    """Whether a row has the words of a header, or is a row of units."""
    has_unit = any(names.unit(str(cell)) and not names.words(str(cell)) for cell in row)
    return has_unit or sum(not re.match(cells.MISSING, str(cell)) for cell in row) >= least


def _header(rows: list[Row], width: int) -> tuple[list[str], int]:
    """The last row's names, joined with a row of units or of group names, and how many rows that takes."""
    header, *above = ([*map(str, row), *[""] * (width - len(row))] for row in reversed(rows[-3:]))
    depth = 1
    for upper in above:
        if any(map(cells.is_value, upper)) or not any(upper[1:]):  # a title
            break
        given = [name for name in header if name]
        are_units = 2 * sum(not names.words(name) or name[0] in "([" for name in given) >= len(given)
        joined, group = [], ""
        for over, name in zip(upper, header, strict=False):
            group = over or (group if name else "")
            if are_units and names.sideless(name) and not names.unit(name):
                name = f"({name.strip('()[]')})"  # a unit that is not known, which must not pass for a word
            joined.append(f"{group} {name}".strip() if are_units or not names.sideless(name) else name)
        if joined == header:
            break
        header, depth = joined, depth + 1
    return header, depth
