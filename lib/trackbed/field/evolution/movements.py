"""The shapes in which ground moves, the courses that it takes in time, and the search for them in a change."""

import numpy as np
from scipy import ndimage

from trackbed.field.evolution.trends import SAME_DATE_YEARS
from trackbed.field.search.bank import Bank, Family
from trackbed.field.search.pursuit import Found
from trackbed.field.search.refit import Whitened
from trackbed.field.search.sections import search_record
from trackbed.field.search.shapes import forms, to_fit
from trackbed.records import Floats

# Most ground that moves, sinks.
MOVEMENTS = [
    Family("heave", (18, 104), (0.35, 0.03), (6, 8), 0.8, (-0.4, 0.0, 0.4)),
    Family("heave", (116, 162), (0.03, 0.005), (9, 12), 0.8, (-0.4, 0.0, 0.4)),
    Family("heave", (180, 360), (0.005, 0.001), (20, 40), 0.8),
    Family("step", (38, 155), (0.01, 0.01), (8, 12), 0.8),
    Family("s_wave", (38, 155), (0.01, 0.01), (8, 12), 0.8),
]
SHOWN_LENGTH = 1.6  # of the longest wave; a longer bowl, if deep enough, can mimic anything
FLANK_M, FLANK_MM = 45.0, 8.0  # a usual dip, and how far from a false heave it lies
COLDEST_YEARS = 0.12  # mid-February
# Roughly what a shape's prior takes from twice its log likelihood, if it is a dip and if it is not.
DIP_COST, OTHER_COST = 16.0, 22.0


def courses(years: Floats) -> list[Floats]:
    """The ways in time that ground moves: steadily, just now, with the frost, and by turns, as around a repair."""
    along = (years - years[0]) / (np.ptp(years) + 1e-9)
    dates = 1 + int(np.sum(np.diff(years) > SAME_DATE_YEARS))
    latest = 1.0 * (years > years[-1] - SAME_DATE_YEARS)
    frost = np.cos(2 * np.pi * (years - COLDEST_YEARS)).clip(0) ** 2
    others = [latest, frost * (np.ptp(frost) > 0.4), *(np.cos(np.pi * turns * along) for turns in (2, 3))]
    return [along, *(each for each in others[: max(2 * dates - 4, 0)] if np.ptp(each))]


def is_dip(shapes: np.ndarray) -> np.ndarray:
    """Which shapes are places that sink."""
    return (shapes["kind"] == "heave") & (shapes["size"] < 0)


def _flanking_dips(heaves: np.ndarray, record: Whitened) -> np.ndarray:
    """A dip on each side of each heave, for a search to start from."""
    centre_m = np.r_[heaves["centre_m"] - FLANK_M, heaves["centre_m"] + FLANK_M]
    dips = to_fit(forms("heave", -FLANK_MM, centre_m, FLANK_M, 0), [FLANK_MM, FLANK_M / 2, FLANK_M / 2, 0])
    dips["middle"] = np.clip(centre_m / record.response.step_m, 0, len(record.values) - 1)
    return dips


def prefer_dips(record: Whitened, found: Found, log_prior: Floats, limit: float, longest_m: float) -> Found:
    """Try dips alone wherever another shape was found, and keep whichever explains that place better.

    With its long waves cut off, a pair of dips looks much like a heave between them, which a search finds first.
    """
    if (dips := is_dip(found.shapes)).all():
        return found
    shown = [
        each for each in MOVEMENTS if each.kind == "heave" and each.lengths_m[0] < SHOWN_LENGTH * longest_m
    ]
    bank = Bank([each.falling() for each in shown], record.response)
    apart = record.count_near(found.shapes[~dips])[found.shapes["middle"]] == 0
    heaves = found.shapes[~dips & (found.shapes["kind"] == "heave")]
    start = np.r_[found.shapes[apart], _flanking_dips(heaves, record)]
    other = search_record(record, bank, log_prior, start, limit, False)
    place, count = ndimage.label(record.count_near(np.r_[found.shapes, other.shapes]) > 0)

    def cost(shapes: np.ndarray) -> Floats:
        misfit = np.bincount(place, record.less(shapes) ** 2 / record.variance, count + 1)
        each = np.where(is_dip(shapes), DIP_COST, OTHER_COST)
        return misfit + np.bincount(place[shapes["middle"]], each, count + 1)

    better = cost(other.shapes) < cost(found.shapes)
    kept, added = (
        found.only(~better[place[found.shapes["middle"]]]),
        other.only(better[place[other.shapes["middle"]]]),
    )
    return Found(np.r_[kept.shapes, added.shapes], np.r_[kept.draws, added.draws])
