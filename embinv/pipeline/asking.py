"""One face, attacked by somebody who has no template and only asks the running matcher."""

import timeit

import numpy as np

from embinv._util.memo import Memo
from embinv.attacks.base import Attack, Level
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.attacks.matcher import Matcher
from embinv.pipeline import attackers
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, scores_against, scores_of, templates_of
from embinv.protections.encrypted import quick_matcher
from embinv.protections.seeds import FIRST_KEY
from embinv.system import System
from embinv.vectors import unit

_SIDE = 64  # made-up people on each side of a comparison
_known = Memo(room=128)


def _estimated_threshold(system: System, matcher: Protection) -> float:
    """For an FMR of 0.1% among made-up people, where the protection has not been measured."""
    stored, presented = np.split(system.prior.draw(2 * _SIDE, seed=14), 2)
    templates, probes = templates_of(matcher, stored, FIRST_KEY), probes_of(matcher, presented, FIRST_KEY)
    return float(np.quantile(scores_against(matcher, templates, probes, FIRST_KEY), 0.999, method="higher"))


def guess_by_asking(
    system: System,
    embedding: np.ndarray,
    protection: Protection,
    level: Level,
    *,
    seed: int,
    tries: int,
    threshold: float | None,
) -> np.ndarray:
    """At `answers` the matcher says whether the score passes `threshold`, and at `scores` it tells the score."""
    scheme = attackers.scheme(system, protection)
    quick = quick_matcher(scheme)
    if level == "scores":
        threshold = None
    elif threshold is None:
        name = "threshold", attackers.which(system, scheme)
        threshold = _known.get(name, lambda: _estimated_threshold(system, quick))
    matcher = Matcher(quick, templates_of(quick, unit(embedding[None]), seed), seed, threshold, tries)
    attacker = attackers.attacker(
        system, scheme, Attack.known()[level](), seed=seed, pair_count=USUAL_PAIRS, budget=attackers.QUICK_BUDGET
    )
    return attacker(matcher).embeddings[0]


def seconds_to_compare(system: System, scheme: Protection) -> float:
    """One template with one probe, on this machine, at the best of three tries."""

    def timed() -> float:
        somebody = attackers.rehearsal_people(system.prior)[:1]
        template, probe = templates_of(scheme, somebody, FIRST_KEY), probes_of(scheme, somebody, FIRST_KEY)
        return min(timeit.repeat(lambda: scores_of(scheme, template, probe, FIRST_KEY), number=1, repeat=3))

    return _known.get(("seconds", attackers.which(system, scheme)), timed)
