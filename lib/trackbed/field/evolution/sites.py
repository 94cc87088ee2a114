"""Follow every deformation through many inspection runs: Paper A's Figure 13, for a whole line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trackbed.channel import Waveband
from trackbed.errors import InputError
from trackbed.field.alignment.fingerprints import Fingerprint, fingerprint, short_waves
from trackbed.field.alignment.shifts import MAX_SHIFT_M, Shift, find_shift
from trackbed.field.detection.events import find_peak
from trackbed.field.evolution import trends
from trackbed.field.evolution.comparable import ScannedRun, make_comparable, run_noise_mm, scan_run
from trackbed.progress import bar
from trackbed.records import Floats, Ledger, Level, chainage
from trackbed.results import Result
from trackbed.unjudged import FEW_RUNS, list_stretches
from trackbed.validation import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SAME_SITE_M = 120.0  # one window: events nearer than this, in different runs, are one site
NOISE_SHARE = 0.015  # of a site's amplitude; no instrument's gain repeats better
YEAR_DAYS = 365.25
VERDICTS = ("growing", "seasonal", "stable", "undetermined")
SITE_COLUMNS = [
    "site", "centre_m", "type", "trend", "amplitude_mm", "rate_mm_per_year", "rate_error_mm_per_year",
    "repaired_on", "reaches_limit_on", "swing_mm", "runs", "peak_m", "start_m", "end_m", "shape", "structure", "name",
]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Evolution(Result):
    """How each site has changed, as `evolve` gives it.

    Attributes
    ----------
    table : DataFrame
        A row for each site, worst first. `evolve` describes the columns.
    history : DataFrame
        `site`, `centre_m`, `date` and `amplitude_mm`.
    runs : DataFrame
        For each run: `date`, `shift_start_m`, `shift_end_m`, `correlation`, the reason if it was `left_out`,
        and its `gain` at 100 m.
    dates : DatetimeIndex
        Of the runs that were judged.
    position_m : array
        Every 2 m of the line.
    traces_mm : array
        A row for each date: the low-passed level without vertical curves, as the earliest run's instrument
        would show it. NaN where a run cannot be judged.
    limit_mm : float or None
        As given.

    Examples
    --------
    >>> import trackbed as tb
    >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
    >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
    >>> result.history.shape
    (2, 4)
    """

    table: pd.DataFrame
    history: pd.DataFrame
    runs: pd.DataFrame
    dates: pd.DatetimeIndex
    position_m: Floats
    traces_mm: Floats
    limit_mm: float | None

    @property
    def unjudged(self) -> pd.DataFrame:
        """The stretches that too few runs could judge for a trend: `start_m`, `end_m` and `reason`."""
        few = np.isfinite(self.traces_mm).sum(axis=0) < min(trends.LEAST_RUNS, len(self.dates))
        return list_stretches(self.position_m, FEW_RUNS * few)

    def summary(self) -> list[str]:
        count, runs = self.table["trend"].value_counts(), self.runs
        lines = [
            f"Runs: {len(self.dates)}, from {self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}, "
            f"{chainage(self.position_m[0])} to {chainage(self.position_m[-1])} on the earliest run's chainage.",
            f"Sites: {', '.join(f'{count.get(name, 0)} {name}' for name in VERDICTS)}. "
            f"Repaired: {self.table['repaired_on'].notna().sum()}.",
        ]
        if changed := (abs(runs["gain"] - 1) > 0.1).sum():
            lines.append(f"Corrected for another instrument or waveband: {changed} of the runs.")
        return lines + [
            f"Left out {run.date:%Y-%m-%d}. {run.left_out}" for run in runs.itertuples() if run.left_out
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a map of the low-passed level, position against date, with each site's trend above it.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            A new figure by default.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
        >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
        >>> result.plot().get_xlabel()
        'Chainage (km)'
        """
        from trackbed.plots.changes import draw_map

        return draw_map(self, ax)

    def plot_waveforms(self, site: int = 1, ax: "Axes | None" = None) -> "Axes":
        """Draw the waveforms around a site, stacked by date as in Paper A's Figure 13.

        Parameters
        ----------
        site : int, default 1
            Its number in `table`.
        ax : matplotlib Axes, optional
            A new figure by default.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
        >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
        >>> len(result.plot_waveforms(1).get_yticks())
        2
        """
        from trackbed.plots.changes import draw_waveforms

        return draw_waveforms(self, self.site(site), ax)

    def plot_history(self, site: int = 1, ax: "Axes | None" = None) -> "Axes":
        """Draw a site's amplitude against date.

        Parameters
        ----------
        site : int, default 1
            Its number in `table`.
        ax : matplotlib Axes, optional
            A new figure by default.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
        >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
        >>> result.plot_history(1).get_ylabel()
        'Amplitude (mm)'
        """
        from trackbed.plots.changes import draw_history

        return draw_history(self, self.site(site), ax)

    def site(self, number: int) -> pd.Series:
        """One site.

        Parameters
        ----------
        number : int
            Its rank, from 1.

        Returns
        -------
        Series
            Its row of `table`.

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
        >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
        >>> result.site(1)["shape"]
        'dip'
        """
        if number not in self.table["site"].to_numpy():
            raise InputError(f"There is no site {number}. The table has {len(self.table)}, numbered from 1.")
        return self.table.iloc[int(number) - 1]

    def nearest(self, position_m: float) -> int:
        """The site nearest to a place.

        Parameters
        ----------
        position_m : float
            In metres of chainage.

        Returns
        -------
        int
            Its number.

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
        >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
        >>> result.nearest(1400)
        1
        """
        if self.table.empty:
            raise InputError("No site was found in these runs.")
        return int(self.table["site"].iloc[abs(self.table["centre_m"] - position_m).argmin()])

    def _shown(self) -> pd.DataFrame:
        return self.table[SITE_COLUMNS[: 8 if self.limit_mm is None else 9]].set_index("site")


