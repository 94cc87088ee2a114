"""The records that every job reads. Files and simulators both make these."""

from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from trackbed.errors import InputError
from trackbed.results import html_block

Floats = NDArray[np.float64]

MAX_LENGTH_M = 10_000e3  # longer than any railway, so more is a wrong unit
NEAR_M = 10e3  # a ledger further than this from a record is another line's, or in another unit
ROUNDING_M = 1.0  # neighbouring rows of a ledger may miss each other by this much
WANDER_M = 5.0  # how far the position of a standing train may seem to run back
CRAWL_M_S = 0.1  # stands in for a speed of zero where time comes from distance
SPEEDS_AGREE = 1.25  # a worn wheel is out by less than this factor, and a wrong unit by 1.6 or more
STANDING_SHARE = 0.2  # a part of a ride that covers less of the usual distance is mostly a stop


def chainage(position_m: float) -> str:
    """A position as engineers write it: K412+900."""
    km, metres = divmod(abs(round(position_m)), 1000)
    return f"{'-' * (round(position_m) < 0)}K{km}+{metres:03}"


class _Record:
    """A record shows what it holds, then what was read and done to it."""

    history: tuple[str, ...]

    def _headline(self) -> str:
        raise NotImplementedError

    def summary(self) -> list[str]:
        """What the record holds, and then its history.

        Returns
        -------
        list of str
            The lines of the display.

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.Level([0, 1, 2], [0.0, 0.5, 0.0]).summary()
        ['Level, K0+000 to K0+002: 3 samples, 1 m apart.']
        """
        return [self._headline(), *self.history]

    def __repr__(self) -> str:
        return "\n  ".join(self.summary())

    def _repr_html_(self) -> str:
        steps = "".join(f"<li>{escape(step)}</li>" for step in self.history)
        return html_block(f"<p>{self._headline()}</p><ul>{steps}</ul>")

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
            object.__setattr__(self, name, value)


