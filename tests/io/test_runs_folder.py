from datetime import date

import numpy as np
import pandas as pd
import pytest

import trackbed as tb
from trackbed.io.runs_folder import dated_files


def folder(path, *names):
    for name in names:
        (path / name).touch()
    return path


def test_dates_come_from_the_names(tmp_path):
    runs = [
        "K1134_20170110.txt",
        "line 2 2018-3-5.CSV.gz",
        "2019_06.xlsx",
        "2020年7月8日.csv",
        "202101021530.csv",
    ]
    others = ["structures.csv", "~$2019_06.xlsx", "notes 2.pdf", "slopes_v2.csv"]
    found = dated_files(folder(tmp_path, *runs, *others), but_not=[tmp_path / "slopes_v2.csv"])
    assert list(found.values()) == [
        date(2017, 1, 10),
        date(2018, 3, 5),
        date(2019, 6, 1),
        date(2020, 7, 8),
        date(2021, 1, 2),
    ]


@pytest.mark.parametrize(
    "name", ["01-02-2024.csv", "01-02-2024_3.csv", "run7.csv", "2024-02-30.csv", "2020-01-01_2021-01-01.csv"]
)
def test_an_unclear_date_is_refused(tmp_path, name):
    with pytest.raises(tb.InputError, match="year first"):
        tb.read_runs(folder(tmp_path, name))


def test_two_tracks_on_one_day(tmp_path):
    for name in ("up_2024-01-01.csv", "down_2024-01-01.csv"):
        (tmp_path / name).write_text("position_m,level_mm\n0,0.3\n1,-0.1\n2,0.2\n")
    with pytest.raises(tb.InputError, match="pattern="):
        tb.read_runs(tmp_path)
    assert len(tb.read_runs(tmp_path, "up*")) == 1


def test_rides_of_one_day_are_all_kept(tmp_path):
    time_s = np.arange(3000) / 100
    for name, speed_m_s in (("2024-01-01_b.csv", 21), ("2024-01-01_a.csv", 20), ("2023-12-31.csv", 19)):
        columns = {"time_s": time_s, "speed_m_s": speed_m_s, "acceleration_m_s2": 0.1 * np.sin(7 * time_s)}
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
    (tmp_path / "results 2").mkdir()
    rides = tb.read_runs(tmp_path)
    assert [f"{day:%d %S}" for day in rides] == ["31 00", "01 00", "01 01"]
    assert [ride.speed_m_s[100] for ride in rides.values()] == pytest.approx([19, 20, 21])


def test_a_file_that_is_neither_gives_both_causes(tmp_path):
    (tmp_path / "2024-01-01.csv").write_text("colour,taste\nred,sour\n")
    with pytest.raises(tb.InputError, match="(?s)As a level: .*As a ride: "):
        tb.read_runs(tmp_path)
