"""Read an inspection run or a survey."""

import re
from functools import reduce
from itertools import pairwise
from typing import Unpack

import numpy as np

from trackbed.io import dropouts, names
from trackbed.io import position as chainage
from trackbed.io.table import Columns, Format, Source, Table
from trackbed.records import Floats, Level
from trackbed.validation import arguments_of, require_known

LEVEL = r"\b(level|lvl|top|profile|surface|ll|längshöhe|nivellement)\b|longitudinal ?level|高低|高程"
PERHAPS_LEVEL = (
    r"\b(vertical|vert|height|elevation|irregularity|unevenness|d[123])\b|垂向|不平顺|"
    r"^(left|right|l|r|[左右]轨?)( rail)?$"
)
ANY_VALUE = "^(|y|z|h|value|val|data|amplitude|deviation|值|数值)$"
MEAN = r"\b(mean|average|avg)\b|平均"
OTHER = (
    r"cross|\bx level|cant|twist|gau?ge|align|lateral|horizontal|\bacc|super|curv|speed|time|temp|design|"
    r"\bsd\b|\bstd|limit|quality|flag|noise|水平|超高|轨向|轨距|三角坑|速度|时间|设计"
)
POSITIVE_DOWN = r"(positive|pos|\+ve|\+)\W*(is )?down|down(wards?)?\W*(is )?(positive|\+)|向下为正"
CHORD = r"chord|versine|\bmco\b|弦"
EUROPEAN_BANDS_M = {"d0": (1, 3), "d1": (3, 25), "d2": (25, 70), "d3": (70, 150)}  # of EN 13848
BAND = r"\bd[0-3]\b|(\d+(?:\.\d+)?) ?[-–~_] ?(\d+) ?m\b"
SPACINGS_M = (0.02, 20.0)  # under a factor of 1,000 apart, so no step fits both metres and kilometres
JITTER_M = 2.0  # an odometer that steps back no further is still on the same run


def read_level(
    path: Source,
    position: Columns = None,
    level: Columns = None,
    *,
    position_unit: str | None = None,
    level_unit: str | None = None,
    positive: str | None = None,
    chord_m: float | None = None,
    spacing_m: float | None = None,
    start_m: float | None = None,
    **written: Unpack[Format],
) -> Level:
    """Read an inspection run or a survey. What is ambiguous raises an `InputError` that names the argument to give.

    Parameters
    ----------
    path : path or DataFrame
        Text, gzipped text or a workbook.
    position : str, int or a pair, optional
        The column of the chainage, by name or by number from 1. A pair is kilometres and metres. By default the
        header decides.
    level : str, int or several, optional
        The level's column. Two rails are averaged, and wavebands that meet, such as D1 to D3, are summed.
    position_unit : str, optional
        Such as "m" or "km". By default the header, or else the steps, decide.
    level_unit : str, optional
        Such as "mm", "cm" or "m". By default the header's, or else millimetres.
    positive : {"up", "down"}, optional
        The way that a positive value points. By default the header's, or else up.
    chord_m : float, optional
        For a mid-chord record, the chord's length, from 9 to 65 m. The waves of 1.5-150 m are restored from it.
        By default the header's; 0 reads the values as they are.
    spacing_m, start_m : float, optional
        For a file with no positions: the step between its rows, and the first position, in metres.
    **written
        How the file is written, where that cannot be worked out: `encoding` (such as "cp1251"), `separator`,
        `decimal` ("." or ","), `sheet` (a name, or a number from 1), `lines` (the first and last to read) and
        `missing` (more values that mean "not measured").

    Returns
    -------
    Level
        Positive up, at the file's own spacing, or every 0.25 m if restored. Its `history` lists what was done.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> table = pd.DataFrame({"Chainage (km)": [412.0, 412.001, 412.002], "Level (mm)": [0.3, -0.1, 0.2]})
    >>> tb.read_level(table).position_m
    array([412000., 412001., 412002.])
    """
    require_known("read_level", written, [*arguments_of(read_level), *Format.__annotations__])
    table = Table(path, f"{LEVEL}|{PERHAPS_LEVEL}", **written)
    if not any(table.sample):
        raise table.error("found no rows of numbers. Check the export, and `separator=`.")
    spaced = spacing_m is not None or start_m is not None
    along, rails = _columns(table, position, level, spaced)
    table.load(along + rails)
    done = [*table.history]
    level_mm = reduce(
        np.add, (_level(table, band, level_unit, done) for band in _wavebands(table, rails, done))
    )
    require_known("read_level", [positive or "up"], ["up", "down"], "positive direction called")
    header = names.plain(table.header[rails[0]])
    if positive == "down" or (positive is None and re.search(POSITIVE_DOWN, header)):
        level_mm *= -1
        done.append("Turned the level over, to be positive up.")
    chord_m = _stated_chord_m(table, rails[0]) if chord_m is None else chord_m
    if spaced:
        if not spacing_m or start_m is None or position is not None:
            raise table.error("give both `spacing_m=` and `start_m=`, or else `position=`.")
        steps = np.diff(table.lines, prepend=table.lines[0])
        # One empty line is layout, but several together are samples that were not measured.
        position_m = start_m + spacing_m * np.cumsum(np.where(steps == 2, 1, steps), dtype=float)
        done.append(f"Placed the samples {spacing_m:g} m apart from {start_m:,.2f} m.")
    else:
        position_m = _position(table, along, position_unit, done)
    table.close()
    position_m, level_mm = _in_order(table, position_m, level_mm, done)
    position_m.flags.writeable = level_mm.flags.writeable = False  # so that the record need not copy them
    source = f"position from {table.label(*along)}, " * bool(along) + f"level from {table.label(*rails)}"
    record = Level(position_m, level_mm, (f"{table.name}: read {len(table.lines):,} rows, {source}.", *done))
    if not chord_m:
        return record
    from trackbed.io.chords import restore  # which needs SciPy, and so half a second

    return restore(record, chord_m)


