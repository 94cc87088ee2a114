"""Match one run's short waves to another's, window by window, to find how far its odometer is out."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from trackbed import filters
from trackbed.errors import InputError
from trackbed.records import Floats, Level

WINDOW, HOP = 512, 128  # in samples of 1 m
SHORTEST_M, LONGEST_M = 3.3, 40.0  # every channel has these waves, and a deformation hardly does
LEAST_OVERLAP_M = 150
MAX_SHIFT_M = 500.0
MAX_DRIFT = 0.004
CLEAR = 0.3  # the correlation of a whole window that unrelated track does not reach
UNIQUE = 1.45  # the best match over the next, which on a bridge is a girder away
EVIDENCE = 0.7  # the least sum of the windows' squared correlations: two turnouts alone can look alike
SCATTER_M = 0.02  # shifts that scatter by more are averaged
LEAST_SHARE = 0.2  # of the windows that both runs cover must match


@dataclass(frozen=True)
class Fingerprint:
    """A run's short waves at each whole metre from `first_m`, every wavelength equally strong. 0 is a gap."""

    first_m: int
    values: Floats

    @property
    def position_m(self) -> Floats:
        return self.first_m + np.arange(len(self.values), dtype=float)

    def at(self, position_m: Floats) -> Floats:
        """The values at any positions."""
        index = position_m - self.first_m
        first, last = (int(np.clip(end, 0, len(self.values) - 1)) for end in (index.min(), index.max() + 1))
        return np.interp(index, np.arange(first, last + 1), self.values[first : last + 1], 0, 0)

    def extended(self, other: "Fingerprint") -> "Fingerprint":
        """This, with the other's values wherever it has none."""
        ends = np.r_[self.position_m[[0, -1]], other.position_m[[0, -1]]]
        x = np.arange(ends.min(), ends.max() + 1)
        ours = self.at(x)
        return Fingerprint(int(x[0]), np.where(ours != 0, ours, other.at(x)))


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


def short_waves(level: Level) -> tuple[int, Floats]:
    """The first whole metre, and the level at each metre from there, without spikes or long waves."""
    if level.position_m[-1] - level.position_m[0] < LEAST_OVERLAP_M:
        raise InputError(
            f"A run must be {LEAST_OVERLAP_M} m long to be aligned. Check that positions are metres."
        )
    level = filters.despike(filters.resample(level))
    x = np.arange(np.ceil(level.position_m[0]), level.position_m[-1])
    values = np.interp(
        x, level.position_m, np.convolve(level.level_mm, np.array([1, 2, 2, 2, 1]) / 8, "same")
    )
    values[:1] = values[-1:] = np.nan
    sections = signal.butter(2, 1 / LONGEST_M, "highpass", fs=1, output="sos")
    for run in filters.runs(np.isfinite(values)):
        long_enough = run.stop - run.start > LONGEST_M
        values[run] = (
            signal.sosfiltfilt(sections, values[run], padlen=int(LONGEST_M)) if long_enough else np.nan
        )
    return int(np.ceil(level.position_m[0])), values


def fingerprint(first_m: int, waves_mm: Floats) -> Fingerprint:
    """Whiten `short_waves` piece by piece. That presses the comb of a bridge's girders down among the rest."""
    known = np.isfinite(waves_mm)
    half, taper = WINDOW // 2, np.sqrt(signal.get_window("hann", WINDOW))
    padded = np.pad(np.nan_to_num(waves_mm), (half, WINDOW))
    spectra = fft.rfft(sliding_window_view(padded, WINDOW)[::half] * taper)
    size, frequency = abs(spectra), fft.rfftfreq(WINDOW)
    usual = np.exp(ndimage.uniform_filter1d(np.log(size + 1e-9), 25))
    # The floor keeps waves that the instrument did not record from being raised out of its rounding.
    scale = np.maximum(np.maximum(size / 2, usual), 0.01 * usual.max(axis=1, keepdims=True))
    pieces = fft.irfft(spectra / scale * ((frequency > 1 / LONGEST_M) & (frequency < 1 / SHORTEST_M))) * taper
    values = (pieces[1:, :half] + pieces[:-1, half:]).ravel()[: len(waves_mm)]
    return Fingerprint(first_m, values * known)


