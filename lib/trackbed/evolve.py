"""Follow every deformation through many inspection runs: Paper A's Figure 13, for a whole line."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trackbed import trends
from trackbed.channel import Waveband
from trackbed.errors import InputError
from trackbed.filters import runs as stretches
from trackbed.identify import identify
from trackbed.matching import instruments
from trackbed.matching.chainage import MAX_SHIFT_M, Fingerprint, Shift, find_shift, fingerprint, short_waves
from trackbed.matching.instruments import STEP_M
from trackbed.matching.structures import within
from trackbed.progress import bar
from trackbed.records import Floats, Ledger, Level, chainage
from trackbed.results import Result
from trackbed.validation import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SAME_SITE_M = 120.0
RINGING_M = 260.0  # how far past its ends a deformation shows in the low-passed level
NOISE_MM, NOISE_SHARE = 0.03, 0.015  # no two runs agree better than this
DOUBTS = (0.15, 0.35)  # of a correction for the instrument, on a long record and on a short one
YEAR_DAYS = 365.25
TRENDS = ("growing", "seasonal", "stable", "undetermined")
COLUMNS = [
    "site", "centre_m", "type", "trend", "amplitude_mm", "rate_mm_per_year", "rate_error_mm_per_year",
    "repaired_on", "reaches_limit_on", "swing_mm", "runs", "peak_m", "start_m", "end_m", "shape", "structure", "name",
]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Evolution(Result):
    """`table` has one row for each site, worst first; `history` its amplitude on each date; `runs` each run.

    `traces_mm` has a row for each of `dates`: the low-passed level at `position_m`, without vertical curves,
    as the earliest run's instrument would show it. It is NaN where a run cannot be judged.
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
        """The stretches that too few runs could judge for a trend: `start_m` and `end_m`."""
        few = np.isfinite(self.traces_mm).sum(axis=0) < min(trends.LEAST_RUNS, len(self.dates))
        spans = [self.position_m[[each.start, each.stop - 1]] for each in stretches(few)]
        return pd.DataFrame(spans, columns=["start_m", "end_m"])

    def summary(self) -> list[str]:
        count, runs = self.table["trend"].value_counts(), self.runs
        lines = [
            f"Runs: {len(self.dates)}, from {self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}, "
            f"{chainage(self.position_m[0])} to {chainage(self.position_m[-1])} on the earliest run's chainage.",
            f"Sites: {', '.join(f'{count.get(name, 0)} {name}' for name in TRENDS)}. "
            f"Repaired: {self.table['repaired_on'].notna().sum()}.",
        ]
        if changed := (abs(runs["gain"] - 1) > 0.1).sum():
            lines.append(f"Corrected for another instrument or waveband: {changed} of the runs.")
        return lines + [
            f"Left out {run.date:%Y-%m-%d}. {run.left_out}" for run in runs.itertuples() if run.left_out
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """A map of the low-passed level, position against date, with each site's trend above it."""
        from trackbed.plots.evolution import draw_map

        return draw_map(self, ax)

    def plot_waveforms(self, site: int = 1, ax: "Axes | None" = None) -> "Axes":
        """The waveforms around a site, stacked by date as in Figure 13."""
        from trackbed.plots.evolution import draw_waveforms

        return draw_waveforms(self, self.site(site), ax)

    def plot_history(self, site: int = 1, ax: "Axes | None" = None) -> "Axes":
        """A site's amplitude against date."""
        from trackbed.plots.evolution import draw_history

        return draw_history(self, self.site(site), ax)

    def site(self, number: int) -> pd.Series:
        """The row of `table` for a site, numbered from 1."""
        if number not in self.table["site"].to_numpy():
            raise InputError(f"There is no site {number}. The table has {len(self.table)}, numbered from 1.")
        return self.table.iloc[int(number) - 1]

    def nearest(self, position_m: float) -> int:
        """The number of the site nearest to a position."""
        if self.table.empty:
            raise InputError("No site was found in these runs.")
        return int(self.table["site"].iloc[abs(self.table["centre_m"] - position_m).argmin()])

    def _shown(self) -> pd.DataFrame:
        return self.table[COLUMNS[: 8 if self.limit_mm is None else 9]].set_index("site")


@dataclass(frozen=True)
class _Run:
    """What we keep of one scanned run: its events, and its traces every `STEP_M`."""

    events: pd.DataFrame
    position_m: Floats
    low_passed_mm: Floats
    curves_mm: Floats
    judged: Floats
    unfiltered: bool


def evolve(
    runs: Mapping[Any, Level],
    ledger: Ledger | None = None,
    *,
    limit_mm: float | None = None,
    min_score: float | None = None,
    waveband_m: Waveband = None,
    max_shift_m: float = MAX_SHIFT_M,
) -> Evolution:
    """Align dated runs, find the sites in any of them, and say how each has changed.

    A date is a `date`, a `datetime`, a `Timestamp` or ISO text. `limit_mm` is your own limit on the size of
    `amplitude_mm`. `min_score` and `waveband_m` are `identify`'s, and `max_shift_m` is `align`'s.
    """
    levels = _dated(runs)
    if limit_mm is not None:
        require("limit_mm", limit_mm, above=0)
    if not isinstance(ledger, Ledger | None):
        raise InputError("evolve takes a Ledger as its second argument. `read_ledger` makes one from files.")
    log, scanned = _align_and_scan(levels, ledger, max_shift_m, min_score=min_score, waveband_m=waveband_m)
    dates = pd.DatetimeIndex(list(scanned))
    sites = _sites(pd.concat([run.events.assign(run=k) for k, run in enumerate(scanned.values())]))
    x, traces_mm, doubts_mm, ordinary, gains = _comparable(list(scanned.values()), sites, ledger)
    log["gain"] = log["date"].map(dict(zip(dates, gains, strict=True)))

    years = ((dates - pd.Timestamp("2000-01-01")) / pd.Timedelta(days=YEAR_DAYS)).to_numpy()
    noise_mm = _noise_mm(years, traces_mm, ordinary)
    rows, amplitudes = [], []
    for site in sites.itertuples():
        sign = np.sign(site.amplitude_mm) or 1
        near = np.flatnonzero(
            abs(x - site.centre_m) <= (max(45, site.length_m / 2) if site.shape == "step" else 20)
        )
        peak = near[np.nan_to_num(sign * traces_mm[site.run, near], nan=-np.inf).argmax()]
        amplitudes.append(amplitude_mm := traces_mm[:, peak])
        seen = np.isfinite(amplitude_mm)
        doubt_mm = np.nan_to_num(doubts_mm[:, seen, peak])
        scatter = noise_mm[seen] ** 2 + (NOISE_SHARE * amplitude_mm[seen]) ** 2
        trend = trends.judge(
            years[seen],
            sign * amplitude_mm[seen],
            np.diag(scatter) + doubt_mm.T @ doubt_mm,
            site.shape != "dip",
        )
        rows.append((*_row(trend, dates[seen], amplitude_mm[seen], sign, limit_mm), x[peak]))

    table = sites.drop(columns="amplitude_mm").join(pd.DataFrame(rows, columns=COLUMNS[3:12]))
    table = _worst_first(table.astype({"repaired_on": dates.dtype, "reaches_limit_on": dates.dtype}))
    history = pd.DataFrame(
        {
            "site": table["site"].repeat(len(dates)).to_numpy(),
            "centre_m": table["centre_m"].repeat(len(dates)).to_numpy(),
            "date": np.tile(dates, len(table)),
            "amplitude_mm": np.ravel([amplitudes[i] for i in table.index]).round(3),
        }
    )
    table = table[COLUMNS].reset_index(drop=True)
    return Evolution(
        table.round(dict.fromkeys(table.select_dtypes("floating"), 3)),
        history,
        log,
        dates,
        x,
        traces_mm,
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
) -> tuple[pd.DataFrame, dict[pd.Timestamp, _Run]]:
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
            scanned[day] = _scan(level, ledger, **settings)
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


def _scan(level: Level, ledger: Ledger | None, **settings: Any) -> _Run:
    found = identify(level, ledger, **settings)
    channel, every = found.channel, slice(None, None, round(STEP_M / found.channel.level.spacing_m))
    assert found.curves_mm is not None
    raw, kept = (
        np.nanmedian(abs(each - np.nanmedian(each)))
        for each in (level.level_mm[::16], channel.level.level_mm[::16])
    )
    parts = channel.level.position_m, channel.low_passed.level_mm, found.curves_mm, channel.judged
    x, low_passed_mm, curves_mm, judged = (each[every].astype(float) for each in parts)
    return _Run(found.table, x, low_passed_mm, curves_mm, judged, unfiltered=bool(raw > 1.5 * kept))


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


def _comparable(
    runs: list[_Run], sites: pd.DataFrame, ledger: Ledger | None
) -> tuple[Floats, Floats, Floats, NDArray[np.bool_], Floats]:
    """One grid, and on it each run as one instrument would show it, without curves.

    Also gives the ways in which that may be wrong, where the track is ordinary, and each run's gain at 100 m.
    """
    x = np.arange(
        np.ceil(min(run.position_m[0] for run in runs)), max(run.position_m[-1] for run in runs), STEP_M
    )
    level_mm, curves_mm, judged = (
        np.array([np.interp(x, run.position_m, getattr(run, name), np.nan, np.nan) for run in runs])
        for name in ("low_passed_mm", "curves_mm", "judged")
    )
    judged = judged > 0.99
    # A short or crowded record has to make do with track nearer its sites.
    plenty_m = max(700, 0.1 * (x[-1] - x[0]))
    for reach_m, enough_m in ((RINGING_M, plenty_m), (RINGING_M / 2, 250), (RINGING_M / 4, 250), (0, 0)):
        busy = pd.DataFrame({"start_m": sites["start_m"] - reach_m, "end_m": sites["end_m"] + reach_m})
        ordinary = judged & ~within(x, busy)
        if np.median(ordinary.sum(axis=1)) * STEP_M >= enough_m:
            break
    unfiltered = np.array([run.unfiltered for run in runs])
    # Curves are the best gauge of all, unless some run is a survey that may not show them.
    sure, full = instruments.corrections(level_mm - curves_mm * unfiltered.any(), ordinary)
    traces_mm, matched_mm, curves_mm = (
        np.array([instruments.corrected(*each) for each in zip(values, gains, strict=True)])
        for values, gains in ((level_mm, sure), (level_mm, full), (curves_mm, sure))
    )
    # The shorter the gauge, the more of a difference on ordinary track may be left uncorrected at a site.
    gauge = ordinary & ordinary[0]
    unlike, usual = (np.where(gauge, each**2, 0).sum(axis=1) for each in (level_mm - level_mm[0], level_mm))
    gauge_m = STEP_M * gauge.sum(axis=1) + 1
    left = np.sqrt(unlike / (usual + 1e-9)) * np.minimum(200 / gauge_m, 0.5)
    doubt = np.clip(1000 / gauge_m, *DOUBTS)[:, None]
    doubts_mm = [doubt * (traces_mm - level_mm), matched_mm - traces_mm, left[:, None] * traces_mm]
    for group in (unfiltered, ~unfiltered):  # one fit of a curve for all, so that its errors cancel
        traces_mm[group] -= (
            np.ma.median(np.ma.masked_invalid(curves_mm[group]), axis=0).filled(0) if group.any() else 0
        )
    if unfiltered.any() and not unfiltered.all():
        known = np.zeros(len(x), bool) if ledger is None or ledger.gradients is None else ledger.covers(x)
        doubts_mm.append(
            unfiltered[:, None] * np.where(known, 0.3 * np.nanmax(abs(np.nan_to_num(curves_mm)), axis=0), 10)
        )
    gains = sure[0] / sure
    return (
        x,
        np.where(judged, traces_mm, np.nan),
        np.array(doubts_mm),
        ordinary,
        gains[:, instruments.WAVES_M == 100][:, 0].round(2),
    )


def _noise_mm(years: Floats, traces_mm: Floats, ordinary: NDArray[np.bool_]) -> Floats:
    """How far each run strays from the others on ordinary track, where nothing is happening."""
    values = np.ma.masked_array(traces_mm[:, ::5], ~ordinary[:, ::5])
    values = values[:, values.count(axis=0) >= 2]
    if values.shape[1] < 10:
        return np.full(len(years), 5 * NOISE_MM)
    count, left = values.count(axis=0), values - values.mean(axis=0)
    each = 1.48 * np.ma.median(abs(left) * np.sqrt(count / (count - 1)), axis=1)
    # Ordinary track wanders too, and a site must outgrow the slopes that this gives.
    when = np.ma.masked_array(years[:, None] + 0 * left.data, left.mask)
    when = when - when.mean(axis=0)
    creep = 1.48 * np.ma.median(abs((when * left).sum(axis=0)) / np.sqrt((when**2).sum(axis=0)))
    return np.maximum(each.filled(each.max()), max(NOISE_MM, creep))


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
