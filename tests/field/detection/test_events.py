import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import trackbed as tb
from trackbed.cli import main

LARGE_EVENTS_M = np.array([12_817, 15_030, 15_547, 35_325, 51_393, 52_049, 58_176])
METHODS = ["matched", "paper"]


@pytest.fixture(scope="module")
def line():
    events = [tb.Deformation(2000, 70, 15), tb.Deformation(5000, 70, 15, "heave")]
    return tb.simulate_line(8, 2, deformations=events)


@pytest.fixture
def level_file(line, tmp_path):
    path = tmp_path / "level.csv"
    pd.DataFrame({"position_m": line.level.position_m, "level_mm": line.level.level_mm}).to_csv(
        path, index=False
    )
    return str(path)


@pytest.mark.parametrize("method", [*METHODS, "threshold"])
def test_events_get_their_place_type_and_signed_amplitude(line, method):
    found = tb.identify(line.level, line.ledger, method)
    table, truth = (each.query("type != 'vertical_curve'") for each in (found.table, line.truth))
    np.testing.assert_allclose(table["centre_m"], truth["centre_m"], atol=8)
    np.testing.assert_allclose(table["amplitude_mm"], truth["peak_mm"] * [-1, 1], atol=1.2)
    assert list(table["type"]) == list(truth["type"])
    assert found.plot().get_xlabel() == "Chainage (km)" and "dip" in found.plot_event(
        table.index[0]
    ).get_title("left")


@pytest.mark.parametrize("method", [*METHODS, "threshold"])
def test_a_sound_line_gives_an_empty_table_that_still_draws(line, method):
    found = tb.identify(line.level.between(6000, 8000), line.ledger, method, min_score=50)
    assert found.table.empty and {"centre_m", "type", "score"} <= set(found.table)
    assert [each.get_label() for each in found.plot().lines][-1] == "low-passed level" and ": 0." in repr(
        found
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_real_trolley_survey(shared, method):
    level = tb.read_level(shared / "measured/beijing_tianjin_trolley.txt")
    found = tb.identify(level, method=method)
    centres_m, x = found.table["centre_m"].to_numpy(), level.position_m[np.isfinite(level.level_mm)]
    reach_m = np.maximum(found.table["length_m"].to_numpy() / 2, 50)
    assert (abs(centres_m - LARGE_EVENTS_M[:, None]) < reach_m).any(axis=1).sum() >= 6
    assert len(centres_m) <= 60
    gaps = np.flatnonzero(np.diff(x) > 50)
    assert abs(centres_m - np.r_[x[0], x[gaps], x[gaps + 1], x[-1]][:, None]).min() >= 149
    assert "unfiltered" in repr(found) and list(found.unjudged["reason"]).count("gap in the record") == 4


@pytest.mark.parametrize("method", METHODS)
def test_the_real_train_record_from_the_command(shared, tmp_path, method):
    file = str(shared / "measured/beijing_tianjin_train.txt")
    assert main(["identify", file, "--level", "6", "--method", method, "--out", str(tmp_path)]) == 0
    (event,) = pd.read_csv(tmp_path / "deformations.csv").query("abs(centre_m - 55563) < 20").itertuples()
    assert event.type == "unknown" and event.amplitude_mm == pytest.approx(-3.3, abs=0.2)
    assert (tmp_path / "deformations.png").exists()


@pytest.mark.parametrize("name", ["repeat_20170110.txt", "repeat_20170213.txt"])
def test_a_real_mid_wave_record_is_one_message_and_no_output(shared, tmp_path, capsys, name):
    assert main(["identify", str(shared / "measured" / name), "--out", str(tmp_path / "out")]) == 2
    message = capsys.readouterr().err
    assert "1.5-42 m waveband" in message and "--chord-m" in message and not list(tmp_path.iterdir())


def test_the_default_method_never_loads_tensorflow(level_file, tmp_path):
    code = (
        "import sys, trackbed.cli; "
        "assert trackbed.cli.main(sys.argv[1:]) == 0; assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", code, "identify", level_file, "--out", tmp_path / "out"], check=True
    )
    assert len(pd.read_csv(tmp_path / "out/deformations.csv")) >= 2


@pytest.mark.parametrize(
    "bad",
    [
        {"method": "cnn"},
        {"method": "matched", "model": 1},
        {"min_score": "high"},
        {"ledger": "x.csv"},
        {"waveband_m": "D3"},
        {"causal": True},
        {"causal": "up", "method": "threshold"},
    ],
)
def test_bad_arguments_are_input_errors(line, bad):
    with pytest.raises(tb.InputError):
        tb.identify(line.level, **bad)
