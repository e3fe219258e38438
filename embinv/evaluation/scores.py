"""Comparison scores of a protection, a few templates at a time, since one may be as large as a photo."""

import numpy as np

from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, sample_template, scores_of, templates_of
from embinv.protections.seeds import seed_of_row

_NUMBERS_AT_ONCE = 8_000_000


def pair_scores(
    protection: Protection, embeddings: np.ndarray, pairs: np.ndarray, *, seeds: tuple[int, int]
) -> np.ndarray:
    """The score of each pair of rows: the first as the reference, and the second as the probe, each with its seed."""

    def seed(side: int, row: int) -> int:
        return seeds[side] if protection.keyed else seed_of_row(seeds[side], row)

    step = max(1, _NUMBERS_AT_ONCE // len(sample_template(protection, embeddings.shape[1])))
    (references, left), (presented, right) = (np.unique(side, return_inverse=True) for side in pairs.T)
    starts = range(0, len(presented), step)
    probes = np.concatenate([probes_of(protection, embeddings[presented[i : i + step]], seed(1, i)) for i in starts])
    scores = np.empty(len(pairs))
    for start in range(0, len(references), step):
        templates = templates_of(protection, embeddings[references[start : start + step]], seed(0, start))
        theirs = np.flatnonzero((left >= start) & (left < start + step))
        for some in np.split(theirs, range(step, len(theirs), step)):
            scores[some] = scores_of(protection, templates[left[some] - start], probes[right[some]])
    return scores


def one_key(protection: Protection, seeds: tuple[int, int]) -> tuple[int, int]:
    """The seeds for error rates. A key for each person would give any scheme an EER near zero, so all share one."""
    return (seeds[0], seeds[0]) if protection.keyed else seeds


def row_scores(protection: Protection, first: np.ndarray, second: np.ndarray, *, seeds: tuple[int, int]) -> np.ndarray:
    """Row by row, as a deployed system would compare them."""
    pairs = np.arange(2 * len(first)).reshape(2, -1).T
    return pair_scores(protection, np.concatenate([first, second]), pairs, seeds=one_key(protection, seeds))
