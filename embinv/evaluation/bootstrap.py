"""Figures with 95% intervals that resample people, since two photos or pairs of one person are not independent."""

from typing import Any, NamedTuple

import numpy as np

from embinv.evaluation import metrics
from embinv.vectors import accepted

_REPEATS = 200


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def figures(**estimates: Estimate | None) -> dict[str, Any]:
    """Each value under its name, and the intervals together under `intervals`."""
    values = {name: estimate and round(estimate.value, 5) for name, estimate in estimates.items()}
    return values | {"intervals": {name: [round(e.low, 5), round(e.high, 5)] for name, e in estimates.items() if e}}


def _weights(people: np.ndarray) -> np.ndarray:
    """How often each row counts in each repeat. `people` has a row's person, or the two people of a pair."""
    names, numbers = np.unique(people, return_inverse=True)
    numbers = numbers.reshape(len(people), -1)
    drawn = np.random.RandomState(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _REPEATS)
    counts, first, last = drawn.astype(np.float32), numbers[:, 0], numbers[:, -1]
    return counts[:, first] * np.where(first == last, 1, counts[:, last])


def _around(value: float, repeats: Any) -> Estimate:
    low, high = np.percentile(repeats, [2.5, 97.5])
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def _not_certain(estimate: Estimate, people: np.ndarray) -> Estimate:
    """Resampling makes a rate of 0 or 1 look exact. Its interval is then Clopper and Pearson's, a person a trial."""
    if estimate.value not in (0, 1):
        return estimate
    count = len(np.unique(people))
    exact = metrics.interval(estimate.value * count, count)
    return Estimate(estimate.value, exact["low"], max(exact["high"], estimate.high))


def mean(values: np.ndarray, people: np.ndarray) -> Estimate:
    weights = _weights(people)
    estimate = _around(values.mean(), weights @ values.astype(float) / weights.sum(1))
    return _not_certain(estimate, people) if values.dtype == bool else estimate


def error_rates(scores: np.ndarray, people: np.ndarray, fmr: float | None) -> tuple[Estimate, Estimate | None]:
    """The EER, and the FNMR at this FMR, of pairs (n, 2) of people. Each repeat finds its own threshold."""
    mated, (levels, level_of) = people[:, 0] == people[:, 1], np.unique(scores, return_inverse=True)
    eers, fnmrs = [], []
    for weights in _weights(people):
        rejected = [np.bincount(level_of, weights * kind, len(levels)).cumsum() for kind in (mated, ~mated)]
        if all(counts[-1] for counts in rejected):
            misses, matches = (
                np.append(0, rejected[0] / rejected[0][-1]),
                np.append(1, 1 - rejected[1] / rejected[1][-1]),
            )
            eers.append((misses + matches)[np.abs(misses - matches).argmin()] / 2)
            fnmrs.append(misses[(matches <= (fmr or 0) + 1e-9).argmax()])
    eer = _not_certain(_around(metrics.equal_error_rate(scores[mated], scores[~mated]), eers), people)
    if fmr is None:
        return eer, None
    fnmr = np.mean(~accepted(scores[mated], metrics.threshold_at(scores[~mated], fmr)))
    return eer, _not_certain(_around(float(fnmr), fnmrs), people[mated])


def linkability(scores: np.ndarray, people: np.ndarray) -> tuple[Estimate, float]:
    """D_sys, and what it comes to with the labels shuffled, which is the floor of its noise."""
    mated = people[:, 0] == people[:, 1]
    shuffles = (np.random.RandomState(seed).permutation(mated) for seed in range(10))
    floor = np.mean([metrics.unlinkability(scores[labels], scores[~labels]) for labels in shuffles])
    value = metrics.unlinkability(scores[mated], scores[~mated])
    repeats = (
        metrics.unlinkability(scores[mated], scores[~mated], weights=(w[mated], w[~mated])) for w in _weights(people)
    )
    half = 1.96 * float(np.std(list(repeats)))  # Resampling a histogram inflates D_sys, so only the spread is used.
    return Estimate(value, max(0, value - half), min(1, value + half)), round(float(floor), 5)
