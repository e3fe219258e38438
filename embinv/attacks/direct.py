"""The paper's attacker: hand the template to the inverter as it is."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.protections.base import Protection
from embinv.protections.checks import sample_template
from embinv.protections.pemiu import PEMIU


def direct(templates: ArrayLike, *, block_size: int) -> Guess:
    count, blocks, _ = PEMIU(block_size).split(templates).shape
    return Guess(np.array(templates), np.tile(np.arange(blocks), (count, 1)), np.zeros(count, bool))


class Direct(Attack):
    """Inverts the template as it is stored."""

    name = "direct"
    rank = 1

    def suits(self, protection: Protection, length: int) -> bool:
        """Any template that looks like an embedding."""
        template = sample_template(protection, length)
        return len(template) == length and template.dtype.kind == "f"

    def prepare(self, knowledge: Knowledge) -> Attacker:
        pemiu = knowledge.protection
        if not isinstance(pemiu, PEMIU):
            return Guess
        return lambda rows: replace(direct(rows, block_size=pemiu.block_size), embeddings=pemiu.decode(rows.copy()))
