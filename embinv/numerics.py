"""Textbook algorithms that the page needs and that NumPy lacks. A browser has no SciPy, and multiplies slowly."""

from importlib.util import find_spec

import numpy as np

from embinv.engine import product

_PANEL = 64  # Columns are handled this many at a time, which leaves nearly all the work to large products.


def orthonormalised(matrix: np.ndarray) -> np.ndarray:
    """Gram-Schmidt on the columns, or on the rows of a wide matrix, as float32."""
    if matrix.shape[0] < matrix.shape[1]:
        return np.ascontiguousarray(orthonormalised(matrix.T).T)
    rows = np.array(matrix.T, order="C")
    for first in range(0, len(rows), _PANEL):
        done, panel = rows[:first], rows[first : first + _PANEL]
        for _ in range(2 if first else 0):  # The second pass removes what rounding has left.
            panel -= product(product(panel, done.T), done)
        q, r = np.linalg.qr(panel.T)
        panel[:] = (q * np.sign(r.diagonal())).T
    return rows.T.astype(np.float32, "C")


def reflections(vectors: np.ndarray) -> np.ndarray:
    """The product of the reflections along these rows, in their order. Row i must begin with i zeros."""
    result = np.eye(len(vectors), dtype=vectors.dtype)
    for first in reversed(range(0, len(vectors), _PANEL)):
        panel, rest = vectors[first : first + _PANEL, first:], result[first:, first:]
        overlaps = product(panel, panel.T)
        joint = np.linalg.inv(np.triu(overlaps, 1) + np.diag(overlaps.diagonal() / 2))  # Joffrain et al., 2006
        rest -= product(panel.T, product(joint, product(panel, rest)))
    return result


def rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest curve that never falls, by pooling adjacent violators."""
    pools: list[tuple[float, float, int]] = []  # the mean, the weight and the number of values
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        count = 1
        while pools and pools[-1][0] > mean:
            earlier_mean, earlier_weight, earlier_count = pools.pop()
            mean = (mean * weight + earlier_mean * earlier_weight) / (weight + earlier_weight)
            weight, count = weight + earlier_weight, count + earlier_count
        pools.append((mean, weight, count))
    return np.repeat([mean for mean, _, _ in pools], [count for _, _, count in pools])


def plain_assignment(costs: np.ndarray) -> np.ndarray:
    """Each row's column at the least total cost. Each row in turn takes the shortest augmenting path."""
    size = len(costs)
    prices, owners = np.zeros(size), np.full(size, -1)  # of each column
    for row in range(size):
        distances, came_from = costs[row] - prices, np.full(size, -1)
        is_open = np.ones(size, bool)
        while owners[column := np.where(is_open, distances, np.inf).argmin()] >= 0:
            is_open[column] = False
            onward = costs[owners[column]] - prices
            onward += distances[column] - onward[column]
            shorter = is_open & (onward < distances)
            distances[shorter], came_from[shorter] = onward[shorter], column
        prices[~is_open] += distances[~is_open] - distances[column]
        while came_from[column] >= 0:
            owners[column], column = owners[came_from[column]], came_from[column]
        owners[column] = row
    return np.argsort(owners)


_HAS_SCIPY = find_spec("scipy") is not None


def assignment(costs: np.ndarray) -> np.ndarray:
    """`plain_assignment`, for which SciPy's faster one stands in."""
    if not _HAS_SCIPY:
        return plain_assignment(costs)
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(costs)[1]


def components(rows: np.ndarray) -> np.ndarray:
    """A label for each column. Columns get the same one if a chain of rows, each set in two of them, joins them."""
    labels = np.arange(rows.shape[1])
    for row in rows.astype(bool):
        if row.any():
            labels[np.isin(labels, labels[row])] = labels[row].min()
    return labels
