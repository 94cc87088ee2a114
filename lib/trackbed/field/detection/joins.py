"""Find where two surveys were joined. The level jumps there within one sample, as no rail can."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trackbed import filters
from trackbed.records import Level

SUDDEN = 15.0  # times the usual unevenness between samples, which grows with their spacing
LASTING_SAMPLES = 15  # a join is still there after these, and a spike is not
JOIN_MARGIN_M = 20.0  # the two surveys' slopes differ too, so this much on each side is not judged


def mend_joins(level: Level) -> tuple[Level, pd.DataFrame]:
    """The level with each jump taken out, and a row for each: `position_m` and `jump_mm`."""
    steps_mm = np.diff(level.level_mm)
    excess_mm = steps_mm[1:-1] - (steps_mm[:-2] + steps_mm[2:]) / 2
    least_mm = max(filters.BRIDGED_JUMP_MM, SUDDEN * np.nanmedian(abs(excess_mm[:200_000])))
    at = 1 + np.flatnonzero(abs(excess_mm) > least_mm)
    nearby_mm = steps_mm.take(at[:, None] + np.arange(-LASTING_SAMPLES, LASTING_SAMPLES + 1), mode="clip")
    nearby_mm = np.nan_to_num(nearby_mm - np.nanmedian(nearby_mm, axis=1, keepdims=True))
    jump_mm = excess_mm[at - 1]
    joined = (abs(nearby_mm).argmax(axis=1) == LASTING_SAMPLES) & (nearby_mm.sum(axis=1) / jump_mm > 0.5)
    joined &= ~np.isin(at, filters.find_gaps(level.position_m))
    joins = pd.DataFrame({"position_m": level.position_m[at[joined]], "jump_mm": jump_mm[joined]})
    if joins.empty:
        return level, joins
    jumps_mm = np.bincount(at[joined] + 1, jump_mm[joined], len(level.level_mm))
    return replace(level, level_mm=level.level_mm - jumps_mm.cumsum()), joins
