"""Read a whole ride with a network that knows short records, and only as far as its training reaches."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft

from trackbed.errors import InputError
from trackbed.filters import stretches_of
from trackbed.models.gru_data import SAMPLE_STEP_M, Records
from trackbed.models.ride_data import sample_ride
from trackbed.records import Floats, Ride, chainage
from trackbed.results import Result
from trackbed.simulator.vehicle import Vehicle
from trackbed.unjudged import GAP, JUDGED, TOO_FAST, TOO_SHORT, TOO_SLOW, UNFAMILIAR, describe, list_stretches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trackbed.models.network import Network

SPEED_MARGIN = 1.02  # a speedometer's error
SHAKING_MARGIN = 1.3  # beyond the extremes of the training; a ride in units of g is further out still
SHORTEST_SHARE = 0.95  # of a record: so little can be made up at its end without harm
OVERLAPS = 4  # records that hold each place
LONG_WAVE_M = 68.0  # clear of the training's roughness, which ends at 50 m, after the taper has blurred it
MISFIT_M_S2, MISFIT_SHARE = 0.0013, 0.06  # rms allowed: for the sensor's noise, and for the unknown load
# Between dips the long waves are only noise, in at least this share of a ride's records.
QUIET_M_S2, QUIET_SHARE = 0.001, 0.1
CLEAR_DIP_MM, MANY_DIPS = 3.0, 3  # fewer dips than this may rightly fill a short ride
LEAST_FAMILIAR = 0.8  # of a ride's records; on unfamiliar track some pass by chance, and must not be believed
OTHER_WAYS = "`estimate_settlement` and `calibrate` take other rides, and `ride_dataset` trains for them."


@dataclass(frozen=True)
class Scope:
    """What a network was trained for. `shaking` is the least and most of `shaking_of` over its records."""

    speeds_m_s: tuple[float, float]
    shaking: tuple[float, float]
    samples: int
    vehicle: Vehicle | None

    @property
    def quiet_between_dips(self) -> bool:
        """Whether the track that it learnt from had no long waves but its dips."""
        return self.vehicle is not None

    @classmethod
    def of(cls, records: Records) -> Scope:
        """The scope of these training records. Without acceleration and speed it admits no ride."""
        if not {"acceleration", "speed"} <= set(records.signals):
            return cls((0.0, 0.0), (0.0, 0.0), 0, records.vehicle)
        speed_m_s, shaking = records.signals["speed"], shaking_of(records)
        ranges = [(float(each.min()), float(each.max())) for each in (speed_m_s, shaking)]
        return cls(ranges[0], ranges[1], speed_m_s.shape[1], records.vehicle)


def shaking_of(records: Records) -> Floats:
    """The usual change of acceleration between samples, over the speed: the work of roughness, not of dips."""
    change = abs(np.diff(records.signals["acceleration"], axis=1))
    return np.median(change, axis=1) / records.signals["speed"].mean(axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class PredictedSettlement(Result):
    """The settlement under a ride, as `Network.predict` gives it.

    Attributes
    ----------
    table : DataFrame
        `position_m` every 2 m, and `settlement_mm`, positive down. It is NaN where the ride is not judged.
    unjudged : DataFrame
        `start_m`, `end_m` and `reason`: too slow, too fast, gap in the record, too short a piece, or unlike
        the training records.

    Examples
    --------
    >>> import trackbed as tb
    >>> ride = tb.simulate_ride(2000, 25, [], longest_wave_m=50, slopes=False, tilt_degrees=0, stops_m=[1000]).ride
    >>> tb.load_network("any_track").predict(ride).unjudged["reason"].tolist()
    ['too slow']
    """

    table: pd.DataFrame
    unjudged: pd.DataFrame

    def summary(self) -> list[str]:
        ends = " to ".join(map(chainage, self.table["position_m"].iloc[[0, -1]]))
        position_m, depth_mm = self.table.loc[self.table["settlement_mm"].idxmax()]
        deepest = f"The deepest is {depth_mm:.0f} mm at {chainage(position_m)}."
        return [f"Settlement by a network, {ends}. {deepest}", *describe(self.unjudged)]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from trackbed.plots.rides import draw_settlement

        return draw_settlement(self, ax)


def read_along(ride: Ride, network: "Network") -> PredictedSettlement:
    """Read overlapping records along the ride, check each against the training, and blend the answers."""
    scope = network.scope
    if set(network.inputs) - {"acceleration", "speed"} or not scope.samples:
        raise InputError("Only a network that was trained on acceleration and speed can read a ride.")
    first_m, last_m = ride.direction * ride.position_m[[0, -1]]
    travel_m = np.arange(first_m, last_m, SAMPLE_STEP_M)
    acceleration, speed_m_s = sample_ride(ride, travel_m)
    slowest_m_s, fastest_m_s = np.multiply(scope.speeds_m_s, [1 / SPEED_MARGIN, SPEED_MARGIN])
    outside = [np.isnan(acceleration), speed_m_s < slowest_m_s, speed_m_s > fastest_m_s]
    reasons = np.select(outside, [GAP, TOO_SLOW, TOO_FAST], JUDGED)
    fewest = round(SHORTEST_SHARE * scope.samples)
    parts = [part for part in stretches_of(reasons == JUDGED) if part.stop - part.start >= fewest]
    if not parts:
        raise InputError(
            f"This network needs {fewest * SAMPLE_STEP_M:.0f} m without a gap at {scope.speeds_m_s[0]:.3g} to "
            f"{scope.speeds_m_s[1]:.3g} m/s. The ride has {last_m - first_m:,.0f} m at {ride.speed_m_s.min():.3g} "
            f"to {ride.speed_m_s.max():.3g} m/s. {OTHER_WAYS}"
        )

    rows = np.vstack([_record_rows(part, scope.samples) for part in parts])
    records = _as_records(rows, acceleration, speed_m_s, network)
    estimate_mm = network.predict(records)
    familiar = _familiar(records, estimate_mm, scope)
    # A record knows least about its ends.
    weight = np.broadcast_to(np.hanning(scope.samples + 2)[1:-1] ** 2, rows.shape) * (rows >= 0)
    total, trusted, summed_mm = (
        np.bincount(np.abs(rows).ravel(), (weight * each).ravel(), len(travel_m))
        for each in (1, familiar[:, None], familiar[:, None] * estimate_mm)
    )
    reasons[(reasons == JUDGED) & (total == 0)] = TOO_SHORT
    reasons[(reasons == JUDGED) & (trusted < total)] = UNFAMILIAR
    settlement_mm = summed_mm / np.where(reasons == JUDGED, trusted, np.nan)
    restless = np.quantile(_long_waves(records.signals["acceleration"]), QUIET_SHARE) > QUIET_M_S2
    if scope.quiet_between_dips and restless and len(stretches_of(settlement_mm > CLEAR_DIP_MM)) >= MANY_DIPS:
        raise InputError(
            "The ride has long waves all along it, and the network would call them dips. It was trained on "
            f"track that has none between its dips. {OTHER_WAYS}"
        )
    position_m = ride.direction * travel_m
    table = pd.DataFrame({"position_m": position_m, "settlement_mm": settlement_mm})[:: ride.direction]
    return PredictedSettlement(table.reset_index(drop=True), list_stretches(position_m, reasons))


def _record_rows(part: slice, samples: int) -> np.ndarray:
    """The sample numbers of each record in an unbroken part. Past its end they turn back, and are negative."""
    spare = max(part.stop - part.start - samples, 0)
    starts = np.linspace(0, spare, 1 + int(np.ceil(OVERLAPS * spare / samples))).astype(int)
    rows = part.start + starts[:, None] + np.arange(samples)
    return np.where(rows < part.stop, rows, rows - 2 * (part.stop - 1))


def _as_records(
    rows: NDArray[np.intp], acceleration: Floats, speed_m_s: Floats, network: "Network"
) -> Records:
    """The records at `rows`. Gravity and bias give way to the mean that the network was trained with."""
    felt = acceleration[abs(rows)]
    felt = np.where(rows < 0, -1, 1) * (felt - felt.mean(axis=1, keepdims=True))  # the track goes on smoothly
    usual = dict(zip(network.inputs, network.mean, strict=False)).get("acceleration", 0)
    signals = {"acceleration": felt + usual, "speed": speed_m_s[abs(rows)]}
    return Records(("ride",) * len(rows), SAMPLE_STEP_M * rows.astype(float), signals, np.zeros(rows.shape))


def _familiar(records: Records, estimate_mm: Floats, scope: Scope) -> np.ndarray:
    """Which records are like those of the training. If too many are not, the whole ride is refused."""
    shaking, (least, most) = shaking_of(records), scope.shaking
    usual = (least / SHAKING_MARGIN <= shaking) & (shaking <= most * SHAKING_MARGIN)
    if usual.mean() < LEAST_FAMILIAR:
        raise InputError(
            f"The ride shakes {np.median(shaking) / np.sqrt(least * most):.2g} times as much as those that the "
            f"network was trained on. Check that the acceleration is in m/s^2, from the same car. {OTHER_WAYS}"
        )
    familiar = usual & (True if scope.vehicle is None else misfit_of(records, estimate_mm, scope.vehicle) < 1)
    # Sound track passes whichever way up the sensor is, so the records with long waves count the most.
    if (
        np.average(familiar, weights=MISFIT_M_S2 + _long_waves(records.signals["acceleration"]))
        < LEAST_FAMILIAR
    ):
        raise InputError(
            "The dips that the network reads do not explain the ride's long waves. The track may have longer "
            f"roughness or vertical curves, or the sensor may be upside down or in another car. {OTHER_WAYS}"
        )
    return familiar


def misfit_of(records: Records, estimate_mm: Floats, vehicle: Vehicle) -> Floats:
    """The long waves of each record that its estimate leaves unexplained, as a share of what is allowed."""
    speed_m_s, samples = records.signals["speed"], estimate_mm.shape[1]
    mean_m_s, cycles_per_m = speed_m_s.mean(axis=1, keepdims=True), fft.rfftfreq(2 * samples, SAMPLE_STEP_M)
    profile = fft.rfft(np.c_[-estimate_mm, -estimate_mm[:, ::-1]] / 1000)  # mirrored, so that its ends meet
    response = vehicle.response(cycles_per_m, mean_m_s, vehicle.most_passengers / 2)
    expected = fft.irfft(profile * response)[:, :samples] * (speed_m_s / mean_m_s) ** 2
    allowed_m_s2 = MISFIT_M_S2 + MISFIT_SHARE * _long_waves(expected)
    return _long_waves(records.signals["acceleration"] - expected) / allowed_m_s2


def _long_waves(acceleration: Floats) -> Floats:
    """For each record, the rms of the waves that are longer than any roughness of the training."""
    size, taper = 2 * acceleration.shape[1], np.hanning(acceleration.shape[1])
    centred = acceleration - np.average(acceleration, axis=1, weights=taper, keepdims=True)
    spectrum = fft.rfft(centred * taper, size)[:, fft.rfftfreq(size, SAMPLE_STEP_M) < 1 / LONG_WAVE_M]
    return np.sqrt(2 * np.sum(abs(spectrum) ** 2, axis=1) / (size * taper @ taper))
