"""Make a stack of rides: place them by their fixes, line them up by their bounce, and turn them into curvature."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage, signal, sparse, spatial
from scipy.sparse.linalg import spsolve

from trackbed.errors import InputError
from trackbed.field.alignment.shifts import Shift
from trackbed.field.evolution import gains
from trackbed.field.evolution.stack import STACK_CYCLES, STACK_STEP_M, Stack, grid_m, line_up
from trackbed.field.search.response import Response, high_pass
from trackbed.field.settlement import pieces
from trackbed.field.settlement.background import OFF_CENTRE
from trackbed.field.settlement.car import Car, filled, wheel_mean
from trackbed.field.settlement.curvature import Curvature
from trackbed.field.settlement.estimate import car_of, estimate_settlement
from trackbed.field.settlement.remarks import about_the_car
from trackbed.field.settlement.sensor import Sensor
from trackbed.io.fixes import METRES_PER_DEGREE
from trackbed.progress import bar
from trackbed.records import Floats, Ledger, Level, Ride

BESIDE_M = 60.0  # a fix further than this from the earliest ride's path is not on it
FIXES_AVERAGED = 41  # seconds; fixes wander faster than an odometer
SHORTEST_BOUNCE_M, LONGEST_BOUNCE_M = 9.0, 45.0  # the waves that place a ride
PLACING_WAVES = high_pass(LONGEST_BOUNCE_M * STACK_CYCLES) * np.exp(
    -((SHORTEST_BOUNCE_M * STACK_CYCLES) ** 8)
)
SHIFT_S = 8.0  # over which an error of position builds up
SLIP_SAMPLES = 15  # the deviation of the window in which a ride's place is sharpened
SLIP_M = 1.0  # how far out the alignment may leave it
LONGEST_FELT_M = 60.0  # rides are read as a channel that ends here; longer waves spread the noise of a stop
LEAST_SPEED_M_S = 6.0  # slower, the sensor's bias swamps a change of some millimetres
SETTLING = 9  # samples around a gap, in which the filters ring
TREND_ROUNDS = 10  # of reweighting, after which the speed no longer changes
STEADINESS = 2.0  # the penalty on a jerk, in units of the jitter
NO_JERK = 0.01  # of the jitter; a smaller jerk counts as none
CAR_ERROR = 0.05  # of the response to a dip


def stack_rides(rides: dict[pd.Timestamp, Ride], ledger: Ledger | None, max_shift_m: float) -> Stack:
    """The rides' bends on the earliest ride's chainage, free of each one's car, load and sensor."""
    cars: list[Car] = []
    placed: list[Ride] = []
    bounces = {}
    for day, ride in bar(rides.items(), "Rides", len(rides)):
        try:
            placed.append(ride := _placed_by_fixes(_steadied(ride), placed[0] if placed else None))
            parts, _, car = car_of(ride, cars[0].vehicle if cars else None)
            if not parts:
                raise InputError("It is too slow, or too broken, to show the track.")
        except InputError as error:
            raise InputError(f"The ride of {day:%Y-%m-%d}: {error}") from None
        cars.append(car)
        bounces[day] = _bounce(Curvature.of(parts, car, grid_m([ride.position_m])))
    shifts, log = line_up(bounces, max_shift_m)
    placed = [_shifted(ride, shift) for ride, shift in zip(placed, shifts, strict=True)]
    position_m = grid_m([each.position_m[[0, -1]] for each in placed])

    sensors = [_sensor(ride, car, position_m) for ride, car in zip(placed, cars, strict=True)]
    known = np.array([each.record.speed_m_s > LEAST_SPEED_M_S for each in sensors])
    bends_mm = np.array([each.record.bend_mm for each in sensors])
    for _ in range(2):  # what the rides share is the track, and the rest is each one's sensor
        track_mm = np.ma.median(np.ma.masked_array(bends_mm, ~known), axis=0).filled(0)
        bends_mm = np.array([each.corrected(track_mm, track_mm)[0] for each in sensors])
    track_mm = np.ma.median(np.ma.masked_array(bends_mm, ~known), axis=0).filled(0)
    heights = np.empty((len(rides), 2))
    for row in range(len(rides)):
        bends_mm[row], heights[row] = _sharpened(bends_mm[row], known[row], track_mm)
    log[["roughness", "gain"]] = (heights / heights[0]).round(2)

    latest = estimate_settlement(placed[-1], cars[0].vehicle, ledger=ledger, progress=False).dips
    events = latest.assign(
        peak_m=latest["centre_m"],
        size_mm=-latest["depth_mm"],
        shape=np.where(latest["depth_mm"] > 0, "dip", "heave"),
        run=len(rides) - 1,
    )
    gain = wheel_mean(cars[0].vehicle, STACK_CYCLES)
    return Stack(
        position_m,
        np.where(known, bends_mm, np.nan),
        ndimage.minimum_filter1d(known, SETTLING, mode="constant"),
        np.sqrt(filled(gain, cars[0].fill)) if cars[0].fill > OFF_CENTRE else gain,
        LONGEST_FELT_M,
        log,
        events,
        ledger,
        [about_the_car(cars[0], None)],
        [],
        CAR_ERROR,
        are_bends=True,
        coordinates=_coordinates(placed, position_m),
    )


