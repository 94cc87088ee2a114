"""The arguments that an error asks for, as a reader types them: `level=3, positive=down`."""

import ast
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import trackbed as tb
from trackbed.validation import arguments_of, require_known

LEDGER_PREFIX = "ledger_"  # as in the commands: `sheet=` is the record's, and `ledger_sheet=` the ledger's
_BETWEEN_ARGUMENTS = re.compile(r"[,\s]\s*(?=[a-z_]+\s*=)")


class Arguments(NamedTuple):
    """Keyword arguments, sorted by what takes them."""

    record: dict[str, Any]
    ledger: dict[str, Any]
    method: dict[str, Any]


def sort_arguments(text: str, method: Callable[..., Any]) -> Arguments:
    """Give each argument in `text` to `read_ledger`, to `method`, or else to the record's reader."""
    arguments = Arguments({}, {}, {})
    for piece in filter(None, _BETWEEN_ARGUMENTS.split(text.replace("`", "").strip())):
        name, _, written = (part.strip() for part in piece.partition("="))
        if not name.isidentifier() or not written:
            raise tb.InputError(f"Write each argument with its value, like level=3, and not as {piece}")
        value = _vehicle(as_value(written)) if name == "vehicle" else as_value(written)
        if name.startswith(LEDGER_PREFIX) or name in arguments_of(tb.read_ledger):
            arguments.ledger[name.removeprefix(LEDGER_PREFIX)] = value
        elif name in arguments_of(method)[1:]:  # the first is the record itself; `level=` is a column
            arguments.method[name] = value
        else:
            arguments.record[name] = value
    return arguments


def as_value(text: str) -> Any:
    """A value as Python would read it. Anything else is text, and needs no quotes."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except ValueError, SyntaxError:
        return text


def about_the_ledger(message: str) -> str:
    """A message of `read_ledger`, with each argument spelt so that it would reach the ledger."""
    own = "|".join(arguments_of(tb.read_ledger))
    return re.sub(rf"`(?!(?:{own})=)(\w+=)", rf"`{LEDGER_PREFIX}\1", message)


def _vehicle(value: Any) -> tb.Vehicle:
    if value in ("high_speed", "Vehicle.high_speed()"):
        return tb.Vehicle.high_speed()
    if not isinstance(value, dict):
        raise tb.InputError(
            'Give `vehicle=high_speed`, or changes such as `vehicle={"empty_body_kg": 24000}`.'
        )
    require_known("A vehicle", value, vars(tb.Vehicle()), "parameter")
    return tb.Vehicle(**value)
