"""Read the car-body acceleration of a ride."""

from dataclasses import fields, replace
from itertools import product
from typing import Any, Unpack

import numpy as np

from trackbed.errors import InputError
from trackbed.io import cells, dropouts, names, phone
from trackbed.io import position as chainage
from trackbed.io.fixes import Fixes
from trackbed.io.table import Columns, Format, Source, Table
from trackbed.records import SPEEDS_AGREE, WANDER_M, Floats, Ride, speed_ratio
from trackbed.validation import arguments_of, require, require_known

ACCELERATION = r"\bacc|\ba ?z\b|^a$|加速度|垂加"
VERTICAL = r"vert|\b(a|acc|accel)?z\b|垂|竖|z[轴向]"
NOT_VERTICAL = r"\blat|transv|horiz|\blong|\b(a|acc|accel)?[xy]\b|[横纵]|[xy][轴向]"
NOT_THE_BODY = "accuracy|axle|bogie|frame|gyro|magnet|轴箱|构架"
RECORD_M_S = 170.0  # the record for a train on rails is 160
TIME = r"time|^t$|clock|\butc\b|elapsed|时间|时刻"
SPEED = r"speed|velocity|^v(el)?$|(?<!加)速度|车速"
LATITUDE, LONGITUDE, FIX_ERROR = (
    r"\blat(itude)?$|纬度",
    r"\b(lon|lng|longitude)$|经度",
    "horizontal ?accuracy",
)
# The units that a column may be in when it states none.
UNSTATED = {"time": ("s", "ms", "ns"), "position": ("m", "km"), "speed": ("m/s", "km/h")}
UNITS = {"time": names.TIME_UNITS, "position": names.LENGTH_UNITS, "speed": names.SPEED_UNITS}


