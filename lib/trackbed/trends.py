"""Read one site's sizes over the years: stable, growing or seasonal, and when it was repaired."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trackbed.records import Floats

LEAST_RUNS, LEAST_YEARS = 3, 0.5
LEAST_CHANGE_MM, LEAST_RATE = 0.35, 0.05  # less than this in all, or in a year, is no growth to an engineer
STABLE_RATE = 0.35  # a site is stable only if its rate is known to within this many mm a year
REPAIR_SHARE, REPAIR_MM = 0.25, 0.6  # the least that a repair takes out
WINTERS_DIFFER = 0.2
PENALTY = 5.0  # for each parameter, in twice the log likelihood
# Humps of a season: when in the year it peaks, and for how much of the year it lasts.
PEAKS, WIDTHS = (each.ravel()[:, None] for each in np.meshgrid(np.arange(36) / 36, [0.3, 0.4, 0.5, 0.7, 1.0]))


@dataclass(frozen=True)
class Trend:
    """A verdict. The line through the runs since any repair has `rate`, and `size_mm` at the last run."""

    name: str
    rate: float = np.nan
    error: float = np.nan  # one standard error of the rate
    size_mm: float = np.nan
    repair: int | None = None  # the first run after the last repair
    swing_mm: float = np.nan


def judge(years: Floats, size_mm: Floats, covariance: Floats, can_freeze: bool) -> Trend:
    """`years` are calendar years with their fraction, and `size_mm` is positive the way that the site points.

    `can_freeze` is false for a dip, since frost lifts the ground.
    """
    count = len(years)
    if count < 2:
        return Trend("undetermined")
    noise_mm = float(np.sqrt(np.median(np.diag(covariance))))
    spread = np.sqrt(abs(np.diag(covariance)[:, None] + np.diag(covariance) - 2 * covariance))
    change = size_mm - size_mm[:, None]  # from the run of the row to that of the column
    clear = np.triu(abs(change) > np.maximum(REPAIR_MM, 4.5 * spread))
    rises, falls = (clear & (change > 0)).any(), (clear & (change < 0)).any()
    wintry = _is_wintry(years, size_mm)
    # From one winter to the next, a milder frost can look like a small repair.
    least_mm = abs(size_mm) * np.where(can_freeze and _in_winter(years).all(), 2 * REPAIR_SHARE, REPAIR_SHARE)
    repairs = [k for k in range(1, count) if clear[k - 1, k] and -change[k - 1, k] > least_mm[k - 1]]

    if falls and count >= 4 and np.ptp(years) >= LEAST_YEARS:
        cost, season = _seasonal(years, size_mm, covariance)
        rival = sum(
            _line(years[a:b], size_mm[a:b], covariance[a:b, a:b])[3] + PENALTY * (3 if a else 2)
            for a, b in pairwise([0, *repairs, count])
        )
        cost += 0 if wintry and can_freeze else 2 * PENALTY  # other seasons are rarer than repairs
        if (rises and cost < rival) or (wintry and (can_freeze or len(_spells(size_mm)) > 1)):
            return season
    if falls and wintry and can_freeze:  # a thaw or a repair: only another winter can tell
        return Trend("undetermined")

    used = np.arange(count)
    if repairs and count >= 5:  # one odd run, with the rest in line, is a fault of that run
        for k in {repairs[0] - 1, repairs[0]} - {0, count - 1}:
            rest = np.delete(used, k)
            returns = abs(change[k - 1, k + 1]) < min(abs(change[k - 1, k]), abs(change[k, k + 1]))
            if returns and _line(years[rest], size_mm[rest], covariance[np.ix_(rest, rest)])[2] < 2.5:
                used, repairs = rest, []
                break
    repair = repairs[-1] if repairs else None
    used = used[repair:]
    if len(used) < 2 or not np.ptp(years[used]):
        return Trend("undetermined", repair=repair)
    (_, rate), error, misfit, _ = _line(years[used], size_mm[used], covariance[np.ix_(used, used)])
    span, scattered = np.ptp(years[used]), error * np.sqrt(max(misfit, 1))
    if count < LEAST_RUNS or np.ptp(years) < LEAST_YEARS or span < LEAST_YEARS / 2:
        name = "undetermined"
    elif _grows(rate, max(error, scattered * 2 / 3), span):
        # A rise into one winter may be frost, unless it has been steady for most of a year.
        frost = (
            wintry and can_freeze and repair is None and not (misfit < 2 and len(used) >= 6 and span > 0.75)
        )
        name = "undetermined" if frost and span < 1.5 else "growing"
    else:
        unsure = scattered > STABLE_RATE or (misfit > 9 and np.ptp(size_mm[used]) > max(1, 6 * noise_mm))
        suspect = rate > 2 * scattered and rate * span > 1.5 * LEAST_CHANGE_MM
        suspect |= size_mm[-1] - size_mm[used[0]] > max(
            1, 0.4 * abs(size_mm[used[0]]), 6 * min(noise_mm, 0.3)
        )
        name = "undetermined" if unsure or suspect else "stable"
    now_mm = size_mm[used].mean() + rate * (years[-1] - years[used].mean())
    return Trend(name, rate, scattered, now_mm, repair)


def _grows(rate: float, error: float, span: float) -> bool:
    return rate > max(3 * error, LEAST_RATE, LEAST_CHANGE_MM / span)


def _line(years: Floats, size_mm: Floats, covariance: Floats) -> tuple[Floats, float, float, float]:
    """Generalised least squares: (last size, rate), the rate's error, the mean squared misfit, and -2 log L."""
    weight, design = np.linalg.inv(covariance), np.c_[np.ones(len(years)), years - years[-1]]
    doubt = np.linalg.inv(design.T @ weight @ design + 1e-9 * np.eye(2))
    fit = doubt @ design.T @ weight @ size_mm
    left = size_mm - design @ fit
    squares = left @ weight @ left
    cost = squares + np.log(np.diag(covariance)).sum()
    return fit, np.sqrt(doubt[1, 1]), squares / max(len(years) - 2, 1), cost


