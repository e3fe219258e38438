"""The attacker with no seed: find the order of the blocks that looks most like a real embedding.

A random walk over swaps follows the smooth cost. After each short round, a copy of where it stands is
rolled downhill on the sharp cost and judged. The temperature is steered to keep the walk moving at a
set pace, so it needs no tuning for an embedder.
"""

import math
import time

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from embinv._util.threads import parallel
from embinv.attacks.base import Knowledge
from embinv.attacks.blocks import BlockSearch
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import SettingError
from embinv.gaussian import Gaussian
from embinv.protections.pemiu import PEMIU

_PACE = 0.14  # swaps a sweep for each block
_SLACK = 2  # in standard deviations of the pair costs
_PROPOSALS_A_SECOND = 250e6  # A little under what one core does, so that a count, and not the clock, ends a search.
_SAME_ANSWER = 8  # When this many separate walks end at one arrangement, there is no better one to find.
_DRAWS = 8192


def _search(blocks: np.ndarray, prior: Gaussian, budget: float, repeatable: bool) -> tuple[np.ndarray, bool, float]:
    from embinv.attacks import _kernels, _puzzle

    began, deadline = time.thread_time(), time.monotonic() + (math.inf if repeatable else budget)
    count = len(blocks)
    stored = np.lexsort(blocks.T)  # Sorting forgets the stored order, so the result cannot depend on it.
    puzzle = _puzzle.Puzzle(blocks[stored], prior)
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
        made = _kernels.wander(*smooth, placed, (exponentials * temperature).astype(np.int32), starts, slack)
        temperature *= ((_PACE * count * sweeps + 10) / (made + 10)) ** 0.1
        settled = placed.copy()
        cost = _kernels.descend(*puzzle.sharp, settled)
        if cost < least:
            least, best, repeats, solved = cost, settled, 0, puzzle.solved_by(settled)
        elif cost == least:
            repeats, placed = repeats + 1, random.permutation(placed)
        if solved or repeats == _SAME_ANSWER or time.monotonic() > deadline:
            break
    return np.argsort(stored[best]), solved, time.thread_time() - began


def unshuffle(
    templates: ArrayLike, *, block_size: int, prior: Gaussian, budget: float = BUDGET, repeatable: bool = False
) -> Guess:
    """Search each template for up to `budget` seconds.

    With `repeatable`, only the count of steps that stands for the budget ends a search,
    so a slow or busy machine takes longer but finds the same.
    """
    from embinv.attacks import _puzzle  # Importing numba takes a moment, so only a search does it.

    if not 0 < budget < math.inf:
        raise SettingError(f"The budget is a positive number of seconds, not {budget}.")
    blocks = _puzzle.split(templates, prior, block_size)
    with threadpool_limits(1, "blas"):
        found = parallel(lambda one: _search(one, prior, budget, repeatable), list(blocks))
    orders = np.array([order for order, _, _ in found], np.int64).reshape(blocks.shape[:2])
    return Guess(
        PEMIU(block_size).restore(templates, orders),
        orders,
        confident=np.array([solved for _, solved, _ in found], bool),
        seconds=np.array([seconds for _, _, seconds in found]),
    )


class Unshuffle(BlockSearch):
    """Has no seed, and solves for the likeliest order."""

    name = "unshuffle"
    rank = 4

    def search(self, templates: np.ndarray, block_size: int, prior: Gaussian, knowledge: Knowledge) -> Guess:
        budget, repeatable = knowledge.budget, knowledge.repeatable
        return unshuffle(templates, block_size=block_size, prior=prior, budget=budget, repeatable=repeatable)
