"""The unit and the sign of a column. What its header says is understood or refused; what is assumed is noted.

Each `argument` is the name of the reader's argument that overrules the header.
"""

import re

from trackbed.io import names
from trackbed.io.table import Column, Table, label, named
from trackbed.records import Floats
from trackbed.validation import require_known

type Units = dict[str, float]

# Inches and feet are too like millimetres and metres to be told by their values.
NOT_METRIC = r"(?<![a-z])(inch(es)?|ft|feet|footage|yds?|yards|miles|mile ?post|chains)(?![a-z])|[(\[]in[)\]]"
# Titles that speak for the columns below them: of a unit, of a scale, and of a sign.
LEGEND = r"unit|单位|scale|\b(values?|levels?|all|are) in\b"
SCALED = r"scal(e|ing) factor|scaled|(multipl|divid)\w+ by"
SIGNED = r"positive|negative|\bsign\b|inverted|为[正负]"


def unit_of(table: Table, column: Column, units: Units, argument: str, understood: str = "(?!)") -> str:
    """The unit that the user gave, or else the cells or the header; "" if nothing states one."""
    given, way_out = table.given.get(argument), f"Give `{argument}=` as one of {', '.join(units)}."
    doubts = [names.unexplained(column.name, understood), *_titles(table, SCALED)]
    if not given and (text := next(filter(None, doubts), "")):
        raise table.error(f"{text[:60]!r} may give {column} a unit or a scale that is not known. {way_out}")
    unit = names.unit(f"({given})") if given else column.unit
    if (given or unit) and unit not in units:
        raise table.error(f"{column} cannot be in {given or unit}. Choose another column. {way_out}")
    if units.get(unit, 1) != 1:
        table.history.append(f"Converted {column} from {unit}.")
    return unit


def measured(table: Table, column: Column, units: Units, argument: str) -> tuple[Floats, str]:
    """A loaded column's values in the first of `units`, and its unit. With none stated they are as written."""
    unit, values = unit_of(table, column, units, argument), table.numbers(column)
    values *= units.get(unit, 1)  # in place, since a long record's column takes 70 MB
    return values, unit


def assume(table: Table, columns: list[Column], fits: list[str], units: Units, argument: str) -> float:
    """The size of the only unit that `fits` the values of columns which state none, if nothing speaks against it."""
    texts = [*table.titles, *(column.name for column in table.columns)]
    against = [each for each in texts if "m" in units and re.search(NOT_METRIC, names.plain(each))]
    legends = [*_titles(table, LEGEND), *(cell for c in named(table.columns, "^units?$") for cell in c.text)]
    against += [each for each in legends if names.unit(each) in units.keys() - {"mm", *fits}]
    unstated = f"unit is stated for {label(columns)}"
    if len(fits) != 1 or against:
        cause = f"the file also says {against[0][:60]!r}" if against else "the values do not settle it"
        raise table.error(f"no {unstated}, and {cause}. Give `{argument}=` as one of {', '.join(units)}.")
    table.history.append(f"No {unstated}; took it as {fits[0]}.")
    return units[fits[0]]


def stated_way(table: Table, column: Column, argument: str) -> str:
    """The way that a positive value points, by the user, the header or a title: "up", "down", or "" if none says."""
    titles = " ; ".join(_titles(table, SIGNED))
    ways = names.positive_ways(column.name) or names.positive_ways(titles)
    if given := table.given.get(argument):
        require_known(f"`{argument}=`", ways := {given}, ["up", "down"], "way called")
    speaks_of_sign = titles or re.search(names.SIGN, names.plain(column.name).replace("_", " "))
    if len(ways) > 1 or (speaks_of_sign and not ways):
        raise table.error(f"the sign of {column} is in doubt. Give `{argument}=up` or `{argument}=down`.")
    if ways != {"up"}:
        table.history.append(f"Turned {column} over." if ways else f"Took {column} as positive up.")
    return "".join(ways)


def _titles(table: Table, pattern: str) -> list[str]:
    return [each for each in table.titles if re.search(pattern, each.lower())]
