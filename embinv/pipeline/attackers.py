"""A system's protections and attackers, each fitted once.

Everything here learns from people who are drawn from the system's prior, so no real template is needed or kept.
Their gender labels come from the system's gender probe.
"""

from functools import lru_cache

import numpy as np

from embinv._util.memo import Memo
from embinv.attacks.base import Attack, Attacker, Knowledge, Level, suitable
from embinv.attacks.guess import better_sign
from embinv.errors import EmbinvError, SettingError
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.checks import call, fitted, templates_of
from embinv.protections.seeds import FIRST_KEY
from embinv.system import System
from embinv.vectors import closeness

QUICK_BUDGET = 0.5  # where many protections are attacked side by side
MOST_PAIRS = 4096
ONE_FACE: tuple[Level, ...] = ("template", "pairs", "key")
_POPULATION, _REHEARSED = 4096, 8
_POPULATION_SEED, _PAIRS_SEED, _REHEARSAL_SEED = 11, 12, 13  # Links rest on the first two.

_fits, _facts = Memo(room=64), Memo(room=1024)
# The attackers that everybody meets first have a store of their own, so that new keys cannot push them out.
_for_everybody, _for_new_keys = Memo(room=96), Memo(room=3)


def which(system: System, protection: Protection) -> tuple[object, ...]:
    """What tells one fitted protection from another. A user's class need not be hashable itself."""
    return system, type(protection), protection.spec


@lru_cache(maxsize=4)
def _population(system: System) -> tuple[np.ndarray, np.ndarray | None]:
    people = system.prior.draw(_POPULATION, seed=_POPULATION_SEED)
    return people, system.gender(people) > 0.5 if system.gender_probe else None


def rehearsal_people(prior: Gaussian) -> np.ndarray:
    """Attackers are ranked on these."""
    return prior.draw(_REHEARSED, seed=_REHEARSAL_SEED)


def leaked(prior: Gaussian, count: int) -> np.ndarray:
    """The made-up people whose pairs have leaked."""
    return prior.draw(count, seed=_PAIRS_SEED)


def fit_to(system: System, protection: Protection) -> Protection:
    if not protection.learns():  # Drawing the population takes a browser seconds.
        return fitted(protection, np.ones((1, system.length), np.float32), None)
    return fitted(protection, *_population(system))


def scheme(system: System, protection: Protection) -> Protection:
    """The protection, fitted. Those that differ only in settings which they apply afterwards share one fit."""
    call(protection, "check_length", system.length)
    late = {name: getattr(protection, name) for name in protection.set_after_fit}
    plain = protection.changed(**dict.fromkeys(late))
    return _fits.get(which(system, plain), lambda: fit_to(system, plain)).changed(**late)


def attacker(
    system: System, protection: Protection, attack: Attack, *, seed: int, pair_count: int, budget: float
) -> Attacker:
    """An attacker that is ready for the templates that a fitted protection makes with `seed`."""
    if not 2 <= pair_count <= MOST_PAIRS:
        raise SettingError(f"The number of leaked pairs is from 2 to {MOST_PAIRS}, not {pair_count}.")
    knows = attack.knows_about(protection)
    key = seed if knows in ("pairs", "key") else None
    count = pair_count if knows == "pairs" else 0

    def prepare() -> Attacker:
        pairs = None
        if count:
            people = leaked(system.prior, count)
            pairs = people, templates_of(protection, people, seed)
        return attack.ready(Knowledge(protection, system.length, system.prior, pairs, key, budget))

    if attack.instant:
        return prepare()
    store = _for_everybody if key in (None, FIRST_KEY) else _for_new_keys
    return store.get((which(system, protection), type(attack), key, count, budget), prepare)


def rehearsed(system: System, protection: Protection, attack: Attack, pair_count: int) -> float:
    """An attacker's mean cosine on a few made-up people. A faulty one comes last."""

    def rehearse() -> float:
        people, mean = rehearsal_people(system.prior), system.prior.mean
        try:
            ready = attacker(system, protection, attack, seed=FIRST_KEY, pair_count=pair_count, budget=QUICK_BUDGET)
            guess = ready(templates_of(protection, people, FIRST_KEY))
        except EmbinvError:
            return -np.inf
        guesses = better_sign(guess.embeddings, people, mean) if guess.unsigned else guess.embeddings
        return float(np.mean(closeness(guesses, people, system.metric, mean)))

    return _facts.get((which(system, protection), type(attack), pair_count), rehearse)


def for_one_face(system: System, protection: Protection) -> list[Attack]:
    """The attacks that need no more than one template, leaked pairs or the key."""

    def listed() -> list[Attack]:
        return [one for one in suitable(protection, system.length) if one.knows_about(protection) in ONE_FACE]

    return _facts.get((which(system, protection), *Attack.known().values()), listed)
