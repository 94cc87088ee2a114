"""Read one site's sizes over the years: stable, growing or seasonal, and when it was repaired."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from trackbed.field.evolution import seasons
from trackbed.records import Floats

LEAST_RUNS, LEAST_YEARS = 3, 0.5  # less cannot tell a trend from one odd run, or from a season
LEAST_CHANGE_MM, LEAST_RATE = 0.35, 0.05  # less than this in all, or in a year, is no growth to an engineer
GROWTH_ERRORS = 3.0  # standard errors: about one stable site in 700 passes by chance
STABLE_RATE = 0.35  # a site is stable only if its rate is known to within this many mm a year
REPAIR_SHARE, REPAIR_MM = 0.25, 0.6  # the least that a repair takes out
CLEAR_ERRORS = 4.5  # standard errors of a change; high, because every pair of runs is tried
PENALTY = 5.0  # for each parameter, in twice the log likelihood
STRAIGHT, NEARLY_STRAIGHT, CROOKED = 2.0, 2.5, 9.0  # reduced chi-square of a line; pure noise gives 1
CROOKED_ERRORS = 2.5  # standard errors of a reduced chi-square; one straight history in forty has more
SAME_DATE_YEARS = 0.03  # runs within ten days show one state of the ground
SEASON_YEARS = 0.9  # twelve monthly runs; with less, a season cannot be told from a repair
STEADY_RUNS, STEADY_YEARS = 6, 0.75  # a steady rise over this much began before the frost could
TWO_WINTERS_YEARS = 1.5  # a longer record has seen a thaw
NOTABLE_MM = 1.0  # a site that has moved this far is not called stable, whatever its line says


@dataclass(frozen=True)
class Trend:
    """A verdict. The line through the runs since any repair has `rate`, and `size_mm` at the last run."""

    name: str
    rate: float = np.nan  # mm a year
    error: float = np.nan  # one standard error of the rate
    size_mm: float = np.nan
    repair: int | None = None  # the first run after the last repair
    swing_mm: float = np.nan
    since: History | None = None  # the runs that count, if there are two or more
    speeding_up: bool = False  # `rate` is then that of the latest runs


@dataclass(frozen=True)
class StraightLine:
    """A generalised least-squares fit of size against time."""

    rate: float
    error: float  # one standard error of the rate, if the runs scatter no more than they should
    reduced_chi_square: float
    deviance: float  # -2 log likelihood
    size_mm: float  # at the last run

    @property
    def scaled_error(self) -> float:
        """The standard error, enlarged by any scatter beyond that."""
        return self.error * np.sqrt(max(self.reduced_chi_square, 1))


@dataclass(frozen=True)
class History:
    """One site's runs: calendar years with their fraction, and sizes that are positive the way it points."""

    years: Floats
    size_mm: Floats
    covariance: Floats

    def only(self, runs: np.ndarray) -> History:
        """Some of the runs, by number."""
        return History(self.years[runs], self.size_mm[runs], self.covariance[np.ix_(runs, runs)])

    @property
    def span_years(self) -> float:
        return float(np.ptp(self.years))

    @cached_property
    def change_mm(self) -> Floats:
        """From the run of each row to the run of each column."""
        return self.size_mm - self.size_mm[:, None]

    @cached_property
    def clear_change_mm(self) -> Floats:
        """The changes to a later run that stand clear of the noise, and 0 for the others."""
        variance = np.diag(self.covariance)
        error_mm = np.sqrt(abs(variance[:, None] + variance - 2 * self.covariance))
        return np.triu(
            self.change_mm * (abs(self.change_mm) > np.maximum(REPAIR_MM, CLEAR_ERRORS * error_mm))
        )

    @cached_property
    def line(self) -> StraightLine:
        """The straight line through all the runs."""
        precision = np.linalg.inv(self.covariance)
        design = np.c_[np.ones(len(self.years)), self.years - self.years[-1]]
        fit_covariance = np.linalg.inv(design.T @ precision @ design + 1e-9 * np.eye(2))
        fit = fit_covariance @ design.T @ precision @ self.size_mm
        residual_mm = self.size_mm - design @ fit
        chi_square = residual_mm @ precision @ residual_mm
        deviance = chi_square + np.log(np.diag(self.covariance)).sum()
        freedom = max(len(self.years) - 2, 1)
        return StraightLine(fit[1], np.sqrt(fit_covariance[1, 1]), chi_square / freedom, deviance, fit[0])

    def speeding(self) -> tuple[float, float]:
        """By a parabola: the latest rate, and what it may gain in a year. Both are 0 with no hint of a gain."""
        if len(np.unique(self.years.round(1))) <= LEAST_RUNS:
            return 0, 0
        design = np.vander(self.years - self.years[-1], 3) * [0.5, 1, 1]
        weighted = np.linalg.solve(self.covariance, design).T
        fit_covariance = np.linalg.inv(weighted @ design)
        gain, rate, _ = fit_covariance @ weighted @ self.size_mm
        error = np.sqrt(fit_covariance[0, 0])
        return (rate, gain + error) if gain > error else (0, 0)

    @cached_property
    def recent(self) -> History:
        """As many of the latest runs as lie in line, and at least two that are some days apart."""
        count, recent = len(self.years), self
        for first in np.unique(count - np.geomspace(count, 2, 12).round().astype(int)):
            if self.years[-1] - self.years[first] > SAME_DATE_YEARS:
                recent = self.only(np.arange(first, count))
                error = np.sqrt(2 / max(count - first - 2, 1))  # of a reduced chi-square
                if recent.line.reduced_chi_square < 1 + CROOKED_ERRORS * error:
                    break
        return recent

    def change(self) -> tuple[float, float]:
        """From the first run to the last, and its standard error: by the line, if they lie in line."""
        if self.recent.span_years == self.span_years > SAME_DATE_YEARS:
            return self.line.rate * self.span_years, self.line.scaled_error * self.span_years
        first, last = (
            abs(self.years - each) < min(SAME_DATE_YEARS, self.span_years / 10)
            for each in self.years[[0, -1]]
        )
        shares = last / last.sum() - first / first.sum()
        return shares @ self.size_mm, np.sqrt(shares @ self.covariance @ shares)


