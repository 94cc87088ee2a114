"""Phone exports, written here as the apps write them, against the ride that they were made from."""

import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

import trackbed as tb

G = 9.80665
LEANING = Rotation.from_euler("xyz", [40, -25, 70], degrees=True)


@pytest.fixture(scope="module")
def ride():
    return tb.simulate_ride(4000, (18, 24), stops_m=[2500], slopes=False, tilt_degrees=0, seed=3).ride


def axes_of(ride, turn=LEANING):
    shake = np.random.default_rng(0).normal(0, 0.05, (len(ride.time_s), 2))
    return turn.apply(np.c_[shake, ride.acceleration_m_s2 + G])


def fixes_of(ride):
    """One a second, 4 m out, on a line that heads north-east."""
    t, x, v = (each[::100].copy() for each in (ride.time_s, ride.position_m, ride.speed_m_s))
    north, east = (x * 0.5**0.5 + np.random.default_rng(1).normal(0, 4, (2, len(x)))) / 111_195
    return pd.DataFrame(
        {
            "t": t,
            "latitude": 47 + north,
            "longitude": 9 + east / np.cos(np.radians(47)),
            "speed": v,
            "error": 5.0,
        }
    )


def phyphox(folder, ride, axes=None, fixes=None):
    folder.mkdir(exist_ok=True)
    table = pd.DataFrame(
        axes_of(ride) if axes is None else axes, columns=[f"Acceleration {each} (m/s^2)" for each in "xyz"]
    )
    table.insert(0, "Time (s)", ride.time_s)
    table.assign(**{"Absolute acceleration (m/s^2)": G}).to_csv(folder / "Accelerometer.csv", index=False)
    header = ["Time (s)", "Latitude (°)", "Longitude (°)", "Velocity (m/s)", "Horizontal Accuracy (m)"]
    (fixes_of(ride) if fixes is None else fixes).to_csv(folder / "Location.csv", index=False, header=header)
    return folder


def check(read, ride, slack_m=8):
    rows = np.searchsorted(ride.time_s, read.time_s - 1e-6)
    assert len(rows) > 0.9 * len(ride.time_s)
    np.testing.assert_allclose(
        read.position_m, ride.position_m[rows] - ride.position_m[rows[0]], atol=slack_m
    )
    assert np.nanstd(read.acceleration_m_s2 - ride.acceleration_m_s2[rows]) < 0.002
    assert np.nanmedian(abs(111_195 * (read.latitude - 47) - ride.position_m[rows] * 0.5**0.5)) < 6


def test_phyphox_as_a_folder_and_as_a_zip(ride, tmp_path):
    folder = phyphox(tmp_path / "ride", ride)
    for source in (
        folder,
        shutil.make_archive(tmp_path / "flat", "zip", folder),
        shutil.make_archive(tmp_path / "nested", "zip", tmp_path, "ride"),
    ):
        check(tb.read_ride(source), ride)


def test_sensor_logger_keeps_gravity_in_a_table_of_its_own(ride, tmp_path):
    def write(name, time_s, columns):
        clock = {"time": 16 * 10**17 + (time_s * 1e9).astype("int64"), "seconds_elapsed": time_s}
        pd.DataFrame(clock | columns).to_csv(tmp_path / name, index=False)

    gravity, fixes = np.tile(LEANING.apply([0, 0, G]), (len(ride.time_s), 1)), fixes_of(ride)
    write("Accelerometer.csv", ride.time_s, dict(zip("zyx", (axes_of(ride) - gravity).T[::-1], strict=True)))
    write("Gravity.csv", ride.time_s, dict(zip("zyx", gravity.T[::-1], strict=True)))
    accuracies = {"bearingAccuracy": 1, "speedAccuracy": 1, "verticalAccuracy": 3, "horizontalAccuracy": 5}
    write("Location.csv", fixes["t"], accuracies | dict(fixes[["speed", "longitude", "latitude"]]))
    check(tb.read_ride(tmp_path), ride)


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("logged", [["latitude", "longitude", "speed"], ["latitude", "longitude"]])
def test_one_joined_table(ride, held, logged):
    fixes = fixes_of(ride).set_index(np.arange(0, len(ride.time_s), 100))[logged]
    table = pd.DataFrame(axes_of(ride), columns=["ax", "ay", "az"]).assign(time_s=ride.time_s).join(fixes)
    read = tb.read_ride(table.ffill() if held else table, speed_unit="m/s" if "speed" in logged else None)
    check(read, ride, 25 if "speed" in logged else 60)


def test_false_starts_and_spikes_move_nothing(ride, tmp_path):
    fixes = fixes_of(ride)
    fixes.loc[0, ["latitude", "speed", "error"]] = 47.02, np.nan, 1400
    fixes.loc[[1, 40], "speed"], fixes.loc[[60, 61], "speed"], fixes.loc[80, "latitude"] = 0, 48, 47.1
    read = tb.read_ride(phyphox(tmp_path, ride, fixes=fixes))
    check(read, ride)
    assert np.nanmax(read.latitude) < 47.03


@pytest.mark.parametrize("lost", [0, -1, np.nan])
@pytest.mark.parametrize("with_places", [True, False])
def test_a_tunnel_does_not_move_what_follows(ride, tmp_path, lost, with_places):
    fixes = fixes_of(ride)
    fixes.loc[50:75, ["speed", "latitude", "longitude"]] = lost, np.nan, np.nan
    if with_places:
        check(tb.read_ride(phyphox(tmp_path, ride, fixes=fixes)), ride, 30)
    else:
        speed = np.where(abs(ride.time_s - 62) < 13, lost, ride.speed_m_s)
        table = pd.DataFrame({"time_s": ride.time_s, "speed_m_s": speed, "az_m_s2": ride.acceleration_m_s2})
        assert tb.read_ride(table).position_m[-1] == pytest.approx(ride.position_m[-1], abs=30)


