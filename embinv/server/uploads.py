"""Uploads, read into a bounded share of memory. One that does not fit yet waits."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.requests import Request

from embinv.errors import PhotoError
from embinv.photo.read import MAX_BYTES, TOO_MANY_BYTES
from embinv.server.lanes import BusyError

UPLOAD_BYTES = 240_000_000  # of all uploads that are in memory at one time
_LONGEST_WAIT, _SLOWEST_UPLOAD, _LONGEST_PAUSE = 60, 120, 15  # seconds


async def _chunks(request: Request, pause: float) -> AsyncIterator[bytes]:
    stream, deadline = request.stream(), time.monotonic() + _SLOWEST_UPLOAD
    while chunk := await asyncio.wait_for(anext(stream), min(pause, deadline - time.monotonic())):
        yield chunk


async def _discard(chunks: AsyncIterator[bytes]) -> None:
    """A client that is still sending would see a reset connection in place of our message."""
    with suppress(asyncio.TimeoutError):
        async for _ in chunks:
            pass


class Uploads:
    def __init__(self) -> None:
        self.held_bytes = 0

    def release(self, size: int) -> None:
        self.held_bytes -= size

    @asynccontextmanager
    async def read(self, request: Request, *, allowance: int = 0) -> AsyncIterator[bytes]:
        """A request's body, counted in memory until the block ends."""
        limit = MAX_BYTES + allowance
        size, patience = int(request.headers.get("content-length", limit)), time.monotonic() + _LONGEST_WAIT
        while size <= limit and self.held_bytes + size > UPLOAD_BYTES and time.monotonic() < patience:
            await asyncio.sleep(0.02)
        if size > limit or self.held_bytes + size > UPLOAD_BYTES:
            await _discard(_chunks(request, pause=2))
            raise PhotoError(TOO_MANY_BYTES) if size > limit else BusyError
        self.held_bytes += size
        try:
            yield await self._body(_chunks(request, _LONGEST_PAUSE), size)
        finally:
            self.release(size)

    @staticmethod
    async def _body(chunks: AsyncIterator[bytes], limit: int) -> bytes:
        body = bytearray()
        try:
            async for chunk in chunks:
                body += chunk
                if len(body) > limit:
                    await _discard(chunks)
                    raise PhotoError(TOO_MANY_BYTES)
        except asyncio.TimeoutError:
            raise PhotoError("The upload took too long. Try a smaller photo or a better connection.") from None
        return bytes(body)
