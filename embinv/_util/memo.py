"""Results that are kept in memory, up to a count or a number of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Past `room` it forgets what was used longest ago. What is pinned takes no room, and stays."""

    def __init__(self, room: int) -> None:
        self.room, self._lock = room, threading.Lock()
        self._pinned: dict[object, Any] = {}
        self._recent: OrderedDict[object, tuple[Any, int]] = OrderedDict()

    def get(
        self, name: object, make: Callable[[], T], size: Callable[[T], int] = lambda _: 1, *, pinned: bool = False
    ) -> T:
        with self._lock:
            if name in self._pinned:
                return self._pinned[name]
            if name in self._recent:
                self._recent.move_to_end(name)
                return self._recent[name][0]
        value = make()
        with self._lock:
            if pinned:
                return self._pinned.setdefault(name, value)
            self._recent[name] = value, size(value)
            while len(self._recent) > 1 and sum(taken for _, taken in self._recent.values()) > self.room:
                self._recent.popitem(last=False)
        return value
