"""Tell a change of instrument from a change of track.

An instrument changes the edge of its waveband, or its phase. Within the band, its gain is out by a little at most,
and then for curves and old dips too. Track that wears or is tamped changes alone, and must rescale nothing.
"""

import numpy as np
from scipy import fft, linalg, ndimage

from trackbed.field.evolution.stack import LOW_PASS, STACK_CYCLES, STACK_STEP_M
from trackbed.field.search.noise import TAPER
from trackbed.field.search.response import WINDOW, around
from trackbed.records import Floats
from trackbed.simulator.instrument import Instrument

BLOCK = 40  # samples that hold a site, or a few waves of ordinary track
USUAL_GAIN_ERROR, MOST_GAIN_ERROR = 0.08, 0.35  # logarithms; more than the second is no calibration
WRONG_SCALE = 5.0  # log odds against a gain that is further out, which two places that follow it overcome
HAS_MOVED = 9.0  # squared errors, beyond which a place has changed by itself and has no vote
FEATURE_POWER = 9.0  # times the usual power: a block that holds a curve or a dip
FEATURE_REPEATS = 0.03  # the share to which such a block repeats, if the ground has not moved
CALIBRATION_ODDS = 1.5  # as a logarithm: a small change in all the track is more often the instrument's
EDGE_WAVES = np.geomspace(3.5, 0.3, 10)  # where a correction is set, in lengths of the longest wave
ANOTHER_EDGE = 0.4  # of the misfit of one gain; correcting another instrument's edge leaves less
CAUSAL_PHASES = np.array(
    [
        np.unwrap(np.angle(Instrument(longest_m, "causal_up", order).gain(STACK_CYCLES[::-1])))[::-1]
        for longest_m in np.geomspace(25, 200, 40)
        for order in (1, 2, 3, 4, 6)
    ]
)
TURNED = 0.3  # of the disagreement in phase; undoing a causal filter leaves less
SLIPS_M = np.arange(-4, 4.1, 0.25)  # by which a causal filter's delay misleads the alignment


def filtered(values: Floats, cycles_per_m: Floats, gain: np.ndarray, step_m: float = STACK_STEP_M) -> Floats:
    """A record with each wave multiplied by a gain, which is given at some frequencies. Gaps stay gaps."""
    size = fft.next_fast_len(len(values) + round(WINDOW * STACK_STEP_M / step_m), real=True)
    each = np.interp(fft.rfftfreq(size, step_m), cycles_per_m, gain)
    return fft.irfft(fft.rfft(np.nan_to_num(values), size) * each, size)[: len(values)] + 0 * values


def band(values: Floats, shortest_m: float, longest_m: float) -> Floats:
    """The waves between two lengths, fading out towards both."""
    return filtered(values, 1 / np.geomspace(longest_m, shortest_m, 3), np.array([0, 1, 0]))


def height_ratio(run: Floats, reference: Floats) -> tuple[float, float]:
    """How much higher a run's ordinary track is than the reference's; and the part that is its instrument's."""
    both = np.isfinite(run + reference)
    ours, theirs = (_block_powers(each[both]) for each in (run, reference))
    log_gain = np.median(np.log(ours / theirs)) / 2
    # Curves and old dips vote, with Cauchy's errors, since some of them are moving.
    ours, theirs = (_block_powers(filtered(each, STACK_CYCLES, LOW_PASS)[both]) for each in (run, reference))
    features = np.log(ours / theirs)[theirs > FEATURE_POWER * np.median(theirs)] / 2
    stay, follow = (
        np.log1p(np.minimum((features - each) ** 2 / FEATURE_REPEATS**2, HAS_MOVED)).sum()
        for each in (0, log_gain)
    )
    surprise = min(abs(log_gain) / USUAL_GAIN_ERROR, 2) if abs(log_gain) < MOST_GAIN_ERROR else WRONG_SCALE
    is_calibration = follow + surprise < stay + CALIBRATION_ODDS
    return np.exp(log_gain), np.exp(log_gain * is_calibration)


