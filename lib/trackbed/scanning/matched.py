"""The default scan: whiten the record, take away its curves, and weigh each place against a bank of shapes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, ndimage, special

from trackbed import filters
from trackbed.channel import Channel
from trackbed.progress import bar
from trackbed.records import Floats
from trackbed.scanning.background import (
    FREQUENCY,
    GAINS,
    OFFSET_M,
    STEP,
    STEP_M,
    Background,
    around,
    correlate,
    fit_background,
    local_spread,
    seen,
    spread_out,
    thin,
)
from trackbed.scanning.curves import fit_curves
from trackbed.simulator.deformations import unit_profile

DEFAULT_SCORE = 2.0
SHAPES = {
    "dip": (0.45, 0.2),
    "step": (0.1, 0.075),
    "s_wave": (0.0875, 0.0875),
}  # odds as drawn, and upside down
LENGTHS_M = (40.0, 52.0, 66.0, 82.0, 100.0, 122.0, 150.0)
BANK = pd.DataFrame(
    [(shape, length) for shape in SHAPES for length in LENGTHS_M], columns=["shape", "length_m"]
)
PROFILES = np.array([unit_profile(each.shape, OFFSET_M / each.length_m) for each in BANK.itertuples()])
ODDS = np.array([SHAPES[shape] for shape in BANK["shape"]]).T / len(LENGTHS_M)
LEAST_MM, USUAL_MM = (
    1.3,
    2.5,
)  # the peak of a deformation worth a visit starts at the one, and exceeds it by the other
PER_M = 0.5 / 1000  # how often we expect one before we look
AT_TRANSITIONS = 4.0  # times as often
APART_M = 140.0  # nearer than this, two deformations are one report
ROUNDS = 3
MISFIT = 0.12  # the share of a deformation that no shape of the bank explains


@dataclass(frozen=True, eq=False)
class Scan:
    """The events, and the workings at every `STEP_M` along the channel."""

    events: pd.DataFrame
    position_m: Floats
    curves_mm: Floats  # the fitted trace of the vertical curves, low-passed
    white: Floats  # the record without them, whitened, in deviations of the ordinary track around
    background: Background


def scan(
    channel: Channel, curves: pd.DataFrame, at_transition: NDArray[np.bool_], limit: float = DEFAULT_SCORE
) -> Scan:
    """Find the deformations whose score, the log odds that they are one, is above `limit`."""
    level_mm, roughness = thin(channel)
    x, judged = channel.level.position_m[::STEP], channel.judged[::STEP]
    known = ndimage.minimum_filter1d(np.isfinite(channel.level.level_mm[::STEP]), 15, mode="constant")
    curves = curves.assign(**{name: curves[name] - x[0] for name in ("start_m", "end_m", "centre_m")})
    prior = np.log(PER_M * STEP_M * np.where(at_transition, AT_TRANSITIONS, 1))

    events_mm = curves_mm = np.zeros_like(level_mm)
    clear = judged
    # Deformations and curves spoil the first picture of ordinary track, so draw it again without them.
    for last in bar((False, False, True), "Passes"):
        background = fit_background((level_mm - events_mm - curves_mm) / roughness, judged)
        spread = local_spread(
            background.whiten(level_mm - curves_mm), roughness, clear, robust=clear is judged
        )
        white = background.whiten(level_mm)
        curves_mm, instrument = fit_curves(white, known / spread**2, curves, background)
        white = background.whiten(level_mm - curves_mm)
        events, events_mm = _pursue(
            white, spread, judged, prior, background, GAINS[instrument], limit if last else 1.0
        )
        busy = np.zeros_like(judged)
        busy[events["at"]] = True
        away = judged & ~ndimage.maximum_filter1d(busy, round(2 * APART_M / STEP_M))
        clear = away if away.sum() > judged.sum() / 4 else judged

    centre_m = x[events.pop("at")]
    events = events.assign(
        start_m=centre_m - events["length_m"] / 2, end_m=centre_m + events["length_m"] / 2, centre_m=centre_m
    )
    curves_mm = correlate(curves_mm, fft.fftshift(fft.irfft(filters.low_pass_gain(FREQUENCY))))
    return Scan(events.sort_values("centre_m", ignore_index=True), x, curves_mm, white / spread, background)


def log_odds(z: Floats, per_mm: Floats) -> Floats:
    """How much likelier a match of `z` deviations is from a deformation than from ordinary track.

    A deformation gives `per_mm` deviations for each mm of its peak. We average over all peaks, which are
    `LEAST_MM` or more and thin out exponentially.
    """
    decay = 1 / (per_mm * USUAL_MM)
    excess = z - decay
    return (
        excess**2 / 2
        + LEAST_MM / USUAL_MM
        + np.log(np.sqrt(2 * np.pi) * decay)
        + special.log_ndtr(excess - per_mm * LEAST_MM)
    )


def _pursue(
    white: Floats,
    spread: Floats,
    judged: NDArray[np.bool_],
    prior: Floats,
    background: Background,
    gain: Floats,
    limit: float,
) -> tuple[pd.DataFrame, Floats]:
    """Take the clearest events, subtract them with their side lobes, and look again. Also gives their trace."""
    traces = seen(PROFILES, gain)
    templates = seen(PROFILES, gain * background.whitening)
    norms = np.linalg.norm(templates, axis=1)
    traces, templates = traces / norms[:, None], templates / norms[:, None]
    peaks_mm = abs(seen(PROFILES, gain * filters.low_pass_gain(FREQUENCY))).max(axis=1) / norms
    unmix = np.linalg.inv(templates @ templates.T + 0.02 * np.eye(len(templates)))
    shadow = ndimage.maximum_filter1d(abs(templates).max(axis=0), 15) / abs(templates).max()
    apart, near = round(APART_M / STEP_M), np.arange(-12, 13)

    found, events_mm, free, variance = [], np.zeros_like(white), judged.copy(), spread**2
    for _ in range(ROUNDS):
        matches = np.array([correlate(white, each) for each in templates], dtype=np.float32)
        strength = abs(matches).max(axis=0) / np.sqrt(variance) * free
        at = np.flatnonzero((strength > 2) & (strength == ndimage.maximum_filter1d(strength, 2 * apart + 1)))
        # Every shape, sign and nearby centre is another way to be a deformation: their odds add up.
        spots = np.clip(at[:, None] + near, 0, len(white) - 1)
        deviation = np.sqrt(variance[at])[:, None]
        z = matches[:, spots] / deviation
        odds = log_odds(np.stack([z, -z]), 1 / (peaks_mm[:, None, None] * deviation))
        odds += np.log(ODDS)[..., None, None] + prior[spots]
        score = special.logsumexp(odds, axis=(0, 1, 3))
        # A weaker event close to a strong one waits until the strong one's side lobes have gone.
        rivals = ndimage.maximum_filter1d(strength, 6 * apart + 1)[at]
        take = (score > limit) & ((strength[at] > rivals / 2) | (_ == ROUNDS - 1))
        odds, spots, score = odds[:, :, take], spots[take], score[take]
        table, at = _describe(np.exp(odds - score[:, None]), spots)
        found.append(table.assign(score=score, at=at))
        if not len(at):
            break
        amounts = matches[:, at].T @ unmix
        white = white - spread_out(amounts @ templates, at, len(white))
        events_mm = events_mm + spread_out(amounts @ traces, at, len(white))
        variance = variance + spread_out(
            (MISFIT * abs(matches[:, at]).max(axis=0)[:, None] * shadow) ** 2, at, len(white)
        )
        free[np.clip(at[:, None] + np.arange(-apart, apart + 1), 0, len(white) - 1)] = False
    return pd.concat(found, ignore_index=True), events_mm


def _describe(belief: Floats, spots: NDArray[np.intp]) -> tuple[pd.DataFrame, NDArray[np.intp]]:
    """The likeliest shape of each event, with its mean length and centre. `belief` is sign x bank x event x spot."""
    dip = (BANK["shape"] == "dip").to_numpy()
    members = np.array([[dip, 0 * dip], [0 * dip, dip], [~dip, ~dip]])
    by_shape = np.einsum("ksb,sben->kebn", members, belief)
    shape = by_shape.sum(axis=(2, 3)).argmax(axis=0)
    chosen = by_shape[shape, np.arange(len(shape))]
    chosen /= chosen.sum(axis=(1, 2), keepdims=True)
    length_m = chosen.sum(axis=2) @ BANK["length_m"].to_numpy()
    table = pd.DataFrame({"shape": np.array(["dip", "heave", "step"])[shape], "length_m": length_m.round()})
    return table, np.round(np.sum(chosen.sum(axis=1) * spots, axis=1)).astype(int)
