"""Where each row of a ledger starts and ends: from its two ends, or from its length and one place.

The names of the arguments for the columns begin with a `prefix`: "slope_" for slopes, and none for structures.
"""

import numpy as np
import pandas as pd

from trackbed.io import position as chainage
from trackbed.io import quantities
from trackbed.io.names import LENGTH_UNITS
from trackbed.io.table import Column, Table, label, named
from trackbed.records import MAX_LENGTH_M, Floats

START = r"\b(start|from|begin|beginning|entry|entrance)\b|起|开始|[进入]口"
END = r"\b(end|to|finish|stop|exit)\b|终|止|结束|出口"
CENTRE = r"\b(cent(re|er)|mid(dle|point)?)\b|中心"
LENGTH = r"\b(length|len)\b|[全桥隧道坡总]长|长度"
RADIUS = r"\b(radius|radii|r|rv)\b|半径"
NOT_CHAINAGE = rf"date|year|time|elevation|height|level|curve|\bspan|日期|时间|高程|标高|曲线|跨|{RADIUS}"
SHARES = {"start": 0, "end": 1, "centre": 0.5}  # of the length that lies before each place
USUAL_ROW_M = (3.0, 3000e3)  # a list whose middle row is shorter or longer is in another unit
# With no unit, these can only be metres: no row is 200 km long, and no line 10,000 km.
SURE_LENGTH, SURE_PLACE = 200, 10_000
USUAL_KM = 8  # and where the middle row is shorter than this, they can only be kilometres


def find(table: Table, prefix: str) -> dict[str, list[Column]]:
    """The columns of the "start" and the "end"; or of one of those or the "centre", and then the "length"."""
    among = [column for column in named(table.columns, "", NOT_CHAINAGE) if not column.holds_words]
    end = table.chosen(f"{prefix}end", most=2) or named(among, END)
    start = table.chosen(f"{prefix}start", most=2) or named(among, START)
    if end and (start := start or named(among, chainage.POSITION, f"{END}|{CENTRE}")):
        return {"start": start, "end": end}
    for name, place in {"start": start, "end": end, "centre": named(among, CENTRE)}.items():
        if place and len(lengths := named(among, LENGTH)) == 1:
            return {name: place, "length": lengths}
    lacking = "end" if start else "start"
    raise table.unclear([], f"the {lacking}", prefix + lacking)


def read(table: Table, columns: dict[str, list[Column]], prefix: str) -> pd.DataFrame:
    """`start_m` and `end_m` for each loaded line. The excused lines are not checked, and show no unit."""
    (name, first), (other, second) = columns.items()
    used, argument = ~np.isin(table.lines, table.excused), prefix + name.replace("centre", "start")
    place, unit = chainage.read(table, first, argument, "chainage_unit")
    if other == "length":
        length, length_unit = quantities.measured(table, second[0], LENGTH_UNITS, "length_unit")
        length *= 1 if length_unit else _size(table, second, length[used], length[used], "length_unit")
        place *= 1 if unit else _size(table, first, np.zeros(0), place[used], "chainage_unit")
        start, end = place - SHARES[name] * length, place + (1 - SHARES[name]) * length
    else:
        end, end_unit = chainage.read(table, second, prefix + other, "chainage_unit")
        size = LENGTH_UNITS.get(unit or end_unit)  # one header may state the unit for both
        size = size or _size(table, first + second, (end - place)[used], place[used], "chainage_unit")
        start, end = place * (1 if unit else size), end * (1 if end_unit else size)
    table.refuse(
        first[0], used & (abs(start) > MAX_LENGTH_M), "past the end of any line. Give `chainage_unit=`."
    )
    if (usual_m := _usual((end - start)[used])) < USUAL_ROW_M[0] or usual_m > USUAL_ROW_M[1]:
        raise table.error(
            f"by {label(first + second)}, a usual row is {usual_m:,.4g} m long. Give `chainage_unit=` or "
            "`length_unit=`, or `decimal=` if a mark stands for thousands."
        )
    return pd.DataFrame({"start_m": start, "end_m": end}, pd.Index(table.lines, name=table.row_word)).round(6)


def _usual(lengths: Floats) -> float:
    """The median of the lengths that are not zero, or NaN."""
    return pd.Series(abs(lengths[lengths != 0])).dropna().median()


def _size(table: Table, columns: list[Column], lengths: Floats, places: Floats, argument: str) -> float:
    """Metres in one unit of columns that state none."""
    fits = ["km"] if _usual(lengths) < USUAL_KM and not named(columns, chainage.MAY_BE_MILES) else []
    is_long = (abs(lengths) > SURE_LENGTH).any() or (abs(places) > SURE_PLACE).any()
    if not len(places) or (is_long and not _usual(lengths) < USUAL_ROW_M[0]):
        fits = ["m"]
    return quantities.assume(table, columns, fits, LENGTH_UNITS, argument)