def _block_powers(values: Floats) -> Floats:
    starts = np.arange(0, max(len(values) - BLOCK, 0) + 1, BLOCK)
    return np.add.reduceat(np.r_[values, 0] ** 2, starts) + 1e-30


def phase_ahead(run: Floats, reference: Floats) -> tuple[Floats, float]:
    """The phase at `STACK_CYCLES` by which a causal filter has turned a run's waves, and the slip that it caused."""
    both = np.isfinite(run + reference)
    middles = np.arange(0, len(run), WINDOW // 4)
    ours, theirs = (fft.rfft(around(np.where(both, each, 0), middles) * TAPER) for each in (run, reference))
    power = np.sqrt(np.sum(abs(ours) ** 2, axis=0) * np.sum(abs(theirs) ** 2, axis=0)) + 1e-30
    coherency = np.sum(ours * theirs.conj(), axis=0) / power
    weight = abs(coherency) ** 2 * (power > power.max() / 100) / np.maximum(STACK_CYCLES, STACK_CYCLES[3])
    # One run may be causal, or the two may have gone opposite ways.
    phases = np.vstack([0 * STACK_CYCLES, *(turns * CAUSAL_PHASES for turns in (1, -1, 2, -2))])
    slips = np.exp(2j * np.pi * np.outer(STACK_CYCLES, SLIPS_M))
    apart = 1 - (np.exp(-1j * phases) * weight * np.exp(1j * np.angle(coherency)) @ slips).real / weight.sum()
    best, slip = np.unravel_index(apart.argmin(), apart.shape)
    turned = apart[best, slip] + 0.01 < TURNED * apart[0].min()
    return phases[best] * turned, SLIPS_M[slip] * turned


def with_edge_of(reference: Floats, run: Floats, judged: np.ndarray, longest_m: float) -> Floats:
    """The run, with the long end of its waveband made the reference's, if it is clearly another.

    The reference is regressed on the run's bands, and on their quadratures. Sites that have moved are outliers.
    """
    nodes = np.r_[1 / (longest_m * EDGE_WAVES), 1 / (longest_m * EDGE_WAVES[-1] ** 1.3)]
    gains = np.eye(len(nodes))[:-1]
    bands = np.array([filtered(run, nodes, turn * gain) for turn in (1, 1j) for gain in gains])
    whole, wanted = bands[: len(gains)].sum(axis=0), filtered(reference, nodes, gains.sum(axis=0))
    if (used := judged & np.isfinite(whole + wanted)).sum() < 2 * BLOCK:
        return run
    plain_misfit = _robust_fit(whole[None, used], wanted[used], np.zeros((1, 1)), 0)[1]
    # Neighbouring bands are held alike, so that one which is nearly empty follows the others.
    smoothness = linalg.block_diag(*2 * [np.diff(np.eye(len(gains)), axis=0)])
    # An instrument differs all along the line. A place that alone differs must not set the gain of a band.
    alone = np.maximum(plain_misfit - FEATURE_POWER * np.median(plain_misfit), 0)
    factors, misfit = _robust_fit(bands[:, used], wanted[used], smoothness, alone)
    floor = (0.01 * wanted[used].std()) ** 2  # runs that agree so well need no correction
    if np.median(misfit) + floor > ANOTHER_EDGE * (np.median(plain_misfit) + floor):
        return run
    return run - whole + factors @ bands / factors[len(gains) - 3 : len(gains)].mean()


def _robust_fit(
    columns: Floats, wanted: Floats, penalised: Floats, extra_variance: Floats | float
) -> tuple[Floats, Floats]:
    """Least squares in which each stretch counts by how well it fits. Also gives the misfit along the line."""
    misfit = ndimage.uniform_filter1d(wanted**2, BLOCK) + 1e-12
    for _ in range(5):
        weighted = columns / (misfit + np.median(misfit) + extra_variance)
        normal = weighted @ columns.T + BLOCK * penalised.T @ penalised + 1e-9 * np.eye(len(columns))
        factors = np.linalg.solve(normal, weighted @ wanted)
        misfit = ndimage.uniform_filter1d((wanted - factors @ columns) ** 2, BLOCK) + 1e-12
    return factors, misfit
