"""The settlement at every position, and its band, from the draws of the shapes that were found."""

import numpy as np
from scipy import special

from trackbed.field.search.pursuit import Found
from trackbed.field.search.response import WINDOW, add_up
from trackbed.field.search.shapes import profiles_mm
from trackbed.records import Floats

EVERY_DRAW = 4  # a quarter of them will do for a mean and a variance
Z_95 = 1.645  # deviations to each end of a 90 % band
# A crew may be sent, so a doubtful dip is drawn shallower than its odds say: a factor on their log, and an offset.
CAUTION, DOUBT = 1.5, 0.2
UNSEEN_MM, SHAPE_MM = (
    14.0,
    1.5,
)  # on class 6 track: a dip that may be missed, and the error of a cosine's edge


def settlement_of(found: Found, variance: Floats, step_m: float) -> tuple[Floats, Floats, Floats]:
    """The mean settlement at each half sample of a record, positive down, and the ends of its 90 % band."""
    count, shapes = 2 * len(variance), found.free
    middles, means, squares = (
        2 * shapes["middle"],
        np.zeros((len(shapes), WINDOW)),
        np.zeros((len(shapes), WINDOW)),
    )
    for row, draws in enumerate(found.draws[:, ::EVERY_DRAW]):
        if (dips := draws["kind"] == "heave").any():
            depth_mm = -profiles_mm(
                draws[dips], step_m / 2 * (middles[row] + np.arange(WINDOW) - WINDOW // 2)[None]
            )
            means[row], squares[row] = (np.sum(depth_mm**power, axis=0) / len(draws) for power in (1, 2))
    chance, share = (
        special.expit(shapes["score"][:, None]),
        np.mean(found.draws["kind"] == "heave", axis=1, keepdims=True),
    )
    shown = special.expit(CAUTION * (special.logit(chance * share) - DOUBT)) / np.maximum(share, 1e-9)
    mean_mm, spread = (
        add_up(each, middles, count) for each in (shown * means, chance * squares - (shown * means) ** 2)
    )
    scale = np.sqrt(np.repeat(np.where(np.isfinite(variance), variance, 1), 2))
    half_mm = Z_95 * np.sqrt(spread.clip(0) + (SHAPE_MM * scale) ** 2 * (abs(mean_mm) > SHAPE_MM))
    # Where nothing was found, a shallow dip may still lie.
    return (
        mean_mm,
        np.where(
            mean_mm < -SHAPE_MM, mean_mm - half_mm, np.maximum(mean_mm - half_mm, np.minimum(mean_mm, 0))
        ),
        np.maximum(mean_mm + half_mm, UNSEEN_MM * scale * (mean_mm > -SHAPE_MM)),
    )
