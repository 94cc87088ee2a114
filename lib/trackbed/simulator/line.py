"""A simulated high-speed line with known deformations, and inspection runs over it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import fft

from trackbed import filters
from trackbed.errors import InputError
from trackbed.filters import SPACING_M
from trackbed.matching import curve_rise_mm, match, vertical_curves
from trackbed.records import MAX_LENGTH_M, Floats, Ledger, Level
from trackbed.simulator import route
from trackbed.simulator.deformations import Date, Deformation
from trackbed.simulator.instrument import Instrument
from trackbed.validation import require

LEAD_M = 1000.0  # track simulated beyond each end, where the instrument's filter settles
TRAIN = Instrument()


@dataclass(frozen=True, eq=False)
class Line:
    """A line as `simulate_line` makes it. `dataclasses.replace` gives the same track with other deformations.

    Attributes
    ----------
    ledger : Ledger
        Its bridges, tunnels and slopes.
    deformations : list of Deformation
        Where its ground has moved.
    instrument : Instrument
        What records its `level`.
    seed : int
        That it was drawn from.
    position_m, track_mm : array
        The profile without deformations or design gradients, to 1 km beyond each end.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.simulate_line(2).level
    Level, K0+000 to K2+000: 8,000 samples, 0.25 m apart.
      simulated, seed 0
    """

    ledger: Ledger
    deformations: Sequence[Deformation] = field(repr=False)
    instrument: Instrument
    seed: int
    position_m: Floats = field(repr=False)
    track_mm: Floats = field(repr=False)  # the profile without deformations or design gradients

    @cached_property
    def level(self) -> Level:
        """One run of the line's own instrument, with each deformation at its `size_mm`."""
        return self.survey()

    @cached_property
    def truth(self) -> pd.DataFrame:
        """`truth_on(None)`: what `level` holds."""
        return self.truth_on(None)

    def profile_mm(self, day: Date | None = None, design: bool = False) -> Floats:
        """The true profile, as no instrument shows it.

        Parameters
        ----------
        day : date or str, optional
            By default, when each deformation has its `size_mm`.
        design : bool, default False
            Whether to add the design's gradients and curves.

        Returns
        -------
        array
            In millimetres, at `position_m`.

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(2)
        >>> line.profile_mm().shape == line.position_m.shape
        True
        """
        x = self.position_m
        rise_mm = np.zeros_like(x)  # from each sample to the next, so that only nearby samples are touched
        for each in self.deformations:
            near = slice(*np.searchsorted(x, each.centre_m + np.array([-1, 1]) * (each.length_m / 2 + 1)))
            rise_mm[near][1:] += np.diff(each.profile_mm(x[near], day))
        curves = vertical_curves(self.ledger if design else None)
        if len(curves):
            ends_m = np.sort(curves[["start_m", "end_m"]].to_numpy(), axis=None)
            turned = (ends_m[:, None] - curves["start_m"].to_numpy()) / curves["length_m"].to_numpy()
            slopes = turned.clip(0, 1) @ curves["turn_permille"].to_numpy()
            rise_mm += SPACING_M * np.interp(x - SPACING_M / 2, ends_m, slopes)
        return self.track_mm + np.cumsum(rise_mm)

    def survey(
        self,
        day: Date | None = None,
        instrument: Instrument | None = None,
        offset_m: float = 0.0,
        drift: float = 0.0,
        seed: int = 0,
    ) -> Level:
        """Another inspection run over the same track.

        Parameters
        ----------
        day : date or str, optional
            By default, when each deformation has its `size_mm`.
        instrument : Instrument, optional
            The line's own by default.
        offset_m : float, default 0
            How much too high the odometer reads at the start.
        drift : float, default 0
            What it gains in each metre.
        seed : int, default 0
            For the instrument's noise and faults.

        Returns
        -------
        Level

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.simulate_line(2).survey("2024-03-15", offset_m=20).spacing_m
        0.25
        """
        instrument = instrument or self.instrument
        rng = np.random.default_rng([self.seed, seed, 0 if day is None else pd.Timestamp(day).toordinal()])
        profile_mm = self.profile_mm(day, design=not instrument.is_trolley)
        if not instrument.is_trolley:
            profile_mm = _through(profile_mm, instrument.gain, SPACING_M)
        lead = round(LEAD_M / SPACING_M)
        x, level_mm = self.position_m[lead:-lead], profile_mm[lead:-lead]
        if offset_m or drift:
            level_mm = np.interp(x[0] + (x - x[0] - offset_m) / (1 + drift), self.position_m, profile_mm)
        level_mm = level_mm + instrument.noise_mm * rng.standard_normal(len(x))
        hundreds_km = (x[-1] - x[0]) / 100_000
        for at in rng.integers(len(x), size=rng.poisson(instrument.spikes_per_100km * hundreds_km)):
            level_mm[at : at + rng.integers(1, 5)] += rng.uniform(15, 80) * rng.choice([-1, 1])
        for at in rng.integers(len(x), size=rng.poisson(instrument.dropouts_per_100km * hundreds_km)):
            level_mm[at : at + rng.integers(20, 500)] = np.nan
        return Level(x, level_mm.round(2), (f"simulated, seed {self.seed}",))

    def truth_on(self, day: Date | None, instrument: Instrument | None = None) -> pd.DataFrame:
        """Every deformation and curve on a date.

        Parameters
        ----------
        day : date, str or None
            None is when each deformation has its `size_mm`.
        instrument : Instrument, optional
            The line's own by default.

        Returns
        -------
        DataFrame
            `type`, `start_m`, `end_m`, `centre_m`, `length_m`, `shape`, `size_mm` and `trend`; and `peak_mm`, the
            peak of its own low-passed trace, at `peak_m`.

        Examples
        --------
        >>> import trackbed as tb
        >>> line = tb.simulate_line(2, deformations=[tb.Deformation(900, 70, 10)])
        >>> line.truth_on("2024-03-15")["shape"].tolist()
        ['dip']
        """
        instrument = instrument or self.instrument
        curves = vertical_curves(None if instrument.is_trolley else self.ledger)
        rows = [
            (each.centre_m, each.length_m, each.shape, each.size_on(day), each.trend)
            for each in self.deformations
        ]
        rows += [(each.centre_m, each.length_m, "curve", np.nan, "stable") for each in curves.itertuples()]
        table = pd.DataFrame(rows, columns=["centre_m", "length_m", "shape", "size_mm", "trend"])
        table = table.astype({"centre_m": float, "length_m": float})

        offset_m = np.arange(-1024.0, 1024.0, 2.0)
        shapes = [each.profile_mm(each.centre_m + offset_m, day) for each in self.deformations]
        shapes += [curve_rise_mm(offset_m, each.length_m, each.turn_permille) for each in curves.itertuples()]
        seen_by = (
            instrument if instrument.longest_m else TRAIN
        )  # a survey or a chord is brought to its waveband

        def gain(cycles_per_m: Floats) -> Floats:
            return seen_by.gain(cycles_per_m) * filters.low_pass_gain(cycles_per_m)

        inner = abs(offset_m) < 600
        traces = abs(_through(np.reshape(shapes, (-1, len(offset_m))), gain, 2.0)[:, inner])
        table.insert(0, "type", match(table["centre_m"], self.ledger, table["shape"] == "curve")["type"])
        table.insert(1, "start_m", table["centre_m"] - table["length_m"] / 2)
        table.insert(2, "end_m", table["centre_m"] + table["length_m"] / 2)
        table["peak_mm"], table["peak_m"] = (
            traces.max(axis=1),
            table["centre_m"] + offset_m[inner][traces.argmax(axis=1)],
        )
        return table.sort_values("centre_m", ignore_index=True)