def judge(history: History, can_freeze: bool) -> Trend:
    """The verdict on a history. `can_freeze` is false for a dip, since frost lifts the ground."""
    years, size_mm = history.years, history.size_mm
    if len(years) < 2:
        return Trend("undetermined")
    repairs = find_repairs(history, can_freeze)
    may_be_frost = can_freeze and seasons.is_wintry(years, size_mm)

    if (history.clear_change_mm < 0).any():
        if season := _season(history, repairs, can_freeze):
            return replace(season, since=history)
        if may_be_frost:  # a thaw or a repair: only another winter can tell
            return Trend("undetermined", since=history)

    runs = np.arange(len(years))
    if repairs and (odd := find_odd_run(history, repairs[0])) is not None:
        runs, repairs = np.delete(runs, odd), []
    repair = repairs[-1] if repairs else None
    since = history.only(runs[repair:])
    if len(since.years) < 2 or not since.span_years:
        return Trend("undetermined", repair=repair)
    name = _name_of_line(history, since, may_be_frost and repair is None)
    line, recent = since.line, since.recent.line
    speeding_up = recent.rate - max(line.rate, 0) > GROWTH_ERRORS * recent.scaled_error
    if speeding_up:
        line = recent
        # One run that has jumped may be a fault of its own, or a frost. But it is also how a failure begins.
        if (
            not may_be_frost
            and history.span_years >= LEAST_YEARS
            and (since.clear_change_mm[:, -1] > 0).any()
        ):
            name = "growing"
    return Trend(
        name, line.rate, line.scaled_error, line.size_mm, repair, since=since, speeding_up=speeding_up
    )


def find_repairs(history: History, can_freeze: bool) -> list[int]:
    """The runs that are clearly, and by a good share, smaller than the one before."""
    # From one winter to the next, a milder frost can look like a small repair.
    winters_only = can_freeze and seasons.in_winter(history.years).all()
    least_mm = abs(history.size_mm[:-1]) * (2 * REPAIR_SHARE if winters_only else REPAIR_SHARE)
    return (np.flatnonzero(-np.diag(history.clear_change_mm, 1) > least_mm) + 1).tolist()


