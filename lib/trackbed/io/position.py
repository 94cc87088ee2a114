"""Chainage from a table: one column of numbers, one like K412+900 or 120m 10ch, or two such as km and metres."""

import re
from functools import partial

import numpy as np

from trackbed.io import cells, names, quantities
from trackbed.io.names import LENGTH_UNITS
from trackbed.io.table import Column, Table, label, named
from trackbed.records import Floats

POSITION = r"\b(pos(ition)?|chainage|dist(ance)?|location|mile(age)?|station(ing)?|kp|pk|odometer)\b"
POSITION += "|里程|位置|距离|桩号"
NOT_POSITION = r"lateral|vertical|gps|accuracy|latitude|longitude|error|offset|sensor|误差"
WHOLE_UNITS = {"m": "km", "ft": "mile", "yd": "mile", "chain": "mile"}  # by the unit that is counted past one
# Miles with another unit, and how many of it a whole would be: 120.10 has 10 chains, and 120.0220 has 220 yards.
MIXED_UNITS = {"mile+chain": ("chain", 100), "mile+yd": ("yd", 10_000), "mile+ft": ("ft", 10_000)}
# Chinese databases write "mile" and "mileage" over kilometres, and "ch" is short for chains and for chainage.
MAY_BE_MILES = r"\b(mile|mileage|ch)\b"
INSPECTION_STEP_M = 0.25  # of those databases; no record in miles has a step of 0.00025
STRIDES = 200  # over which a usual step is measured, so that rounded or held values do no harm
HELD_ROWS = 1000  # no position is logged less often than once in so many rows


def find(table: Table) -> list[Column]:
    """The one or two columns of position in a record's table. None are found without a header."""
    bare = named(table.columns, "^(post|marker|标|数)?$")
    bare = [column for column in bare if column.unit in ("km", "mile", *WHOLE_UNITS, *MIXED_UNITS)]
    written = [c for c in table.columns if c.is_written(cells.is_chainage) or c.is_written(cells.is_mileage)]
    found = [c for c in table.columns if c in bare + written or named([c], POSITION, NOT_POSITION)]
    if not found and len(named(table.columns, "^[yz]$")) < 2:  # with both, x is an axis
        found = [c for c in named(table.columns, "^x$") if c.unit not in names.ACCELERATION_UNITS]
    own = [column for column in found if column.name == "position_m" and not bare]
    return table.chosen("position", most=2) or own or [column for column in found if not column.holds_words]


def read(table: Table, columns: list[Column], argument: str, unit_argument: str) -> tuple[Floats, str]:
    """The positions in loaded columns, in metres, and their unit. With none stated they are as written."""
    if len(columns) == 1:
        return _one(table, columns[0], unit_argument)
    if len(columns) == 2:
        if (position_m := _pair(table, columns, unit_argument)) is not None:
            return position_m, "m"
        (first, unit), (second, other_unit) = (_one(table, each, unit_argument) for each in columns)
        if np.allclose(first, second, rtol=0, atol=1, equal_nan=True):
            table.history.append(f"Took {label(columns)} as one position written twice, and kept the finer.")
            return max(first, second, key=lambda each: len(np.unique(each))), unit or other_unit
    raise table.unclear(columns, f"the {argument.replace('_', ' ')}", argument)


def along(table: Table, columns: list[Column], steps_m: tuple[float, float]) -> Floats:
    """The positions of a record, in metres. With no unit, that in which the rows are `steps_m` apart."""
    values, unit = read(table, columns, "position", "position_unit")
    step = abs(usual_step(values))
    if not step or np.count_nonzero(values[1:] != values[:-1]) < len(values) // HELD_ROWS:
        raise table.error(f"{label(columns)} hardly changes. Give another column as `position=`.")
    if not unit:
        fits = [each for each in ("m", "km") if steps_m[0] <= step * LENGTH_UNITS[each] <= steps_m[1]]
        if "km" in fits and named(columns, MAY_BE_MILES) and abs(1000 * step / INSPECTION_STEP_M - 1) > 0.01:
            fits.append("mile")
        values *= quantities.assume(table, columns, fits, LENGTH_UNITS, "position_unit")
    return values.round(6, out=values)


