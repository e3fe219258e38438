"""Threads for work that releases the GIL: model runs, compiled searches and decoding."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def threads() -> int:
    """EMBINV_THREADS, or the cores that this process may use, 16 at most."""
    from joblib import cpu_count  # It knows a container's share of the cores, and takes a moment to import.

    setting = os.environ.get("EMBINV_THREADS", "")
    return max(1, int(setting)) if setting.isdigit() else min(cpu_count(), 16)


def parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    if len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the rest
