"""Turn a mid-chord record back into the level that a long-wave channel would have shown."""

from dataclasses import replace

import numpy as np
from scipy import fft

from trackbed import filters
from trackbed.errors import InputError
from trackbed.records import Level
from trackbed.simulator.instrument import Instrument
from trackbed.validation import require

CHORDS_M = (9.0, 65.0)  # a shorter chord holds too little of a long wave, and a longer one is blind at 33 m
RESTORED_TO = Instrument(150)  # the end of the European D3
BLIND = 0.1  # a chord of c shows nothing of waves of c/2, c/4 and so on; under this gain they are left out
RESTORED = "Restored"  # how the record's history says so


def restore(level: Level, chord_m: float) -> Level:
    """Divide each wave by the chord's gain, 1 - cos(pi f c), one unbroken stretch at a time."""
    require("chord_m", chord_m)
    if not CHORDS_M[0] <= chord_m <= CHORDS_M[1]:
        raise InputError(
            f"A chord of {CHORDS_M[0]:g} to {CHORDS_M[1]:g} m can be restored, and this one is {chord_m:g} m. "
            "Check that it is in metres (62 ft is 18.9 m), or give `chord_m=0` to read the values as they are."
        )
    # Restoring adds up the record twice, so a spike or an offset would become a curve.
    level = filters.centred(filters.despike(filters.resample(level)))
    level_mm, lead = level.level_mm.copy(), round(filters.RING_OUT_M / filters.SPACING_M)
    for part in filters.stretches_of(np.isfinite(level_mm)):
        size = fft.next_fast_len(part.stop - part.start + 2 * lead, real=True)
        frequency = fft.rfftfreq(size, filters.SPACING_M)
        shown = Instrument(None, chord_m=chord_m).gain(frequency)
        damping = (BLIND * (frequency * chord_m > 1)) ** 2 + 1e-30
        gain = RESTORED_TO.gain(frequency) * shown / (shown**2 + damping)
        level_mm[part] = fft.irfft(fft.rfft(level_mm[part], size) * gain, size)[: part.stop - part.start]
    note = f"{RESTORED} the waves of 1.5-{RESTORED_TO.longest_m:g} m from a chord of {chord_m:.3g} m."
    return replace(level, level_mm=level_mm, history=(*level.history, note))
