"""Match one run's short waves to another's, window by window, to find how far its odometer is out."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import signal

from trackbed.errors import InputError
from trackbed.field.alignment.fingerprints import LEAST_OVERLAP_M, MATCH_WINDOW, Fingerprint
from trackbed.records import Floats, Level

HOP = 128  # metres between windows, so that each place is in four
MAX_SHIFT_M = 500.0  # half a kilometre post
WIDEST_SHIFT_M = 20_000  # the search's memory grows with its reach
MAX_DRIFT = 0.004  # twice what a worn wheel does to an odometer
WIDE_WINDOWS = 300  # enough to follow the drift, and the most that are searched at the full reach
MATCHED_AT_ONCE = 100  # for one thread; so many fit in its cache
NEAR_REACH_M, FINE_REACH_M = 200, 3  # of the second search, which finds jumps, and of the last
CLEAR = 0.3  # the correlation of a whole window that unrelated track does not reach
CLEAR_HALF = 1.2 * CLEAR  # the same for half a window
UNIQUE = 1.45  # the best match over the next, which on a bridge is a girder away
PEAK_WIDTH_M = 6  # a match this near the best is part of the same peak
EVIDENCE = 0.7  # the least sum of the windows' squared correlations: two turnouts alone can look alike
LEAST_SHARE = 0.2  # of the windows that both runs cover must match
JUMP_OF_SHIFT_M = 2.0  # neighbouring windows that differ by more, drift apart, have a jump between them
SCATTER_M = 0.02  # shifts that scatter by more are averaged
MOST_AVERAGED = 11  # windows; over 1.4 km an odometer's drift is still steady
DRIFT_FIT_M = 1000.0  # the least track from which a drift is carried on


class Matches(NamedTuple):
    """What a search found in each window."""

    middle_m: Floats
    shift_m: Floats
    correlation: Floats
    runner_up: Floats  # the best correlation at any other shift
    share: Floats  # of the window that both runs measured

    def only(self, keep: np.ndarray) -> Matches:
        """Some of the windows."""
        return Matches(*(column[keep] for column in self))


@dataclass(frozen=True)
class Shift:
    """What to add to a run's positions: `shift_m` at the knots `run_m`, and a straight line between them."""

    run_m: Floats
    shift_m: Floats
    correlation: Floats  # of the window around each knot; NaN where the shift is carried on from others

    def at(self, run_m: Floats) -> Floats:
        """The shift at any of the run's positions."""
        return np.interp(run_m, self.run_m, self.shift_m)

    def moved(self, run: Fingerprint) -> Fingerprint:
        """The run's fingerprint on the corrected chainage."""
        at_m = np.maximum.accumulate(run.position_m + self.at(run.position_m))
        x = np.arange(np.ceil(at_m[0]), at_m[-1])
        return Fingerprint(int(x[0]), np.interp(x, at_m, run.values))

    def applied(self, level: Level) -> Level:
        """The run's own samples at their corrected positions, less any that a jump has made double."""
        x = level.position_m + self.at(level.position_m)
        onward = np.r_[True, x[1:] > np.maximum.accumulate(x)[:-1]]
        return Level(x[onward], level.level_mm[onward], level.history)


