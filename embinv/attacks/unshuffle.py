"""The attacker with no seed: find the order of the blocks that looks most like a real embedding.

A random walk over swaps follows the smooth cost. After each short round, a copy of where it stands is
rolled downhill on the sharp cost and judged. The temperature is steered to keep the walk moving at a
set pace, so it needs no tuning for an embedder.
"""

import math

import numpy as np

from embinv.attacks import _kernels, _puzzle
from embinv.attacks.blocks import BlockSearch, OrderGuess
from embinv.attacks.guess import Guess
from embinv.engine import clock, one_thread_for_products, parallel
from embinv.errors import SettingError
from embinv.gaussian import Gaussian
from embinv.protections.pemiu import PEMIU

_PACE = 0.14  # swaps a sweep for each block
_SLACK = 2  # in standard deviations of the pair costs
_PROPOSALS_A_SECOND = 250e6  # what a budget of one second stands for
_SAME_ANSWER = 8  # When this many separate walks end at one arrangement, there is no better one to find.
_DRAWS = 8192


def _search(blocks: np.ndarray, prior: Gaussian, budget: float) -> tuple[np.ndarray, bool, float]:
    """The blocks in their likeliest order, the verdict, and the time that it took."""
    kernels = _kernels.fastest()
    began, count, puzzle = clock(), len(blocks), _puzzle.Puzzle(blocks, prior)
    smooth = puzzle.costs(_puzzle.SMOOTH).coarse()
    spread = float(smooth.pair[0].std())
    random = np.random.RandomState(0)
    exponentials = random.standard_exponential(_DRAWS + count**2).astype(np.float32)
    sweeps = count**2 // 4 + 1
    temperature, slack = 1.2 * spread + 1, round(_SLACK * spread)
    placed = best = random.permutation(count).astype(np.uint8)
    least, repeats, solved = math.inf, 0, False
    for _ in range(max(1, int(budget * _PROPOSALS_A_SECOND / (sweeps * count**2 / 2)))):
        starts = random.randint(_DRAWS, size=sweeps, dtype=np.uint32)
        made = kernels.wander(*smooth, placed, (exponentials * temperature).astype(np.int32), starts, slack)
        temperature *= ((_PACE * count * sweeps + 10) / (made + 10)) ** 0.1
        settled = placed.copy()
        cost = kernels.descend(*puzzle.sharp, settled)
        if cost < least:
            least, best, repeats, solved = cost, settled, 0, puzzle.solved_by(settled)
        elif cost == least:
            repeats, placed = repeats + 1, random.permutation(placed)
        if solved or repeats == _SAME_ANSWER:
            break
    return best, solved, clock() - began


class Unshuffle(BlockSearch):
    """Has no seed, and solves for the likeliest order."""

    name = "unshuffle"
    rank = 4
    blind_to = ("moved",)

    def search(self, templates: np.ndarray, block_size: int, prior: Gaussian, budget: float) -> Guess:
        if not 0 < budget < math.inf:
            raise SettingError(f"The budget is a positive number of seconds, not {budget}.")
        # Sorting forgets the stored order. So the result cannot depend on it, and
        # shuffles of one embedding share a search.
        stored = np.array([np.lexsort(one.T) for one in PEMIU(block_size).split(templates)])
        puzzles = _puzzle.split(PEMIU(block_size).shuffle(templates, stored), prior, block_size)
        distinct = {one.tobytes(): one for one in puzzles}
        with one_thread_for_products():
            found = dict(
                zip(distinct, parallel(lambda one: _search(one, prior, budget), [*distinct.values()]), strict=True)
            )
        placed, solved, seconds = map(np.array, zip(*(found[one.tobytes()] for one in puzzles), strict=True))
        orders = np.argsort(np.take_along_axis(stored, placed.astype(int), 1))
        return OrderGuess(PEMIU(block_size).restore(templates, orders), orders, confident=solved, seconds=seconds)
