"""The paper's Table II, in both of its readings.

`transfer` follows its text: the SVM is trained on unprotected embeddings and applied to reconstructions.
`within` follows its numbers: cross-validation within the reconstructions of one K.
The selection has one image a person, so a test fold's people are always held out.
"""

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from embinv._util.disk_cache import checksum, remember
from embinv._util.progress import note, track
from embinv.datasets.lfw import LABELS_HINT
from embinv.evaluation import metrics
from embinv.evaluation.bench import Bench, Section
from embinv.evaluation.reversibility import templates_by_condition

KERNELS = ("poly", "rbf", "sigmoid")


def cross_validate(
    train: np.ndarray, tests: list[np.ndarray], labels: np.ndarray, kernel: str, seed: int
) -> np.ndarray:
    """Whether `SVC(kernel=kernel)` gets each row of each of `tests` right, trained on the other folds of `train`.

    The kernel matrix is computed beforehand with SVC's defaults, which is several times faster than leaving it to SVC.
    """
    right = np.zeros((len(tests), len(labels)), bool)
    for fit, test in StratifiedKFold(10, shuffle=True, random_state=seed).split(train, labels):
        defaults = {"gamma": 1 / (train.shape[1] * float(train[fit].var())), "coef0": 0, "degree": 3}
        rows = np.concatenate([train[fit], *(one[test] for one in tests)])
        matrix = pairwise_kernels(rows, train[fit], kernel, filter_params=True, **defaults)
        guesses = SVC(kernel="precomputed").fit(matrix[: len(fit)], labels[fit]).predict(matrix[len(fit) :])
        right[:, test] = guesses.reshape(len(tests), -1) == labels[test]
    return right


def gender(bench: Bench) -> Section:
    female, seed = bench.selection.female, bench.plan.seed_for("folds")
    if female is None:
        note(f"Table II is skipped, since there are no gender labels. {LABELS_HINT}")
        return {}
    rebuilt = {name: bench.rebuild(templates) for name, templates in templates_by_condition(bench).items()}
    rebuilt = {"original": bench.originals} | rebuilt

    def rates(train: np.ndarray, tests: list[np.ndarray], kernel: str) -> list[metrics.Rate]:
        key = (kernel, seed, *map(checksum, (female, train, *tests)))
        return [*map(metrics.rate, remember("svm", key, lambda: cross_validate(train, tests, female, kernel, seed)))]

    section: Section = {condition: {"transfer": {}, "within": {}} for condition in rebuilt}
    for kernel in track(KERNELS, "Table II"):
        transfers = rates(bench.originals, list(rebuilt.values()), kernel)
        for (condition, rows), transfer in zip(rebuilt.items(), transfers, strict=True):
            section[condition]["transfer"][kernel] = transfer
            section[condition]["within"][kernel] = (
                transfer if rows is bench.originals else rates(rows, [rows], kernel)[0]
            )
    return section