def read_ride(
    path: Source,
    acceleration: Columns = None,
    speed_m_s: float | None = None,
    *,
    time: Columns = None,
    position: Columns = None,
    speed: Columns = None,
    rate_hz: float | None = None,
    acceleration_unit: str | None = None,
    time_unit: str | None = None,
    position_unit: str | None = None,
    speed_unit: str | None = None,
    positive: str | None = None,
    **written: Unpack[Format],
) -> Ride:
    """Read a car body's acceleration, with any two of time, position and speed, or with satellite fixes.

    With three axes, the vertical is found from gravity, and a stretch in which the sensor was handled is a gap.
    Speeds that were lost or are impossible are left out.

    Parameters
    ----------
    path : path or DataFrame
        Text, gzipped text or a workbook; or the folder or zip that phyphox or Sensor Logger exports.
    acceleration : str or int, optional
        The column of the car body's acceleration, by name or by number from 1. By default the header decides.
    speed_m_s : float, optional
        A constant speed, in metres a second.
    time, position, speed : str or int, optional
        Their columns.
    rate_hz : float, optional
        The rows in a second, for a file with no times.
    acceleration_unit : str, optional
        Such as "m/s2" or "g". By default the header, or else gravity, decides.
    time_unit, position_unit, speed_unit : str, optional
        Such as "ms", "km" and "km/h". By default the header's, or else the only ones that agree.
    positive : {"up", "down"}, optional
        The way that the accelerometer points. Up by default, unless gravity says otherwise, which is an error.
    **written
        How the file is written, where that cannot be worked out: `encoding` (such as "cp1251"), `separator`,
        `decimal` ("." or ","), `sheet` (a name, or a number from 1), `lines` (the first and last to read) and
        `missing` (more values that mean "not measured").

    Returns
    -------
    Ride
        With `latitude` and `longitude` if there are fixes. Its `history` lists what was read and done.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> table = pd.DataFrame({"Time (s)": [0, 0.01, 0.02], "Acceleration (m/s2)": [0.02, -0.01, 0.03]})
    >>> tb.read_ride(table, speed_m_s=20).position_m
    array([0. , 0.2, 0.4])
    """
    require_known("read_ride", written, [*arguments_of(read_ride), *Format.__annotations__])
    with phone.exported(path) as files:
        table = Table(files["acceleration"], ACCELERATION, **written)
        sensors = _sensors(table, acceleration)
        columns = {"time": [] if rate_hz else _clock(table, time), "position": chainage.find(table, position)}
        if speed_m_s is None:
            columns["speed"] = table.chosen(speed, "speed") or _named(
                table, SPEED, names.SPEED_UNITS, "speed"
            )
        columns = {name: found for name, found in columns.items() if found}
        table.load([*sensors, *sum(columns.values(), []), *_fix_columns(table).values()])
        if len(table.lines) < 2:
            raise table.error("found no rows of numbers. Check the export, and `separator=`.")
        sources = "".join(f", {name} from {table.label(*found)}" for name, found in columns.items())
        done = [
            f"{table.name}: read {len(table.lines):,} rows, acceleration from {table.label(*sensors)}{sources}."
        ]
        done += table.history
        stated = {"time": time_unit, "position": position_unit, "speed": speed_unit}
        read = {name: _column(table, name, found, stated[name], done) for name, found in columns.items()}
        motion = _motion(table, read | _constants(len(table.lines), speed_m_s, rate_hz, done), done)

        beside = {name: Table(file, "") for name, file in files.items() if name != "acceleration"}
        beside = {name: each for name, each in beside.items() if any(each.sample) and "time" in motion}
        axes = np.array([table.numbers(each) for each in sensors])
        if len(axes) == 3 and "gravity" in beside and not phone.holds_gravity(axes):
            gravity_s, *gravity = _beside(
                beside["gravity"], _sensors(beside["gravity"], None), time, time_unit
            )
            axes += [np.interp(motion["time"], gravity_s, each) for each in gravity]
        if len(axes) == 3 and files["acceleration"] is not path and not phone.holds_gravity(axes):
            raise table.error(
                "gravity has been taken out, so nothing shows which way the phone lay. Record the acceleration with "
                "gravity; or, if it lay flat, give its z column as `acceleration=`."
            )
        values = _acceleration(
            table, sensors, axes, motion, acceleration_unit, acceleration is not None, positive, done
        )
        fixes = _fixes(table, beside.get("location"), motion, time, time_unit)
    if fixes is not None and "position" not in motion and speed_m_s is None:
        motion["speed"] = motion["time"] * np.nan  # to come from the fixes, once the times are in order
    try:
        ride = _ride(table, motion, values, fixes, done)
    except InputError as error:
        raise error if str(error).startswith(table.name) else table.error(str(error)) from None
    return replace(ride, history=(*done, *ride.history))


def _constants(
    count: int, speed_m_s: float | None, rate_hz: float | None, done: list[str]
) -> dict[str, tuple[Floats, str]]:
    """The columns that the user's arguments stand for, with their units."""
    read = {}
    if speed_m_s is not None:
        if not 0 < speed_m_s < RECORD_M_S:
            raise InputError(f"`speed_m_s=` is a train's speed in metres a second, which {speed_m_s} is not.")
        read["speed"] = np.full(count, float(speed_m_s)), "m/s"
        done.append(f"Took the speed as {speed_m_s:g} m/s throughout.")
    if rate_hz is not None:
        require("rate_hz", rate_hz, above=0)
        read["time"] = np.arange(count) / rate_hz, "s"
        done.append(f"Took the rows as {rate_hz:g} a second.")
    return read


def _motion(table: Table, read: dict[str, tuple[Floats, str]], done: list[str]) -> dict[str, Floats]:
    """Those of time, position and speed that have values, in seconds and metres."""
    motion = {name: values for name, (values, _) in read.items() if not np.isnan(values).all()}
    units = _units(table, motion, {name: unit for name, (_, unit) in read.items()}, done)
    return {name: values * UNITS[name][units[name]] for name, values in motion.items()}


