"""Opening templates under a key that the attacker has, and bringing stolen ones under such a key."""

from collections.abc import Callable, Iterator

import numpy as np

from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.comparator import through_comparator
from embinv.attacks.learned import way_back
from embinv.protections.checks import templates_of
from embinv.vectors import cosine

Translation = Callable[[np.ndarray], np.ndarray]


def opener(knowledge: Knowledge, key: int) -> Attacker:
    """The better of the two general attackers, on made-up people."""
    protection, prior = knowledge.protection, knowledge.need_prior()
    people = prior.draw(8, seed=2)
    templates = templates_of(protection, people, key)

    def strength(attacker: Attacker) -> float:
        guess = attacker(templates)
        cosines = cosine(guess.embeddings, people)
        return float(np.mean(np.abs(cosines) if guess.unsigned else cosines))

    first = through_comparator(knowledge, key, key)
    return first if strength(first) > 0.97 else max(first, way_back(protection, prior, key), key=strength)


def _wide(rows: np.ndarray) -> np.ndarray:
    return rows.astype(float if rows.dtype.kind == "f" else np.int64)


def offsets(stolen: np.ndarray, own: np.ndarray) -> Iterator[Callable[[np.ndarray, np.ndarray], np.ndarray]]:
    """Ways to add a difference to templates: plainly, wrapping as their type does, or modulo what these rows show."""
    yield lambda rows, difference: (_wide(rows) + difference).astype(own.dtype)
    # Two keys of a modular pad differ by one amount in each column, or by that less the modulus.
    modulus = np.ptp(_wide(own) - _wide(stolen), axis=0).max()
    for low in (0, -(modulus // 2 if own.dtype.kind != "f" else modulus / 2)) if modulus else ():
        yield lambda rows, difference, low=low: ((_wide(rows) + difference - low) % modulus + low).astype(own.dtype)  # type: ignore[misc]


def difference(stolen: np.ndarray, own: np.ndarray) -> np.ndarray:
    return _wide(own) - _wide(stolen)


def _raw(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows).view(np.uint8)


def translations(stolen: np.ndarray, own: np.ndarray) -> Iterator[Translation]:
    """Ways in which the same people's templates may differ between two keys, each fitted to these rows."""
    for add in offsets(stolen, own):
        yield lambda rows, add=add: add(rows, difference(stolen[0], own[0]))  # type: ignore[misc]
    yield lambda rows: (_raw(rows) ^ _raw(stolen[:1]) ^ _raw(own[:1])).view(own.dtype)
    yield lambda rows: (rows.astype(np.int64) ^ stolen[0].astype(np.int64) ^ own[0].astype(np.int64)).astype(own.dtype)
    values, first = np.unique(stolen, return_index=True)  # one table for all numbers
    yield lambda rows: own.ravel()[first][np.searchsorted(values, rows).clip(max=len(values) - 1)]
    theirs, ours = (one - one.mean(0) for one in (stolen.astype(float), own.astype(float)))
    sizes = np.linalg.norm(theirs, axis=0) + 1e-300
    orders = [np.arange(own.shape[1])]  # each number scaled and shifted, and then moved too
    orders += [np.abs(ours.T @ theirs / sizes).argmax(1)] if own.shape[1] <= 8192 else []
    for columns in orders:
        slopes = (theirs[:, columns] * ours).sum(0) / sizes[columns] ** 2

        def linear(rows: np.ndarray, columns: np.ndarray = columns, slopes: np.ndarray = slopes) -> np.ndarray:
            found = (rows[:, columns] - stolen[:, columns].mean(0, dtype=float)) * slopes + own.mean(0, dtype=float)
            return (found if own.dtype.kind == "f" else found.round()).astype(own.dtype)

        yield linear


def agree(found: np.ndarray, wanted: np.ndarray) -> bool:
    """In nearly all the numbers that differ between people, apart from rounding."""
    spread = wanted.std(0, dtype=float)
    with np.errstate(all="ignore"):
        close = np.abs(found.astype(float) - wanted) <= 0.01 * spread
    return bool((spread > 0).any() and close[:, spread > 0].mean() > 0.9)
