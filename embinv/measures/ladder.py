"""One face against the best attackers of a step. The page and `embinv invert` both take their verdict from here."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from embinv._util.foreign import is_foreign
from embinv.attacks.average_face import AverageFace
from embinv.attacks.base import Attack, Level
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.measures.results import Recovery
from embinv.measures.stored import row_of
from embinv.measures.verdicts import strongest
from embinv.pipeline import attackers
from embinv.pipeline.reconstruction import Reconstruction, reconstruct
from embinv.protections.base import Protection
from embinv.system import System

_LUCK = 0.02  # An attacker must beat the average face's cosine by this much.


def _best(system: System, protection: Protection, attacks: list[Attack], pair_count: int) -> Attack:
    """By what was measured on many faces, or else by a rehearsal. This face has no say."""
    row = row_of(system, protection)
    measured = {one.name: one.with_pairs(pair_count) for one in row.attacks} if row else {}
    if measured:
        attacks = [one for one in attacks if one.name in measured or is_foreign(one)]
    if all(one.name in measured and measured[one.name].rehearsal is not None for one in attacks):
        standings = [measured[one.name].model_copy(update={"name": one.name}) for one in attacks]
    else:
        standings = [
            Recovery(name=one.name, verdict="held", rehearsal=attackers.rehearsed(system, protection, one, pair_count))
            for one in attacks
        ]
    chance = attackers.rehearsed(system, protection, AverageFace(), pair_count) + _LUCK
    best = strongest([Recovery(name=AverageFace.name, verdict="held", rehearsal=chance), *standings])
    return Attack.known()[best.name]()


def _in_turn(system: System, protection: Protection, level: Level, pair_count: int) -> Iterator[Attack]:
    """The best of those that get ready quickly, then the best of all, and then the same for the step below."""
    steps = ("template", level) if protection.keyed or level == "key" else ("template",)  # The key makes any pairs.
    attacks = [
        one
        for step in dict.fromkeys(steps)  # Of two that do equally well, the one that knows less comes first.
        for one in attackers.for_one_face(system, protection)
        if one.knows_about(protection) == step and not one.most_seeds
    ]
    yield _best(system, protection, [one for one in attacks if not one.slow], pair_count)
    yield _best(system, protection, attacks, pair_count)
    if level == "key":
        yield from _in_turn(system, protection, "pairs", USUAL_PAIRS)
    if level == "pairs":
        yield from _in_turn(system, protection, "template", USUAL_PAIRS)


def attack_at(
    system: System,
    embedding: np.ndarray,
    protection: Protection,
    levels: Sequence[Level],
    *,
    seed: int,
    pair_count: int = USUAL_PAIRS,
    budget: float = attackers.QUICK_BUDGET,
) -> list[Reconstruction]:
    """For each step the first face that is accepted, since an attacker can present several, or else the best one's.

    An attacker who knows more can still use an earlier guess, so those of the steps below are tried too.
    """
    scheme = attackers.scheme(system, protection)

    @cache
    def run(attack: str, count: int) -> Reconstruction:
        return reconstruct(system, embedding, [scheme], attack=attack, seed=seed, pair_count=count, budget=budget)[0]

    def at(level: Level) -> Reconstruction:
        count = pair_count if level == "pairs" else USUAL_PAIRS
        rejected = []
        for attack in _in_turn(system, scheme, level, count):
            result = run(attack.name, count if attack.knows == "pairs" else USUAL_PAIRS)
            if result.accepted():
                return result
            rejected.append(result)
        return rejected[1]  # the best of all at this step

    return [at(level) for level in levels]
