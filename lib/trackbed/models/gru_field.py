"""Paper B's field trial (section 3.2.4): one ride and one survey, cut into a data set."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from trackbed.errors import InputError
from trackbed.filters import BRIDGED_M, runs, waveband
from trackbed.models.gru_data import SPACING_M, Dataset, Records, cell_means
from trackbed.records import Floats, Level, Ride
from trackbed.simulator.roughness import Dip, fra6_roughness
from trackbed.simulator.run import simulate
from trackbed.simulator.track import Track
from trackbed.simulator.vehicle import Vehicle
from trackbed.validation import require

STRETCH_M = 50  # the length of the test, of the validation, and of the run-in before each
START_M = 12_200.0
LENGTH_M = 2_500.0
MOST_TESTS = 41
SHORT_M = 50.0  # the longest wave of the book's roughness, and of the survey in chapter 10's second trial


def field_stand_in(
    seed: int = 0, noise_m_s2: float = 0.02, vehicle: Vehicle | None = None
) -> tuple[Ride, Level]:
    """A simulated ride and survey of 2.5 km, in place of the paper's measurements, which are not published.

    The ground has a dip for every 20 m, so they overlap. The speed wanders from 18 to 22 m/s, the
    accelerometer has a bias and noise at 200 Hz, and the survey has an error of 0.3 mm at each metre.
    """
    rng = np.random.default_rng(seed)
    first_m, span_m = START_M - 100, LENGTH_M + 200
    centres_m = rng.uniform(first_m + 50, first_m + span_m - 50, int(span_m / 20))
    lengths_m = rng.uniform(20, 80, len(centres_m))
    dips = map(Dip, centres_m, lengths_m, lengths_m * rng.uniform(0.05, 0.25, len(centres_m)))
    rough = fra6_roughness(span_m + 800, seed=seed + 1)
    rough = replace(rough, position_m=rough.position_m + first_m - 400)
    track = Track(length_m=first_m + span_m)
    run = simulate(
        lambda x: 20 + 2 * np.sin(x / 60), dips, rough, vehicle, track, seed, first_m, steps_per_ms=1
    )

    true, kept = run.ride, slice(None, None, 5)
    sensed = true.acceleration_m_s2[kept] + rng.normal(0.01, noise_m_s2, len(true.time_s[kept]))
    note = ("A simulated stand-in for a field record.",)
    position_m = np.arange(START_M, START_M + LENGTH_M + 1)
    level_mm = np.interp(position_m, rough.position_m, rough.level_mm) - run.settlement_mm(position_m)
    return (
        Ride(true.time_s[kept], true.position_m[kept], true.speed_m_s[kept], sensed, note),
        Level(position_m, level_mm + rng.normal(0, 0.3, len(position_m)), note),
    )


def field_dataset(
    ride: Ride, level: Level, learn_m: float = 450.0, longest_m: float | None = None, blends: int = 4000
) -> Dataset:
    """Learn from the first `learn_m` that both records cover, and test on up to 41 later stretches of 50 m.

    The last 50 m of `learn_m` is the validation set. "First" follows the direction of travel, and where the
    records have gaps of over 10 m, the longest unbroken part is used. Settlement is minus the level,
    which is first cleared of waves longer than `longest_m`, if that is given. The training set is
    `blends` random sums of two windows of the record, or with 0 the windows themselves.
    """
    require("learn_m", learn_m, least=4 * STRETCH_M)
    require("blends", blends, least=0, whole=True)
    level = level if longest_m is None else waveband(level, longest_m)
    way = 1 if ride.position_m[-1] > ride.position_m[0] else -1
    ridden_m, surveyed_m = way * ride.position_m, way * level.position_m[::way]
    first_m, last_m = max(ridden_m[0], surveyed_m[0]), min(ridden_m[-1], surveyed_m[-1])
    centres_m = np.arange(first_m + SPACING_M / 2, last_m, SPACING_M)
    columns = np.array(
        [
            way * centres_m,
            _sampled(surveyed_m, -level.level_mm[::way], centres_m),
            _sampled(ridden_m, ride.acceleration_m_s2, centres_m),
            _sampled(ridden_m, ride.speed_m_s, centres_m),
        ]
    )
    unbroken = max(
        runs(np.isfinite(columns).all(axis=0)), key=lambda run: run.stop - run.start, default=slice(0)
    )
    size, learn = round(STRETCH_M / SPACING_M), round(learn_m / SPACING_M)
    columns = columns[:, unbroken][:, : learn + MOST_TESTS * size]
    if columns.shape[1] < learn + size:
        raise InputError(
            f"The ride and the level share {SPACING_M * columns.shape[1]:,.0f} m without a gap, and "
            f"{learn_m + STRETCH_M:,.0f} m is needed. Check that they have one chainage, or lower learn_m."
        )
    windows = sliding_window_view(columns, 2 * size, axis=1)  # each is a run-in and then a stretch

    def records(starts: slice) -> Records:
        position_m, settlement_mm, acceleration, speed = windows[:, starts].copy()
        names = tuple(f"{centre_m - way * SPACING_M / 2:.0f} m" for centre_m in position_m[:, size])
        signals = {"acceleration": acceleration, "speed": speed}
        return Records(names, position_m[:, size:], signals, settlement_mm[:, size:])

    validation = learn - 2 * size
    train = records(slice(validation - size + 1))
    return Dataset(
        _blended(train, int(blends)) if blends else train,
        records(slice(validation, validation + 1)),
        records(slice(validation + size, None, size)),
    )


def _blended(records: Records, count: int) -> Records:
    """A car is nearly linear: the sum of two profiles gives the sum of their rides, and is new to the network."""
    rng = np.random.default_rng(0)
    one, other = (records.rows(rng.integers(len(records), size=count).tolist()) for _ in range(2))
    angle = rng.uniform(0, 2 * np.pi, (count, 1))
    a, b = np.cos(angle), np.sin(angle)  # their squares add to 1, which keeps the variance

    def blend(first: Floats, second: Floats) -> Floats:
        return first.mean() + a * (first - first.mean()) + b * (second - first.mean())

    signals = {
        "acceleration": blend(one.signals["acceleration"], other.signals["acceleration"]),
        "speed": a**2 * one.signals["speed"] + b**2 * other.signals["speed"],
    }
    return Records(("blend",) * count, one.position_m, signals, blend(one.settlement_mm, other.settlement_mm))


def _sampled(position_m: Floats, values: Floats, centres_m: Floats) -> Floats:
    """Cell means across short gaps, and NaN in long ones."""
    position_m, values = position_m[np.isfinite(values)], values[np.isfinite(values)]
    if len(values) < 2:
        return np.full(len(centres_m), np.nan)
    gaps_m = np.diff(position_m, prepend=-np.inf, append=np.inf)[np.searchsorted(position_m, centres_m)]
    # Straight lines through the cells' edges keep a sparse survey from turning into steps.
    dense_m = np.union1d(position_m, np.r_[centres_m - SPACING_M / 2, centres_m[-1:] + SPACING_M / 2])
    means = cell_means(dense_m, np.interp(dense_m, position_m, values), centres_m)
    return np.where(gaps_m > BRIDGED_M, np.nan, means)
