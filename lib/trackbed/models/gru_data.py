"""Paper B's three simulated databases, each split by case (sections 2.2 and 3.2)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from trackbed.errors import InputError
from trackbed.filters import cell_means
from trackbed.records import Floats, Level
from trackbed.simulator.cases import (
    CENTRE_M,
    SPEEDS_M_S,
    Case,
    paper_b_cases,
    paper_b_roughness,
    simulate_many,
)
from trackbed.simulator.run import Run
from trackbed.simulator.track import Track
from trackbed.simulator.vehicle import Vehicle
from trackbed.validation import require, require_kind, require_known

SAMPLE_STEP_M = 2.0  # ten samples to the shortest dip; the paper gives no interval
POSITION_M = np.arange(40.0, 321.0, SAMPLE_STEP_M)  # the paper's run
HELD_OUT = 0.1  # the share of cases for validation, and the same for the test
VALIDATION_DRAWS = 3  # enough that the choice of weights does not rest on one load
RUN_ON_M = 345.0  # the track is lengthened to this, so that the centre of any car passes 320 m
STEP_TRAVEL_M = 0.04  # the most in one time step; means over 2 m need no shorter one
RUN_OPTIONS = ("vehicle", "track", "roughness", "centre_m", "workers", "progress")

# The cases that the paper scores, each with the neighbour that stands in for it while settings are chosen.
NAMED = {
    "single": {Case(20, 20, 10): Case(20, 40, 10), Case(20, 100, 75): Case(20, 100, 65)},
    "mixed": {
        Case(20, 100, 85): Case(25, 100, 85),
        Case(25, 20, 20): Case(32, 20, 20),
        Case(32, 60, 45): Case(25, 60, 45),
    },
    "half": {
        Case(20, 20, 20): Case(32, 20, 20),
        Case(25, 80, 70): Case(20, 80, 70),
        Case(32, 60, 30): Case(25, 60, 30),
    },
}


@dataclass(frozen=True, eq=False)
class Records:
    """Stretches of one length, sampled every 2 m: what Paper B's network reads. Each array has a row for each.

    Parameters
    ----------
    names : tuple of str
        One for each stretch.
    position_m : array
        In metres.
    signals : dict of array
        `acceleration` (m/s²), `speed` (m/s), and perhaps others. They may start before the positions do, as a
        run-in that is read but not scored.
    settlement_mm : array
        The true answer, positive down.
    vehicle : Vehicle, optional
        The car that they came from, if it is known.
    beyond : dict of array, optional
        The samples that follow each signal, for a network whose answer is delayed. NaN where there are none.

    Examples
    --------
    >>> import trackbed as tb
    >>> list(tb.record_cases([tb.Case(32, 60, 30)]).signals)
    ['acceleration', 'force', 'total_force', 'speed']
    """

    names: tuple[str, ...]
    position_m: Floats
    signals: dict[str, Floats]
    settlement_mm: Floats
    vehicle: Vehicle | None = None
    beyond: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.names)

    def named(self, *names: str) -> Records:
        """Some of the records, by name.

        Parameters
        ----------
        *names : str
            Of several records with one name, the first is taken.

        Returns
        -------
        Records

        Examples
        --------
        >>> import trackbed as tb
        >>> records = tb.record_cases([tb.Case(32, 60, 30), tb.Case(32, 20, 5)])
        >>> records.named("32-20-5").names
        ('32-20-5',)
        """
        if missing := set(names) - set(self.names):
            raise InputError(f"There is no record {min(missing)}. Choose from {sorted(set(self.names))}.")
        return self.rows([self.names.index(name) for name in names])

    def rows(self, which: slice | list[int]) -> Records:
        """Some of the records, by number.

        Parameters
        ----------
        which : slice or list of int
            Counted from 0.

        Returns
        -------
        Records

        Examples
        --------
        >>> import trackbed as tb
        >>> records = tb.record_cases([tb.Case(32, 60, 30), tb.Case(32, 20, 5)])
        >>> records.rows([0]).names
        ('32-60-30',)
        """
        return self._cut(tuple(np.array(self.names)[which].tolist()), lambda values: values[which])

    def halves(self) -> Records:
        """Each record cut in two at its middle sample, which both halves keep.

        Returns
        -------
        Records
            All the first halves, and then the second.

        Examples
        --------
        >>> import trackbed as tb
        >>> records = tb.record_cases([tb.Case(32, 60, 30), tb.Case(32, 20, 5)])
        >>> records.halves().names[0]
        '32-60-30 (40-180 m)'
        """
        size = self.position_m.shape[1] // 2 + 1
        cut = replace(self, beyond={})._cut(
            (), lambda values: np.vstack([values[:, :size], values[:, -size:]])
        )
        spans = zip(self.names * 2, cut.position_m, strict=True)
        return replace(cut, names=tuple(f"{name} ({x[0]:g}-{x[-1]:g} m)" for name, x in spans))

    def _cut(self, names: tuple[str, ...], cut: Callable[[Floats], Floats]) -> Records:
        signals, beyond = ({name: cut(each[name]) for name in each} for each in (self.signals, self.beyond))
        return Records(names, cut(self.position_m), signals, cut(self.settlement_mm), self.vehicle, beyond)


class Dataset(NamedTuple):
    """Three sets of `Records` that share no case.

    Parameters
    ----------
    train : Records
        To learn from.
    validation : Records
        To choose the weights by.
    test : Records
        To be judged on.

    Examples
    --------
    >>> import trackbed as tb
    >>> parts = [tb.record_cases([tb.Case(32, 60, depth_mm)]) for depth_mm in (10, 20, 30)]
    >>> tb.Dataset(*parts).test.names
    ('32-60-30',)
    """

    train: Records
    validation: Records
    test: Records


def sample_means(position_m: Floats, values: Floats, centres_m: Floats) -> Floats:
    """A signal as the network reads it: its mean over the 2 m around each of the evenly spaced centres."""
    edges_m = np.r_[centres_m - SAMPLE_STEP_M / 2, centres_m[-1:] + SAMPLE_STEP_M / 2]
    return cell_means(position_m, values, edges_m)


def speed_of_rank(speeds_m_s: Sequence[float], rank: int) -> float:
    """Of some increasing speeds, the one that stands for the paper's slowest (0), middle (1) or fastest (2)."""
    return speeds_m_s[round(rank * (len(speeds_m_s) - 1) / 2)]


