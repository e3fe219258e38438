"""How well the system still recognises: the paper's Fig. 2, the left of its Table I, and linkability."""

import numpy as np
from scipy.stats import sem

from embinv.evaluation import metrics
from embinv.evaluation.bench import Bench, Section
from embinv.evaluation.scores import row_scores
from embinv.system.manifest import UNPROTECTED
from embinv.vectors import accepted, cosine


def pair_scores(bench: Bench, first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    """Scores with no protection and for each K. The two sides are protected separately."""
    seed = bench.plan.seed_for
    return {UNPROTECTED: cosine(first, second)} | {
        size: row_scores(pemiu, first, second, seeds=(seed("reference", size), seed("probe", size)))
        for size, pemiu in bench.pemius.items()
    }


def eer(scores: np.ndarray, mated: np.ndarray) -> metrics.Rate:
    return metrics.interval(metrics.equal_error_rate(scores[mated], scores[~mated]) * len(scores), len(scores))


def _mean(scores: np.ndarray) -> metrics.Rate | None:
    if len(scores) < 2:
        return None
    value, half = float(scores.mean()), 1.96 * float(sem(scores))
    return metrics.Rate(value=round(value, 4), low=round(value - half, 4), high=round(value + half, 4), n=len(scores))


def verification(bench: Bench) -> Section:
    view2, labels = bench.view2, bench.lfw.labels
    genders = [{labels.of(pair.first).female, labels.of(pair.second).female} for pair in view2.pairs]
    same = np.array([both in ({True}, {False}) for both in genders]) & ~view2.mated
    different = np.array([both == {True, False} for both in genders]) & ~view2.mated
    section = {}
    for condition, scores in pair_scores(bench, view2.first, view2.second).items():
        mated, non_mated = scores[view2.mated], scores[~view2.mated]
        thresholds = metrics.thresholds(non_mated)
        section[condition] = {
            "det": metrics.det_points(mated, non_mated),
            "eer": eer(scores, view2.mated),
            "thresholds": thresholds,
            "fnmr": {fmr: metrics.rate(~accepted(mated, thresholds[fmr])) for fmr in bench.fmrs},
            "d_sys": round(metrics.unlinkability(mated, non_mated), 4),
            "same_gender": _mean(scores[same]),
            "different_gender": _mean(scores[different]),
            "bits": round(bench.pemius[condition].bits, 1) if condition in bench.pemius else 0,
        }
    return section
