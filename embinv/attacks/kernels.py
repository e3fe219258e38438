"""The compiled inner loops of the searches, on the tables of `puzzle.Costs`. They release the GIL."""

import numpy as np
from numba import njit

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
def _mend(pair: np.ndarray, placed: np.ndarray, overlap: np.ndarray, i: int) -> None:
    a = placed[i]
    for j in range(len(placed)):
        b = placed[j]
        overlap[i, j] = overlap[j, i] = pair[i, b, j, a] + pair[i, a, j, b] - pair[i, b, j, b] - pair[i, a, j, a]


@_compiled
def _tables(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two tables that price any swap in five look-ups.

    `field[i, a]` is the cost of block a at position i beside the blocks as they lie.
    `overlap[i, j]` is what `field` miscounts when both of those positions change at once.
    """
    count = len(placed)
    field, overlap = single.copy(), np.zeros_like(single)
    for i in range(count):
        _mend(pair, placed, overlap, i)
        for j in range(count):
            for b in range(count):
                field[j, b] += pair[i, placed[i], j, b]
    return field, overlap


@_compiled
def _swap(pair: np.ndarray, placed: np.ndarray, field: np.ndarray, overlap: np.ndarray, i: int, j: int) -> None:
    a, b = placed[i], placed[j]
    flat = field.ravel()
    new_i, new_j, old_i, old_j = pair[i, b].ravel(), pair[j, a].ravel(), pair[i, a].ravel(), pair[j, b].ravel()
    for k in range(len(flat)):
        flat[k] += new_i[k] + new_j[k] - old_i[k] - old_j[k]
    placed[i], placed[j] = b, a
    _mend(pair, placed, overlap, i)
    _mend(pair, placed, overlap, j)


@_compiled
def _best_swap(placed: np.ndarray, field: np.ndarray, overlap: np.ndarray) -> tuple[float, int, int]:
    best = (1e30, 0, 0)
    for i in range(len(placed)):
        for j in range(i):
            a, b = placed[i], placed[j]
            change = field[i, b] + field[j, a] - field[i, a] - field[j, b] + overlap[i, j]
            if change < best[0]:
                best = (np.float64(change), i, j)
    return best


@_compiled
def cheapest_swap(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    field, overlap = _tables(single, pair, placed)
    return _best_swap(placed, field, overlap)[0]


@_compiled
def descend(single: np.ndarray, pair: np.ndarray, placed: np.ndarray) -> float:
    """Make the best swap until none helps, and return the cost."""
    field, overlap = _tables(single, pair, placed)
    for _ in range(4 * len(placed)):
        change, i, j = _best_swap(placed, field, overlap)
        if change > -1e-2:
            break
        _swap(pair, placed, field, overlap, i, j)
    return total(single, pair, placed)


@_compiled
def wander(single: np.ndarray, pair: np.ndarray, placed: np.ndarray, allowances: np.ndarray, starts: np.ndarray) -> int:
    """Metropolis sweeps over all swaps, one sweep for each of `starts`. Returns the number of swaps made.

    A swap is made if it costs less than the next of `allowances`, which are exponential with the temperature as mean.
    """
    field, overlap = _tables(single, pair, placed)
    made = 0
    for draw in starts:
        for i in range(len(placed)):
            for j in range(i):
                a, b = placed[i], placed[j]
                if field[i, b] + field[j, a] - field[i, a] - field[j, b] + overlap[i, j] < allowances[draw + j]:
                    _swap(pair, placed, field, overlap, i, j)
                    made += 1
            draw += i
    return made


@_compiled
def try_seeds(single: np.ndarray, pair: np.ndarray, seeds: np.ndarray, best: np.ndarray) -> tuple[float, int]:
    """Price every order that each seed can give, by the rule of `PEMIU.permutations`.

    Returns the least cost and its seed's index, and leaves its arrangement in `best`.
    """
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
            if cost < least - 0.1:
                least, found = cost, index
                for k in range(count):
                    best[k] = placed[k]
    return least, found
