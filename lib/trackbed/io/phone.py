"""What phone apps export: a folder or a zip of one table for each sensor, with the acceleration in three axes."""

import re
import zipfile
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
    "acceleration": ["totalacceleration", "accelerometer", "acceleration", "raw data", r"linear accel\w+"],
    "gravity": ["gravity"],
    "location": ["location"],
}
GRAVITY_ERROR = 0.08  # in g: a cheap sensor's bias and gain, or one axis that leans by 23 degrees
# In so many seconds. From pulling to braking, the vertical seems to turn by 13 degrees.
MOST_TURN_DEGREES = {1: 10.0, 10: 15.0}
SLIPPED_DEGREES = 11.0  # braking on a steep slope in a curve leans it by less
SLIP_S = 25.0  # a slow slip began this long before it showed
JOSTLED_M_S2 = 1.0  # sideways, over a second; a train that did this would throw its passengers over
HAND_S, LEAST_REST_S = 2.0, 5.0  # a phone settles after it is put down; and a shorter rest shows no vertical


def exported(source: Source) -> dict[str, Path | zipfile.Path]:
    """The tables of an export by sensor; none if the source is not a folder or a zip."""
    path = Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if path is None or not (path.is_dir() or path.suffix.lower() == ".zip"):
        return {}
    try:
        folder = path if path.is_dir() else zipfile.Path(path)
        files = [each for pattern in ("*", "*/*") for each in folder.glob(pattern) if each.is_file()]
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path.name} cannot be unzipped ({error}). Export it again.") from None
    found = {}
    for sensor, names in SENSOR_FILES.items():
        tries = ([f for f in files if re.fullmatch(rf"(?i){name}\.csv(\.gz)?", f.name)] for name in names)
        if len(best := next(filter(None, tries), [])) > 1:
            raise InputError(f"{path.name} holds {len(best)} recordings. Give the folder of one.")
        if best:
            found[sensor] = best[0]
    if "acceleration" not in found:
        raise InputError(f"{path.name} holds no Accelerometer.csv, as phyphox and Sensor Logger export it.")
    return found


def holds_gravity(axes_m_s2: Floats) -> bool:
    """Whether some axes, a row for each, measure about 1 g together."""
    return bool(abs(np.nanmedian(np.linalg.norm(axes_m_s2, axis=0)) / G - 1) < GRAVITY_ERROR)


def vertical_of(axes_m_s2: Floats, duration_s: float, done: list[str]) -> Floats:
    """The acceleration along gravity, found anew each time the sensor is put down. NaN while it is handled."""
    known, rows = np.isfinite(axes_m_s2).all(axis=0), np.arange(axes_m_s2.shape[1])
    filled = np.array([np.interp(rows, rows[known], each[known]) for each in axes_m_s2])
    second = int(np.clip(len(rows) / duration_s, 1, len(rows)))
    mean = ndimage.uniform_filter1d(filled, second)
    up = mean / (np.linalg.norm(mean, axis=0) + 1e-12)
    sideways_square = np.sum(np.cross(filled, up, axis=0) ** 2, axis=0)
    moved = ndimage.uniform_filter1d(sideways_square, second) > JOSTLED_M_S2**2
    for span_s, most_degrees in MOST_TURN_DEGREES.items():
        half = round(span_s * second / 2)
        before, after = (up.take(rows + side * half, axis=1, mode="clip") for side in (-1, 1))
        moved |= np.sum(before * after, axis=0) < np.cos(np.radians(most_degrees))
    vertical = np.full(len(rows), np.nan)
    for rest in stretches_of(~ndimage.maximum_filter1d(moved, round(2 * HAND_S * second) + 1)):
        if rest.stop - rest.start >= min(LEAST_REST_S * second, len(rows)):
            gravity = np.median(filled[:, rest], axis=1)
            gravity /= np.linalg.norm(gravity)
            in_place = gravity @ up[:, rest] > np.cos(np.radians(SLIPPED_DEGREES))
            in_place = ndimage.minimum_filter1d(in_place, round(2 * SLIP_S * second))
            vertical[rest] = np.where(in_place, gravity @ axes_m_s2[:, rest], np.nan)
    done.append("Found the vertical from gravity in three axes.")
    if lost := np.sum(np.isnan(vertical) & known):
        done.append(f"Left out {lost / second:,.0f} s in which the sensor was handled, or had slipped.")
    return vertical
