"""The attacker of a keyed scheme who has nothing but the template. A good key leaves it an average face."""

from functools import partial

import numpy as np

from embinv.attacks._any_key import under_any_key
from embinv.attacks._likeliest_key import likeliest_key, rehearsed
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.protections.base import Protection


class GuessedKey(Attack):
    """Has no key, and learns from templates under keys of its own."""

    name = "guessed-key"
    rank = 7

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.keyed

    def prepare(self, knowledge: Knowledge) -> Attacker:
        for_all_keys = under_any_key(knowledge, 1)

        def in_common(templates: np.ndarray) -> Guess:
            return for_all_keys(templates[:, None])

        likeliest = likeliest_key(knowledge)
        return max(in_common, likeliest, key=partial(rehearsed, knowledge)) if likeliest else in_common
