"""The attacker who undoes a pad, a mask or a table. Such a key is the difference between two templates of one face."""

import numpy as np

from embinv.attacks._own_key import agree, opener, translations
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.protections.base import Protection
from embinv.protections.checks import templates_of
from embinv.protections.seeds import own_keys


class Rekey(Attack):
    """Has no key, and learns from leaked pairs how to turn a template into one under a key of its own."""

    name = "rekey"
    knows = "pairs"
    rank = 12
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.shares_key

    def prepare(self, knowledge: Knowledge) -> Attacker:
        (embeddings, stolen), [key] = knowledge.need_pairs(), own_keys(1)
        once, again = (templates_of(knowledge.protection, embeddings[:1], key) for _ in range(2))
        if once.dtype.kind != "f" and np.mean(once == again) < 0.1:  # Fresh randomness leaves nothing to compare.
            return knowledge.giving_up()
        own, taught = templates_of(knowledge.protection, embeddings, key), max(1, min(3 * len(stolen) // 4, 256))
        with np.errstate(all="ignore"):  # A wrong way gives any bits.
            ways = translations(stolen[:taught], own[:taught])
            translate = next((way for way in ways if agree(way(stolen[taught:][:32]), own[taught:][:32])), None)
        if translate is None:
            return knowledge.giving_up()
        attacker = knowledge.public("opener", lambda public: opener(public, key))
        return lambda templates: attacker(translate(templates))
