"""One protection on one cohort: its price in errors, its linkability, and what each attacker recovers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from embinv.attacks.base import LEVELS, Attack, Attacker, Knowledge, suitable
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.evaluation import bootstrap, metrics
from embinv.evaluation.audit.cohort import FEWEST_MATED, Cohort
from embinv.evaluation.bootstrap import figures, mean
from embinv.evaluation.scores import one_key, pair_scores
from embinv.ladder import QUICK_BUDGET
from embinv.protections.base import Protection
from embinv.protections.checks import sample_template, templates_of
from embinv.protections.seeds import seed_for
from embinv.vectors import accepted, cosine, restored

Row = dict[str, Any]
SEARCHED_VICTIMS = 100
# Where a template is huge, these bound the numbers that are made, compared, and held for the attackers.
_MADE, _COMPARED, _HELD = 260_000_000, 1_000_000_000, 27_000_000


def recognition(cohort: Cohort, pairs: np.ndarray, scores: np.ndarray) -> Row:
    people = cohort.people[pairs]
    mated = people[:, 0] == people[:, 1]
    counts = {"mated_pairs": int(mated.sum()), "non_mated_pairs": int((~mated).sum())}
    if min(counts.values()) < FEWEST_MATED:
        return figures(eer=None, fnmr=None) | {"fmr": None, "threshold": None} | counts
    fmr = cohort.fmr_for(pairs)
    eer, fnmr = bootstrap.error_rates(scores, people, fmr)
    return (
        figures(eer=eer, fnmr=fnmr)
        | counts
        | {
            "fmr": fmr,
            "threshold": fmr and metrics.threshold_at(scores[~mated], fmr),
            "yes_or_no": bool(np.isin(scores, (0, 1)).all()),
            "det": metrics.det_points(scores[mated], scores[~mated]),
            "scores": {"mated": scores[mated].round(6).tolist(), "non_mated": scores[~mated].round(6).tolist()},
        }
    )


def recovery(cohort: Cohort, guesses: np.ndarray) -> Row:
    """How close the guesses at the first victims come, and with a system how close the faces rebuilt from them."""
    rows, seconds = cohort.victims[: len(guesses)].T
    truth, people, has_second = cohort.embeddings[rows], cohort.people[rows], seconds >= 0
    threshold, system = cohort.operating_point[1], cohort.system

    def passing(found: np.ndarray, references: np.ndarray, which: Any = slice(None)) -> bootstrap.Estimate | None:
        if threshold is None or not len(people[which]):
            return None
        return mean(accepted(cosine(found, references), threshold)[which], people[which])

    estimates = {
        "cosine": mean(cosine(guesses, truth), people),
        "accepted": passing(guesses, truth),
        "restored": mean(restored(guesses, truth), people),
    }
    if system:
        again = system.embed(system.invert(guesses))
        estimates |= {"rsr": passing(again, truth), "rsr_other": passing(again, cohort.embeddings[seconds], has_second)}
        if system.gender_probe and cohort.female is not None:
            female = system.gender_probe.female(again, cohort.names and cohort.names[: len(rows)]) > 0.5
            estimates["gender"] = mean(female == cohort.female[: len(rows)], people)
    return figures(**estimates) | {"victims": len(rows)}


def _attacks(cohort: Cohort, scheme: Protection, templates: np.ndarray, key: int) -> Iterator[tuple[Row, Attacker]]:
    knowledge = Knowledge(scheme, cohort.length, cohort.prior, seed=key, budget=QUICK_BUDGET, repeatable=True)
    most = max(2, min(len(cohort.others), PAIR_COUNTS[-1], _HELD // templates.shape[1]))

    def run(attack: Attack, pairs: int) -> tuple[Row, Attacker]:
        known = cohort.others[:pairs]
        attacker = attack.ready(
            replace(knowledge, pairs=(known, templates_of(scheme, known, key))) if pairs else knowledge
        )
        guess = attacker(templates[: SEARCHED_VICTIMS if attack.searches else None])
        return recovery(cohort, guess.embeddings) | ({"pairs": pairs} if pairs else {}), attacker

    for attack in sorted(suitable(scheme, cohort.length), key=lambda one: LEVELS.index(one.knows_about(scheme))):
        if not attack.audited:
            continue
        named = {"name": attack.name, "knows": attack.knows_about(scheme)}
        if named["knows"] != "pairs":
            row, attacker = run(attack, 0)
        else:
            runs = {count: run(attack, count) for count in sorted({min(count, most) for count in PAIR_COUNTS})}
            row, attacker = runs[min(USUAL_PAIRS, most)]
            row = row | {"by_pairs": [one for one, _ in runs.values()]}
        yield named | row, attacker


def _linked_by_attack(
    cohort: Cohort, scheme: Protection, attacker: Attacker, seeds: tuple[int, int]
) -> tuple[Any, Any]:
    """Scores and people for two stored templates, which this protection's own comparator cannot compare."""
    both = cohort.victims[cohort.victims[:, 1] >= 0][:SEARCHED_VICTIMS]
    sides = zip(both.T, seeds, strict=True)
    first, second = (attacker(templates_of(scheme, cohort.embeddings[rows], seed)).embeddings for rows, seed in sides)
    left = np.tile(np.arange(len(both)), 10)
    right = (left + np.repeat(np.arange(10), len(both))) % len(both)
    return cosine(first[left], second[right]), cohort.people[np.column_stack([both[left, 0], both[right, 1]])]


def measure(cohort: Cohort, protection: Protection) -> Row:
    scheme, seeds = cohort.fit(protection), (seed_for(cohort.seed, "key"), seed_for(cohort.seed, "second key"))
    size = len(sample_template(scheme, cohort.length))
    references = list(dict.fromkeys(cohort.pairs[:, 0].tolist()))[: max(100, _MADE // size)]
    pairs = cohort.pairs[np.isin(cohort.pairs[:, 0], references)][: max(300, _COMPARED // size)]
    scores = pair_scores(scheme, cohort.embeddings, pairs, seeds=one_key(scheme, seeds)) if len(pairs) else np.zeros(0)
    row = recognition(cohort, pairs, scores) | {"linkability": None}
    victims = cohort.embeddings[cohort.victims[: max(20, _HELD // size), 0]]
    attacks = list(_attacks(cohort, scheme, templates_of(scheme, victims, seeds[0]), seeds[0]))
    if row["eer"] is not None:
        people, linked_by = cohort.people[pairs], "comparator"
        if scheme.keyed:
            scores = pair_scores(scheme, cohort.embeddings, pairs, seeds=seeds)
        elif type(scheme).probe is not Protection.probe:
            best, attacker = max(
                (one for one in attacks if one[0]["knows"] == "template"), key=lambda one: one[0]["cosine"]
            )
            linked_by, (scores, people) = best["name"], _linked_by_attack(cohort, scheme, attacker, seeds)
        estimate, floor = bootstrap.linkability(scores, people)
        linking = figures(linkability=estimate)
        row |= linking | {"intervals": row["intervals"] | linking["intervals"]}
        row |= {"linkability_shuffled": floor, "linked_by": linked_by}
    return row | {"attacks": [measured for measured, _ in attacks]}
