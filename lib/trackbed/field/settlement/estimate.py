"""Settlement from any ride: undo the car, turn the acceleration into curvature, and search that for dips."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import ndimage
from threadpoolctl import threadpool_limits

from trackbed.errors import InputError
from trackbed.field.search.description import describe_shapes
from trackbed.field.settlement import pieces, plausible
from trackbed.field.settlement.background import Background
from trackbed.field.settlement.car import ENOUGH_WINDOWS, Car, Spectra, fit_car
from trackbed.field.settlement.curvature import RIDE_STEP_M, Curvature
from trackbed.field.settlement.profile import settlement_of
from trackbed.field.settlement.remarks import about_the_car, about_the_track
from trackbed.field.settlement.ride_scan import scan_ride
from trackbed.field.settlement.sensor import Sensor
from trackbed.records import Floats, Ledger, Ride, chainage
from trackbed.results import Result
from trackbed.simulator.vehicle import Vehicle
from trackbed.unjudged import GAP, JUDGED, TOO_SLOW, describe, list_stretches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PROFILE_STEP_M = 0.5
BAND_COLUMNS = ["settlement_mm", "lower_mm", "upper_mm"]
DIP_COLUMNS = ["centre_m", "length_m", "depth_mm", "lower_mm", "upper_mm", "score"]
LISTED_MM = 4.0  # the shallowest dip that is listed
# The speed that counts is the mean over this, so a dip at a station is judged from its sides.
PASSING_M = 120.0
# Of the speed at which the sensor's noise equals the track; slower, it is three times the track.
NOISE_WINS = 0.7


@dataclass(frozen=True, eq=False, repr=False)
class Settlement(Result):
    """The settlement along a ride, as `estimate_settlement` gives it.

    Attributes
    ----------
    table : DataFrame
        `position_m`, `settlement_mm`, `lower_mm` and `upper_mm`; and `latitude` and `longitude` if the ride has them.
    dips : DataFrame
        From 4 mm: `centre_m`, `length_m`, `depth_mm`, `lower_mm`, `upper_mm`, the `score` as for `identify`, and
        any coordinates. A heave has a negative depth.
    unjudged : DataFrame
        `start_m`, `end_m` and `reason`: too slow (under 20 km/h over 120 m, or more with a noisy sensor), or
        gap in the record (over 0.3 s missing, stuck or handled, or a piece under 80 m).
    legs : DataFrame
        For each run between stops: `start_m`, `end_m`, `passengers`, and whether that was `estimated`.
    vehicle : Vehicle
        The car: as given, or with the springs, dampers and bogie spacing that the ride showed.
    notes : tuple of str
        What was found out about the car, the sensor, the track and the ledger.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.estimate_settlement(tb.simulate_ride(300, 4).ride).unjudged["reason"].tolist()
    ['too slow']
    """

    table: pd.DataFrame
    dips: pd.DataFrame
    unjudged: pd.DataFrame
    legs: pd.DataFrame
    vehicle: Vehicle
    notes: tuple[str, ...]

    def summary(self) -> list[str]:
        ends = " to ".join(map(chainage, self.table["position_m"].iloc[[0, -1]]))
        lines = [f"Settlement, {ends}. Dips: {(self.dips['depth_mm'] > 0).sum()}."]
        if (self.dips["depth_mm"] > 0).any():
            deepest = self.dips.loc[self.dips["depth_mm"].idxmax()]
            lines[0] += f" The deepest is {deepest['depth_mm']:.0f} mm at {chainage(deepest['centre_m'])}."
        if heaves := (self.dips["depth_mm"] < 0).sum():
            lines[0] += f" Heaves: {heaves}."
        return [*lines, *self.notes, *describe(self.unjudged)]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the profile and its band, downwards, with the stretches not judged shaded.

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
        >>> tb.estimate_settlement(tb.simulate_ride(500).ride).plot().get_ylabel()
        'Settlement (mm)'
        """
        from trackbed.plots.rides import draw_settlement

        return draw_settlement(self, ax)

    def _shown(self) -> pd.DataFrame:
        return self.dips


