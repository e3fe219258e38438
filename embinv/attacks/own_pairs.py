"""A quick form of `learned`: few made-up people, one regression and no rehearsal, for a page that must not wait."""

from functools import partial

import numpy as np

from embinv.attacks._decoder import Decoder
from embinv.attacks._encodings import one_hot, standardised, symbols_of
from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.attacks.learned import Learned, climbed, climbing_steps
from embinv.engine import product
from embinv.protections.base import Protection
from embinv.protections.checks import sample_template, templates_of
from embinv.vectors import unit

_DRAWS, _WIDEST = 768, 8192
_PENALTY = 0.6  # in units of the mean eigenvalue


def _regression(templates: np.ndarray, people: np.ndarray) -> Decoder:
    symbols = symbols_of(templates)
    encode = one_hot(symbols) if 2 < len(symbols) <= _WIDEST // templates.shape[1] else standardised(templates)
    features, mean = encode(templates), people.mean(0)
    centre = features.mean(0)
    features -= centre
    gram = product(features, features.T)
    gram[np.diag_indices_from(gram)] += _PENALTY * gram.diagonal().mean() + 1e-9
    return Decoder(encode, centre, (product(features.T, np.linalg.solve(gram, people - mean)),), mean, 0)


class OwnPairs(Learned):
    """Knows the scheme, and any key, and learns the way back from a few hundred made-up people."""

    name = "own-pairs"
    slow = False

    def suits(self, protection: Protection, length: int) -> bool:
        return super().suits(protection, length) and len(sample_template(protection, length)) <= _WIDEST

    def prepare(self, knowledge: Knowledge) -> Attacker:
        protection, prior = knowledge.protection, knowledge.need_prior()
        people, key = prior.draw(_DRAWS, seed=1), knowledge.need_seed() if protection.keyed else 0
        decoder = _regression(templates_of(protection, people, key), people)
        way = partial(climbed, protection, key, decoder, climbing_steps(prior)) if protection.keyed else decoder
        return lambda rows: Guess(unit(way(rows)).astype(np.float32))