def find_shift(run: Fingerprint, reference: Fingerprint, max_shift_m: float = MAX_SHIFT_M) -> Shift:
    """Search widely in some windows, then near that answer in all of them, then sharpen it."""
    if not 0 <= max_shift_m <= WIDEST_SHIFT_M:
        raise InputError(
            f"`max_shift_m=` may be 0 to {WIDEST_SHIFT_M:,}. Take a larger offset off the positions first."
        )
    reach_m = round(max_shift_m + MAX_DRIFT * len(run.values))
    centres_m = _window_centres_m(run.position_m, reference.position_m, reach_m)
    shift = Shift(run.position_m[:1], np.zeros(1), np.zeros(1))
    wide_m = centres_m[:: 1 + len(centres_m) // WIDE_WINDOWS]
    for some_m, radius_m in ((wide_m, reach_m), (centres_m, min(reach_m, NEAR_REACH_M))):
        matches = _search(run, reference, shift, some_m, radius_m)
        shift = _joined(_unmistakable(matches, reach_m), run, reference)

    # Now that the girder is certain, shorter windows follow the odometer more closely.
    fine = _search(run, reference, shift, centres_m, FINE_REACH_M, MATCH_WINDOW // 2)
    clear = fine.correlation * np.sqrt(fine.share) > CLEAR_HALF
    clear &= abs(fine.shift_m - shift.at(fine.middle_m)) < JUMP_OF_SHIFT_M
    return _joined(fine.only(clear), run, reference) if clear.any() else shift


def _window_centres_m(run_m: Floats, reference_m: Floats, reach_m: float) -> Floats:
    centres_m = run_m[HOP // 2 :: HOP]
    centres_m = centres_m[(centres_m > reference_m[0] - reach_m) & (centres_m < reference_m[-1] + reach_m)]
    if not len(centres_m):
        raise InputError(
            f"The run ({run_m[0]:,.0f} m to {run_m[-1]:,.0f} m) and the reference ({reference_m[0]:,.0f} m to "
            f"{reference_m[-1]:,.0f} m) do not share {LEAST_OVERLAP_M} m of track. Check that both are of one "
            "line, in one unit."
        )
    return centres_m


def _unmistakable(matches: Matches, reach_m: float) -> Matches:
    """The windows that match well, at one shift only, and as a neighbour does. Too few are an error."""
    strong = matches.correlation * np.sqrt(matches.share) > CLEAR
    clear = matches.only(strong & (matches.correlation > UNIQUE * matches.runner_up))
    smooth = _is_smooth(clear)
    clear = clear.only((np.r_[smooth, False] | np.r_[False, smooth])[: len(clear.shift_m)])
    count, covered = len(clear.shift_m), np.sum(matches.share > 0.5)
    if count < LEAST_SHARE * covered or np.sum(clear.correlation**2 * clear.share) < EVIDENCE:
        raise InputError(
            f"The run and the reference are not the same track: their short waves match in {count} of "
            f"{len(matches.share)} windows, at any shift up to {reach_m:,} m. Check the line, the track (up or "
            "down) and the columns. If the chainage is further out, raise `max_shift_m=`."
        )
    return clear


def _search(
    run: Fingerprint,
    reference: Fingerprint,
    shift: Shift,
    centres_m: Floats,
    radius_m: int,
    width: int = MATCH_WINDOW,
) -> Matches:
    """Slide each window of the run along the reference, up to `radius_m` from the shift so far."""
    if len(centres_m) > MATCHED_AT_ONCE:
        batches_m = np.array_split(centres_m, 1 + len(centres_m) // MATCHED_AT_ONCE)
        with ThreadPoolExecutor(os.process_cpu_count()) as threads:
            parts = threads.map(
                lambda some_m: _search(run, reference, shift, some_m, radius_m, width), batches_m
            )
            return Matches(*map(np.concatenate, zip(*parts, strict=True)))
    window_m = centres_m[:, None] + np.arange(-width // 2, width // 2)
    wide_m = centres_m[:, None] + np.arange(-width // 2 - radius_m, width // 2 + radius_m)
    # The window is stretched by the shift so far, and the search beyond it by the shift at its ends.
    piece = run.at(window_m)
    around = reference.at(wide_m + shift.at(np.clip(wide_m, window_m[:, :1], window_m[:, -1:])))
    correlation, share = _cross_correlation(piece, around)

    weighed, rows = correlation * np.sqrt(share), np.arange(len(piece))
    peak = weighed[:, 1:-1].argmax(axis=1) + 1
    before, best, after = (correlation[rows, peak + side] for side in (-1, 0, 1))
    # The top of a parabola through those three.
    vertex_m = (after - before) / (2 * np.maximum(2 * best - before - after, 1e-9))
    elsewhere = abs(np.arange(2 * radius_m + 1) - peak[:, None]) > PEAK_WIDTH_M
    runner_up = (weighed * elsewhere).max(axis=1) / np.sqrt(share[rows, peak].clip(min=1e-3))

    # A shift belongs to where the window's energy is, which near a gap is not its centre.
    energy = (around != 0)[rows[:, None], peak[:, None] + np.arange(width)] * piece**2 + 1e-30
    middle_m = (energy * window_m).sum(axis=1) / energy.sum(axis=1)
    extra_m = peak - radius_m + vertex_m.clip(-FINE_REACH_M, FINE_REACH_M)
    return Matches(middle_m, shift.at(middle_m) + extra_m, best, runner_up, share[rows, peak])


def _cross_correlation(piece: Floats, around: Floats) -> tuple[Floats, Floats]:
    """For each row and lag, the correlation over the samples that both measured, and their share of the row."""

    def slid(window: Floats, along: Floats) -> Floats:
        # Single precision is enough for a correlation, and twice as fast.
        along, window = along.astype(np.float32), window[:, ::-1].astype(np.float32)
        return signal.fftconvolve(along, window, "valid", axes=1).astype(float)

    ours, theirs = (piece != 0).astype(float), (around != 0).astype(float)
    share = slid(ours, theirs).clip(min=0) / piece.shape[1]
    power = slid(piece**2, theirs) * slid(ours, around**2)
    enough = share * MATCH_WINDOW > 0.9 * LEAST_OVERLAP_M  # the filters take a little from each end
    return slid(piece, around) / np.sqrt(power.clip(min=1e-30)) * enough, share


def _is_smooth(matches: Matches) -> np.ndarray:
    """Whether drift alone can take each window's shift to the next one's."""
    return abs(np.diff(matches.shift_m)) < JUMP_OF_SHIFT_M + MAX_DRIFT * np.diff(matches.middle_m)


def _steadied(at_m: Floats, shift_m: Floats) -> Floats:
    """Average neighbouring windows, and the more of them the more their shifts scatter."""
    if len(at_m) < 5:
        return shift_m
    from_neighbours_m = np.interp(at_m[1:-1:2], at_m[::2], shift_m[::2])
    scatter_m = 1.5 * np.median(abs(shift_m[1:-1:2] - from_neighbours_m))  # as a standard deviation
    count = int(min((scatter_m / SCATTER_M) ** 2, MOST_AVERAGED, len(at_m) - 1)) | 1
    if count < 3:
        return shift_m
    # Both coordinates are averaged, so that a steady drift stays exact where the windows are unevenly spaced.
    middles_m, means_m = signal.savgol_filter([at_m, shift_m], count, 1)
    return means_m + np.polyfit(at_m, shift_m, 1)[0] * (at_m - middles_m)


def _carried_on(at_m: Floats, shift_m: Floats, end: int, to_m: Floats) -> Floats:
    """The shift at `to_m`, if the drift near the first (`end` 0) or last (-1) of these windows goes on."""
    near = abs(at_m - at_m[end]) < max(DRIFT_FIT_M, 2 * abs(to_m - at_m[end]).max())
    away_m = at_m[near] - at_m[near].mean()
    drift = away_m @ shift_m[near] / (away_m @ away_m + 50**2)  # windows under 50 m apart show no drift
    return shift_m[end] + np.clip(drift, -MAX_DRIFT, MAX_DRIFT) * (to_m - at_m[end])


def _joined(matches: Matches, run: Fingerprint, reference: Fingerprint) -> Shift:
    """Join the windows' shifts: carry the drift on to the ends, and place each jump of the odometer."""
    at_m = matches.middle_m
    stretches = np.split(np.arange(len(at_m)), np.flatnonzero(~_is_smooth(matches)) + 1)
    shift_m = np.concatenate([_steadied(at_m[each], matches.shift_m[each]) for each in stretches])
    keep, added = np.ones(len(at_m), bool), []

    for end, to_m in ((0, run.first_m - 1.0), (-1, run.first_m + len(run.values) + 1.0)):
        outermost = stretches[end]
        added.append([to_m, *_carried_on(at_m[outermost], shift_m[outermost], end, np.array([to_m])), np.nan])
    for early, late in pairwise(stretches):
        between_m = np.arange(round(at_m[early[-1]]) - HOP, at_m[late[0]] + HOP)
        old_m = _carried_on(at_m[early], shift_m[early], -1, between_m)
        new_m = _carried_on(at_m[late], shift_m[late], 0, between_m)
        # The jump is where the old shift stops matching better than the new one.
        advantage = run.at(between_m) * (reference.at(between_m + old_m) - reference.at(between_m + new_m))
        jump = np.cumsum(advantage).argmax()
        jump_m = between_m[jump]
        keep[early[at_m[early] >= jump_m]] = keep[late[at_m[late] <= jump_m + 0.01]] = False
        added += [[jump_m, old_m[jump], np.nan], [jump_m + 1e-6, new_m[jump], np.nan]]
    knots = np.vstack([np.c_[at_m, shift_m, matches.correlation][keep], added])
    return Shift(*knots[knots[:, 0].argsort(kind="stable")].T)
