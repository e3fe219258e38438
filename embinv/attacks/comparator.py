"""The attackers who run the scheme's own comparator on a stolen template. No encoding survives them.

They need only probes: made with no key or a wrong one, taken from leaked pairs, or made with the key.
"""

import numpy as np

from embinv.attacks._equations import Scale, rehearsed_scale
from embinv.attacks._unsigned import ignores_sign, up_to_sign
from embinv.attacks.answers import by_answers
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.attacks.matcher import Matcher
from embinv.protections.base import Protection
from embinv.protections.checks import (
    made_up,
    probes_of,
    sample_template,
    scores_against,
    scores_of,
    templates_of,
    unless_refused,
)
from embinv.protections.encrypted import Encrypted
from embinv.protections.seeds import own_keys

_MOST_PROBES, _FEWEST_PROBES = 400, 32
_NUMBERS = 100_000_000  # that may be compared for one template
_POOR = 0.1  # Scores that explain less of the cosine than this may follow its square.
_OFFLINE_TRIES, _AT_ONCE = 5000, 4_000_000


def through_comparator(knowledge: Knowledge, stored_with: int, asked_with: int) -> Attacker:
    """`stored_with` stands in a rehearsal for the victims' seed."""
    protection, prior = knowledge.protection, knowledge.need_prior()
    scale = rehearsed_scale(knowledge, stored_with, asked_with)
    affordable = max(_FEWEST_PROBES, _NUMBERS // len(sample_template(protection, prior.length)))
    if scale.lowest > 0.95:
        # Nearly all strangers get the lowest score, so the comparator is as good as a matcher that answers yes or no.
        tries = min(_OFFLINE_TRIES, affordable)
        somebody = prior.draw(4, seed=2)
        stored, probes = templates_of(protection, somebody, stored_with), probes_of(protection, somebody, asked_with)
        if not (scores_of(protection, stored, probes, asked_with) > scale.knots[0]).any():
            return knowledge.giving_up()
        return lambda rows: by_answers(prior, Matcher(protection, rows, asked_with, scale.knots[0], tries))
    if scale.explained < _POOR and ignores_sign(knowledge, stored_with, asked_with):
        return up_to_sign(knowledge, asked_with)
    if not scale.tells:
        return knowledge.giving_up()
    presented = prior.draw(min(_MOST_PROBES, 2 * prior.length, affordable), seed=5)
    probes, solve = probes_of(protection, presented, asked_with), scale.solver(prior, presented)
    return lambda rows: Guess(solve(scores_against(protection, rows, probes, asked_with)))


class Comparator(Attack):
    """Has no key, and solves for the embedding from the comparator's scores against made-up people."""

    name = "comparator"
    rank = 9
    searches = True

    def prepare(self, knowledge: Knowledge) -> Attacker:
        return through_comparator(knowledge, *own_keys(2))


class KeyedComparator(Attack):
    """Has the key, and solves for the embedding from the comparator's scores against made-up people."""

    name = "comparator-key"
    knows = "key"
    rank = 11
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.keyed and not isinstance(protection, Encrypted)

    def prepare(self, knowledge: Knowledge) -> Attacker:
        return through_comparator(knowledge, knowledge.need_seed(), knowledge.need_seed())


class PairsComparator(Attack):
    """Has no key, and solves for the embedding from the comparator's scores against the leaked templates."""

    name = "comparator-pairs"
    knows = "pairs"
    rank = 10
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        """A leaked template must pass for a probe."""
        somebody = made_up(1, length)
        return (
            protection.shares_key
            and templates_of(protection, somebody, 0).shape == probes_of(protection, somebody, 0).shape
        )

    def prepare(self, knowledge: Knowledge) -> Attacker:
        (embeddings, templates), protection, [wrong] = knowledge.need_pairs(), knowledge.protection, own_keys(1)
        embeddings, templates = embeddings[:_MOST_PROBES], templates[:_MOST_PROBES]
        first, second = np.triu_indices(min(len(templates), 80), 1)
        parts = np.array_split(np.arange(len(first)), 1 + len(first) * templates.shape[1] // _AT_ONCE)
        found = unless_refused(
            protection, lambda: [scores_of(protection, templates[first[i]], templates[second[i]], wrong) for i in parts]
        )
        scores = np.concatenate(found) if found else np.zeros(0)
        if len(scores) < 20 or not (scale := Scale.fit(scores, (embeddings[first] * embeddings[second]).sum(1))).tells:
            return knowledge.giving_up()
        solve = scale.solver(knowledge.need_prior(), embeddings)
        return lambda rows: Guess(solve(scores_against(protection, rows, templates, wrong)))
