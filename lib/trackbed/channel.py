"""Bring any survey to the 1.5-120 m channel that both methods read, and say what cannot be judged."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from trackbed import filters
from trackbed.errors import InputError
from trackbed.filters import SPACING_M, runs
from trackbed.records import Level
from trackbed.unjudged import END, GAP, stretches

MARGIN_M = 150.0  # how far an end or a gap can bend the filtered level
SHORTEST_M = 600.0  # two margins, and room between them for a deformation
COARSEST_M = 10.0
NEEDED_M, LONGEST_M = 100.0, 120.0  # the least long-wave limit that will do, and the paper's
LARGEST_MM = 200.0  # far beyond any track that trains run on
FLAT_MM2_M = 2.0  # real track has ten times this power at 100 m
Waveband = float | tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Channel:
    """A level every 0.25 m with its long waves removed, the same after the low-pass, and where to trust them."""

    level: Level
    low_passed: Level
    judged: NDArray[np.bool_]

    @property
    def unjudged(self) -> pd.DataFrame:
        """The stretches that could not be judged: `start_m`, `end_m` and `reason`."""
        reasons = np.zeros(len(self.judged), dtype=np.int8)
        for run in runs(~self.judged):
            reasons[run] = GAP if np.isnan(self.level.level_mm[run]).any() else END
        return stretches(self.level.position_m, reasons).round(2)


def prepare(level: Level, waveband_m: Waveband = None, despike: bool = True) -> Channel:
    """Resample, check the waveband, filter. `waveband_m` states the longest wave kept (inf: unfiltered)."""
    if level.spacing_m > COARSEST_M:
        raise InputError(
            f"The samples are {level.spacing_m:g} m apart; {COARSEST_M:g} m is the most that will do. "
            "Check that the positions are metres."
        )
    level = filters.resample(level)
    measured = runs(np.isfinite(level.level_mm))
    longest_m = max((run.stop - run.start for run in measured), default=0) * SPACING_M
    if longest_m < SHORTEST_M:
        raise InputError(
            f"The record is too short to judge: its longest stretch without a gap is {longest_m:.4g} m, and "
            f"{SHORTEST_M:g} m are needed. Give a longer record, or check that the positions are metres."
        )
    clean = filters.despike(level) if despike else level
    if _limit_m(clean, waveband_m) > 2 * LONGEST_M:
        told = "stated to hold" if waveband_m is not None else "found to be unfiltered: it holds"
        clean = filters.waveband(_noted(clean, f"{told} waves far beyond {LONGEST_M:g} m"))
    else:
        clean = filters.centred(clean)

    judged, margin = np.zeros(len(level.position_m), dtype=bool), round(MARGIN_M / SPACING_M)
    for run in measured:
        judged[run.start + margin : max(run.stop - margin, 0)] = True
    low_passed = filters.low_pass(clean)
    typical_mm = np.median(abs(low_passed.level_mm[::16][judged[::16]]))
    if not 1e-3 < typical_mm < LARGEST_MM / 10 and typical_mm > abs(low_passed.level_mm[judged]).max() / 50:
        raise InputError(
            f"The long waves are about {typical_mm:.2g} mm high, unlike track. Check the level's unit."
        )
    return Channel(clean, low_passed, judged)


def _noted(level: Level, note: str) -> Level:
    return replace(level, history=(*level.history, note))


def _limit_m(level: Level, waveband_m: Waveband) -> float:
    """The record's long-wave limit, as stated or as its spectrum shows. Too low a limit is an error."""
    if np.nanmax(level.level_mm) == np.nanmin(level.level_mm):
        raise InputError("The level never changes: the channel is stuck. Choose another column.")
    if waveband_m is not None:
        if np.asarray(waveband_m).dtype.kind not in "if":
            raise InputError(f"The waveband is its longest wave in metres, such as 120, not {waveband_m!r}.")
        limit_m = float(np.max(waveband_m))
        if not limit_m >= NEEDED_M:
            raise InputError(
                f"A waveband that stops at {limit_m:g} m has lost most of what a deformation leaves in the "
                f"level. Export the 1.5-{LONGEST_M:g} m channel."
            )
        return limit_m
    frequency, power = filters.spectrum(sample := _sample(level), 500)

    def band(shortest_m: float, longest_m: float) -> float:
        return float(power[(frequency <= 1 / shortest_m) & (frequency >= 1 / longest_m)].mean())

    # Track has several times more power near 120 m than near 50 m, unless a filter took it away.
    if band(99, 170) < 0.85 * max(band(41, 63), band(12, 15)):
        guess_m = 42 if band(41, 63) < band(12, 15) else 70
        raise InputError(
            f"The level's spectrum falls away beyond about {guess_m} m, as in a 1.5-{guess_m} m waveband, so it "
            f"has lost most of what a deformation leaves. Export the 1.5-{LONGEST_M:g} m channel. If this is "
            f"that channel, state it with `waveband_m={LONGEST_M:g}`."
        )
    if band(80, 130) > FLAT_MM2_M:
        return np.inf if band(240, 500) > 2 * band(80, 130) else LONGEST_M
    # A dip drawn on flat track does not show in a median spectrum, but a waveband would have cancelled its area.
    level_mm = np.nan_to_num(filters.centred(sample).level_mm[::16])
    has_area = abs(ndimage.gaussian_filter1d(level_mm, 25, mode="constant")).max() > 0.1 * abs(level_mm).max()
    return np.inf if has_area else LONGEST_M


def _sample(level: Level) -> Level:
    """At most 200 km around the longest stretch: enough to tell a waveband."""
    longest = max(runs(np.isfinite(level.level_mm)), key=lambda run: run.stop - run.start)
    middle_m = level.position_m[(longest.start + longest.stop) // 2]
    return level.between(middle_m - 100_000, middle_m + 100_000)
