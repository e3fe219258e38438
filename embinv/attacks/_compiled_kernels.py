"""The functions of `_kernels.py`, as loops that numba compiles. They release the GIL."""

import numpy as np
from numba import njit

from embinv.attacks._kernels import GAIN, SETTLED

_compiled = njit(cache=True, nogil=True, fastmath=True)


@_compiled
def total(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    cost = 0.0
    for i in range(len(placed)):
        cost += single[i, placed[i]]
        for j in range(i):
            cost += pair[i, placed[i], j, placed[j]]
    return cost


@_compiled
def _field(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> np.ndarray:
    """`field[i, a]` is the cost of block a at position i beside the blocks as they lie."""
    field = single.copy()
    flat = field.ravel()
    for i in range(len(placed)):
        beside = pair[i, placed[i]].ravel()
        for k in range(len(flat)):
            flat[k] += beside[k]
    return field


@_compiled
def _swap(pair: np.ndarray, placed: np.ndarray, field: np.ndarray, i: int, j: int) -> None:
    a, b = placed[i], placed[j]
    flat = field.ravel()
    new_i, new_j, old_i, old_j = pair[i, b].ravel(), pair[j, a].ravel(), pair[i, a].ravel(), pair[j, b].ravel()
    for k in range(len(flat)):
        flat[k] += new_i[k] + new_j[k] - old_i[k] - old_j[k]
    placed[i], placed[j] = b, a


@_compiled
def _best_swap(pair: np.ndarray, placed: np.ndarray, field: np.ndarray) -> tuple[float, int, int]:
    best = (1e30, 0, 0)
    for i in range(len(placed)):
        for j in range(i):
            a, b = placed[i], placed[j]
            change = field[i, b] + field[j, a] - field[i, a] - field[j, b] + pair[i, b, j, a] + pair[i, a, j, b]
            if change < best[0]:
                best = (np.float64(change), i, j)
    return best


@_compiled
def cheapest_swap(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    return _best_swap(pair, placed, _field(single, pair, placed))[0]


@_compiled
def descend(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    field = _field(single, pair, placed)
    for _ in range(4 * len(placed)):
        change, i, j = _best_swap(pair, placed, field)
        if change > -SETTLED:
            break
        _swap(pair, placed, field, i, j)
    return total(single, pair, placed)


@_compiled
def wander(
    single: np.ndarray, pair: np.ndarray, placed: np.ndarray, allowances: np.ndarray, starts: np.ndarray, slack: int
) -> int:
    """Unsigned `placed` and `starts` spare numba its checks for negative indices."""
    field = _field(single, pair, placed)
    made = 0
    for start in starts:
        allowed = allowances[start:]
        for i in range(1, len(placed)):
            allowed = allowed[i:]
            for j in range(i):
                a, b = placed[i], placed[j]
                over = field[i, b] + field[j, a] - field[i, a] - field[j, b] - allowed[j]
                if over < slack and over + pair[i, b, j, a] + pair[i, a, j, b] < 0:
                    _swap(pair, placed, field, i, j)
                    made += 1
    return made


@_compiled
def try_seeds(single: np.ndarray, pair: np.ndarray, seeds: np.ndarray, best: np.ndarray) -> tuple[float, int]:
    count = len(single)
    placed, ranks, draws = np.arange(count), np.arange(count), np.zeros(count)
    unmoved = total(single, pair, placed)
    least, found = unmoved, 0
    for k in range(count):
        best[k] = k
    for index in range(len(seeds)):
        np.random.seed(seeds[index])  # numba's own state for this thread, with the stream of RandomState
        for i in range(count):
            draws[i] = np.random.random()
        for i in range(count):
            rank = 0
            for j in range(count):
                rank += draws[j] < draws[i]
            ranks[rank], placed[i] = i, rank
        cost = total(single, pair, placed)
        for moved in range(count):  # First the uniform shuffle, then each P, which is one swap from the last.
            if moved == 1:
                cost = unmoved
                for i in range(count):
                    placed[i] = i
            if moved:
                i, j = ranks[0], ranks[moved]
                a, b = placed[i], placed[j]
                cost += single[i, b] + single[j, a] - single[i, a] - single[j, b] + pair[i, b, j, a] - pair[i, a, j, b]
                for k in range(count):
                    if k != i and k != j:
                        c = placed[k]
                        cost += pair[i, b, k, c] + pair[j, a, k, c] - pair[i, a, k, c] - pair[j, b, k, c]
                placed[i], placed[j] = b, a
            if cost < least - GAIN:
                least, found = cost, index
                for k in range(count):
                    best[k] = placed[k]
    return least, found
