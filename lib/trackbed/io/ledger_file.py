"""Read a line's list of structures and its table of slopes."""

import re
from typing import Unpack

import pandas as pd

from trackbed.errors import InputError
from trackbed.io import names, slopes, spans
from trackbed.io.table import Columns, Format, Source, Table, label, named
from trackbed.records import Ledger, in_order
from trackbed.validation import arguments_of, require_known

KIND = r"\b(kind|type|category|class)\b|类型|类别|种类"
NAME = r"\bname\b|名称|[桥隧道]名"
PERHAPS_KIND = r"^(structures?|assets?|object|description|feature|结构物?|构筑物|建筑物|设备)$"
OTHER_KINDS = r"culvert|station|embankment|cutting|subgrade|crossing|over|foot|涵|站|路|道岔"
KINDS = {
    "": r"over ?bridge|foot ?bridge|overpass|culvert|跨线桥|天桥|涵",  # these carry no track, or count as subgrade
    "bridge": r"(\b|under|rail)(bridge|viaduct)s?\b|^(b|br|brücke|pont|puente|elevated)$|桥|橋|高架$",
    "tunnel": r"\btunnels?\b|^(t|tu|cut and cover)$|隧|明洞",
}
LONGEST_STRUCTURE_M = 200e3  # the Danyang-Kunshan bridge has 165 km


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
    direction: Columns = None,
    radius: Columns = None,
    chainage_unit: str | None = None,
    length_unit: str | None = None,
    gradient_unit: str | None = None,
    radius_unit: str | None = None,
    climbs: str | None = None,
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
    gradient, direction : str or int, optional
        The column of the gradient; and that which says "rising" or "falling", if the gradient has no sign.
    radius : str or int, optional
        The column of the radius of the vertical curve at the slope's end. A table need not have one.
    chainage_unit, length_unit, radius_unit : str, optional
        Such as "m", "km" or "ft"; for a chainage, also "mile+ft" or "mile+chain".
    gradient_unit : {"permille", "percent", "1:n", "fraction"}, optional
        By default that of the cells or the header, or per mille if the steepest slope is between 6 and 40.
    climbs : {"up", "down"}, optional
        Whether a positive gradient climbs up the chainage, or down it, as in a table for the other direction.
        By default the header's, or else up.
    gradients_sheet : str or int, optional
        The sheet of slopes in a workbook.
    extent_m : tuple of float, optional
        The stretch that the ledger speaks for. By default that of its slopes.
    **written
        How the file is written, where that cannot be worked out: `encoding` (such as "cp1251"), `separator`,
        `decimal` ("." or ","), `sheet` (a name, or a number from 1), `lines` (the first and last to read) and
        `missing` (more values that mean "not measured"). `sheet` and `lines` speak of the structures alone.

    Returns
    -------
    Ledger
        Its `history` lists every assumption, and every row that was not kept.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> table = pd.DataFrame({"Type": ["Viaduct"], "From": ["K412+500"], "To": ["K413+481"]})
    >>> tb.read_ledger(table).structures.to_numpy().tolist()
    [['bridge', 412500.0, 413481.0]]
    """
    require_known("read_ledger", written, [*arguments_of(read_ledger), *Format.__annotations__])
    given = locals() | written
    if structures is None and gradients is None:
        raise InputError("A ledger needs a list of structures, a table of slopes, or both.")
    kept, aside, profile, history = pd.DataFrame(), pd.DataFrame(), None, []
    if structures is not None:
        table = Table(structures, f"{KIND}|{NAME}|{PERHAPS_KIND}", given)
        kept, aside = _structures(table)
        history += table.history
    if gradients is not None:
        table = Table(gradients, slopes.GRADIENT, given | {"lines": None}, "gradients_sheet")
        profile = slopes.read(table)
        history += table.history
    return Ledger(kept, profile, extent_m, aside, tuple(history))


def _structures(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The bridges and tunnels, and the rows that are neither."""
    places, name, column = spans.find(table, ""), named(table.columns, NAME, "line|线")[:1], []
    if table.given["kind"] not in ("bridge", "tunnel"):
        found = named(table.columns, KIND) or named(table.columns, PERHAPS_KIND) or name
        if len(found) > 1 or found == name:  # only a column that speaks of bridges or tunnels will do
            found = [each for each in found if any(map(_kind, each.text))]
        column = [table.one(table.chosen("kind") or found, "the kind (or say bridge or tunnel)", "kind")]
    table.load({"kind": column, "name": name} | places, least_rows=0)
    labels = table.text(column[0]) if column else pd.Series(table.given["kind"], table.lines)
    for each in column:
        table.refuse(each, labels.str.match("#|$"), "which is no kind. Fill it in, or give `kind=`.")
    kinds = labels.map(_kind)
    taken = (kinds != "").to_numpy()
    if len(labels) and not taken.any() and not labels.map(names.plain).str.contains(OTHER_KINDS).all():
        raise table.error(
            f"no row of {label(column)} is a bridge or a tunnel: they say {', '.join(labels.unique()[:5]):.80}. "
            "Write those words, or give `kind=`, or `encoding=` if the text is garbled."
        )
    table.excused = table.lines[~taken]
    rows = spans.read(table, places, "")
    rows.insert(0, "kind", kinds.where(taken, labels))
    if name:
        rows["name"] = table.text(name[0]).str.normalize("NFC").str.replace("\xa0", " ")
    too_long = taken & (abs(rows["end_m"] - rows["start_m"]) > LONGEST_STRUCTURE_M)
    table.refuse([*places.values()][1][0], too_long, "but no structure is that long. Correct it.")
    turned = taken & (rows["start_m"] > rows["end_m"])
    rows.loc[turned, ["start_m", "end_m"]] = rows.loc[turned, ["end_m", "start_m"]].to_numpy(copy=True)
    table.note("Turned round what ends before it starts", table.lines[turned])
    table.note("Left out exact repeats", table.lines[taken & rows.duplicated(["kind", "start_m", "end_m"])])
    for other, each in rows[~taken].groupby("kind", sort=False):
        table.note(f"Set aside {str(other)[:40]!r}, which is neither bridge nor tunnel", each.index)
    return in_order(rows[taken], table.name, ["kind"]), rows[~taken]


def _kind(text: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", names.plain(text)))
    found = [(m.end(), kind) for kind, pattern in KINDS.items() for m in re.finditer(pattern, words)]
    if any(not kind for _, kind in found) or re.search(r"\b(station|portal|approach)$|站$|路基$", words):
        return ""
    return max(found)[1] if found else ""  # the last word tells: Tunnel Road Bridge is a bridge