def _columns(table: Table, position: Columns, level: Columns, spaced: bool) -> tuple[list[int], list[int]]:
    along = [] if spaced else chainage.find(table, position)
    others = [i for i in table.columns if i not in along]
    rails = table.chosen(level, "level", most=2 * len(EUROPEAN_BANDS_M)) or _rails(table, others)
    others = [i for i in others if i not in rails and table.holds_values(i)]
    # Where no name says anything, only a column's behaviour can tell what it is.
    mute = not table.named or not (along or rails or table.find(OTHER))
    if not along and not spaced:
        if len(table.columns) == 1:
            raise table.error("there is one column, and so no position. Give `spacing_m=` and `start_m=`.")
        if not rails and len(others) > 2:
            raise table.unclear([], "the level", "level")
        along = [_unnamed_position(table, others)]
    if not rails:
        rest = [i for i in others if i not in along]
        if len(rest) != 1 or not (mute or table.find(ANY_VALUE, among=rest)):
            raise table.unclear([], "the level", "level")
        rails = rest
    if set(along) & set(rails):
        raise table.error(f"{table.label(*rails)} cannot be both `position=` and `level=`.")
    return along, rails


def _rails(table: Table, among: list[int]) -> list[int]:
    """The only column named as a level, or the left and the right rail of one channel, in each waveband."""
    found = table.find(LEVEL, OTHER, among) or table.find(PERHAPS_LEVEL, OTHER, among)
    rails = []
    for band in _wavebands(table, found, []):
        left, right = (table.find(side, among=band) for side in names.SIDES.values())
        channels = {re.sub(f"{MEAN}|rail| ", "", names.sideless(table.header[i])) for i in band}
        paired = len(left) == len(right) == len(channels) == 1 and len(band) == 2 + len(
            table.find(MEAN, among=band)
        )
        if len(band) > 1 and not paired:
            raise table.unclear(found, "the level (or a pair, as 3,4)", "level")
        rails += sorted(left + right) if paired else band
    return rails


def _wavebands(table: Table, columns: list[int], done: list[str]) -> list[list[int]]:
    """Columns in groups by the waveband that they name. Only wavebands that meet add up to a level."""
    groups: dict[tuple[float, ...], list[int]] = {}
    for column in columns:
        found = re.search(BAND, re.sub(r"(?<=[a-z])_|_(?=[a-z])", " ", names.plain(table.header[column])))
        band_m = (EUROPEAN_BANDS_M.get(found[0]) or tuple(map(float, found.groups()))) if found else ()
        groups.setdefault(band_m, []).append(column)
    if len(groups) > 1:
        if not all(lower[1:] == upper[:1] and lower for lower, upper in pairwise(sorted(groups))):
            raise table.unclear(columns, "the level (two rails, or wavebands that meet, as 3,4)", "level")
        done.append(f"Summed the wavebands from {min(groups)[0]:g} m to {max(groups)[1]:g} m.")
    return list(groups.values())


def _stated_chord_m(table: Table, column: int) -> float:
    """The chord's length, if the header speaks of one, and otherwise 0."""
    header = names.plain(table.header[column]).replace("_", " ")
    if not re.search(CHORD, header):
        return 0
    if not (length := re.search(r"(\d+(?:\.\d+)?)[ -]?(m\b|米|m弦|ft|foot|')", header)):
        raise table.error(f"{table.label(column)} is a chord of no stated length. Give it as `chord_m=`.")
    return float(length[1]) * names.LENGTH_UNITS["m" if length[2][0] in "m米" else "ft"]


