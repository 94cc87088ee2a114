"""Run a train over a track (Paper B, section 2.1)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline, PchipInterpolator

from trackbed.errors import InputError
from trackbed.records import Floats, Level, Ride
from trackbed.results import Result
from trackbed.simulator.roughness import STEEPEST_MM_PER_M, Dip
from trackbed.simulator.stepper import GRID_M, march
from trackbed.simulator.track import Track
from trackbed.simulator.vehicle import Vehicle
from trackbed.unjudged import as_table
from trackbed.validation import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RECORD_S = 0.001  # ten samples to the wheel's fastest bounce on the track
RUN_OUT_M = 6.0  # the leading wheelset stops this far from the track's end
# A default time step is no longer than this, half a millisecond or a hundredth of a dip.
LONGEST_STEP_M = 0.016
SHORTEST_DIP_M = 0.1  # a wheel would bridge a shorter one
DEEPEST_REST_M = 0.1  # a hundred times what a standing wheel sinks, so more is a wrong unit
FASTEST_M_S = 120.0  # beyond any service train, so more is probably km/h
LONGEST_RUN_M = 200_000.0  # the profile of a longer run needs gigabytes
MOST_STEPS = 50_000_000  # some minutes of work
SCATTER = 0.02  # of springs and dampers, as in the paper
SET_ENDS = "Set the run's ends with start_m and Track(length_m=...)."

Speed = float | Callable[[Floats], ArrayLike]


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """A run of the train-track simulator, as `simulate` gives it.

    Attributes
    ----------
    table : DataFrame
        A row for each millisecond. `simulate` describes the columns.
    vehicle : Vehicle
        With the load and the scatter that were drawn.
    track : Track
        With the scatter that was drawn.
    dips : tuple of Dip
        As given.
    roughness : Level or None
        As given.
    airborne_s : float
        For how long some wheelset was off the rail.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.simulate(20, [tb.Dip(180, 20, 30)]).unjudged["reason"].tolist()
    ['too steep for a real track to follow']
    """

    table: pd.DataFrame
    vehicle: Vehicle
    track: Track
    dips: tuple[Dip, ...]
    roughness: Level | None
    airborne_s: float  # for how long some wheelset was off the rail

    @property
    def steep_dips(self) -> tuple[Dip, ...]:
        """The dips that a real track would not follow."""
        return tuple(dip for dip in self.dips if dip.too_steep)

    @property
    def unjudged(self) -> pd.DataFrame:
        """Where the model does not hold: `start_m`, `end_m` and `reason`, for each of `steep_dips`."""
        spans = [
            (dip.centre_m - dip.length_m / 2, dip.centre_m + dip.length_m / 2) for dip in self.steep_dips
        ]
        return as_table([(*span, "too steep for a real track to follow") for span in spans])

    @property
    def ride(self) -> Ride:
        """What a perfect accelerometer at the centre of the leading car would record."""
        time_s, position_m, acceleration = self.table[["time_s", "position_m", "acceleration_m_s2"]].T.values
        return Ride(time_s, position_m, np.gradient(position_m, RECORD_S), acceleration, ("simulated",))

    def settlement_mm(self, position_m: ArrayLike) -> Floats:
        """All the dips together.

        Parameters
        ----------
        position_m : array
            In metres.

        Returns
        -------
        array
            In millimetres, positive down.

        Examples
        --------
        >>> import trackbed as tb
        >>> run = tb.simulate(20, [tb.Dip(180, 40, 30)])
        >>> run.settlement_mm([100, 180])
        array([ 0., 30.])
        """
        return sum((dip.settlement_mm(position_m) for dip in self.dips), np.zeros(np.shape(position_m)))

    def summary(self) -> list[str]:
        start_m, end_m = self.table["wheelset_position_m"].iloc[[0, -1]]
        force = self.table["wheel_rail_force_kN"]
        lines = [
            f"A simulated run from {start_m:,.0f} m to {end_m:,.0f} m, "
            f"in {self.table['time_s'].max():,.1f} s, with {self.vehicle.passengers:.0f} passengers a car.",
            f"Car-body acceleration up to {self.table['acceleration_m_s2'].abs().max():.3f} m/s²; "
            f"wheel-rail force from {force.min():.0f} to {force.max():.0f} kN.",
        ]
        if steep := [f"{dip.centre_m:,.0f} m" for dip in self.steep_dips]:
            lines.append(
                f"Too steep at {', '.join(steep[:5])}{' and elsewhere' * (len(steep) > 5)}: over "
                f"{STEEPEST_MM_PER_M:g} mm of depth per metre of a dip's length. "
                "A real track would no longer follow the ground, as this one does."
            )
        if self.airborne_s:
            lines.append(f"A wheelset lost touch with the rail for {1000 * self.airborne_s:,.0f} ms in all.")
        return lines

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the acceleration along the track, with the dips shaded.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            A new figure by default.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import trackbed as tb
        >>> run = tb.simulate(20, [tb.Dip(180, 40, 30)])
        >>> run.plot().get_xlabel()
        'Position (m)'
        """
        from trackbed.plots.rides import draw_run

        return draw_run(self, ax)


