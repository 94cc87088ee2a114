"""A metro line on which some places sink by millimetres, with repeated inspections and phone rides over it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage

import trackbed as tb
from trackbed.field.random_rides import as_sensed
from trackbed.io.fixes import METRES_PER_DEGREE
from trackbed.records import Floats
from trackbed.simulator.deformations import YEAR
from trackbed.simulator.line import LEAD_M

QUARTERS = pd.date_range("2023-01-15", periods=8, freq="91D")
COACH = tb.Vehicle(
    34_000, secondary_stiffness_N_m=5e5, secondary_damping_N_s_m=4e4, length_m=22, bogie_centres_m=15.7
)
ORIGIN = (47.0, 9.0)  # degrees north and east; no real line lies there
SITES_APART_M = 700.0


@dataclass(frozen=True, eq=False)
class Sinking:
    """Class 6 track with curves and old dips, and the `truth` of its sites: `centre_m`, `length_m`, `change_mm`."""

    line: tb.Line
    truth: pd.DataFrame
    dates: pd.DatetimeIndex
    wear: float

    @classmethod
    def draw(
        cls,
        length_km: float,
        seed: int,
        dates: pd.DatetimeIndex = QUARTERS,
        sinks_mm: tuple[float, float] = (4, 10),
        wear: float = 0.02,
    ) -> Sinking:
        """Sites of 20-100 m sink steadily. `wear` is each date's lasting new roughness, as a share of the old."""
        rng = np.random.default_rng([seed, 7])
        run = tb.simulate_ride(1000 * length_km + 2 * LEAD_M, seed=seed, rate_hz=1)
        centre_m = np.arange(LEAD_M + 600, LEAD_M + 1000 * length_km - 500, SITES_APART_M)
        count, years = len(centre_m), (dates[-1] - dates[0]) / YEAR
        truth = pd.DataFrame(
            {
                "centre_m": centre_m + rng.uniform(-150, 150, count),
                "length_m": rng.uniform(20, 100, count),
                "change_mm": -rng.uniform(*sinks_mm, count),
            }
        )
        sites = [
            tb.Deformation(
                at_m, length_m, 0, "dip", rng.uniform(-0.4, 0.4), "growing", -change_mm / years, dates[0]
            )
            for at_m, length_m, change_mm in truth.to_numpy()
        ]
        line = tb.Line(run.ledger, sites, tb.Instrument(), seed, run.level.position_m, run.level.level_mm)
        return cls(line, truth, dates, wear)

    def runs(
        self, instrument: tb.Instrument | None = None, error: float = 0.15
    ) -> dict[pd.Timestamp, tb.Level]:
        """A run on each date, with its own odometer and gain, and an `error` as a share of the roughness."""
        rng = np.random.default_rng([self.line.seed, 8])
        runs: dict[pd.Timestamp, tb.Level] = {}
        for day, line in self._worn():
            odometer = (rng.uniform(-50, 50), rng.uniform(-0.002, 0.002)) if runs else (0, 0)
            level = replace(line, track_mm=line.track_mm + error * self._roughness(rng)).survey(
                day, instrument, *odometer
            )
            runs[day] = tb.Level(level.position_m, rng.normal(1, 0.03) * level.level_mm)
        return runs

    def rides(
        self, each_date: int = 3, noise_m_s2: float = 0.01, fix_error_m: float = 4.0
    ) -> dict[pd.Timestamp, pd.DataFrame]:
        """What a phone logs in a coach on some days after each date: no chainage, and a fix once a second."""
        rng, rides, x = np.random.default_rng([self.line.seed, 9]), {}, self.line.position_m
        slopes = pd.DataFrame(self.line.ledger.gradients)[3:-2:4]
        stops_m = list((slopes["start_m"] + slopes["end_m"]) / 2)
        design_mm = self.line.profile_mm(self.dates[0], design=True) - self.line.track_mm
        for day, line in self._worn():
            for later in range(each_date):
                # The wheels take another line over the rails each time.
                profile_mm = line.profile_mm(day, design=True) + 0.05 * self._roughness(rng)
                speed_m_s = rng.uniform(19, 22) + np.sin(x / rng.uniform(200, 800) + rng.uniform(0, 6))
                car = replace(COACH, passengers=rng.uniform(0, 200))
                ride = tb.ride_over(tb.Level(x, profile_mm), speed_m_s, car, stops_m)
                slope = np.interp(ride.position_m, x, np.gradient(design_mm, x))
                ride = as_sensed(ride, slope, rng.uniform(-2, 2), noise_m_s2, rng)
                on = (ride.position_m > LEAD_M + rng.uniform(-100, 100)) & (ride.position_m < x[-1] - LEAD_M)
                rides[day + pd.Timedelta(days=later)] = _logged(ride, fix_error_m, rng)[on]
        return rides

    def score(self, table: pd.DataFrame) -> dict[str, float]:
        """Of the growing rows: the share of sites found, false alarms in 100 km, and the error and cover of sizes."""
        rows = table[table["trend"] == "growing"]
        at_m = _chainage_m(rows["longitude"]) if "longitude" in rows else rows["centre_m"]
        apart_m = abs(at_m.to_numpy()[:, None] - self.truth["centre_m"].to_numpy())
        hit = (apart_m < self.truth["length_m"].to_numpy() / 2 + 20).any(axis=0)
        rows, true_mm = (
            rows.iloc[apart_m.argmin(axis=0)[hit] if hit.any() else []],
            self.truth["change_mm"].to_numpy()[hit],
        )
        return {
            "found": hit.mean(),
            "false_alarms_per_100km": 1e5
            * (len(at_m) - hit.sum())
            / (np.ptp(self.line.position_m) - 2 * LEAD_M),
            "median_size_error": (rows["change_mm"] / true_mm - 1).abs().median(),
            "covered": ((rows["change_lower_mm"] <= true_mm) & (true_mm <= rows["change_upper_mm"])).mean(),
        }

    def _worn(self) -> Iterator[tuple[pd.Timestamp, tb.Line]]:
        rng, line = np.random.default_rng([self.line.seed, 10]), self.line
        for day in self.dates:
            yield day, line
            line = replace(line, track_mm=line.track_mm + self.wear * self._roughness(rng))

    def _roughness(self, rng: np.random.Generator) -> Floats:
        x = self.line.position_m
        return tb.fra6_roughness(x[-1], (1, 300), int(rng.integers(2**31)), x[1] - x[0]).level_mm