def _ride(
    table: Table, motion: dict[str, Floats], values: Floats, fixes: Fixes | None, done: list[str]
) -> Ride:
    if "time" in motion:
        if chainage.usual_step(motion["time"]) < 0:
            motion, values = {name: each[::-1] for name, each in motion.items()}, values[::-1]
            table.lines = table.lines[::-1]
            done.append("Put the rows in the order of time.")
        chainage.check_one_way(table, motion["time"], "time", 0, "s")
    if "position" in motion:
        chainage.check_one_way(table, motion["position"], "position", WANDER_M)
    _spread(motion, done)
    if fixes is not None and np.isnan(motion.get("speed", 0)).all():
        motion["speed"], blind = fixes.speed_at(motion["time"], values, done)
        values = np.where(blind, np.nan, values)
    if len(motion) < 2:
        raise table.error(
            f"a ride needs two of time, position and speed, and {table.label(*table.columns)} give "
            f"{' and '.join(motion) or 'none'}. Pick columns with `time=`, `position=` and `speed=`, or give a "
            "constant `speed_m_s=` or `rate_hz=`."
        )
    # Missing times and positions can be filled in between known ones, but not beyond them.
    known = [np.flatnonzero(~np.isnan(each)) for each in motion.values()]
    if not all(map(len, known)):
        raise table.error("the fixes are of another time than the acceleration. Export the recording again.")
    inner = slice(max(each[0] for each in known), min(each[-1] for each in known) + 1)
    if lost := len(values) - len(values[inner]):
        done.append(f"Left out {lost:,} rows at the ends that have no time, position or speed.")
    motion = {name: each[inner] for name, each in motion.items()}
    place = [] if fixes is None else fixes.coordinates(motion["time"])
    return Ride(motion.get("time"), motion.get("position"), motion.get("speed"), values[inner], (), *place)


def _sensors(table: Table, choice: Columns) -> list[int]:
    """The column of the vertical acceleration, or those of x, y and z."""
    by_unit = [i for i in table.columns if names.unit(table.header[i]) in names.ACCELERATION_UNITS]
    felt = table.find(
        "", NOT_THE_BODY, sorted({*table.find(ACCELERATION), *table.find("^a?[xyz]$"), *by_unit})
    )
    axes = [table.find(rf"\b(a|acc|accel|acceleration)?{axis}\b|{axis}[轴向]", among=felt) for axis in "xyz"]
    if choice is None and all(len(each) == 1 for each in axes):
        return sum(axes, [])
    found = table.find("", NOT_VERTICAL, felt)
    what = "the car body's vertical acceleration"
    return [table.pick(choice, table.find(VERTICAL, among=found) or found, what, "acceleration")]


def _fix_columns(table: Table) -> dict[str, int]:
    patterns = {"latitude": LATITUDE, "longitude": LONGITUDE, "error_m": FIX_ERROR}
    found = {
        name: found[0]
        for name, pattern in patterns.items()
        if (found := table.find(pattern, r"\bacc\b|accel"))
    }
    return found if {"latitude", "longitude"} <= set(found) else {}


def _clock(table: Table, choice: Columns) -> list[int]:
    return table.chosen(choice, "time") or _named(table, TIME, names.TIME_UNITS, "time")


def _beside(table: Table, columns: list[int], time: Columns, time_unit: str | None) -> list[Floats]:
    """The times in seconds, and some columns, of another table of an export."""
    clock = table.one(_clock(table, time), "the time", "time")
    table.load([clock, *columns])
    times, unit = _column(table, "time", [clock], time_unit, [])
    return [times * names.TIME_UNITS[unit or "s"], *map(table.numbers, columns)]


def _fixes(
    table: Table, location: Table | None, motion: dict[str, Floats], time: Columns, time_unit: str | None
) -> Fixes | None:
    """The speeds and places that were logged against time, in the ride's own table or beside it."""
    if "time" not in motion:
        return None
    found = _fix_columns(location or table)
    if location is None:
        logged = {name: table.numbers(column) for name, column in found.items()} | {"time_s": motion["time"]}
        logged |= {"speed_m_s": motion["speed"]} if "speed" in motion else {}
    else:
        speeds = _named(location, SPEED, names.SPEED_UNITS, "speed")
        time_s, *columns = _beside(location, [*found.values(), *speeds], time, time_unit)
        logged = dict(zip(found, columns, strict=False), time_s=time_s)
        for column in speeds:
            unit = location.unit(column, names.SPEED_UNITS, None, "speed_unit") or "m/s"
            logged["speed_m_s"] = columns[-1] * names.SPEED_UNITS[unit]
    if len(logged) == 1:
        return None
    order = np.argsort(logged["time_s"], kind="stable")[: np.isfinite(logged["time_s"]).sum()]
    return Fixes(*(logged.get(each.name, logged["time_s"] * np.nan)[order] for each in fields(Fixes)))


