"""Follow every site through repeated levels or rides: Paper A's Figure 13, for a whole line."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from trackbed.channel import Waveband
from trackbed.errors import InputError
from trackbed.field.alignment.shifts import MAX_SHIFT_M
from trackbed.field.evolution import trends
from trackbed.field.evolution.change import Change
from trackbed.field.evolution.level_stack import stack_levels
from trackbed.field.evolution.places import find_places, low_passed_mm
from trackbed.field.evolution.result import Evolution
from trackbed.field.evolution.ride_stack import stack_rides
from trackbed.field.evolution.verdict import follow
from trackbed.matching import match
from trackbed.records import Ledger, Level, Ride
from trackbed.simulator.deformations import YEAR
from trackbed.unjudged import FEW_RUNS, list_stretches
from trackbed.validation import require, require_known

DATE_COLUMNS = ["repaired_after", "repaired_on", "reaches_limit_on", "limit_earliest_on", "limit_latest_on"]
SITE_COLUMNS = [
    "site", "centre_m", "type", "trend", "amplitude_mm", "rate_mm_per_year", "rate_error_mm_per_year",
    "repaired_on", "reaches_limit_on", "swing_mm", "runs", "peak_m", "start_m", "end_m", "shape", "structure", "name",
    "change_mm", "change_lower_mm", "change_upper_mm", "over_limit", "limit_earliest_on", "limit_latest_on",
    "speeding_up", "repaired_after", "seen_in",
]  # fmt: skip


@threadpool_limits.wrap(1, "blas")  # on matrices this small, its threads only get in each other's way
def evolve(
    runs: Mapping[Any, Level] | Mapping[Any, Ride],
    ledger: Ledger | None = None,
    *,
    limit_mm: float | None = None,
    min_score: float | None = None,
    waveband_m: Waveband = None,
    causal: str | None = None,
    max_shift_m: float = MAX_SHIFT_M,
) -> Evolution:
    """Find what is moving, from dated levels or rides over one track, and say how far and how fast.

    It searches the change across the runs, in which roughness and curves cancel. It also lists what single runs
    show: up to 12 of the levels, if they hold the long waves, or the latest ride. Chainage is the earliest run's.

    Parameters
    ----------
    runs : dict
        A `Level` in any waveband or chord for each date; or a `Ride` for each, from any car, with a chainage or
        satellite fixes. A date is a `date`, a `datetime`, a `Timestamp` or ISO text.
    ledger : Ledger, optional
        As for `identify`. Without slopes, a site that does not move may be a vertical curve.
    limit_mm : float, optional
        Your own limit on the size of `amplitude_mm`. By default there is none.
    min_score : float, optional
        As for `identify`, where it is 0 unless given.
    waveband_m : float, optional
        The longest wave in the levels. By default their spectra decide. For a mid-wave channel, stating it makes
        `change_mm` surer.
    causal : {"up", "down", "no"}, optional
        As for `identify`. Runs that went opposite ways through a causal filter are recognised.
    max_shift_m : float, default 500
        As for `align`.

    Returns
    -------
    Evolution
        Its `table` has a row for each site. Those over the limit come first. Then come the growing ones, by the
        day that they reach the limit and then by rate, and the others by size.

        - `site`: its rank, from 1.
        - `centre_m`, `start_m`, `end_m`, `type`, `shape`, `structure`, `name`: as from `identify`. Rides with
          fixes add `latitude` and `longitude`.
        - `seen_in`: "a run", or "the change" if no single run shows it. Its amplitude then starts from 0.
        - `trend`: stable, growing, seasonal or undetermined, since the last repair. Under three runs or half a
          year is always undetermined, and seasonal needs about eleven months.
          A dip that slowly shrinks is stable.
        - `change_mm`, `change_lower_mm`, `change_upper_mm`: how far the ground moved from the first run, or the
          last repair, to the latest, positive up, with a 90 % interval.
        - `amplitude_mm`, `peak_m`: the latest low-passed level (the largest, at a seasonal site), and where it
          is read. For rides and mid-wave runs, it is what a 1.5-120 m channel would show.
        - `rate_mm_per_year`, `rate_error_mm_per_year`: the slope of the signed amplitude, so negative for a dip
          that deepens; and one standard error. At a site that is `speeding_up`, it is that of the latest runs.
        - `repaired_after`, `repaired_on`: the runs before and after the last repair.
        - `over_limit`: whether the amplitude is at `limit_mm` or beyond.
        - `reaches_limit_on`: the first run that was over the limit; or when a growing site will be, if within 100
          years. `limit_earliest_on` and `limit_latest_on` are the range of that date.
        - `swing_mm`, `runs`: a seasonal site's range; and how many runs could judge the site.

    Raises
    ------
    InputError
        For a run of another track, in another unit, or upside down.

    Examples
    --------
    >>> import trackbed as tb
    >>> sinking = tb.Deformation(1500, 70, 10, trend="growing", rate_mm_per_year=4, since="2021-01-01")
    >>> line = tb.simulate_line(3, deformations=[sinking])
    >>> runs = {day: line.survey(day) for day in ("2021-06-01", "2022-06-01", "2023-06-01")}
    >>> tb.evolve(runs, line.ledger).table["trend"].tolist()
    ['growing']
    """
    records = _dated(runs)
    if limit_mm is not None:
        require("limit_mm", limit_mm, above=0)
    require("min_score", min_score or 0)
    require_known("evolve", [causal or "no"], ["up", "down", "no"], "causal direction called")
    if not isinstance(ledger, Ledger | None):
        raise InputError("evolve takes a Ledger as its second argument. `read_ledger` makes one from files.")
    if isinstance(next(iter(records.values())), Level):
        stack = stack_levels(
            records, ledger, max_shift_m, min_score=min_score, waveband_m=waveband_m, causal=causal
        )
    elif waveband_m is not None or causal:
        raise InputError("`waveband_m=` and `causal=` describe levels, and these are rides. Leave them out.")
    else:
        stack = stack_rides(records, ledger, max_shift_m)

    dates = pd.DatetimeIndex(stack.log.query("left_out == ''")["date"])
    years = ((dates - pd.Timestamp("2000-01-01")) / YEAR).to_numpy()
    traces_mm = low_passed_mm(stack)
    places = find_places(Change(stack, years), traces_mm, min_score or 0)
    followed = [site for place in places if (site := follow(place, dates, years, limit_mm))]
    table = pd.DataFrame([site.row for site in followed], columns=SITE_COLUMNS)
    table = table.astype(
        dict.fromkeys(table.filter(regex="_m+(_per_year)?$"), float)
        | dict.fromkeys(DATE_COLUMNS, dates.dtype)
        | {"over_limit": bool, "speeding_up": bool, "runs": int}
    )
    table = table.assign(**match(table["centre_m"], stack.ledger, in_curve=np.zeros(len(table), bool)))
    table = _worst_first(table.round(dict.fromkeys(table.select_dtypes("floating"), 3)))
    for name, degrees in stack.coordinates.items():
        table[name] = np.interp(table["centre_m"], stack.position_m, degrees).round(6)

    history = table[["site", "centre_m"]].merge(pd.DataFrame({"date": dates}), how="cross")
    for name in ("amplitude_mm", "change_mm"):
        history[name] = np.ravel([getattr(followed[row], name) for row in table.index]).round(3)
    reasons = FEW_RUNS * (stack.judged.sum(axis=0) < min(trends.LEAST_RUNS, len(dates)))
    return Evolution(
        table.reset_index(drop=True),
        history,
        stack.log,
        list_stretches(stack.position_m, reasons),
        dates,
        stack.position_m,
        traces_mm,
        limit_mm,
        pd.DataFrame(stack.coordinates),
        tuple(stack.notes),
    )


def _dated(runs: Mapping[Any, Any]) -> dict[pd.Timestamp, Any]:
    records = list(runs.values()) if isinstance(runs, Mapping) else []
    if not records or not any(all(isinstance(each, kind) for each in records) for kind in (Level, Ride)):
        raise InputError(
            "evolve takes {date: Level, ...} or {date: Ride, ...}, and no mixture. `read_runs` makes either from a "
            "folder of dated files."
        )
    dated = {}
    for key, record in runs.items():
        # Only text that starts with the year is safe: 01/02/2024 is a different day in different countries.
        iso = isinstance(key, str) and re.fullmatch(r"\d{4}(-\d\d?(-\d\d?.*)?|\d{4}(T.*)?)?", key.strip())
        day = pd.to_datetime(key, errors="coerce") if iso or isinstance(key, date | np.datetime64) else pd.NaT
        if pd.isna(day):
            raise InputError(f"{key!r} is not a date. Give a date, or text such as '2024-02-01'.")
        if (day := day.tz_localize(None).as_unit("us")) in dated:
            raise InputError(f"Two runs are dated {day}. Leave one out, or give each its time of day.")
        dated[day] = record
    return dict(sorted(dated.items()))


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    keys = pd.DataFrame(
        {
            "over": -abs(table["amplitude_mm"]).where(table["over_limit"]),
            "due": table["reaches_limit_on"],
            "rate": -abs(table["rate_mm_per_year"]).where(table["trend"] == "growing"),
            "size": -abs(table["amplitude_mm"]),
        }
    )
    return table.loc[keys.sort_values(list(keys)).index].assign(site=np.arange(1, len(table) + 1))
