import numpy as np
import pandas as pd
import pytest

import trackbed as tb
from trackbed.matching import match, vertical_curves

PERMILLE = [5, 0, -10, 2.5]


@pytest.fixture
def read(tmp_path):
    def read(header, cells, **arguments):
        rows = "".join(f"{2000 * n},{2000 * n + 2000},{cell}\n" for n, cell in enumerate(cells.split("|")))
        (tmp_path / "slopes.csv").write_text(f"Start (m),End (m),{header}\n{rows}", "utf-8")
        return tb.read_ledger(None, tmp_path / "slopes.csv", **arguments)

    return read


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Gradient (1 in)", "200|0|-100|400"),
        ("Gradient 1:N", "200|Level|-100|400"),
        ("1 in", "200|∞|-100|400"),
        ("Gradient", "1 in 200|level|-1 in 100|1 in 400"),
        ("Gradient", "1:200|0|1:-100|+1:400"),
        ("Gradient", "1/200 R|L|1/100 F|1/400 R"),
        ("Gradient", "Rising 1 in 200|Level|Falling 1 in 100|Rising 1 in 400"),
        ("Gradient", "0.5%|0%|-1%|0.25%"),
        ("Gradient", "0.5% up|0|1% down|0.25% up"),
        ("Gradient (m/m)", "0.005|0|-0.01|0.0025"),
        ("Gradient (‰; + falling)", "-5|0|10|-2.5"),
        ("Gradient (%),Direction", "0.5,Rising|0,|1,Falling|0.25,Rising"),
        ("Gradient (1 in),Rise/Fall", "200,R|,L|100,F|400,R"),
        ("Gradient direction,Gradient (‰)", "Up,5|Level,0|Down,10|Up,2.5"),
        ("Gradient (‰),Direction", "5,1|0,0|10,-1|2.5,+1"),
        ("Gradient (‰),Richtung", "5,steigend|0,|10,fallend|2.5,steigend"),
        ("Sign,Gradient (‰)", "+,5|,0|-,10|+,2.5"),
        ("Gradient (‰),Notes", "5,ascending|0,flat|10,descending|2.5,ascending"),
        ("坡度(‰),坡向", "5,上坡|0,平坡|10,下坡|2.5,上坡"),
        ("Gradient (‰),Direction", "5,Down|0,Down|-10,Down|2.5,Down"),
        ("Gradient (‰),Line,Remarks", "5,Down,-|0,Down,-|-10,Down,-|2.5,Down,-"),
    ],
)
def test_ordinary_forms(read, header, cells):
    assert read(header, cells).gradients["gradient_permille"].tolist() == pytest.approx(PERMILLE)


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("Gradient", "200|-100|400", "gradient_unit="),
        ("Gradient", "100|-80|132", "gradient_unit="),
        ("Gradient (‰)", "200|-100|400", "line 2.*too steep"),
        ("Gradient (%)", "5|-18|2.5", "line 3.*too steep"),
        ("Gradient (%)", "0.005|-0.01|0.0025", "gradient_unit=fraction"),
        ("Gradient (degrees)", "8|-10|7", "gradient_unit="),
        ("Gradient", "1 in 200|10|1 in 400", "line 3.*among slopes of 1 in N"),
        ("Gradient (‰),Direction", "5,Rising|10,|2,Falling", "line 3.*neither rising nor falling"),
        ("Gradient (‰),Direction", "5,Rising|10,west", "line 3.*neither rising nor falling"),
        ("Gradient (‰),Direction", "5,Falling|-10,Rising", "line 2.*says otherwise"),
        ("Gradient (‰),Radius (m)", "5,25|-10,", "line 2.*no vertical curve has"),
        ("Gradient (‰),Radius (km)", "5,25000|-10,", "radius_unit="),
        ("Gradient (‰),Radius (m)", "5,#REF!|-10,", "line 2.*#REF!"),
    ],
)
def test_what_no_railway_has_or_is_in_doubt_is_refused(read, header, cells, message):
    with pytest.raises(tb.InputError, match=message):
        read(header, cells)


def test_slopes_that_all_go_one_way(read):
    assert read("Gradient (‰),Type", "5,Falling|10,Falling").gradients["gradient_permille"].tolist() == [
        -5,
        -10,
    ]
    assert "so took all to go one way" in " ".join(read("Gradient (‰)", "5|10").history)
    with pytest.raises(tb.InputError, match="climbs=down"):
        read("Falling gradient (‰)", "5|10")


def test_the_arguments_settle_it(read):
    ledger = read("Steep,Way,Radius", "200,R,25|0,,30|100,F,|400,R,", gradient="Steep", gradient_unit="1:n",
                  direction="Way", radius_unit="km")  # fmt: skip
    assert ledger.gradients["gradient_permille"].tolist() == PERMILLE
    assert ledger.gradients["radius_m"][:2].tolist() == [25_000, 30_000]


def test_without_radii_a_place_near_a_change_of_gradient_has_no_type(read):
    ledger = read("Gradient (‰)", "5|-10")
    assert "No radius is given" in ledger.history[-1]
    assert match([1000, 1800], ledger)["type"].tolist() == ["subgrade", "unknown"]


def without_radii(ledger):
    return tb.read_ledger(ledger.structures, ledger.gradients.drop(columns="radius_m"))


def test_without_radii_no_curve_is_named_as_a_deformation():
    line = tb.simulate_line(15, 3, deformations=[tb.Deformation(1000, 60, 15)])
    events = tb.identify(line.level, without_radii(line.ledger)).table.query("type != 'unknown'")
    assert events["centre_m"].tolist() == pytest.approx([1000], abs=10)


def test_without_radii_a_ride_shows_the_same_dips():
    run = tb.simulate_ride(5000, (18, 24), seed=4)
    known, bare = (
        tb.estimate_settlement(run.ride, ledger=each, progress=False).dips
        for each in (run.ledger, without_radii(run.ledger))
    )
    assert len(known) > 1
    np.testing.assert_allclose(bare["centre_m"], known["centre_m"], atol=5)
    np.testing.assert_allclose(bare["depth_mm"], known["depth_mm"], rtol=0.35)  # one lies in a curve


@pytest.mark.parametrize("chain_m", [-150, -12.5, 30, 150])
@pytest.mark.parametrize("by_length", [True, False])
def test_a_short_or_long_chain_keeps_its_curve(chain_m, by_length):
    start_m = np.array([0, 1000, 2000 + chain_m])
    extent = {"length_m": 1000} if by_length else {"end_m": start_m + 1000}
    table = pd.DataFrame(
        {"start_m": start_m} | extent | {"gradient_permille": [2, -3, 4], "radius_m": 20_000}
    )
    ledger = tb.read_ledger(None, table)
    assert vertical_curves(ledger)["centre_m"].tolist() == [1000, 2000 + by_length * chain_m]
    assert ledger.covers(np.arange(0, 2800)).all()
    assert "between rows 2 and 3 as a break of chainage" in ledger.history[-1]


def test_a_lost_row_is_a_hole_and_two_tracks_are_refused():
    table = pd.DataFrame({"start_m": [0, 1500], "end_m": [1000, 2500], "gradient_permille": [2, -3]})
    ledger = tb.read_ledger(None, table)
    assert not ledger.covers([1200]).any()
    assert "No slope is given for the 500 m between rows 1 and 2" in ledger.history[-1]
    with pytest.raises(tb.InputError, match="overlaps"):
        tb.read_ledger(None, table.assign(start_m=[0, 100]))
