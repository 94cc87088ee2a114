"""One kind of progress bar."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def bar(items: Iterable[T], label: str, total: int | None = None, show: bool = True) -> Iterable[T]:
    """Iterate with a progress bar on standard error. Work that ends within a second shows none."""
    return tqdm(items, desc=label, total=total, disable=not show, delay=1.0, leave=False, file=sys.stderr)
