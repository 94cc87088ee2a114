"""How the ground moves: the shapes of deformations, and how they change over the years."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trackbed.errors import InputError
from trackbed.records import Floats
from trackbed.validation import require

SHAPES = ("dip", "heave", "step", "s_wave")
TRENDS = ("stable", "growing", "seasonal")
YEAR = pd.Timedelta(days=365.25)
LEFT_BY_REPAIR = 0.15  # shims and tamping never take out all of it
Date = date | str


def unit_profile(shape: str, along: ArrayLike, skew: float | Floats = 0.0) -> Floats:
    """A shape of size 1, positive up. `along` runs from -0.5 to 0.5 over the deformation's length."""
    inside = np.clip(along, -0.5, 0.5)
    angle = 2 * np.pi * np.clip(inside + skew * (0.25 - inside**2), -0.5, 0.5)
    if shape == "step":
        return (1 + np.sin(angle / 2)) / 2
    if shape == "s_wave":  # 1 from trough to crest
        return np.sin(angle) * np.cos(angle / 2) / 1.54
    return (1 + np.cos(angle)) / (2 if shape == "heave" else -2)


@dataclass(frozen=True)
class Deformation:
    """A movement of the ground, for `simulate_line`.

    Parameters
    ----------
    centre_m, length_m : float
        Where it lies, in metres.
    size_mm : float
        Its depth or height. A step or an S-wave rises along the line if this is positive.
    shape : {"dip", "heave", "step", "s_wave"}, default "dip"
        All are made of cosines.
    skew : float, default 0
        From -1 to 1: leans the shape to one end.
    trend : {"stable", "growing", "seasonal"}, default "stable"
        A seasonal one has `size_mm` in mid-February, and nothing from May to November.
    rate_mm_per_year : float, default 0
        What a growing one gains.
    since : date or str, default "2012-01-01"
        When a growing one has `size_mm`.
    repaired_on : date or str, optional
        When a repair takes out 85 % of it.
    rate_after_mm_per_year : float, default 0
        What it gains after that.

    Examples
    --------
    >>> import trackbed as tb
    >>> float(tb.Deformation(centre_m=500, length_m=70, size_mm=10).profile_mm(500))
    -10.0
    """

    centre_m: float
    length_m: float
    size_mm: float
    shape: str = "dip"
    skew: float = 0.0
    trend: str = "stable"
    rate_mm_per_year: float = 0.0
    since: Date = "2012-01-01"
    repaired_on: Date | None = None
    rate_after_mm_per_year: float = 0.0

    def __post_init__(self) -> None:
        require("Deformation.centre_m", self.centre_m)
        require("Deformation.length_m", self.length_m, above=0)
        require("Deformation.size_mm", self.size_mm)
        if self.shape not in SHAPES or self.trend not in TRENDS:
            raise InputError(f"A deformation's shape is one of {SHAPES}, and its trend one of {TRENDS}.")

    def size_on(self, day: Date | None) -> float:
        """The size on a date.

        Parameters
        ----------
        day : date, str or None
            None gives `size_mm`.

        Returns
        -------
        float
            In millimetres.

        Examples
        --------
        >>> import trackbed as tb
        >>> site = tb.Deformation(500, 70, 10, trend="growing", rate_mm_per_year=2, since="2020-01-01")
        >>> site.size_on("2024-01-01")
        18.0
        """
        if day is None:
            return self.size_mm
        when = pd.Timestamp(day)
        if self.trend == "seasonal":
            days_from_coldest = (when.day_of_year - 45 + 182) % 365 - 182
            return self.size_mm * float(unit_profile("heave", days_from_coldest / 160))
        repair = pd.Timestamp(self.repaired_on or pd.Timestamp.max)
        size_mm = self.size_mm + self.rate_mm_per_year * (
            (min(when, repair) - pd.Timestamp(self.since)) / YEAR
        )
        if when < repair:
            return size_mm
        return LEFT_BY_REPAIR * size_mm + self.rate_after_mm_per_year * ((when - repair) / YEAR)

    def profile_mm(self, position_m: ArrayLike, day: Date | None = None) -> Floats:
        """How far the rail has moved.

        Parameters
        ----------
        position_m : array
            In metres of chainage.
        day : date or str, optional
            By default, when each deformation has its `size_mm`.

        Returns
        -------
        array
            In millimetres, positive up.

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.Deformation(500, 70, 10, "step").profile_mm([400, 500, 600])
        array([ 0.,  5., 10.])
        """
        along = (np.asarray(position_m) - self.centre_m) / self.length_m
        return self.size_on(day) * unit_profile(self.shape, along, self.skew)
