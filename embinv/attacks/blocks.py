"""What the two searches for PE-MIU's order share."""

from dataclasses import replace
from typing import cast

import numpy as np

from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU

MOST_BLOCKS = 64  # A search's table has N^4 entries.


class BlockSearch(Attack):
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        return isinstance(protection, PEMIU) and length <= MOST_BLOCKS * protection.block_size

    def search(self, templates: np.ndarray, block_size: int, prior: Gaussian, knowledge: Knowledge) -> Guess:
        raise NotImplementedError

    def prepare(self, knowledge: Knowledge) -> Attacker:
        pemiu = cast(PEMIU, knowledge.protection)
        prior = pemiu.encoded(knowledge.need_prior())

        def attacker(templates: np.ndarray) -> Guess:
            guess = self.search(templates, pemiu.block_size, prior, knowledge)
            return replace(guess, embeddings=pemiu.decode(guess.embeddings))

        return attacker