def find_shift(run: Fingerprint, reference: Fingerprint, max_shift_m: float = MAX_SHIFT_M) -> Shift:
    """Search widely in some windows, then near that answer in all of them, then sharpen it."""
    if not 0 <= max_shift_m <= 20_000:
        raise InputError("`max_shift_m=` may be 0 to 20,000. Take a larger offset off the positions first.")
    x, other = run.position_m, reference.position_m
    reach = round(max_shift_m + MAX_DRIFT * len(x))
    centres = x[HOP // 2 :: HOP]
    centres = centres[(centres > other[0] - reach) & (centres < other[-1] + reach)]
    if not len(centres):
        raise InputError(
            f"The run ({x[0]:,.0f} m to {x[-1]:,.0f} m) and the reference ({other[0]:,.0f} m to {other[-1]:,.0f} m) "
            f"do not share {LEAST_OVERLAP_M} m of track. Check that both are of one line, in one unit."
        )
    shift = Shift(x[:1], np.zeros(1), np.zeros(1))
    for some, radius in ((centres[:: 1 + len(centres) // 300], reach), (centres, min(reach, 200))):
        at_m, extra_m, best, runner_up, share = _search(run, reference, shift, some, radius)
        clear = (best * np.sqrt(share) > CLEAR) & (best > UNIQUE * runner_up)
        found_m = shift.at(at_m) + extra_m
        clear[clear] = _has_an_ally(at_m[clear], found_m[clear])
        if clear.sum() < LEAST_SHARE * np.sum(share > 0.5) or (best**2 * share)[clear].sum() < EVIDENCE:
            raise InputError(
                f"The run and the reference are not the same track: their short waves match in {clear.sum()} of "
                f"{len(some)} windows, at any shift up to {reach:,} m. Check the line, the track (up or down) and "
                "the columns. If the chainage is further out, raise `max_shift_m=`."
            )
        shift = _joined(at_m[clear], found_m[clear], best[clear], run, reference)
    # Now that the girder is certain, shorter windows follow the odometer more closely.
    at_m, extra_m, best, _, share = _search(run, reference, shift, centres, 3, WINDOW // 2)
    clear = (best * np.sqrt(share) > 1.2 * CLEAR) & (abs(extra_m) < 2)
    return (
        _joined(at_m[clear], (shift.at(at_m) + extra_m)[clear], best[clear], run, reference)
        if clear.any()
        else shift
    )


def _search(
    run: Fingerprint,
    reference: Fingerprint,
    shift: Shift,
    centres_m: Floats,
    radius: int,
    width: int = WINDOW,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """For each window: its middle, the best extra shift, that correlation, the next best, and the share measured."""
    x = centres_m[:, None] + np.arange(-width // 2, width // 2)
    wide = centres_m[:, None] + np.arange(-width // 2 - radius, width // 2 + radius)
    # The window is stretched by the shift so far, and the search beyond it by the shift at its ends.
    piece, around = run.at(x), reference.at(wide + shift.at(np.clip(wide, x[:, :1], x[:, -1:])))

    def slid(window: Floats, along: Floats) -> Floats:
        return signal.fftconvolve(along, window[:, ::-1], "valid", axes=1)

    ours, theirs = (piece != 0).astype(float), (around != 0).astype(float)
    share = slid(ours, theirs).clip(min=0) / width
    power = slid(piece**2, theirs) * slid(ours, around**2)
    match = slid(piece, around) / np.sqrt(power.clip(min=1e-30)) * (share * WINDOW > 0.9 * LEAST_OVERLAP_M)
    weighed, rows = match * np.sqrt(share), np.arange(len(x))
    peak = weighed[:, 1:-1].argmax(axis=1) + 1
    before, best, after = (match[rows, peak + side] for side in (-1, 0, 1))
    between = (after - before) / (2 * np.maximum(2 * best - before - after, 1e-9))
    elsewhere = abs(np.arange(2 * radius + 1) - peak[:, None]) > 6
    runner_up = (weighed * elsewhere).max(axis=1) / np.sqrt(share[rows, peak].clip(min=1e-3))
    both = ours * theirs[rows[:, None], peak[:, None] + np.arange(width)] * piece**2 + 1e-30
    middle_m = (both * x).sum(axis=1) / both.sum(axis=1)
    return middle_m, peak - radius + between.clip(-3, 3), best, runner_up, share[rows, peak]


def _is_smooth(at_m: Floats, shift_m: Floats) -> np.ndarray:
    return abs(np.diff(shift_m)) < 2 + MAX_DRIFT * np.diff(at_m)


def _has_an_ally(at_m: Floats, shift_m: Floats) -> np.ndarray:
    smooth = _is_smooth(at_m, shift_m)
    return (np.r_[smooth, False] | np.r_[False, smooth])[: len(at_m)]


def _steadied(at_m: Floats, shift_m: Floats) -> Floats:
    """Average neighbouring windows, and the more of them the more their shifts scatter."""
    if len(at_m) < 5:
        return shift_m
    scatter_m = 1.5 * np.median(abs(shift_m[1:-1:2] - np.interp(at_m[1:-1:2], at_m[::2], shift_m[::2])))
    count = int(min((scatter_m / SCATTER_M) ** 2, 11, len(at_m) - 1)) | 1
    if count < 3:
        return shift_m
    # Both coordinates are averaged, so that a steady drift stays exact where the windows are unevenly spaced.
    middles_m, means_m = signal.savgol_filter([at_m, shift_m], count, 1)
    return means_m + np.polyfit(at_m, shift_m, 1)[0] * (at_m - middles_m)


def _joined(
    at_m: Floats, shift_m: Floats, correlation: Floats, run: Fingerprint, reference: Fingerprint
) -> Shift:
    """Join the windows' shifts: carry the drift on to the ends, and place each jump of the odometer."""
    keep, cuts = np.ones(len(at_m), bool), np.flatnonzero(~_is_smooth(at_m, shift_m)) + 1
    stretches = np.split(np.arange(len(at_m)), cuts)
    shift_m = np.concatenate([_steadied(at_m[each], shift_m[each]) for each in stretches])
    knots = [np.c_[at_m, shift_m, correlation]]

    def carried(stretch: np.ndarray, end: int, to_m: Floats) -> Floats:
        near = stretch[
            abs(at_m[stretch] - at_m[stretch[end]]) < max(1000, 2 * abs(to_m - at_m[stretch[end]]).max())
        ]
        away_m = at_m[near] - at_m[near].mean()
        drift = np.clip(away_m @ shift_m[near] / (away_m @ away_m + 50**2), -MAX_DRIFT, MAX_DRIFT)
        return shift_m[stretch[end]] + drift * (to_m - at_m[stretch[end]])

    for stretch, end, to_m in (
        (stretches[0], 0, run.first_m - 1.0),
        (stretches[-1], -1, run.first_m + len(run.values) + 1.0),
    ):
        knots.append(np.c_[to_m, carried(stretch, end, np.array([to_m])), np.nan])
    for early, late in zip(stretches, stretches[1:], strict=False):
        x = np.arange(round(at_m[early[-1]]) - HOP, at_m[late[0]] + HOP)
        old, new = carried(early, -1, x), carried(late, 0, x)
        jump = np.cumsum(run.at(x) * (reference.at(x + old) - reference.at(x + new))).argmax()
        keep[early[at_m[early] >= x[jump]]] = keep[late[at_m[late] <= x[jump] + 0.01]] = False
        knots.append(np.array([[x[jump], old[jump], np.nan], [x[jump] + 1e-6, new[jump], np.nan]]))
    table = np.vstack([knots[0][keep], *knots[1:]])
    return Shift(*table[table[:, 0].argsort(kind="stable")].T)
