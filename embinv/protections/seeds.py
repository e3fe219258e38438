"""Seeds, and what is drawn from them. Links hold seeds, so all draws use `RandomState`, whose stream never changes."""

import functools
import hashlib
import secrets
import zlib
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from embinv._util.memo import Memo
from embinv.errors import SettingError

SEEDS = 2**32
SHORT_SEEDS = 2**16  # as many as a seed search tries, which is quick enough to watch
ROW_STRIDE = 0x9E3779B9  # Row i draws from seed + i * ROW_STRIDE. Links hold seeds, so this never changes.
FIRST_KEY = 1  # The page opens with it.
DERIVED = Memo(200_000_000)  # what keys give, such as matrices. An audit goes round some twenty keys.
T = TypeVar("T")


def by_key(size: Callable[[Any], int]) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Keep what a function makes from a key, which is its first argument. `size` tells a result's bytes."""

    def decorate(make: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(make)
        def kept(key: int, *settings: int) -> T:
            return DERIVED.get((make, key, settings), lambda: make(key, *settings), size, pinned=key == FIRST_KEY)

        return kept

    return decorate


def check_seed(seed: int | None) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < SEEDS:
        raise SettingError(f"A seed is a whole number from 0 to {SEEDS - 1}, not {seed!r}.")
    return int(seed)


def given_or_drawn(seed: int | None) -> int:
    return secrets.randbelow(SEEDS) if seed is None else check_seed(seed)


def seed_for(*purpose: object) -> int:
    """A seed that belongs to one purpose."""
    return zlib.crc32(repr(purpose).encode())


def own_keys(count: int) -> list[int]:
    """Keys that an attacker makes up, to see what the scheme does."""
    return [int(hashlib.sha256(b"own key %d" % number).hexdigest()[:8], 16) for number in range(count)]


def seed_of_row(seed: int, row: int) -> int:
    return (seed + row * ROW_STRIDE) % SEEDS


def for_each_row(count: int, seed: int | None) -> Iterator[np.random.RandomState]:
    """Each row's own randomness, for a protection with no key. Use each before taking the next."""
    first, random = given_or_drawn(seed), np.random.RandomState()
    for row in range(count):
        random.seed(seed_of_row(first, row))
        yield random
