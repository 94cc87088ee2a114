"""The same model solved the plain way: every fastener, sparse beam elements and Newmark's method.

It shares only the car's matrices with the library, so it is both a check and the benchmark's baseline.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import splu


def beam(elements, h):
    """Bending stiffness for a unit EI, and the consistent matrix for a unit mass, of a row of elements."""
    scale = np.outer([1, h, 1, h], [1, h, 1, h])
    bending = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]) / h**3
    spread = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]) * h / 420
    freedoms = 2 * np.arange(elements)[:, None] + np.arange(4)
    where = np.repeat(freedoms, 4, axis=1).ravel(), np.tile(freedoms, 4).ravel()
    return [
        sparse.csc_array((np.tile((each * scale).ravel(), elements), where)) for each in (bending, spread)
    ]


def track_matrices(track, per_bay):
    bays = track.fasteners
    rail_k, rail_m = beam(bays * per_bay, track.fastener_spacing_m / per_bay)
    slab_k, slab_m = beam(bays, track.fastener_spacing_m)
    pick = [sparse.eye_array(m.shape[0], format="csr")[:: 2 * n] for m, n in ((rail_m, per_bay), (slab_m, 1))]
    stretch = sparse.hstack([pick[0], -pick[1]])
    links = stretch.T @ stretch
    mass = sparse.block_diag([track.rail_kg_m * rail_m, track.slab_kg_m * slab_m])
    damping = sparse.block_diag([0 * rail_m, track.foundation_damping_N_s_m2 * slab_m])
    slab = track.slab_bending_N_m2 * slab_k + track.foundation_stiffness_N_m2 * slab_m
    stiffness = sparse.block_diag([track.rail_bending_N_m2 * rail_k, slab])
    return (
        mass,
        damping + track.fastener_damping_N_s_m * links,
        stiffness + track.fastener_stiffness_N_m * links,
    )


def solve(speed_m_s, profile_m, vehicle, track, step_s=0.001, per_bay=2):
    """Run from 40 m, where `profile_m(position)` must still be zero. The columns are those of `simulate`."""
    parts = zip(vehicle.matrices(), track_matrices(track, per_bay), strict=True)
    mass, damping, stiffness = (
        sparse.block_diag([car] * vehicle.cars + [rest], "csc") for car, rest in parts
    )
    first, size, h = 10 * vehicle.cars, mass.shape[0], track.fastener_spacing_m / per_bay
    wheels = (10 * np.arange(vehicle.cars)[:, None] + np.arange(6, 10)).ravel()
    ahead_m = (vehicle.wheelsets_m - vehicle.length_m * np.arange(vehicle.cars)[:, None]).ravel()
    hertz, count = 2 / vehicle.hertz_constant**1.5, len(wheels)

    def contacts(position_m):
        """Columns that give each wheel's height above the rail."""
        element, s = np.divmod(position_m / h, 1)
        shapes = [1 - 3 * s**2 + 2 * s**3, h * s * (1 - s) ** 2, 3 * s**2 - 2 * s**3, h * s**2 * (s - 1)]
        columns = np.zeros((size, count), order="F")
        columns[first + 2 * element.astype(int) + np.arange(4)[:, None], np.arange(count)] = -np.array(shapes)
        columns[wheels, np.arange(count)] = 1
        return columns

    start_m, load = 40 + ahead_m - ahead_m[0], np.full(count, vehicle.axle_load_N)
    weight, u, v, a = np.zeros((4, size))
    weight[wheels] = -load
    u[first:] = splu(stiffness[first:, first:]).solve((contacts(start_m) @ load)[first:])
    u[wheels] = -contacts(start_m).T @ u - (load / hertz) ** (2 / 3)
    sprung = np.setdiff1d(np.arange(first), wheels)
    cars = stiffness[:first, :first].toarray()
    u[sprung] = -np.linalg.solve(cars[np.ix_(sprung, sprung)], cars[np.ix_(sprung, wheels)] @ u[wheels])

    factors = splu(mass + step_s / 2 * damping + step_s**2 / 4 * stiffness)
    rows = [(0.0, 0.0, load[0] / 1000, 1000 * (u[wheels[0]] - contacts(start_m)[:, 0] @ u))]
    every = round(0.001 / step_s)
    for step in range(1, every * int(np.ceil(1000 * (track.length_m - 46) / speed_m_s - 1e-6)) + 1):
        position_m = start_m + speed_m_s * step * step_s
        columns = contacts(position_m)
        u, v = u + step_s * v + step_s**2 / 4 * a, v + step_s / 2 * a
        free, unit = factors.solve(weight - damping @ v - stiffness @ u), factors.solve(columns)
        overlap = profile_m(position_m) - columns.T @ (u + step_s**2 / 4 * free)
        flexibility = step_s**2 / 4 * columns.T @ unit
        for _ in range(50):
            squeeze = np.maximum(overlap - flexibility @ load, 0)
            tangent = np.eye(count) + 1.5 * hertz * np.sqrt(squeeze)[:, None] * flexibility
            change = np.linalg.solve(tangent, hertz * squeeze**1.5 - load)
            load = load + change
            if abs(change).max() < 0.1:
                break
        a = free + unit @ load
        u, v = u + step_s**2 / 4 * a, v + step_s / 2 * a
        rows.append((step * step_s, a[0], load[0] / 1000, 1000 * (u[wheels[0]] - columns[:, 0] @ u)))
    names = ["time_s", "acceleration_m_s2", "wheel_rail_force_kN", "rail_displacement_mm"]
    return pd.DataFrame(rows[::every], columns=names)


def differences(ours, other):
    """From 60 m on: the acceleration's against its peak, the mean deflection's, the force's against its sd."""
    kept = np.flatnonzero(ours["wheelset_position_m"] >= 60)
    ours, other = ours.iloc[kept], other.iloc[kept]
    acceleration, force = "acceleration_m_s2", "wheel_rail_force_kN"
    return (
        abs(ours[acceleration] - other[acceleration]).max() / abs(other[acceleration]).max(),
        abs(ours["rail_displacement_mm"].mean() / other["rail_displacement_mm"].mean() - 1),
        np.sqrt(np.mean((ours[force] - other[force]) ** 2)) / other[force].std(),
    )
