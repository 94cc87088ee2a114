"""How the network "any_track" is trained: on rides that are simulated as it goes, and never repeated."""

from collections.abc import Iterable
from dataclasses import replace
from time import process_time
from typing import Any

import numpy as np
import pandas as pd

import trackbed as tb
from trackbed.models.any_track import build_any_track
from trackbed.models.backend import keras
from trackbed.models.gru import HISTORY, INPUTS
from trackbed.models.gru_data import SAMPLE_STEP_M, sample_means
from trackbed.models.ride_reading import Scope
from trackbed.progress import bar
from trackbed.records import Floats

STEPS, BATCH, STEPS_PER_DRAW = 16_000, 32, 50
RATE, WARM_UP_STEPS = 0.003, 100
RIDE_M, RIDES_PER_DRAW, STRIDE = 12_000.0, 10, 35  # a record starts every 35 samples: some 1,700 in a draw
SPEEDS_M_S = (17.0, 35.0)  # drawn a little beyond those that the network answers for
ANSWERS_FOR_M_S = (18.0, 34.0)
NOISE_M_S2 = (0.0008, 0.0035)  # in a mean over 2 m; a sensor with 0.005 m/s² at 100 Hz gives about 0.0017
FLOOR_MM2 = 0.02  # an error far under 0.15 mm rms is not worth chasing
FIRST_PROFILE = 1_000_000  # the chapters test on the profiles of smaller seeds


def log_uniform(limits: tuple[float, float], count: int, rng: np.random.Generator) -> Floats:
    """Values between the limits, as many in each doubling."""
    return np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), count))


def draw_settlement_mm(position_m: Floats, rng: np.random.Generator) -> Floats:
    """Cosine dips of 15-110 m, 20-330 m apart. Half are under 32 m, because short ones are the hardest."""
    settlement_mm, end_m = np.zeros_like(position_m), 0.0
    while end_m < position_m[-1]:
        length_m = rng.uniform(15, rng.choice([32, 110]))
        end_m += rng.uniform(20, 330) + length_m
        dip = tb.Dip(end_m - length_m / 2, length_m, length_m * rng.uniform(0.05, 1.1))
        part = slice(*np.searchsorted(position_m, [end_m - length_m, end_m]))
        settlement_mm[part] = dip.settlement_mm(position_m[part])
    return settlement_mm


def draw_ride(rng: np.random.Generator) -> Floats:
    """Acceleration, speed and settlement every 2 m, a column of each, on new track with a new load."""
    rough = tb.fra6_roughness(RIDE_M, (1, 50), FIRST_PROFILE + int(rng.integers(2**31)), spacing_m=0.25)
    position_m, settlement_mm = rough.position_m, draw_settlement_mm(rough.position_m, rng)
    level = tb.Level(position_m, rng.uniform(0.8, 1.1) * rough.level_mm - settlement_mm)
    knots_m = np.arange(0, RIDE_M + 900, 900)  # the train gains or loses speed steadily between these
    at_knots_m_s = log_uniform(SPEEDS_M_S, len(knots_m), rng)
    speed_m_s = np.sqrt(np.interp(position_m, knots_m, at_knots_m_s**2))
    car, (spring, damper) = tb.Vehicle(), rng.normal(1, 0.02, 2)
    car = replace(
        car,
        passengers=rng.uniform(0, 300),
        secondary_stiffness_N_m=spring * car.secondary_stiffness_N_m,
        secondary_damping_N_s_m=damper * car.secondary_damping_N_s_m,
    )
    ride = tb.ride_over(level, speed_m_s, car, rate_hz=200)
    centres_m = np.arange(60, RIDE_M - 60, SAMPLE_STEP_M)
    acceleration = sample_means(ride.position_m, ride.acceleration_m_s2, centres_m)
    return np.c_[
        acceleration, *(np.interp(centres_m, position_m, each) for each in (speed_m_s, settlement_mm))
    ]


def draw_records(rng: np.random.Generator) -> tb.Records:
    """Records of 280 m cut from new rides, in random order, each with its own sensor."""
    rides = [draw_ride(rng) for _ in range(RIDES_PER_DRAW)]
    cut = np.concatenate(
        [np.lib.stride_tricks.sliding_window_view(each, 141, axis=0)[::STRIDE] for each in rides]
    )
    acceleration, speed, settlement_mm = cut[rng.permutation(len(cut))].swapaxes(0, 1)
    noise = log_uniform(NOISE_M_S2, len(cut), rng)[:, None] * rng.normal(size=acceleration.shape)
    signals = {"acceleration": acceleration + noise + rng.normal(0, 0.02, (len(cut), 1)), "speed": speed}
    position_m = np.tile(SAMPLE_STEP_M * np.arange(141.0), (len(cut), 1))
    return tb.Records(("drawn",) * len(cut), position_m, signals, settlement_mm, tb.Vehicle())


def log_error(true: Any, estimate: Any) -> Any:
    """The logarithm of each record's mean squared error: halving a small error counts as much as a large one."""
    ops = keras().ops
    return ops.log(ops.mean((true - estimate) ** 2, axis=(1, 2)) + FLOOR_MM2)


def train_any_track(seed: int = 0, steps: int = STEPS, model: Any = None) -> tb.Network:
    """Train with SOAP, at a rate that falls to nothing along a cosine. The last weights are kept."""
    from trackbed.models.gru_layer import quickened
    from trackbed.models.soap import Soap

    model = build_any_track(seed) if model is None else model
    validation = draw_records(np.random.default_rng([seed, 1]))
    scope = replace(Scope.of(validation), speeds_m_s=ANSWERS_FOR_M_S)
    network = tb.Network(model, INPUTS, 0.0, np.zeros(3), np.ones(3), pd.DataFrame(), scope)
    rate = keras().optimizers.schedules.CosineDecay(
        0.0, steps - WARM_UP_STEPS, 0.01, warmup_target=RATE, warmup_steps=WARM_UP_STEPS
    )
    twin, rng, history, started_s = quickened(model), np.random.default_rng([seed, 0]), [], process_time()
    twin.compile(Soap(rate, global_clipnorm=1.0), log_error, jit_compile=False)
    rounds: Iterable[int] = bar(range(STEPS_PER_DRAW, steps + 1, STEPS_PER_DRAW), "Any track")
    for step in rounds:
        records = draw_records(rng)
        x, y = network.encode(records), records.settlement_mm[..., None].astype(np.float32)
        for first in range(0, STEPS_PER_DRAW * BATCH, BATCH):
            twin.train_on_batch(x[first : first + BATCH], y[first : first + BATCH])
        if step % 500 == 0:
            train_mm2, validation_mm2 = (
                np.mean((network.predict(each) - each.settlement_mm) ** 2) for each in (records, validation)
            )
            unexplained = validation_mm2 / validation.settlement_mm.var()
            history.append([step, train_mm2, validation_mm2, unexplained, process_time() - started_s])
    return replace(network, history=pd.DataFrame(history, columns=HISTORY))
