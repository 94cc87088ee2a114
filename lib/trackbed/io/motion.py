"""The time, the position and the speed of a ride, from its table."""

import numpy as np

from trackbed.errors import InputError
from trackbed.io import cells, dropouts, quantities
from trackbed.io import position as chainage
from trackbed.io.names import SPEED_UNITS, TIME_UNITS
from trackbed.io.table import Column, Table, named
from trackbed.records import SPEEDS_AGREE, WANDER_M, Floats, speed_ratio
from trackbed.validation import require

type Motion = dict[str, Floats]  # some of "time", "position" and "speed", in seconds and metres

TIME = r"time|^t$|clock|\butc\b|elapsed|时间|时刻"
SPEED = r"speed|velocity|^v(el)?$|(?<!加)速度|车速"
NOT_MOTION = "limit|angular|accuracy|限速|角速度"
CREEPING_M_S, RECORD_M_S = 0.2, 170.0  # of a ride's fastest part; the record for a train on rails is 160
# From one row to the next. Each pair is a factor of 1,000 apart, so that only one unit fits.
STEPS_S, STEPS_M = (3e-4, 0.3), (0.005, 5.0)
DAY_S, HOUR_S = 86_400, 3600
HELD_SHARE = 0.1  # of the rows repeat the one before, where a column is logged less often than they are
COARSE_TICK_M = 0.5  # a position that moves by less at a time is only rounded
PAUSE_TICKS = 2.5  # a longer wait for the next time is a gap in the log, and not a slow second


def find(table: Table) -> dict[str, list[Column]]:
    """The columns of the "time" and of the "speed", if there are any and no constant stands for them."""

    def candidates(pattern: str, units: quantities.Units) -> list[Column]:
        bare = [column for column in named(table.columns, "^$") if column.unit in units]
        return [c for c in named(table.columns, pattern, NOT_MOTION) + bare if not c.holds_words]

    clocks = [column for column in table.columns if column.is_written(cells.is_clock)]
    counts = [column for column in candidates(TIME, TIME_UNITS) if column not in clocks]  # which are finer
    times = named(counts, "elapsed") or counts or clocks
    time = [] if table.given.get("rate_hz") else table.pick("time", times)
    speed = [] if table.given.get("speed_m_s") else table.pick("speed", candidates(SPEED, SPEED_UNITS))
    return {"time": time, "speed": speed}


def read(table: Table, columns: dict[str, list[Column]]) -> Motion:
    """Those of the loaded columns that have values, and the user's constants."""
    moved, rate_hz, speed_m_s = {}, table.given["rate_hz"], table.given["speed_m_s"]
    if rate_hz is not None:
        require("rate_hz", rate_hz, above=0)
        moved["time"] = np.arange(len(table.lines)) / rate_hz
        table.history.append(f"Took the rows as {rate_hz:g} a second.")
    if speed_m_s is not None:
        if not 0 < speed_m_s < RECORD_M_S:
            raise InputError(f"`speed_m_s=` is a train's speed in metres a second, which {speed_m_s} is not.")
        moved["speed"] = np.full(len(table.lines), float(speed_m_s))
        table.history.append(f"Took the speed as {speed_m_s:g} m/s throughout.")
    for column in columns["time"]:
        moved["time"] = seconds(table, column)
    if any(column.sample for column in columns["position"]):
        moved["position"] = chainage.along(table, columns["position"], STEPS_M)
    for column in columns["speed"]:
        moved["speed"] = _speed(table, column, moved)
    return {name: values for name, values in moved.items() if not np.isnan(values).all()}


def seconds(table: Table, column: Column) -> Floats:
    """A loaded column of times. With no unit, its steps tell."""
    if column.is_written(cells.is_clock):
        values = table.numbers(column, cells.clock_times)
        timed, period_s = ~np.isnan(values), HOUR_S if column.text[0].count(":") == 1 else DAY_S  # mm:ss.0
        values[timed] = np.unwrap(values[timed], period=period_s)
        table.history.append("Counted the time in seconds from the earliest clock time.")
        return (values - np.nanmin(values)).round(9)
    values, unit = quantities.measured(table, column, TIME_UNITS, "time_unit")
    if unit or np.isnan(values).all():
        return values
    step = abs(chainage.usual_step(values))
    fits = [each for each in ("s", "ms", "us", "ns") if STEPS_S[0] < step * TIME_UNITS[each] < STEPS_S[1]]
    return values * quantities.assume(table, [column], fits, TIME_UNITS, "time_unit")


def spread(table: Table, moved: Motion) -> None:
    """Check that the time and the position run one way, and fill in one that is logged less often than the rows."""
    for name, slack in (("time", 0), ("position", WANDER_M)):
        if name in moved:
            chainage.check_one_way(table, moved[name], name, slack)
            if "time" in moved and (evened := _evened(moved[name], name == "time")) is not None:
                moved[name] = evened
                table.history.append(f"Spread the rows that share one {name} evenly up to the next.")


def _speed(table: Table, column: Column, moved: Motion) -> Floats:
    """A loaded column of speeds. With no unit, it is in the only one that agrees with the time and the position."""
    unit = quantities.unit_of(table, column, SPEED_UNITS, "speed_unit")
    values = dropouts.without_placeholders(table, column, table.numbers(column))
    if unit or np.isnan(values).all():
        return values * SPEED_UNITS.get(unit, 1)
    fits = [each for each, size in SPEED_UNITS.items() if np.nanmax(abs(values)) * size < RECORD_M_S]
    if len(moved) == 2 and (whole := np.isfinite(moved["time"] + moved["position"] + values)).any():
        ratio = abs(speed_ratio(moved["time"][whole], moved["position"][whole], values[whole]))
        fits = [each for each in fits if 1 / SPEEDS_AGREE < ratio / SPEED_UNITS[each] < SPEEDS_AGREE]
    return values * quantities.assume(table, [column], fits, SPEED_UNITS, "speed_unit")


def _evened(values: Floats, is_time: bool) -> Floats | None:
    """Values that are held for several rows, as if they had been logged in each; None if they were."""
    ticks = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    if not 4 <= len(ticks) <= (1 - HELD_SHARE) * len(values) or np.isnan(values).any():
        return None
    holds, steps = np.diff(ticks, append=len(values)), np.diff(values[ticks])
    usual, tick = np.median(holds[1:-1]), np.median(steps)
    if is_time:
        steps = np.where(steps > PAUSE_TICKS * tick, tick, steps)
    elif usual < 2 or abs(tick) < COARSE_TICK_M:  # a stop, or only rounding
        return None
    lengths = holds.astype(float)
    lengths[[0, -1]] = np.maximum(holds[[0, -1]], usual)  # the first and last ticks are seen only in part
    starts, of = np.r_[holds[0] - lengths[0], ticks[1:]], np.repeat(np.arange(len(ticks)), holds)
    return values + (np.arange(len(values)) - starts[of]) / lengths[of] * np.r_[steps, steps[-1]][of]
