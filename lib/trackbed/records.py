"""The records that every job reads. Files and simulators both make these."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Level:
    """A longitudinal level, positive up, on increasing chainage. NaN is "not measured"."""

    position_m: Floats
    level_mm: Floats
    history: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("position_m", "level_mm"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=float))

    @property
    def spacing_m(self) -> float:
        """The usual distance between samples."""
        return float(np.median(np.diff(self.position_m[:100_000])))

    def between(self, start_m: float, end_m: float) -> "Level":
        """The part of the record from `start_m` to `end_m`."""
        part = slice(
            np.searchsorted(self.position_m, start_m), np.searchsorted(self.position_m, end_m, "right")
        )
        return replace(self, position_m=self.position_m[part], level_mm=self.level_mm[part])


@dataclass(frozen=True, eq=False)
class Ride:
    """Car-body acceleration, positive up, with the time, the accelerometer's position and the speed."""

    time_s: Floats
    position_m: Floats
    speed_m_s: Floats
    acceleration_m_s2: Floats
    history: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Ledger:
    """What the line is built on, and its slopes.

    `structures` has `kind` (bridge or tunnel), `start_m` and `end_m`. `gradients` has `start_m`, `end_m`,
    `gradient_permille` and the `radius_m` of the curve at the slope's end; it is None if they are not known.
    """

    structures: pd.DataFrame
    gradients: pd.DataFrame | None = None
    extent_m: tuple[float, float] | None = None
    set_aside: pd.DataFrame = field(default_factory=pd.DataFrame)
    history: tuple[str, ...] = ()
