"""A reader's findings as HTML, and as files to take away. A user's text only ever shows as text."""

import tempfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

import pandas as pd
from IPython.display import display

import trackbed as tb
from support import tables
from support.own_files import SAMPLE_FOLDER, Findings
from trackbed.io.output import write_csv
from trackbed.notebooks.home import write_whole
from trackbed.records import chainage
from trackbed.results import html_block

LISTED_PLACES = 15  # about a screenful; the download has them all
LISTED_COLUMNS = [
    "site", "chainage", "type", "shape", "trend", "size_mm", "size_lower_mm", "size_upper_mm", "depth_mm",
    "lower_mm", "upper_mm", "change_mm", "amplitude_mm", "rate_mm_per_year", "over_limit", "reaches_limit_on",
    "score", "name", "latitude", "longitude",
]  # fmt: skip
COORDINATE_DECIMALS = {"latitude": 5, "longitude": 5}  # about a metre
_SCORE = "Score is the strength of the evidence, and above about 5 it is strong."
TERMS = {
    "deformations": "Size is how far the ground has moved, positive up, with a 90 % interval. Amplitude is the "
    f"peak of the low-passed level. {_SCORE}",
    "sites": "Change is how far the ground has moved since the first run or the last repair, positive up. "
    "Amplitude is the peak of the low-passed level; the rate and the limit are the amplitude's.",
    "dips": f"Depth is positive down, with a 90 % interval. {_SCORE}",
}


def downloads(findings: Findings) -> dict[str, bytes]:
    """Each file's name and content."""
    files, every = {}, findings.tables | {"unjudged": findings.result.unjudged}
    if findings.ledger is not None and len(findings.ledger.set_aside):
        every["set_aside"] = findings.ledger.set_aside
    with tempfile.TemporaryDirectory() as scratch:
        for name, table in every.items():
            path = Path(scratch, f"{name}.csv")
            write_csv(_with_chainage(table), path)
            files[path.name] = path.read_bytes()
    if findings.geojson:
        files["sites.geojson"] = findings.geojson.encode()
    return files


def save(findings: Findings, folder: Path) -> None:
    """Write the downloads in a new or empty folder, so that nothing is replaced and no two runs mix."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise tb.InputError(f"{folder} is not an empty folder. Name a new one as `out`.")
    write_whole({folder / name: content for name, content in downloads(findings).items()})


def show(findings: Findings) -> None:
    """Display the findings in a cell."""
    display({"text/html": as_html(findings), "text/plain": "\n".join(_sentences(findings))}, raw=True)


def as_html(findings: Findings) -> str:
    """What was found, the worst places, links that download, and what was assumed in reading."""
    heading, *sentences = map(escape, _sentences(findings))
    links = [
        f'<a download="{name}" style="text-decoration: underline" '
        f'href="data:application/octet-stream;base64,{b64encode(content).decode()}">{name}</a>'
        for name, content in downloads(findings).items()
    ]
    parts = [
        f"<p><strong>{heading}</strong><br>{'<br>'.join(sentences)}</p>",
        _places(*next(iter(findings.tables.items()))),
        f"<p><strong>Download:</strong> {', '.join(links)}</p>",
        "<p><strong>What was read, and what was assumed</strong></p>",
    ]
    for record in findings.records if findings.ledger is None else [*findings.records, findings.ledger]:
        headline, *steps = map(escape, record.summary())
        parts.append(f"<p>{headline}</p><ul>{''.join(f'<li>{step}</li>' for step in steps)}</ul>")
    return html_block("".join(parts))


@contextmanager
def plain_errors() -> Iterator[None]:
    """An `InputError` still fails the cell, and so a run by papermill, but shows only its message."""
    try:
        yield
    except tb.InputError as error:
        message = str(error)
        error._render_traceback_ = lambda: [message]  # type: ignore[attr-defined]  # IPython's hook
        raise


def _sentences(findings: Findings) -> list[str]:
    heading = findings.source.as_posix()
    if findings.source.resolve().is_relative_to(SAMPLE_FOLDER):
        heading = f"{findings.source.name}, a simulated sample"
    ledger = ["No ledger was given."] if findings.ledger is None else []
    # The level's history has a list of its own.
    summary = [line for line in findings.result.summary() if not line.startswith("The level:")]
    return [heading, *summary, *ledger, *findings.notes]


def _with_chainage(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(chainage=table["centre_m"].map(chainage)) if "centre_m" in table else table


def _places(kind: str, table: pd.DataFrame) -> str:
    if table.empty:
        return "<p>No place was found in the stretches that could be judged.</p>"
    listed = _with_chainage(table.head(LISTED_PLACES)).filter(LISTED_COLUMNS).dropna(axis=1, how="all")
    listed = listed.round(dict.fromkeys(listed.select_dtypes("floating"), 1) | COORDINATE_DECIMALS)
    listed = listed.assign(**{name: listed[name].dt.date for name in listed.select_dtypes("datetime")})
    more = f"<p>The download has all {len(table):,} places.</p>" if len(table) > LISTED_PLACES else ""
    html = tables.readable(listed).to_html(index=False, border=0)
    return f"{html}<p><small>{TERMS[kind]}</small></p>{more}"
