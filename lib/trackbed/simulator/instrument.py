"""What an inspection system does to the track's profile on the way to the file."""

from dataclasses import dataclass

import numpy as np
from scipy import signal, special

from trackbed.records import Floats
from trackbed.validation import require, require_known


@dataclass(frozen=True)
class Instrument:
    """What an inspection system does to the profile: a waveband filter or a chord, noise and optical faults.

    Parameters
    ----------
    longest_m : float or None, default 120
        The long end of the waveband. None, with no chord, is a trolley, which records the departure from the
        design profile, unfiltered, and so shows no vertical curves.
    kind : {"recursive", "fir", "causal_up", "causal_down"}, default "recursive"
        A Butterworth run forward and back; the removal of a windowed-sinc low-pass; or a Butterworth run once,
        up or down the chainage, which delays and distorts each shape. `Instrument(150, "fir", 2.5)` has the gains
        of the Chinese inspection trains: 0.77 at 120 m, and a half at 150 m.
    order : float, default 4
        The Butterworth's order, or the window's span in longest waves.
    noise_mm : float, default 0.08
        The standard deviation of each sample.
    spikes_per_100km, dropouts_per_100km : float, default 0
        Spikes are 15-80 mm high and up to 1 m long. Dropouts are 5-125 m long.
    shortest_m : float, default 1.5
        The short end of the waveband. `Instrument(70, shortest_m=25)` is the European D2.
    chord_m : float, optional
        Record the rail's height above the middle of a chord this long, as in `Instrument(None, chord_m=20)`.

    Examples
    --------
    >>> import trackbed as tb
    >>> line = tb.simulate_line(2, instrument=tb.Instrument(140, "fir"))
    >>> line.instrument.longest_m
    140
    """

    longest_m: float | None = 120.0
    kind: str = "recursive"
    order: float = 4
    noise_mm: float = 0.08
    spikes_per_100km: float = 0.0
    dropouts_per_100km: float = 0.0
    shortest_m: float = 1.5
    chord_m: float | None = None

    def __post_init__(self) -> None:
        require_known("Instrument", [self.kind], ["recursive", "fir", "causal_up", "causal_down"], "kind")
        require("Instrument.order", self.order, above=0)
        if self.longest_m is not None:
            require("Instrument.longest_m", self.longest_m, above=self.shortest_m)
        if self.chord_m is not None:
            require("Instrument.chord_m", self.chord_m, above=0)

    @property
    def is_trolley(self) -> bool:
        """Whether it has neither a waveband nor a chord."""
        return self.longest_m is None and self.chord_m is None

    def gain(self, cycles_per_m: Floats) -> np.ndarray:
        """The share of each wave that reaches the record. At the ends of the waveband it is a half,
        or 0.71 for a causal filter.

        Parameters
        ----------
        cycles_per_m : array
            One over each wavelength in metres.

        Returns
        -------
        array
            Complex for a causal filter, whose angle is the wave's phase.

        Examples
        --------
        >>> import numpy as np
        >>> import trackbed as tb
        >>> tb.Instrument().gain(1 / np.array([120, 30])).round(2)
        array([0.5, 1. ])
        """
        gain = 1 - np.cos(np.pi * cycles_per_m * self.chord_m) if self.chord_m else np.ones_like(cycles_per_m)
        if self.longest_m is None:
            return gain
        ratio, gain = cycles_per_m * self.longest_m, gain / (1 + (cycles_per_m * self.shortest_m) ** 8)
        if self.kind == "recursive":
            return gain * (1 - 1 / (1 + ratio ** (2 * self.order)))
        if self.kind == "fir":
            # A Gaussian window, cut at 2.7 deviations, smears the ideal edge into an error function.
            smear = 1.2 / self.order
            kept = special.erf((1 + ratio) / smear) + special.erf((1 - ratio) / smear)
            return gain * (1 - kept / (2 * special.erf(1 / smear)))
        high_pass = signal.butter(round(self.order), 1, "high", analog=True)
        return gain * signal.freqs(*high_pass, ratio if self.kind == "causal_up" else -ratio)[1]