def split_cases(
    database: str, speed_m_s: float | Sequence[float] | None = None
) -> tuple[list[Case], list[Case], list[Case]]:
    """The training, validation and test cases of "single", "mixed" or "half", at the paper's speeds or others."""
    if database not in NAMED:
        raise InputError(f"There is no database {database!r}. Choose from {', '.join(NAMED)}.")
    usual = SPEEDS_M_S[:1] if database == "single" else SPEEDS_M_S
    speeds = usual if speed_m_s is None else np.unique(speed_m_s).tolist()
    if not speeds or (database == "single" and len(speeds) > 1):
        raise InputError('The database "single" takes one speed, and the others one or more.')

    def moved(case: Case) -> Case:
        return case._replace(speed_m_s=speed_of_rank(speeds, SPEEDS_M_S.index(case.speed_m_s)))

    cases, named = paper_b_cases(speeds), list(map(moved, NAMED[database]))
    neighbours = [case for case in map(moved, NAMED[database].values()) if case not in named]
    free = [case for case in cases if case not in named + neighbours]
    free = [free[index] for index in np.random.default_rng(0).permutation(len(free))]
    more = round(HELD_OUT * len(cases)) - len(named)
    return sorted(free[2 * more :]), neighbours + free[more : 2 * more], named + free[:more]


