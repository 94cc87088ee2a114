"""Learn a car that nobody has modelled from one measured stretch (after Paper B, section 3.2.4)."""

import numpy as np
import pandas as pd
from scipy import fft, ndimage
from threadpoolctl import threadpool_limits

from trackbed import filters
from trackbed.channel import COARSEST_M, is_unfiltered
from trackbed.errors import InputError
from trackbed.field.calibration import regression
from trackbed.field.calibration.learnt_car import Z_90, Calibration
from trackbed.field.calibration.trace import CELL_M, Trace
from trackbed.metrics import r2
from trackbed.records import Floats, Level, Ride

LEAST_COMMON_M = 200.0  # five folds of 40 m, the length of the filters' core
MOST_COMMON_M = 30e3  # more track no longer improves the filters
MOST_OFFSET_M = 60.0  # between the two chainages: three cars
ECHOES_M = 20.0  # a car feels a wave from its first wheel to its last, over about this length
LAG_WAVES_M = (6.0, 70.0)  # what both a car body and any channel hold
LEAST_R2 = 0.2  # a calibration that explains less is of no use
GOOD_R2 = 0.5  # below this, the long waves of a survey may be to blame
USUAL_QUANTILE = 0.9  # of the speed: the line speed, whatever the stops
SPEED_REACH = (1.15, 1.5)  # how far past its fastest speed a calibration answers, at least and at most
SPEED_PART_M, MOST_SPEED_PARTS = 300.0, 8  # the error at a speed needs a few long waves to be measured on
STEADY_M_S = 0.5  # a speed that varies by less is one speed
FAINTEST_BAND = 0.005  # of the level's variance; a band with less is one that the level lacks
WAVEBANDS_M = {"D1, 3-25 m": (3, 25), "D2, 25-70 m": (25, 70), "D3, 70-150 m": (70, 150)}  # EN 13848


@threadpool_limits.wrap(1, "blas")  # on matrices this small, threads only get in each other's way
def calibrate(ride: Ride, level: Level) -> Calibration:
    """Learn how a car's acceleration follows from the level, on the track that both records cover.

    The sensor's gain, sign and place in the car need not be known, and gravity may be left in.

    Parameters
    ----------
    ride : Ride
        Of any car.
    level : Level
        At least 200 m of the same track, of which the first 30 km are used, on a chainage within 60 m of the
        ride's. It may be a chord or any waveband, and is predicted in that form. An unfiltered survey whose long
        waves spoil the fit is brought to 1.5-120 m, and the display says so.

    Returns
    -------
    Calibration
        Its `predict` gives the level under other rides. Its `table` has the held-out `r2`, `level_rms_mm` and
        `error_rms_mm` in each `waveband`.

    Raises
    ------
    InputError
        If the records share too little, or the acceleration does not explain the level.

    Examples
    --------
    >>> import trackbed as tb
    >>> ride, level = tb.simulate_inspection_car()
    >>> bool(tb.calibrate(ride, level.between(2800, 3400)).table["r2"][0] > 0.8)
    True
    """
    trace, level = Trace.of(ride), _near(level, ride)
    car = _learn(trace, level, ())
    # A survey holds hills that no car can feel. If they spoil the fit, learn the waveband that matters.
    if (car is None or car.table["r2"][0] < GOOD_R2) and is_unfiltered(level):
        note = (
            "The level is unfiltered, and its longest waves cannot be felt, so it was brought to 1.5-120 m."
        )
        car = _learn(trace, filters.waveband(level), (note,))
    if car is None:
        raise InputError(
            "The acceleration does not explain this level on track held out. Check that both are vertical, "
            f"of the same track, and on chainages within {MOST_OFFSET_M:.0f} m of each other."
        )
    return car


