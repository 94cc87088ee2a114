"""What a ride's curvature holds besides shapes: the track's roughness, and the sensor's noise at each speed."""

import numpy as np

from trackbed.field.search.noise import flattening, local_variance, roughness_of
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import CYCLES, Response, high_pass
from trackbed.field.settlement.car import Car, filled, wheel_mean
from trackbed.field.settlement.curvature import RIDE_STEP_M, Curvature
from trackbed.records import Floats
from trackbed.simulator.roughness import fra6_psd

RIDE_CYCLES = np.maximum(CYCLES, CYCLES[1]) / RIDE_STEP_M  # in each metre
# The waves that are read: the wheels cancel shorter ones, and longer ones are the sensor's.
FELT_M = (12.0, 500.0)
FELT = high_pass(FELT_M[1] * RIDE_CYCLES) * np.exp(-((FELT_M[0] * RIDE_CYCLES) ** 8))
# The longest wave of the first pass, so that one curve's trace does not run into the next one's.
FIRST_M = 200.0
SHORT_M, TELLING_M = 18.0, 80.0  # waves that show the roughness of a place; and those that tell most of a dip
NOTCH_FLOOR = 0.01  # no car is known so well that a wave can be restored from less of its power than this
# So full a notch means a sensor that is nearer to one bogie, and so sees no wave upside down.
OFF_CENTRE = 0.15
QUIETEST = 0.003  # of class 6's power; a smoother record must not inflate the scores
SLOW_M_S = 7.0  # at this speed, what is left of the sensor's errors matters as much as the track


class Background:
    """Whitens a ride's bends. It holds the latest `white` record, and what that showed.

    `power` is the track's against class 6, and at `slowest_m_s` the sensor's noise equals it.
    """

    white: Whitened
    power: float
    slowest_m_s: float

    def __init__(self, record: Curvature, car: Car, noise: float) -> None:
        self.record, self.noise, self.gain = record, noise, wheel_mean(car.vehicle, RIDE_CYCLES)
        felt = filled(self.gain, car.fill)
        if car.fill > OFF_CENTRE:
            self.gain = np.sqrt(felt)
        shown = felt + NOTCH_FLOOR
        # Class 6 has a white slope. The factor 1j makes this the slope itself, and so keeps each trace short.
        self.class_6 = 1j * FELT * np.sqrt(2 * RIDE_STEP_M / (fra6_psd(RIDE_CYCLES) * shown))
        self.expected = FELT**2 * felt / shown

    def start(self, bend_mm: Floats) -> None:
        """Take the track for class 6, at the height that its shorter waves show."""
        self._whiten(bend_mm, bend_mm, self.class_6 * high_pass(FIRST_M * RIDE_CYCLES))

    def learn(self, bend_mm: Floats, track_mm: Floats) -> None:
        """Take the spectrum from what the bends of the shapes, `track_mm`, leave over."""
        plain_mm = bend_mm - track_mm
        self._whiten(bend_mm, plain_mm, self.class_6)
        plain = Response(RIDE_STEP_M, self.class_6).of_bends(plain_mm) / np.sqrt(self.white.variance)
        self._whiten(bend_mm, plain_mm, self.class_6 * flattening(plain, self.record.known, self.expected))

    def _whiten(self, bend_mm: Floats, plain_mm: Floats, whitening: np.ndarray) -> None:
        known, speed = self.record.known, np.maximum(self.record.speed_m_s, 1)
        # One dip can fill a short ride, whose variance must then come from shorter waves.
        longest_m = np.clip(known.sum() * RIDE_STEP_M / 12, SHORT_M, TELLING_M)
        short, telling = (high_pass(each * RIDE_CYCLES) for each in (SHORT_M, longest_m))
        roughness = roughness_of(
            Response(RIDE_STEP_M, whitening * short).of_bends(plain_mm), known, RIDE_STEP_M
        )
        plain = Response(RIDE_STEP_M, whitening * telling).of_bends(plain_mm)
        variance = np.maximum(
            local_variance(plain, roughness, known) / np.mean(self.expected * telling**2), QUIETEST
        )
        self.power = float(np.median(variance[known]))
        # White noise in the acceleration is noise / v³ in the curvature. A loud sensor must not pass for rough track.
        track = min(self.power, 1) * float(fra6_psd(1 / TELLING_M)) * 1e-6 * (2 * np.pi / TELLING_M) ** 4
        self.slowest_m_s = (self.noise / track) ** (1 / 3)
        variance += self.power * ((self.slowest_m_s / speed) ** 3 + (SLOW_M_S / speed) ** 4)
        values = Response(RIDE_STEP_M, whitening).of_bends(bend_mm)
        self.white = Whitened(
            values, np.where(known, variance, np.inf), Response(RIDE_STEP_M, whitening * self.gain)
        )
