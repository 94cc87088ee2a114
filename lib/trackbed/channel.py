"""Bring any survey to the 1.5-120 m channel that both methods read, and say what cannot be judged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from trackbed import filters
from trackbed.errors import InputError
from trackbed.filters import SPACING_M, stretches_of
from trackbed.records import Floats, Level
from trackbed.unjudged import GAP, RECORD_END, list_stretches

MARGIN_M = 150.0  # how far an end or a gap can bend the filtered level
SHORTEST_RECORD_M = 600.0  # two margins, and room between them for a deformation
COARSEST_M = 10.0  # four samples to the shortest wave that matters
CHANNEL_M = 120.0  # the longest wave of the paper's channel
NEEDED_M = 100.0  # a channel that stops sooner has lost most of a deformation
USUAL_HEIGHT_MM = (1e-3, 20.0)  # long waves outside this range are in another unit
DRAWN_RATIO = 50.0  # a peak this many times the usual height is a shape drawn on flat track
SEGMENT_M = 500.0  # of the spectrum: two waves of 250 m, and short enough for the shortest record
SAMPLE_M = 50_000.0  # more than enough track to tell a waveband
FALLS_AWAY = 0.85  # track has several times more power near 120 m than near 50 m, unless a filter took it
SURELY_FALLS_AWAY = 0.15  # no dip, however short, takes a long-wave channel below this
# No channel of whole track has so many times more power near 120 m than near 50 and 14 m.
ONLY_LONG = (40, 3000)
FEW_SEGMENTS_M = 8 * SEGMENT_M  # in a shorter record, one deformation can reach the median segment
STANDS_OUT = 8.0  # times the usual height; ordinary track peaks at about five
OVERRULE = f" If it does hold waves to {CHANNEL_M:g} m, state that with `waveband_m={CHANNEL_M:g}`."
FLAT_MM2_M = 2.0  # real track has ten times this power at 100 m
# Unfiltered track has tens of times more power near 300 m than near 100 m; a channel has less.
STILL_RISING = 2.0
AREA_SHARE = 0.1  # of a drawn dip's depth that is left after smoothing over 100 m, unless it was filtered
Waveband = float | tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Channel:
    """A level every 0.25 m with its long waves removed, the same after the low-pass, and where to trust them."""

    level: Level
    low_passed: Level
    judged: NDArray[np.bool_]
    unfiltered: bool  # whether the record came with its long waves
    recorded: Level  # `level` with those waves still in it

    @cached_property
    def unjudged(self) -> pd.DataFrame:
        """The stretches that could not be judged: `start_m`, `end_m` and `reason`."""
        reasons = np.zeros(len(self.judged), dtype=np.int8)
        for part in stretches_of(~self.judged):
            reasons[part] = GAP if np.isnan(self.level.level_mm[part]).any() else RECORD_END
        return list_stretches(self.level.position_m, reasons).round(2)


def prepare(
    level: Level, waveband_m: Waveband = None, despike: bool = True, sections: Floats | None = None
) -> Channel:
    """Resample, check the waveband, filter. `waveband_m` states the longest wave kept (inf: unfiltered)."""
    if level.spacing_m > COARSEST_M:
        raise InputError(
            f"The samples are {level.spacing_m:g} m apart; {COARSEST_M:g} m is the most that will do. "
            "Check that the positions are metres."
        )
    level = filters.resample(level)
    judged = _clear_of_gaps(level)
    level = filters.despike(level) if despike else level
    if np.nanmax(level.level_mm) == np.nanmin(level.level_mm):
        raise InputError("The level never changes: the channel is stuck. Choose another column.")

    _refuse_other_wavebands(level, stated=waveband_m is not None)
    if waveband_m is None:
        unfiltered, told = is_unfiltered(level), "found to be unfiltered: it holds"
    else:
        unfiltered, told = _stated_limit_m(waveband_m) > 2 * CHANNEL_M, "stated to hold"
    if unfiltered:
        recorded = replace(level, history=(*level.history, f"{told} waves far beyond {CHANNEL_M:g} m"))
        level = filters.waveband(recorded)
    else:
        recorded = level = filters.centred(level)

    low_passed = filters.low_pass(level, sections)
    _check_unit(low_passed.level_mm, judged)
    return Channel(level, low_passed, judged, unfiltered, recorded)


def is_unfiltered(level: Level) -> bool:
    """Whether an evenly sampled level still holds waves far longer than any inspection channel does."""
    sample = _sample(level)
    share = AREA_SHARE
    if (length_m := _longest_stretch_m(sample)) >= SEGMENT_M:
        frequency, power = filters.spectrum(sample, SEGMENT_M)
        if (near_100 := _band_power(frequency, power, 80, 130)) <= FLAT_MM2_M:
            if near_100 < FALLS_AWAY / 2 * _band_power(frequency, power, 20, 50):
                return False  # not flat track, but a mid-wave channel
            share /= 2  # on flat track, the record's ends add no area
        elif (
            rising := _band_power(frequency, power, 240, 500) > STILL_RISING * near_100
        ) or length_m > 2 * SEGMENT_M:
            return rising
    # A short record has no such spectrum, and a dip drawn on flat track does not show in a median one.
    # But a waveband would have cancelled the area under each of their waves.
    every_4_m = np.nan_to_num(filters.centred(sample).level_mm[::16])
    smoothed_mm = ndimage.gaussian_filter1d(every_4_m, 25, mode="constant")
    return bool(abs(smoothed_mm).max() > share * abs(every_4_m).max())


def _clear_of_gaps(level: Level) -> NDArray[np.bool_]:
    """Which samples are far enough from every gap and end. Too short a record is an error."""
    if (longest_m := _longest_stretch_m(level)) < SHORTEST_RECORD_M:
        raise InputError(
            f"The record is too short to judge: its longest stretch without a gap is {longest_m:.4g} m, and "
            f"{SHORTEST_RECORD_M:g} m are needed. Give a longer record, or check that the positions are metres."
        )
    clear, margin = np.zeros(len(level.position_m), dtype=bool), round(MARGIN_M / SPACING_M)
    for part in stretches_of(np.isfinite(level.level_mm)):
        clear[part.start + margin : max(part.stop - margin, 0)] = True
    return clear


def _stated_limit_m(waveband_m: float | tuple[float, float]) -> float:
    if np.asarray(waveband_m).dtype.kind not in "if":
        raise InputError(f"The waveband is its longest wave in metres, such as 120, not {waveband_m!r}.")
    limit_m = float(np.max(waveband_m))
    if not limit_m >= NEEDED_M:
        raise MidWaveError(f"The waveband stops at {limit_m:g} m")
    return limit_m


class MidWaveError(InputError):
    """For a record without long waves. It would look sound, whatever the ground had done."""

    def __str__(self) -> str:
        evidence, *more = self.args
        return (
            f"{evidence}, so the level has lost most of what a deformation leaves. Use a 1.5-{CHANNEL_M:g} m "
            "channel, or a file with D3 beside D1 and D2. If this is a mid-chord record, give `chord_m=`. With two "
            f"runs or more, `evolve` finds what has moved between them in any waveband.{''.join(more)}"
        )


def _refuse_other_wavebands(level: Level, stated: bool) -> None:
    """Raise if the spectrum lacks long waves, or all the others. The bands avoid the harmonics of girders."""
    sample = _sample(level)
    if _longest_stretch_m(sample) < FEW_SEGMENTS_M:
        # One large dip can fill a short record's spectrum, and is strongest near 50 m. Leave it out if we can.
        height_mm, x = abs(filters.centred(sample).level_mm), sample.position_m
        beside = Level(x, np.where(abs(x - x[np.nanargmax(height_mm)]) < MARGIN_M, np.nan, sample.level_mm))
        if np.nanmax(height_mm) > STANDS_OUT * np.nanmedian(height_mm):
            sample, stated = (
                (beside, stated) if _longest_stretch_m(beside) >= SHORTEST_RECORD_M else (sample, True)
            )
    frequency, power = filters.spectrum(sample, SEGMENT_M)
    near_14, near_50, near_120 = (
        _band_power(frequency, power, *band_m) for band_m in ((12, 15), (41, 63), (99, 170))
    )
    if near_120 < (SURELY_FALLS_AWAY if stated else FALLS_AWAY) * max(near_50, near_14):
        guess_m = 42 if near_50 < near_14 else 70
        in_doubt = near_120 > SURELY_FALLS_AWAY * max(near_50, near_14)
        raise MidWaveError(f"The spectrum falls away as in a 1.5-{guess_m} m waveband", OVERRULE * in_doubt)
    if near_120 > max(FLAT_MM2_M, *(ONLY_LONG * np.array([near_50, near_14]))) and not is_unfiltered(level):
        raise InputError(
            "The level has no waves under about 70 m, as in D3. Give D1 and D2 with it, as `level=`."
        )


def _check_unit(low_passed_mm: Floats, judged: NDArray[np.bool_]) -> None:
    typical_mm = np.median(abs(low_passed_mm[::16][judged[::16]]))
    least_mm, most_mm = USUAL_HEIGHT_MM
    if not least_mm < typical_mm < most_mm and typical_mm > abs(low_passed_mm[judged]).max() / DRAWN_RATIO:
        raise InputError(
            f"The long waves are about {typical_mm:.2g} mm high, unlike track. Check the level's unit."
        )


def _band_power(frequency: Floats, power: Floats, shortest_m: float, longest_m: float) -> float:
    return float(power[(frequency <= 1 / shortest_m) & (frequency >= 1 / longest_m)].mean())


def _longest_stretch_m(level: Level) -> float:
    longest = filters.longest_stretch(np.isfinite(level.level_mm))
    return (longest.stop - longest.start) * SPACING_M


def _sample(level: Level) -> Level:
    """The track around the middle of the longest stretch without a gap."""
    longest = filters.longest_stretch(np.isfinite(level.level_mm))
    middle_m = level.position_m[(longest.start + longest.stop) // 2]
    return level.between(middle_m - SAMPLE_M / 2, middle_m + SAMPLE_M / 2)