def _at(ride: Ride, position_m: Floats) -> Ride:
    """The ride at other positions, which must not turn back."""
    direction = np.sign(position_m[-1] - position_m[0])
    return replace(ride, position_m=direction * np.maximum.accumulate(direction * position_m))


def _shifted(ride: Ride, shift: Shift) -> Ride:
    """The ride moved by a shift whose jumps are spread out in time, or they would pass for bursts of speed."""
    each_s = np.arange(ride.time_s[0], ride.time_s[-1] + 1)
    shift_m = shift.at(np.interp(each_s, ride.time_s, ride.position_m))
    shift_m = ndimage.gaussian_filter1d(shift_m, SHIFT_S, mode="nearest")
    return _at(ride, ride.position_m + np.interp(ride.time_s, each_s, shift_m))


def _steadied(ride: Ride) -> Ride:
    """The ride without the jitter of a receiver's speeds, which a tilted sensor would seem to feel.

    A train's acceleration changes at a few moments, so this is an l1 trend filter, by reweighted least squares.
    """
    each_s = np.arange(ride.time_s[0], ride.time_s[-1], 0.5)
    if len(each_s) < FIXES_AVERAGED:
        return ride
    logged = steady = np.interp(each_s, ride.time_s, ride.speed_m_s)
    jitter = np.median(abs(np.diff(logged[::2], 2))) / 1.3 + 1e-9
    jerk = sparse.diags_array([1.0, -2.0, 1.0], offsets=[0, 1, 2], shape=(len(each_s) - 2, len(each_s)))
    for _ in range(TREND_ROUNDS):
        stiffness = sparse.diags_array(STEADINESS * jitter / (abs(jerk @ steady) + NO_JERK * jitter))
        steady = spsolve((sparse.eye_array(len(each_s)) + jerk.T @ stiffness @ jerk).tocsc(), logged)
    extra = np.interp(ride.time_s, each_s, steady.clip(0)) - ride.speed_m_s
    moved_m = ride.direction * np.cumsum(extra * np.gradient(ride.time_s))
    return _at(replace(ride, speed_m_s=ride.speed_m_s + extra), ride.position_m + moved_m)


