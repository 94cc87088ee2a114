"""What the text of a cell means: a number, a chainage or a clock time. NaN stands for any other text."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trackbed.io import names
from trackbed.records import Floats

type Cell = float | str  # a workbook's numbers are never text

MISSING = r"(?i)^(|[-+]?(nan|inf|infinity|∞|1\.#\w+)|n\.?/?a\.?|<na>|nat|null|none|nil|missing|#.*|[-–—*?/.]+|无效?)$"

_CHAINAGE = (  # K412+900.25, DK413, 412+0900 or 412,9 + 0; a bare 413 fits too, but is only a number
    r"(?i)^(?P<prefix>(?:[^\d+-]*\d?[^\d+-]*k[mp]?\.?|mp\.?)?) *(?P<sign>-?)(?P<whole>\d+(?:[.,]\d+)?)"
    r"(?: *\+ *(?P<rest>\d+(?:[.,]\d*)?))?(?: *m)?$"
)
_MILEAGE = (  # 120m 10ch, 120 mi 220 yd or MP 12+2640 ft; the rest may be left out
    r"(?i)^(?:mp\.? *)?(?P<sign>-?)(?P<miles>\d+) *(?:m|mi|miles?|[+ ])[ .,+]*"
    r"(?:(?P<rest>\d+(?:\.\d+)?) *(?P<unit>[cyf'])(?:h|hs|hains?|ds?|ards?|t|eet)?\.?)?$"
)
_CLOCK = (
    r"(?i)(?:^|[ T])(?:(?P<hours>\d+):)?(?P<minutes>\d\d?):(?P<seconds>\d\d?(?:[.,:]\d+)?) *(?P<half>[ap]m)?"
)
_ANY_NUMBER = re.compile(
    rf"[-+(]? ?(?:\d+(?:[., ']\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?[-)]? *(?P<unit>{names.ANY_UNIT})?"
)
_ANY_TIME = r"nan|([\d/.-]+[ t]|\d+ days?,? )?\d+:[\d:.,]+ ?([ap]m|z|utc|[-+][\d:]+)?"


def is_number(cell: object) -> bool:
    """Whether a cell of a workbook or a DataFrame is typed as a number."""
    return isinstance(cell, float | int | np.number) and not isinstance(cell, bool)


def is_value(cell: Cell) -> bool:
    """Whether a cell holds a number, a chainage or a time, in any convention."""
    if not isinstance(cell, str) or cell.lower() == "1 in":  # which heads a column of gradients
        return not isinstance(cell, str)
    text = names.plain(cell)
    return any(re.fullmatch(form, text) for form in (_ANY_NUMBER, _CHAINAGE, _MILEAGE, _ANY_TIME))


def is_chainage(cell: str) -> bool:
    """Whether a cell is written like K412+900.25, DK412+900 or 412,9 + 0."""
    match = re.match(_CHAINAGE, names.plain(cell))
    return bool(match and (match["prefix"] or match["rest"]))


def is_mileage(cell: str) -> bool:
    """Whether a cell is written in miles with chains, yards or feet."""
    match = re.match(_MILEAGE, names.plain(cell))
    return bool(match and match["unit"])


def is_clock(cell: str) -> bool:
    """Whether a cell is a time of day."""
    return ":" in cell and is_value(cell)


def unit_beside(cells: Iterable[str]) -> str:
    """The first unit that is typed beside a number, or ""."""
    matches = (_ANY_NUMBER.fullmatch(names.plain(cell)) for cell in cells)
    return next((match["unit"] for match in matches if match and match["unit"]), "")


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark that most cells prove, or "". 1,234 and 1.234 prove nothing."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        match = re.fullmatch(r"[-+(]?([\d ']*[.,][\d.,]+)[^+:\d]*(e[-+]?\d+)?", names.plain(cell))
        if match and is_value(cell) and not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", body := match[1]):
            last = re.findall("[.,]", body)[-1]
            votes[last if body.count(last) == 1 else ".,".replace(last, "")] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def are_plain(cells: list[str]) -> bool:
    """Whether these are bare numbers whose point can only be a decimal mark."""
    return all(re.fullmatch(r"[-+\d.eE]+", cell) for cell in cells) and decimal_mark(cells) == "."


def numbers(text: pa.Array, decimal: str = ".", unit: str = "") -> Floats:
    """Numbers with this decimal mark, any thousands mark, any way of writing minus, and perhaps this unit."""
    with suppress(pa.ArrowInvalid):
        if decimal == ".":
            return _cast(text)
        if not pc.any(pc.match_substring(text, ".")).as_py():
            return _cast(pc.replace_substring(text, ",", "."))
    thousands = f"[{'.,'.replace(decimal, '')} ']"
    whole = rf"[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+|\d+"
    digits = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    number = rf"(?P<open>[-+(]?) ?(?P<body>{digits})(?P<close>[-)]?)"
    part = _parts(text, f"(?i)^{number} *(?:{re.escape(unit)})?$")
    body = pc.replace_substring(pc.replace_substring_regex(part["body"], thousands, ""), ",", ".")
    signs = pc.binary_join_element_wise(part["open"], part["close"], "")
    return _cast(body) * np.select([_among(signs, "", "+"), _among(signs, "-", "()")], [1, -1], np.nan)


def chainages(large: str, small: str, text: pa.Array) -> Floats:
    """A `large` unit plus a `small` one, such as "km" and "m", in metres."""
    part, size = _parts(text, _CHAINAGE), names.LENGTH_UNITS
    whole, rest = (_cast(pc.replace_substring(part[name], ",", ".")) for name in ("whole", "rest"))
    rest = np.where(_among(part["prefix"], ""), rest, np.nan_to_num(rest))  # K413 is one, 413 is not
    return np.where(_among(part["sign"], "-"), -1, 1) * (size[large] * whole + size[small] * rest)


def mileages(text: pa.Array) -> Floats:
    """Miles with chains, yards or feet, in metres."""
    part, size = _parts(text, _MILEAGE), names.LENGTH_UNITS
    in_chains, in_yards = _among(part["unit"], "c", "C"), _among(part["unit"], "y", "Y")
    rest_m = np.select([in_chains, in_yards], [size["chain"], size["yd"]], size["ft"])
    metres = size["mile"] * _cast(part["miles"]) + rest_m * np.nan_to_num(_cast(part["rest"]))
    return np.where(_among(part["sign"], "-"), -metres, metres)


def clock_times(text: pa.Array) -> Floats:
    """Seconds since midnight. A date beside the time is left unread, so its order does not matter."""
    part = _parts(text, _CLOCK)
    hours, half = np.nan_to_num(_cast(part["hours"])), pc.utf8_lower(part["half"])
    hours = np.where(_among(half, ""), hours, hours % 12 + 12 * _among(half, "pm"))
    seconds = _cast(pc.replace_substring_regex(part["seconds"], "[,:]", "."))
    return 3600 * hours + 60 * _cast(part["minutes"]) + seconds


def _parts(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), "[−–]", "-")
    found = pc.extract_regex(text, pattern)
    return {field.name: values for field, values in zip(found.type, found.flatten(), strict=True)}


def _cast(text: pa.Array) -> Floats:
    empty = pc.equal(text, "")
    text = pc.if_else(empty, None, text) if pc.any(empty).as_py() else text
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _among(text: pa.Array, *choices: str) -> np.ndarray:
    return pc.is_in(text, pa.array(choices)).to_numpy(zero_copy_only=False)
