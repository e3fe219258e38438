"""A system's protections and attackers, each fitted once: the ladder of what an attacker may know.

Everything here learns from people who are drawn from the system's prior, so no real template is needed or kept.
Their gender labels come from the system's probe.
"""

from functools import lru_cache

import numpy as np

from embinv.attacks.base import LEVELS, Attack, Attacker, Knowledge, Level, suitable
from embinv.attacks.guess import BUDGET
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.errors import SettingError
from embinv.protections import parse_protection
from embinv.protections.base import Protection
from embinv.protections.checks import fitted, templates_of
from embinv.system import System
from embinv.vectors import cosine

QUICK_BUDGET = 0.5  # seconds a template, where many protections are attacked side by side
MOST_PAIRS = 4096
_POPULATION, _TRIALS = 4096, 4
_POPULATION_SEED, _PAIRS_SEED, _TRIALS_SEED = 11, 12, 13  # Links rest on the first two.


def fit_to(system: System, protection: Protection) -> Protection:
    people = system.prior.draw(_POPULATION, seed=_POPULATION_SEED)
    return fitted(protection, people, system.gender(people) > 0.5 if system.gender_probe else None)


@lru_cache(maxsize=64)
def scheme(system: System, spec: str) -> Protection:
    return fit_to(system, parse_protection(spec))


@lru_cache(maxsize=64)
def _attacker(system: System, spec: str, name: str, key: int | None, pairs: int, budget: float) -> Attacker:
    protection, leaked = scheme(system, spec), None
    if pairs and key is not None:
        people = system.prior.draw(pairs, seed=_PAIRS_SEED)
        leaked = people, templates_of(protection, people, key)
    return Attack.known()[name]().ready(Knowledge(protection, system.length, system.prior, leaked, key, None, budget))


def attacker(
    system: System, spec: str, name: str, *, seed: int, pairs: int = USUAL_PAIRS, budget: float = BUDGET
) -> Attacker:
    """An attacker that is ready for templates which were made with `seed`."""
    if not 2 <= pairs <= MOST_PAIRS:
        raise SettingError(f"The number of leaked pairs is from 2 to {MOST_PAIRS}, not {pairs}.")
    knows = Attack.named(name, "attacker")().knows_about(scheme(system, spec))
    return _attacker(system, spec, name, None if knows == "template" else seed, pairs * (knows == "pairs"), budget)


def _strength(system: System, spec: str, name: str) -> float:
    """An attacker's mean cosine as it was measured, or else on a few made-up people. The victim has no say."""
    for row in (system.protection_results or {}).get("protections", []):
        for measured in row["attacks"] if row["spec"] == spec else []:
            if measured["name"] == name:
                return measured["cosine"]
    people = system.prior.draw(_TRIALS, seed=_TRIALS_SEED)
    guess = attacker(system, spec, name, seed=1, budget=QUICK_BUDGET)(templates_of(scheme(system, spec), people, 1))
    return float(np.mean(cosine(guess.embeddings, people)))


@lru_cache(maxsize=256)
def best_attack(system: System, spec: str, level: Level) -> Attack:
    """The strongest attack that knows this much, or that knows less if none does."""
    protection = scheme(system, spec)
    attacks = [one for one in suitable(protection, system.length) if one.audited]
    for known in reversed(LEVELS[: LEVELS.index(level) + 1]):
        if rivals := [one for one in attacks if one.knows_about(protection) == known]:
            return max(rivals, key=lambda one: _strength(system, spec, one.name)) if rivals[1:] else rivals[0]
    raise SettingError(f"No attacker suits {spec}.")
