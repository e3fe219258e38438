"""The attacker of a scheme that uses only the end of its key, so that all keys can be tried."""

from functools import cache, partial

import numpy as np

from embinv.attacks._own_key import opener
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, scores_against, templates_of, unless_refused
from embinv.protections.seeds import own_keys
from embinv.vectors import unit

_SPACES = ((4096, 256, 16), (1000, 100, 10))  # Each is a multiple of those after it.


def _extremes(prior: Gaussian) -> np.ndarray:
    """People at both ends of the directions in which faces differ most. A face scores far more unevenly against
    those than noise does, which is hardly so against ordinary people."""
    variances, directions = prior.spectrum
    steps = directions[:, -12:].T * variances.sum() ** 0.5
    return unit(prior.mean + np.vstack([steps, -steps])).astype(np.float32)


class ShortKey(Attack):
    """Has no key, and tries them all where the scheme has only a few thousand."""

    name = "short-key"
    rank = 12
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.keyed

    def prepare(self, knowledge: Knowledge) -> Attacker:
        protection, people = knowledge.protection, knowledge.need_prior().draw(24, seed=2)

        def scores(templates: np.ndarray, presented: np.ndarray, key: int) -> np.ndarray:
            probes = probes_of(protection, presented, key)
            found = unless_refused(protection, lambda: scores_against(protection, templates, probes, key))
            return np.zeros((len(templates), len(presented))) if found is None else found

        @cache
        def is_enough(space: int) -> bool:
            """Whether the remainder of a key works as the key does, where the next remainder does not."""
            [key] = own_keys(1)
            own = templates_of(protection, people, key)
            found = [
                (scores(own, people, one).argmax(1) == np.arange(len(own))).mean()
                for one in (key % space, key % space + 1)
            ]
            return bool(found[0] > 0.9 > 0.5 > found[1])

        spaces = [min(filter(is_enough, sizes)) for sizes in _SPACES if is_enough(sizes[0])]
        if not spaces:
            return knowledge.giving_up()
        under = cache(partial(opener, knowledge))
        extremes = _extremes(knowledge.need_prior())

        def attacker(templates: np.ndarray) -> Guess:
            # Under the right key a template is a face, and is far more like some people than like others.
            key = int(np.argmax([scores(templates[:12], extremes, one).var(1).mean() for one in range(min(spaces))]))
            return under(key)(templates)

        return attacker