def _placed_by_fixes(ride: Ride, earliest: Ride | None) -> Ride:
    """The ride on the earliest ride's chainage, to some metres, if both have fixes."""
    if earliest is None or ride.latitude is None or earliest.latitude is None:
        return ride
    (ours_m, own_m), (theirs_m, chainage_m) = _fixes_m(ride, 1.0), _fixes_m(earliest, 0.1)
    apart_m, nearest = spatial.KDTree(theirs_m).query(ours_m)
    beside = (apart_m < BESIDE_M) & (nearest > 0) & (nearest < len(theirs_m) - 1)
    if beside.sum() < FIXES_AVERAGED / 2:
        raise InputError(
            "Its fixes do not lie along those of the earliest ride. Give the rides of one route."
        )
    own_m, chainage_m = own_m[beside], chainage_m[nearest[beside]]
    way = np.sign(np.median(np.diff(chainage_m) * np.diff(own_m))) or 1
    offset_m = ndimage.median_filter(chainage_m - way * own_m, FIXES_AVERAGED)
    offset_m, order = ndimage.uniform_filter1d(offset_m, FIXES_AVERAGED), own_m.argsort()
    return _at(ride, way * ride.position_m + np.interp(ride.position_m, own_m[order], offset_m[order]))


def _fixes_m(ride: Ride, every_s: float) -> tuple[Floats, Floats]:
    """Points on the globe in metres, while the train moves, and the ride's own position at each."""
    rows = np.searchsorted(ride.time_s, np.arange(ride.time_s[0], ride.time_s[-1], every_s))
    north, east = np.radians(np.array([ride.latitude, ride.longitude])[:, rows])
    points = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    usable = np.isfinite(north + east) & (ride.speed_m_s[rows] > LEAST_SPEED_M_S)
    return np.degrees(METRES_PER_DEGREE) * points[usable], ride.position_m[rows[usable]]


def _bounce(record: Curvature) -> Level:
    """The short waves of the track under a ride, at every metre."""
    finer = round(STACK_STEP_M)
    level_mm = signal.resample_poly(Response(STACK_STEP_M, PLACING_WAVES).of_bends(record.bend_mm), finer, 1)
    known = np.repeat(record.speed_m_s > LEAST_SPEED_M_S, finer)
    return Level(record.position_m[0] + np.arange(len(known)), np.where(known, level_mm, np.nan))


def _sensor(ride: Ride, car: Car, position_m: Floats) -> Sensor:
    return Sensor(ride, Curvature.of(pieces.split(ride), car, position_m))


def _sharpened(bend_mm: Floats, known: np.ndarray, track_mm: Floats) -> tuple[Floats, tuple[float, float]]:
    """A ride's bends without what a gain, and a slip of its place, make of the track; its roughness and gain."""
    along = 2j * np.pi * STACK_CYCLES
    bounce, shared, slope = (
        known * Response(STACK_STEP_M, PLACING_WAVES * gain).of_bends(each * known)
        for each, gain in ((bend_mm, 1), (track_mm, 1), (track_mm, along))
    )
    height, gain = gains.height_ratio(np.where(known, bounce, np.nan), shared)
    left = bounce / height - shared
    cross, power, noise = (
        ndimage.gaussian_filter1d(each, SLIP_SAMPLES) for each in (left * slope, slope**2, left**2)
    )
    slip_m = cross / (power + noise / SLIP_M**2 / SLIP_SAMPLES + 1e-12)
    slipped_mm = slip_m * gains.filtered(
        track_mm, STACK_CYCLES, along * (STACK_CYCLES < 1 / SHORTEST_BOUNCE_M)
    )
    return bend_mm / gain - slipped_mm, (height / gain, gain)


def _coordinates(rides: list[Ride], position_m: Floats) -> dict[str, Floats]:
    """The median latitude and longitude of each position, over the rides that have fixes."""
    coordinates = {}
    if fixed := [ride for ride in rides if ride.latitude is not None]:
        for name in ("latitude", "longitude"):
            tracks = [
                np.array([ride.position_m, getattr(ride, name)])[:, :: ride.direction] for ride in fixed
            ]
            degrees = [np.interp(position_m, own_m, own, np.nan, np.nan) for own_m, own in tracks]
            coordinates[name] = np.ma.median(np.ma.masked_invalid(degrees), axis=0).filled(np.nan)
    return coordinates