def find_odd_run(history: History, fall: int) -> int | None:
    """The run at or before a `fall` that is a fault of its own, because all the others lie in line."""
    count, change_mm = len(history.years), abs(history.change_mm)
    if count < 5:  # three runs or fewer lie in line too easily
        return None
    for run in {fall - 1, fall} - {0, count - 1}:
        returns = change_mm[run - 1, run + 1] < min(change_mm[run - 1, run], change_mm[run, run + 1])
        if (
            returns
            and history.only(np.delete(np.arange(count), run)).line.reduced_chi_square < NEARLY_STRAIGHT
        ):
            return run
    return None


def _season(history: History, repairs: list[int], can_freeze: bool) -> Trend | None:
    """The verdict, if a yearly hump explains the falls better than repairs do."""
    years, size_mm = history.years, history.size_mm
    if len(years) <= LEAST_RUNS or history.span_years < SEASON_YEARS:
        return None
    hump = seasons.fit_hump(years, size_mm, np.diag(history.covariance))
    wintry = seasons.is_wintry(years, size_mm)
    hump_cost = hump.deviance + PENALTY * (4 if hump.creeps else 3)
    hump_cost += 0 if wintry and can_freeze else 2 * PENALTY  # other seasons are rarer than repairs
    repairs_cost = sum(  # a line has two parameters, and a repair adds its date
        history.only(np.arange(first, stop)).line.deviance + PENALTY * (3 if first else 2)
        for first, stop in pairwise([0, *repairs, len(years)])
    )
    fits_better = (history.clear_change_mm > 0).any() and hump_cost < repairs_cost
    if not (fits_better or (wintry and (can_freeze or seasons.count_spells(size_mm) > 1))):
        return None
    if not hump.creeps:
        return Trend("seasonal", swing_mm=hump.swing_mm)
    # The hump was the best of many, so its error is too small; and the creep must show beside the swing.
    grows = _grows(hump.rate, 1.5 * hump.error, history.span_years)
    name = "growing" if grows and hump.rate * history.span_years > hump.swing_mm / 4 else "seasonal"
    return Trend(name, hump.rate, hump.error, hump.base_mm + hump.swing_mm, None, hump.swing_mm)


def _name_of_line(whole: History, since: History, may_be_frost: bool) -> str:
    """Growing, stable or undetermined, from the runs `since` the last repair."""
    line, span_years = since.line, since.span_years
    if len(whole.years) < LEAST_RUNS or whole.span_years < LEAST_YEARS or span_years < LEAST_YEARS / 2:
        return "undetermined"
    # Growth that is not straight scatters about its line, so only a part of the scatter counts against it.
    if _grows(line.rate, max(line.error, line.scaled_error * 2 / 3), span_years):
        steady = (
            line.reduced_chi_square < STRAIGHT
            and len(since.years) >= STEADY_RUNS
            and span_years > STEADY_YEARS
        )
        return "undetermined" if may_be_frost and not steady and span_years < TWO_WINTERS_YEARS else "growing"
    noise_mm = float(np.sqrt(np.median(np.diag(whole.covariance))))
    return "stable" if _is_stable(since, noise_mm) else "undetermined"


def _grows(rate: float, error: float, span_years: float) -> bool:
    return rate > max(GROWTH_ERRORS * error, LEAST_RATE, LEAST_CHANGE_MM / span_years)


def _is_stable(history: History, noise_mm: float) -> bool:
    """Not growing is not enough: the rate must be well known, with no hint of movement."""
    line, size_mm = history.line, history.size_mm
    # Six standard deviations are more than noise can span. A poor instrument excuses no more than a fair one.
    erratic = line.reduced_chi_square > CROOKED and np.ptp(size_mm) > max(NOTABLE_MM, 6 * noise_mm)
    has_risen = size_mm[-1] - size_mm[0] > max(NOTABLE_MM, 0.4 * abs(size_mm[0]), 6 * min(noise_mm, 0.3))
    nearly_grows = (
        line.rate > 2 * line.scaled_error and line.rate * history.span_years > 1.5 * LEAST_CHANGE_MM
    )
    return not (line.scaled_error > STABLE_RATE or erratic or has_risen or nearly_grows)
