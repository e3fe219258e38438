"""The attacker of a keyed scheme who has nothing but the template. A good key leaves it an average face."""

import numpy as np

from embinv.attacks._decoder import fit_decoder
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.attacks.learned import affordable_draws
from embinv.protections.base import Protection
from embinv.protections.checks import templates_of
from embinv.protections.seeds import seed_for
from embinv.vectors import unit

_KEYS, _DRAWS = 4, 1024


class GuessedKey(Attack):
    """Has no key, and learns what templates under keys of its own have in common."""

    name = "guessed-key"
    rank = 7

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.keyed

    def prepare(self, knowledge: Knowledge) -> Attacker:
        protection, prior = knowledge.protection, knowledge.need_prior()
        people = prior.draw(affordable_draws(protection, prior.length, _DRAWS), seed=1)
        parts = enumerate(np.array_split(people, _KEYS))
        templates = np.concatenate([templates_of(protection, part, seed_for(self.name, key)) for key, part in parts])
        decoder = fit_decoder(templates, people)
        return lambda rows: Guess(unit(decoder(rows)))
