"""Read a table of slopes: each one's gradient, which way it goes, and the radius of the curve at its end."""

import re

import numpy as np
import pandas as pd

from trackbed.io import names, quantities, spans
from trackbed.io.names import GRADIENT_UNITS
from trackbed.io.table import Column, Table, named
from trackbed.records import ROUNDING_M, Floats, in_order

GRADIENT = r"\b(gradient|grade|slope|incline|i)\b|坡度|坡率"
NOT_GRADIENT = rf"{spans.START}|{spans.END}|{spans.LENGTH}|{spans.RADIUS}|\b(name|no|id|number|change)\b"
NOT_GRADIENT += "|名称|差"
DIRECTION = r"\b(direction|dir|sense|richtung|sign|rise fall|rising falling|up down|r f)\b|[坡方]向|上 ?下坡"
NOT_DIRECTION = r"\b(line|track|road|curve|hand|side)\b|[线行]"  # whose up and down mean something else
WAYS = {
    1: r"ris(?:e|es|ing)|up(?:hill|grade)?|asc\w*|climb\w*|steig\w+|[ru↑↗]|上坡?",
    -1: r"fall(?:s|ing)?|down(?:hill|grade)?|dn|desc\w*|fallend|gefälle|[fd↓↘]|下坡?",
    0: r"level|lvl|l|flat|horizontal|∞|平坡?",
}
SIGNS = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1, "0": 0}
WAY_WORD = rf"\(?(?<![a-z])({'|'.join(WAYS.values())})(?![a-z])\)?"
ONE_IN = r"(?<![\d.,])1 *(?:in|:|/) *"
STEEPEST_PERMILLE = 150.0  # the steepest line without a rack has 135
# With no unit, a table that is never so steep as the first may be per cent, and one beyond the second 1 in N.
SURE_PERMILLE = (6, 40)
# A workbook holds 0.5 % as 0.005, and does not tell which cells it shows so. Under "%", a gentlest slope or a
# steepest one below these is likelier to be such a cell. In any file, so is a steepest one below the first.
FRACTIONS_PERMILLE = (0.2, 1.5)
RADII_M = (200.0, 1e6)  # of vertical curves, from a hump yard's to ten times the widest
CHAIN_M = 200.0  # slopes that miss each other by less meet at a short or long chain; a lost row is longer


def read(table: Table) -> pd.DataFrame:
    """The `gradients` of a `Ledger`."""
    places = spans.find(table, "slope_")
    ways = table.pick("direction", [c for c in named(table.columns, "", NOT_DIRECTION) if _is_direction(c)])
    bare = [column for column in named(table.columns, "^$") if column.unit in GRADIENT_UNITS]
    found = [column for column in named(table.columns, GRADIENT, NOT_GRADIENT) or bare if column not in ways]
    steepness = table.one(table.chosen("gradient") or found, "the gradient", "gradient")
    curves = table.pick("radius", named(table.columns, spans.RADIUS, "horizontal|平曲线|^r f$"))
    table.load(places | {"gradient": [steepness], "direction": ways, "radius": curves}, least_rows=1)

    rows = spans.read(table, places, "slope_")
    sign = -1 if quantities.stated_way(table, steepness, "climbs") == "down" else 1
    rows["gradient_permille"] = sign * _signed(table, steepness, ways).round(9)
    rows["radius_m"] = _radii_m(table, curves[0]) if curves else np.nan
    if rows["radius_m"].isna().all() and len(rows) > 1:
        table.history.append("No radius is given, so the length of each vertical curve is not known.")
    table.note("Left out exact repeats", rows.index[rows.duplicated()])
    rows = rows.drop_duplicates().sort_values("start_m")
    if (rows["start_m"] > rows["end_m"]).all():  # each curve now ends the slope below it
        rows[["start_m", "end_m"]] = rows[["end_m", "start_m"]].to_numpy(copy=True)
        rows = rows.assign(gradient_permille=-rows["gradient_permille"], radius_m=rows["radius_m"].shift(-1))
        table.history.append("Turned round slopes that run against the chainage, and so the sign of each.")
    return in_order(_joined(table, rows, "end" in places), table.name, ["gradient_permille", "radius_m"])


def _way(word: object) -> float:
    """1 for rising, -1 for falling, 0 for level, and NaN for anything else."""
    text = re.sub(r"\.0?$", "", names.plain(str(word)))
    return next((way for way, form in WAYS.items() if re.fullmatch(form, text)), SIGNS.get(text, np.nan))


def _is_direction(column: Column) -> bool:
    """Whether a column is named so and holds words or signs, or else says "falling" and nothing of other things."""
    ways, is_worded = (
        set(map(_way, column.sample)),
        column.text and not re.search(r"\d", "".join(column.text)),
    )
    if named([column], DIRECTION):
        return bool(is_worded or (ways and ways <= WAYS.keys()))
    return bool(is_worded) and -1 in ways and ways <= WAYS.keys()


