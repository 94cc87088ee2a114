"""A ride as the curvature of the track: undo the suspension, and divide by the speed squared."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from trackbed.field.settlement.car import Car, transmissibility
from trackbed.field.settlement.pieces import Piece
from trackbed.filters import cell_means
from trackbed.records import Floats
from trackbed.simulator.vehicle import Vehicle

RIDE_STEP_M = 4.0  # five samples to the shortest dip
FINER = 4  # cells to a step, in which the acceleration is averaged
SETTLING_S = 0.3  # the inverse suspension needs this much record on either side
HIGHEST_HZ = 10.0  # above this the inverse would magnify only noise


@dataclass(frozen=True, eq=False)
class Curvature:
    """The wheels' mean acceleration over the speed squared, as a bend every `RIDE_STEP_M`. It is 0 where not `known`.

    `along_m_s2` is the train's own acceleration, which a tilted sensor also feels. `steady_m_s2` was taken off first.
    """

    position_m: Floats
    bend_mm: Floats
    time_s: Floats
    speed_m_s: Floats
    along_m_s2: Floats
    known: NDArray[np.bool_]
    steady_m_s2: float

    @classmethod
    def of(cls, pieces: list[Piece], car: Car, position_m: Floats) -> Curvature:
        """From the pieces of a ride, at increasing positions."""
        columns = np.zeros((4, len(position_m)))
        for piece in pieces:
            wheels = _wheel_acceleration(piece, replace(car.vehicle, passengers=car.passengers[piece.leg]))
            along = ndimage.uniform_filter1d(
                np.gradient(piece.speed_m_s, piece.step_s), round(0.5 / piece.step_s)
            )
            ends_m = np.interp(
                piece.time_s[[0, -1]] + [SETTLING_S, -SETTLING_S], piece.time_s, piece.position_m
            )
            part = slice(*np.searchsorted(position_m, np.sort(ends_m) + [RIDE_STEP_M, -RIDE_STEP_M]))
            # A curve bends the same way for a train in either direction.
            rows = np.array(
                [piece.position_m, 1000 * wheels / piece.speed_m_s**2, piece.time_s, piece.speed_m_s, along]
            )
            (at_m, curvature, *others), x = rows[:, :: 1 if ends_m[0] < ends_m[1] else -1], position_m[part]
            # A second difference is the curvature under a triangle, two steps wide.
            edges_m = x[0] + RIDE_STEP_M * (np.arange(FINER * len(x) + FINER) - FINER + 0.5) / FINER
            triangle = np.convolve(*np.full((2, FINER), RIDE_STEP_M / FINER))
            columns[0, part] = np.convolve(cell_means(at_m, curvature, edges_m), triangle, "valid")[::FINER]
            columns[1:, part] = [np.interp(x, at_m, each) for each in others]
        bend_mm, time_s, speed_m_s, along_m_s2 = columns
        return cls(position_m, bend_mm, time_s, speed_m_s, along_m_s2, speed_m_s > 0, pieces[0].steady_m_s2)


def _wheel_acceleration(piece: Piece, car: Vehicle) -> Floats:
    """The body's acceleration divided by the transmissibility."""
    pad = int(2 / piece.step_s)
    padded = np.pad(piece.acceleration_m_s2, pad, "reflect", reflect_type="odd")
    size = fft.next_fast_len(len(padded), real=True)
    hertz = fft.rfftfreq(size, piece.step_s).clip(1e-6)
    keep = np.exp(-((hertz / min(HIGHEST_HZ, 0.35 / piece.step_s)) ** 6))
    return fft.irfft(fft.rfft(padded, size) * keep / transmissibility(car, hertz), size)[
        pad : pad + len(piece.time_s)
    ]
