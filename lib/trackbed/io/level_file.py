"""Read an inspection run or a survey."""

import re
from functools import reduce
from itertools import pairwise
from typing import Unpack

import numpy as np

from trackbed.io import dropouts, names, quantities
from trackbed.io import position as chainage
from trackbed.io.table import Column, Columns, Format, Source, Table, label, named
from trackbed.records import Floats, Level
from trackbed.validation import arguments_of, require_known

LEVEL = r"\b(level|lvl|top|profile|surface|ll|längshöhe|nivellement)\b|longitudinal ?level|高低|高程"
PERHAPS_LEVEL = (
    r"\b(vertical|vert|height|elevation|irregularity|unevenness|d[123])\b|垂向|不平顺|"
    r"^(left|right|l|r|[左右]轨?)( rail)?$"
)
MEAN = r"\b(mean|average|avg)\b|平均"
OTHER = (
    r"cross|\bx level|cant|twist|gau?ge|align|lateral|horizontal|\bacc|super|curv|speed|time|temp|design|"
    r"\bsd\b|\bstd|limit|quality|flag|noise|^(sample|index|row|no|id)\b|水平|超高|轨向|轨距|三角坑|速度|时间|设计"
)
# The three American chords are often named by their length alone.
CHORD = r"(?:mid.?)?chord|versine|\bmco\b|弦|(?<![\d.-])(?:31|62|124) ?(?:ft|foot|')"
EUROPEAN_BANDS_M = {"d0": (1, 3), "d1": (3, 25), "d2": (25, 70), "d3": (70, 150)}  # of EN 13848
BAND = r"\bd[0-3]\b|(\d+(?:\.\d+)?) ?[-–~_] ?(\d+) ?m\b"
# What a name may say of its channel, and is no unit.
CHANNEL = rf"{CHORD}|{BAND}|\d+ ?(m(?![a-z])|ft|米)|(long|mid)\W?wave|[长中]波|(un)?filtered"
SPACINGS_M = (0.0199, 20.01)  # a factor of 1,000 apart, so hardly a step fits both metres and kilometres
FINEST_STEP_M, WIDEST_STEP_M = 0.002, 50.0  # no instrument samples finer, and no survey of any use coarser
JITTER_M = 2.0  # an odometer that steps back no further is still on the same run
GAP_STEPS = 5  # a jump of so many metres, and so many usual steps, is a gap
# The least standard deviation of a level, and of its offsets from a chord, by how sure its unit is. The best slab
# track has 0.3 mm, and ordinary track that is written in inches has under 0.2. A survey in metres may climb by
# more, but has offsets of only 0.001.
SMOOTHEST_MM = {"assumed": (0.25, 0.02), "stated": (0.1, 0), "given": (0.02, 0)}
SHORTEST_CHECKED_M = 50.0  # a shorter record may be that smooth
TEST_CHORD_M = 10.0  # offsets from a chord show the roughness of a survey that climbs, too
ROUGHEST_OFFSET_MM = 20.0  # their median; a train derails on less
OFF_TRACK_MM = 1000.0  # up and down again from one row to the next; optical faults reach a tenth of it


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
        Such as "m", "km", "ft" or "mile+ft". By default the header, or else the steps, decide.
    level_unit : str, optional
        Such as "mm", "cm", "m" or "inch". By default the header's, or else millimetres if the values fit.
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
    table = Table(path, f"{LEVEL}|{PERHAPS_LEVEL}", locals() | written)
    is_spaced = spacing_m is not None or start_m is not None
    along, rails = _columns(table, is_spaced)
    table.load({"position": along, "level": rails})
    if not is_spaced:
        position_m = chainage.along(table, along, SPACINGS_M)
    elif spacing_m and start_m is not None and position is None:
        steps = np.diff(table.lines, prepend=table.lines[0])
        # One empty line is layout, but several together are samples that were not measured.
        position_m = start_m + spacing_m * np.cumsum(np.where(steps == 2, 1, steps), dtype=float)
        table.history.append(f"Placed the samples {spacing_m:g} m apart from {start_m:,.2f} m.")
    else:
        raise table.error("give both `spacing_m=` and `start_m=`, or else `position=`.")
    step_m, bands = abs(chainage.usual_step(position_m)), _wavebands(table, rails)
    if not FINEST_STEP_M <= step_m <= WIDEST_STEP_M:
        raise table.error(f"no record has rows {step_m:.3g} m apart. Give `position_unit=`, or `position=`.")
    chainage.check_one_way(table, position_m, "position", JITTER_M)
    level_mm = reduce(np.add, (_averaged(table, band, step_m) for band in bands.values()))
    if len(bands) > 1:
        table.history.append(f"Summed the wavebands from {min(bands)[0]:g} m to {max(bands)[1]:g} m.")
    chord_m = _stated_chord_m(table, rails[0]) if chord_m is None else chord_m
    table.close()
    position_m, level_mm = _in_order(table, position_m, level_mm)
    position_m.flags.writeable = level_mm.flags.writeable = False  # so that the record need not copy them
    record = Level(position_m, level_mm, tuple(table.history))
    if not chord_m:
        return record
    from trackbed.io.chords import restore  # which needs SciPy, and so half a second

    return restore(record, chord_m)


