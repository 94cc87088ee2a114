"""The default scan: whiten the record, take away its curves, and weigh each place against a bank of shapes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, special

from trackbed.channel import Channel
from trackbed.filters import low_pass_gain
from trackbed.matching.structures import transitions, vertical_curves, within
from trackbed.progress import bar
from trackbed.records import Floats, Ledger
from trackbed.scanning import background as ordinary
from trackbed.scanning.background import STEP, STEP_M, correlate, spread_out
from trackbed.scanning.bank import COARSE, FINE, SHIFTS, Bank
from trackbed.scanning.curves import fit_curves

DEFAULT_SCORE = 0.0  # even odds
PER_KM = 1.0  # how often we expect a deformation before we look
AT_TRANSITIONS = 4.0  # times as often
SMALL_MM, SMALL_PER_KM = 2.5, 0.14
APART = round(140 / STEP_M)  # nearer than this, two deformations are one report
STRIDE = 2
NEAR = SHIFTS[::STRIDE]
MISFIT = 0.15  # the share of a deformation that no mix of the bank's shapes explains
CURVE_MISFIT = 0.03  # the same for the fitted trace of a curve
ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Scan:
    """The events, and the fitted trace of the vertical curves at every `STEP_M` along the channel."""

    events: pd.DataFrame
    position_m: Floats
    curves_mm: Floats  # low-passed


def scan(channel: Channel, ledger: Ledger | None, limit: float = DEFAULT_SCORE) -> Scan:
    """Find the deformations whose score, the log odds that they are one, is above `limit`."""
    level_mm, roughness = ordinary.thin(channel)
    x, judged = channel.level.position_m[::STEP], channel.judged[::STEP]
    known = ndimage.minimum_filter1d(np.isfinite(channel.level.level_mm[::STEP]), 15, mode="constant")
    curves = vertical_curves(ledger)
    curves[["start_m", "end_m", "centre_m"]] -= x[0]
    at_transition = np.zeros_like(judged) if ledger is None else within(x, transitions(ledger))
    prior = np.where(
        judged, np.log(PER_KM * STRIDE * STEP_M / 1000 * np.where(at_transition, AT_TRANSITIONS, 1)), -np.inf
    )

    events_mm = curves_mm = np.zeros_like(level_mm)
    clear, plenty = known, 1.0
    # Deformations and curves spoil the first picture of ordinary track, so draw it again without them.
    for pass_limit in bar((-1.0, 2.0, min(limit, DEFAULT_SCORE)), "Passes"):
        background = ordinary.fit_background((level_mm - events_mm - curves_mm) / roughness, judged)
        spread = ordinary.local_spread(background.whiten(level_mm - curves_mm), roughness, clear)
        curves_mm, gain = fit_curves(background.whiten(level_mm), known / spread**2, curves, background)
        white = background.whiten(level_mm - curves_mm)
        curve_energy = APART * ndimage.uniform_filter1d(background.whiten(curves_mm) ** 2, APART)
        doubt = CURVE_MISFIT**2 * curve_energy.clip(min=0)
        bank = Bank(COARSE, gain, background.whitening)
        scores, events_mm = _pursue(bank, white, spread, doubt, clear, prior + np.log(plenty), pass_limit)
        plenty = _plenty(scores, events_mm, judged.sum() * STEP_M / 1000)
        away = known & ~ndimage.maximum_filter1d(np.isfinite(scores), 2 * APART)
        clear = away if away.sum() > known.sum() / 5 else known

    at = np.flatnonzero(scores > limit)
    pieces = ordinary.around(white, at)
    allowed = judged[np.clip(at[:, None] + SHIFTS, 0, len(x) - 1)]
    events = Bank(FINE, gain, background.whitening).describe(pieces, spread[at], allowed)
    centre_m, half_m = x[at] + np.round(STEP_M * events.pop("shift"), 1), events["length_m"] / 2
    events = events.assign(
        start_m=centre_m - half_m, end_m=centre_m + half_m, centre_m=centre_m, score=scores[at]
    )
    curves_mm = ordinary.through(curves_mm, low_pass_gain(ordinary.FREQUENCY))
    return Scan(events, x, curves_mm)


def _plenty(scores: Floats, events_mm: Floats, length_km: float) -> float:
    """How many times commoner than usual small deformations are on this line. A short record stays near 1.

    Where many stand clear, a doubtful one is likelier to be real too.
    """
    height_mm = ndimage.maximum_filter1d(
        abs(ordinary.through(events_mm, low_pass_gain(ordinary.FREQUENCY))), 25
    )
    small = np.sum((scores > 2) & (height_mm < SMALL_MM))
    return float(np.clip((small + 3) / (SMALL_PER_KM * length_km + 3), 0.7, 3))


def _pursue(
    bank: Bank,
    white: Floats,
    spread: Floats,
    doubt: Floats,
    clear: NDArray[np.bool_],
    prior: Floats,
    limit: float,
) -> tuple[Floats, Floats]:
    """Take the clearest events, subtract them with their side lobes, and look again.

    Gives the score at each event's sample (NaN elsewhere), and the events' trace.
    """
    count = len(white)
    matches = correlate(white, bank.templates)
    # No spectrum fits exactly, so measure how well each shape matches this record's ordinary track,
    # and allow for the error of that measure where there is only a km or two of it.
    usual = np.flatnonzero(clear)[:: 1 + count // 50_000]
    scale = np.median(abs(matches[:, usual]) / spread[usual], axis=1)[:, None] / 0.6745
    scale = np.maximum(scale, max(0.8 * np.median(scale), 0.7)) * (1 + 25 / (clear.sum() + 200))
    crossed = np.array([correlate(each, bank.templates) for each in bank.templates])

    found = np.full(count, np.nan)
    events_mm, prior, variance = np.zeros(count), prior.copy(), spread**2 + doubt
    for turn in range(ROUNDS):
        best = abs(matches / scale.astype(np.float32)).max(axis=0)
        strength = np.where(np.isfinite(prior), best / np.sqrt(variance), 0)
        peak = (strength > 2.5) & (strength == ndimage.maximum_filter1d(strength, 2 * APART + 1))
        # A weak event near a strong one waits until the strong one's side lobes have gone.
        if turn < ROUNDS - 1:
            peak &= strength > ndimage.maximum_filter1d(strength, 6 * APART + 1) / 2
        if not peak.any():
            break
        centres = np.clip(np.flatnonzero(peak)[:, None] + NEAR, 0, count - 1)
        # Every shape, sign and nearby centre is another way to be a deformation: their odds add up.
        deviation = (scale * np.sqrt(variance[peak]))[..., None]
        score = special.logsumexp(bank.log_odds(matches[:, centres], deviation) + prior[centres], (0, 2))
        if not (take := score > limit).any():
            break
        at = np.flatnonzero(peak)[take]
        found[at] = score[take]
        amounts = matches[:, at].T @ bank.unmix
        events_mm += spread_out(amounts @ bank.traces, at, count)
        variance += spread_out((MISFIT * best[at, None] * bank.envelope) ** 2, at, count)
        for shape, row in enumerate(matches):
            row -= spread_out(amounts @ crossed[:, shape], at, count)
        prior[np.clip(at[:, None] + np.arange(-APART, APART + 1), 0, count - 1)] = -np.inf
    return found, events_mm
