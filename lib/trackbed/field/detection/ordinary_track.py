"""What ordinary track looks like in a level: how rough each place is, its spectrum, and its instrument."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal

from trackbed.channel import NEEDED_M, Channel
from trackbed.field.search.noise import LEAKAGE, roughness_of, typical_power
from trackbed.field.search.response import BEND, CYCLES, DIFFERENCE, bends_of, high_pass
from trackbed.filters import SPACING_M, stretches_of
from trackbed.records import Floats
from trackbed.simulator.instrument import Instrument

COARSE_STEP_M = 8.0  # the waves that matter are over 35 m long
EVERY = round(COARSE_STEP_M / SPACING_M)
FREQUENCY = CYCLES / COARSE_STEP_M
EDGE_M = 56.0  # beside a gap or an end, the whitened record rings
SMOOTHEST = 5.0  # mm² m at 100 m: no track is better, so a cleaner record must not inflate the scores
FLOOR = 0.01  # waves that an instrument has pressed below this share of the power at 100 m are not trusted
LONGEST_WAVE_M = {False: 330.0, True: 1000.0}  # that is read in a channel, and in an unfiltered survey
# Fades out before the camber of 32 m girders, which no spectrum can describe as it comes and goes.
BELOW_GIRDERS = np.sin(np.pi / 2 * np.clip((1 / 34 - FREQUENCY) / (1 / 34 - 1 / 40), 0, 1))

USUAL_LONGEST_M, LOG_LONGEST_DEVIATION = 130.0, 0.15
POWER_LAWS = np.arange(1.6, 4.5, 0.2)  # the exponents that are tried for the track's spectrum
USUAL_LAW, LAW_DEVIATION = 3.2, 0.5
SURE_KM = 40.0  # track is no exact power law, so more of it cannot make us surer


@dataclass(frozen=True, eq=False)
class Thinned:
    """A level every `COARSE_STEP_M`. `roughness` is that of its short waves, about 1; `known` is clear of gaps."""

    position_m: Floats
    level_mm: Floats
    bend_mm: Floats
    roughness: Floats
    judged: NDArray[np.bool_]
    known: NDArray[np.bool_]
    unfiltered: bool

    @property
    def band(self) -> Floats:
        """The share of each wave that the search reads."""
        return BELOW_GIRDERS * high_pass(LONGEST_WAVE_M[self.unfiltered] * FREQUENCY)


def thin(channel: Channel) -> Thinned:
    """The record as it came, with its long waves, at the search's step."""
    level_mm, per_m = channel.recorded.level_mm, round(1 / SPACING_M)
    whole_m = len(level_mm) // per_m
    each_m = level_mm[: per_m * whole_m].reshape(-1, per_m) @ np.full(per_m, SPACING_M)
    position_m = channel.recorded.position_m[: per_m * whole_m : EVERY] + (1 - SPACING_M) / 2
    coarse_mm, step = np.full(len(position_m), np.nan), round(COARSE_STEP_M)
    for part in stretches_of(np.isfinite(each_m)):
        first = -(-part.start // step)
        if len(values := each_m[step * first : part.stop]) > step:
            thinned = signal.resample_poly(values, 1, step, window=("kaiser", 8), padtype="antireflect")
            coarse_mm[first : first + len(thinned)] = thinned
    known = ndimage.minimum_filter1d(
        np.isfinite(coarse_mm), round(2 * EDGE_M / COARSE_STEP_M), mode="constant"
    )
    # A survey is carried across a gap on its slope. A channel has no long waves, so it falls to zero there.
    bend_mm = bends_of(coarse_mm if channel.unfiltered else np.pad(np.nan_to_num(coarse_mm[2:-2]), 2))
    judged = channel.judged[::EVERY][: len(position_m)]
    return Thinned(
        position_m, coarse_mm, bend_mm, _roughness(each_m, judged), judged, known, channel.unfiltered
    )


def _roughness(each_m: Floats, judged: NDArray[np.bool_]) -> Floats:
    """Waves of 2.3-7 m show how well each stretch was built and kept, and no deformation disturbs them."""
    sections = signal.butter(3, [1 / 7, 1 / 2.3], "bandpass", fs=1, output="sos")
    short = signal.sosfilt(sections, np.nan_to_num(np.diff(each_m)))
    return roughness_of(short, judged, COARSE_STEP_M, round(COARSE_STEP_M))


def fit_spectrum(
    record: Thinned, bend_mm: Floats, instruments: list[Instrument], gains: np.ndarray
) -> tuple[Floats, Floats]:
    """Fit a power law, seen through each instrument, to these bends of a record, by Whittle's likelihood.

    Gives the gain that whitens the best fit, and each instrument's log odds against the best.
    """
    power = (
        typical_power(bend_mm / record.roughness, record.judged) / abs(DIFFERENCE) ** 4 * 2 * COARSE_STEP_M
    )
    used = (FREQUENCY > 1 / 400) & (FREQUENCY < 1 / 39)
    laws = (100 * np.maximum(FREQUENCY, FREQUENCY[1])) ** -POWER_LAWS[:, None, None]
    models = laws * abs(gains) ** 2 + FLOOR
    # The floor is added to the record too, from its power at 80 m, which is about half that at 100 m.
    observed = power[used] + FLOOR * 2 * np.mean(power[(FREQUENCY > 1 / 90) & (FREQUENCY < 1 / 70)])
    blurred = (models * BEND**2) @ LEAKAGE[:, used] / BEND[used] ** 2
    scale = np.mean(observed / blurred, axis=-1)
    length_km = min(record.judged.sum() * COARSE_STEP_M / 1000, SURE_KM)
    misfit = length_km / 4 * np.log(scale[..., None] * blurred).sum(axis=-1)
    longest_m = np.array([each.longest_m or USUAL_LONGEST_M for each in instruments])
    unusual = (np.log(longest_m / USUAL_LONGEST_M) / LOG_LONGEST_DEVIATION) ** 2 / 2
    misfit += np.where(longest_m < NEEDED_M, 0, unusual)  # mid-wave channels are as common as any
    misfit += ((POWER_LAWS[:, None] - USUAL_LAW) / LAW_DEVIATION) ** 2 / 2
    best = np.unravel_index(misfit.argmin(), misfit.shape)
    fitted = max(scale[best], SMOOTHEST) * models[best]
    return record.band * np.sqrt(2 * COARSE_STEP_M / fitted), misfit.min() - misfit.min(axis=0)
