import numpy as np
import pytest

import trackbed as tb
from trackbed.channel import is_unfiltered, prepare


def survey(instrument, km=10):
    return tb.simulate_line(km, 3, instrument=instrument).level


@pytest.mark.parametrize("longest_m", [42, 70])
@pytest.mark.parametrize(("kind", "order"), [("recursive", 2), ("recursive", 4), ("fir", 4)])
def test_a_mid_wave_channel_is_refused(longest_m, kind, order):
    with pytest.raises(tb.InputError, match="waveband.*D3"):
        prepare(survey(tb.Instrument(longest_m, kind, order)))


def test_a_stated_waveband_overrules_a_doubtful_spectrum():
    doubtful = survey(tb.Instrument(70, order=2))
    with pytest.raises(tb.InputError, match="waveband_m=120"):
        prepare(doubtful)
    assert prepare(doubtful, waveband_m=(1.5, 120)).judged.any()
    with pytest.raises(tb.InputError, match="stops at 70 m"):
        prepare(survey(tb.Instrument(120)), waveband_m=70)


@pytest.mark.parametrize("longest_m", [120, 140, None])
def test_only_an_unfiltered_record_is_filtered(longest_m):
    history = " ".join(prepare(survey(tb.Instrument(longest_m))).level.history)
    assert ("unfiltered" in history) == ("brought to 1.5-120 m" in history) == (longest_m is None)


def test_gaps_and_ends_are_listed_with_their_margins():
    level = survey(tb.Instrument())
    gap = (level.position_m > 4000) & (level.position_m < 4100)
    unjudged = prepare(tb.Level(level.position_m, np.where(gap, np.nan, level.level_mm))).unjudged
    assert list(unjudged["reason"]) == ["end of the record", "gap in the record", "end of the record"]
    np.testing.assert_allclose(
        unjudged[["start_m", "end_m"]], [[0, 150], [3850, 4250], [9850, 10000]], atol=1
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, y: (x[:1600], y[:1600]), "too short"),
        (lambda x, y: (x / 1000, y), "too short"),
        (lambda x, y: (x * 100, y), "apart"),
        (lambda x, y: (x, y / 1000), "unit"),
        (lambda x, y: (x, y * 1000), "unit"),
        (lambda x, y: (x, y * 0), "stuck"),
        (lambda x, y: (x, y * np.nan), "no measured value"),
    ],
)
def test_a_record_that_cannot_be_judged_is_an_error(change, cause):
    level = survey(tb.Instrument())
    with pytest.raises(tb.InputError, match=cause):
        prepare(tb.Level(*change(level.position_m, level.level_mm)))


def test_a_mid_wave_channel_over_smooth_track_is_never_unfiltered():
    mid_wave = tb.Instrument(70, shortest_m=3)
    levels = [
        tb.simulate_line(2, seed, deformations=0, roughness=0.3, instrument=mid_wave).level
        for seed in range(20)
    ]
    assert not any(map(is_unfiltered, levels))
