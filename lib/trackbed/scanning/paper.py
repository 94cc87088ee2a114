"""Paper A's scan (section 4.2): slide the network's window along the whole line."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from trackbed.channel import Channel
from trackbed.errors import InputError
from trackbed.filters import SPACING_M
from trackbed.models import cnn
from trackbed.models.windows import WINDOW, windows_at
from trackbed.progress import bar
from trackbed.scanning.threshold import merge

DEFAULT_OUTPUT = 0.5
STEP_M = 4.0
QUIET_MM = 0.9  # the shipped network stays far below 0.5 on a window with no wave this high
NEARLY = 0.08  # the most that the output rises between two steps
BATCH = 16_384

_shipped = cache(cnn.shipped_cnn)


def outputs(channel: Channel, centres: NDArray[np.intp], model: Any = None) -> NDArray[np.float32]:
    """The network's output for the windows around these sample numbers."""
    model, level_mm = _shipped() if model is None else model, channel.low_passed.level_mm
    starts = bar(range(0, max(len(centres), 1), BATCH), "Windows")
    return np.concatenate(
        [cnn.predict(model, windows_at(level_mm, centres[at : at + BATCH])) for at in starts]
    )


def scan(
    channel: Channel, limit: float = DEFAULT_OUTPUT, model: Any = None, step_m: float = STEP_M
) -> pd.DataFrame:
    """The events where the output passes `limit`, as a point-by-point scan would find them."""
    if not SPACING_M <= step_m <= STEP_M:
        raise InputError(f"The scan steps {SPACING_M:g} to {STEP_M:g} m at a time, not {step_m:g} m.")
    step = round(step_m / SPACING_M)
    centres = np.flatnonzero(channel.judged[::step]) * step
    if model is None and limit >= DEFAULT_OUTPUT and step > 1:
        height_mm = np.nan_to_num(abs(channel.low_passed.level_mm[::step]))
        centres = centres[ndimage.maximum_filter1d(height_mm, WINDOW // step + 1)[centres // step] > QUIET_MM]
    output = outputs(channel, centres, model)

    # A peak that only just passes the limit can hide between two steps: go over those point by point.
    summit = (output == ndimage.maximum_filter1d(output, 3)) & (output <= limit) & (output > limit - NEARLY)
    between = (centres[summit, None] + np.arange(1 - step, step)).ravel()
    between = between[channel.judged[between]]
    centres, first = np.unique(np.r_[centres, between], return_index=True)
    output = np.r_[output, outputs(channel, between, model)][first]
    return merge(channel, centres[output > limit], output[output > limit])
