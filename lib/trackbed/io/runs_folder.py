"""Read a folder of inspection runs or of rides, each dated by its name."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from fnmatch import fnmatch
from os import PathLike
from pathlib import Path
from typing import Any

from trackbed.errors import InputError
from trackbed.io.level_file import read_level
from trackbed.io.ride_file import read_ride
from trackbed.io.sources import WORKBOOKS
from trackbed.io.table import Format
from trackbed.progress import bar
from trackbed.records import Level, Ride
from trackbed.validation import arguments_of, require_known

Others = Iterable[str | PathLike[str] | None]

SUFFIXES = (".csv", ".txt", ".tsv", ".dat", ".asc", ".gz", ".zip", *WORKBOOKS)
READERS: dict[str, Callable[..., Level | Ride]] = {"level": read_level, "ride": read_ride}
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:(\d\d)(\d\d)(?:\d{4}|\d{6})?|[-_.年](\d\d?)(?:[-_.月](\d\d?))?)(?!\d)"
)
_DAY_AND_MONTH = re.compile(
    r"(?i)(?<!\d)\d\d?([-_. ])(\d\d?|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\1$"
)


def read_runs(
    folder: str | PathLike[str],
    pattern: str = "*",
    but_not: Others = (),
    *,
    record: str | None = None,
    **reading: Any,
) -> dict[date, Any]:
    """Read a folder of levels or of rides, named like `up_2024-03-15.csv`, `20240315.zip` or `2024-03.xlsx`.

    Parameters
    ----------
    folder : path
        A table in it with no digit in its name, such as a ledger, is not a run. A phone's export is a zip or a
        folder in it.
    pattern : str, default "*"
        Read only the files whose names are like this.
    but_not : list of path, optional
        Files to leave out.
    record : {"level", "ride"}, optional
        By default the files are levels, unless the earliest can only be read as a ride.
    **reading
        The arguments of `read_level`, or of `read_ride`.

    Returns
    -------
    dict
        A `Level` for each `date`, or a `Ride` for each `datetime`, earliest first, as `evolve` takes them. The
        rides of one day are a second apart, in the order of their names.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> import tempfile
    >>> table = pd.DataFrame({"position_m": [0, 1, 2], "level_mm": [0.3, -0.1, 0.2]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.to_csv(f"{folder}/run_2024-03-15.csv", index=False)
    ...     list(tb.read_runs(folder))
    [datetime.date(2024, 3, 15)]
    """
    require_known("read_runs", [record or "level"], READERS, "record called")
    require_known(
        "read_runs", reading, [*arguments_of(read_runs, *READERS.values()), *Format.__annotations__]
    )
    files = dated_files(folder, pattern, but_not)
    record = record or _record_in(next(iter(files)), reading)
    runs: dict[date, Path] = {}
    for file, day in files.items():
        if record == "ride":
            earlier = sum(files[each] == day for each in runs.values())
            day = datetime.combine(day, time()) + timedelta(seconds=earlier)
        elif day in runs:
            raise InputError(
                f"{runs[day].name} and {file.name} are both dated {day}. Pick one track with `pattern=`."
            )
        runs[day] = file
    return {day: READERS[record](file, **reading) for day, file in bar(runs.items(), "Files", len(runs))}


def dated_files(folder: str | PathLike[str], pattern: str = "*", but_not: Others = ()) -> dict[Path, date]:
    """The folder's runs, earliest first. A table with no digits in its name, such as a ledger, is no run."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder that holds the dated runs.")
    others = {Path(each).resolve() for each in but_not if each}
    found = []
    for file in Path(folder).iterdir():
        is_export = any(file.glob("location.*", case_sensitive=False))
        is_record = is_export if file.is_dir() else file.suffix.lower() in SUFFIXES
        is_hidden = file.name.startswith((".", "~$")) or file.resolve() in others
        if is_record and not is_hidden and re.search(r"\d", file.name) and fnmatch(file.name, pattern):
            found.append((_date(file.name), file))
    if not found:
        raise InputError(
            f"{folder} has no dated runs. Name each like run_2024-03-15.csv, and check `pattern=`."
        )
    return {file: day for day, file in sorted(found)}


def _record_in(file: Path, reading: dict[str, Any]) -> str:
    """Whether a file holds a level or a ride."""
    if file.is_dir() or file.suffix.lower() == ".zip":
        return "ride"
    errors = []
    for record, read in READERS.items():
        try:
            read(file, **reading)
            return record
        except InputError as error:
            errors.append(f"As a {record}: {error}")
    raise InputError("\n".join(errors))


def _date(name: str) -> date:
    days = set()
    for match in _DATE.finditer(name):
        year, month, day = [*(int(part) for part in match.groups() if part), 1][:3]
        # In 01-02-2024_3 the year is last, and the day could be either of the others.
        if not _DAY_AND_MONTH.search(name[: match.start()]):
            with suppress(ValueError):
                days.add(date(year, month, day))
    if len(days) != 1:
        raise InputError(
            f"The name {name} does not give one date with the year first. Rename it like run_2024-03-15.csv, "
            "or leave it out with `pattern=`."
        )
    return days.pop()
