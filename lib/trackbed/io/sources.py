"""Open a text file, a gzipped one or a sheet of a workbook as one stream of text."""

import codecs
import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from trackbed.errors import InputError

MAX_ROWS = 40_000_000  # 10,000 km at four samples a metre
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
HEAD_BYTES = 1 << 18
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@contextmanager
def text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """A text file, with every kind of line end read as one."""
    with _readable(path), open(path, "rb") as raw:
        stream: Any = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        head = stream.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES:
            check_size(path.name, _rows_at_least(raw, head, packed=stream is not raw))
            cut = max(head.rfind(b"\n"), head.rfind(b"\r"), 0)
            head = head[: cut + cut % 2] or head  # whole characters only, in UTF-16 too
        if encoding is None:
            # A table of numbers looks like a mess in any encoding, so none is ruled out for that.
            found = from_bytes(
                head, threshold=1, cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"]
            ).best()
            if found is None:
                raise InputError(
                    f"{path.name} is not text in a common encoding. Give `encoding=`, or name a workbook .xlsx "
                    "and a gzipped file .gz."
                )
            encoding = found.encoding
        try:
            encoding = codecs.lookup(encoding).name
            stream.seek(0)
            decoded = io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, "replace")
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Give one such as `encoding=gbk`.") from None
        yield decoded


def sheet(
    path: Path, choice: str | int | None, suits: Callable[[str], bool], argument: str
) -> tuple[str, str]:
    """The name of a workbook's sheet, and its cells as tab-separated text. `suits` picks among several."""
    from python_calamine import CalamineError, CalamineWorkbook

    with _readable(path, CalamineError):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                if sum(part.file_size for part in packed.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InputError(f"{path.name} unpacks to more than the limit of 500 MB. Save it as CSV.")
        with open(path, "rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        titles = book.sheet_names
        if choice is not None:
            named = [title for title in titles if title.lower() == str(choice).lower()]
            titles = named or [title for at, title in enumerate(titles, 1) if str(at) == str(choice)]
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        texts = {each.name: _as_text(each.to_python(skip_empty_area=False)) for each in sheets}
    texts = {title: each for title, each in texts.items() if each.strip()}
    if len(texts) > 1:
        texts = {title: each for title, each in texts.items() if suits(each)}
    if len(texts) != 1:
        raise InputError(
            f"{path.name} has the sheets {', '.join(book.sheet_names)}, and {len(texts) or 'none'} of them could be "
            f"the table meant. Choose one with `{argument}=`."
        )
    return texts.popitem()


def check_size(name: str, rows: float) -> None:
    """Refuse a table past the limit."""
    if rows > MAX_ROWS:
        raise InputError(
            f"{name} has more than the limit of {MAX_ROWS:,} rows (10,000 km at 0.25 m). Split it."
        )


def _rows_at_least(raw: IO[bytes], head: bytes, packed: bool) -> float:
    """A quick estimate. The first rows of a file are often its shortest, so the middle is the better sample."""
    used, size = 1.5 * raw.tell(), raw.seek(0, io.SEEK_END)
    if not packed:
        raw.seek(size // 2)
        head = raw.read(HEAD_BYTES)
        used = 1.05 * len(head)
    return max(head.count(b"\n"), head.count(b"\r")) * size / used


def _as_text(rows: list[list[Any]]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):  # a fourth decimal shows that the point of 413.449 marks no thousands
            return f"{value:.15g}" + "0" * (f"{value:.15g}"[-4:-3] == "." and "e" not in f"{value:.15g}")
        return " ".join(str(value).split())

    stream = io.StringIO()
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(cell, row) for row in rows)
    return stream.getvalue()


@contextmanager
def _readable(path: Path, also: type[Exception] = csv.Error) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, also) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{path} cannot be read ({cause}). Check the name, and that the file is whole."
        ) from None
