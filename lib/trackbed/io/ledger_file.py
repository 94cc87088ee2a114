"""Read a line's list of structures and its table of slopes."""

import re
from typing import Unpack

import numpy as np
import pandas as pd

from trackbed.errors import InputError
from trackbed.io import names
from trackbed.io import position as chainage
from trackbed.io.table import Columns, Format, Source, Table
from trackbed.records import Floats, Ledger, in_order
from trackbed.validation import arguments_of, require_known

KIND = r"\b(kind|type|category|class)\b|类型|类别|种类"
NAME = r"\bname\b|名称|[桥隧道]名"
PERHAPS_KIND = r"^(structures?|assets?|object|description|feature|结构物?|构筑物|建筑物|设备)$"
START = r"\b(start|from|begin|beginning|entry|entrance)\b|起|开始|[进入]口"
END = r"\b(end|to|finish|stop|exit)\b|终|止|结束|出口"
CENTRE = r"\b(cent(re|er)|mid(dle|point)?)\b|中心"
LENGTH = r"\b(length|len)\b|[全桥隧道坡总]长|长度"
GRADIENT = r"\b(gradient|grade|slope|incline|i)\b|坡度|坡率"
RADIUS = r"\b(radius|r|rv)\b|半径"
NOT_CHAINAGE = r"date|year|time|elevation|height|level|curve|\bspan|日期|时间|高程|标高|曲线|跨"
OTHER_KINDS = r"culvert|station|embankment|cutting|subgrade|crossing|over|foot|涵|站|路|道岔"
KINDS = {
    "": r"over ?bridge|foot ?bridge|overpass|culvert|跨线桥|天桥|涵",  # these carry no track, or count as subgrade
    "bridge": r"(\b|under|rail)(bridge|viaduct)s?\b|^(b|br|brücke|pont|puente|elevated)$|桥|橋|高架$",
    "tunnel": r"\btunnels?\b|^(t|tu|cut and cover)$|隧|明洞",
}


def read_ledger(
    structures: Source | None,
    gradients: Source | None = None,
    *,
    kind: Columns = None,
    start: Columns = None,
    end: Columns = None,
    slope_start: Columns = None,
    slope_end: Columns = None,
    gradient: Columns = None,
    radius: Columns = None,
    chainage_unit: str | None = None,
    length_unit: str | None = None,
    gradient_unit: str | None = None,
    climbs: str = "up",
    gradients_sheet: str | int | None = None,
    extent_m: tuple[float, float] | None = None,
    **written: Unpack[Format],
) -> Ledger:
    """Read a line's list of structures and its table of slopes.

    A row has a start and an end, or a length with its start, end or centre. Columns are picked by name or by
    number from 1; by default the header decides.

    Parameters
    ----------
    structures : path, DataFrame or None
        The bridges and tunnels. Other kinds are set aside.
    gradients : path or DataFrame, optional
        The slopes.
    kind : str or int, optional
        The column of a structure's kind; or "bridge" or "tunnel", for a list of one kind.
    start, end : str or int, optional
        The columns of a structure's ends.
    slope_start, slope_end : str or int, optional
        The columns of a slope's ends.
    gradient, radius : str or int, optional
        The columns of the gradient, and of the radius of the vertical curve at the slope's end.
    chainage_unit, length_unit : str, optional
        Such as "m" or "km".
    gradient_unit : {"permille", "percent"}, optional
        By default the header's, or per mille if any slope is steeper than 6.
    climbs : {"up", "down"}, default "up"
        Whether a positive gradient climbs up the chainage, or down it, as in a table for the other direction.
    gradients_sheet : str or int, optional
        The sheet of slopes in a workbook.
    extent_m : tuple of float, optional
        The stretch that the ledger speaks for. By default that of its slopes.
    **written
        How the file is written, where that cannot be worked out: `encoding` (such as "cp1251"), `separator`,
        `decimal` ("." or ","), `sheet` (a name, or a number from 1), `lines` (the first and last to read) and
        `missing` (more values that mean "not measured").
        `sheet` and `lines` speak of the structures alone.

    Returns
    -------
    Ledger

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> table = pd.DataFrame({"Type": ["Viaduct"], "From": ["K412+500"], "To": ["K413+481"]})
    >>> tb.read_ledger(table).structures.to_numpy().tolist()
    [['bridge', 412500.0, 413481.0]]
    """
    require_known("read_ledger", written, [*arguments_of(read_ledger), *Format.__annotations__])
    if structures is None and gradients is None:
        raise InputError("A ledger needs a list of structures, a table of slopes, or both.")
    require_known("read_ledger", [climbs], ["up", "down"], "way to climb called")
    done: list[str] = []
    kept, aside, slopes = pd.DataFrame(columns=["kind", "start_m", "end_m"]), pd.DataFrame(), None
    units = chainage_unit, length_unit
    if structures is not None:
        table = Table(structures, f"{KIND}|{NAME}|{PERHAPS_KIND}", **written)
        kept, aside = _structures(table, kind, _Spans(table, start, end, "", *units), done)
    if gradients is not None:
        written = written | {"sheet": gradients_sheet, "lines": None}
        table = Table(gradients, GRADIENT, **written, sheet_argument="gradients_sheet")
        spans = _Spans(table, slope_start, slope_end, "slope_", *units)
        slopes = _slopes(table, gradient, radius, gradient_unit, spans, done)
        if climbs == "down":
            slopes["gradient_permille"] *= -1
            done.append("Turned each gradient over, to climb up the chainage.")
    return Ledger(kept, slopes, extent_m, aside, tuple(done))


