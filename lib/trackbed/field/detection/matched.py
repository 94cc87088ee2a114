"""The default scan of a level: whiten it, find its instrument and its curves, and search it for deformations."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage

from trackbed.channel import Channel
from trackbed.field.detection import ordinary_track as ordinary
from trackbed.field.detection.instruments import candidates, size_error
from trackbed.field.detection.ordinary_track import COARSE_STEP_M, FREQUENCY, Thinned
from trackbed.field.detection.troughs import with_troughs
from trackbed.field.search.bank import NEVER, Bank, Family, normal_scores
from trackbed.field.search.description import describe_shapes
from trackbed.field.search.design import Design, check_design, unknown_curves
from trackbed.field.search.noise import flattening, local_variance
from trackbed.field.search.pursuit import Found
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import BEND, WINDOW, Response, bends_of, high_pass
from trackbed.field.search.sections import search_record
from trackbed.field.search.shapes import is_design, trace_of
from trackbed.filters import low_pass_gain
from trackbed.matching import transitions, vertical_curves, within
from trackbed.records import Floats, Ledger, Level
from trackbed.simulator.instrument import Instrument

DEFAULT_SCORE = 0.0  # even odds
USUAL_M = (38, 155)  # the lengths of most deformations
LEANS = (-0.4, 0.0, 0.4)
# Published settlements are 40-200 m long and up to 55 mm deep. We assume that a half of all shapes are dips.
DEFORMATIONS = [
    Family("heave", USUAL_M, (0.45, 0.2), (11, 18), 0.7, LEANS),
    Family("step", USUAL_M, (0.08, 0.08), (11, 18), 0.7, LEANS),
    Family("s_wave", USUAL_M, (0.08, 0.08), (11, 18), 0.7, LEANS),
]
# A channel shows only the shoulders of anything longer, and nothing beyond 300 m. Ground sinks by decimetres, but
# frost lifts it by centimetres: the hump between two troughs is no heave.
LONG_SHAPES = {
    False: [Family("heave", (170, 300), (0.02, NEVER), (60, 90), length_ratio=1.04)],
    True: [
        Family("heave", (170, 1200), (0.06, NEVER), (30, 130), skews=LEANS),
        Family("heave", (170, 300), (NEVER, 0.01), (15, 15), 0.4),
        Family("step", (170, 700), (0.02, 0.02), (30, 130), skews=LEANS),
    ],
}
CLEAR_PER_KM = 0.55  # how many of all those stand clear of ordinary track
LEAST_LOG_PLENTY = -0.7  # a sound line is still searched with half the usual prior
BESIDE = 1.0  # log odds against a shape in the side lobes that a channel gives another
AT_TRANSITIONS = 4.0  # times as often
GAUGING_CURVES = 10  # with more, the first instrument is so near that its shapes need not be found again
TROUGH_IN_CURVE = 30.0  # in simulated lines, errors in the instrument stay under this score
CURVES_PER_KM = 0.3  # on a main line
DESIGN_PERMILLE = 2.5  # over 500 m, settlement changes the slope by less than this
# Log odds, with the deformations still in the record and without.
MID_WAVE_AT_ONCE, MID_WAVE_AT_LAST = 12.0, 3.5
CAUSAL = -3.0  # log odds of each causal filter, before the record is seen
TYPICAL_M = 150.0  # longer waves are left out of the variance: real track has bursts of them
MOST_LIFT = 2.0  # of any wave over the fitted spectrum; a drawn record has no spectrum to learn
LOST_MM = 1.0  # the mean height of the level that a gap hides
# Of the fitted spectrum's: a drawn or a very short record can seem quieter than any track.
LEAST_VARIANCE = 0.4


@dataclass(frozen=True, eq=False)
class Scan:
    """What a scan `found`, with positions counted from that of the `record`'s first sample."""

    record: Thinned
    found: Found
    design: Design
    instrument: Instrument

    def events(self) -> pd.DataFrame:
        """A row for each deformation, with its score."""
        events = describe_shapes(self.found, self.record.position_m[0])
        if self.record.unfiltered:
            return events if _holds_gradients(self.record) else with_troughs(events, self.record)
        # A channel's trace of a curve is least sure in its longest waves, and what is left looks like a trough.
        in_curve = within(events["centre_m"], vertical_curves(self.design.ledger))
        return events[~(in_curve & (events["length_m"] > USUAL_M[1]) & (events["score"] < TROUGH_IN_CURVE))]

    def notes(self) -> tuple[str, ...]:
        """What the scan found out about the instrument and the ledger."""
        notes, (kind, _, way) = list(self.design.notes), self.instrument.kind.partition("_")
        if kind == "causal":
            notes.append(
                f"The level came through a causal filter, run {way} the chainage. Its delay was undone."
            )
        if count := is_design(self.found.free).sum():
            notes.append(
                f"The survey holds the design's slopes. Curves, or ends of curves, taken away: {count}."
            )
        return tuple(notes)

    def curves(self) -> Level:
        """The trace of the vertical curves in the low-passed channel."""
        shown_by = Instrument() if self.instrument.is_trolley else self.instrument
        response = Response(COARSE_STEP_M, shown_by.gain(FREQUENCY) * low_pass_gain(FREQUENCY))
        curves = self.found.shapes[is_design(self.found.shapes)]
        return Level(self.record.position_m, trace_of(curves, response, len(self.record.position_m)))


