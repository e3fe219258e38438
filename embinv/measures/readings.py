"""How the guessing game tells people apart by their templates: ways to read one, and classifiers to try on each.

None of this knows the scheme. Templates have the shape (rounds, people, length).
"""

from collections.abc import Callable, Iterator

import numpy as np

from embinv.attacks._encodings import standardised

_MOST_NUMBERS, _MOST_BYTES, _MOST_FEATURES = 4096, 2048, 1536  # columns
_FEW = (1, 8)  # A leak in a single column would drown among all the others.
_PENALTIES = (1e-9, 0.1)  # of the mean eigenvalue. The small one sees past loud noise.


def _rows(templates: np.ndarray) -> np.ndarray:
    return templates.reshape(-1, templates.shape[-1])


def _telling(features: np.ndarray, taught: int) -> np.ndarray:
    """The columns, from the one that differs most between people in the `taught` rounds."""
    ratios = []
    for part in np.array_split(features[:taught], 1 + features[:taught].size // 4_000_000, axis=2):
        values = part.astype(float)
        ratios.append(values.mean(0).var(0) / (values.var((0, 1)) + 1e-300))
    return np.argsort(-np.concatenate(ratios), kind="stable")


def _narrowed(features: np.ndarray, taught: int, most: int) -> np.ndarray:
    return features if features.shape[2] <= most else features[..., np.sort(_telling(features, taught)[:most])]


def _levelled(numbers: np.ndarray) -> np.ndarray:
    """Each template around its own mean and at its own scale."""
    return (numbers - numbers.mean(2, keepdims=True)) / (numbers.std(2, keepdims=True) + 1e-300)


def _commonness(numbers: np.ndarray) -> np.ndarray:
    """How often each place's value occurs in its own template. A table that renames the values leaves that."""
    counts = []
    for row in _rows(numbers):
        _, places, own = np.unique(row, return_inverse=True, return_counts=True)
        counts.append(own[places])
    return np.reshape(counts, numbers.shape)


def readings(templates: np.ndarray, taught: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each name with its features, the likeliest first."""
    narrow = _narrowed(templates, taught, _MOST_NUMBERS)
    numbers = narrow.astype(float)
    raw = _narrowed(np.ascontiguousarray(templates).view(np.uint8), taught, _MOST_BYTES)
    ways: dict[str, Callable[[], np.ndarray]] = {
        "numbers": lambda: numbers,
        "magnitudes": lambda: np.abs(numbers - np.median(numbers[:taught, 0])),
        "sorted numbers": lambda: np.sort(numbers),
        "levelled numbers": lambda: _levelled(numbers),
        "levelled magnitudes": lambda: np.abs(_levelled(numbers)),
        "sorted magnitudes": lambda: np.sort(np.abs(_levelled(numbers))),
        "neighbours' products": lambda: _levelled(numbers) * np.roll(_levelled(numbers), 1, 2),
        "bits": lambda: np.unpackbits(raw, axis=2),
        "neighbours' bits": lambda: np.unpackbits(raw ^ np.roll(raw, templates.itemsize, 2), axis=2),
        "symbols": lambda: np.concatenate([narrow == first for first in narrow[0]], axis=2),
        "repeated symbols": lambda: _commonness(narrow),
    }
    for name, read in ways.items():
        yield name, read()


def votes(features: np.ndarray, taught: int) -> Iterator[np.ndarray]:
    """For each classifier, how much each template of the other rounds looks like each person's.

    That is (rounds, the template's person, the person voted for).
    """
    people = features.shape[1]
    best = _rows(features[..., _telling(features, taught)[:_MOST_FEATURES]])
    rows = np.nan_to_num(standardised(best[: taught * people], precision=float)(best))
    known, unknown = np.split(rows, [taught * people])
    wanted = np.tile(np.eye(people) - 1 / people, (taught, 1))
    towards = known.T @ wanted
    for count in (*_FEW, None):
        yield (unknown[:, :count] @ towards[:count]).reshape(-1, people, people)
    wide = len(known) < known.shape[1]
    gram = known @ known.T if wide else known.T @ known
    for penalty in _PENALTIES:
        damped = gram + (penalty * gram.diagonal().mean() + 1e-12) * np.eye(len(gram))
        weights = known.T @ np.linalg.solve(damped, wanted) if wide else np.linalg.solve(damped, towards)
        yield (unknown @ weights).reshape(-1, people, people)