@dataclass(frozen=True, eq=False, repr=False)
class Level(_Record):
    """A longitudinal level: the height of the rail along the line. It is frozen, and holds read-only copies.

    Parameters
    ----------
    position_m : array
        The chainage in metres: two samples or more, over at most 10,000 km. A descending run is reversed.
        Positions that repeat or turn back are refused.
    level_mm : array
        In millimetres, positive up. NaN is "not measured".
    history : tuple of str, optional
        What was read and done to it. A notebook displays this.

    Examples
    --------
    >>> import numpy as np
    >>> import trackbed as tb
    >>> tb.Level([0, 0.25, 0.5], [0.1, -0.2, np.nan])
    Level, K0+000 to K0+000: 3 samples, 0.25 m apart, 1 of them not measured.
    """

    position_m: Floats
    level_mm: Floats
    history: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        position, level = _arrays(position_m=self.position_m, level_mm=self.level_mm).values()
        if not np.isfinite(position).all():
            raise InputError(f"position_m[{np.isfinite(position).argmin()}] is missing. Leave that row out.")
        history = tuple(self.history)
        if (position[1:] < position[:-1]).all():
            position, level = position[::-1].copy(), level[::-1].copy()
            history += ("Reversed a descending run.",)
        if not (rises := position[1:] > position[:-1]).all():
            at = rises.argmin()
            raise InputError(
                f"position_m must increase, but goes from {position[at]:.2f} to {position[at + 1]:.2f} at index "
                f"{at + 1}. Give one run at a time; read_level takes a DataFrame and merges repeated positions."
            )
        _check_length(position)
        self._set(position_m=position, level_mm=level, history=history)

    @property
    def spacing_m(self) -> float:
        """The usual distance between samples."""
        return float(np.median(np.diff(self.position_m[:100_000])))

    def between(self, start_m: float, end_m: float) -> Level:
        """A part of the record.

        Parameters
        ----------
        start_m, end_m : float
            Its ends, in metres of chainage. Both are included.

        Returns
        -------
        Level

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.Level([0, 1, 2, 3], [5, 6, 7, 8]).between(1, 2).level_mm
        array([6., 7.])
        """
        first, last = (
            np.searchsorted(self.position_m, start_m),
            np.searchsorted(self.position_m, end_m, "right"),
        )
        if last - first < 2:
            raise InputError(
                f"The record, {_span(self.position_m)}, has nothing from {start_m:,.0f} m to {end_m:,.0f} m."
            )
        return replace(self, position_m=self.position_m[first:last], level_mm=self.level_mm[first:last])

    def _headline(self) -> str:
        return (
            f"Level, {_span(self.position_m)}: {len(self.level_mm):,} samples, {self.spacing_m:.3g} m apart"
            f"{_unmeasured(self.level_mm)}."
        )


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Ride(_Record):
    """The vertical acceleration of a car body along a journey. It is frozen, and holds read-only copies.

    Give any two of time, position and speed, and the third is derived; three must agree. Rows stay in the order
    of time, so the position falls on a ride against the chainage. A time or position that turns back is refused.

    Parameters
    ----------
    time_s : array, optional
        In seconds.
    position_m : array, optional
        The accelerometer's chainage, in metres. Without it, the ride starts at 0.
    speed_m_s : array or float, optional
        In metres a second.
    acceleration_m_s2 : array, required
        In m/s², positive up. NaN is "not measured".
    history : tuple of str, optional
        What was read and done to it. A notebook displays this.
    latitude, longitude : array, optional
        Of each sample, in degrees, or NaN. Results then carry them.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.Ride(time_s=[0, 1, 2], speed_m_s=20, acceleration_m_s2=[0, 0.1, 0]).position_m
    array([ 0., 20., 40.])
    """

    time_s: Floats
    position_m: Floats
    speed_m_s: Floats
    acceleration_m_s2: Floats
    history: tuple[str, ...] = ()
    latitude: Floats | None = None
    longitude: Floats | None = None

    def __init__(
        self,
        time_s: ArrayLike | None = None,
        position_m: ArrayLike | None = None,
        speed_m_s: ArrayLike | None = None,
        acceleration_m_s2: ArrayLike | None = None,
        history: tuple[str, ...] = (),
        latitude: ArrayLike | None = None,
        longitude: ArrayLike | None = None,
    ) -> None:
        if (latitude is None) != (longitude is None):
            raise InputError("Give a ride both its latitude and its longitude, or neither.")
        if acceleration_m_s2 is None or sum(each is None for each in (time_s, position_m, speed_m_s)) > 1:
            raise InputError("A ride needs acceleration_m_s2 and two of time_s, position_m and speed_m_s.")
        if speed_m_s is not None and np.ndim(speed_m_s) == 0:
            speed_m_s = np.full(np.shape(acceleration_m_s2), speed_m_s)
        given = _arrays(
            acceleration_m_s2=acceleration_m_s2, time_s=time_s, position_m=position_m, speed_m_s=speed_m_s
        )
        acceleration = given.pop("acceleration_m_s2")
        done = [
            f"Interpolated the missing values of {name}." for name in given if np.isnan(given[name]).any()
        ]
        done += [f"Derived {name}." for name in ("time_s", "position_m", "speed_m_s") if name not in given]
        time, position, speed = _motion(**{name: _filled(name, each) for name, each in given.items()})
        if not (moves_on := np.r_[True, time[1:] > time[:-1]]).all():
            time, position, speed, acceleration = (a[moves_on] for a in (time, position, speed, acceleration))
            done.append(f"Left out {(~moves_on).sum():,} samples that repeat the one before.")
        if len(time) < 2:
            raise InputError("The ride lasts no time at all. Check its time and its position.")
        _check_length(position)
        self._set(time_s=time, position_m=position, speed_m_s=speed, acceleration_m_s2=acceleration)
        place = _arrays(time_s=moves_on, latitude=latitude, longitude=longitude)
        self._set(**{name: place[name][moves_on] for name in place if name != "time_s"})
        self._set(history=(*history, *done))

    @property
    def direction(self) -> int:
        """1 for a ride up the chainage, and -1 for one against it."""
        return _direction(self.position_m)

    def _headline(self) -> str:
        return (
            f"Ride, {_span(self.position_m)}: {len(self.time_s):,} samples at "
            f"{1 / np.median(np.diff(self.time_s)):.4g} Hz, {self.speed_m_s.min():.1f} to "
            f"{self.speed_m_s.max():.1f} m/s{_unmeasured(self.acceleration_m_s2)}."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Ledger(_Record):
    """What the line is built on, and its slopes. Rows that overlap by more than 1 m are refused.

    Parameters
    ----------
    structures : DataFrame
        `kind` ("bridge" or "tunnel"), `start_m`, `end_m`, and perhaps `name`. All else is subgrade.
    gradients : DataFrame, optional
        `start_m`, `end_m`, `gradient_permille`, and the `radius_m` of the vertical curve at the slope's end
        (NaN for none). None means that the slopes are not known.
    extent_m : tuple of float, optional
        The stretch that the ledger speaks for. By default that of its slopes, or else everywhere.
    set_aside : DataFrame, optional
        The rows of a file that were neither bridge nor tunnel.
    history : tuple of str, optional
        What was read and done to it.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> tb.Ledger(pd.DataFrame({"kind": ["bridge"], "start_m": [500], "end_m": [1480]}))
    Ledger. Bridges: 1. Tunnels: 0. Slopes: none.
    """

    structures: pd.DataFrame
    gradients: pd.DataFrame | None = None
    extent_m: tuple[float, float] | None = None
    set_aside: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        structures = in_order(self.structures, "structures", ["kind"])
        if other := set(structures["kind"]) - {"bridge", "tunnel"}:
            raise InputError(
                f"A structure is a bridge or a tunnel, not {other.pop()!r}. read_ledger sets other kinds aside."
            )
        gradients, extent = self.gradients, self.extent_m
        if gradients is not None:
            gradients = in_order(gradients, "gradients", ["gradient_permille", "radius_m"])
            if extent is None and len(gradients):
                extent = gradients["start_m"].min(), gradients["end_m"].max()
        if extent is not None:
            if np.shape(extent) != (2,) or not extent[0] < extent[1]:
                raise InputError(f"`extent_m=` is a start and a greater end in metres, not {extent}.")
            extent = float(extent[0]), float(extent[1])
        self._set(structures=structures, gradients=gradients, extent_m=extent, history=tuple(self.history))

    def covers(self, position_m: ArrayLike) -> NDArray[np.bool_]:
        """Whether the ledger speaks for each position: inside its extent, and in no hole between slopes.

        Parameters
        ----------
        position_m : array
            In metres of chainage.

        Returns
        -------
        array of bool

        Examples
        --------
        >>> import pandas as pd
        >>> import trackbed as tb
        >>> tb.Ledger(pd.DataFrame(), extent_m=(0, 2000)).covers([1000, 3000]).tolist()
        [True, False]
        """
        position = np.asarray(position_m, dtype=float)
        low, high = self.extent_m or (-np.inf, np.inf)
        inside = (low <= position) & (position <= high)
        if self.gradients is not None:
            for end, start in zip(self.gradients["end_m"], self.gradients["start_m"][1:], strict=False):
                if start - end > ROUNDING_M:
                    inside &= (position < end) | (start < position)
        return inside

    def check_near(self, start_m: float, end_m: float) -> None:
        """Raise an `InputError` if the ledger lies more than 10 km from a record, as that of another line would.

        Parameters
        ----------
        start_m, end_m : float
            The record's ends, in metres of chainage.

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.simulate_line(5).ledger.check_near(0, 5000)
        """
        low, high = start_m, end_m
        for name, rows in (("slopes", self.gradients), ("structures", self.structures)):
            if rows is None or rows.empty:
                continue
            first, last = rows["start_m"].min(), rows["end_m"].max()
            if first > high + NEAR_M or last < low - NEAR_M:
                raise InputError(
                    f"The ledger's {name} (rows 1 to {len(rows)}, {first:,.0f} m to {last:,.0f} m) lie nowhere "
                    f"near the record ({start_m:,.0f} m to {end_m:,.0f} m). Check that both are of one line "
                    "and one chainage; `chainage_unit=` gives the ledger's unit."
                )
            low, high = min(low, first), max(high, last)  # a long slope table may have few structures

    def _headline(self) -> str:
        count = self.structures["kind"].value_counts()
        slopes = "none" if self.gradients is None else len(self.gradients)
        extent = f", {_span(self.extent_m)}" if self.extent_m else ""
        return (
            f"Ledger{extent}. Bridges: {count.get('bridge', 0)}. Tunnels: {count.get('tunnel', 0)}. "
            f"Slopes: {slopes}."
        )


def in_order(rows: pd.DataFrame, source: str, columns: list[str]) -> pd.DataFrame:
    """A ledger's rows by chainage, without exact repeats. An error names rows by their index."""
    columns = [*columns, "start_m", "end_m"]
    if not isinstance(rows, pd.DataFrame) or (len(rows) and not set(columns) <= set(rows)):
        raise InputError(f"{source} must be a DataFrame with {', '.join(columns)}. read_ledger reads others.")
    rows = rows.reindex(columns=list(dict.fromkeys([*rows, *columns])))
    rows = rows.assign(**{name: _floats(name, rows[name]) for name in columns if name != "kind"})
    rows = rows.drop_duplicates(columns).sort_values("start_m", kind="stable")
    start, end = rows["start_m"].to_numpy(), rows["end_m"].to_numpy()

    def row(at: Any) -> str:
        return f"{rows.index.name or 'row'} {rows.index[at]} ({start[at]:,.1f} m to {end[at]:,.1f} m)"

    for at in np.flatnonzero(
        ~(start < end) | rows[columns].drop(columns="radius_m", errors="ignore").isna().any(axis=1)
    ):
        raise InputError(f"{source}: {row(at)} lacks a value, or has no length. Correct it or delete it.")
    if len(clashes := np.flatnonzero(start[1:] < end[:-1] - ROUNDING_M)):
        pairs = "; ".join(f"{row(at)} overlaps {row(at + 1)}" for at in clashes[:5])
        raise InputError(f"{source}: {pairs}. Correct these rows, or keep those of one track only.")
    return rows.reset_index(drop=True)


def _floats(name: str, values: Any) -> Floats:
    """The values as an array that nobody else can write to."""
    owner = values.base if isinstance(getattr(values, "base", None), np.ndarray) else values
    if type(values) is np.ndarray and values.dtype == float and not owner.flags.writeable:
        return values
    try:
        if getattr(getattr(values, "dtype", None), "kind", "") in ("m", "M", "c"):
            raise TypeError(f"it holds {values.dtype}")
        return (
            np.ma.filled(values.astype(float), np.nan)
            if np.ma.isMA(values)
            else np.array(values, dtype=float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold plain numbers ({error}). The readers take other forms.") from None


def _arrays(**given: Any) -> dict[str, Floats]:
    arrays = {name: _floats(name, values) for name, values in given.items() if values is not None}
    shapes = {each.shape for each in arrays.values()}
    if len(shapes) > 1 or len(shape := shapes.pop()) != 1 or shape[0] < 2:
        found = ", ".join(f"{name} {each.shape}" for name, each in arrays.items())
        raise InputError(f"A record needs flat arrays of one length, two samples or more, but has {found}.")
    for name, each in arrays.items():
        if np.isinf(each).any():
            raise InputError(f"{name}[{np.isinf(each).argmax()}] is infinite. Write NaN for not measured.")
    return arrays


def _filled(name: str, values: Floats) -> Floats:
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        raise InputError(f"{name} has no values. Leave it out, and give the other two.")
    return values if len(known) == len(values) else np.interp(np.arange(len(values)), known, values[known])


def _direction(position_m: Floats) -> int:
    return 1 if position_m[-1] >= position_m[0] else -1


def _motion(
    time_s: Floats | None = None, position_m: Floats | None = None, speed_m_s: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Time, position and speed from any two of them, or all three once they are seen to agree."""
    if time_s is not None and (back := time_s[1:] < time_s[:-1]).any():
        raise InputError(f"time_s runs back at index {back.argmax() + 1}. Give one ride at a time.")
    if position_m is not None:
        position_m = _never_back(position_m)
    if speed_m_s is None:
        assert time_s is not None and position_m is not None
        return time_s, position_m, _speed_m_s(time_s, position_m)

    speed_m_s = np.abs(speed_m_s)
    if not speed_m_s.any():
        raise InputError("The speed is zero throughout. Give the train's speed as `speed_m_s=`.")
    step_speed_m_s = (speed_m_s[1:] + speed_m_s[:-1]) / 2
    if time_s is None:
        assert position_m is not None
        steps_s = np.abs(np.diff(position_m)) / np.maximum(step_speed_m_s, CRAWL_M_S)
        time_s = np.r_[0, np.cumsum(steps_s)]
    elif position_m is None:
        position_m = np.r_[0, np.cumsum(step_speed_m_s * np.diff(time_s))]
    elif not 1 / SPEEDS_AGREE < (ratio := speed_ratio(time_s, position_m, speed_m_s)) < SPEEDS_AGREE:
        raise InputError(
            f"The position moves {ratio:.3g} times as fast as the speed says. Check the units of time, "
            "position and speed (`time_unit=`, `position_unit=`, `speed_unit=`)."
        )
    return time_s, position_m, speed_m_s


def _never_back(position_m: Floats) -> Floats:
    """The positions without the wander of a standing train. A real turn is an error."""
    direction = _direction(position_m)
    furthest_m = np.maximum.accumulate(direction * position_m)
    if (back := furthest_m - direction * position_m > WANDER_M).any():
        raise InputError(f"position_m turns back at index {back.argmax()}. Give one ride at a time.")
    return direction * furthest_m


def _speed_m_s(time_s: Floats, position_m: Floats) -> Floats:
    """The speed over the second around each sample, because positions are rounded."""
    early_s, late_s = np.maximum(time_s - 0.5, time_s[0]), np.minimum(time_s + 0.5, time_s[-1])
    gone_m = np.abs(np.interp(late_s, time_s, position_m) - np.interp(early_s, time_s, position_m))
    return gone_m / np.maximum(late_s - early_s, 1e-9)


def speed_ratio(time_s: Floats, position_m: Floats, speed_m_s: Floats) -> float:
    """Distance over time as a multiple of the stated speed: the median of twenty parts, so gaps do no harm."""
    ends = np.unique(np.linspace(0, len(time_s) - 1, 21).astype(int))
    steps_m = np.abs(speed_m_s[1:] + speed_m_s[:-1]) / 2 * np.diff(time_s)
    by_speed_m, by_position_m = np.add.reduceat(steps_m, ends[:-1]), np.abs(np.diff(position_m[ends]))
    if not (by_speed_m > 0).any():
        return 1.0
    moving = by_speed_m > STANDING_SHARE * np.median(by_speed_m[by_speed_m > 0])
    return float(np.median(by_position_m[moving] / by_speed_m[moving]))


def _check_length(position_m: Floats) -> None:
    if (length_m := abs(position_m[-1] - position_m[0])) > MAX_LENGTH_M:
        raise InputError(
            f"The record spans {length_m / 1000:,.0f} km, and the limit is {MAX_LENGTH_M / 1000:,.0f} km. "
            "Check the unit of its positions (`position_unit=`), or split it."
        )


def _span(position_m: Any) -> str:
    return f"{chainage(position_m[0])} to {chainage(position_m[-1])}"


def _unmeasured(values: Floats) -> str:
    count = np.isnan(values).sum()
    return f", {count:,} of them not measured" if count else ""
