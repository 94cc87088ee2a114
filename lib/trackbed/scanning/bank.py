"""The shapes that a deformation may have, as this record would show them, and the odds that one is there."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, special

from trackbed.filters import low_pass_gain
from trackbed.records import Floats
from trackbed.scanning.background import FREQUENCY, OFFSET_M, seen
from trackbed.simulator.deformations import unit_profile

# How common each shape is as drawn, and upside down: a dip upside down is a heave.
SHARES = {"dip": (0.45, 0.2), "step": (0.0875, 0.0875), "s_wave": (0.0875, 0.0875)}
LENGTHS_M = (40.0, 52.0, 66.0, 82.0, 100.0, 122.0, 150.0)
SHAPE, LENGTH_M = np.repeat(list(SHARES), len(LENGTHS_M)), np.tile(LENGTHS_M, len(SHARES))
PROFILES = np.array(
    [unit_profile(shape, OFFSET_M / each) for shape, each in zip(SHAPE, LENGTH_M, strict=True)]
)
LOG_SHARE = np.log(np.array([SHARES[shape] for shape in SHAPE]).T / len(LENGTHS_M))
USUAL_SIZE_MM = 20.0  # sizes thin out exponentially, with this mean
LEAST_PEAK_MM = 1.3  # a fainter low-passed trace is not worth a visit


class Bank:
    """Each shape after an instrument's `gain` (`traces`, in mm) and after `whitening` too (`templates`).

    Both are scaled so that a template has length 1, which makes its match with white noise about 1.
    """

    def __init__(self, gain: Floats, whitening: Floats) -> None:
        templates = seen(PROFILES, gain * whitening)
        self.size_mm = 1 / np.linalg.norm(templates, axis=1)  # the size whose match is 1
        self.templates = templates * self.size_mm[:, None]
        self.traces = seen(PROFILES, gain) * self.size_mm[:, None]
        self.peak_mm = abs(seen(PROFILES, gain * low_pass_gain(FREQUENCY))).max(axis=1) * self.size_mm
        # Turns the matches at one place into the mix of templates that best draws what is there.
        self.unmix = np.linalg.inv(self.templates @ self.templates.T + 0.02 * np.eye(len(SHAPE)))
        height = abs(self.templates).max(axis=0)
        self.envelope = ndimage.maximum_filter1d(height, 15) / height.max() + 0.03

    def log_odds(self, matches: Floats, deviation: Floats) -> Floats:
        """How much likelier each match is from a deformation than from ordinary track, averaged over sizes.

        The arguments have axes shape x place x centre; the result has one more in front, for the two signs.
        """
        z = np.stack([matches, -matches]) / deviation
        decay = self.size_mm[:, None, None] * deviation / USUAL_SIZE_MM
        least = LEAST_PEAK_MM / (self.peak_mm[:, None, None] * deviation)
        over_sizes = np.log(np.sqrt(2 * np.pi) * decay) + special.log_ndtr(z - decay - least)
        return (z - decay) ** 2 / 2 + over_sizes + LOG_SHARE[..., None, None]


def describe(log_odds: Floats, centres: NDArray[np.intp]) -> pd.DataFrame:
    """The likeliest `shape` at each place, with its mean `length_m` and its centre, the sample `at`.

    `log_odds` is as `Bank` gives it. An S-wave is called a step: it too has one side up and one down.
    """
    belief = special.softmax(log_odds, axis=(0, 1, 3))
    dip = SHAPE == "dip"
    members = np.array([[dip, 0 * dip], [0 * dip, dip], [~dip, ~dip]])
    by_name = np.einsum("nsb,sbpc->npbc", members, belief)
    name = by_name.sum(axis=(2, 3)).argmax(axis=0)
    chosen = by_name[name, np.arange(len(name))]
    chosen /= chosen.sum(axis=(1, 2), keepdims=True)
    return pd.DataFrame(
        {
            "shape": np.array(["dip", "heave", "step"])[name],
            "length_m": np.round(chosen.sum(axis=2) @ LENGTH_M),
            "at": np.sum(chosen.sum(axis=1) * centres, axis=1),
        }
    )