class _Spans:
    """The columns that say where each row starts and ends."""

    def __init__(
        self,
        table: Table,
        start: Columns,
        end: Columns,
        prefix: str,
        unit: str | None,
        length_unit: str | None,
    ) -> None:
        self.table, self.unit, self.length_unit = table, unit, length_unit
        self.places: dict[str, list[int]] = {}
        for name, choice, pattern in (("start", start, START), ("end", end, END), ("centre", None, CENTRE)):
            found = [i for i in table.find(pattern, f"{NOT_CHAINAGE}|{RADIUS}") if table.holds_values(i)]
            if name == "start" and not found and table.find(END):
                found = table.find(chainage.POSITION, f"{END}|{CENTRE}")
            if choice is not None:
                self.places[name] = table.chosen(choice, prefix + name, most=2)
            elif found and len(self.places) < 2:
                self.places[name] = chainage.settled(table, found, f"the {name}", prefix + name)
        self.length = table.find(LENGTH, NOT_CHAINAGE)
        if not {"start", "end"} <= set(self.places):
            if not self.places or len(self.length) != 1:
                lacking = "end" if "start" in self.places else "start"
                raise table.unclear([], f"the {lacking}", prefix + lacking)
            self.places = dict([next(iter(self.places.items()))])
        else:
            self.length = []
        self.columns = [*sum(self.places.values(), []), *self.length]

    def read(self, rows: np.ndarray, done: list[str]) -> tuple[Floats, Floats]:
        """The start and the end of every row, in metres. Only `rows` must be readable."""
        table = self.table
        read = {
            name: chainage.read(table, found, self.unit, "chainage_unit", rows)
            for name, found in self.places.items()
        }
        known = all(each for _, each in read.values())
        if not self.length:
            (start, start_known), (end, end_known) = read.values()
            if start_known != end_known:  # one header may state the unit for both
                stated = self.places["start" if start_known else "end"]
                size = names.LENGTH_UNITS[names.unit(table.header[stated[0]]) or "m"]
                start, end = (start, end * size) if start_known else (start * size, end)
            size = self._size(
                (end - start)[rows], start[rows], start_known or end_known, self.unit, "chainage_unit", done
            )
            return (start * size).round(6), (end * size).round(6)
        unit = table.unit(self.length[0], names.LENGTH_UNITS, self.length_unit, "length_unit")
        length = table.numbers(self.length[0], rows=rows) * names.LENGTH_UNITS.get(unit, 1)
        length *= self._size(length[rows], length[rows], bool(unit), self.length_unit, "length_unit", done)
        ((name, (place, _)),) = read.items()
        if not known and not np.nanmax(np.abs(place), initial=0) > 10_000:
            raise table.error(
                f"{table.label(*self.places[name])} could be metres or kilometres. Give `chainage_unit=`."
            )
        start = place - length * {"start": 0, "centre": 0.5, "end": 1}[name]
        return start.round(6), (start + length).round(6)

    def _size(
        self, lengths: Floats, places: Floats, known: bool, given: str | None, argument: str, done: list[str]
    ) -> float:
        """Metres in one unit of the lengths: a bridge, a tunnel or a slope is never 2 m long, nor 200 km."""
        lengths = np.abs(lengths[np.abs(lengths) > 0])
        if given or not len(lengths):
            return 1
        usual = np.median(lengths)
        in_metres = usual >= 3 and (known or lengths.max() > 200 or np.nanmax(np.abs(places)) > 10_000)
        if not (in_metres and usual < 200e3) and (known or usual >= 8):
            raise self.table.error(
                f"by {self.table.label(*self.columns)}, a usual row is {usual:,.4g} "
                f"{'m' if known else 'm or km'} long. Give `{argument}=`, or `decimal=` if a mark stands for "
                "thousands."
            )
        if not known:
            done.append(
                f"No unit is stated; lengths of about {usual:.3g} fit only {'metres' if in_metres else 'km'}."
            )
        return 1 if in_metres else 1000


