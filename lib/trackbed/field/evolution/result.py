"""What `evolve` gives: its tables and its pictures."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from trackbed.errors import InputError
from trackbed.records import Floats, chainage
from trackbed.results import Result
from trackbed.unjudged import describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERDICTS = ("growing", "seasonal", "stable", "undetermined")
SHOWN = ["site", "centre_m", "type", "trend", "change_mm", "amplitude_mm", "rate_mm_per_year", "repaired_on"]


@dataclass(frozen=True, eq=False, repr=False)
class Evolution(Result):
    """How each site has changed, as `evolve` gives it.

    Attributes
    ----------
    table : DataFrame
        A row for each site, worst first. `evolve` describes the columns.
    history : DataFrame
        `site`, `centre_m`, `date`, `amplitude_mm`, and the ground's `change_mm` since the first run.
    runs : DataFrame
        For each run: `date`, `shift_start_m`, `shift_end_m`, `correlation`, the reason if it was `left_out`, and
        against the earliest run, the `roughness` of its ordinary track and its instrument's `gain` at 100 m.
    unjudged : DataFrame
        The stretches that too few runs could judge for a trend: `start_m`, `end_m` and `reason`.
    dates : DatetimeIndex
        Of the runs that were judged.
    position_m : array
        Every 4 m of the line.
    traces_mm : array
        A row for each date: the low-passed level without vertical curves, as one instrument would show it. NaN
        where a run cannot be judged. For rides and mid-wave runs, it is the change since the first run.
    limit_mm : float or None
        As given.
    route : DataFrame
        `latitude` and `longitude` at `position_m`. It is empty if the records have none.
    notes : tuple of str
        What was found out about the instruments or the car.

    Examples
    --------
    >>> import trackbed as tb
    >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
    >>> result = tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger)
    >>> result.history.shape
    (2, 5)
    """

    table: pd.DataFrame
    history: pd.DataFrame
    runs: pd.DataFrame
    unjudged: pd.DataFrame
    dates: pd.DatetimeIndex
    position_m: Floats
    traces_mm: Floats
    limit_mm: float | None
    route: pd.DataFrame
    notes: tuple[str, ...]

    def summary(self) -> list[str]:
        count, runs = self.table["trend"].value_counts(), self.runs
        lines = [
            f"Runs: {len(self.dates)}, from {self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}, "
            f"{chainage(self.position_m[0])} to {chainage(self.position_m[-1])} on the earliest run's chainage.",
            f"Sites: {', '.join(f'{count.get(name, 0)} {name}' for name in VERDICTS)}. "
            f"Repaired: {self.table['repaired_on'].notna().sum()}.",
        ]
        if len(over := self.table.loc[self.table["over_limit"], "centre_m"]):
            lines.append(f"Over the limit of {self.limit_mm:g} mm: {', '.join(map(chainage, over))}.")
        if changed := (abs(runs["gain"] - 1) > 0.1).sum():
            lines.append(f"Runs whose gain was corrected by over 10 %: {changed}.")
        lines += [
            f"Left out {run.date:%Y-%m-%d}. {run.left_out}" for run in runs.itertuples() if run.left_out
        ]
        return [*lines, *self.notes, *describe(self.unjudged)]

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

    def plot_route(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a plan of the route, with each site's rank and trend. It needs rides with satellite fixes.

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
        >>> tb.evolve(tb.read_runs("rides")).plot_route()  # doctest: +SKIP
        """
        from trackbed.plots.changes import draw_route

        if self.route.empty:
            raise InputError("These records have no satellite fixes, so there is no route to draw.")
        return draw_route(self, ax)

    def geojson(self) -> str:
        """The sites that have coordinates, for a map or a GIS.

        Returns
        -------
        str
            A GeoJSON FeatureCollection (RFC 7946): a point for each site, with its row of `table`.

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1500, 70, 20)])
        >>> tb.evolve({day: line.survey(day) for day in ("2021", "2022")}, line.ledger).geojson()
        '{"type": "FeatureCollection", "features": []}'
        """
        features = []
        for row in json.loads(self.table.to_json(orient="records", date_format="iso", date_unit="s")):
            if row.get("latitude") is not None:
                point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
                features.append({"type": "Feature", "geometry": point, "properties": row})
        return json.dumps({"type": "FeatureCollection", "features": features})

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
        return self.table[SHOWN + ["reaches_limit_on"] * (self.limit_mm is not None)].set_index("site")