def _logged(ride: tb.Ride, fix_error_m: float, rng: np.random.Generator) -> pd.DataFrame:
    """The route winds eastwards. Half of a fix's error lasts for a minute, and the rest is new each second."""
    table = pd.DataFrame({"time_s": ride.time_s, "acceleration_m_s2": ride.acceleration_m_s2 + 9.81})
    at_m, speed_m_s = ride.position_m[::100], ride.speed_m_s[::100]
    lasting = ndimage.gaussian_filter1d(rng.normal(size=(2, len(at_m))), 30) * np.sqrt(60 * np.sqrt(np.pi))
    north_m, east_m = fix_error_m * (lasting + rng.normal(size=lasting.shape)) / 2 + _route_m(at_m)
    fixes = {
        "latitude": ORIGIN[0] + north_m / METRES_PER_DEGREE,
        "longitude": ORIGIN[1] + east_m / METRES_PER_DEGREE / np.cos(np.radians(ORIGIN[0])),
        "speed_m_s": (speed_m_s + (speed_m_s > 0.1) * rng.normal(0, 0.1, len(at_m))).clip(0),
    }
    return table.join(pd.DataFrame(fixes, table.index[::100]))


def _route_m(chainage_m: Floats) -> Floats:
    """Metres north and east."""
    along_m = np.arange(0, chainage_m.max() + 2)
    path = np.cumsum(np.exp(0.6j * np.sin(along_m / 1500)))
    return np.array([np.interp(chainage_m, along_m, each) for each in (path.imag, path.real)])


def _chainage_m(longitude: pd.Series) -> pd.Series:
    east_m = (longitude - ORIGIN[1]) * METRES_PER_DEGREE * np.cos(np.radians(ORIGIN[0]))
    along_m = np.arange(0, 2 * np.max(east_m.to_numpy(), initial=1))
    return pd.Series(np.interp(east_m, _route_m(along_m)[1], along_m))