def _learn(trace: Trace, level: Level, notes: tuple[str, ...]) -> Calibration | None:
    """A calibration, or None if it explains too little to be of use."""
    usual_m_s = float(np.quantile(trace.speed_m_s[trace.known], USUAL_QUANTILE))
    channels = trace.channels(usual_m_s)
    # A slow car feels little, and dividing by its speed magnifies the sensor's noise.
    weight = trace.known / (1 + (0.5 * usual_m_s / trace.speed_m_s.clip(0.1)) ** 4)

    unshifted_mm = _level_under(trace, level, 0)
    if (common_m := np.sum(trace.known & np.isfinite(unshifted_mm)) * CELL_M) < LEAST_COMMON_M:
        raise _too_little(common_m)
    offset_m = trace.direction * _lag_m(channels[2] * weight, unshifted_mm)
    level_mm = _level_under(trace, level, offset_m)
    rows = _usable_rows(trace, level_mm)
    if len(rows) * CELL_M > MOST_COMMON_M:
        rows = rows[: round(MOST_COMMON_M / CELL_M)]
        notes += (f"It learnt from the first {MOST_COMMON_M / 1000:.0f} km that the records share.",)

    scales = np.sqrt(np.average(channels[:, rows] ** 2, axis=1, weights=weight[rows]))[:, None]
    mean_mm = float(level_mm[rows].mean())
    fit = regression.fit(channels / scales, rows, level_mm[rows] - mean_mm, weight[rows])
    columns = {
        "position_m": trace.direction * trace.travel_m[rows] + offset_m,
        "speed_m_s": trace.speed_m_s[rows],
        "level_mm": level_mm[rows],
        "predicted_mm": fit.held_out + mean_mm,
    }
    held_out = pd.DataFrame(columns)[:: trace.direction].reset_index(drop=True)

    by_speed = _error_by_speed(held_out)
    speeds_m_s = _useful_speeds_m_s(by_speed, held_out["speed_m_s"].max())
    if speeds_m_s is None:
        return None
    table = _scores(held_out[held_out["speed_m_s"] >= speeds_m_s[0]])
    return Calibration(
        table,
        held_out,
        offset_m,
        speeds_m_s,
        by_speed,
        notes,
        fit,
        usual_m_s,
        scales,
        mean_mm,
        trace.direction,
    )


def _level_under(trace: Trace, level: Level, offset_m: float) -> Floats:
    position_m = trace.direction * trace.travel_m + offset_m
    return np.interp(position_m, level.position_m, level.level_mm, np.nan, np.nan)


def _usable_rows(trace: Trace, level_mm: Floats) -> np.ndarray:
    """The cells that both records measured. Near a gap or an end the filters lack input, and learn nothing."""
    clear = ndimage.binary_erosion(trace.known, iterations=round(ECHOES_M / CELL_M))
    rows = np.flatnonzero(clear & np.isfinite(level_mm))
    usable_m = len(rows) * CELL_M if len(rows) and np.ptp(level_mm[rows]) else 0
    if usable_m < LEAST_COMMON_M / 2:
        raise _too_little(usable_m)
    return rows


def _useful_speeds_m_s(by_speed: pd.DataFrame, fastest_m_s: float) -> tuple[float, float] | None:
    """The range of speeds to answer for, or None if there is none."""
    useful = by_speed[by_speed["r2"] > LEAST_R2]
    if useful.empty or np.average(by_speed["r2"].clip(0), weights=by_speed["speed_m_s"]) < LEAST_R2:
        return None
    # The wider the speeds learnt, the further beyond them the filters hold.
    slowest_m_s = useful["slowest_m_s"].iloc[0]
    reach = np.clip(fastest_m_s / slowest_m_s, *SPEED_REACH)
    if useful.index[0] == 0:
        slowest_m_s /= reach**0.5
    return float(slowest_m_s), float(fastest_m_s * reach)


def _too_little(common_m: float) -> InputError:
    return InputError(
        f"The ride and the level share {common_m:,.0f} m of usable track, and {LEAST_COMMON_M:.0f} m are needed. "
        "Check that both are on one chainage, in metres, and that neither is a dead channel."
    )


