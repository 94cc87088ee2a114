"""The classical method, kept for comparison: deconvolve, then fit the paper's cosines one by one."""

import numpy as np
from scipy import fft

from trackbed.field.settlement import pieces
from trackbed.field.settlement.car import Car, wheel_mean
from trackbed.field.settlement.curvature import RIDE_STEP_M, Curvature
from trackbed.records import Floats, Level, Ride
from trackbed.simulator.roughness import Dip, fra6_psd
from trackbed.simulator.vehicle import Vehicle

DRIFT_WAVE_M = 400.0  # beyond this the sensor's drift wins
LEAST_DEPTH_MM, LEAST_ERRORS = 5.0, 4.0  # a dip must also be this many standard errors deep
LENGTHS_M = np.geomspace(18, 160, 24)


def deconvolve(ride: Ride, vehicle: Vehicle) -> Level:
    """The level under a ride up the chainage, from the vehicle's inverse with its own load."""
    parts, x = pieces.split(ride), np.arange(ride.position_m[0], ride.position_m[-1], RIDE_STEP_M)
    record = Curvature.of(parts, Car(vehicle, np.full(parts[-1].leg + 1, vehicle.passengers)), x)
    per_bias = record.known / np.maximum(record.speed_m_s, 1) ** 2
    bends = record.bend_mm - per_bias * np.sum(record.bend_mm * record.speed_m_s) / np.sum(
        per_bias * record.speed_m_s
    )
    cycles = fft.rfftfreq(2 * len(bends), RIDE_STEP_M).clip(1e-6)
    forward = -4 * np.sin(np.pi * cycles * RIDE_STEP_M) ** 2 * wheel_mean(vehicle, cycles)
    level_mm = fft.irfft(fft.rfft(bends, 2 * len(bends)) * _kept(vehicle, cycles) / forward)[: len(bends)]
    return Level(x, level_mm)


def fit_cosines(level: Level, vehicle: Vehicle) -> list[Dip]:
    """Take out the cosine that best explains a deconvolved level, until none stands clear of roughness."""
    count, size = len(level.level_mm), 2 * len(level.level_mm)
    offsets_m, cycles = fft.fftfreq(size, 1 / size) * RIDE_STEP_M, fft.rfftfreq(size, RIDE_STEP_M)
    # Each wave counts for less where class 6 roughness is strong, which is up to 120 m.
    weight = (fra6_psd(cycles.clip(1 / 120)) * np.where(cycles > 1 / 130, 1, 0.1)) ** -0.5
    shapes = fft.rfft([-Dip(0, length_m, 1).settlement_mm(offsets_m) for length_m in LENGTHS_M])
    shapes *= weight * _kept(vehicle, cycles)
    overlaps = fft.irfft(shapes[:, None] * shapes)  # of every pair of lengths, at every distance apart
    energy = np.diagonal(overlaps[..., 0])[:, None]
    match = fft.irfft(fft.rfft(level.level_mm, size) * weight * shapes)[:, :count]
    least = np.maximum(LEAST_DEPTH_MM * energy, LEAST_ERRORS * np.sqrt(energy / (2 * RIDE_STEP_M)))
    dips = []
    while (deep := match > least).any():
        which, at = np.unravel_index(np.argmax(deep * match**2 / energy), match.shape)
        dips.append(Dip(level.position_m[at], LENGTHS_M[which], match[which, at] / energy[which, 0]))
        match -= dips[-1].depth_mm * overlaps[which][:, np.arange(count) - at]
    return dips


def _kept(vehicle: Vehicle, cycles_per_m: Floats) -> Floats:
    """The share of each wave that the inverse gives back: not the longest, nor those the wheels cancel."""
    seen, long = wheel_mean(vehicle, cycles_per_m) ** 2, (cycles_per_m * DRIFT_WAVE_M) ** 4
    return seen / (seen + 0.01) * 1.01 * long / (1 + long)
