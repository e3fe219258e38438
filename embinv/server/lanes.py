"""Bounded queues for the server's work. Visitors take turns, and work that can wait gives way to work that cannot."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from embinv.engine import threads
from embinv.errors import EmbinvError
from embinv.protections.seeds import DERIVED

T = TypeVar("T")
Lane = Literal["photos", "first", "background", "searches", "grids", "changes", "plugins", "live"]
_GIVES_WAY: dict[Lane, tuple[Lane, ...]] = {
    "background": ("photos", "first"),
    "grids": ("searches",),
    "changes": ("photos", "searches", "grids"),
    "live": ("photos", "first"),
}
_LONGEST_WAIT = 2.0  # for which a piece of work gives way, so that it cannot starve
_ONE_VISITOR = 0.75  # the share of a lane's places that one visitor may take


class BusyError(EmbinvError):
    def __init__(self) -> None:
        super().__init__("The server is busy. Wait a few seconds and try again.")


class _Turns:
    """Workers, and a line for each visitor who waits for one. Whoever is served goes to the back."""

    def __init__(self, name: str, workers: int) -> None:
        self.pool, self.free = ThreadPoolExecutor(workers, f"embinv-{name}"), workers
        self.lines: dict[Hashable, deque[asyncio.Future[None]]] = {}

    async def take(self, visitor: Hashable) -> None:
        turn = asyncio.get_running_loop().create_future()
        self.lines.setdefault(visitor, deque()).append(turn)
        self._call_next()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # Its turn had just come.
                self.give_back(visitor)
            raise

    def give_back(self, visitor: Hashable) -> None:
        if visitor in self.lines:
            self.lines[visitor] = self.lines.pop(visitor)
        self.free += 1
        self._call_next()

    def _call_next(self) -> None:
        while self.free and self.lines:
            visitor = next(iter(self.lines))
            line = self.lines.pop(visitor)
            if not (turn := line.popleft()).cancelled():
                turn.set_result(None)
                self.free -= 1
            if line:
                self.lines[visitor] = line


class Lanes:
    """Its counters belong to the event loop's thread."""

    def __init__(self) -> None:
        DERIVED.room = 30_000_000  # what one new key gives
        half = max(1, threads() // 2)  # Slow work cannot take every core.
        # Two photos at a time bound the memory of decoding.
        workers: dict[Lane, int] = {
            "photos": min(2, threads()),
            "first": threads(),
            "background": half,
            "searches": half,
            "grids": threads(),  # Compare as it opens
            "changes": half,  # Compare with another key or setting
            "live": threads(),
            "plugins": half,  # A user's code may hang, and then only those who asked for it wait.
        }
        self.limits: dict[Lane, int] = dict.fromkeys(workers, 128) | {"photos": 96}
        self._turns = {lane: _Turns(lane, count) for lane, count in workers.items()}
        self._present: dict[Lane, list[Hashable]] = {lane: [] for lane in workers}
        self._calm = {lane: threading.Event() for lane in _GIVES_WAY}
        self._update_calm()

    def _update_calm(self) -> None:
        for lane, others in _GIVES_WAY.items():
            if any(self._present[other] for other in others):
                self._calm[lane].clear()
            else:
                self._calm[lane].set()

    async def run(self, lane: Lane, work: Callable[[], T], visitor: Hashable = None) -> T:
        """Do the work when it is this visitor's turn. If the caller is cancelled before that, it is never done."""
        present, turns, loop = self._present[lane], self._turns[lane], asyncio.get_running_loop()
        if len(present) >= self.limits[lane] or present.count(visitor) > _ONE_VISITOR * self.limits[lane]:
            raise BusyError

        def when_due() -> T:
            if lane in self._calm:
                self._calm[lane].wait(_LONGEST_WAIT)
            return work()

        def finished(running: "asyncio.Future[T]") -> None:
            turns.give_back(visitor)
            running.exception()  # Nobody else looks at the error of work that was abandoned.

        present.append(visitor)
        self._update_calm()
        try:
            await turns.take(visitor)
            running = loop.run_in_executor(turns.pool, when_due)
            running.add_done_callback(finished)
            return await asyncio.shield(running)
        finally:
            present.remove(visitor)
            self._update_calm()