def _named(table: Table, pattern: str, units: dict[str, float], what: str) -> list[int]:
    bare = [i for i in table.find("^$") if names.unit(table.header[i]) in units]
    found = [
        i for i in table.find(pattern, "limit|angular|accuracy|限速|角速度") + bare if table.holds_values(i)
    ]
    if what == "time":
        clocks = [i for i in table.columns if _is_clock(table, i)]
        found = [i for i in found if i not in clocks] or clocks  # a count of seconds is the finer of the two
        found = table.find("elapsed", among=found) or found
    return [table.one(found, f"the {what}", what)] if found else []


def _is_clock(table: Table, column: int) -> bool:
    return any(":" in cell and cells.is_value(cell) for cell in table.sample[column][:20])


def _acceleration(
    table: Table,
    sensors: list[int],
    axes: Floats,
    motion: dict[str, Floats],
    given: str | None,
    picked: bool,
    positive: str | None,
    done: list[str],
) -> Floats:
    """The vertical acceleration in m/s², from the values of one column or of three."""
    column, values = sensors[-1], axes[-1]
    if len(axes) == 3 and np.nanstd(motion.get("time", 0)) > 0 and np.isfinite(axes.sum(axis=0)).sum() > 1:
        unit = table.unit(column, names.ACCELERATION_UNITS, given, "acceleration_unit")
        for each in [unit] if unit else ["m/s2", "g"]:
            if phone.holds_gravity(axes_m_s2 := axes * names.ACCELERATION_UNITS[each]):
                for axis, sensor in zip(axes_m_s2, sensors, strict=True):
                    done += dropouts.blanked(axis, table.label(sensor)) if np.nanstd(axis) else []
                return phone.vertical_of(
                    axes_m_s2, np.nanmax(motion["time"]) - np.nanmin(motion["time"]), done
                )
    done += ["Without gravity in three axes to show the vertical, took it to be z."] * (len(axes) == 3)
    done += dropouts.blanked(values, table.label(column))
    if np.isnan(values).all():
        raise table.error(f"{table.label(column)} has no values. Choose another column with `acceleration=`.")
    unit, mean = table.unit(column, names.ACCELERATION_UNITS, given, "acceleration_unit"), np.nanmean(values)
    if not unit:  # gravity, if it was left in, gives the unit away
        unit = "g" if 0.9 < abs(mean) < 1.1 else "m/s2" if picked or 9 < abs(mean) < 10.6 else ""
        if not unit:
            raise table.error(
                f"{table.label(column)} states no unit. Give `acceleration_unit=m/s2` or `acceleration_unit=g`."
            )
        done.append(f"No unit is stated for the acceleration; took it as {unit}.")
    elif unit != "m/s2":
        done.append(f"Converted the acceleration from {unit}.")
    size = names.ACCELERATION_UNITS[unit]
    if positive not in ("up", "down") and (positive or -10.6 < mean * size < -9):
        raise table.error(
            f"{table.label(column)} averages {mean:.2f} {unit}, and a sensor that points down reads gravity as "
            "negative. Give `positive=down` or `positive=up`."
        )
    done += ["Turned the acceleration over, to be positive up."] * (positive == "down")
    return values * (-size if positive == "down" else size)


def _column(
    table: Table, name: str, columns: list[int], given: str | None, done: list[str]
) -> tuple[Floats, str]:
    """The values of the time, the position or the speed, and their unit if it is known."""
    if name == "position":
        values, known = chainage.read(table, columns, given, "position_unit")
        return values, "m" if known else ""
    if name == "time" and _is_clock(table, columns[0]):
        values = table.numbers(columns[0], cells.clock_times)
        timed = ~np.isnan(values)
        period = (
            3600 if table.sample[columns[0]][0].count(":") == 1 else cells.DAY_S
        )  # a spreadsheet's mm:ss.0
        values[timed] = np.unwrap(values[timed], period=period)
        done.append("Counted the time in seconds from the earliest clock time.")
        return (values - np.nanmin(values)).round(9), "s"
    values = table.numbers(columns[0])
    if name == "speed":
        values[dropouts.placeholders(values)] = np.nan
    return values, table.unit(columns[0], UNITS[name], given, f"{name}_unit")


