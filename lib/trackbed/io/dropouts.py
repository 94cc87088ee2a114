"""Tell track from what a logger writes when it has nothing: a placeholder, zeros, or its last value."""

import numpy as np
from numpy.typing import NDArray

from trackbed.records import Floats

NINES = [
    (10**digits - 1) / 10**places for digits in range(2, 11) for places in range(5) if digits - places >= 2
]
PLACEHOLDERS = [*NINES, 32767, 32768, 65535, 327.67, 327.68, 3276.7, 3276.8, 8888, 1000, 10000]
JUMP = 20.0  # no track and no car body moves by this much from one sample to the next


def blanked(values: Floats, what: str) -> list[str]:
    """Put NaN in place of placeholders and a stuck channel, and say what was done."""
    done = []
    if (mask := placeholders(values)).any():
        done.append(f"Took {mask.sum():,} placeholders in {what}, such as {values[mask][0]:g}, as gaps.")
        values[mask] = np.nan
    if (mask := stuck(values)).any():
        done.append(f"Took {mask.sum():,} samples where {what} is stuck at one value as gaps.")
        values[mask] = np.nan
    return done


def placeholders(values: Floats) -> NDArray[np.bool_]:
    """Values such as -9999, unless the record passes through them smoothly, as an unfiltered survey may."""
    mask = (values >= 99) | (values <= -99)
    size = np.abs(values[mask])
    mask[mask] = np.isin(size, PLACEHOLDERS) | (size > 1e8)
    if mask.any() and len(real := np.flatnonzero(~mask & ~np.isnan(values))):
        at = np.flatnonzero(mask)
        mask[at] = np.abs(values[at] - np.interp(at, real, values[real])) > JUMP
    return mask


def stuck(values: Floats) -> NDArray[np.bool_]:
    """Runs of one value that rounding cannot explain.

    Rounding makes long runs too, where the track is smooth. So a run is measured against the record's other
    runs, and it needs to be longer if the record enters and leaves it by the smallest step that it has.
    """
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]]).astype(np.int32)
    lengths = np.diff(starts, append=np.int32(len(values)))
    held = values[starts]
    every = max(1, len(starts) // 100_000)
    steps = np.abs(held[1::every] - held[:-1:every])
    steps = steps[~np.isnan(steps)]
    if len(steps) < 3:  # hardly a change in the whole record
        return np.repeat(lengths >= 12, lengths)
    usual = np.quantile(lengths[::every][~np.isnan(held[::every])], 0.98, method="lower")
    smallest, rough = steps.min(), np.quantile(steps, 0.98, method="lower")

    at = np.flatnonzero((lengths >= 4) | (held == 0))
    sides = np.abs(held[[np.maximum(at - 1, 0), np.minimum(at + 1, len(held) - 1)]] - held[at])
    edge = np.nan_to_num(np.fmax(*sides))
    long = lengths[at] >= np.where(edge > 2.5 * smallest, max(12, 5 * usual), 25 * usual)
    sudden = np.where(lengths[at] > 3 * usual, edge, sides.min(axis=0)) > 8 * rough
    dead = np.zeros(len(starts), bool)
    dead[at[long | sudden]] = True
    return np.repeat(dead, lengths)