def simulate(
    speed_m_s: Speed = 20.0,
    dips: Iterable[Dip] = (),
    roughness: Level | None = None,
    vehicle: Vehicle | None = None,
    track: Track | None = None,
    seed: int | None = None,
    start_m: float = 40.0,
    steps_per_ms: int | None = None,
) -> Run:
    """Run a train over a flexible track, from equilibrium to 6 m short of the track's end.

    Parameters
    ----------
    speed_m_s : float or callable, default 20
        Above 0 and up to 120. A function takes an array of the leading wheelset's positions.
    dips : list of Dip, optional
        Each at least 0.1 m long, and on the train's way.
    roughness : Level, optional
        Any profile that covers all the wheels, with no NaN there. Its samples are joined by a smooth curve, and
        the dips are added to it. Smooth by default.
    vehicle : Vehicle, optional
        Two full metro B cars by default.
    track : Track, optional
        320 m of slab track by default. A run may be 200 km or 50 million steps long.
    seed : int, optional
        If given, it draws the passengers, and scales each kind of spring and damper by a normal factor with a
        standard deviation of 2 %.
    start_m : float, default 40
        Where the leading wheelset starts.
    steps_per_ms : int, optional
        By default 2, and more at high speed or for a short dip. Raise it for roughness with waves under 0.5 m.

    Returns
    -------
    Run
        Its `table` has a row for each millisecond:

        - `time_s`.
        - `position_m`, `acceleration_m_s2`: of the leading car's centre, positive up.
        - `wheelset_position_m`, `wheel_rail_force_kN`: of the leading wheelset, static load included.
        - `rail_displacement_mm`: under that wheelset, positive up.

    Examples
    --------
    >>> import trackbed as tb
    >>> run = tb.simulate(20, [tb.Dip(centre_m=180, length_m=40, depth_mm=40)])
    >>> round(float(run.table["acceleration_m_s2"].max()), 2)
    0.14
    """
    vehicle = Vehicle() if vehicle is None else vehicle
    track = Track() if track is None else track
    dips = tuple(dips) if isinstance(dips, Iterable) else (dips,)
    given = [
        ("vehicle", vehicle, Vehicle),
        ("track", track, Track),
        *[("each dip", dip, Dip) for dip in dips],
    ]
    for name, value, kind in given + [("roughness", roughness, Level)] * (roughness is not None):
        if not isinstance(value, kind):
            raise InputError(f"Give {name} as a trackbed.{kind.__name__}, not as {type(value).__name__}.")
    if seed is not None:
        require("seed", seed, least=0, whole=True)
        rng = np.random.default_rng(int(seed))
        vehicle = replace(
            _scattered(vehicle, rng), passengers=int(rng.integers(int(vehicle.most_passengers) + 1))
        )
        track = _scattered(track, rng)

    if (sink_m := vehicle.axle_load_N / (2 * track.modulus_N_m2 * track.reach_m)) > DEEPEST_REST_M:
        raise InputError(
            f"The rail would sink {sink_m:,.1f} m or more under a standing wheelset. "
            "Check the units of the vehicle and the track: they are kilograms, newtons and metres."
        )
    require("start_m", start_m)
    end_m = track.length_m - RUN_OUT_M
    if not 1 <= end_m - start_m <= LONGEST_RUN_M:
        raise InputError(
            f"The run would go from {start_m:,g} m to {end_m:,g} m, "
            f"and must be from 1 m to {LONGEST_RUN_M / 1000:g} km long. {SET_ENDS}"
        )
    step_m = min([LONGEST_STEP_M, *(dip.length_m / 100 for dip in dips)])
    if step_m < SHORTEST_DIP_M / 100:
        raise InputError(f"A dip must be at least {SHORTEST_DIP_M:g} m long. Give length_m in metres.")
    nose_m, steps_per_ms = _timetable(speed_m_s, start_m, end_m, step_m, steps_per_ms)
    lead_m = vehicle.wheelsets_m[0]
    tail_m = start_m - 2 * lead_m - (vehicle.cars - 1) * vehicle.length_m
    profile_m = _profile_mm(dips, roughness, tail_m, nose_m[-1]) / 1000
    step_s = RECORD_S / steps_per_ms
    acceleration, load_N, rail_m, least_N = march(
        vehicle, track, nose_m, profile_m, tail_m - GRID_M, step_s, steps_per_ms
    )
    columns = {
        "time_s": np.arange(len(load_N)) * RECORD_S,
        "position_m": nose_m[::steps_per_ms] - lead_m,
        "wheelset_position_m": nose_m[::steps_per_ms],
        "acceleration_m_s2": acceleration,
        "wheel_rail_force_kN": load_N / 1000,
        "rail_displacement_mm": rail_m * 1000,
    }
    return Run(pd.DataFrame(columns), vehicle, track, dips, roughness, float(RECORD_S * np.sum(least_N == 0)))


