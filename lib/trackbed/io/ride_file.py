"""Read the car-body acceleration of a ride."""

from typing import Unpack

import numpy as np

from trackbed.errors import InputError
from trackbed.io import dropouts, motion, names, phone, quantities
from trackbed.io import position as chainage
from trackbed.io.fixes import Fixes
from trackbed.io.motion import Motion
from trackbed.io.names import ACCELERATION_UNITS, G
from trackbed.io.table import Column, Columns, Format, Source, Table, named
from trackbed.records import Floats, Ride
from trackbed.validation import arguments_of, require_known

ACCELERATION = r"\bacc|\ba ?z\b|^a?[xyz]$|^a$|加速度|垂加"
VERTICAL = r"vert|\b(a|acc|accel)?z\b|垂|竖|z[轴向]"
NOT_VERTICAL = r"\blat|transv|horiz|\blong|\b(a|acc|accel)?[xy]\b|[横纵]|[xy][轴向]"
NOT_THE_BODY = "accuracy|axle|bogie|frame|gyro|magnet|轴箱|构架"
FIX_COLUMNS = {"latitude": r"\blat(itude)?$|纬度", "longitude": r"\b(lon|lng|longitude)$|经度"}
FIX_COLUMNS |= {"error_m": "horizontal ?accuracy"}
ROUGHEST_RIDE_M_S2 = 3.0  # of the median departure; the worst freight wagons have half of it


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
        The way that the accelerometer points. By default the header's, or else up; if gravity then says
        otherwise, that is an error.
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
    given, export = locals() | written, phone.exported(path)
    table = Table(export.get("acceleration", path), ACCELERATION, given)
    sensors, fixed = _sensors(table), _fix_columns(table)
    columns = motion.find(table) | {"position": chainage.find(table)}
    table.load({"acceleration": sensors} | columns | fixed)
    moved = motion.read(table, columns)
    # The other tables of an export are joined to this one by their times.
    given = {"time": time, "time_unit": time_unit}
    beside = {name: Table(file, "", given) for name, file in export.items() if name != "acceleration"}
    beside = {name: each for name, each in beside.items() if each.source.layout.sample and "time" in moved}

    axes = np.array([table.numbers(each) for each in sensors])
    if len(axes) == 3 and export and not phone.holds_gravity(axes):
        if "gravity" not in beside:
            raise table.error(
                "gravity has been taken out, so nothing shows which way the phone lay. Record the acceleration with "
                "gravity; or, if it lay flat, give its z column as `acceleration=`."
            )
        directions = {axis: [each] for axis, each in zip("xyz", _sensors(beside["gravity"]), strict=False)}
        gravity = _logged(table, beside["gravity"], directions)
        axes += [np.interp(moved["time"], gravity["time_s"], gravity[axis]) for axis in directions]
    values = _vertical(table, sensors, axes, moved)

    logged = {name: table.numbers(each[0]) for name, each in fixed.items()}
    logged |= {"speed_m_s": moved["speed"]} if "speed" in moved else {}
    fixes = Fixes.of(moved["time"], **logged) if logged and "time" in moved else None
    if location := beside.get("location"):
        fixes = Fixes.of(**_logged(table, location, _fix_columns(location)))
    try:
        return _ride(table, moved, values, fixes)
    except InputError as error:
        raise error if str(error).startswith(table.name) else table.error(str(error)) from None


def _ride(table: Table, moved: Motion, values: Floats, fixes: Fixes | None) -> Ride:
    """The record, in the order of time. With no position and no constant speed, the fixes give the speed."""
    if "time" in moved and chainage.usual_step(moved["time"]) < 0:
        moved, values = {name: each[::-1] for name, each in moved.items()}, values[::-1]
        table.lines = table.lines[::-1]
        table.history.append("Put the rows in the order of time.")
    motion.spread(table, moved)
    if fixes is not None and "position" not in moved and not table.given["speed_m_s"]:
        moved["speed"], blind = fixes.speed_at(moved["time"], values, table.history)
        values = np.where(blind, np.nan, values)
        table.note("Took as a gap what has had no speed for too long", table.lines[blind])
    if len(moved) < 2:
        raise table.error(
            f"a ride needs two of time, position and speed, and this gives {' and '.join(moved) or 'none'}. Pick "
            "columns with `time=`, `position=` and `speed=`, or give a constant `speed_m_s=` or `rate_hz=`."
        )
    # Missing times and positions can be filled in between known ones, but not beyond them.
    known = [~np.isnan(each) for each in moved.values()]
    inside = np.all([(each.cumsum() > 0) & (each[::-1].cumsum() > 0)[::-1] for each in known], axis=0)
    if not inside.any():
        raise table.error("the fixes are of another time than the acceleration. Export the recording again.")
    table.note("Left out the ends that have no time, position or speed", table.lines[~inside])
    moved = {name: each[inside] for name, each in moved.items()}
    place = [] if fixes is None else fixes.coordinates(moved["time"])
    history = tuple(table.history)
    ride = Ride(moved.get("time"), moved.get("position"), moved.get("speed"), values[inside], history, *place)
    fast_m_s = np.quantile(ride.speed_m_s, 0.9)  # not the fastest, which may be a jump in the position
    if fast_m_s > motion.RECORD_M_S or ride.speed_m_s.max() < motion.CREEPING_M_S:
        way_out = "Give `speed_unit=`, `time_unit=` or `position_unit=`."
        raise table.error(f"no train runs at {fast_m_s:.3g} m/s. {way_out}")
    return ride


