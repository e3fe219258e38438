"""One protection on one cohort: its price, what each attacker recovers, its linkability, and its verdicts."""

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks.base import ASKING, LEVELS, Attack, Level, suitable
from embinv.attacks.guess import Guess
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.attacks.whole_database import MOST
from embinv.errors import DataError, EmbinvError
from embinv.measures.attacks import Run, Target
from embinv.measures.attributes import attribute
from embinv.measures.cohort import Cohort
from embinv.measures.linkers import link
from embinv.measures.rates import share
from embinv.measures.recognition import eer_with_own_keys, recognition, with_scores
from embinv.measures.recovery import recovery
from embinv.measures.results import Recovery, Row, Skipped
from embinv.measures.verdicts import steps, verdict_of
from embinv.protections.base import Protection
from embinv.protections.checks import call, check_keying
from embinv.vectors import accepted, unit


@dataclass(frozen=True)
class _Unprotected(Protection):
    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        return np.asarray(embeddings)


def chance(cohort: Cohort) -> Recovery:
    """What the average face scores: the prior's or that of the attacker's people, whichever does better."""
    means = (unit(mean)[None].repeat(len(cohort.victims), 0) for mean in (cohort.prior.mean, cohort.known.mean(0)))
    found = max((recovery(cohort, Guess(mean)) for mean in means), key=lambda one: one.mean_cosine)
    return found.model_copy(update={"name": "average face"})


def _limits(target: Target) -> dict[Level, str]:
    """What this data allows the attackers less of than a real one may have."""
    limits: dict[Level, str] = {}
    if (database := target.knowledge.database) is not None and min(len(database), len(target.cohort.known)) < MOST:
        limits["database"] = (
            f"The attacker had {len(database):,} templates and {len(target.cohort.known):,} other embeddings. Against "
            f"a key that mixes the numbers, whole-database can need {MOST:,} of each, so a larger one may fall."
        )
    if target.scheme.keyed and (pairs := min(len(target.cohort.known), target.room)) < USUAL_PAIRS:
        limits["pairs"] = f"The attacker had only {pairs} pairs."
    return limits


def _fill(row: Row, target: Target, attacks: list[Attack], average: Recovery) -> list[Skipped]:
    """Run the attacks and all that builds on them, and return those that failed to run."""
    cohort, runs, skipped, limits = target.cohort, {}, [], _limits(target)
    fmr = float(cohort.fmr or 0.001)
    for attack in sorted(attacks, key=lambda one: LEVELS.index(one.knows_about(target.scheme))):
        try:
            runs[attack.name] = target.attacked_by(attack)
        except EmbinvError as error:
            limits[attack.knows_about(target.scheme)] = f"{attack.name} could not run. {error}"
            if not isinstance(error, DataError):
                skipped.append(Skipped(**dict(row), attack=attack.name, reason=str(error)))
    for run in runs.values() if cohort.for_the_page else ():
        if run.recovery.by_pairs and verdict_of(run.recovery.by_pairs[-1], average, fmr) != "held":
            counts = (count for count in PAIR_COUNTS if count <= target.room)
            run.recovery.by_made_up_pairs = [target.with_made_up_pairs(run.attack, count) for count in counts]
    row.attacks = [run.recovery for run in runs.values()]
    row.steps = steps(row.attacks, average, fmr, limits)
    row.guesses = {level: runs[step.attack].guesses[:2].tolist() for level, step in row.steps.items() if step.attack}

    def winner(level: Level, *verdicts: str) -> Run | None:
        return runs[row.steps[level].attack or ""] if row.steps[level].verdict in verdicts else None

    working = {best for level in ("template", "database") if (best := winner(level, "leaks", "broken"))}
    if found := link(target, sorted(working, key=lambda run: run.attack.name), winner("key", "leaks", "broken")):
        row.linking, row.linking_with_keys, scores = found
        row.scores |= scores
    for name, (known, truth) in cohort.attributes.items():
        if read := attribute(target, known, truth, winner("template", "broken"), winner("key", "broken")):
            row.attributes[name] = read
    return skipped


def unprotected(cohort: Cohort, average: Recovery) -> Row:
    scheme, people = _Unprotected(), cohort.people[cohort.comparisons]
    row = with_scores(Row(size=4 * cohort.length), cohort.scores, people, cohort.fmr)
    if cohort.protocol.threshold is not None and row.errors.det and cohort.fmr:
        missed = ~accepted(np.array(row.scores["mated"]), cohort.threshold)
        row.errors.fmr, row.errors.thresholds = cohort.fmr, cohort.thresholds
        row.errors.fnmr = {cohort.fmr: share(missed, people[people[:, 0] == people[:, 1]])}
    attacks = [one for one in suitable(scheme, cohort.length) if one.instant or one.knows in ASKING]
    matcher = recognition(cohort, scheme).errors
    _fill(row, Target(cohort, scheme, matcher.thresholds.get(matcher.fmr or "")), attacks, average)
    row.eer_own_keys = row.errors.eer
    return row


def measure(cohort: Cohort, protection: Protection, average: Recovery) -> tuple[Row, list[Skipped]]:
    """The row, and the attacks that failed to run."""
    scheme = cohort.fit(protection)
    attacks = [one for one in suitable(scheme, cohort.length) if not one.most_seeds]

    def compute() -> np.ndarray:
        check_keying(scheme, cohort.prior.draw(16))
        row = recognition(cohort, scheme)
        row.remarks = [str(remark) for remark in call(scheme, "remarks")]
        row.eer_own_keys = eer_with_own_keys(cohort, scheme) if scheme.keyed and row.errors.eer else row.errors.eer
        skipped = _fill(row, Target(cohort, scheme, row.errors.thresholds.get(row.errors.fmr or "")), attacks, average)
        return np.array(
            json.dumps(
                [
                    row.model_dump() | {"scores": row.scores, "guesses": row.guesses},
                    [one.model_dump() for one in skipped],
                ]
            ).encode()
        )

    row, skipped = json.loads(cohort.remember((scheme, *attacks), scheme.spec, compute).item())
    return Row(**row), [Skipped(**one) for one in skipped]
