"""What an inspection system does to the track's profile on the way to the file."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from trackbed.errors import InputError
from trackbed.records import Floats
from trackbed.validation import require


@dataclass(frozen=True)
class Instrument:
    """A zero-phase waveband filter, sensor noise and optical faults.

    A "recursive" filter is a Butterworth of `order`, run forward and back. A "fir" one takes away a
    windowed-sinc low-pass that spans `order` times the longest wave. With `longest_m=None` it is a trolley,
    which records the departure from the design profile, unfiltered, and so shows no vertical curves.
    """

    longest_m: float | None = 120.0
    kind: str = "recursive"
    order: float = 4
    noise_mm: float = 0.08
    spikes_per_100km: float = 0.0
    dropouts_per_100km: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in ("recursive", "fir"):
            raise InputError(f"Instrument.kind is 'recursive' or 'fir', not {self.kind!r}.")
        require("Instrument.order", self.order, above=0)
        if self.longest_m is not None:
            require("Instrument.longest_m", self.longest_m, above=1.5)

    def gain(self, cycles_per_m: Floats) -> Floats:
        """The share of each wave that reaches the record. It is a half at the ends of the waveband."""
        if self.longest_m is None:
            return np.ones_like(cycles_per_m)
        ratio, short = cycles_per_m * self.longest_m, 1 / (1 + (cycles_per_m * 1.5) ** 8)
        if self.kind == "recursive":
            return short * (1 - 1 / (1 + ratio ** (2 * self.order)))
        # A Gaussian window, cut at 2.7 deviations, smears the ideal edge into an error function.
        smear = 1.2 / self.order
        kept = special.erf((1 + ratio) / smear) + special.erf((1 - ratio) / smear)
        return short * (1 - kept / (2 * special.erf(1 / smear)))
