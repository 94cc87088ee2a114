"""The instruments that a level may have come through, and those that it must not have."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from trackbed.channel import NEEDED_M, SAMPLE_M, SEGMENT_M, MidWaveError
from trackbed.field.detection.ordinary_track import FREQUENCY
from trackbed.filters import longest_stretch, resample, spectrum
from trackbed.io.chords import CHORDS_M, RESTORED
from trackbed.records import Floats, Level
from trackbed.simulator.instrument import Instrument

# The filters that a channel may have been through. Most end near 130 m, and few are causal.
ORDERS = {"recursive": (1, 1.5, 2, 2.5, 3, 4, 6), "fir": (2, 2.5, 3, 4, 6, 9)}
ORDERS |= dict.fromkeys(["causal_up", "causal_down"], (1, 2, 3, 4, 6))
INSTRUMENTS = [
    Instrument(float(longest_m), kind, order)
    for longest_m in (42, 56, 70, 80, *range(100, 150, 4), 150, 160, 175, 200)
    for kind, orders in ORDERS.items()
    for order in orders
]
BLIND_SHARE = 0.1  # of the power of the waves on either side, which a chord shows doubled
FINEST = 8  # samples to a chord, at least; coarse samples have blind waves of their own
GAIN_ERROR = 0.18  # in the size of a shape of 100 m, with nothing to gauge the instrument by
GAUGE_M, BEST_GAUGE = 10_000.0, 20  # so much track gauges it as one curve does; and no more of either helps


@dataclass(frozen=True, eq=False)
class Candidates:
    """Some instruments, a row of `gains` for each, and labels that are the same where their `phases` are."""

    instruments: list[Instrument]
    gains: np.ndarray
    phases: np.ndarray

    def long_wave_only(self, log_odds: Floats, margin: float) -> Floats:
        """Their log odds with the mid-wave ones ruled out. It is an error if one of those leads by `margin`."""
        longest_m = np.array([each.longest_m or np.inf for each in self.instruments])
        long_wave = np.where(longest_m >= NEEDED_M, log_odds, -np.inf)
        if long_wave.max() < -margin:
            stop_m = longest_m[log_odds.argmax()]
            raise MidWaveError(f"The spectrum is that of a waveband that stops near {stop_m:g} m")
        return long_wave


@cache
def candidates(unfiltered: bool, causal: str | None) -> Candidates:
    """Those that a record may have come through."""
    kinds = {None: ORDERS, "no": ["recursive", "fir"]}.get(causal, [f"causal_{causal}"])
    chosen = [Instrument(None)] if unfiltered else [each for each in INSTRUMENTS if each.kind in kinds]
    phases = [f"{each.kind} {each.order}" if "causal" in each.kind else "" for each in chosen]
    return Candidates(chosen, np.array([each.gain(FREQUENCY) for each in chosen], complex), np.array(phases))


def size_error(length_m: Floats, curves: int, judged_m: float) -> Floats:
    """The share by which a size may be out, because a channel's gain for long waves is only fitted."""
    gauge = min(1 + curves + judged_m / GAUGE_M, BEST_GAUGE)
    return GAIN_ERROR / np.sqrt(gauge) * np.minimum(length_m / 100, 2)


def blind_chord_m(level: Level) -> float:
    """The chord c, if the record is blind to waves of c/2 and c/4 as that chord is; and otherwise 0."""
    part = longest_stretch(np.isfinite(level.level_mm))
    first_m = level.position_m[min(part.start, len(level.position_m) - 2)]
    restored = any(each.startswith(RESTORED) for each in level.history)
    sample = resample(level.between(first_m, first_m + SAMPLE_M))
    if restored or np.ptp(sample.position_m[longest_stretch(np.isfinite(sample.level_mm))]) <= SEGMENT_M:
        return 0
    frequency, power = spectrum(sample, SEGMENT_M)
    chords_m = np.arange(*CHORDS_M, 0.1).round(1)
    seen = np.interp(np.outer(1 / chords_m, [1, 2, 3, 4, 5]), frequency, power)
    share = np.max(seen[:, 1::2] / (np.minimum(seen[:, :-1:2], seen[:, 2::2]) + 1e-9), axis=1)
    blind = (share < BLIND_SHARE) & (chords_m > FINEST * level.spacing_m) & (seen.min(axis=1) > 1e-7)
    # A third of the true chord is blind to some of the same waves.
    near_longest = blind & (chords_m > 0.8 * chords_m.max(where=blind, initial=0))
    return float(chords_m[np.where(near_longest, share, 1).argmin()]) * blind.any()
