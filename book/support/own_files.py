"""From a reader's own files to a result, for chapter 16's form and for its parameters."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trackbed as tb
from support.file_browser import BOOK, find
from support.own_arguments import about_the_ledger, sort_arguments
from trackbed import filters
from trackbed.validation import require

SAMPLE_FOLDER = BOOK.parent / "data" / "samples"
D1_M = {"longest_m": 25, "shortest_m": 3}  # EN 13848's first waveband
SECTION_M = 200  # the usual length for a standard deviation
COARSEST_FOR_D1_M = 1.0  # three samples in its shortest wave
SHORTEST_EXCEEDANCE_M = 2.0  # a shorter one is as a rule the sensor's


@dataclass(frozen=True)
class Request:
    """One record, and what goes with it. The names are those of the chapter's parameters."""

    level_file: str | None = None
    runs_folder: str | None = None
    ride_file: str | None = None
    structures_file: str | None = None
    gradients_file: str | None = None
    arguments: str = ""
    limit_mm: float | None = None
    level_limit_mm: float | None = None

    def ledger_files(self) -> list[Path | None]:
        """Where the structures and the slopes are."""
        return [find(str(each)) if each else None for each in (self.structures_file, self.gradients_file)]

    def or_sample(self) -> Request:
        """The sample level with its ledger, but only if no file at all was named."""
        if self.level_file or self.runs_folder or self.ride_file or any(self.ledger_files()):
            return self
        return replace(
            self,
            level_file=str(SAMPLE_FOLDER / "inspection.csv"),
            structures_file=str(SAMPLE_FOLDER / "structures.csv"),
            gradients_file=str(SAMPLE_FOLDER / "gradients.csv"),
        )


@dataclass
class Findings:
    """A result, and all that a reader needs to trust it and to take it away."""

    source: Path
    result: tb.Deformations | tb.Evolution | tb.Settlement
    records: list[tb.Level | tb.Ride]
    ledger: tb.Ledger | None
    tables: dict[str, pd.DataFrame]  # by name; the first lists the places, worst first
    notes: list[str] = field(default_factory=list)
    geojson: str = ""


def examine(request: Request) -> Findings:
    """Read the request's files, and run the method that suits its record."""
    named = [each for each in (request.level_file, request.runs_folder, request.ride_file) if each]
    if len(named) != 1:
        raise tb.InputError("Name one record: a level, a folder of runs or a ride.")
    source = find(str(named[0]))
    if request.level_file:
        return _of_level(source, request)
    return _of_runs(source, request) if request.runs_folder else _of_ride(source, request)


def _of_level(source: Path, request: Request) -> Findings:
    arguments = sort_arguments(request.arguments, tb.identify)
    ledger = _ledger(request, arguments.ledger)
    level = tb.read_level(source, **arguments.record)
    found = tb.identify(level, ledger, **arguments.method)
    ranked = found.table.sort_values("score", ascending=False)
    findings = Findings(source, found, [level], ledger, {"deformations": ranked})
    _add_track_quality(findings, level, request.level_limit_mm)
    return findings


def _of_runs(source: Path, request: Request) -> Findings:
    arguments = sort_arguments(request.arguments, tb.evolve)
    arguments.method.setdefault("limit_mm", request.limit_mm)
    ledger = _ledger(request, arguments.ledger)
    runs = tb.read_runs(source, but_not=request.ledger_files(), **arguments.record)
    result = tb.evolve(runs, ledger, **arguments.method)
    tables = {"sites": result.table, "history": result.history, "runs": result.runs}
    limit = "No limit was given." if result.limit_mm is None else f"Your limit is {result.limit_mm:g} mm."
    geojson = result.geojson() if json.loads(result.geojson())["features"] else ""
    return Findings(source, result, list(runs.values()), ledger, tables, [limit], geojson)


def _of_ride(source: Path, request: Request) -> Findings:
    arguments = sort_arguments(request.arguments, tb.estimate_settlement)
    ledger = _ledger(request, arguments.ledger)
    ride = tb.read_ride(source, **arguments.record)
    result = tb.estimate_settlement(ride, ledger=ledger, **arguments.method)
    ranked = result.dips.sort_values("depth_mm", key=abs, ascending=False)
    return Findings(source, result, [ride], ledger, {"dips": ranked, "settlement": result.table})


def _ledger(request: Request, arguments: dict[str, Any]) -> tb.Ledger | None:
    structures, gradients = request.ledger_files()
    if structures is None and gradients is None:
        if arguments:
            raise tb.InputError(f"No ledger was named, so there is no use for: {', '.join(arguments)}.")
        return None
    try:
        return tb.read_ledger(structures, gradients, **arguments)
    except tb.InputError as error:
        raise tb.InputError(about_the_ledger(str(error))) from None


def _add_track_quality(findings: Findings, level: tb.Level, limit_mm: float | None) -> None:
    """Add the two measures that the chapter writes out: D1's standard deviation, and the level's exceedances."""
    if np.median(np.diff(level.position_m)) <= COARSEST_FOR_D1_M:
        d1 = filters.waveband(level, **D1_M)
        deviation_mm = pd.Series(d1.level_mm).groupby(d1.position_m // SECTION_M * SECTION_M).std()
        findings.tables["d1_deviation"] = deviation_mm.rename_axis("start_m").reset_index(name="deviation_mm")
    if limit_mm is None:
        findings.notes.append("No limit on the level was given.")
        return
    require("The limit", limit_mm, above=0)
    rows = []
    for part in filters.stretches_of(abs(level.level_mm) > limit_mm):
        position_m, level_mm = level.position_m[part], level.level_mm[part]
        if np.ptp(position_m) >= SHORTEST_EXCEEDANCE_M:
            rows.append((position_m[0], position_m[-1], level_mm[abs(level_mm).argmax()]))
    findings.tables["exceedances"] = pd.DataFrame(rows, columns=["start_m", "end_m", "peak_mm"])
    findings.notes.append(
        f"Stretches of {SHORTEST_EXCEEDANCE_M:g} m or more where the level passes {limit_mm:g} mm: {len(rows)}."
    )
