"""Make one place's sizes into its row of the table: the trend, how far it has moved, and when it reaches a limit."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trackbed.field.evolution.places import Place
from trackbed.field.evolution.seasons import in_winter, is_wintry
from trackbed.field.evolution.trends import LEAST_RUNS, NEARLY_STRAIGHT, History, Trend, judge
from trackbed.field.settlement.profile import Z_95
from trackbed.records import Floats
from trackbed.simulator.deformations import YEAR

REPEATS = 0.01  # the share of a site's amplitude to which it repeats, at best
CLEAR_CHANGE = 3.5  # standard errors; with less, and no trend, a place that no run shows is left out
SUDDEN_LIFT = 0.7  # of a site's range, between two runs: no ground rises so, but a tamping machine lifts it
FURTHEST_YEARS = 100.0


@dataclass(frozen=True, eq=False)
class Site:
    """A `row` of the table, and the site's history, with NaN for the runs that could not judge it."""

    row: dict[str, Any]
    amplitude_mm: Floats
    change_mm: Floats


def follow(place: Place, dates: pd.DatetimeIndex, years: Floats, limit_mm: float | None) -> Site | None:
    """The site at a place; or None, if no run shows it and its change is not borne out."""
    seen = np.isfinite(place.size_mm)
    if not seen.any():
        return None
    change_mm = place.size_mm - place.size_mm[seen.argmax()]
    base_mm, sign, history, trend = _oriented(place, years)
    amplitude_mm, dates = place.share * place.size_mm + base_mm, dates[seen]

    growth_mm, error_mm = trend.since.change() if trend.since else (np.nan, np.nan)
    if trend.name == "growing" and trend.swing_mm > 0:  # the season of the first or last run must not count
        growth_mm, error_mm = trend.rate * history.span_years, trend.error * history.span_years
    borne_out = trend.name in ("growing", "seasonal") or abs(growth_mm) > CLEAR_CHANGE * error_mm
    if place.base_mm is None and not (borne_out or history.clear_change_mm.any()):
        return None
    moved_mm = sign * growth_mm / place.share
    half_mm = Z_95 * np.hypot(error_mm / place.share, place.size_error * moved_mm)
    # A summer's run says nothing of a seasonal site.
    latest_mm = history.size_mm.max() if trend.swing_mm > 0 else history.size_mm[-1]
    over = limit_mm is not None and abs(latest_mm) >= limit_mm
    centre_m, length_m = place.shape["centre_m"], place.shape["length_m"]
    row = {
        "centre_m": centre_m,
        "start_m": centre_m - length_m / 2,
        "end_m": centre_m + length_m / 2,
        "shape": "step" if place.shape["kind"] != "heave" else "dip" if sign * place.share < 0 else "heave",
        "seen_in": "a run" if base_mm == place.base_mm else "the change",
        "trend": trend.name,
        "change_mm": moved_mm,
        "change_lower_mm": moved_mm - half_mm,
        "change_upper_mm": moved_mm + half_mm,
        "amplitude_mm": sign * latest_mm,
        "peak_m": place.peak_m,
        "rate_mm_per_year": sign * trend.rate,
        "rate_error_mm_per_year": trend.error,
        "speeding_up": trend.speeding_up,
        "swing_mm": trend.swing_mm,
        "runs": len(dates),
        "over_limit": over,
    }
    if trend.repair is not None:
        row |= {"repaired_after": dates[trend.repair - 1], "repaired_on": dates[trend.repair]}
    if limit_mm is not None and (over or trend.name == "growing"):
        due = _passed(history, dates, limit_mm) if over else _forecast(trend, dates[-1], limit_mm)
        row |= dict(zip(["limit_earliest_on", "reaches_limit_on", "limit_latest_on"], due, strict=True))
    return Site(row, amplitude_mm, change_mm)


class _Reading(NamedTuple):
    """One way to read a place: the base of its amplitude, the way that it points, and what follows from those."""

    base_mm: float
    sign: float
    history: History
    trend: Trend


def _read(place: Place, years: Floats, base_mm: float, sign: float) -> _Reading:
    seen = np.isfinite(place.size_mm)
    size_mm = sign * (place.share * place.size_mm[seen] + base_mm)
    covariance = place.share**2 * place.covariance[np.ix_(seen, seen)] + np.diag(REPEATS * size_mm) ** 2
    history = History(years[seen], size_mm, covariance)
    return _Reading(base_mm, sign, history, judge(history, sign > 0 or place.shape["kind"] != "heave"))


