"""What a sensor on the floor feels besides the track: its own bias, and the braking and the slope through its tilt.

With a tilt φ on a slope θ, it reads v² κ - φ (dv/dt + g θ) - g θ² / 2 + bias. One that is held level reads θ dv/dt
in place of the last three. The fit is in time, a second at a time, since a standing train shows the bias best.
"""

import numpy as np
from scipy import ndimage

from trackbed.field.settlement.curvature import RIDE_STEP_M, Curvature
from trackbed.filters import cell_means
from trackbed.records import Floats, Ride
from trackbed.simulator.vehicle import GRAVITY_M_S2

BIAS_S, BIAS_M = 15.0, 200.0  # the bias is averaged over at least this long, and this far at the usual speed
QUIET_M_S = 8.0  # below this speed the track shakes the sensor less than its own noise does
DEVIATIONS = np.array([0.05, 1.0, 1.0])  # of the tilt in radians, and of the factors on the other two terms
LEVEL_OVER = 1000  # samples; the median slope of so much line is taken as level
ROBUST_ROUNDS, OUTLYING = 4, 4.0  # an error of so many times the median counts half
WHOLE_SECOND = 0.8  # of the usual samples; a second with fewer is left out
STEP_S = 1.0  # a longer time between two samples of the record is a gap


class Sensor:
    """Fits the sensor's errors in one ride, and takes them out of its `record`."""

    def __init__(self, ride: Ride, record: Curvature) -> None:
        known = np.isfinite(ride.acceleration_m_s2)
        time_s, measured = ride.time_s[known], ride.acceleration_m_s2[known]
        self.record, self.direction = record, ride.direction
        self.edges_s = np.arange(ride.time_s[0], ride.time_s[-1] + 1)
        self.middles_s = self.edges_s[1:] - 0.5
        self.felt_m_s2 = cell_means(time_s, measured - record.steady_m_s2, self.edges_s)
        speed_m_s = np.interp(self.edges_s, ride.time_s, ride.speed_m_s)
        self.along_m_s2, speed_m_s = np.diff(speed_m_s), (speed_m_s[1:] + speed_m_s[:-1]) / 2
        self.position_m = np.interp(self.middles_s, ride.time_s, ride.position_m)
        counts = np.histogram(time_s, self.edges_s)[0]
        self.weight = (counts > WHOLE_SECOND * np.median(counts)) / (speed_m_s**3 + QUIET_M_S**3)
        self.width_s = max(BIAS_S, BIAS_M / np.median(record.speed_m_s[record.known]))

    def corrected(self, track_mm: Floats, curves_mm: Floats) -> tuple[Floats, float]:
        """The record's bends without the sensor's errors, and its tilt in radians.

        The errors are fitted to what the bends of the shapes so far, `track_mm`, leave over. `curves_mm` is the part
        of those that makes the slopes. Shapes that are not yet known are outliers, and get Cauchy's weights.
        """
        record = self.record
        mm_per_m_s2 = 1000 * (RIDE_STEP_M / np.maximum(record.speed_m_s, 1)) ** 2
        slope = self.direction * curves_mm.cumsum() / RIDE_STEP_M / 1000
        slope -= ndimage.median_filter(slope, min(LEVEL_OVER, len(slope)), mode="reflect")

        def terms(along: Floats, slope: Floats) -> Floats:
            return np.array([along + GRAVITY_M_S2 * slope, GRAVITY_M_S2 * slope**2 / 2, along * slope])

        time_s, track_m_s2 = (
            each[record.known][:: self.direction] for each in (record.time_s, track_mm / mm_per_m_s2)
        )
        left = self.felt_m_s2 - cell_means(
            time_s, np.where(np.diff(time_s, append=np.inf) < STEP_S, track_m_s2, 0), self.edges_s
        )
        columns = np.vstack(
            [left, terms(self.along_m_s2, np.interp(self.position_m, record.position_m, slope))]
        )
        # Each column less its local mean is free of the bias, so the three factors come from one ridge regression.
        trust = np.ones(len(left))
        for _ in range(ROBUST_ROUNDS):
            weight = self.weight * trust
            means = ndimage.gaussian_filter1d(columns * weight, self.width_s)
            means /= ndimage.gaussian_filter1d(weight, self.width_s) + 1e-300
            varying = columns - means
            # Only what lasts some seconds counts as noise here. The bounce averages out.
            precision = weight / np.mean(weight * ndimage.uniform_filter1d(varying[0], 5) ** 2 + 1e-300)
            normal = varying[1:] * precision @ varying.T
            factors = np.linalg.solve(normal[:, 1:] + np.diag(DEVIATIONS**-2), normal[:, 0])
            lasting = abs(ndimage.uniform_filter1d(varying[0] - factors @ varying[1:], 3)) * np.sqrt(
                self.weight
            )
            trust = 1 / (1 + (lasting / (OUTLYING * np.median(lasting[self.weight > 0]) + 1e-12)) ** 2)
        bias = np.interp(record.time_s, self.middles_s, means[0] - factors @ means[1:])
        errors_m_s2 = bias + factors @ terms(record.along_m_s2, slope)
        return record.known * (record.bend_mm - errors_m_s2 * mm_per_m_s2), float(factors[0])
