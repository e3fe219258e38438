"""One record for every figure, with a 95% interval that counts people, since one person's photos are alike."""

from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel

_REPEATS = 200


class Rate(BaseModel):
    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None

    @classmethod
    def of(cls, value: float, low: float, high: float, n: int) -> "Rate":
        low, high = min(low, value), max(high, value)
        return cls(value=round(float(value), 5), low=round(float(low), 5), high=round(float(high), 5), n=n)


def _numbers(people: np.ndarray) -> np.ndarray:
    """From 0 up, with a column for each person of a row: one, or the two of a comparison."""
    return np.unique(people, return_inverse=True)[1].reshape(len(people), -1)


def _variance(values: np.ndarray, people: np.ndarray) -> float:
    """Of the mean, where rows that share a person may vary together."""
    numbers, residuals = _numbers(people), values - values.mean()
    first, last = numbers[:, 0], numbers[:, -1]
    second = residuals * (first != last)
    sums = np.bincount(np.append(first, last), np.append(residuals, second))
    return float(max(sums @ sums - second @ second, residuals @ residuals) / len(values) ** 2)


def _exact(value: float, trials: float, n: int) -> Rate:
    from scipy.special import betaincinv  # The page imports this file, and a browser has no SciPy.

    hits = value * trials
    low = betaincinv(hits, trials - hits + 1, 0.025) if value > 0 else 0
    return Rate.of(value, low, betaincinv(hits + 1, trials - hits, 0.975) if value < 1 else 1, n)


def share(hits: np.ndarray, people: np.ndarray | None = None) -> Rate:
    """With Clopper and Pearson's interval, for as many independent trials as the rows are worth."""
    people, value = np.arange(len(hits)) if people is None else people, float(hits.mean())
    trials = value * (1 - value) / _variance(hits.astype(float), people) if 0 < value < 1 else len(np.unique(people))
    return _exact(value, min(trials, len(hits)), len(hits))


def mean(values: np.ndarray, people: np.ndarray) -> Rate:
    value, half = float(values.mean()), 1.96 * _variance(values, people) ** 0.5
    return Rate.of(value, value - half, value + half, len(values))


def resampled(people: np.ndarray) -> np.ndarray:
    """How often each row counts in each of many draws of the people. It serves figures that are no mean."""
    numbers = _numbers(people)
    count, first, last = numbers.max() + 1, numbers[:, 0], numbers[:, -1]
    counts = np.random.RandomState(0).multinomial(count, np.full(count, 1 / count), _REPEATS).astype(np.float32)
    return counts[:, first] * np.where(first == last, 1, counts[:, last])


def around(value: float, repeats: Iterable[float], people: np.ndarray) -> Rate:
    """An error rate with the spread of its repeats. Those would make 0 or 1 look exact."""
    low, high = np.percentile(list(repeats), [2.5, 97.5])
    if value in (0, 1):
        exact = _exact(value, len(np.unique(people)), len(people))
        low, high = min(low, exact.low or 0), max(high, exact.high or 1)
    return Rate.of(value, low, high, len(people))
