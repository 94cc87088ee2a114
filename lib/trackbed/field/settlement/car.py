"""Take a car's response from its ride: the bounce shows its springs, and the notches show its bogies."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, optimize, signal, special

from trackbed.field.settlement.pieces import USEFUL_M_S, Piece
from trackbed.records import Floats
from trackbed.simulator.roughness import fra6_psd
from trackbed.simulator.vehicle import PASSENGER_KG, Vehicle

WINDOW_S = 8.0  # resolves the bounce, and is short enough for the speed to hold
HERTZ = np.arange(1, 73) / WINDOW_S  # up to 9 Hz, which the slowest sensor still has
BOUNCE = (HERTZ >= 0.5) & (HERTZ <= 4.5)  # lower down are dips and curves, and higher up the body bends
ENOUGH_WINDOWS, MOST_WINDOWS = 8, 150  # to tell one car from another; and more than is any use
CRUSH_LOAD, LOAD_CHANGE = 340.0, 60.0  # passengers: the most, and the usual difference between legs
BOGIE_CENTRES_M = np.arange(8.0, 21.0)  # of the cars that there are
# What is fitted, and its deviation before we look: the logarithms of a factor on the secondary springs, on their
# dampers and on the bogies' spacing; the track spectrum's extra exponent; the logarithm of what fills the notches.
CAR_DEVIATION = np.array([0.7, 0.7, 0.1, 0.3, 2.0])
USUAL_FILL = 0.005  # of the power beside a notch; a change of speed fills it, and so does the body's pitch
ANOTHER_CAR = 12.0  # the log-likelihood by which a fitted car must beat the given one


@dataclass(frozen=True, eq=False)
class Spectra:
    """The acceleration's spectrum in (m/s²)²/Hz over short windows, with each window's speed and leg."""

    power: Floats
    speed_m_s: Floats
    leg: np.ndarray
    steady: np.ndarray  # shaken throughout, as by roughness, and not only by a dip on smooth track
    noise: float  # the spectrum's lowest level, which white sensor noise cannot exceed

    @classmethod
    def of(cls, pieces: list[Piece]) -> Spectra:
        """Half-overlapping Hann windows from every piece that is long enough to hold one."""
        power, speeds, legs, steady, whole = [np.empty((0, len(HERTZ)))], [], [], [], []
        for piece in pieces:
            if len(piece.time_s) >= (size := round(WINDOW_S / piece.step_s)):
                _, middles_s, each = signal.spectrogram(
                    piece.acceleration_m_s2, 1 / piece.step_s, "hann", size, size // 2, detrend="linear"
                )
                power.append(each.take(np.arange(len(HERTZ)) + 1, axis=0, mode="clip").T)
                speeds += list(np.interp(piece.time_s[0] + middles_s, piece.time_s, piece.speed_m_s))
                legs += [piece.leg] * len(middles_s)
                windows = sliding_window_view(piece.acceleration_m_s2, size)[:: size - size // 2]
                spreads = [part.std(axis=1) for part in np.array_split(windows, 6, axis=1)]
                steady += list(np.min(spreads, axis=0) > np.max(spreads, axis=0) / 10)
                whole.append(each[1:-1])
        noise = ndimage.uniform_filter1d(np.hstack(whole).mean(axis=1), 9).min() if whole else 0.0
        spectra = cls(
            np.vstack(power),
            np.array(speeds),
            np.array(legs, int),
            np.array(steady, bool),
            max(float(noise), 1e-12),
        )
        return spectra.only(spectra.speed_m_s > USEFUL_M_S)

    def only(self, windows: np.ndarray) -> Spectra:
        """Some of the windows."""
        return Spectra(
            self.power[windows], self.speed_m_s[windows], self.leg[windows], self.steady[windows], self.noise
        )

    def class_6(self, car: Vehicle, fill: float = USUAL_FILL) -> Floats:
        """What `power` would be around the bounce, on class 6 track, blurred as the window blurs it."""
        hertz, speed = HERTZ[BOUNCE], self.speed_m_s[:, None]
        gain = abs(transmissibility(car, hertz)) ** 2 * filled(wheel_mean(car, hertz / speed), fill)
        power = gain * (2 * np.pi * hertz) ** 4 * fra6_psd(hertz / speed) * 1e-6 / speed
        return ndimage.convolve1d(power, [0.2, 0.6, 0.2], mode="nearest")

    def roughness(self, model: Floats) -> Floats:
        """For each window, its power less the noise, over the model's."""
        return (self.power[:, BOUNCE] - self.noise).sum(axis=1).clip(1e-20) / model.sum(axis=1)

    def misfit(self, model: Floats) -> Floats:
        """Each window's negative log-likelihood (Whittle's) for a spectrum's shape, at its best height."""
        power, scale = self.power[:, BOUNCE], self.roughness(model)[:, None]
        for _ in range(2):
            scale = scale * (power / (scale * model + self.noise)).mean(axis=1, keepdims=True)
        expected = scale * model + self.noise
        return (np.log(expected) + power / expected).sum(axis=1) / 2  # overlapping bins say the same twice


