"""The attackers that put the blocks back, and the whitened control that shows where that stops working."""

from itertools import compress

import numpy as np

from embinv import attacks
from embinv._util.disk_cache import checksum, code_checksum, remember_rows
from embinv._util.progress import track
from embinv._util.threads import parallel
from embinv.attacks.blocks import MOST_BLOCKS
from embinv.attacks.guess import BUDGET
from embinv.attacks.prior import Prior
from embinv.attacks.seed_search import cost_of_search
from embinv.datasets.lfw import person
from embinv.evaluation import metrics
from embinv.evaluation.bench import Bench, Pairs, Section
from embinv.evaluation.verification import eer, pair_scores
from embinv.gaussian import FEWEST_ROWS
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import PAGE_SEEDS
from embinv.vectors import cosine, restored

_QUICK = 16  # With up to this many blocks, `unshuffle` ends long before its budget.


def _search(name: str, pemiu: PEMIU, templates: np.ndarray, prior: Prior) -> tuple[np.ndarray, ...]:
    """The guessed embeddings, the verdicts, the seconds and the seeds a second. Each template is searched alone."""

    def one(template: np.ndarray) -> list[float]:
        guess = attacks.attack(name, template[None], block_size=pemiu.block_size, prior=prior, repeatable=True)
        assert guess.seconds is not None and guess.confident is not None and guess.orders is not None
        return [guess.confident[0], guess.seconds[0], guess.seeds_a_second or 0, *guess.orders[0]]

    def warm(part: np.ndarray) -> np.ndarray:
        return np.array(parallel(one, list(part)))

    attacks.attack("unshuffle", templates[:1], block_size=pemiu.block_size, prior=prior, budget=1e-3)  # compiles it
    key = (name, pemiu.spec, checksum(prior.covariance), checksum(prior.mean), code_checksum())
    table = remember_rows("searches", key, warm, templates, chunk=50)
    return pemiu.restore(templates, table[:, 3:].astype(int)), table[:, 0] > 0, table[:, 1], table[:, 2]


def _outcome(bench: Bench, guessed: np.ndarray) -> Section:
    originals = bench.originals[: len(guessed)]
    right = restored(guessed, originals)
    rebuilt = bench.rebuild(bench.originals)[: len(guessed)]
    unprotected = bench.rsr(cosine(rebuilt, originals))
    rebuilt[~right] = bench.rebuild(guessed[~right])  # The same embedding would give the same face again.
    return {
        "restored": metrics.rate(right),
        "rsr": bench.rsr(cosine(rebuilt, originals)),
        "unprotected_rsr": unprotected,
        "probe": bench.probe_accuracy(rebuilt),
    }


def _searched(bench: Bench, name: str, size: str) -> Section:
    pemiu, plan = bench.pemius[size], bench.plan
    originals = bench.originals[: plan.cell if name == "unshuffle" and pemiu.blocks <= _QUICK else plan.searches]
    if name == "unshuffle":
        templates = bench.deployed(size, originals)
    else:
        seeds = np.random.RandomState(plan.seed_for("seeds", size)).randint(PAGE_SEEDS, size=len(originals))
        templates = np.concatenate([pemiu.protect(e[None], seed=s) for e, s in zip(originals, seeds, strict=True)])
    guessed, confident, seconds, rates = _search(name, pemiu, templates, bench.system.prior)
    right = restored(guessed, originals)
    cell = _outcome(bench, guessed) | {
        "verdict_right": metrics.rate(confident == right),
        "restored_in_budget": metrics.rate(right & (seconds <= BUDGET)),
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
    known = halves[1] if learnt else halves[0] + halves[1]
    if len(known) < FEWEST_ROWS:  # Nearly everybody is attacked, which leaves the attacker nobody to learn from.
        return section
    secret, prior = even.whiten(originals), Prior.fit(even.whiten(known))
    for size, pemiu in bench.pemius.items():
        if pemiu.blocks <= _QUICK:
            guessed = _search("unshuffle", pemiu, bench.deployed(size, secret), prior)[0]
            section[size]["restored"] = metrics.rate(restored(guessed, secret))
    return section
