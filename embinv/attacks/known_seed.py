"""The attacker of the paper's section V-C, who has the seed and so can draw the same orders."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import check_seed
from embinv.vectors import as_rows


def _undo(pemiu: PEMIU, templates: ArrayLike, seed: int, moved: int | None) -> Guess:
    count, length = as_rows(templates).shape
    orders = pemiu.changed(length=length).permutations(count, moved=moved, seed=seed)
    return Guess(pemiu.restore(templates, orders), orders, np.ones(count, bool))


def known_seed(templates: ArrayLike, *, block_size: int, seed: int, moved: int | None = None) -> Guess:
    return _undo(PEMIU(block_size), templates, check_seed(seed), moved)


class KnownSeed(Attack):
    """Has the seed, and puts the blocks back."""

    name = "known-seed"
    knows = "key"
    rank = 2

    def suits(self, protection: Protection, length: int) -> bool:
        return isinstance(protection, PEMIU)

    def prepare(self, knowledge: Knowledge) -> Attacker:
        seed = knowledge.need_seed()
        return lambda templates: _undo(cast(PEMIU, knowledge.protection), templates, seed, knowledge.moved)
