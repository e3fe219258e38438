"""Threads for work that releases the GIL: model runs, compiled searches and decoding."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def threads() -> int:
    """EMBINV_THREADS, or the cores that this process may use, 16 at most."""
    if (setting := os.environ.get("EMBINV_THREADS", "")).isdigit():
        return max(1, int(setting))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # A container sees all of its host's cores, and has a share of them.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, -(-quota // period))
    return min(cores, 16)


def parallel(function: Callable[[T], R], items: Sequence[T], on_failure: Callable[[], None] = lambda: None) -> list[R]:
    """Ctrl-C or an error waits only for the items that have begun. `on_failure` can tell those to stop."""
    if len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads())
    try:
        return list(pool.map(function, items))
    except BaseException:
        on_failure()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