def _columns(table: Table, is_spaced: bool) -> tuple[list[Column], list[Column]]:
    """Those of the position and of the level. Where no name says, they are the first column and the only other."""
    if len(table.columns) == 1 and not is_spaced:
        raise table.error("there is one column. Give `spacing_m=` and `start_m=`, or check `separator=`.")
    along = [] if is_spaced else chainage.find(table)
    others = [column for column in table.columns if column not in along]
    rails = table.chosen("level", most=2 * len(EUROPEAN_BANDS_M)) or _rails(table, others)
    others = [column for column in others if column not in rails and not column.holds_words]
    if not rails and len(others) > (1 if along or is_spaced else 2):
        raise table.unclear([], "the level", "level")
    if not along and not is_spaced:
        along, others = [table.one(named(others[:1], "", OTHER), "the position", "position")], others[1:]
        # Among more columns, whole numbers may be kilometres, or count the rows.
        are_whole = all(str(cell).removesuffix(".0").isdigit() for cell in along[0].sample)
        if len(table.columns) > 2 and (along[0].name or are_whole):
            raise table.unclear(along + others, "the position (or kilometres and metres, as 1,2)", "position")
    return along, rails or [table.one(named(others, "", OTHER), "the level", "level")]


def _rails(table: Table, among: list[Column]) -> list[Column]:
    """The only column named as a level, or the left and the right rail of one channel, in each waveband."""
    found = named(among, LEVEL, OTHER) or named(among, PERHAPS_LEVEL, OTHER)
    rails = []
    for band in _wavebands(table, found).values():
        left, right = (named(band, side) for side in names.SIDES.values())
        channels = {re.sub(f"{MEAN}|rail| ", "", names.sideless(column.name)) for column in band}
        paired = len(left) == len(right) == len(channels) == len(band) - len(named(band, MEAN)) - 1 == 1
        if len(band) > 1 and not paired:
            raise table.unclear(found, "the level (or a pair, as 3,4)", "level")
        rails += [column for column in band if not paired or column in left + right]
    return rails


def _wavebands(table: Table, columns: list[Column]) -> dict[tuple[float, ...], list[Column]]:
    """Columns in groups by the waveband that they name. Only wavebands that meet add up to a level."""
    groups: dict[tuple[float, ...], list[Column]] = {}
    for column in columns:
        found = re.search(BAND, re.sub(r"(?<=[a-z])_|_(?=[a-z])", " ", names.plain(column.name)))
        band_m = (EUROPEAN_BANDS_M.get(found[0]) or tuple(map(float, found.groups()))) if found else ()
        groups.setdefault(band_m, []).append(column)
    if not all(lower[1:] == upper[:1] and lower for lower, upper in pairwise(sorted(groups))):
        raise table.unclear(columns, "the level (two rails, or wavebands that meet, as 3,4)", "level")
    return groups


def _stated_chord_m(table: Table, column: Column) -> float:
    """The chord's length, if the header speaks of one, and otherwise 0."""
    header = names.plain(column.name).replace("_", " ")
    if not re.search(CHORD, header):
        return 0
    if not (length := re.search(r"(\d+(?:\.\d+)?)[ -]?(m\b|米|m弦|ft|foot|')", header)):
        raise table.error(f"{column} is a chord of no stated length. Give it as `chord_m=`.")
    return float(length[1]) * names.LENGTH_UNITS["m" if length[2][0] in "m米" else "ft"]


