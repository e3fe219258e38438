"""Bounded queues for the server's work, so that first frames go ahead of anyone's background frames."""

import asyncio
import ctypes
import platform
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from typing import Literal, TypeVar

from starlette.requests import Request

from embinv._util.threads import threads
from embinv.errors import EmbinvError, PhotoError
from embinv.photo.read import MAX_BYTES, TOO_MANY_BYTES

T = TypeVar("T")
Lane = Literal["photos", "first", "background", "searches"]
UPLOAD_BYTES = 240_000_000  # of all uploads that are in memory at one time
_LONGEST_WAIT = 2.0  # Background frames yield for this long at most, so that they cannot starve.
_SLOWEST_UPLOAD = 120
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def _release_memory() -> None:
    """glibc keeps what a burst of photos has freed, unless it is asked to give it back."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class BusyError(EmbinvError):
    def __init__(self) -> None:
        super().__init__("The server is busy. Wait a few seconds and try again.")


class Lanes:
    """Its counters belong to the event loop's thread."""

    def __init__(self) -> None:
        # One photo at a time bounds the memory of decoding. Searches cannot take every core.
        workers: dict[Lane, int] = {
            "photos": 1,
            "first": threads(),
            "background": threads(),
            "searches": threads() // 2,
        }
        self.limits: dict[Lane, int] = {"photos": 64, "first": 128, "background": 128, "searches": 48}
        self._pools = {lane: ThreadPoolExecutor(max(1, count), f"embinv-{lane}") for lane, count in workers.items()}
        self._waiting = dict.fromkeys(workers, 0)
        self._calm = threading.Event()
        self._calm.set()
        self.held_bytes = 0

    @contextmanager
    def _place(self, lane: Lane) -> Iterator[None]:
        if self._waiting[lane] >= self.limits[lane]:
            raise BusyError
        try:
            self._count(lane, +1)
            yield
        finally:
            self._count(lane, -1)

    def _count(self, lane: Lane, change: int) -> None:
        self._waiting[lane] += change
        if self._waiting["photos"] or self._waiting["first"]:
            self._calm.clear()
        else:
            self._calm.set()

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        def when_due() -> T:
            if lane == "background":
                self._calm.wait(_LONGEST_WAIT)
            return work()

        with self._place(lane):
            return await asyncio.get_running_loop().run_in_executor(self._pools[lane], when_due)

    @asynccontextmanager
    async def upload(self, request: Request, *, allowance: int = 0) -> AsyncIterator[bytes]:
        """A request's body, read into memory and counted there until the block ends."""
        limit = MAX_BYTES + allowance
        if int(request.headers.get("content-length", 0)) > limit:
            raise PhotoError(TOO_MANY_BYTES)
        size = 0

        async def receive() -> bytes:
            nonlocal size
            chunks = []
            async for chunk in request.stream():
                size += len(chunk)
                self.held_bytes += len(chunk)
                if size > limit:
                    raise PhotoError(TOO_MANY_BYTES)
                if self.held_bytes > UPLOAD_BYTES:
                    raise BusyError
                chunks.append(chunk)
            return b"".join(chunks)

        try:
            try:
                body = await asyncio.wait_for(receive(), _SLOWEST_UPLOAD)
            except asyncio.TimeoutError:
                raise PhotoError("The upload took too long. Try a smaller photo or a better connection.") from None
            yield body
        finally:
            self.held_bytes -= size
            if not self._waiting["photos"]:
                asyncio.get_running_loop().call_later(0.5, self._pools["background"].submit, _release_memory)
