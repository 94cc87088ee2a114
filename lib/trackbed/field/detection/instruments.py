"""The instruments that a level may have come through, and those that it must not have."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage

from trackbed.channel import MARGIN_M, NEEDED_M, SAMPLE_M, SEGMENT_M, Channel, mid_wave_error
from trackbed.errors import InputError
from trackbed.field.detection.ordinary_track import FREQUENCY
from trackbed.filters import spectrum
from trackbed.io.chords import RESTORED
from trackbed.records import Floats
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
# Of the power of the waves around it; chance leaves a wave under this one time in ten, at most.
BLIND_SHARE = 0.1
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
            raise mid_wave_error(f"The spectrum is that of a waveband that stops near {stop_m:g} m")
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


def refuse_a_chord(channel: Channel) -> None:
    """Raise if the record is blind at c/2, c/4 and c/6, as a chord of c is. A long one would pass for a channel."""
    first_m = channel.recorded.position_m[channel.judged.argmax()] - MARGIN_M
    frequency, power = spectrum(channel.recorded.between(first_m, first_m + SAMPLE_M), SEGMENT_M)
    depth = (
        np.log(power / ndimage.median_filter(power, 31, mode="nearest") + 1e-30) if power.all() else 0 * power
    )
    chords_m = np.arange(20, 65, 0.1)
    blind = np.interp(np.outer(2 / chords_m, [1, 2, 3]), frequency, depth).max(axis=1)
    if blind.min() < np.log(BLIND_SHARE) and not any(
        each.startswith(RESTORED) for each in channel.level.history
    ):
        raise InputError(
            f"The level lacks the very waves that a chord of about {chords_m[blind.argmin()]:.0f} m cannot see. If "
            "it is a mid-chord record, give its length as `chord_m=`. If not, state its `waveband_m=`."
        )
