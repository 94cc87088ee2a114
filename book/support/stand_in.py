"""A simulated stand-in for Paper B's field records."""

from dataclasses import replace

import numpy as np

from trackbed import Dip, Level, Ride, Track, Vehicle, fra6_roughness, simulate

START_M = 12_200.0
LENGTH_M = 2_500.0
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
    dips = map(Dip, centres_m, lengths_m, lengths_m * rng.uniform(0.05, 0.25, len(centres_m)), strict=True)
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
