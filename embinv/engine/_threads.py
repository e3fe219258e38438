"""Threads for work that releases the GIL: model runs, compiled searches and decoding."""

import ctypes
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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


def within(seconds: float, work: Callable[[], T]) -> "Future[T]":
    """The work's outcome, which is not done if the time ran out."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not thread.is_alive():
        return outcome
    # This ends a loop, which would take a core for good. A call that only waits costs nothing.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    return Future()
