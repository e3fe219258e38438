"""The paper's attacker: hand the template to the inverter as it is."""

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks.guess import Guess
from embinv.pemiu import PEMIU


def direct(templates: ArrayLike, *, block_size: int) -> Guess:
    count, blocks, _ = PEMIU(block_size).split(templates).shape
    return Guess(np.array(templates), np.tile(np.arange(blocks), (count, 1)), np.zeros(count, bool))
