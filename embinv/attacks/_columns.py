"""Match the columns of two crowds whose numbers were moved, flipped, scaled or shifted one by one.

Columns rise and fall together in a pattern that such a key leaves as it is.
"""

from collections.abc import Iterator

import numpy as np

Match = tuple[np.ndarray, np.ndarray]  # their column and its sign for each of ours
_ROUNDS = 10
_UNUSED = 0.1  # a direction's variance, where the average is 1
_MATCHED = 0.6  # the cosine between two patterns that are the same. Where nothing was moved, luck explains less.


def _pattern(features: np.ndarray) -> np.ndarray:
    scaled = features / (np.linalg.norm(features, axis=0) + 1e-9)
    return scaled.T @ scaled - np.diag((scaled**2).sum(0))


def _spectrum(pattern: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(pattern + np.eye(len(pattern), dtype=np.float32))
    return values.clip(0), vectors


def _flattened(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Which directions are used at all. A few hundred rows show that far better than how much each is used."""
    used = vectors * (values / (values + _UNUSED)) @ vectors.T
    return used - np.diag(used.diagonal())


def _signs(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """Which columns are flipped, apart from flipping them all."""
    product = theirs * ours
    vector = product[np.abs(product).sum(1).argmax()]
    for _ in range(30):
        vector = np.tanh(3 * product @ vector / (np.abs(product @ vector).mean() + 1e-12))
    return np.where(vector < 0, -1, 1).astype(np.float32)


def _traits(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """How much each column takes part in the pattern's strong, middling and weak directions."""
    shares = [values**2, values**1.5, *(values / (values + level) for level in (10, 3, 1, 0.3, 0.03))]
    return vectors**2 @ np.transpose(shares)


def _unsigned(pattern: np.ndarray) -> np.ndarray:
    """What is left of a pattern if columns may be flipped."""
    squares = pattern**2
    return squares - squares.mean(0) - squares.mean(1, keepdims=True) + squares.mean()


def _order(theirs: np.ndarray, ours: np.ndarray, traits: list[np.ndarray]) -> np.ndarray:
    """Their column for each of ours: from the columns' own traits, and then from whom they go with."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    first, second = ((one - one.mean(0)) / (one.std(0) + 1e-12) for one in traits)
    apart = cdist(second, first, "sqeuclidean") / first.shape[1]
    belief = np.exp(-4 * apart).astype(np.float32) + 1e-20
    for number in range(_ROUNDS):
        for _ in range(10):
            belief /= belief.sum(0)
            belief /= belief.sum(1, keepdims=True)
        fit = ours @ belief @ theirs
        fit = (fit - fit.mean()) / (fit.std() + 1e-30) * (2 + number / 2) - 2 * apart
        belief = np.exp(fit - fit.max(1, keepdims=True)).astype(np.float32) + 1e-20
    return linear_sum_assignment(-fit)[1]


def _matched(stolen: np.ndarray, own: np.ndarray, order: np.ndarray, enough: float) -> Match | None:
    moved = stolen[np.ix_(order, order)]
    signs = _signs(moved, own)
    alike = signs @ (moved * own) @ signs > enough * np.linalg.norm(moved) * np.linalg.norm(own)
    return (order, signs) if alike else None


def flipped_columns(theirs: np.ndarray, ours: np.ndarray) -> Match | None:
    """For a key that moves no column. The features are centred."""
    width = ours.shape[1]
    return _matched(_pattern(theirs), _pattern(ours), np.arange(width), min(_MATCHED, 0.15 + 3 / width**0.5))


def _sizes(values: np.ndarray) -> np.ndarray:
    """Traits of each column that a key may spare."""
    mean, spread = values.mean(0, dtype=float), values.std(0, dtype=float) + 1e-300
    return np.column_stack([np.abs(mean) / spread, np.log(spread)] * 3).clip(-30, 30)


def _subspace(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The projector onto the directions that faces fill, as its pattern and its diagonal.

    It holds only where the key scales all columns alike, and then takes far fewer rows than any other pattern.
    """
    variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov(values.T)))
    variances = variances.clip(0) / (variances.mean() + 1e-300)
    level = 1.5 * _UNUSED + min(np.median(variances), 0.3)  # Noise fills the other directions a little.
    projector = (vectors * (variances / (variances + level)) @ vectors.T).astype(np.float32)
    return projector - np.diag(projector.diagonal()), projector.diagonal()[:, None]


def _orders(stolen: np.ndarray, own: np.ndarray, values: tuple[np.ndarray, np.ndarray]) -> Iterator[np.ndarray]:
    (theirs, their_diagonal), (ours, our_diagonal) = map(_subspace, values)
    yield _order(theirs, ours, [their_diagonal, our_diagonal])
    yield _order(_unsigned(theirs), _unsigned(ours), [their_diagonal, our_diagonal])
    spectra = _spectrum(stolen), _spectrum(own)
    traits = [_traits(*one) for one in spectra]
    with_sizes = [np.hstack([some, _sizes(rows)]) for some, rows in zip(traits, values, strict=True)]
    yield _order(_unsigned(stolen), _unsigned(own), with_sizes)
    yield _order(_unsigned(stolen), _unsigned(own), traits)
    yield _order(_unsigned(_flattened(*spectra[0])), _unsigned(_flattened(*spectra[1])), traits)


def moved_columns(theirs: np.ndarray, ours: np.ndarray, values: tuple[np.ndarray, np.ndarray]) -> Match | None:
    """For one that does, which takes a search. `values` are the columns before they were made into features."""
    stolen, own = _pattern(theirs), _pattern(ours)
    matches = (_matched(stolen, own, order, _MATCHED) for order in _orders(stolen, own, values))
    return next(filter(None, matches), None)
