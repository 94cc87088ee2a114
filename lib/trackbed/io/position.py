"""Chainage from a table: one column of metres or kilometres, one like K412+900, or a column of each."""

import re

import numpy as np

from trackbed.io import names
from trackbed.io.table import Columns, Table
from trackbed.records import Floats

POSITION = (
    r"\b(position|pos|chainage|dist|distance|location|mileage|milepost|station(ing)?|kp|pk|odometer)\b|"
    "里程|位置|距离|桩号"
)
NOT_POSITION = r"lateral|vertical|gps|accuracy|latitude|longitude|error|offset|sensor|误差"


def find(table: Table, choice: Columns) -> list[int]:
    """The one or two columns of position in a record's table. None are found without a header."""
    if choice is not None:
        return table.chosen(choice, "position", most=2)
    bare = [i for i in table.find("^(post|marker|标|数)?$") if names.unit(table.header[i]) in ("m", "km")]
    written = [i for i in table.columns if table.is_chainage(i)]
    found = sorted({*table.find(POSITION, NOT_POSITION), *bare, *written})
    found = found or table.find("^x$") * (not table.find("^y$") or not table.find("^z$"))  # three are axes
    found = [i for i in found if names.unit(table.header[i]) not in names.ACCELERATION_UNITS]
    if len(found) > 1 and "position_m" in table.header and all(names.words(table.header[i]) for i in found):
        return [table.header.index("position_m")]  # our own name for it
    return settled(table, found, "the position", "position") if found else []


def settled(table: Table, found: list[int], what: str, argument: str) -> list[int]:
    """Of the columns whose names fit, the only one, or a pair of kilometres and metres, in that order."""
    found = [i for i in found if table.holds_values(i)]
    if len(found) == 2:
        for km, metres in (found, found[::-1]):
            first, second = table.peek(km), table.peek(metres)
            units = names.unit(table.header[km]), names.unit(table.header[metres])
            plain = not table.is_chainage(km) and not table.is_chainage(metres)
            if plain and units in (("km", "m"), ("", "m"), ("km", "")) and _are_split(first, second):
                return [km, metres]
            # One position written twice, as K412+900 or kilometres and as metres.
            if len(first) == len(second) and any(np.allclose(k * first, second, 0, 1) for k in (1, 1000)):
                return [metres]
    return [table.one(found, what, argument)]


def read(
    table: Table, columns: list[int], given: str | None, argument: str, rows: np.ndarray | None = None
) -> tuple[Floats, bool]:
    """The positions in loaded columns, and whether they are known to be metres. If not, no unit is stated."""
    if len(columns) == 2:
        km, metres = (table.numbers(i, rows=rows) for i in columns)
        if not _are_split(km, metres):
            raise table.error(
                f"{table.label(*columns)} are not whole kilometres and the metres past them. Choose one column "
                f"with `{'position' if argument == 'position_unit' else 'start'}=`."
            )
        return 1000 * km + metres, True
    values = table.numbers(columns[0], rows=rows)
    if table.is_chainage(columns[0]):
        sample = table.sample[columns[0]]
        two_digits = all(re.fullmatch(r"\d+\+\d\d([.,]\d+)?", cell) for cell in sample)
        if (
            two_digits
            and not given
            and np.nanmax(values % 1000, initial=0) < 100
            and np.nanmax(values) - np.nanmin(values) > 900
        ):
            raise table.error(
                f"{sample[0]} in {table.label(*columns)} may count stations of 100 rather than kilometres. "
                f"Convert it to metres, or give `{argument}=km`."
            )
        return values, True
    unit = table.unit(columns[0], names.LENGTH_UNITS, given, argument)
    values *= names.LENGTH_UNITS.get(unit, 1)
    return values, bool(unit)


def usual_step(values: Floats) -> float:
    """The median of the steps that are not zero, with its sign."""
    steps = np.diff(values[:: max(1, len(values) // 200_000)]) / max(1, len(values) // 200_000)
    steps = steps[np.isfinite(steps) & (steps != 0)]
    return float(np.median(steps)) if len(steps) else 0.0


def check_one_way(table: Table, values: Floats, what: str, slack: float, unit: str = "m") -> None:
    """Refuse values, one for each of the table's rows, that go back by more than `slack`."""
    onward = values if usual_step(values) >= 0 else -values
    if (onward[1:] >= onward[:-1]).all():
        return
    reached = np.fmax.accumulate(onward)
    if (back := reached - onward > slack).any():
        at = int(back.argmax())
        furthest = values[np.nanargmax(onward[:at])]
        raise table.error(
            f"the {what} starts again, at {values[at]:,.2f} {unit} after {furthest:,.2f} {unit}: two runs, "
            f"or a break in the {'chainage' if unit == 'm' else 'clock'}. Split the file, or read one part with "
            f"`lines=({table.lines[0]}, {table.lines[at - 1]})`.",
            at,
        )


def _are_split(km: Floats, metres: Floats) -> bool:
    return not ((km % 1 > 0).any() or (np.abs(metres) >= 2000).any())