def _oriented(place: Place, years: Floats) -> _Reading:
    """The reading that fits. A change alone does not say whether a dip grew, a heave thawed or a dip was lifted."""
    seen = np.isfinite(place.size_mm)
    moved_mm, up = place.share * place.size_mm[seen], np.sign(place.share)
    sinking = _read(place, years, -moved_mm[0], -up)
    if place.base_mm is not None:
        amplitude_mm = moved_mm + place.base_mm
        shown = _read(place, years, place.base_mm, np.sign(amplitude_mm[abs(amplitude_mm).argmax()]))
        if shown.sign != up or place.shape["kind"] != "heave" or sinking.trend.name != "growing":
            return shown
        # Ground can sink under an old heave, or under a crest of the design that looks like one.
        if shown.trend.name == "seasonal":
            return _under_frost(shown, sinking)
        if place.may_be_curve:
            return sinking
        is_steady = sinking.history.line.reduced_chi_square < NEARLY_STRAIGHT
        return _read(place, years, place.base_mm, -up) if is_steady else shown

    lowest_mm = moved_mm[np.argmin(up * moved_mm) if len(moved_mm) > LEAST_RUNS else 0]
    rising = _read(place, years, -lowest_mm, up)
    is_crooked = sinking.history.line.reduced_chi_square > NEARLY_STRAIGHT
    if rising.trend.name == "seasonal" and is_crooked and _is_frost(rising):
        return _under_frost(rising, sinking)
    has_sunk = sinking.history.size_mm.max() > -sinking.history.size_mm.min()
    is_lifted = np.diff(rising.history.size_mm, prepend=np.inf).max() > SUDDEN_LIFT * np.ptp(moved_mm)
    if place.shape["kind"] == "heave" and is_lifted:
        repaired = _read(place, years, -moved_mm.max(), -1)
        may_be_frost = in_winter(years[seen][-1]) and repaired.trend.name != "growing" and not has_sunk
        if repaired.trend.repair is not None and not may_be_frost:
            return repaired
    if has_sunk:
        return sinking
    return _read(place, years, -moved_mm[0], up)


def _is_frost(rising: _Reading) -> bool:
    """Whether a yearly hump comes in winter, once any creep of its base is taken out."""
    years, size_mm = rising.history.years, rising.history.size_mm
    return is_wintry(years, size_mm - np.nan_to_num(rising.trend.rate) * years)


def _under_frost(seasonal: _Reading, sinking: _Reading) -> _Reading:
    """A seasonal heave is a growing dip, if the ground that it stands on clearly sinks."""
    trend, span_years = seasonal.trend, seasonal.history.span_years
    if not (-trend.rate > CLEAR_CHANGE * trend.error and -trend.rate * span_years > trend.swing_mm / 2):
        return seasonal
    history = sinking.history
    growing = replace(trend, name="growing", rate=-trend.rate, size_mm=history.size_mm.max(), since=history)
    return sinking._replace(trend=growing)


def _passed(history: History, dates: pd.DatetimeIndex, limit_mm: float) -> list[pd.Timestamp]:
    """The run before the latest spell over the limit, and twice the first run in it."""
    over = abs(history.size_mm) >= limit_mm
    first = np.flatnonzero(over & ~np.r_[False, over[:-1]])[-1]
    return [dates[first - 1] if first else pd.NaT, dates[first], dates[first]]


def _forecast(trend: Trend, latest: pd.Timestamp, limit_mm: float) -> list[pd.Timestamp]:
    """When the limit is reached: if the site goes on speeding up, at its rate, and at its slowest rate."""
    left_mm = max(limit_mm - trend.size_mm, 0)
    latest_rate, gain = trend.since.speeding() if trend.since and np.isnan(trend.swing_mm) else (0, 0)
    fastest = max(trend.rate + Z_95 * trend.error, latest_rate)
    earliest = 2 * left_mm / (fastest + np.sqrt(fastest**2 + 2 * gain * left_mm))
    slowest = min(trend.rate - Z_95 * trend.error, trend.since.line.rate if trend.since else np.inf)
    years = earliest, left_mm / trend.rate, left_mm / max(slowest, 1e-9)
    return [(latest + each * YEAR).ceil("D") if each < FURTHEST_YEARS else pd.NaT for each in years]
