"""Comparison scores of a protection, a few templates at a time, since one may be as large as a photo."""

import numpy as np

from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, sample_template, scores_of, templates_of, unless_refused
from embinv.protections.seeds import seed_of_row

_NUMBERS_AT_ONCE = 8_000_000


def comparison_scores(
    protection: Protection, embeddings: np.ndarray, comparisons: np.ndarray, seeds: tuple[int, int]
) -> np.ndarray:
    """`comparisons` has two rows of `embeddings` each: the reference and the probe, and each side has its seed."""

    def seed(side: int, row: int) -> int:
        return seeds[side] if protection.keyed else seed_of_row(seeds[side], row)

    if not len(comparisons):
        return np.zeros(0)
    step = max(1, _NUMBERS_AT_ONCE // len(sample_template(protection, embeddings.shape[1])))
    (references, left), (presented, right) = (np.unique(side, return_inverse=True) for side in comparisons.T)
    starts = range(0, len(presented), step)
    probes = np.concatenate([probes_of(protection, embeddings[presented[i : i + step]], seed(1, i)) for i in starts])
    scores = np.empty(len(comparisons))
    for start in range(0, len(references), step):
        templates = templates_of(protection, embeddings[references[start : start + step]], seed(0, start))
        theirs = np.flatnonzero((left >= start) & (left < start + step))
        for some in np.split(theirs, range(step, len(theirs), step)):
            scores[some] = scores_of(protection, templates[left[some] - start], probes[right[some]], seeds[0])
    return scores


def scores_across(protection: Protection, references: np.ndarray, probes: np.ndarray, seed: int) -> np.ndarray:
    """Of probes that were made under another key. A matcher may refuse those, and then each has the lowest score."""
    scores = unless_refused(protection, lambda: scores_of(protection, references, probes, seed))
    return np.full(len(references), -np.inf) if scores is None else scores