def evolve(
    runs: Mapping[Any, Level],
    ledger: Ledger | None = None,
    *,
    limit_mm: float | None = None,
    min_score: float | None = None,
    waveband_m: Waveband = None,
    causal: str | None = None,
    max_shift_m: float = MAX_SHIFT_M,
) -> Evolution:
    """Align dated runs, find the sites in any of them, and say how each has changed.

    Chainage and amplitudes are the earliest run's; later runs are corrected for their instruments. A run that
    `identify` refuses, such as a mid-wave one, is left out and listed. A run of another track is an error.

    Parameters
    ----------
    runs : dict
        A `Level` for each date, which is a `date`, a `datetime`, a `Timestamp` or ISO text.
    ledger : Ledger, optional
        As for `identify`.
    limit_mm : float, optional
        Your own limit on the size of `amplitude_mm`. By default there is none.
    min_score : float, optional
        As for `identify`, where it is 0 unless given.
    waveband_m : float, optional
        As for `identify`.
    causal : {"up", "down", "no"}, optional
        As for `identify`.
    max_shift_m : float, default 500
        As for `align`.

    Returns
    -------
    Evolution
        Its `table` has a row for each site. Growing sites come first, by the day that they reach the limit and
        then by rate. The others follow by size.

        - `site`: its rank, from 1.
        - `centre_m`, `start_m`, `end_m`, `type`, `shape`, `structure`, `name`: as from `identify`, in the run
          that shows it most clearly.
        - `trend`: stable, growing, seasonal or undetermined, since the last repair. Under three runs or half a
          year is always undetermined. A site that slowly shrinks is stable.
        - `amplitude_mm`, `peak_m`: the latest low-passed level (the largest, at a seasonal site), and where it
          is read.
        - `rate_mm_per_year`, `rate_error_mm_per_year`: the slope of the signed amplitude, so negative for a dip
          that deepens; and one standard error.
        - `repaired_on`: the first run after the last repair.
        - `reaches_limit_on`: when a growing site's size reaches `limit_mm`, if within 100 years.
        - `swing_mm`, `runs`: a seasonal site's range; and how many runs could judge the site.

    Examples
    --------
    >>> import trackbed as tb
    >>> sinking = tb.Deformation(1500, 70, 10, trend="growing", rate_mm_per_year=4, since="2021-01-01")
    >>> line = tb.simulate_line(3, deformations=[sinking])
    >>> runs = {day: line.survey(day) for day in ("2021-06-01", "2022-06-01", "2023-06-01")}
    >>> tb.evolve(runs, line.ledger).table["trend"].tolist()
    ['growing']
    """
    levels = _dated(runs)
    if limit_mm is not None:
        require("limit_mm", limit_mm, above=0)
    if not isinstance(ledger, Ledger | None):
        raise InputError("evolve takes a Ledger as its second argument. `read_ledger` makes one from files.")
    log, scanned = _align_and_scan(
        levels, ledger, max_shift_m, min_score=min_score, waveband_m=waveband_m, causal=causal
    )
    dates = pd.DatetimeIndex(list(scanned))
    sites = _sites(pd.concat([run.events.assign(run=k) for k, run in enumerate(scanned.values())]))
    traces = make_comparable(list(scanned.values()), sites, ledger)
    log["gain"] = log["date"].map(dict(zip(dates, traces.gain_at_100_m, strict=True)))

    years = ((dates - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=YEAR_DAYS)).to_numpy()
    noise_mm = run_noise_mm(years, traces.level_mm, traces.ordinary)
    rows, amplitudes = [], []
    for site in sites.itertuples():
        sign = np.sign(site.amplitude_mm) or 1
        peak = find_peak(traces.position_m, traces.level_mm[site.run], site, sign)
        amplitudes.append(amplitude_mm := traces.level_mm[:, peak])
        seen = np.isfinite(amplitude_mm)
        errors_mm = np.nan_to_num(traces.errors_mm[:, seen, peak])
        scatter = noise_mm[seen] ** 2 + (NOISE_SHARE * amplitude_mm[seen]) ** 2
        trend = trends.judge(
            years[seen],
            sign * amplitude_mm[seen],
            np.diag(scatter) + errors_mm.T @ errors_mm,
            site.shape != "dip",
        )
        rows.append((*_row(trend, dates[seen], amplitude_mm[seen], sign, limit_mm), traces.position_m[peak]))

    table = sites.drop(columns="amplitude_mm").join(pd.DataFrame(rows, columns=SITE_COLUMNS[3:12]))
    table = _worst_first(table.astype({"repaired_on": dates.dtype, "reaches_limit_on": dates.dtype}))
    history = pd.DataFrame(
        {
            "site": table["site"].repeat(len(dates)).to_numpy(),
            "centre_m": table["centre_m"].repeat(len(dates)).to_numpy(),
            "date": np.tile(dates, len(table)),
            "amplitude_mm": np.ravel([amplitudes[i] for i in table.index]).round(3),
        }
    )
    table = table[SITE_COLUMNS].reset_index(drop=True)
    return Evolution(
        table.round(dict.fromkeys(table.select_dtypes("floating"), 3)),
        history,
        log,
        dates,
        traces.position_m,
        traces.level_mm,
        limit_mm,
    )


