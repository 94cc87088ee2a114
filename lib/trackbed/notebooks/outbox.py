"""How a chapter hands in its work to the runner. A notebook that is run any other way hands in nothing."""

import json
from pathlib import Path

import pandas as pd

OUTBOX = "TRACKBED_OUTBOX"  # the variable that names the folder in which a chapter hands in its work
VECTOR_FORMAT = "TRACKBED_VECTOR_FORMAT"  # "pdf" or "svg", if those are wanted too, with LaTeX tables


def handed_in(outbox: Path, folder: Path, chapter: str) -> dict[Path, bytes]:
    """The files to write in `folder`: a chapter's own, and the scorecard and the index with its rows replaced."""
    files = {folder / file.relative_to(outbox): file.read_bytes() for file in outbox.glob("*/*")}
    for listing in outbox.glob("*.jsonl"):
        rows = pd.DataFrame(map(json.loads, listing.read_bytes().splitlines())).assign(chapter=chapter)
        path = folder / f"{listing.stem}.csv"
        if path.exists():
            others = pd.read_csv(path, dtype=str, keep_default_na=False)
            rows = pd.concat([others[others["chapter"] != chapter], rows])
        rows = rows.sort_values("chapter", kind="stable")
        files[path] = rows.to_csv(index=False, lineterminator="\n").encode()
    return files