def record_cases(
    cases: Iterable[Case],
    draws: int = 1,
    centre_m: float = CENTRE_M,
    track: Track | None = None,
    **options: Any,
) -> Records:
    """Simulate any cases, and sample each run every 2 m from 40 m to 320 m.

    Parameters
    ----------
    cases : list of Case
        Each a speed and a dip.
    draws : int, default 1
        Runs of each case, each with its own scatter of springs and dampers, and with passengers that are
        drawn in place of the vehicle's.
    centre_m : float, default 180
        Where the dip lies.
    track : Track, optional
        The slab track by default. Its length is not used.
    **options
        `vehicle`, the metro B car by default; `workers` and `progress`, as for `simulate_many`; and
        `roughness`. That is `paper_b_roughness()` by default, None for smooth track, or a list of profiles,
        of which each draw takes the next.

    Returns
    -------
    Records
        With the signals `acceleration` (m/s²), `speed` (m/s), `force` (kN, less its static value) and
        `total_force` (kN).

    Examples
    --------
    >>> import trackbed as tb
    >>> records = tb.record_cases([tb.Case(25, 60, 30)], draws=2)
    >>> records.names, records.settlement_mm.shape
    (('25-60-30', '25-60-30'), (2, 141))
    """
    require_known("record_cases", options, ["draws", *RUN_OPTIONS])
    require("draws", draws, least=1, whole=True)
    profiles = options.pop("roughness") if "roughness" in options else paper_b_roughness()
    profiles = profiles if isinstance(profiles, Sequence) else [profiles]
    if not POSITION_M[0] <= centre_m <= POSITION_M[-1]:
        raise InputError(f"The dip's centre must lie in the record, from 40 m to 320 m, not at {centre_m} m.")
    rows = [(case, draw) for case in cases for draw in range(int(draws))]
    if not rows or not profiles:
        raise InputError("Give at least one case, and at least one profile in a list of roughness.")
    runs = [_run_arguments(case, draw, centre_m, profiles) for case, draw in rows]
    track = replace(track or Track(), length_m=RUN_ON_M)
    *signals, settlement_mm = np.stack(simulate_many(runs, _sampled, track=track, **options), axis=1)
    return Records(
        tuple(str(case) for case, _ in rows),
        np.tile(POSITION_M, (len(rows), 1)),
        dict(zip(("acceleration", "force", "total_force", "speed"), signals, strict=True)),
        settlement_mm,
        options.get("vehicle") or Vehicle(),
    )


def _run_arguments(
    case: Case, draw: int, centre_m: float, profiles: Sequence[Level | None]
) -> dict[str, Any]:
    require_kind("Each item in the list of cases", case, Case)
    require("A case's speed", case.speed_m_s, above=0)
    return case.arguments(centre_m) | {
        # The seed comes from the case's own numbers, so it has the same passengers in any database.
        "seed": abs(int(np.dot(case, [1e9, 1e6, 1e3]))) + draw,
        "roughness": profiles[draw % len(profiles)],
        "steps_per_ms": int(np.ceil(case.speed_m_s / 1000 / STEP_TRAVEL_M)),
    }


def paper_b_dataset(
    database: str = "mixed",
    draws: int = 8,
    *,
    speed_m_s: float | Sequence[float] | None = None,
    **options: Any,
) -> Dataset:
    """Simulate one of Paper B's databases, and split it by case: 80 % to train, 10 % each to validate and test.

    Parameters
    ----------
    database : {"mixed", "single", "half"}, default "mixed"
        Sixty dips at several speeds; at one speed; or at several, with each record cut in two at the dip.
        The cases that the paper scores are always in the test.
    draws : int, default 8
        Runs of each training case. A validation case has up to three, and a test case one.
    speed_m_s : float or list of float, optional
        The paper's by default: 20 m/s for "single", and otherwise 20, 25 and 32.
    **options
        `vehicle`, `track`, `roughness`, `centre_m`, `workers` and `progress`, as for `record_cases`.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import trackbed as tb
    >>> dataset = tb.paper_b_dataset("single", draws=1, speed_m_s=83, vehicle=tb.Vehicle.high_speed())
    >>> [len(part) for part in dataset], dataset.test.names[0]
    ([48, 6, 6], '83-20-10')
    """
    require_known("paper_b_dataset", options, ["database", "draws", "speed_m_s", *RUN_OPTIONS])
    counts = draws, min(draws, VALIDATION_DRAWS), 1
    splits = zip(split_cases(database, speed_m_s), counts, strict=True)
    parts = [record_cases(cases, count, **options) for cases, count in splits]
    return Dataset(*(part.halves() if database == "half" else part for part in parts))


def _sampled(run: Run) -> list[Floats]:
    position_m, total_kN = run.table["position_m"].to_numpy(), run.table["wheel_rail_force_kN"]
    # The passengers' weight swamps the track's part of the force, so it is also given from its static value.
    dynamic_kN = total_kN - run.vehicle.axle_load_N / 1000
    signals = (
        run.table["acceleration_m_s2"],
        dynamic_kN,
        total_kN,
        np.gradient(position_m, run.table["time_s"]),
    )
    means = [sample_means(position_m, np.asarray(each), POSITION_M) for each in signals]
    return [*means, run.settlement_mm(POSITION_M)]
