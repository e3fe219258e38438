"""The paper's experiments on PE-MIU. Each adds its figures to the rows of the results."""

from dataclasses import replace
from functools import partial

import numpy as np

from embinv._util.progress import track
from embinv.attacks.base import Attack, Knowledge
from embinv.attacks.guess import Guess
from embinv.measures.cohort import Cohort
from embinv.measures.errors import is_mated
from embinv.measures.linking import linking
from embinv.measures.rates import mean
from embinv.measures.recognition import from_scores, recognition
from embinv.measures.recovery import gender_accuracy, recovery
from embinv.measures.results import Evaluation, Recovery, Row
from embinv.paper.bench import Bench
from embinv.protections.seeds import SEEDS
from embinv.vectors import unit

SEARCHES = ("known-seed", "seed-search", "unshuffle")
_QUICK = 16  # With up to this many blocks, `unshuffle` ends long before its budget.


def verification(bench: Bench) -> list[Row]:
    """Fig. 2 and the left of Table I: with no protection, and for each K."""
    cohort, people = bench.view2, bench.view2.people[bench.view2.comparisons]
    rows = [Row(**vars(from_scores(cohort.scores, people)))]
    rows += [Row.of(pemiu, **vars(recognition(cohort, pemiu))) for pemiu in bench.pemius]
    for row in rows:  # PE-MIU has no key, so its comparator links.
        in_order = people[np.argsort(~is_mated(people), kind="stable")]
        row.linking = linking(np.array([row.scores["mated"] + row.scores["non_mated"]]), in_order, "comparator")
        row.linking.curve = {}
    strangers = cohort.comparisons[~is_mated(cohort.people[cohort.comparisons])]
    genders = [{bench.lfw.labels.of(image).female for image in bench.images[both]} for both in strangers]
    for name, kinds in (("same_gender", ({True}, {False})), ("different_gender", ({True, False},))):
        chosen = np.array([both in kinds for both in genders])
        for row in rows if chosen.sum() > 1 else []:
            setattr(row, name, mean(np.array(row.scores["non_mated"])[chosen], cohort.people[strangers[chosen]]))
    return rows


def _direct(bench: Bench, row: Row, templates: np.ndarray) -> Row:
    """The paper's attacker, who inverts a template as it is stored."""
    row.attacks.append(recovery(bench.selected, Guess(templates)))
    row.gender = gender_accuracy(bench.system, templates, bench.selected.victims[: len(templates)])
    return row


def reversibility(bench: Bench, results: Evaluation) -> None:
    """The right of Table I: a fresh uniform shuffle for each template, against the same photo and against another."""
    mated: Cohort = replace(bench.view2, victims=bench.victims(bench.sampled))
    originals, first = bench.selected.victims.embeddings, mated.victims.embeddings
    stored = [(results.unprotected, originals, first)]
    for pemiu, row in zip(bench.pemius, results.shuffles, strict=False):
        templates = bench.templates(pemiu, originals, "deployed")
        stored.append((row, templates, bench.templates(pemiu, first[: bench.plan.cell], "other")))
    for row, templates, others in stored:
        _direct(bench, row, templates).attacks[-1].rsr_other = recovery(mated, Guess(others)).rsr_other


def complexity(bench: Bench, results: Evaluation) -> None:
    """Table III: exactly P blocks moved, for every K and P."""
    originals = bench.selected.victims.embeddings[: bench.plan.cell]
    for pemiu in track([one.changed(moved=moved) for one in bench.pemius for moved in one.moves], "Table III"):
        parts = originals[:, None] if bench.plan.shared_permutation else [originals]  # Each call draws from the start.
        templates = np.concatenate([bench.templates(pemiu, part, "complexity") for part in parts])
        results.shuffles.append(_direct(bench, Row.of(pemiu), templates))


def _searched(cohort: Cohort, attack: Attack, knowledge: Knowledge, count: int | None) -> Recovery:
    templates = knowledge.protection.protect(unit(cohort.victims.embeddings[:count]), seed=knowledge.seed)
    guess = attack.ready(knowledge)(templates)
    found = recovery(cohort, guess).model_copy(update={"name": attack.name, "knows": attack.knows})
    found.seconds = None if guess.seconds is None else round(float(guess.seconds.mean()), 5)
    return found


def attackers(bench: Bench, results: Evaluation) -> None:
    """Those that put the blocks back."""
    cohort, plan = bench.selected, bench.plan
    for pemiu, row in zip(track(bench.pemius, "Attackers"), results.shuffles, strict=False):
        for attack in (Attack.known()[name]() for name in SEARCHES):
            if attack.suits(pemiu, cohort.length):
                quick = pemiu.blocks <= _QUICK and not attack.most_seeds
                count = None if attack.instant else plan.cell if quick else plan.searches
                seed = plan.seed_for("deployed", str(pemiu.block_size)) % (attack.most_seeds or SEEDS)
                search = partial(
                    _searched, cohort, attack, Knowledge(pemiu, cohort.length, cohort.prior, seed=seed), count
                )
                found = cohort.remember_record((attack,), (pemiu.spec, attack.name, count), Recovery, search)
                row.attacks.append(found)
