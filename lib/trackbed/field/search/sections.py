"""Search a long record in overlapping sections, side by side."""

from itertools import pairwise

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from trackbed.field.search.bank import Bank
from trackbed.field.search.pursuit import Found, find_shapes
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import WINDOW
from trackbed.progress import bar
from trackbed.records import Floats

# Samples: enough to keep a core busy, and few enough for the bank's odds to fit in its cache.
SECTION = 40_000
SAME_SHAPE = 2.0  # samples; nearer than this, a shape was found from both sides of a cut


def search_record(
    record: Whitened, bank: Bank, log_prior: Floats, start: np.ndarray, limit: float, progress: bool = True
) -> Found:
    """`find_shapes`, for a record of any length."""
    count, step_m = len(record.values), record.response.step_m
    cuts = np.linspace(0, count, 2 + count // SECTION).astype(int)

    def section(first: int, stop: int) -> Found:
        part = slice(max(first - WINDOW, 0), stop + WINDOW)
        inside = start[(part.start <= start["middle"]) & (start["middle"] < part.stop)]
        piece = Whitened(record.values[part], record.variance[part], record.response)
        found = find_shapes(piece, bank, log_prior[part], _moved(inside, -part.start, step_m), limit)
        shapes = _moved(found.shapes, part.start, step_m)
        found.draws["centre_m"] += part.start * step_m
        own = (first - SAME_SHAPE <= shapes["middle"]) & (shapes["middle"] < stop + SAME_SHAPE)
        return Found(shapes, found.draws).only(own)

    with threadpool_limits(1, "blas"):  # on matrices this small, its threads only get in each other's way
        parallel = Parallel(min(len(cuts) - 1, cpu_count()), "threading", return_as="generator")
        done = parallel(delayed(section)(*ends) for ends in pairwise(cuts))
        parts = list(bar(done, "Sections", len(cuts) - 1, progress))
    whole = Found(
        np.concatenate([each.shapes for each in parts]), np.concatenate([each.draws for each in parts])
    )
    numbers = np.repeat(np.arange(len(parts)), [len(each.shapes) for each in parts])
    near = np.diff(whole.shapes["middle"], prepend=-np.inf) <= SAME_SHAPE
    return whole.only(~(near & (np.diff(numbers, prepend=0) > 0)))


def _moved(shapes: np.ndarray, samples: int, step_m: float) -> np.ndarray:
    shapes["middle"] += samples
    shapes["centre_m"] += samples * step_m
    shapes["prior_mean"][:, 1] += samples * step_m
    return shapes