def _scattered[Part: (Vehicle, Track)](part: Part, rng: np.random.Generator) -> Part:
    springs = {name: value for name, value in vars(part).items() if "stiffness" in name or "damping" in name}
    return replace(part, **{name: value * rng.normal(1, SCATTER) for name, value in springs.items()})


def _timetable(
    speed_m_s: Speed, start_m: float, end_m: float, step_m: float, steps_per_ms: int | None
) -> tuple[Floats, int]:
    """The leading wheelset's position at each time step, and the number of steps to a millisecond."""
    position_m = np.linspace(start_m, end_m, int((end_m - start_m) / 0.05) if callable(speed_m_s) else 2)
    if not callable(speed_m_s):
        require("speed_m_s", speed_m_s, above=0)
    speeds = np.broadcast_to(speed_m_s(position_m) if callable(speed_m_s) else speed_m_s, position_m.shape)
    if not np.all((speeds > 0) & (speeds <= FASTEST_M_S)):
        raise InputError(f"The speed must stay above 0 and up to {FASTEST_M_S:g} m/s. Divide km/h by 3.6.")
    if steps_per_ms is None:
        steps_per_ms = max(2, int(np.ceil(speeds.max() * RECORD_S / step_m - 1e-9)))
    require("steps_per_ms", steps_per_ms, least=1, whole=True)
    time_s = cumulative_trapezoid(1 / speeds, position_m, initial=0)
    if (time_s[-1] + 1) / RECORD_S * steps_per_ms > MOST_STEPS:
        raise InputError(
            f"That is over {MOST_STEPS:,} time steps. Go faster, or less far, or in longer steps."
        )
    steps = int(np.ceil(time_s[-1] / RECORD_S - 1e-6)) * int(steps_per_ms)
    # The last millisecond may end just past `end_m`.
    time_s, position_m = np.r_[time_s, time_s[-1] + 1], np.r_[position_m, end_m + speeds[-1]]
    return np.interp(np.arange(steps + 1) * (RECORD_S / steps_per_ms), time_s, position_m), int(steps_per_ms)


def _profile_mm(dips: tuple[Dip, ...], roughness: Level | None, tail_m: float, end_m: float) -> Floats:
    """Roughness less settlement, every GRID_M, from one sample before `tail_m` to a few after `end_m`."""
    position_m = tail_m + GRID_M * np.arange(-1, (end_m - tail_m) / GRID_M + 3)
    level_mm = np.zeros(len(position_m))
    needed = f"The wheels run from {tail_m:,.1f} m to {end_m:,.1f} m"
    if roughness is not None:
        known_m = roughness.position_m
        first, last = np.searchsorted(known_m, [tail_m + 1e-6, end_m - 1e-6])
        if first == 0 or last == len(known_m):
            span = f"{known_m[0]:,.1f} m to {known_m[-1]:,.1f} m"
            raise InputError(f"{needed}, but the roughness covers {span}. {SET_ENDS}")
        known_m, known_mm = known_m[first - 1 : last + 1], roughness.level_mm[first - 1 : last + 1]
        if len(gaps := known_m[np.isnan(known_mm)]):
            raise InputError(f"{needed}, but the roughness has a gap at {gaps[0]:,.1f} m. {SET_ENDS}")
        # A wheel would feel each corner of straight lines as a blow. A spline is the smoothest curve, but
        # swings wide between uneven samples.
        steps = np.diff(known_m)
        curve = CubicSpline if steps.max() < 4 * steps.min() else PchipInterpolator
        level_mm = curve(known_m, known_mm)(position_m)
    for dip in dips:
        part = slice(*np.searchsorted(position_m, dip.centre_m + dip.length_m * np.array([-0.5, 0.5])))
        if part.start == part.stop:
            raise InputError(f"{needed}, and would miss the dip at {dip.centre_m:,g} m. {SET_ENDS}")
        level_mm[part] -= dip.settlement_mm(position_m[part])
    return level_mm