def usual_step(values: Floats) -> float:
    """The usual change from row to row, with its sign."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[:: max(1, len(rows) // STRIDES)]
    steps = np.diff(values[rows]) / np.diff(rows)
    return float(np.median(steps[steps != 0])) if steps.any() else 0.0


def check_one_way(table: Table, values: Floats, what: str, slack: float) -> None:
    """Refuse a "position" or a "time", in each of the table's rows, that goes back by more than `slack`."""
    onward = values if usual_step(values) >= 0 else -values
    if not (onward[1:] >= onward[:-1]).all() and (back := np.fmax.accumulate(onward) - onward > slack).any():
        at, (unit, count) = int(back.argmax()), ("s", "clock") if what == "time" else ("m", "chainage")
        fall = f"{values[at]:,.2f} {unit} after {values[np.nanargmax(onward[:at])]:,.2f} {unit}"
        cause = f"the {what} starts again, at {fall}: two runs, a break in the {count}, or a wrong `{what}=`."
        first_part = f"`lines=({table.lines[0]}, {table.lines[at - 1]})`"
        raise table.error(f"{cause} Split the file, or read one part with {first_part}.", at)


def _pair(table: Table, columns: list[Column], argument: str) -> Floats | None:
    """Whole kilometres or miles in one column, and what is counted past them in the other; or None."""
    whole, rest = sorted(columns, key=lambda column: column.unit not in ("km", "mile"))
    small = rest.unit or ("chain" if named([rest], r"\bch\b") else "m")
    large = "mile" if whole.unit == "m" and small != "m" else whole.unit  # "M" beside chains
    if small not in WHOLE_UNITS or large not in ("", WHOLE_UNITS[small]):
        return None
    if any(each.is_written(cells.is_chainage) or names.unexplained(each.name, "(?!)") for each in columns):
        return None
    size_m = LENGTH_UNITS[WHOLE_UNITS[small]]
    wholes, past_m = table.numbers(whole), table.numbers(rest) * LENGTH_UNITS[small]
    if (wholes % 1 > 0).any() or (abs(past_m) >= 2 * size_m).any():  # a long chain may pass one, but not two
        return None
    table.history.append(f"Took {label([whole, rest])} as the {WHOLE_UNITS[small]} and the {small} past it.")
    return size_m * wholes + past_m


def _one(table: Table, column: Column, argument: str) -> tuple[Floats, str]:
    given, mile_m = table.given[argument], LENGTH_UNITS["mile"]
    unit, has_plus = names.unit(f"({given})") if given else column.unit, column.is_written(cells.is_chainage)
    is_milepost = re.search(r"(?i)mile[ _]?post|(?<![a-z])mp(?![a-z])", " ".join([column.name, *column.text]))
    if column.is_written(cells.is_mileage):
        table.history.append(f"Converted {column} from miles.")
        return table.numbers(column, cells.mileages), "m"
    if unit in MIXED_UNITS or (has_plus and is_milepost and unit in ("", "mile", "ft")):
        rest, whole = MIXED_UNITS.get(unit, MIXED_UNITS["mile+ft"])
        table.history.append(f"Took {column} as the mile and the {rest} past it.")
        if has_plus:
            return table.numbers(column, partial(cells.chainages, "mile", rest)), "m"
        past, miles = np.modf(table.numbers(column))
        past_m = (past * whole).round(6) * LENGTH_UNITS[rest]
        table.refuse(column, abs(past_m) >= mile_m, f"which is not in {unit}. Give `{argument}=`.")
        return miles * mile_m + past_m, "m"
    if not has_plus:
        return quantities.measured(table, column, LENGTH_UNITS, argument)
    values = table.numbers(column, partial(cells.chainages, "km", "m"))
    have_two_digits = all(re.fullmatch(r"\d+\+\d\d([.,]\d+)?", cell) for cell in column.text)
    are_stations = have_two_digits and np.nanmax(values % 1000) < 100
    passes_two_km = any(re.search(r"\+ *[2-9]\d{3}", cell) for cell in column.text)
    if WHOLE_UNITS.get(unit, unit) == "mile" or (not given and (are_stations or passes_two_km)):
        raise table.error(
            f"{column.text[0]} in {column} may count miles, or stations of 100, rather than kilometres. "
            f"Give `{argument}=` as km, mile+ft or mile+yd, or convert it to metres."
        )
    return values, "m"
