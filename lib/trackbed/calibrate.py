"""Level from a car that nobody has modelled: learn from one measured stretch (Paper B, Section 3.2.4)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import fft, ndimage, signal
from threadpoolctl import threadpool_limits

from trackbed import filters
from trackbed.calibration import regression
from trackbed.calibration.channels import SPACING_M, Trace
from trackbed.errors import InputError
from trackbed.metrics import r2
from trackbed.records import Floats, Level, Ride, chainage
from trackbed.results import Result
from trackbed.unjudged import GAP, JUDGED, TOO_FAST, TOO_SLOW, describe, stretches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHORTEST_M, LONGEST_M = 200.0, 30e3  # of common track: the least needed, and the most used
MOST_OFFSET_M = 60.0
LEAST_R2 = 0.2
WAVEBANDS_M = {"D1, 3-25 m": (3, 25), "D2, 25-70 m": (25, 70), "D3, 70-150 m": (70, 150)}
Z_90 = 1.645


@dataclass(frozen=True, eq=False, repr=False)
class PredictedLevel(Result):
    """The level along a ride with a 90 % band (`table`), and the stretches `unjudged`."""

    table: pd.DataFrame
    unjudged: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def level(self) -> Level:
        """The same level as a record, ready for `identify`."""
        history = ("predicted from car-body acceleration",)
        return Level(self.table["position_m"].to_numpy(), self.table["level_mm"].to_numpy(), history)

    def summary(self) -> list[str]:
        """The extent, how far to trust it, and what could not be judged."""
        ends = " to ".join(map(chainage, self.table["position_m"].iloc[[0, -1]]))
        return [f"Predicted level, {ends}.", *self.notes, *describe(self.unjudged)]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The level and its band."""
        from trackbed.plots.rides import predicted

        return predicted(self.table, self.unjudged, ax)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """A learnt car. `table` has its held-out score in each waveband, and `held_out` the level behind it.

    `offset_m` is the level's chainage less the ride's. `speeds_m_s` is the range that `predict` answers for.
    """

    table: pd.DataFrame
    held_out: pd.DataFrame
    offset_m: float
    speeds_m_s: tuple[float, float]
    error_by_speed: pd.DataFrame
    notes: tuple[str, ...]
    _fit: regression.Fit
    _usual_m_s: float
    _scales: Floats
    _mean_mm: float
    _way: int

    @property
    def filter_length_m(self) -> float:
        """The span of lags that holds 99 % of the filters' energy."""
        energy = np.cumsum(np.sum(self._fit.weights.reshape(-1, len(regression.LAGS_M)) ** 2, axis=0))
        return float(np.ptp(np.interp([0.005, 0.995], energy / energy[-1], regression.LAGS_M)))

    def summary(self) -> list[str]:
        """What it learnt from, and how well it did on track that it had not seen."""
        learnt, speed = self.held_out["position_m"], 3.6 * self.held_out["speed_m_s"]
        return [
            f"Calibration, {chainage(learnt.min())} to {chainage(learnt.max())}, at {speed.min():.0f} to "
            f"{speed.max():.0f} km/h. The level's chainage is the ride's {self.offset_m:+.1f} m.",
            self._scores(),
            f"It answers from {3.6 * self.speeds_m_s[0]:.0f} to {3.6 * self.speeds_m_s[1]:.0f} km/h.",
            *self.notes,
        ]

    def _scores(self) -> str:
        scores = self.table.set_index("waveband")["r2"]
        said = [
            f"{name}: {'too little to judge' if np.isnan(r) else f'{r:.2f}'}" for name, r in scores.items()
        ]
        return f"Held-out R^2 of the calibration. {'; '.join(said)}."

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The measured level, and what was predicted for each fifth from the other four."""
        from trackbed.plots.rides import held_out

        return held_out(self.held_out, ax)

    def predict(self, ride: Ride) -> PredictedLevel:
        """The level under a ride of the same car and sensor, on the chainage of the level that was learnt."""
        trace = Trace.of(ride)
        speed, (slowest, fastest) = trace.speed_m_s, self.speeds_m_s
        reasons = np.select(
            [~trace.known, speed < slowest, speed > fastest], [GAP, TOO_SLOW, TOO_FAST], JUDGED
        )
        if not (judged := reasons == JUDGED).any():
            raise InputError(
                f"The ride is never within the {3.6 * slowest:.0f} to {3.6 * fastest:.0f} km/h that this "
                "calibration answers for. Check the unit of speed, or calibrate on a ride at these speeds."
            )
        channels = trace.channels(self._usual_m_s) / self._scales
        level = regression.apply(self._fit.weights, channels)
        gain = np.median(np.abs(level[judged])) / np.median(
            np.abs(self.held_out["predicted_mm"] - self._mean_mm)
        )
        if not 1 / 7 < gain < 7:
            raise InputError(
                f"This ride gives a level {gain:.2g} times the size of the one learnt. Give the "
                "acceleration in the same unit and from the same sensor, or calibrate again."
            )

        half = Z_90 * self._error_mm(trace, channels)
        # Every 0.25 m, as inspection records are.
        level, half = signal.resample_poly(level, 2, 1) + self._mean_mm, np.repeat(half, 2)
        position_m = trace.way * (trace.travel_m[0] + np.arange(len(level)) * SPACING_M / 2) + self.offset_m
        values, reasons = np.c_[position_m, level, level - half, level + half], np.repeat(reasons, 2)
        values[reasons != JUDGED, 1:] = np.nan
        first, last = 2 * np.flatnonzero(trace.known)[[0, -1]]
        part = slice(first, last + 1)
        table = pd.DataFrame(
            values[part][:: trace.way], columns=["position_m", "level_mm", "lower_mm", "upper_mm"]
        )
        notes = [self._scores(), *self.notes]
        if trace.way != self._way:
            notes.append(
                "The ride runs the other way from the one learnt: the car must face the way it travels."
            )
        return PredictedLevel(table, stretches(position_m[part], reasons[part]), tuple(notes))

    def _error_mm(self, trace: Trace, channels: Floats) -> Floats:
        """What was held out at each speed, or more where the weights are in doubt, as at a new speed."""
        error = np.interp(trace.speed_m_s, *self.error_by_speed[["speed_m_s", "error_mm"]].to_numpy().T)
        rng, root = np.random.default_rng(0), np.linalg.cholesky(self._fit.covariance)
        doubt = sum(regression.apply(root @ rng.normal(size=len(root)), channels) ** 2 for _ in range(8)) / 8
        variance = np.maximum(
            error**2, error**2 / 2 + ndimage.uniform_filter1d(doubt, round(100 / SPACING_M))
        )
        # The weights' doubt leaves out the model's own, which grows past the fastest speed learnt.
        variance *= np.maximum(trace.speed_m_s / self.held_out["speed_m_s"].max(), 1) ** 3
        # Near a gap or an end, the filters are short of input.
        inside_m = ndimage.distance_transform_cdt(trace.known) * SPACING_M
        return np.sqrt(variance + self.held_out["level_mm"].var() * np.exp(-inside_m / 5) / 2)


@threadpool_limits.wrap(1, "blas")  # on matrices this small, threads only get in each other's way
def calibrate(ride: Ride, level: Level) -> Calibration:
    """Learn how a car's acceleration follows from the level, on the stretch that both records cover.

    The sensor's gain, sign and place in the car need not be known, and the two chainages may differ by up to
    60 m. The result predicts the level in the form that it was given, whether a chord or a waveband.
    """
    trace, level = Trace.of(ride), _near(level, ride)
    car = _learn(trace, level, ())
    # A survey holds hills that no car can feel. If they spoil the fit, learn the waveband that matters.
    kept = filters.waveband(level)
    if (car is None or car.table["r2"][0] < 0.5) and np.nanvar(kept.level_mm) < 0.7 * np.nanvar(
        level.level_mm
    ):
        note = (
            "The level is unfiltered, and its longest waves cannot be felt, so it was brought to 1.5-120 m."
        )
        car = _learn(trace, kept, (note,))
    if car is None:
        raise InputError(
            "The acceleration does not explain this level on track held out. Check that both are vertical, "
            f"of the same track, and on chainages within {MOST_OFFSET_M:.0f} m of each other."
        )
    return car


def _learn(trace: Trace, level: Level, notes: tuple[str, ...]) -> Calibration | None:
    """A calibration, or None if it explains too little to be of use."""
    usual_m_s = float(np.quantile(trace.speed_m_s[trace.known], 0.9))
    channels = trace.channels(usual_m_s)
    # A slow car feels little, and dividing by its speed magnifies the sensor's noise.
    trust = trace.known / (1 + (0.5 * usual_m_s / trace.speed_m_s.clip(0.1)) ** 4)

    def level_at(offset_m: float) -> Floats:
        return np.interp(
            trace.way * trace.travel_m + offset_m, level.position_m, level.level_mm, np.nan, np.nan
        )

    # Near a gap or an end the filters lack input, so those rows teach nothing.
    clear = ndimage.binary_erosion(trace.known, iterations=round(20 / SPACING_M))
    if (common_m := np.sum(trace.known & np.isfinite(level_at(0))) * SPACING_M) < SHORTEST_M:
        raise _too_little(common_m)
    offset_m = trace.way * _lag_m(channels[2] * trust, level_at(0))
    target = level_at(offset_m)
    rows = np.flatnonzero(clear & np.isfinite(target))
    if len(rows) * SPACING_M < SHORTEST_M / 2 or np.ptp(target[rows]) == 0:
        raise _too_little(len(rows) * SPACING_M * bool(len(rows) and np.ptp(target[rows])))
    if len(rows) * SPACING_M > LONGEST_M:
        rows = rows[: round(LONGEST_M / SPACING_M)]
        notes += (f"It learnt from the first {LONGEST_M / 1000:.0f} km that the records share.",)

    scales = np.sqrt(np.average(channels[:, rows] ** 2, axis=1, weights=trust[rows]))[:, None]
    mean_mm, speed = float(target[rows].mean()), trace.speed_m_s[rows]
    fit = regression.fit(channels / scales, rows, target[rows] - mean_mm, trust[rows])
    held_out = pd.DataFrame({
        "position_m": trace.way * trace.travel_m[rows] + offset_m, "speed_m_s": speed,
        "level_mm": target[rows], "predicted_mm": fit.held_out + mean_mm,
    })[:: trace.way].reset_index(drop=True)  # fmt: skip

    by_speed = _error_by_speed(held_out)
    useful = by_speed[by_speed["r2"] > LEAST_R2]
    if useful.empty or np.average(by_speed["r2"].clip(0), weights=by_speed["speed_m_s"]) < LEAST_R2:
        return None
    # The wider the speeds learnt, the further beyond them the filters hold.
    slowest, fastest = useful["slowest_m_s"].iloc[0], speed.max()
    reach = np.clip(fastest / slowest, 1.15, 1.5)
    slowest /= reach**0.5 if useful.index[0] == 0 else 1
    table = _scores(held_out[held_out["speed_m_s"] >= slowest])
    speeds = (float(slowest), float(fastest * reach))
    return Calibration(
        table, held_out, offset_m, speeds, by_speed, notes, fit, usual_m_s, scales, mean_mm, trace.way
    )


def _too_little(common_m: float) -> InputError:
    return InputError(
        f"The ride and the level share {common_m:,.0f} m of usable track, and {SHORTEST_M:.0f} m are needed. "
        "Check that both are on one chainage, in metres, and that neither is a dead channel."
    )


def _near(level: Level, ride: Ride) -> Level:
    """The part of the level that is near the ride, at even steps."""
    if not isinstance(level, Level):
        raise InputError(f"This needs a Level, not a {type(level).__name__}. `read_level` reads a file.")
    near = np.abs(level.position_m - ride.position_m[[0, -1]].mean()) < np.ptp(ride.position_m) / 2 + 200
    if np.isfinite(level.level_mm[near]).sum() < 20:
        raise _too_little(0)
    return filters.resample(Level(level.position_m[near], level.level_mm[near]))


def _lag_m(height: Floats, level_mm: Floats) -> float:
    """How far ahead in travel the level shows what the body felt.

    Each wave of 6-70 m gets an equal vote. Two bogies give two echoes of either sign, so we take the middle
    of the echoes' energy rather than the highest peak.
    """
    pair = np.nan_to_num([height, level_mm - np.nanmean(level_mm)]) * np.isfinite(level_mm)
    size = fft.next_fast_len(len(height) + 1000, real=True)
    cycles, (felt, measured) = fft.rfftfreq(size, SPACING_M), fft.rfft(pair, size)
    cross = felt.conj() * measured * ((cycles > 1 / 70) & (cycles < 1 / 6))
    cross /= ndimage.uniform_filter1d(np.abs(cross), size // 100) + 1e-9 * np.abs(cross).max() + 1e-300
    lags = np.arange(-round(MOST_OFFSET_M / SPACING_M) - 40, round(MOST_OFFSET_M / SPACING_M) + 41)
    energy = np.abs(fft.ifft(cross, size)) ** 2
    return float(lags[np.argmax(ndimage.gaussian_filter1d(energy[lags], 10 / SPACING_M))] * SPACING_M)


def _error_by_speed(held_out: pd.DataFrame) -> pd.DataFrame:
    """The held-out error in up to eight equal parts of the track, slowest first."""
    count = int(np.clip(len(held_out) * SPACING_M // 300, 1, 8)) if held_out["speed_m_s"].std() > 0.5 else 1
    speed, error = (
        held_out["speed_m_s"].to_numpy(),
        (held_out["predicted_mm"] - held_out["level_mm"]).to_numpy(),
    )
    parts = np.array_split(np.argsort(speed), count)
    return pd.DataFrame({
        "slowest_m_s": [speed[part].min() for part in parts],
        "speed_m_s": [speed[part].mean() for part in parts],
        "error_mm": [np.quantile(np.abs(error[part]), 0.9) / Z_90 for part in parts],
        "r2": [1 - np.mean(error[part] ** 2) / held_out["level_mm"].var() for part in parts],
    })  # fmt: skip


def _scores(held_out: pd.DataFrame) -> pd.DataFrame:
    """R^2 over all waves and in each waveband. A band with under 0.5 % of the level's variance gets NaN."""
    pair = [Level(held_out["position_m"], held_out[name]) for name in ("level_mm", "predicted_mm")]
    rows = []
    for name, band in {"all waves": None, **WAVEBANDS_M}.items():
        true, guess = (each if band is None else filters.waveband(each, *band[::-1]) for each in pair)
        true_mm, guess_mm = (
            each.level_mm[np.isfinite(true.level_mm + guess.level_mm)] for each in (true, guess)
        )
        share = true_mm.var() / pair[0].level_mm.var()
        score = float(r2(true_mm, guess_mm)) if share > 0.005 else np.nan
        rows.append((name, score, true_mm.std(), np.sqrt(np.mean((true_mm - guess_mm) ** 2))))
    return pd.DataFrame(rows, columns=["waveband", "r2", "level_rms_mm", "error_rms_mm"])