@dataclass(frozen=True, eq=False)
class Car:
    """A `vehicle` with the `passengers` on each leg. `weighed` and `fitted` say what the ride itself showed."""

    vehicle: Vehicle
    passengers: Floats
    weighed: bool = False
    fitted: bool = False
    fill: float = USUAL_FILL
    shaken: bool = True  # by ordinary track, so that there was something to fit


def transmissibility(car: Vehicle, hertz: Floats) -> np.ndarray:
    """The body's motion over the mean motion of its wheels. `hertz` must be above zero."""
    fast = 1e9  # at such a speed every wave is so long that the wheels move as one
    return car.response(hertz / fast, fast) / -((2 * np.pi * hertz) ** 2)


def bounce_hz(car: Vehicle) -> float:
    """The frequency at which the body moves most."""
    hertz = np.arange(0.3, 4, 0.01)
    return float(hertz[abs(transmissibility(car, hertz)).argmax()])


def wheel_mean(car: Vehicle, cycles_per_m: Floats) -> Floats:
    """The share of each wave that survives the mean over four wheels."""
    return np.cos(np.pi * cycles_per_m * car.bogie_centres_m) * np.cos(np.pi * cycles_per_m * car.wheelbase_m)


def filled(mean: Floats, fill: float) -> Floats:
    """The share of each wave's power that a sensor feels. Over a bogie, where `fill` is 1, it feels them all."""
    return mean**2 + min(fill, 1) * (1 - mean**2)


def fit_car(spectra: Spectra, given: Vehicle, legs: int, weigh: bool) -> Car:
    """The given car with the load that suits each leg; or, if that is clearly not the car, a fitted one.

    `spectra` holds only the windows that ordinary track shook. Without `weigh`, the given load is kept.
    """
    if not len(spectra.leg):
        return Car(given, np.full(legs, given.passengers), shaken=False)
    loads = (
        np.linspace(0, max(CRUSH_LOAD, 1.5 * given.passengers), 12) if weigh else np.array([given.passengers])
    )
    some = spectra.only(np.arange(0, len(spectra.leg), 1 + len(spectra.leg) // MOST_WINDOWS))
    loaded = min(
        (replace(given, passengers=each) for each in loads),
        key=lambda car: some.misfit(some.class_6(car)).sum(),
    )
    known_cost, car, track = _best_fit(some, loaded, [0.05, 0.05, 1e-6, *CAR_DEVIATION[3:]])
    fitted = False
    if len(spectra.leg) >= ENOUGH_WINDOWS:
        spaced = [_with_bogies(loaded, each) for each in BOGIE_CENTRES_M]
        start = min(spaced, key=lambda car: some.misfit(some.class_6(car, 10 * USUAL_FILL)).sum())
        other_cost, other_car, other_track = _best_fit(some, start, CAR_DEVIATION)
        if fitted := other_cost < known_cost - ANOTHER_CAR:
            car, track = other_car, other_track
    if fitted:  # its mean load is in its springs, so only the differences between legs are left
        loads = car.passengers + np.linspace(-0.25, 0.25, 11) * car.body_kg / PASSENGER_KG
        loads = loads[loads >= 0]
    else:
        car = given

    misfit = [spectra.misfit(_model(spectra, replace(car, passengers=each), track)) for each in loads]
    by_leg = np.array([np.bincount(spectra.leg, each, legs) for each in misfit])
    overall = loads @ special.softmax(-by_leg.sum(axis=1))
    drawn_in = ((loads - overall) / LOAD_CHANGE) ** 2 / 2
    return Car(
        car,
        loads @ special.softmax(-by_leg - drawn_in[:, None], axis=0),
        weigh and not fitted,
        fitted,
        USUAL_FILL * np.exp(track[1]),
    )


def _model(spectra: Spectra, car: Vehicle, track: Floats) -> Floats:
    exponent, log_fill = track
    return spectra.class_6(car, USUAL_FILL * np.exp(log_fill)) * HERTZ[BOUNCE] ** exponent


def _with_bogies(car: Vehicle, apart_m: float) -> Vehicle:
    return replace(car, bogie_centres_m=apart_m, length_m=apart_m + car.length_m - car.bogie_centres_m)


def _best_fit(
    spectra: Spectra, start: Vehicle, deviation: list[float] | Floats
) -> tuple[float, Vehicle, Floats]:
    """The least cost near a car, the car that has it, and the last two parameters."""

    def car_of(errors: Floats) -> Vehicle:
        springs, dampers, bogies = np.exp(errors * deviation)[:3]
        return replace(
            _with_bogies(start, bogies * start.bogie_centres_m),
            secondary_stiffness_N_m=springs * start.secondary_stiffness_N_m,
            secondary_damping_N_s_m=dampers * start.secondary_damping_N_s_m,
        )

    def cost(errors: Floats) -> float:
        return float(
            spectra.misfit(_model(spectra, car_of(errors), (errors * deviation)[3:])).sum()
            + errors @ errors / 2
        )

    best = optimize.minimize(cost, np.zeros(5), bounds=[(-4, 4)] * 5, options={"ftol": 1e-5})
    return best.fun, car_of(best.x), (best.x * deviation)[3:]
