"""The readers' arguments as command-line options. Nothing heavy is imported until a file is read."""

import re
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from trackbed.errors import InputError

if TYPE_CHECKING:
    from trackbed.records import Ledger

Options = dict[str, dict[str, Any]]


def _column(holds: str) -> dict[str, Any]:
    return {"metavar": "COLUMN", "help": f"the column, by name or number from 1, of {holds}"}


def _unit(choices: str) -> dict[str, Any]:
    return {"metavar": "UNIT", "help": choices}


LAYOUT: Options = {
    "encoding": {"help": "such as cp1251"},
    "separator": {"help": "one character, tab or space"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark: . or ,"},
    "sheet": {"help": "a workbook's sheet, by name or number from 1"},
    "lines": {"nargs": 2, "type": int, "metavar": ("FIRST", "LAST"), "help": "read only these lines"},
    "missing": {"nargs": "+", "metavar": "VALUE", "help": "more values that mean not measured"},
}
POSITION_OPTIONS: Options = {
    "position": _column("the position; km and metres as 1,2"),
    "position_unit": _unit("m, km, ft, yd, mile, mile+ft, mile+chain"),
}
OPTIONS: dict[str, Options] = {
    "level": POSITION_OPTIONS | {
        "level": _column("the level; two rails, or D1 to D3, as 3,4,5"),
        "positive": {"choices": ["up", "down"], "help": "the way that a positive level points"},
        "chord_m": {"type": float, "metavar": "M", "help": "the length of the chord, for a mid-chord record"},
        "level_unit": _unit("mm, cm, m, inch"),
        "spacing_m": {"type": float, "metavar": "M", "help": "the spacing of a file with no positions"},
        "start_m": {"type": float, "metavar": "M", "help": "its first position"},
    } | LAYOUT,
    "ride": POSITION_OPTIONS | {
        "acceleration": _column("the vertical acceleration"),
        "acceleration_unit": _unit("m/s2, g"),
        "positive": {"choices": ["up", "down"], "help": "the way that the accelerometer points"},
        "time": _column("the time"),
        "time_unit": _unit("s, ms"),
        "speed": _column("the speed"),
        "speed_unit": _unit("m/s, km/h"),
        "rate_hz": {"type": float, "metavar": "HZ", "help": "the rows in a second, for a file with no times"},
        "speed_m_s": {"type": float, "metavar": "V", "help": "a constant speed"},
    } | LAYOUT,
    "ledger": {
        "kind": _column("the kind of structure; or bridge or tunnel, for every row"),
        "start": _column("a structure's start"),
        "end": _column("a structure's end"),
        "slope_start": _column("a slope's start"),
        "slope_end": _column("a slope's end"),
        "gradient": _column("the gradient"),
        "direction": _column("rising or falling, for gradients with no sign"),
        "radius": _column("the radius of the curve at a slope's end"),
        "chainage_unit": _unit("m, km, ft, yd, mile, mile+ft, mile+chain"),
        "length_unit": _unit("m, km"),
        "gradient_unit": _unit("permille, percent, 1:n, fraction"),
        "radius_unit": _unit("m, km, ft"),
        "climbs": {"choices": ["up", "down"], "help": "the way along the chainage that a positive gradient climbs"},
        "gradients_sheet": {"metavar": "SHEET", "help": "the sheet of slopes"},
        "extent_m": {"nargs": 2, "type": float, "metavar": ("START", "END"), "help": "what the ledger covers"},
    } | {f"ledger_{name}": option for name, option in LAYOUT.items()},
}  # fmt: skip


def add(parser: ArgumentParser, record: str) -> None:
    """Give a command the options for reading a "level", a "ride" or a "ledger"."""
    group = parser.add_argument_group(f"reading the {record}")
    if record == "ledger":
        group.add_argument("--structures", metavar="FILE", help="the list of bridges and tunnels")
        group.add_argument("--gradients", metavar="FILE", help="the table of slopes")
    for name, option in OPTIONS[record].items():
        group.add_argument(f"--{name.replace('_', '-')}", **option)


def given(arguments: Namespace, record: str) -> dict[str, Any]:
    """The keyword arguments for that record's reader."""
    values = {name.removeprefix("ledger_"): getattr(arguments, name) for name in OPTIONS[record]}
    return {name: value for name, value in values.items() if value is not None}


def given_ledger(arguments: Namespace) -> "Ledger | None":
    """The ledger that a command was given, if any."""
    from trackbed.io.ledger_file import read_ledger

    if not (arguments.structures or arguments.gradients):
        return None
    try:
        return read_ledger(arguments.structures, arguments.gradients, **given(arguments, "ledger"))
    except InputError as error:
        raise InputError(re.sub(f"`({'|'.join(LAYOUT)})=", r"`ledger_\1=", str(error))) from None


def as_options(message: str) -> str:
    """A message with each `name=value` of a reader spelt as a command takes it: `--name value`."""

    def spelt(match: re.Match[str]) -> str:
        value = re.sub(r"^\((\d+), (\d+)\)$", r"\1 \2", match[2]).removesuffix("True")
        return f"`--{match[1].replace('_', '-')} {value}".rstrip() + "`"

    return re.sub(r"`([a-z_]+)=([^`]*)`", spelt, message)