def _unnamed_position(table: Table, among: list[int]) -> int:
    steady = [i for i in table.find("", OTHER, among) if _is_steady(table.peek(i))]
    if len(table.columns) == 2:
        return table.one((steady or among * (not table.named))[:1], "the position", "position")
    found = table.one([] if table.named else steady or among[:1], "the position", "position")
    if found and not (table.peek(found - 1) % 1).any():
        raise table.unclear([found - 1, found], "the position (or kilometres and metres, as 1,2)", "position")
    return found


def _is_steady(values: Floats) -> bool:
    step = chainage.usual_step(values)
    return step != 0 and bool(np.mean(np.abs(np.diff(values) / step - 1) < 0.55) > 0.8)


def _level(table: Table, rails: list[int], given: str | None, done: list[str]) -> Floats:
    alive = []
    for column in rails:
        values = table.numbers(column)
        done += dropouts.blanked(values, table.label(column))
        if np.isnan(values).all():
            done.append(f"Left out {table.label(column)}, which has no values.")
            continue
        unit = table.unit(column, names.LENGTH_UNITS, given, "level_unit")
        if not unit:
            done.append(f"No unit is stated for {table.label(column)}; its values fit mm.")
        elif unit != "mm":
            values *= 1000 * names.LENGTH_UNITS[unit]
            done.append(f"Converted the level from {unit}.")
        steps = dropouts.steps(values)
        if not given and unit != "mm" and len(steps) > 20:
            too_smooth, too_rough = not unit and np.quantile(steps, 0.99) < 0.004, np.median(steps) > 15
            if too_smooth or too_rough:
                raise table.error(
                    f"read in {unit or 'mm'}, {table.label(column)} changes by {np.median(steps):.2g} mm a "
                    "sample, which is not like track. Give `level_unit=`, or another column as `level=`."
                )
        alive.append(values)
    if not alive:
        raise table.error(
            f"{table.label(*rails)} has no values: it is empty, or stuck. Choose another column with `level=`."
        )
    if len(alive) > 2:
        raise table.error(f"{table.label(*rails)} are more than two rails. Choose one or two with `level=`.")
    if len(alive) == 1:
        return alive[0]
    done.append("Averaged the two rails.")
    return (alive[0] + alive[1]) / 2


def _position(table: Table, along: list[int], given: str | None, done: list[str]) -> Floats:
    values, known = chainage.read(table, along, given, "position_unit")
    step, (finest, coarsest) = abs(chainage.usual_step(values)), SPACINGS_M
    if not step or (len(values) > 50 and np.count_nonzero(values[1:] != values[:-1]) < len(values) / 50):
        raise table.error(f"{table.label(*along)} hardly changes. Choose the position with `position=`.")
    if not known and finest <= 1000 * step <= coarsest / 2:
        values *= 1000
        done.append(f"No unit is stated for the position; its steps of {step:.2g} fit only km.")
    elif not given and not finest / (10 if known else 1) <= step <= coarsest:
        raise table.error(
            f"read in metres, {table.label(*along)} moves {step:.3g} m a row, which is not like an inspection. "
            "Give `position_unit=`, or another column as `position=`."
        )
    elif not known:
        done.append(f"No unit is stated for the position; its steps of {step:.2g} fit only metres.")
    return values.round(6, out=values)


def _in_order(table: Table, position: Floats, level: Floats, done: list[str]) -> tuple[Floats, Floats]:
    chainage.check_one_way(table, position, "position", JITTER_M)
    if (lost := np.isnan(position)).any():
        position, level = position[~lost], level[~lost]
        done.append(
            f"Left out {lost.sum():,} rows with no position, from {table.row_word} {table.lines[lost][0]}."
        )
    if chainage.usual_step(position) < 0:
        position, level = position[::-1].copy(), level[::-1].copy()
        done.append("Reversed a descending run.")
    if (position[1:] < position[:-1]).any():
        order = position.argsort(kind="stable")
        position, level = position[order], level[order]
        done.append("Sorted rows whose position steps back a little.")
    if (again := position[1:] == position[:-1]).any():
        firsts = np.flatnonzero(np.r_[True, ~again])
        counts = np.add.reduceat(~np.isnan(level), firsts, dtype=np.int32)
        level = np.add.reduceat(np.nan_to_num(level), firsts) / np.where(counts, counts, np.nan)
        position = position[firsts]
        done.append(f"Merged {again.sum():,} rows that repeat a position, by their mean.")
    if len(position) < 2:
        raise table.error("there are fewer than two positions. Check the export, and `lines=`.")
    steps = np.diff(position)
    if len(jumps := np.flatnonzero(steps > max(5, 5 * chainage.usual_step(position)))):
        widest = jumps[steps[jumps].argmax()]
        done.append(
            f"Kept each jump in the position ({len(jumps):,}) as a gap. The widest is {steps[widest]:,.0f} m, "
            f"at {position[widest]:,.0f} m."
        )
    return position, level
