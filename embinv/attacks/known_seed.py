"""The attacker of the paper's section V-C, who has the seed and so can draw the same orders."""

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks.guess import Guess
from embinv.pemiu import PEMIU, as_rows, check_seed


def known_seed(templates: ArrayLike, *, block_size: int, seed: int, moved: int | None = None) -> Guess:
    count, length = as_rows(templates).shape
    pemiu = PEMIU(block_size, length)
    orders = pemiu.permutations(count, moved=moved, seed=check_seed(seed))
    return Guess(pemiu.restore(templates, orders), orders, np.ones(count, bool))
