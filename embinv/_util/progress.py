"""Progress and notes for long work. They go to stderr, so that stdout stays clean for results."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def bar(
    title: str, total: float | None, items: Iterable[T] | None = None, *, unit: str = "it", leave: bool = True
) -> tqdm:
    """A progress bar. In a log file it redraws seldom."""
    interval = 0.2 if sys.stderr.isatty() else 20
    return tqdm(items, desc=title, total=total, unit=unit, leave=leave, delay=1, mininterval=interval, maxinterval=60)


def track(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    return bar(title, total, items)


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
