"""A railway car in the vertical plane. Paper B gives no values: these are typical of a metro B car."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh

from trackbed.errors import InputError
from trackbed.records import Floats
from trackbed.validation import require_physical

GRAVITY_M_S2 = 9.81
PASSENGER_KG = 60.0
FULL_LOAD = 240
SPRUNG = 6  # the freedoms that come before the wheelsets'


@dataclass(frozen=True)
class Vehicle:
    """One of a train's equal cars.

    It has ten freedoms: bounce and pitch of the body, of the front bogie and of the rear bogie, then the
    bounce of four wheelsets from the front. The primary suspension is per wheelset, the secondary per bogie,
    and the Hertz constant, in m/N^(2/3), per wheel. No force passes between cars.
    """

    empty_body_kg: float = 21_400.0
    passengers: float = FULL_LOAD
    body_pitch_kg_m2: float = 1_202_387.0
    bogie_kg: float = 2_560.0
    bogie_pitch_kg_m2: float = 1_750.0
    wheelset_kg: float = 1_420.0
    primary_stiffness_N_m: float = 3.4e6
    primary_damping_N_s_m: float = 2e4
    secondary_stiffness_N_m: float = 9e5
    secondary_damping_N_s_m: float = 6e4
    length_m: float = 19.0
    bogie_centres_m: float = 12.6
    wheelbase_m: float = 2.2
    hertz_constant: float = 4.265e-8
    cars: int = 2

    def __post_init__(self) -> None:
        require_physical(self)
        if self.cars not in range(1, 21):
            raise InputError(f"Vehicle.cars must be a whole number from 1 to 20, not {self.cars}.")
        object.__setattr__(self, "cars", int(self.cars))
        if not self.wheelbase_m < self.bogie_centres_m < self.length_m - self.wheelbase_m:
            raise InputError(
                "The bogies overlap or stick out of the car: bogie_centres_m must be more than wheelbase_m, "
                "and the two together less than length_m."
            )

    @property
    def body_kg(self) -> float:
        """The body with its passengers."""
        return self.empty_body_kg + PASSENGER_KG * self.passengers

    @property
    def axle_load_N(self) -> float:
        """The static load of one wheelset."""
        return GRAVITY_M_S2 * (self.body_kg / 4 + self.bogie_kg / 2 + self.wheelset_kg)

    @property
    def wheelsets_m(self) -> Floats:
        """How far each wheelset is ahead of the body's centre."""
        return (self.bogie_centres_m * np.array([1, 1, -1, -1]) + self.wheelbase_m * np.tile([1, -1], 2)) / 2

    def matrices(self) -> tuple[Floats, Floats, Floats]:
        """Mass, damping and stiffness, each 10 by 10, without the contact. Pitch is positive nose up."""
        bogie = [self.bogie_kg, self.bogie_pitch_kg_m2]
        mass = np.diag(np.array([self.body_kg, self.body_pitch_kg_m2, *bogie * 2, *[self.wheelset_kg] * 4]))
        # A row gives one spring's stretch from the ten freedoms.
        stretch = np.zeros((6, 10))
        for index, side in enumerate((1, -1)):
            bounce = 2 + 2 * index
            stretch[index, [0, 1, bounce]] = 1, side * self.bogie_centres_m / 2, -1
            for wheel, end in enumerate((1, -1), start=2 * index):
                stretch[2 + wheel, [bounce, bounce + 1, SPRUNG + wheel]] = 1, end * self.wheelbase_m / 2, -1
        dampers = np.repeat([self.secondary_damping_N_s_m, self.primary_damping_N_s_m], [2, 4])
        springs = np.repeat([self.secondary_stiffness_N_m, self.primary_stiffness_N_m], [2, 4])
        return mass.astype(float), stretch.T * dampers @ stretch, stretch.T * springs @ stretch

    def natural_frequencies_hz(self) -> Floats:
        """The six undamped frequencies on rigid track, lowest first."""
        mass, _, stiffness = (matrix[:SPRUNG, :SPRUNG] for matrix in self.matrices())
        return np.sqrt(eigh(stiffness, mass, eigvals_only=True)) / (2 * np.pi)

    def response(
        self,
        cycles_per_m: ArrayLike,
        speed_m_s: ArrayLike,
        passengers: ArrayLike | None = None,
        support_N_m: float = np.inf,
    ) -> NDArray[np.complex128]:
        """Acceleration of the body's centre (m/s^2) per metre of profile under that centre.

        The arguments broadcast, and the phase is that of `numpy.fft.rfft`. `support_N_m` is the stiffness of
        contact and track under one wheelset: rigid by default, and about 1.5e8 on the default track.
        """
        wavenumber = 2 * np.pi * np.asarray(cycles_per_m)
        s = 1j * wavenumber * speed_m_s
        load = self.passengers if passengers is None else passengers
        body = (self.empty_body_kg + PASSENGER_KG * np.asarray(load)) * s**2
        # The car is symmetric, so its centre feels only the mean of four wheels, through a chain of masses.
        secondary = 2 * (self.secondary_stiffness_N_m + self.secondary_damping_N_s_m * s)
        primary = 4 * (self.primary_stiffness_N_m + self.primary_damping_N_s_m * s)
        body_per_bogie = secondary / (secondary + body)
        on_primary = 2 * self.bogie_kg * s**2 + body * body_per_bogie
        bogie_per_wheel = primary / (primary + on_primary)
        on_support = 4 * self.wheelset_kg * s**2 + on_primary * bogie_per_wheel
        wheel_per_profile = 1 / (1 + on_support / 4 * (1 / support_N_m))
        mean = np.cos(wavenumber * self.bogie_centres_m / 2) * np.cos(wavenumber * self.wheelbase_m / 2)
        return s**2 * body_per_bogie * bogie_per_wheel * wheel_per_profile * mean