def _structures(
    table: Table, kind: Columns, spans: _Spans, done: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    named = table.find(NAME, "line|线")[:1]
    if kind in ("bridge", "tunnel"):
        column = []
    else:
        found = table.find(KIND) or table.find(PERHAPS_KIND) or named
        if len(found) > 1 or found == named:  # only a column that speaks of bridges or tunnels will do
            found = [i for i in found if any(map(_kind, table.sample[i]))]
        column = [table.pick(kind, found, "the kind (or say bridge or tunnel)", "kind")]
    table.load(column + named + spans.columns)
    labels = table.text(column[0]) if column else [str(kind)] * len(table.lines)
    for at, label in enumerate(labels):
        if label in ("", "None"):
            raise table.error(f"{table.label(*column)} gives no kind. Fill it in, or give `kind=`.", at)
    kinds = np.array([_kind(label) for label in labels], dtype=str)
    taken = kinds != ""
    if labels and not taken.any() and not any(re.search(OTHER_KINDS, names.plain(each)) for each in labels):
        raise table.error(
            f"no row of {table.label(*column)} is a bridge or a tunnel; the first is {labels[0][:40]!r}. Write "
            "those words, or give `kind=`, or `encoding=` if the text is garbled."
        )
    done += [
        f"{table.name}: read {len(labels):,} structures from {table.label(*column, *spans.columns)}.",
        *table.history,
    ]
    start, end = spans.read(taken, done)
    rows = pd.DataFrame(
        {"kind": np.where(taken, kinds, labels), "start_m": start, "end_m": end},
        index=pd.Index(table.lines, name=table.row_word),
    )
    if named:
        rows["name"] = table.text(named[0])
    if (turned := taken & (start > end)).any():
        rows.loc[turned, ["start_m", "end_m"]] = np.c_[end, start][turned]
        done.append(f"Turned round {turned.sum()} structures that end before they start.")
    aside = rows[~taken]
    if len(aside):
        counts = ", ".join(
            f"{count} {label[:40]!r}" for label, count in aside["kind"].value_counts()[:10].items()
        )
        done.append(f"Set aside what is neither bridge nor tunnel: {counts}.")
    return _checked(table, rows[taken], ["kind"], done), aside


def _kind(label: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", names.plain(label)))
    found = [(m.end(), kind) for kind, pattern in KINDS.items() for m in re.finditer(pattern, words)]
    if any(not kind for _, kind in found) or re.search(r"\b(station|portal|approach)$|站$|路基$", words):
        return ""
    return max(found)[1] if found else ""  # the last word tells: Tunnel Road Bridge is a bridge


def _slopes(
    table: Table, gradient: Columns, radius: Columns, given: str | None, spans: _Spans, done: list[str]
) -> pd.DataFrame:
    found = table.find(GRADIENT, f"{START}|{END}|{LENGTH}|{RADIUS}|{NAME}|\\b(no|id|number|change)\\b|差")
    steepness = table.pick(gradient, found, "the gradient", "gradient")
    found = table.find(RADIUS, "horizontal|平曲线")
    curve = table.pick(radius, found, "the radius of the vertical curve", "radius")
    table.load([steepness, curve, *spans.columns])
    if not len(table.lines):
        raise table.error("there are no slopes. Check the export, or leave the table out.")
    done += [
        f"{table.name}: read {len(table.lines):,} slopes from {table.label(*spans.columns, steepness, curve)}.",
        *table.history,
    ]
    start, end = spans.read(np.ones(len(table.lines), bool), done)
    values = table.numbers(steepness)
    unit = table.unit(steepness, names.GRADIENT_UNITS, given, "gradient_unit")
    if not unit:
        if 0 < (steepest := np.nanmax(np.abs(values), initial=0)) <= 6:
            raise table.error(
                f"{table.label(steepness)} states no unit, and its steepest value is {steepest:g}. Give "
                "`gradient_unit=permille` or `gradient_unit=percent`."
            )
        done.append("No unit is stated for the gradient; its values fit only per mille.")
    size = names.LENGTH_UNITS[table.unit(curve, names.LENGTH_UNITS, None, "radius") or "m"]
    radii = np.abs(table.numbers(curve)) * size
    if len(radii) > 1 and np.isnan(radii).all():
        raise table.error(
            f"{table.label(curve)} has no values. Fill it in (0 is no curve), or give `radius=`."
        )
    for at in np.flatnonzero((radii > 0) & (radii < 200))[:1]:
        raise table.error(
            f"{table.label(curve)} gives a radius of {radii[at]:g} m. State its unit in the header, or give "
            "`decimal=` if a mark stands for thousands.",
            int(at),
        )
    rows = pd.DataFrame(
        {
            "start_m": start,
            "end_m": end,
            "gradient_permille": (values * names.GRADIENT_UNITS.get(unit, 1)).round(9),
            "radius_m": np.where(radii > 0, radii, np.nan),
        },
        index=pd.Index(table.lines, name=table.row_word),
    )
    if (start > end).all():  # written against the chainage: each curve now ends the slope below it
        rows = rows.drop_duplicates().sort_values("start_m")
        rows[["start_m", "end_m"]] = rows[["end_m", "start_m"]].to_numpy()
        rows = rows.assign(gradient_permille=-rows["gradient_permille"], radius_m=rows["radius_m"].shift(-1))
        done.append("Turned round slopes that run against the chainage, and so the sign of each gradient.")
    return _checked(table, rows, ["gradient_permille", "radius_m"], done)


def _checked(table: Table, rows: pd.DataFrame, columns: list[str], done: list[str]) -> pd.DataFrame:
    ordered = in_order(rows, table.name, columns)
    if len(ordered) < len(rows):
        done.append(f"Left out {len(rows) - len(ordered)} rows that repeat others exactly.")
    return ordered