def scan(channel: Channel, ledger: Ledger | None, limit: float, causal: str | None) -> Scan:
    """The deformations whose score, the log odds that they are one, may be above `limit`."""
    record, among = ordinary.thin(channel), candidates(channel.unfiltered, causal)
    whitening, log_odds = ordinary.fit_spectrum(record, record.bend_mm, among.instruments, among.gains)
    white = _whitened(record, record.bend_mm, whitening)
    log_odds = among.long_wave_only(log_odds, MID_WAVE_AT_ONCE) + CAUSAL * (among.phases != "")
    design = check_design(white, record.position_m[0], ledger, among.gains, log_odds, among.phases)
    families = DEFORMATIONS + LONG_SHAPES[record.unfiltered]
    if record.unfiltered and not len(design.shapes) and _holds_gradients(record):
        families += unknown_curves(COARSE_STEP_M, CURVES_PER_KM)
    log_prior = np.zeros(len(record.position_m))
    if design.ledger is not None:
        log_prior += np.log(AT_TRANSITIONS) * within(record.position_m, transitions(design.ledger))

    def search(
        white: Whitened, families: list[Family], instrument: int, start: np.ndarray, limit: float
    ) -> Found:
        response = Response(COARSE_STEP_M, white.response.gain * among.gains[instrument])
        bank = Bank(families, response, 0 if record.unfiltered else BESIDE)
        return search_record(replace(white, response=response), bank, log_prior, start, limit)

    # Deformations and curves spoil the first picture of ordinary track, so draw it again without them.
    best = design.instrument
    rough = [replace(each, skews=(0.0,), length_ratio=each.length_ratio**2) for each in families]
    first = search(white, rough, best, design.shapes, DEFAULT_SCORE)
    as_bends = Response(COARSE_STEP_M, among.gains[best] * BEND)
    plain_mm = record.bend_mm - trace_of(first.shapes, as_bends, len(log_prior))
    whitening, log_odds = ordinary.fit_spectrum(record, plain_mm, among.instruments, among.gains)
    best = int(np.argmax(design.support + among.long_wave_only(log_odds, MID_WAVE_AT_LAST)))
    white = _whitened(record, plain_mm, whitening)
    plain = white.response.of_bends(plain_mm) / np.sqrt(white.variance)
    whitening *= flattening(plain, record.judged, record.band**2).clip(max=MOST_LIFT)

    judged_m, usual = record.judged.sum() * COARSE_STEP_M, first.only(first.shapes["length_m"] < USUAL_M[1])
    log_prior += max(usual.log_plenty(CLEAR_PER_KM * judged_m / 1000), LEAST_LOG_PLENTY)
    start = (
        first.shapes if best == design.instrument or len(design.shapes) > GAUGING_CURVES else design.shapes
    )
    found = search(_whitened(record, plain_mm, whitening), families, best, start, min(limit, DEFAULT_SCORE))
    if not record.unfiltered:
        error = size_error(found.draws["length_m"], len(design.shapes), judged_m)
        found.draws["size"] *= np.exp(error * normal_scores(np.sqrt(2)))
    return Scan(record, found, design, among.instruments[best])


def _holds_gradients(record: Thinned) -> bool:
    """Whether a survey is of heights, with the design's slopes in it, and not of departures from the design."""
    slope_permille = ndimage.uniform_filter1d(record.bend_mm.cumsum() / COARSE_STEP_M, WINDOW // 4)
    return bool(np.ptp(slope_permille) > DESIGN_PERMILLE)


def _whitened(record: Thinned, plain_mm: Floats, whitening: Floats) -> Whitened:
    """The record after `whitening`, with the variance that its ordinary bends, `plain_mm`, then have."""
    response = Response(COARSE_STEP_M, whitening)
    typical = high_pass(TYPICAL_M * FREQUENCY)
    plain = Response(COARSE_STEP_M, whitening * typical).of_bends(plain_mm)
    variance = local_variance(plain, record.roughness, record.known) / np.mean((record.band * typical) ** 2)
    variance *= max(LEAST_VARIANCE / np.median(variance), 1)
    if not record.unfiltered:  # what a gap has cut out of a channel would have cancelled waves on either side
        lost_mm = np.pad(LOST_MM * ~record.known[2:-2], 2)
        variance += ndimage.maximum_filter1d(response.of_bends(bends_of(lost_mm)) ** 2, 15)
    return Whitened(response.of_bends(record.bend_mm), np.where(record.known, variance, np.inf), response)