def _dated(runs: Mapping[Any, Level]) -> dict[pd.Timestamp, Level]:
    if (
        not isinstance(runs, Mapping)
        or not runs
        or not all(isinstance(each, Level) for each in runs.values())
    ):
        raise InputError(
            "evolve takes {date: Level, ...}. `read_runs` makes that from a folder of dated files."
        )
    dated = {}
    for key, level in runs.items():
        # Only text that starts with the year is safe: 01/02/2024 is a different day in different countries.
        iso = isinstance(key, str) and re.fullmatch(r"\d{4}(-\d\d?(-\d\d?.*)?|\d{4}(T.*)?)?", key.strip())
        day = pd.to_datetime(key, errors="coerce") if iso or isinstance(key, date | np.datetime64) else pd.NaT
        if pd.isna(day):
            raise InputError(f"{key!r} is not a date. Give a date, or text such as '2024-02-01'.")
        if (day := day.tz_localize(None).as_unit("us")) in dated:
            raise InputError(f"Two runs are dated {day}. Leave one out, or give each its time of day.")
        dated[day] = level
    return dict(sorted(dated.items()))


def _align_and_scan(
    levels: dict[pd.Timestamp, Level], ledger: Ledger | None, max_shift_m: float, **settings: Any
) -> tuple[pd.DataFrame, dict[pd.Timestamp, ScannedRun]]:
    """Put each run on the earliest run's chainage and find its events. A run that cannot be judged is left out."""
    log, scanned = [], {}
    reference: Fingerprint | None = None
    previous: Fingerprint | None = None
    for day, level in bar(levels.items(), "Runs", len(levels)):
        row = {"date": day, "shift_start_m": 0.0, "shift_end_m": 0.0, "correlation": 1.0, "left_out": ""}
        try:
            ours = fingerprint(*short_waves(level))
            shift = _shift(ours, reference, previous, max_shift_m) if reference and previous else None
        except InputError as error:
            raise InputError(f"The run of {day:%Y-%m-%d} cannot be aligned. {error}") from None
        if shift is None or reference is None:
            reference = previous = ours
            if ledger is not None:
                ledger.check_near(*level.position_m[[0, -1]])
        else:
            level, previous = shift.applied(level), shift.moved(ours)
            reference = reference.extended(previous)
            row |= {
                "shift_start_m": shift.shift_m[0],
                "shift_end_m": shift.shift_m[-1],
                "correlation": np.nanmedian(shift.correlation),
            }
        try:
            scanned[day] = scan_run(level, ledger, **settings)
        except InputError as error:
            row["left_out"] = str(error)
        log.append(row)
    if not scanned:
        raise InputError(f"No run can be judged. That of {log[0]['date']:%Y-%m-%d}: {log[0]['left_out']}")
    return pd.DataFrame(log).round(dict.fromkeys(["shift_start_m", "shift_end_m", "correlation"], 2)), scanned


