"""The settlement at every position, and its band, from the draws of the shapes that were found."""

import numpy as np
from scipy import special

from trackbed.field.search.pursuit import Found
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import WINDOW, add_up
from trackbed.field.search.shapes import profiles_mm
from trackbed.records import Floats

EVERY_DRAW = 4  # a quarter of them will do for a mean and a variance
Z_95 = 1.645  # deviations to each end of a 90 % band

# On class 6 track: a dip that may be missed, and the error of a cosine's edge.
UNSEEN_MM, SHAPE_MM = 14.0, 1.5


def settlement_of(found: Found, record: Whitened, position_m: Floats) -> Floats:
    """Columns of the mean settlement, positive down, and the ends of its 90 % band, at positions in a record."""
    half_step_m, count = record.response.step_m / 2, 2 * len(record.values)
    middles, are_dips = 2 * found.free["middle"], found.draws["kind"] == "heave"
    means, squares = np.zeros((2, len(middles), WINDOW))
    for row, (draws, dips) in enumerate(
        zip(found.draws[:, ::EVERY_DRAW], are_dips[:, ::EVERY_DRAW], strict=True)
    ):
        window_m = half_step_m * (middles[row] + np.arange(WINDOW) - WINDOW // 2)
        depth_mm = -profiles_mm(draws[dips], window_m)
        means[row], squares[row] = depth_mm.sum(axis=0) / len(draws), (depth_mm**2).sum(axis=0) / len(draws)

    chance = special.expit(found.free["score"][:, None])
    means *= chance
    mean_mm, variance = add_up(means, middles, count), add_up(chance * squares - means**2, middles, count)
    roughness = np.sqrt(np.repeat(np.where(np.isfinite(record.variance), record.variance, 1), 2))
    half_mm = Z_95 * np.sqrt(variance.clip(0) + (SHAPE_MM * roughness) ** 2 * (abs(mean_mm) > SHAPE_MM))
    # Unless the ground has risen, it may not have moved; and where nothing was found, a shallow dip may still lie.
    risen = mean_mm < -SHAPE_MM
    lower_mm = np.where(risen, mean_mm - half_mm, np.maximum(mean_mm - half_mm, np.minimum(mean_mm, 0)))
    upper_mm = np.maximum(mean_mm + half_mm, UNSEEN_MM * roughness * ~risen)
    at_m = half_step_m * np.arange(count)
    return np.transpose([np.interp(position_m, at_m, each) for each in (mean_mm, lower_mm, upper_mm)])