def _sensors(table: Table) -> list[Column]:
    """The column of the vertical acceleration, or those of x, y and z."""
    felt = [c for c in table.columns if named([c], ACCELERATION) or c.unit in ACCELERATION_UNITS]
    felt = named(felt, "", NOT_THE_BODY)
    axes = [named(felt, rf"\b(a|acc|accel|acceleration)?{axis}\b|{axis}[轴向]") for axis in "xyz"]
    if (chosen := table.chosen("acceleration")) or all(len(each) == 1 for each in axes):
        return chosen or sum(axes, [])
    found = named(felt, VERTICAL, NOT_VERTICAL) or named(felt, "", NOT_VERTICAL)
    return [table.one(found, "the car body's vertical acceleration", "acceleration")]


def _fix_columns(table: Table) -> dict[str, list[Column]]:
    found = {name: named(table.columns, form, r"\bacc\b|accel")[:1] for name, form in FIX_COLUMNS.items()}
    return {name: each for name, each in found.items() if each and found["latitude"] and found["longitude"]}


def _logged(table: Table, beside: Table, columns: dict[str, list[Column]]) -> dict[str, Floats]:
    """Some columns of another table of an export, with its "time_s" and any "speed_m_s"."""
    found = motion.find(beside)
    beside.load(found | columns, least_rows=0)
    logged = {name: beside.numbers(each[0]) for name, each in columns.items()}
    logged["time_s"] = motion.seconds(beside, beside.one(found["time"], "the time", "time"))
    for each in found["speed"]:  # the apps that state no unit log m/s
        logged["speed_m_s"], unit = quantities.measured(beside, each, names.SPEED_UNITS, "speed_unit")
        if not unit:
            quantities.assume(beside, [each], ["m/s"], names.SPEED_UNITS, "speed_unit")
    table.history += beside.history
    return logged


def _vertical(table: Table, sensors: list[Column], axes: Floats, moved: Motion) -> Floats:
    """The acceleration in m/s² and positive up: along gravity if three axes hold it, and else the last column's."""
    for column, axis in zip(sensors, axes, strict=True):
        # An axis that lies level may read 0 throughout.
        if column is sensors[-1] or np.ptp(np.nan_to_num(axis)):
            dropouts.without(table, column, axis)
    column, values, is_whole = sensors[-1], axes[-1], np.isfinite(axes.sum(axis=0)).sum() > 1
    if np.isnan(values).all():
        raise table.error(f"{column} has no values. Choose another column with `acceleration=`.")
    unit = quantities.unit_of(table, column, ACCELERATION_UNITS, "acceleration_unit")
    # Gravity, if it was left in, gives the unit away.
    fits = [u for u in ("m/s2", "g") if is_whole and phone.holds_gravity(axes * ACCELERATION_UNITS[u])]
    fits = fits or (["m/s2"] if table.given["acceleration"] else [])
    size = ACCELERATION_UNITS.get(unit)
    axes *= size or quantities.assume(table, [column], fits, ACCELERATION_UNITS, "acceleration_unit")
    if len(axes) == 3 and is_whole and "time" in moved and phone.holds_gravity(axes):
        return phone.vertical_of(axes, np.nanmax(moved["time"]) - np.nanmin(moved["time"]), table.history)
    if len(axes) == 3:
        table.history.append("Without gravity in three axes to show the vertical, took it to be z.")
    way, gravity = quantities.stated_way(table, column, "positive"), np.nanmedian(values) / G
    shaking_m_s2 = np.nanmedian(abs(values - gravity * G))
    if min(abs(gravity), abs(abs(gravity) - 1)) > phone.GRAVITY_ERROR or shaking_m_s2 > ROUGHEST_RIDE_M_S2:
        raise table.error(
            f"{column} stays near {gravity:.2g} g and shakes by {shaking_m_s2:.2g} m/s², as no upright sensor in a "
            "car does. Give `acceleration_unit=` or another `acceleration=`; if it leant, export all three axes."
        )
    if round(gravity) < 0 and not way:
        raise table.error(
            f"{column} reads -1 g, as if it points down. Give `positive=down` or `positive=up`."
        )
    return -values if way == "down" else values
