"""Helpers for the tests of rides."""

import numpy as np
import pandas as pd

import trackbed as tb
from trackbed.metrics import r2


def rows(ride, which):
    """Some of a ride's samples."""
    return tb.Ride(
        *(each[which] for each in (ride.time_s, ride.position_m, ride.speed_m_s, ride.acceleration_m_s2))
    )


def korea(shared):
    """The Korean pair, at its stated 300 km/h."""
    body, track = (pd.read_csv(shared / "measured" / f"korea_{name}.csv") for name in ("car_body", "track"))
    ride = tb.Ride(None, body["Distance"], 300 / 3.6, body["A_M1_C_B1_Z"])
    return ride, tb.Level(track["Distance"], track["Vertical"])


def judge(predicted, level):
    """R^2 of a predicted level, and the share of the true one that lies inside its band."""
    table, known = predicted.table, np.isfinite(level.level_mm)
    true = level.level_mm[known]
    guess, lower, upper = (
        np.interp(level.position_m[known], table["position_m"], table[name]) for name in table.columns[1:]
    )
    return float(r2(true, guess)), float(np.mean((lower <= true) & (true <= upper)))


def service_ride(seed, length_m=23_000, **options):
    """A metro ride at 19-22 m/s, with a station in the middle of every fourth slope."""
    slopes = tb.simulate_ride(length_m, seed=seed, rate_hz=1).ledger.gradients[2:-1:4]
    stops_m = (slopes["start_m"] + slopes["end_m"]) / 2
    return tb.simulate_ride(length_m, (19, 22), stops_m=list(stops_m), seed=seed, **options)