def _signed(table: Table, column: Column, ways: list[Column]) -> Floats:
    """The gradients in per mille, with the sign that a word beside each one, or a column of such words, gives."""
    text, worded = table.text(column).map(names.plain), [*ways, column][0]
    words = table.text(worded) if ways else text.str.extract(WAY_WORD)[0].fillna("")

    def number(cell: str) -> str:
        return "0" if _way(cell) == 0 else re.sub(f"{WAY_WORD}|{ONE_IN}", "", names.plain(cell)).strip()

    way, is_ratio = words.map(_way).to_numpy(float), text.str.contains(ONE_IN).to_numpy()
    permille = _permille(table, table.rewrite(column, number), is_ratio)
    permille[np.isnan(permille) & (way == 0)] = 0
    if (permille < 0).any():  # a table with signs of its own may say "Up" in every row, for its track
        against = (permille * way < 0) & ({-1, 1} <= set(way))
        table.refuse(column, against, "but its direction says otherwise. Correct one, or delete that column.")
    elif ways or (abs(way) == 1).any():
        unsigned = (permille > 0) & (abs(way) != 1)
        table.refuse(worded, unsigned, "neither rising nor falling. Mend it, or give `direction=`.")
        table.history.append(f"Took the sign of each gradient from the words in {worded}.")
        permille *= np.nan_to_num(way)
    elif (permille > 0).sum() > 1:
        table.history.append(
            f"No gradient in {column} has a minus or a direction, so took all to go one way."
        )
    return permille


def _permille(table: Table, column: Column, is_ratio: np.ndarray) -> Floats:
    """A column of gradients in per mille. The cells that said "1 in" are `is_ratio`, and now hold only the N."""
    values, unit = quantities.measured(table, column, GRADIENT_UNITS, "gradient_unit")
    sloping = abs(values) > 0
    if is_ratio.any() or unit == "1:n":
        unlike = sloping & ~is_ratio & (unit != "1:n")
        table.refuse(column, unlike, "among slopes of 1 in N. Write all alike.")
        table.history.append(f"Converted {column} from 1 in N.")
        values[sloping] = 1000 * GRADIENT_UNITS.get(unit, 1) / values[sloping]
    elif sloping.any() and not table.given["gradient_unit"]:
        sizes, (gentle, steep) = abs(values[sloping]), FRACTIONS_PERMILLE
        is_typed = unit == "percent" and table.source.is_workbook and len(column.text) < len(column.sample)
        if not unit:
            fits = ["permille"] if SURE_PERMILLE[0] < sizes.max() <= SURE_PERMILLE[1] else []
            quantities.assume(table, [column], fits, GRADIENT_UNITS, "gradient_unit")
        elif sizes.max() < gentle or (is_typed and (sizes.min() < gentle or sizes.max() < steep)):
            raise table.error(
                f"{column} has a slope of only {sizes.min():g} per mille, and a spreadsheet keeps a cell that shows "
                f"0.5% as 0.005. If so, give `gradient_unit=fraction`, and otherwise `gradient_unit={unit}`."
            )
    too_steep = abs(values) > STEEPEST_PERMILLE
    table.refuse(column, too_steep, "which is too steep for a train. Correct it, or give `gradient_unit=`.")
    return values


def _radii_m(table: Table, column: Column) -> Floats:
    """The radii of the vertical curves, NaN where there is none."""
    table.refuse(column, table.text(column).str.startswith("#"), "an error. Correct it; 0 is no curve.")
    values, unit = quantities.measured(table, column, names.LENGTH_UNITS, "radius_unit")
    radii_m = np.where(values != 0, abs(values), np.nan)
    impossible = (radii_m < RADII_M[0]) | (radii_m > RADII_M[1])
    table.refuse(column, impossible, "which no vertical curve has. Give `radius_unit=`, or `decimal=`.")
    if not unit and not np.isnan(radii_m).all():
        quantities.assume(table, [column], ["m"], names.LENGTH_UNITS, "radius_unit")
    return radii_m


def _joined(table: Table, rows: pd.DataFrame, has_ends: bool) -> pd.DataFrame:
    """Slopes in order, made to meet across a short or a long chain. An end that the table gives stays."""
    start_m, end_m = rows["start_m"].to_numpy(copy=True), rows["end_m"].to_numpy(copy=True)
    miss_m, length_m, lines = start_m[1:] - end_m[:-1], end_m - start_m, rows.index
    for at in np.flatnonzero(abs(miss_m) > ROUNDING_M):
        where = f"{abs(miss_m[at]):,.0f} m between {table.row_word}s {lines[at]} and {lines[at + 1]}"
        # Rows that overlap by half are of two tracks, and are refused later.
        if -min(CHAIN_M, *length_m[at : at + 2] / 2) < miss_m[at] < CHAIN_M:
            start_m[at + 1] = end_m[at] = end_m[at] if has_ends else start_m[at + 1]
            table.history.append(f"Took the {where} as a break of chainage, at {end_m[at]:,.0f} m.")
        else:
            table.history.append(f"No slope is given for the {where}, so what lies there is not known.")
    return rows.assign(start_m=start_m, end_m=end_m)
