"""A system's protections and attackers, each fitted once.

Everything here learns from people who are drawn from the system's prior, so no real template is needed or kept.
Their gender labels come from the system's gender probe.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from embinv._util.foreign import is_foreign
from embinv.attacks.average_face import AverageFace
from embinv.attacks.base import Attack, Attacker, Knowledge, Level, included, suitable
from embinv.attacks.guess import better_sign
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.errors import EmbinvError, SettingError
from embinv.gaussian import Gaussian
from embinv.protections import parse_protection
from embinv.protections.base import Protection
from embinv.protections.checks import call, fitted, templates_of
from embinv.protections.seeds import FIRST_KEY
from embinv.system import System
from embinv.vectors import closeness

QUICK_BUDGET = 0.5  # where many protections are attacked side by side
MOST_PAIRS = 4096
ONE_FACE: tuple[Level, ...] = ("template", "pairs", "key")
_NEEDLESS = 0.005  # Of two attackers that do equally well, the one that knows less is shown.
_LUCK = 0.02  # An attacker must beat the average face by this much.
_HASTE = 0.12  # A slow attacker must gain this much, where somebody waits.
_POPULATION, _REHEARSED = 4096, 8
_POPULATION_SEED, _PAIRS_SEED, _REHEARSAL_SEED = 11, 12, 13  # Links rest on the first two.


@lru_cache(maxsize=4)
def _population(system: System) -> tuple[np.ndarray, np.ndarray | None]:
    people = system.prior.draw(_POPULATION, seed=_POPULATION_SEED)
    return people, system.gender(people) > 0.5 if system.gender_probe else None


def rehearsal_people(prior: Gaussian) -> np.ndarray:
    """Attackers are ranked on these."""
    return prior.draw(_REHEARSED, seed=_REHEARSAL_SEED)


def fit_to(system: System, protection: Protection) -> Protection:
    return fitted(protection, *_population(system))


@lru_cache(maxsize=64)
def _fitted(system: System, spec: str) -> Protection:
    return fit_to(system, parse_protection(spec))


def scheme(system: System, spec: str) -> Protection:
    """Protections that differ only in settings which they apply after learning share one fit."""
    wanted = parse_protection(spec)
    call(wanted, "check_length", system.length)
    late = {name: getattr(wanted, name) for name in wanted.set_after_fit}
    return _fitted(system, wanted.changed(**dict.fromkeys(late)).spec).changed(**late)


def leaked(prior: Gaussian, count: int) -> np.ndarray:
    """The made-up people whose pairs have leaked."""
    return prior.draw(count, seed=_PAIRS_SEED)


def _prepare(system: System, spec: str, name: str, key: int | None, pair_count: int, budget: float) -> Attacker:
    protection, pairs = scheme(system, spec), None
    if pair_count and key is not None:
        people = leaked(system.prior, pair_count)
        pairs = people, templates_of(protection, people, key)
    return Attack.known()[name]().ready(Knowledge(protection, system.length, system.prior, pairs, key, budget))


# Those that everybody meets first have a store of their own, so that new keys cannot push them out.
_for_everybody, _for_new_keys = lru_cache(maxsize=96)(_prepare), lru_cache(maxsize=3)(_prepare)


def attacker(system: System, spec: str, name: str, *, seed: int, pair_count: int, budget: float) -> Attacker:
    """An attacker that is ready for templates which were made with `seed`."""
    if not 2 <= pair_count <= MOST_PAIRS:
        raise SettingError(f"The number of leaked pairs is from 2 to {MOST_PAIRS}, not {pair_count}.")
    attack = Attack.named(name, "attacker")()
    knows = attack.knows_about(scheme(system, spec))
    key = seed if knows in ("pairs", "key") else None
    prepare = _prepare if attack.instant else _for_everybody if key in (None, FIRST_KEY) else _for_new_keys
    return prepare(system, spec, name, key, pair_count * (knows == "pairs"), budget)


@lru_cache(maxsize=256)
def _rehearsed(system: System, spec: str, name: str, pair_count: int) -> float:
    """An attacker's mean cosine on a few made-up people. A faulty one comes last."""
    people = rehearsal_people(system.prior)
    try:
        attack = attacker(system, spec, name, seed=FIRST_KEY, pair_count=pair_count, budget=QUICK_BUDGET)
        guess = attack(templates_of(scheme(system, spec), people, FIRST_KEY))
        guesses = better_sign(guess.embeddings, people, system.prior.mean) if guess.unsigned else guess.embeddings
        return float(np.mean(closeness(guesses, people, system.metric, system.prior.mean)))
    except EmbinvError:
        return -np.inf


def for_one_face(protection: Protection, length: int) -> list[Attack]:
    """The attacks that need no more than one template, leaked pairs or the key."""
    return [one for one in suitable(protection, length) if one.knows_about(protection) in ONE_FACE]


@lru_cache(maxsize=64)
def _suited(system: System, spec: str, *_known: str) -> list[Attack]:
    return for_one_face(scheme(system, spec), system.length)


def best_attack(
    system: System, spec: str, level: Level, measured: Mapping[str, float], pair_count: int, *, quick: bool = False
) -> Attack:
    """The strongest attack that knows this much or less, as `measured` or else in a rehearsal. No victim has a say.

    With `quick`, a slow one must be clearly the stronger.
    """
    protection = scheme(system, spec)
    steps = [step for step in included(level) if step != "pairs" or level == step]  # The key makes any pairs.
    attacks = [one for one in _suited(system, spec, *Attack.known()) if one.knows_about(protection) in steps]
    attacks = [
        one for one in attacks if not one.most_seeds and (one.name in measured or is_foreign(one) or not measured)
    ]

    def strength(attack: Attack) -> float:
        knows = attack.knows_about(protection)
        if (found := measured.get(attack.name)) is None:
            found = _rehearsed(system, spec, attack.name, pair_count if knows == "pairs" else USUAL_PAIRS)
        return found - _NEEDLESS * steps.index(knows) + _LUCK * attack.is_chance - _HASTE * (quick and attack.slow)

    return max([AverageFace(), *attacks], key=strength)
