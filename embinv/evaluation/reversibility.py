"""What the paper's attacker gets back: the right of its Table I, and its Table III."""

import numpy as np

from embinv._util.progress import track
from embinv.evaluation.bench import Bench, Section
from embinv.system.manifest import UNPROTECTED
from embinv.vectors import cosine


def templates_by_condition(bench: Bench) -> dict[str, np.ndarray]:
    return {UNPROTECTED: bench.originals} | {size: bench.deployed(size, bench.originals) for size in bench.pemius}


def _cell(bench: Bench, templates: np.ndarray) -> Section:
    rebuilt = bench.rebuild(templates)
    similarities = cosine(rebuilt, bench.originals[: len(templates)])
    return {
        "rsr": bench.rsr(similarities),
        "similarity": round(float(similarities.mean()), 4),
        "probe": {"template": bench.probe_accuracy(templates), "reconstruction": bench.probe_accuracy(rebuilt)},
    }


def reversibility(bench: Bench) -> Section:
    """A fresh uniform shuffle for each template, judged against the same photo and against another."""
    first, second = bench.view2.first[bench.view2.mated], bench.view2.second[bench.view2.mated]
    section = {}
    for condition, templates in templates_by_condition(bench).items():
        stored = first if condition == UNPROTECTED else bench.deployed(condition, first[: bench.plan.cell], "other")
        other = cosine(bench.rebuild(stored), second[: len(stored)])
        section[condition] = _cell(bench, templates) | {"other_photo": bench.rsr(other)}
    return section


def complexity(bench: Bench) -> Section:
    """Exactly P blocks moved, for every K and P."""
    originals = bench.originals[: bench.plan.cell]
    section: Section = {size: {} for size in bench.pemius}
    for size, moved in track([(size, p) for size, pemiu in bench.pemius.items() for p in pemiu.moves], "Table III"):
        pemiu = bench.pemius[size]
        orders = pemiu.permutations(len(originals), moved=moved, seed=bench.plan.seed_for("complexity", size))
        if bench.plan.shared_permutation:
            orders[:] = orders[0]
        section[size][str(moved)] = _cell(bench, pemiu.shuffle(originals, orders))
    return section