def simulate_line(
    length_km: float = 50.0,
    seed: int = 0,
    *,
    start_km: float = 0.0,
    roughness: float = 1.0,
    deformations: float | Sequence[Deformation] = 0.7,
    instrument: Instrument = TRAIN,
    ledger: Ledger | None = None,
) -> Line:
    """Draw a high-speed line on ballastless track, with bridges, tunnels, slopes, turnouts and known deformations.

    Parameters
    ----------
    length_km : float, default 50
        Up to 10,000.
    seed : int, default 0
        Another seed is another line.
    start_km : float, default 0
        Its first chainage.
    roughness : float, default 1
        Multiplies the height of ordinary track.
    deformations : float or list of Deformation, default 0.7
        How many to draw for each kilometre, or your own.
    instrument : Instrument, optional
        By default a 1.5-120 m channel with no faults.
    ledger : Ledger, optional
        Drawn by default.

    Returns
    -------
    Line
        With its `level`, `ledger` and `truth`.

    Examples
    --------
    >>> import trackbed as tb
    >>> line = tb.simulate_line(10, seed=3, start_km=412)
    >>> line.ledger.extent_m
    (412000.0, 422000.0)
    """
    require("length_km", length_km, above=0)
    require("roughness", roughness, above=0)
    if length_km > MAX_LENGTH_M / 1000:
        raise InputError(f"A line may be up to {MAX_LENGTH_M / 1000:,.0f} km long.")
    layout, ground, track = np.random.default_rng(seed).spawn(3)
    start_m, lead = 1000 * start_km, round(LEAD_M / SPACING_M)
    ledger = ledger or route.draw_ledger(start_m, start_m + 1000 * length_km, layout)
    if isinstance(deformations, int | float):
        deformations = route.draw_deformations(ledger, deformations, ground)
    position_m = start_m + SPACING_M * np.arange(-lead, round(1000 * length_km / SPACING_M) + lead)
    track_mm = route.draw_track_mm(position_m, ledger, roughness, track)
    return Line(ledger, tuple(deformations), instrument, seed, position_m, track_mm)


def _through(profile_mm: Floats, gain: Callable[[Floats], Floats], spacing_m: float) -> Floats:
    """Filter along the last axis. The chord is taken out first, so that the two ends meet."""
    count = profile_mm.shape[-1]
    size = fft.next_fast_len(count, real=True)
    chord = np.linspace(profile_mm[..., 0], profile_mm[..., -1], count, axis=-1)
    return fft.irfft(fft.rfft(profile_mm - chord, size) * gain(fft.rfftfreq(size, spacing_m)), size)[
        ..., :count
    ]