def _near(level: Level, ride: Ride) -> Level:
    """The part of the level that is near the ride, at even steps."""
    if not isinstance(level, Level):
        raise InputError(f"This needs a Level, not a {type(level).__name__}. `read_level` reads a file.")
    from_middle_m = np.abs(level.position_m - ride.position_m[[0, -1]].mean())
    near = from_middle_m < np.ptp(ride.position_m) / 2 + LEAST_COMMON_M
    if np.isfinite(level.level_mm[near]).sum() < LEAST_COMMON_M / COARSEST_M:
        raise _too_little(0)
    return filters.resample(Level(level.position_m[near], level.level_mm[near]))


def _lag_m(height: Floats, level_mm: Floats) -> float:
    """How far ahead in travel the level shows what the body felt, by the phase of their cross-spectrum.

    Each wave gets an equal vote. Two bogies give two echoes of either sign, so we take the middle of the
    echoes' energy rather than the highest peak.
    """
    pair = np.nan_to_num([height, level_mm - np.nanmean(level_mm)]) * np.isfinite(level_mm)
    size = fft.next_fast_len(len(height) + 1000, real=True)  # padded, so that no lag wraps round
    cycles_per_m, (felt, measured) = fft.rfftfreq(size, CELL_M), fft.rfft(pair, size)
    in_band = (cycles_per_m > 1 / LAG_WAVES_M[1]) & (cycles_per_m < 1 / LAG_WAVES_M[0])
    cross = felt.conj() * measured * in_band
    cross /= ndimage.uniform_filter1d(np.abs(cross), size // 100) + 1e-9 * np.abs(cross).max() + 1e-300
    reach = round((MOST_OFFSET_M + ECHOES_M) / CELL_M)
    lags = np.arange(-reach, reach + 1)
    energy = ndimage.gaussian_filter1d(np.abs(fft.ifft(cross, size))[lags] ** 2, ECHOES_M / 2 / CELL_M)
    return float(lags[np.argmax(energy)] * CELL_M)


def _error_by_speed(held_out: pd.DataFrame) -> pd.DataFrame:
    """The held-out error in equal parts of the track, slowest first."""
    count = int(np.clip(len(held_out) * CELL_M // SPEED_PART_M, 1, MOST_SPEED_PARTS))
    speed_m_s = held_out["speed_m_s"].to_numpy()
    error_mm = (held_out["predicted_mm"] - held_out["level_mm"]).to_numpy()
    parts = np.array_split(np.argsort(speed_m_s), count if held_out["speed_m_s"].std() > STEADY_M_S else 1)
    # Each part is held against its own level. Against the whole, a smooth part would look well predicted.
    height_mm = (held_out["level_mm"] - held_out["level_mm"].mean()).to_numpy()
    columns = {
        "slowest_m_s": [speed_m_s[part].min() for part in parts],
        "speed_m_s": [speed_m_s[part].mean() for part in parts],
        "error_mm": [np.quantile(np.abs(error_mm[part]), 0.9) / Z_90 for part in parts],
        "r2": [1 - np.mean(error_mm[part] ** 2) / np.mean(height_mm[part] ** 2) for part in parts],
    }
    return pd.DataFrame(columns)


def _scores(held_out: pd.DataFrame) -> pd.DataFrame:
    """R^2 over all waves and in each waveband. A band that the level lacks gets NaN."""
    pair = [Level(held_out["position_m"], held_out[name]) for name in ("level_mm", "predicted_mm")]
    rows = []
    for name, band in {"all waves": None, **WAVEBANDS_M}.items():
        true, guess = (each if band is None else filters.waveband(each, *band[::-1]) for each in pair)
        true_mm, guess_mm = (
            each.level_mm[np.isfinite(true.level_mm + guess.level_mm)] for each in (true, guess)
        )
        share = true_mm.var() / pair[0].level_mm.var()
        score = float(r2(true_mm, guess_mm)) if share > FAINTEST_BAND else np.nan
        rows.append((name, score, true_mm.std(), np.sqrt(np.mean((true_mm - guess_mm) ** 2))))
    return pd.DataFrame(rows, columns=["waveband", "r2", "level_rms_mm", "error_rms_mm"])
