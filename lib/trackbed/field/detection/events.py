"""Find the deformations in one inspection run: Paper A's flow chart (Figure 8), with a choice of scan."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from trackbed.channel import Channel, Waveband, prepare
from trackbed.errors import InputError
from trackbed.field.detection import matched, threshold
from trackbed.field.detection.instruments import blind_chord_m
from trackbed.field.detection.joins import JOIN_MARGIN_M, mend_joins
from trackbed.filters import SPACING_M
from trackbed.matching import match, match_events, within
from trackbed.models import cnn_scan
from trackbed.models.windows import PAPER_SETTINGS, settings_of
from trackbed.records import Floats, Ledger, Level, chainage
from trackbed.results import Result
from trackbed.simulator.instrument import Instrument
from trackbed.unjudged import as_table, describe
from trackbed.validation import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIN_SCORES = {
    "matched": matched.DEFAULT_SCORE,
    "paper": PAPER_SETTINGS.cut_off,
    "threshold": threshold.DEFAULT_MM,
}
LONGEST_AT_JOIN_M = 160.0  # a longer shape is not made by a join or a gap that it is centred on
EACH_METRE = round(1 / SPACING_M)  # often enough to read the peak of a low-passed wave
STEP_LOBE_M = 45.0  # even a short step has its two lobes this far from its centre
EVENT_COLUMNS = [
    "start_m", "end_m", "centre_m", "type", "score", "amplitude_mm", "length_m", "shape", "structure", "name",
    "size_mm", "size_lower_mm", "size_upper_mm", "peak_m",
]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Deformations(Result):
    """What `identify` found.

    Attributes
    ----------
    table : DataFrame
        A row for each event. `identify` describes the columns.
    channel : Channel
        The record as it was scanned: as `recorded`, its `level` in the waveband, the same `low_passed`, and which
        samples were `judged`.
    ledger : Ledger or None
        As it fits the record: see `notes`.
    method : str
        The method that was used.
    curves : Level or None
        The low-passed trace of the vertical curves, where the method took it away.
    notes : tuple of str
        What the default method found out about the instrument and the ledger.
    joins : DataFrame
        Where an unfiltered survey jumps within one sample: `position_m`, and the `jump_mm` that was taken out.
    instrument : Instrument or None
        The filter that the default method took the record to have come through.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.identify(tb.simulate_line(3).level).unjudged["reason"].tolist()
    ['end of the record', 'end of the record']
    """

    table: pd.DataFrame
    channel: Channel
    ledger: Ledger | None
    method: str
    curves: Level | None = None
    notes: tuple[str, ...] = ()
    joins: pd.DataFrame = field(default_factory=pd.DataFrame)
    instrument: Instrument | None = None

    @property
    def unjudged(self) -> pd.DataFrame:
        """`start_m`, `end_m` and `reason` of each stretch where a gap, an end or a join allows no judgement."""
        joins = [(each.start_m, each.end_m, "join between surveys") for each in self.joins.itertuples()]
        return as_table([*self.channel.unjudged.itertuples(index=False, name=None), *joins])

    def summary(self) -> list[str]:
        x, counts = self.channel.level.position_m, self.table["type"].value_counts()
        kinds = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
        span = f"{chainage(x[0])} to {chainage(x[-1])}"
        lines = [
            f"Events, {span}, by the {self.method} method: {len(self.table)}{f' ({kinds})' * bool(kinds)}."
        ]
        if len(self.joins):
            jumps = (
                f"{each.jump_mm:+.0f} mm at {chainage(each.position_m)}" for each in self.joins.itertuples()
            )
            lines.append(f"Jumps within one sample, taken out as joins between surveys: {', '.join(jumps)}.")
        lines += [*self.notes, *describe(self.unjudged)]
        if self.channel.level.history:
            lines.append(f"The level: {'; '.join(step.rstrip('.') for step in self.channel.level.history)}.")
        if self.ledger is None or self.ledger.gradients is None:
            lines.append(
                "No slopes were given, so any event may be a vertical curve, and its type is unknown."
            )
        return lines

    def plot(
        self, ax: "Axes | None" = None, start_m: float | None = None, end_m: float | None = None
    ) -> "Axes":
        """Draw the level over a strip of bridges, tunnels and curves, with the events marked.

        An unfiltered survey is drawn as it was measured, and a channel with its low-passed trace.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            A new figure by default.
        start_m, end_m : float, optional
            The part of the line to draw, in metres of chainage. All of it by default.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.identify(tb.simulate_line(3).level).plot(start_m=500, end_m=1500).get_xlabel()
        'Chainage (km)'
        """
        from trackbed.plots.levels import draw_line

        return draw_line(self, ax, start_m, end_m)

    def plot_event(self, row: int, ax: "Axes | None" = None) -> "Axes":
        """Draw the record around one event.

        Parameters
        ----------
        row : int
            Its index in `table`.
        ax : matplotlib Axes, optional
            A new figure by default.

        Returns
        -------
        matplotlib Axes

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(3, deformations=[tb.Deformation(1000, 70, 20)])
        >>> tb.identify(line.level, line.ledger).plot_event(0).get_ylabel()
        'Level (mm)'
        """
        from trackbed.plots.levels import draw_event

        return draw_event(self, row, ax)

    def explore(self) -> None:
        """In a notebook, show a slider that steps through the events from the highest score down.

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.identify(tb.simulate_line(3, deformations=0).level, min_score=99).explore()
        There are no events to step through.
        """
        from ipywidgets import IntSlider, interact

        order = self.table.sort_values("score", ascending=False).index
        if order.empty:
            print("There are no events to step through.")
            return

        @interact(rank=IntSlider(min=1, max=len(order), continuous_update=False))
        def draw(rank: int) -> None:
            self.plot_event(order[rank - 1])


def identify(
    level: Level,
    ledger: Ledger | None = None,
    method: str | None = None,
    model: Any = None,
    *,
    min_score: float | None = None,
    waveband_m: Waveband = None,
    causal: str | None = None,
) -> Deformations:
    """Find where the ground has moved in one inspection run, how far, and what each place lies on.

    The level is resampled to 0.25 m, and gaps of up to 10 m are bridged. The 150 m beside a longer gap or an end
    are not judged. The default method reads all the waves of an unfiltered survey; the others read 1.5-120 m.

    Parameters
    ----------
    level : Level
        A channel with waves to 100 m or more, or an unfiltered survey, positive up. `read_level` makes one from
        D1, D2 and D3, or from a chord.
    ledger : Ledger, optional
        The line's bridges, tunnels and slopes. Without slopes, vertical curves are reported too, and every
        type is unknown. The default method checks it against the curves that the record shows. It follows an
        offset of up to 500 m, and radii that stand where each slope starts, and says so in the summary.
    method : {"matched", "paper", "threshold"}, optional
        "matched", the default, removes spikes, fits and subtracts the ledger's curves, and matches shapes to the
        whitened record. "paper" is Paper A as published, with a network trained by its recipe; whatever
        touches a curve is a curve. "threshold" removes spikes and reports any high wave.
    model : keras.Model, optional
        Your own network for the "paper" method, which is then the default. It brings the `ScanSettings` that
        it was trained with.
    min_score : float, optional
        Lower it to miss less, or raise it for fewer false alarms. For "matched" the score is the log odds of a
        deformation, and the default 0; each step down by 1 finds about one in a hundred more, for two to three
        times the false alarms. For "paper" it is the network's highest output (0.5), and for "threshold" the
        peak in mm (2).
    waveband_m : float, optional
        The longest wave in the record: 120, say, or `inf` for an unfiltered survey. Under 100 is refused. By
        default the spectrum decides. It can be overruled where it is in doubt, as on a record under 2 km.
    causal : {"up", "down", "no"}, optional
        Whether the instrument's filter ran one way only, up or down the chainage, which delays and distorts each
        shape. By default the ledger's curves decide; with none in the record, it is taken as "no".

    Returns
    -------
    Deformations
        Its `table` has a row for each event, in chainage order:

        - `start_m`, `end_m`, `centre_m`, `length_m`: the fitted shape's extent. For the other methods, that of
          the merged windows, centred on the highest wave.
        - `type`: transition, pier, tunnel, subgrade or vertical_curve; unknown without slopes, or outside the
          ledger. The default method takes curves away, and so lists none.
        - `score`: as for `min_score`. Sort by it for the clearest first.
        - `size_mm`, `size_lower_mm`, `size_upper_mm`: how far the ground moved, positive up, with a 90 % interval.
          A step's is the rise with increasing chainage. Only the default method gives them.
        - `amplitude_mm`, `peak_m`: the signed peak of the low-passed level, less any fitted curve, and its place.
          It is not the depth.
        - `shape`: dip, heave or step, which includes S-waves. The other methods go by the amplitude's sign.
        - `structure`, `name`: bridge, tunnel, transition, subgrade or unknown; and the structure's name.

    Raises
    ------
    InputError
        For a record with no 600 m free of gaps, with samples over 10 m apart, or whose spectrum shows a
        waveband that stops by 70 m, or a chord; and for one that shows the ledger's curves upside down.

    Examples
    --------
    >>> import trackbed as tb
    >>> line = tb.simulate_line(5, deformations=[tb.Deformation(centre_m=2000, length_m=70, size_mm=20)])
    >>> found = tb.identify(line.level, line.ledger)
    >>> found.table[["centre_m", "size_mm"]].round(-1).to_numpy().tolist(), found.table["shape"].item()
    ([[2000.0, -20.0]], 'dip')
    """
    method = method or ("matched" if model is None else "paper")
    if method not in MIN_SCORES:
        raise InputError(f"The method is one of {', '.join(MIN_SCORES)}, not {method!r}.")
    if model is not None and method != "paper":
        raise InputError(f"The {method} method uses no model. Give method='paper' with yours.")
    if causal not in (None, "up", "down", "no") or (causal and method != "matched"):
        raise InputError(f"`causal=` is up, down or no, and only for the matched method, not {causal!r}.")
    if not isinstance(level, Level) or not isinstance(ledger, Ledger | None):
        raise InputError(
            "identify takes a Level and a Ledger. `read_level` and `read_ledger` make them from files."
        )
    limit = MIN_SCORES[method] if model is None else settings_of(model).cut_off
    limit = limit if min_score is None else min_score
    require("min_score", limit)
    if ledger is not None:
        ledger.check_near(level.position_m[0], level.position_m[-1])

    if method == "matched":
        return _matched(level, ledger, limit, waveband_m, causal)
    if method == "paper":
        channel, table = cnn_scan.scan_line(level, ledger, model, limit, waveband_m)
    else:
        channel = prepare(level, waveband_m)
        table = match_events(threshold.scan(channel, limit), ledger)
    table["peak_m"] = table["centre_m"]
    return Deformations(table.reindex(columns=EVENT_COLUMNS).round(3), channel, ledger, method)


def _matched(
    level: Level, ledger: Ledger | None, limit: float, waveband_m: Waveband, causal: str | None
) -> Deformations:
    """The default method."""
    if waveband_m is None and (chord_m := blind_chord_m(level)):
        raise InputError(
            f"The level lacks the very waves that a chord of about {chord_m:.0f} m cannot see. If it is a mid-chord "
            "record, give its length as `chord_m=`. If not, state its `waveband_m=`."
        )
    channel = prepare(level, waveband_m)
    mended, joins = mend_joins(level) if channel.unfiltered else (level, pd.DataFrame(columns=["position_m"]))
    channel = prepare(mended, waveband_m) if len(joins) else channel
    scan, x = matched.scan(channel, ledger, limit, causal), channel.level.position_m
    joins = joins.assign(
        start_m=joins["position_m"] - JOIN_MARGIN_M, end_m=joins["position_m"] + JOIN_MARGIN_M
    )

    events = scan.events()
    # A long shape shows on both sides of a gap, even if its centre lies in it.
    quarters_m = events["centre_m"].to_numpy(float) + np.outer(
        [0, -0.3, 0.3], events["length_m"].to_numpy(float)
    )
    middle, *sides = channel.judged.take(np.searchsorted(x, quarters_m), mode="clip")
    judged = middle | np.any(sides, axis=0) & (events["length_m"] > LONGEST_AT_JOIN_M)
    judged &= ~within(events["centre_m"], joins) | (events["length_m"] > LONGEST_AT_JOIN_M)
    events = events[judged & (events["score"] > limit)].reset_index(drop=True)
    curves, at_m = scan.curves(), x[::EACH_METRE].copy()
    own_mm = channel.low_passed.level_mm[::EACH_METRE] - np.interp(at_m, curves.position_m, curves.level_mm)
    signs = events["shape"].map({"dip": -1, "heave": 1, "step": 0})
    peaks = [
        _find_peak(at_m, own_mm, event, sign) for event, sign in zip(events.itertuples(), signs, strict=True)
    ]
    events = events.assign(amplitude_mm=own_mm[peaks], peak_m=at_m[peaks])
    table = events.join(match(events["centre_m"], scan.design.ledger, in_curve=np.zeros(len(events), bool)))
    return Deformations(
        table[EVENT_COLUMNS].round(3),
        channel,
        scan.design.ledger,
        "matched",
        curves,
        scan.notes(),
        joins,
        scan.instrument,
    )


def _find_peak(position_m: Floats, level_mm: Floats, event: Any, sign: float) -> int:
    """The sample where an event's wave peaks: up for a `sign` of 1, down for -1, and either way for 0."""
    reach_m = max(event.length_m / 2, STEP_LOBE_M) if event.shape == "step" else cnn_scan.QUARTER_WAVE_M
    reach_m += SPACING_M / 2  # to the nearest sample
    first = np.searchsorted(position_m, event.centre_m - reach_m)
    near_mm = level_mm[first : np.searchsorted(position_m, event.centre_m + reach_m, "right")]
    return int(first + np.nan_to_num(sign * near_mm if sign else abs(near_mm), nan=-np.inf).argmax())
