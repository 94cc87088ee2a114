from functools import partial

import numpy as np
import pytest

import trackbed as tb
from trackbed.plots import style
from trackbed.plots.levels import draw_event


@pytest.fixture(scope="module")
def line():
    growing = tb.Deformation(800, 70, 30, trend="growing", rate_mm_per_year=4, since="2021-01-01")
    return tb.simulate_line(3, deformations=[growing, tb.Deformation(2200, 60, 15, "heave")])


def test_a_close_up_keeps_nothing_of_the_one_before(line):
    found = tb.identify(line.level, line.ledger)
    result = tb.evolve({day: line.survey(day) for day in ("2021", "2022", "2023")}, line.ledger, limit_mm=20)
    for draw, sites in (
        (partial(draw_event, found, bare=True), [0, 1]),
        (result.plot_waveforms, [1, 2]),
        (result.plot_history, [1, 2]),
    ):
        first, second = style.close_ups(draw, sites, 2.4)
        assert first != second and [second] == style.close_ups(draw, sites[1:], 2.4)


def test_where_points_crowd_the_first_keep_their_ranks():
    ax = style.axes(None)
    ax.set(xlim=(0, 1000), ylim=(-1, 1))
    style.label_ranks(ax, np.array([[500, 0], [501, 0], [502, 0], [100, 0]]))
    assert [(text.get_text(), text.xy[0]) for text in ax.texts] == [("1", 500), ("2", 501), ("4", 100)]
    assert ax.texts[1].xyann[1] - ax.texts[0].xyann[1] >= ax.texts[0].get_size()


def test_a_dips_rank_stands_under_it():
    ax = style.axes(None)
    style.label_ranks(ax, np.array([[0.2, 0.5], [0.8, 0.5]]), below=[True, False])
    assert [np.sign(text.xyann[1]) for text in ax.texts] == [-1, 1]
