"""The attacker with a whole stolen database, no key and no pairs.

One key for everybody keeps the shape of the crowd, and the attacker knows that shape from other people. It tries three
ways to lay one over the other, each in a file of its own: for a key that is added, for one that acts on single
numbers, and for one that mixes them.
"""

import numpy as np

from embinv.attacks._added_key import undo_added_key
from embinv.attacks._column_key import undo_column_key
from embinv.attacks._mixing_key import undo_mixing_key
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.learned import affordable_draws
from embinv.protections.base import Protection

FEWEST, MOST = 20, 10_000  # templates. With fewer than the most, a key that mixes numbers may escape it.
_OWN_TEMPLATES = 4000


class WholeDatabase(Attack):
    """Has no key and no pairs, and lays the whole stolen crowd over other people's."""

    name = "whole-database"
    knows = "database"
    rank = 14

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.shares_key

    def prepare(self, knowledge: Knowledge) -> Attacker:
        prior, database = knowledge.need_prior(), knowledge.database
        if database is None or len(database) < FEWEST or not np.ptp(database[:100], axis=0).any():
            return knowledge.giving_up()
        database = database[:MOST]
        people = prior.draw(_OWN_TEMPLATES, seed=1) if knowledge.others is None else knowledge.others
        people = people.astype(np.float32)
        affordable = affordable_draws(knowledge.protection, prior.length, _OWN_TEMPLATES)
        with np.errstate(all="ignore"):  # A wrong way gives any numbers.
            attacker = undo_added_key(knowledge, database)
            attacker = attacker or undo_column_key(knowledge, database, people[:affordable])
        attacker = attacker or undo_mixing_key(knowledge, database, people[: 2 * MOST])
        return attacker or knowledge.giving_up()
