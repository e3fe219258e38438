"""Open one IronMask template: of all codewords c, only the right one makes P'c look like an embedding.

With S the embeddings' second moment, a codeword costs c'Ac, where A = P inv(S + s I) P'. From each coordinate a word
is grown greedily and then mended by swaps. The stored hash tells whether a word is right. It fails on embeddings
that use all directions about equally.
"""

import time
from typing import cast

import numpy as np

from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.engine import product
from embinv.protections.base import Protection
from embinv.protections.ironmask import IronMask, digest, unpack
from embinv.vectors import unit

_SMOOTHING, _SWAPS, _STARTS_AT_ONCE = 0.05, 20, 64


def _words(costs: np.ndarray, starts: np.ndarray, alpha: int) -> tuple[np.ndarray, np.ndarray]:
    """A cheap word from each start, and its cost."""
    each, own = np.arange(len(starts)), costs.diagonal()
    words = np.zeros((len(starts), len(costs)), np.float32)
    words[each, starts] = 1
    pull = costs[starts]  # A c
    for step in range(alpha - 1 + _SWAPS):
        if step >= alpha - 1:
            worst = np.where(words != 0, 2 * words * pull - own, -np.inf).argmax(1)
            pull -= words[each, worst, None] * costs[worst]
            words[each, worst] = 0
        best = np.where(words == 0, own - 2 * np.abs(pull), np.inf).argmin(1)
        words[each, best] = np.where(pull[each, best] > 0, -1, 1)
        pull += words[each, best, None] * costs[best]
    return words, (words * pull).sum(1)


def _open(matrix: np.ndarray, stored: np.ndarray, precision: np.ndarray, alpha: int) -> tuple[np.ndarray, bool]:
    """The right codeword, or else the cheapest that was seen."""
    costs, cheapest = product(product(matrix, precision), matrix.T), []
    order = np.argsort(costs.diagonal())
    for first in range(0, len(order), _STARTS_AT_ONCE):
        words, prices = _words(costs, order[first : first + _STARTS_AT_ONCE], alpha)
        for word in np.concatenate([words, -words]):
            if np.array_equal(digest(word), stored):
                return word, True
        cheapest.append((prices.min(), words[prices.argmin()]))
    return min(cheapest, key=lambda found: found[0])[1], False


class CodewordSearch(Attack):
    """Has no secret, and searches for the codeword that turns back into a likely embedding."""

    name = "codeword-search"
    rank = 8
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        return isinstance(protection, IronMask)

    def prepare(self, knowledge: Knowledge) -> Attacker:
        prior, alpha = knowledge.need_prior(), cast(IronMask, knowledge.protection).alpha
        moment = prior.covariance + np.outer(prior.mean, prior.mean)
        precision = np.linalg.inv(moment * prior.length + _SMOOTHING * np.eye(prior.length)).astype(np.float32)

        def attacker(templates: np.ndarray) -> Guess:
            guesses = np.empty((len(templates), prior.length), np.float32)
            opened, seconds = np.empty(len(templates), bool), np.empty(len(templates))
            for row, (matrix, stored) in enumerate(zip(*unpack(templates, prior.length), strict=True)):
                began = time.perf_counter()
                word, opened[row] = _open(matrix, stored, precision, alpha)
                guesses[row], seconds[row] = unit(word @ matrix), time.perf_counter() - began
            return Guess(guesses, confident=opened, seconds=seconds)

        return attacker