def _units(
    table: Table, motion: dict[str, Floats], stated: dict[str, str], done: list[str]
) -> dict[str, str]:
    """The only units that make these columns a train's ride."""
    unstated = [name for name in motion if not stated[name]]
    whole = np.all([~np.isnan(each) for each in motion.values()], axis=0)
    fits = []
    for choice in product(*([stated[name]] if stated[name] else UNSTATED[name] for name in motion)):
        units = dict(zip(motion, choice, strict=True))
        if (
            not unstated
            or list(motion) == ["speed"]
            or (
                whole.sum() > 1
                and _is_ride(
                    len(whole) / whole.sum(),
                    **{name: motion[name][whole] * UNITS[name][units[name]] for name in motion},
                )
            )
        ):
            fits.append(units)
    if len(fits) != 1:
        doubtful = [name for name in unstated if len({each[name] for each in fits}) != 1]
        ways = " and ".join(f"`{name}_unit=` ({' or '.join(UNSTATED[name])})" for name in doubtful)
        raise table.error(
            f"the {' and the '.join(doubtful)} state no unit, and the values do not settle it. Give {ways}."
        )
    for name, unit in fits[0].items():
        if name in unstated:
            done.append(f"No unit is stated for the {name}; its values fit only {unit}.")
        elif UNITS[name][unit] != 1:
            done.append(f"Converted the {name} from {unit}.")
    return fits[0]


def _is_ride(
    rows_each: float, time: Floats | None = None, position: Floats | None = None, speed: Floats | None = None
) -> bool:
    def step(values: Any) -> float:  # over many rows, so that coarse stamps do not matter
        every = max(1, len(values) // 50)
        return abs(chainage.usual_step(values[::every])) / every / rows_each

    if speed is None and (time is None or position is None):  # the speed is still to come, from fixes
        pace, step_s = 1.0, np.nan if time is None else step(time)
    elif time is None or position is None:
        assert speed is not None
        pace = float(np.abs(speed).max())
        step_s = step(time) if time is not None else step(position) / (pace or np.nan)
    else:
        pace, step_s = step(position) / (step(time) or np.nan), step(time)
        if speed is not None and not 1 / SPEEDS_AGREE < speed_ratio(time, position, speed) < SPEEDS_AGREE:
            return False
    return bool(0.2 < pace < RECORD_M_S and 3e-4 < step_s < 0.3)


def _spread(motion: dict[str, Floats], done: list[str]) -> None:
    """Where the time or the position is logged less often than the rows, fill in the rows between."""
    for name in ("time", "position") if "time" in motion else ():
        values = motion.get(name, np.zeros(0))
        ticks = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        if len(ticks) < 4 or len(ticks) > 0.9 * len(values) or np.isnan(values).any():
            continue
        holds, steps = np.diff(ticks, append=len(values)), np.diff(values[ticks])
        usual, tick = np.median(holds[1:-1]), np.median(steps)
        if name == "position" and (usual < 2 or abs(tick) < 0.5):  # only rounding, or a stop
            continue
        if name == "time":  # a pause in the log is a gap, and not a slow second
            steps = np.where(steps > 2.5 * tick, tick, steps)
        steps = np.r_[steps, steps[-1]]
        spans, late = holds.astype(float), np.zeros(len(ticks))
        spans[[0, -1]] = np.maximum(holds[[0, -1]], usual)  # the first and last ticks are seen only in part
        late[0] = spans[0] - holds[0]
        of = np.repeat(np.arange(len(ticks)), holds)
        motion[name] = values + (np.arange(len(values)) - ticks[of] + late[of]) / spans[of] * steps[of]
        done.append(f"Spread the rows that share one {name} evenly up to the next.")
