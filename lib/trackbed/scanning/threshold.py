"""The plainest scan, which the others have to beat, and the merging of flagged positions into events."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trackbed.channel import Channel
from trackbed.filters import SPACING_M
from trackbed.models.windows import WINDOW

DEFAULT_MM = 2.0


def merge(channel: Channel, flagged: NDArray[np.intp], scores: NDArray[np.floating]) -> pd.DataFrame:
    """One event for each group of flagged samples whose windows overlap, centred on its highest wave."""
    x, height_mm = channel.level.position_m, channel.low_passed.level_mm
    cuts = np.flatnonzero(np.diff(flagged) > WINDOW) + 1
    rows = []
    for group, score in zip(np.split(flagged, cuts), np.split(scores, cuts), strict=True):
        if len(group):
            # A network also fires between the two lobes of a step, so look a quarter wave to each side.
            reach = round(20 / SPACING_M)
            near = np.arange(group[0] - reach, group[-1] + reach + 1)
            near = near[channel.judged[near]]
            peak = near[np.argmax(abs(height_mm[near]))]
            rows.append((x[near[0]], x[near[-1]], x[peak], score.max(), height_mm[peak]))
    events = pd.DataFrame(
        rows, columns=["start_m", "end_m", "centre_m", "score", "amplitude_mm"], dtype=float
    )
    shape = np.where(events["amplitude_mm"] < 0, "dip", "heave")
    return events.assign(length_m=events["end_m"] - events["start_m"], shape=shape)


def scan(channel: Channel, limit_mm: float = DEFAULT_MM) -> pd.DataFrame:
    """Report wherever the low-passed level passes `limit_mm`. The score is its peak."""
    height_mm = abs(channel.low_passed.level_mm)
    flagged = np.flatnonzero(channel.judged & (height_mm > limit_mm))
    return merge(channel, flagged, height_mm[flagged])