@threadpool_limits.wrap(1, "blas")  # on matrices this small, threads only get in each other's way
def estimate_settlement(
    ride: Ride,
    vehicle: Vehicle | None = None,
    *,
    ledger: Ledger | None = None,
    passengers: float | None = None,
    smooth_track: bool = False,
    progress: bool = True,
) -> Settlement:
    """Estimate the settlement along a ride, with a 90 % band and a table of dips.

    Vertical curves, the cant of horizontal ones, and the sensor's bias and tilt are fitted with the dips.

    Parameters
    ----------
    ride : Ride
        From the car body, best from its middle: one way, for 80 m to 2,000 km, at 20 Hz or more. It may have uneven
        time stamps, gravity, bias and drift.
    vehicle : Vehicle, optional
        The car to try first, by default the metro B car. If the ride is clearly another's, the response is taken
        from the ride.
    ledger : Ledger, optional
        The line's slopes, on the ride's chainage to within 250 m. Without them, the curves are found in the ride.
    passengers : float, optional
        By default the load is estimated between stops, unless the track is too smooth to show it.
    smooth_track : bool, default False
        Without gravity in the ride, track over six times smoother than class 6 looks like a record in units of g,
        and is refused unless this is set.
    progress : bool, default True
        Whether a long ride shows a progress bar.

    Returns
    -------
    Settlement
        Its `table` has `position_m` every 0.5 m, `settlement_mm` (positive down), and the band `lower_mm` to
        `upper_mm`. They are NaN where the ride is not judged.

    Raises
    ------
    InputError
        For a ride that is too strong or too weak, upside down, from an axle box, a dead sensor, one tilted axis or
        a logger with a high-pass filter; that turns back; or that passes 216 km/h with no `vehicle`.

    Examples
    --------
    >>> import trackbed as tb
    >>> run = tb.simulate_ride(1500, 25, [tb.Dip(centre_m=700, length_m=40, depth_mm=40)])
    >>> tb.estimate_settlement(run.ride, ledger=run.ledger).dips[["centre_m", "depth_mm"]].round(-1).to_numpy()
    array([[700.,  40.]])
    """
    if not (
        isinstance(ride, Ride) and isinstance(vehicle, Vehicle | None) and isinstance(ledger, Ledger | None)
    ):
        raise InputError(
            "estimate_settlement takes a Ride, and perhaps a Vehicle and a `ledger=`. `read_ride` reads a file."
        )
    if ledger is not None:
        ledger.check_near(ride.position_m.min(), ride.position_m.max())
    parts, spectra, car = car_of(ride, vehicle, passengers, smooth_track)

    position_m = _grid_m(ride, PROFILE_STEP_M)
    table = pd.DataFrame({"position_m": position_m} | dict.fromkeys(BAND_COLUMNS, np.nan))
    dips, notes = pd.DataFrame(columns=DIP_COLUMNS, dtype=float), [about_the_car(car, vehicle)]
    reasons = _reasons(ride, parts, position_m, pieces.USEFUL_M_S)
    if parts:
        record = Curvature.of(parts, car, _grid_m(ride, RIDE_STEP_M))
        scan = scan_ride(Sensor(ride, record), Background(record, car, spectra.noise), ledger, progress)
        plausible.refuse_a_return(record, scan.background.white.less(scan.found.shapes))
        slowest_m_s = max(pieces.USEFUL_M_S, NOISE_WINS * scan.background.slowest_m_s)
        reasons = _reasons(ride, parts, position_m, slowest_m_s)
        table[BAND_COLUMNS] = settlement_of(
            scan.found, scan.background.white, position_m - record.position_m[0]
        )
        table.loc[reasons != JUDGED, BAND_COLUMNS] = np.nan
        events = describe_shapes(scan.found, record.position_m[0])
        events = events[
            (events["score"] > 0) & (np.interp(events["centre_m"], position_m, reasons) == JUDGED)
        ]
        dips, notes = _dips(events), notes + about_the_track(scan, events)
        if not plausible.holds_gravity(ride):
            plausible.refuse_unlikely_dips(dips, scan)
    silent = len(spectra.leg) >= ENOUGH_WINDOWS and not car.shaken and dips.empty
    if silent and (reasons == JUDGED).any() and not smooth_track:
        raise plausible.not_a_car_body(
            f"it shows no trace of the track, like a dead sensor. {plausible.IF_SMOOTH}"
        )

    table, dips = _with_coordinates(table, ride, "position_m"), _with_coordinates(dips, ride, "centre_m")
    return Settlement(
        table, dips, list_stretches(position_m, reasons), _legs(parts, car), car.vehicle, tuple(notes)
    )