def _averaged(table: Table, rails: list[Column], step_m: float) -> Floats:
    """The mean of the rails that have values, in millimetres and positive up."""
    alive = []
    for column in rails:
        values = dropouts.without(table, column, table.numbers(column))
        if np.isnan(values).all():
            table.history.append(f"Left out {column}, which has no values.")
            continue
        unit = quantities.unit_of(table, column, names.HEIGHT_UNITS, "level_unit", CHANNEL)
        size = names.HEIGHT_UNITS.get(unit, 1)
        values *= -size if quantities.stated_way(table, column, "positive") == "down" else size
        _check_like_track(table, column, values, step_m)
        if not unit:
            quantities.assume(table, [column], ["mm"], names.HEIGHT_UNITS, "level_unit")
        alive.append(values)
    if not 0 < len(alive) <= 2:
        cause = "are more than two rails" if alive else "has no values: it is empty, or stuck"
        raise table.error(f"{label(rails)} {cause}. Choose one or two columns with `level=`.")
    table.history += ["Averaged the two rails."] if len(alive) == 2 else []
    return (alive[0] + alive[1]) / 2 if len(alive) == 2 else alive[0]


def _check_like_track(table: Table, column: Column, level_mm: Floats, step_m: float) -> None:
    """Refuse a level that no railway has, which is how a wrong unit shows."""
    if np.nanmax(level_mm) - np.nanmin(level_mm) > OFF_TRACK_MM:
        rise, fall = np.diff(level_mm, prepend=np.nan), -np.diff(level_mm, append=np.nan)
        spikes = (np.minimum(rise, fall) > OFF_TRACK_MM) | (np.maximum(rise, fall) < -OFF_TRACK_MM)
        table.refuse(column, spikes, "a metre off the track. List it in `missing=`, or give `level_unit=`.")
    half, every = max(round(TEST_CHORD_M / 2 / step_m), 1), max(len(level_mm) // dropouts.ENOUGH, 1)
    middle = np.arange(half, len(level_mm) - half, every)
    offsets_mm = level_mm[middle] - (level_mm[middle - half] + level_mm[middle + half]) / 2
    if len(offsets_mm := offsets_mm[~np.isnan(offsets_mm)]) * every * step_m < SHORTEST_CHECKED_M:
        return
    unit_is = "given" if table.given["level_unit"] else "stated" if column.unit else "assumed"
    least_mm, least_offset_mm = SMOOTHEST_MM[unit_is]
    too_smooth = np.nanstd(level_mm[middle]) < least_mm or offsets_mm.std() < least_offset_mm
    if too_smooth or np.median(abs(offsets_mm)) > ROUGHEST_OFFSET_MM:
        cause = f"{column} would be {'smoother' if too_smooth else 'rougher'} than any track."
        raise table.error(f"{cause} Give `level_unit=`, such as inch, m or mm, or another `level=`.")


def _in_order(table: Table, position: Floats, level: Floats) -> tuple[Floats, Floats]:
    """The samples by rising position, one for each."""
    if (lost := np.isnan(position)).any():
        position, level = position[~lost], level[~lost]
        table.note("Left out what has no position", table.lines[lost])
    if (step_m := chainage.usual_step(position)) < 0:
        position, level = position[::-1].copy(), level[::-1].copy()
        table.history.append("Reversed a descending run.")
    if (position[1:] < position[:-1]).any():
        order = position.argsort(kind="stable")
        position, level = position[order], level[order]
        table.history.append("Sorted rows whose position steps back a little.")
    if (again := position[1:] == position[:-1]).any():
        firsts = np.flatnonzero(np.r_[True, ~again])
        counts = np.add.reduceat(~np.isnan(level), firsts, dtype=np.int32)
        level = np.add.reduceat(np.nan_to_num(level), firsts) / np.where(counts, counts, np.nan)
        position = position[firsts]
        table.history.append(f"Merged the rows that repeat a position ({again.sum():,}), by their mean.")
    steps = np.diff(position)
    if jumps := np.count_nonzero(steps > GAP_STEPS * max(1, abs(step_m))):
        widest = f"The widest is {steps.max():,.0f} m, at {position[steps.argmax()]:,.0f} m."
        table.history.append(f"Kept each jump in the position ({jumps:,}) as a gap. {widest}")
    return position, level
