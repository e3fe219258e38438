"""The attackers that put the blocks back, and the whitened control that shows where that stops working."""

from itertools import compress

import numpy as np

from embinv import attacks, metrics
from embinv.attacks import AttackName
from embinv.attacks.guess import BUDGET
from embinv.attacks.puzzle import MOST_BLOCKS
from embinv.attacks.seed_search import cost_of_search
from embinv.evaluation.bench import Bench, Pairs, Section
from embinv.evaluation.lfw import person
from embinv.evaluation.verification import eer, pair_scores
from embinv.memo import checksum, remember_rows
from embinv.parallel import parallel
from embinv.pemiu import PAGE_SEEDS, PEMIU, cosine
from embinv.prior import Prior
from embinv.progress import track

_QUICK = 16  # With up to this many blocks, `unshuffle` ends long before its budget.


def _search(name: AttackName, pemiu: PEMIU, templates: np.ndarray, prior: Prior) -> tuple[np.ndarray, ...]:
    """The guessed embeddings, the verdicts, the seconds and the seeds a second. Each template is searched alone."""

    def one(template: np.ndarray) -> list[float]:
        guess = attacks.attack(name, template[None], block_size=pemiu.block_size, prior=prior, repeatable=True)
        assert guess.seconds is not None
        return [guess.confident[0], guess.seconds[0], guess.seeds_a_second or 0, *guess.orders[0]]

    def warm(part: np.ndarray) -> np.ndarray:
        return np.array(parallel(one, list(part)))

    attacks.attack("unshuffle", templates[:1], block_size=pemiu.block_size, prior=prior, budget=1e-3)  # compiles it
    key = (name, pemiu, checksum(prior.covariance))
    table = remember_rows("searches", key, warm, templates, chunk=50)
    return pemiu.restore(templates, table[:, 3:].astype(int)), table[:, 0] > 0, table[:, 1], table[:, 2]


def _outcome(bench: Bench, guessed: np.ndarray) -> Section:
    originals = bench.originals[: len(guessed)]
    restored = (guessed == originals).all(1)
    rebuilt = bench.rebuild(bench.originals)[: len(guessed)]
    unprotected = bench.rsr(cosine(rebuilt, originals))
    rebuilt[~restored] = bench.rebuild(guessed[~restored])  # The same embedding would give the same face again.
    return {
        "restored": metrics.rate(restored),
        "rsr": bench.rsr(cosine(rebuilt, originals)),
        "unprotected_rsr": unprotected,
        "probe": bench.probe_accuracy(rebuilt),
    }


def _searched(bench: Bench, name: AttackName, size: str) -> Section:
    pemiu, plan = bench.pemius[size], bench.plan
    originals = bench.originals[: plan.cell if name == "unshuffle" and pemiu.blocks <= _QUICK else plan.searches]
    if name == "unshuffle":
        templates = bench.deployed(size, originals)
    else:
        seeds = np.random.RandomState(plan.seed_for("seeds", size)).randint(PAGE_SEEDS, size=len(originals))
        templates = np.concatenate([pemiu.protect(e[None], seed=s) for e, s in zip(originals, seeds, strict=True)])
    guessed, confident, seconds, rates = _search(name, pemiu, templates, bench.system.prior)
    restored = (guessed == originals).all(1)
    cell = _outcome(bench, guessed) | {
        "verdict_right": metrics.rate(confident == restored),
        "restored_in_budget": metrics.rate(restored & (seconds <= BUDGET)),
        "mean_seconds": round(float(seconds.mean()), 5),
    }
    if name == "seed-search":
        speed = float(np.median(rates))
        cell |= {"seeds_a_second": round(speed)} | {
            f"cost_{bits}_bit": cost_of_search(bits, speed) for bits in (32, 128)
        }
    return cell


def attackers(bench: Bench) -> Section:
    section: Section = {"known-seed": {}, "seed-search": {}, "unshuffle": {}}
    for size, pemiu in track(bench.pemius.items(), "Attackers"):
        seed = bench.plan.seed_for("known", size)
        guess = attacks.attack("known-seed", pemiu.protect(bench.originals, seed=seed), block_size=int(size), seed=seed)
        section["known-seed"][size] = _outcome(bench, guess.embeddings)
        if pemiu.blocks <= MOST_BLOCKS:
            section["seed-search"][size] = _searched(bench, "seed-search", size)
            section["unshuffle"][size] = _searched(bench, "unshuffle", size)
    return section


def _images(view2: Pairs, chosen: np.ndarray, without: set[str]) -> list[np.ndarray]:
    """The embedding of each image in the chosen pairs, with a person's rows together."""
    rows = {
        image: row
        for pair, *both in compress(zip(view2.pairs, view2.first, view2.second, strict=True), chosen)
        for image, row in zip((pair.first, pair.second), both, strict=True)
        if person(image) not in without
    }
    return [rows[image] for image in sorted(rows)]


def whitened(bench: Bench) -> Section:
    """The defender learns from View 2's even folds and the attacker from the odd ones, which share no person.

    Whitening must be learnt from the population that it protects: learnt from other faces, it leaves a pattern.
    Only a set too small to learn from is whitened with the system's prior.
    """
    view2, originals = bench.view2, bench.originals[: bench.plan.searches]
    attacked = {person(name) for name in bench.selection.names[: len(originals)]}
    is_odd = np.array([pair.fold % 2 for pair in view2.pairs], bool)
    halves = [_images(view2, chosen, attacked) for chosen in (~is_odd, is_odd)]
    learnt = min(map(len, halves)) >= 2 * bench.system.length
    even, odd = (Prior.fit(half) if learnt else bench.system.prior for half in halves)
    first, second = (np.where(is_odd[:, None], even.whiten(e), odd.whiten(e)) for e in (view2.first, view2.second))
    section: Section = {
        name: {"eer": eer(scores, view2.mated), "learnt_from": "other LFW people" if learnt else "the system's prior"}
        for name, scores in pair_scores(bench, first, second).items()
    }
    secret, prior = even.whiten(originals), Prior.fit(even.whiten(halves[1] if learnt else halves[0] + halves[1]))
    for size, pemiu in bench.pemius.items():
        if pemiu.blocks <= _QUICK:
            guessed = _search("unshuffle", pemiu, bench.deployed(size, secret), prior)[0]
            section[size]["restored"] = metrics.rate((guessed == secret).all(1))
    return section
