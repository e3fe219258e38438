"""Progress and notes for long work. They go to stderr, so that stdout stays clean for results."""

import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO, TypeVar

if TYPE_CHECKING:
    from tqdm import tqdm

T = TypeVar("T")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def bar(
    title: str, total: float | None, items: Iterable[T] | None = None, *, unit: str = "it", leave: bool = True
) -> "tqdm":
    """A progress bar. In a log file it redraws seldom."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 20
    return tqdm(items, desc=title, total=total, unit=unit, leave=leave, delay=1, mininterval=interval, maxinterval=60)


def track(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    return bar(title, total, items)


def printable(text: str) -> str:
    """A name in a file may hold codes that a terminal would obey. They are written out instead."""
    return _CONTROL.sub(lambda sign: sign[0].encode("unicode_escape").decode(), text)


def note(message: str, file: TextIO | None = None) -> None:
    """A line that does not run into a progress bar."""
    from tqdm import tqdm

    with tqdm.external_write_mode(sys.stderr):
        print(printable(message), file=file or sys.stderr, flush=True)
