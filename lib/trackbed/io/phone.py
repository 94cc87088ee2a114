"""What phone apps export: a folder or a zip of one table for each sensor, with the acceleration in three axes."""

import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
from scipy import ndimage

from trackbed.errors import InputError
from trackbed.filters import stretches_of
from trackbed.io.names import G
from trackbed.io.table import Source
from trackbed.records import Floats

# The names that phyphox and Sensor Logger give their tables, the best first.
SENSOR_FILES = {
    "acceleration": [
        "totalacceleration",
        "accelerometer",
        "acceleration",
        "raw data",
        "linear acceleration",
        "linear accelerometer",
    ],
    "gravity": ["gravity"],
    "location": ["location"],
}
MOST_UNZIPPED = 4e9  # bytes, which is more than the rows that a table may have
TURNING_DEGREES_S = 12.0  # braking turns the apparent vertical by half this at most
JOSTLED_M_S2 = 1.0  # sideways, over a second; a train that did this would throw its passengers over
HAND_S, LEAST_REST_S = 2.0, 5.0  # a phone settles after it is put down; and a shorter rest shows no vertical


@contextmanager
def exported(source: Source) -> Iterator[dict[str, Source]]:
    """The tables of an export by sensor. Anything but a folder or a zip is its own table of acceleration."""
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if path is None or not (path.is_dir() or path.suffix.lower() == ".zip"):
        yield {"acceleration": source}
    elif path.is_dir():
        found = _by_sensor(path.name, [str(each) for pattern in ("*", "*/*") for each in path.glob(pattern)])
        yield {sensor: Path(name) for sensor, name in found.items()}
    else:
        with tempfile.TemporaryDirectory() as folder:
            try:
                with zipfile.ZipFile(path) as archive:
                    found = _by_sensor(path.name, archive.namelist())
                    if sum(archive.getinfo(name).file_size for name in found.values()) > MOST_UNZIPPED:
                        raise InputError(
                            f"{path.name} unpacks to over {MOST_UNZIPPED / 1e9:g} GB. Export a shorter ride."
                        )
                    tables: dict[str, Source] = {
                        sensor: archive.extract(name, folder) for sensor, name in found.items()
                    }
            except (zipfile.BadZipFile, OSError, RuntimeError, EOFError) as error:
                raise InputError(f"{path.name} cannot be unzipped ({error}). Export it again.") from None
            yield tables


def _by_sensor(export: str, files: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for sensor, names in SENSOR_FILES.items():
        tries = (
            [each for each in files if re.fullmatch(rf"{name}\.csv(\.gz)?", Path(each).name.lower())]
            for name in names
        )
        if len(best := next(filter(None, tries), [])) > 1:
            raise InputError(f"{export} holds {len(best)} recordings. Give the folder of one.")
        if best:
            found[sensor] = best[0]
    if "acceleration" not in found:
        raise InputError(
            f"{export} holds no Accelerometer.csv, as phyphox and Sensor Logger write. Export it as CSV."
        )
    return found


def holds_gravity(axes_m_s2: Floats) -> bool:
    """Whether three axes, a row for each, measure about 1 g together."""
    return bool(abs(np.nanmedian(np.linalg.norm(axes_m_s2, axis=0)) / G - 1) < 0.08)


def vertical_of(axes_m_s2: Floats, time_s: Floats, done: list[str]) -> Floats:
    """The acceleration along gravity, found anew each time the sensor is put down. NaN while it is handled."""
    known = np.isfinite(axes_m_s2).all(axis=0)
    filled = np.array([np.interp(time_s, time_s[known], each[known]) for each in axes_m_s2])
    second = max(round(len(time_s) / np.ptp(time_s)), 1)
    mean = ndimage.uniform_filter1d(filled, second)
    up = mean / (np.linalg.norm(mean, axis=0) + 1e-12)
    turning = np.degrees(np.linalg.norm(np.gradient(up, axis=1), axis=0) * second)
    sideways = ndimage.uniform_filter1d(np.sum(np.cross(filled, up, axis=0) ** 2, axis=0), second)
    moved = (ndimage.uniform_filter1d(turning, second // 2 + 1) > TURNING_DEGREES_S) | (
        sideways > JOSTLED_M_S2**2
    )
    handled = ndimage.maximum_filter1d(moved, round(2 * HAND_S * second) + 1)
    vertical = np.full(len(time_s), np.nan)
    for rest in stretches_of(~handled):
        if rest.stop - rest.start >= min(LEAST_REST_S * second, len(time_s)):
            gravity = np.median(filled[:, rest], axis=1)
            vertical[rest] = gravity @ axes_m_s2[:, rest] / np.linalg.norm(gravity)
    done.append("Found the vertical from gravity in three axes.")
    if lost := np.sum(np.isnan(vertical) & known):
        done.append(f"Left out {lost / second:,.0f} s in which the sensor was handled.")
    return vertical