def _shift(run: Fingerprint, reference: Fingerprint, previous: Fingerprint, max_shift_m: float) -> Shift:
    try:
        return find_shift(run, reference, max_shift_m)
    except InputError:  # years of maintenance can wipe out the earliest run's short waves
        return find_shift(run, previous, max_shift_m)


def _sites(events: pd.DataFrame) -> pd.DataFrame:
    """One row for each place, from the run that shows it most clearly."""
    events = events.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    centre_m = events["centre_m"].to_numpy(float)
    order = centre_m.argsort()
    firsts, lasts = (np.searchsorted(centre_m[order], centre_m + side * SAME_SITE_M) for side in (-1, 1))
    free, chosen = np.ones(len(events), bool), []
    for i in range(len(events)):
        if free[i]:
            chosen.append(i)
            free[order[firsts[i] : lasts[i]]] = False
    return events.iloc[chosen].reset_index(drop=True)


def _row(
    trend: trends.Trend, dates: pd.DatetimeIndex, amplitude_mm: Floats, sign: float, limit_mm: float | None
) -> tuple[Any, ...]:
    due = pd.NaT
    if limit_mm is not None and trend.name == "growing":
        over = sign * amplitude_mm[trend.repair :] >= limit_mm
        years = max(limit_mm - trend.size_mm, 0) / trend.rate
        if over[-1]:
            due = dates[trend.repair :][over.argmax()]
        elif years < 100:
            due = (dates[-1] + pd.Timedelta(days=years * YEAR_DAYS)).ceil("D")
    latest_mm = amplitude_mm[-1] if len(dates) else np.nan
    if trend.swing_mm > 0:  # a summer's run says nothing of a seasonal site
        latest_mm = sign * (sign * amplitude_mm).max()
    repaired_on = pd.NaT if trend.repair is None else dates[trend.repair]
    return (
        trend.name,
        latest_mm,
        sign * trend.rate,
        trend.error,
        repaired_on,
        due,
        trend.swing_mm,
        len(dates),
    )


def _worst_first(table: pd.DataFrame) -> pd.DataFrame:
    """Growing sites first, by when they reach the limit and then by rate. The others follow by size."""
    table = table.assign(
        speed=abs(table["rate_mm_per_year"]).where(table["trend"] == "growing"),
        size_mm=abs(table["amplitude_mm"]),
    )
    table = table.sort_values(["reaches_limit_on", "speed", "size_mm"], ascending=[True, False, False])
    return table.assign(site=np.arange(1, len(table) + 1))