def test_a_phone_that_is_picked_up_and_put_down_another_way(ride, tmp_path):
    angles = np.interp(ride.time_s, [60, 61, 63, 64], [0, 70, 20, 150])
    read = tb.read_ride(
        phyphox(tmp_path, ride, axes_of(ride, Rotation.from_euler("x", angles[:, None], degrees=True)))
    )
    check(read, ride)
    handled_s = read.time_s[np.isnan(read.acceleration_m_s2)]
    assert 52 < handled_s[0] < 60 and 64 < handled_s[-1] < 72
    result = tb.estimate_settlement(read)
    assert "gap in the record" in set(result.unjudged["reason"]) and {"latitude", "longitude"} <= set(
        result.dips
    )


def test_a_table_with_no_times_takes_a_rate(ride):
    table = pd.DataFrame({"az (m/s2)": ride.acceleration_m_s2, "speed (m/s)": ride.speed_m_s})
    np.testing.assert_allclose(tb.read_ride(table, rate_hz=100).position_m, ride.position_m, atol=1)
    with pytest.raises(tb.InputError, match="rate_hz="):
        tb.read_ride(table)


def test_an_acceleration_is_never_a_position(ride):
    table = pd.DataFrame({"Time (s)": ride.time_s, "X (m/s^2)": 0.1, "Z (m/s^2)": ride.acceleration_m_s2})
    assert tb.read_ride(table, speed_m_s=20).position_m[-1] == pytest.approx(20 * ride.time_s[-1])


def test_what_is_no_export_or_cannot_be_placed_is_refused(ride, tmp_path):
    (tmp_path / "broken.zip").write_text("no zip")
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a/Accelerometer.csv", "t,x")
        archive.writestr("b/Accelerometer.csv", "t,x")
    table = pd.DataFrame(
        {"time_s": ride.time_s, "speed_m_s": ride.speed_m_s, "az_m_s2": ride.acceleration_m_s2}
    )
    for source, cause in [
        (tmp_path, "no Accelerometer.csv"),
        (tmp_path / "broken.zip", "cannot be unzipped"),
        (tmp_path / "two.zip", "2 recordings"),
        (table.assign(speed_m_s=np.where(abs(ride.time_s - 60) < 50, -1, ride.speed_m_s)), "speed is lost"),
        (table.assign(speed_m_s=ride.speed_m_s * np.sign(2500 - ride.position_m)), "turns back"),
    ]:
        with pytest.raises(tb.InputError, match=cause):
            tb.read_ride(source)


@pytest.mark.parametrize("speed", [None, 0, -1])
def test_fixes_that_freeze_in_a_tunnel_with_a_station_are_not_believed(ride, tmp_path, speed):
    fixes, columns = fixes_of(ride), ["latitude", "longitude", "speed"]
    fixes.loc[105:170, columns] = fixes.loc[105, columns].to_numpy()
    if speed is not None:
        fixes.loc[106:170, "speed"] = speed
    read = tb.read_ride(phyphox(tmp_path, ride, fixes=fixes))
    assert read.position_m[-1] == pytest.approx(ride.position_m[-1], abs=50)
    assert np.isnan(read.acceleration_m_s2[abs(read.time_s - 140) < 25]).all()


def test_there_are_no_coordinates_beyond_the_last_good_fix(ride, tmp_path):
    fixes = fixes_of(ride)
    fixes.loc[150:, "error"] = 500
    read = tb.read_ride(phyphox(tmp_path, ride, fixes=fixes))
    assert (
        np.isnan(read.latitude[read.time_s > 155]).all()
        and np.isfinite(read.latitude[read.time_s < 149]).all()
    )


@pytest.mark.parametrize("seconds", [4, 8, 60])
def test_a_phone_that_slides_round_slowly_makes_no_dips(ride, tmp_path, seconds):
    angles = np.interp(ride.time_s, [60, 60 + seconds], [0, 30])[:, None]
    read = tb.read_ride(
        phyphox(tmp_path, ride, axes_of(ride, Rotation.from_euler("x", angles, degrees=True)))
    )
    still = tb.estimate_settlement(ride).table["settlement_mm"]
    assert tb.estimate_settlement(read).table["settlement_mm"].abs().max() < still.max() + 20


def test_empty_tables_and_a_lost_time_stamp_do_no_harm(ride, tmp_path):
    folder = phyphox(tmp_path, ride, fixes=fixes_of(ride)[:0])
    (folder / "Gravity.csv").touch()
    table = pd.read_csv(folder / "Accelerometer.csv")
    table.loc[500, "Time (s)"] = np.nan
    table.to_csv(folder / "Accelerometer.csv", index=False)
    assert np.std(tb.read_ride(folder, speed_m_s=20).acceleration_m_s2 - ride.acceleration_m_s2) < 0.002


def test_an_export_without_gravity_must_say_how_the_phone_lay(ride, tmp_path):
    folder = phyphox(tmp_path, ride, axes_of(ride, Rotation.identity()) - [0, 0, G])
    with pytest.raises(tb.InputError, match="which way the phone lay"):
        tb.read_ride(folder)
    check(tb.read_ride(folder, acceleration=4), ride)
