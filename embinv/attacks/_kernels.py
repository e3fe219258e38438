"""The inner loops of the searches, on the tables of `_puzzle.Costs`, in NumPy.

`_compiled_kernels.py` has the same functions for numba, which give the same answers many times faster.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

import numpy as np

GAIN = 0.1  # A seed's order must be cheaper than the best so far by this much, which is beyond rounding.
SETTLED = 0.01  # A swap that gains less than this is not made.


@cache
def fastest() -> ModuleType:
    """Importing numba takes a moment, so only a search does it."""
    return import_module("embinv.attacks._compiled_kernels" if find_spec("numba") else __name__)


def _totals(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """The cost of each arrangement, for `placed` of shape (n, N)."""
    count = len(single)
    cells = np.arange(count) * count + placed
    later, earlier = np.tril_indices(count, -1)
    between = pair.ravel().take(cells[:, later] * count**2 + cells[:, earlier])
    return single.ravel().take(cells).sum(1, dtype=float) + between.sum(1, dtype=float)


class _Swaps:
    """An arrangement, and what swapping each two of its positions would cost. They are listed as i > j, row by row."""

    def __init__(self, single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> None:
        self.count = count = len(single)
        self.placed, self.pair = placed, pair.reshape(count**2, count**2)
        self.i, self.j = np.tril_indices(count, -1)
        self.starts = np.arange(count) * count
        # field[i * N + a] is the cost of block a at position i, beside the blocks as they lie.
        self.field = single.ravel() + self.pair[self.starts + placed].sum(0, dtype=single.dtype)
        self._rows_of_i, self._rows_of_j = self.i * count, self.j * count

    def changes(self) -> tuple[np.ndarray, np.ndarray]:
        """By the field alone, and exactly."""
        placed, field, pair = self.placed.astype(np.intp), self.field, self.pair.ravel()
        a, b = placed.take(self.i), placed.take(self.j)
        ia, ib, ja, jb = self._rows_of_i + a, self._rows_of_i + b, self._rows_of_j + a, self._rows_of_j + b
        rough = field.take(ib) + field.take(ja) - field.take(ia) - field.take(jb)
        return rough, rough + pair.take(ib * len(field) + ja) + pair.take(ia * len(field) + jb)

    def make(self, swap: int) -> None:
        i, j = int(self.i[swap]), int(self.j[swap])
        a, b = int(self.placed[i]), int(self.placed[j])
        self.field += self.pair[i * self.count + b]
        self.field += self.pair[j * self.count + a]
        self.field -= self.pair[i * self.count + a]
        self.field -= self.pair[j * self.count + b]
        self.placed[i], self.placed[j] = b, a


def cheapest_swap(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    return float(_Swaps(single, pair, placed).changes()[1].min())


def descend(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    """Make the best swap until none helps, and return the cost."""
    swaps = _Swaps(single, pair, placed)
    for _ in range(4 * len(placed)):
        changes = swaps.changes()[1]
        if changes.min() > -SETTLED:
            break
        swaps.make(int(changes.argmin()))
    return float(_totals(single, pair, placed[None])[0])


def wander(
    single: np.ndarray, pair: np.ndarray, placed: np.ndarray, allowances: np.ndarray, starts: np.ndarray, slack: int
) -> int:
    """Metropolis sweeps over all swaps, one sweep for each of `starts`. Returns the number of swaps made.

    A swap is made if it costs less than the next of `allowances`, which are exponential with the temperature as mean.
    One that the field alone puts more than `slack` over is dropped.
    """
    swaps, made = _Swaps(single, pair, placed), 0
    offsets = swaps.i * (swaps.i + 1) // 2 + swaps.j

    def needed() -> np.ndarray:
        rough, exact = swaps.changes()
        return np.maximum(rough - slack, exact)

    needs = needed()
    for start in starts.tolist():
        allowed, reached = allowances[start:].take(offsets), 0
        while (found := (needs[reached:] < allowed[reached:]).nonzero()[0]).size:
            swaps.make(reached + found[0])
            needs, reached, made = needed(), reached + found[0] + 1, made + 1
    return made


def try_seeds(single: np.ndarray, pair: np.ndarray, seeds: np.ndarray, best: np.ndarray) -> tuple[float, int]:
    """Price every order that each seed can give, by the rule of `PEMIU.permutations`.

    Returns the least cost and its seed's index, and leaves its arrangement in `best`.
    """
    count, random = len(single), np.random.RandomState()
    draws = np.empty((len(seeds), count))
    for row, seed in zip(draws, seeds.tolist(), strict=True):
        random.seed(seed)
        row[:] = random.random_sample(count)
    ranks, each = draws.argsort(1), np.arange(len(seeds))
    arrangements = [ranks.argsort(1)]  # First the uniform shuffle, then each P, which is one swap from the last.
    placed = np.tile(np.arange(count), (len(seeds), 1))
    for moved in range(1, count):
        i, j = ranks[:, 0], ranks[:, moved]
        placed[each, i], placed[each, j] = placed[each, j], placed[each, i]
        arrangements.append(placed.copy())
    costs = np.column_stack([_totals(single, pair, one) for one in arrangements])
    best[:] = np.arange(count)
    unmoved = float(_totals(single, pair, best[None])[0])
    if not len(seeds) or costs.min() >= unmoved - GAIN:
        return unmoved, 0
    index, kind = np.argwhere(costs < costs.min() + GAIN)[0]
    best[:] = arrangements[kind][index]
    return float(costs[index, kind]), int(index)
