"""A railway car in the vertical plane. Paper B gives no values: these are typical of a metro B car."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh

from trackbed.errors import InputError
from trackbed.records import Floats
from trackbed.validation import arguments_of, require_known, require_physical

GRAVITY_M_S2 = 9.81
PASSENGER_KG, FULL_LOAD = 60.0, 240  # as in the paper
SPRUNG = 6  # the freedoms that come before the wheelsets'


@dataclass(frozen=True)
class Vehicle:
    """One of a train's equal cars, in the vertical plane. The defaults are assumed, for a metro B car.

    It has ten freedoms: bounce and pitch of the body, of the front bogie and of the rear bogie, then the bounce
    of four wheelsets from the front. No force passes between cars.

    Parameters
    ----------
    empty_body_kg : float, default 21400
        The body without passengers.
    passengers : float, default 240
        Of 60 kg each.
    body_pitch_kg_m2 : float, default 1202387
        The body's moment of inertia.
    bogie_kg : float, default 2560
        Of one bogie's frame.
    bogie_pitch_kg_m2 : float, default 1750
        Its moment of inertia.
    wheelset_kg : float, default 1420
        Of an axle with its wheels.
    primary_stiffness_N_m : float, default 3.4e6
        Between a wheelset and its bogie.
    primary_damping_N_s_m : float, default 2e4
        Beside that spring.
    secondary_stiffness_N_m : float, default 9e5
        Between a bogie and the body.
    secondary_damping_N_s_m : float, default 6e4
        Beside that spring.
    length_m : float, default 19
        Of a car.
    bogie_centres_m : float, default 12.6
        Between its two bogies.
    wheelbase_m : float, default 2.2
        Between a bogie's two wheelsets.
    hertz_constant : float, default 4.265e-8
        Of one wheel on the rail, in m/N^(2/3).
    cars : int, default 2
        From 1 to 20.
    most_passengers : float, default 240
        A seeded run draws its load from 0 to this.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.Vehicle(passengers=100).body_kg
    27400.0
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
    most_passengers: float = FULL_LOAD

    @classmethod
    def high_speed(cls, **changes: float) -> Vehicle:
        """An assumed high-speed car: 25 m long and softly sprung, with round values typical of its kind.

        Parameters
        ----------
        **changes
            Any of `Vehicle`'s parameters.

        Returns
        -------
        Vehicle

        Examples
        --------
        >>> import trackbed as tb
        >>> round(float(tb.Vehicle.high_speed().natural_frequencies_hz()[0]), 2)
        0.69
        """
        require_known("Vehicle.high_speed", changes, arguments_of(cls))
        car = cls(
            empty_body_kg=35_000.0,
            passengers=80,
            most_passengers=80,
            body_pitch_kg_m2=1.9e6,
            bogie_kg=3_200.0,
            wheelset_kg=2_000.0,
            primary_stiffness_N_m=2.4e6,
            primary_damping_N_s_m=4e4,
            secondary_stiffness_N_m=4e5,
            secondary_damping_N_s_m=4e4,
            length_m=25.0,
            bogie_centres_m=17.5,
            wheelbase_m=2.5,
        )
        return replace(car, **changes)  # type: ignore[arg-type]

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
        """M, C and K of M u'' + C u' + K u = P, without the contact. Pitch is positive nose up.

        Returns
        -------
        mass, damping, stiffness : array
            Each 10 by 10, in kilograms, newtons, metres and seconds.

        Examples
        --------
        >>> import trackbed as tb
        >>> float(tb.Vehicle(passengers=0).matrices()[0][0, 0])
        21400.0
        """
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
        """The undamped frequencies on rigid track.

        Returns
        -------
        array
            Six, in hertz, lowest first.

        Examples
        --------
        >>> import trackbed as tb
        >>> tb.Vehicle().natural_frequencies_hz()[:2].round(2)
        array([1.06, 1.15])
        """
        mass, _, stiffness = (matrix[:SPRUNG, :SPRUNG] for matrix in self.matrices())
        return np.sqrt(eigh(stiffness, mass, eigvals_only=True)) / (2 * np.pi)

    def response(
        self,
        cycles_per_m: ArrayLike,
        speed_m_s: ArrayLike,
        passengers: ArrayLike | None = None,
        support_N_m: float = np.inf,
    ) -> NDArray[np.complex128]:
        """The transfer function from the profile under the body's centre to that centre's acceleration.

        Parameters
        ----------
        cycles_per_m : array
            One over each wavelength in metres.
        speed_m_s : array
            In metres a second. All the arguments broadcast.
        passengers : array, optional
            The vehicle's own by default.
        support_N_m : float, default inf
            The stiffness of contact and track under one wheelset: about 1.5e8 on the default track.

        Returns
        -------
        array of complex
            In m/s² per metre of profile, with the phase of `numpy.fft.rfft`.

        Examples
        --------
        >>> import trackbed as tb
        >>> round(float(abs(tb.Vehicle().response(1 / 100, 20))), 2)
        1.51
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
