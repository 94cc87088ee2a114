"""A ledger that does not agree with the record is fitted, or refused."""

import numpy as np
import pytest
from tests.field.detection.trials import as_table

import trackbed as tb


@pytest.fixture(scope="module")
def line():
    return tb.simulate_line(40, 21)


@pytest.fixture(scope="module")
def right(line):
    return tb.identify(line.level, line.ledger, min_score=2)


def same_events(ours, right):
    """Each clear event of one is in the other. Those at the very limit may fall on either side of it."""
    for one, other in ((ours.table, right.table), (right.table, ours.table)):
        clear = one[one["score"] > 3]
        apart_m = abs(clear[["centre_m"]].to_numpy() - other["centre_m"].to_numpy())
        assert len(clear) > 15 and apart_m.min(axis=1).max() <= 8
        assert list(clear["shape"]) == list(other["shape"][apart_m.argmin(axis=1)])


def test_a_true_ledger_draws_no_remark(right, line):
    assert right.notes == () and right.ledger is line.ledger


@pytest.mark.parametrize("out_m", [-400, 60, 150])
def test_a_ledger_that_is_out_is_moved_with_its_structures(line, right, out_m):
    tables = line.ledger.structures, line.ledger.gradients
    ledger = tb.Ledger(
        *(each.assign(start_m=each["start_m"] + out_m, end_m=each["end_m"] + out_m) for each in tables)
    )
    found = tb.identify(line.level, ledger, min_score=2)
    same_events(found, right)
    assert "moved by" in repr(found)
    np.testing.assert_allclose(found.ledger.structures["start_m"], tables[0]["start_m"], atol=8)


def test_an_odometer_that_drifts_is_followed(line):
    found = tb.identify(line.survey(drift=0.002), line.ledger, min_score=2)
    truth = line.truth.query("type != 'vertical_curve'")
    assert (
        abs(found.table[["centre_m"]].to_numpy() - 1.002 * truth["centre_m"].to_numpy()).min(axis=1) < 60
    ).all()


def test_a_radius_on_the_row_where_its_slope_starts(line, right):
    slopes = line.ledger.gradients
    ledger = tb.Ledger(line.ledger.structures, slopes.assign(radius_m=slopes["radius_m"].shift(1)))
    found = tb.identify(line.level, ledger, min_score=2)
    same_events(found, right)
    assert "where a slope starts" in repr(found)


def test_curves_upside_down_are_refused_and_either_argument_settles_it(line, right):
    upside_down, slopes = as_table(line.level) * [1, -1], line.ledger.gradients
    other_way = slopes.assign(gradient_permille=-slopes["gradient_permille"])
    for level, ledger in (
        (tb.read_level(upside_down), line.ledger),
        (line.level, tb.read_ledger(None, other_way)),
    ):
        with pytest.raises(tb.InputError, match="upside down.*positive=down.*climbs=down"):
            tb.identify(level, ledger)
    same_events(tb.identify(tb.read_level(upside_down, positive="down"), line.ledger, min_score=2), right)
    ledger = tb.read_ledger(line.ledger.structures, other_way, climbs="down")
    same_events(tb.identify(line.level, ledger, min_score=2), right)


def test_a_survey_with_no_trace_of_the_curves_is_judged_and_says_so(line):
    found = tb.identify(line.survey(instrument=tb.Instrument(None)), line.ledger)
    assert "no trace" in repr(found) and not found.curves.level_mm.any()


def test_short_records_do_not_invent_a_fault(line):
    parts = (line.level.between(start_m, start_m + 4000) for start_m in range(0, 36_000, 3000))
    assert [tb.identify(each, line.ledger).notes for each in parts] == [()] * 12
