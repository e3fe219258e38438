"""The brute force of the paper's section V-C: try seeds, at every P, and let the prior say which one fits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks import _kernels, _puzzle
from embinv.attacks.blocks import BlockSearch, OrderGuess
from embinv.attacks.guess import Guess
from embinv.engine import clock, one_thread_for_products, parallel
from embinv.gaussian import Gaussian
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import ROW_STRIDE, SHORT_SEEDS

_CHUNK, _UNIVERSE = 2048, 13.8e9  # seeds, and years
_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def cost_of_search(bits: int, seeds_a_second: float) -> str:
    """How long one core needs for every seed of this length."""
    seconds = 2**bits / seeds_a_second
    name, size = next((unit for unit in _UNITS if seconds >= 2 * unit[1]), _UNITS[-1])
    return f"{seconds / size:,.0f} {name}" if seconds / size < _UNIVERSE else "longer than the universe is old"


@dataclass(frozen=True, eq=False)
class SeedGuess(OrderGuess):
    seeds: np.ndarray  # the best for each template
    tried: np.ndarray  # how many seeds each search tried before it stopped
    seeds_a_second: float

    def facts(self, row: int, stored: dict[str, Any]) -> dict[str, Any]:
        search = {"seed": int(self.seeds[row]), "tried": int(self.tried[row])}
        costs = {f"cost_{bits}_bit": cost_of_search(bits, self.seeds_a_second) for bits in (32, 128)}
        return super().facts(row, stored) | {
            "seed_search": search | {"seeds_a_second": round(self.seeds_a_second)} | costs
        }


def _search(templates: ArrayLike, block_size: int, prior: Gaussian) -> Guess:
    """Try the short seeds on each template, taking row i for row i of one call to `protect`.

    Many seeds give one order when N or P is small, so the seed found need not be the one used.
    """
    kernels = _kernels.fastest()
    blocks = _puzzle.split(templates, prior, block_size)
    orders, table = np.zeros(blocks.shape[:2], np.int64), np.zeros((len(blocks), 4))

    def search(row: int) -> None:
        puzzle = _puzzle.Puzzle(blocks[row], prior)
        placed = np.arange(blocks.shape[1])
        kernels.try_seeds(*puzzle.sharp, np.zeros(0, np.uint32), placed)  # Compiling is not part of the time.
        began = clock()
        least, seed, solved = math.inf, 0, False
        for first in range(0, SHORT_SEEDS, _CHUNK):
            tried = np.arange(first, first + _CHUNK, dtype=np.int64)
            cost, index = kernels.try_seeds(*puzzle.sharp, (tried + row * ROW_STRIDE).astype(np.uint32), placed)
            if cost < least - _kernels.GAIN:
                least, seed, solved = cost, tried[index], puzzle.solved_by(placed)
                orders[row] = np.argsort(placed)
            if solved:
                break
        table[row] = seed, solved, tried[-1] + 1, clock() - began

    with one_thread_for_products():
        parallel(search, range(len(blocks)))
    found, confident, counts, seconds = table.T
    return SeedGuess(
        PEMIU(block_size).restore(templates, orders),
        orders,
        confident=confident.astype(bool),
        tried=counts,
        seconds=seconds,
        seeds=found.astype(np.int64),
        seeds_a_second=float(counts.sum() / max(seconds.sum(), 1e-3)),
    )


class SeedSearch(BlockSearch):
    """Tries up to 65,536 seeds, until one makes the template look like an embedding."""

    name = "seed-search"
    rank = 3
    most_seeds = SHORT_SEEDS

    def search(self, templates: np.ndarray, block_size: int, prior: Gaussian, budget: float) -> Guess:
        return _search(templates, block_size, prior)