def _seasonal(years: Floats, size_mm: Floats, covariance: Floats) -> tuple[float, Trend]:
    """The best hump that returns each year, on a base that may creep: its cost, and its verdict."""
    away = abs((years - PEAKS + 0.5) % 1 - 0.5) / WIDTHS
    humps = np.where(away < 0.5, np.cos(np.pi * away) ** 2, 0)
    span = np.ptp(years)
    design = np.stack(np.broadcast_arrays(1.0, (years - years[-1]) * (span > 1.2), humps), axis=-1)
    variance = np.diag(covariance) + 0 * humps
    for _ in range(3):  # no two winters are alike, so a run on the hump counts for less
        weighed = (design / variance[..., None]).swapaxes(1, 2)
        doubt = np.linalg.inv(weighed @ design + 1e-6 * np.eye(3))
        fit = (doubt @ (weighed @ size_mm)[..., None])[..., 0]
        swing = fit[:, 2:] * humps
        variance = np.diag(covariance) + WINTERS_DIFFER**2 * abs(swing) * abs(swing).max(
            axis=1, keepdims=True
        )
    squares = ((size_mm - (design @ fit[..., None])[..., 0]) ** 2 / variance).sum(axis=1)
    # A hump counts only if the runs see both its top and its foot.
    costs = np.where(
        (fit[:, 2] > 0) & (np.ptp(humps, axis=1) > 0.4), squares + np.log(variance).sum(axis=1), np.inf
    )
    best = costs.argmin()
    rate, error = fit[best, 1], np.sqrt(doubt[best, 1, 1] * max(squares[best] / max(len(years) - 4, 1), 1))
    swing_mm = float(np.ptp(size_mm - rate * (years - years[-1])))
    if span <= 1.2:
        return costs[best] + 3 * PENALTY, Trend("seasonal", swing_mm=swing_mm)
    name = "growing" if _grows(rate, 1.5 * error, span) and rate * span > swing_mm / 4 else "seasonal"
    return costs[best] + 4 * PENALTY, Trend(name, rate, error, fit[best, 0] + swing_mm, None, swing_mm)


def _spells(size_mm: Floats) -> np.ndarray:
    """The runs at which each spell of large size starts."""
    return np.flatnonzero(np.diff((size_mm > size_mm.min() + np.ptp(size_mm) / 2).astype(int), prepend=0) > 0)


def _in_winter(years: Floats) -> np.ndarray:
    return (years + 2 / 12) % 1 <= 0.5  # November to April


def _is_wintry(years: Floats, size_mm: Floats) -> bool:
    """Whether the site is large only from November to April, and never small in the depth of a winter."""
    month = ((years + 0.5) % 1 - 0.5) * 12  # from the new year
    share = (size_mm - size_mm.min()) / max(np.ptp(size_mm), 1e-9)
    large, small = month[share > 0.5], month[share < 0.2]
    if not len(large) or not _in_winter(large / 12).all():
        return False
    return not ((small > min(large.min(), 0.7) - 0.1) & (small < max(large.max(), 2) + 0.1)).any()