def car_of(
    ride: Ride, vehicle: Vehicle | None, passengers: float | None = None, smooth_track: bool = False
) -> tuple[list[pieces.Piece], Spectra, Car]:
    """Check a ride, cut it into pieces, and find its car and its loads."""
    plausible.check_ride(ride, vehicle)
    parts = pieces.split(ride)
    spectra, given = Spectra.of(parts), vehicle or Vehicle()
    given = given if passengers is None else replace(given, passengers=passengers)
    shaken = plausible.shaken_windows(spectra, given, plausible.holds_gravity(ride) or smooth_track)
    plausible.refuse_a_high_pass(ride, spectra.noise)
    return parts, spectra, fit_car(shaken, given, parts[-1].leg + 1 if parts else 0, passengers is None)


def _reasons(ride: Ride, parts: list[pieces.Piece], position_m: Floats, slowest_m_s: float) -> np.ndarray:
    """For each position, whether it is judged, and if not why."""
    speed_m_s = _along(ride, ride.speed_m_s, position_m)
    reasons = np.where(speed_m_s < pieces.USEFUL_M_S, TOO_SLOW, GAP)
    for piece in parts:
        ends_m = np.sort(piece.position_m[[0, -1]]) + [-RIDE_STEP_M, RIDE_STEP_M]
        reasons[slice(*np.searchsorted(position_m, ends_m))] = JUDGED
    reasons[ndimage.uniform_filter1d(speed_m_s, round(PASSING_M / PROFILE_STEP_M)) < slowest_m_s] = TOO_SLOW
    return reasons


def _dips(events: pd.DataFrame) -> pd.DataFrame:
    events = events[(events["shape"] != "step") & (events["size_mm"].abs() >= LISTED_MM)].reset_index()
    depths = {"depth_mm": "size_mm", "lower_mm": "size_upper_mm", "upper_mm": "size_lower_mm"}
    return events.assign(**{name: -events[size] for name, size in depths.items()})[DIP_COLUMNS]


def _legs(parts: list[pieces.Piece], car: Car) -> pd.DataFrame:
    ends = [(each.leg, *np.sort(each.position_m[[0, -1]])) for each in parts]
    legs = pd.DataFrame(ends, columns=["leg", "start_m", "end_m"]).groupby("leg")
    return legs.agg({"start_m": "min", "end_m": "max"}).assign(
        passengers=car.passengers, estimated=car.weighed
    )


def _with_coordinates(table: pd.DataFrame, ride: Ride, column: str) -> pd.DataFrame:
    """A table with the `latitude` and `longitude` of a column of positions, if the ride has them."""
    if ride.latitude is None or ride.longitude is None:
        return table
    at_m = table[column].to_numpy(float)
    return table.assign(
        latitude=_along(ride, ride.latitude, at_m), longitude=_along(ride, ride.longitude, at_m)
    )


def _along(ride: Ride, values: Floats, position_m: Floats) -> Floats:
    return np.interp(position_m, ride.position_m[:: ride.direction], values[:: ride.direction])


def _grid_m(ride: Ride, step_m: float) -> Floats:
    first, last = np.sort(ride.position_m[[0, -1]]) / step_m
    return step_m * np.arange(np.ceil(first), np.floor(last) + 1)
