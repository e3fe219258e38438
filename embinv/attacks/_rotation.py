"""Lay one crowd over another, with no row of one known to be a row of the other.

Each is whitened along its main directions, which leaves an unknown rotation between them. A crowd of faces is lopsided,
so only the right rotation makes their third moments agree. The search starts from many sets of signs in a few
directions, and adds more directions to the best.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_STAGES = ((24, 10, 25), (40, 3, 20), (64, 1, 25), (96, 1, 20), (128, 1, 12))  # directions, survivors and steps
_STARTS = 64
_STRETCH = 1.5  # The shrunken rotation would leave a guess too near the average face.
_FIRST_DAMPING, _DAMPING = 8, 2  # how firmly directions pair up with those of a like variance


@dataclass(frozen=True)
class Crowd:
    mean: np.ndarray
    axes: np.ndarray  # (directions, features)
    spreads: np.ndarray
    moments: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "Crowd":
        from sklearn.utils.extmath import randomized_svd

        mean, count = rows.mean(0), min(_STAGES[-1][0], *rows.shape)
        scores, sizes, axes = randomized_svd(rows - mean, count, n_oversamples=count, n_iter=3, random_state=0)
        used = sizes > 1e-3 * sizes[0]
        weighted = scores[:, used] * np.sqrt(sizes[used])  # The main directions are measured best, and count most.
        moments = np.stack([(weighted * column[:, None]).T @ weighted for column in weighted.T])
        return cls(mean, axes[used], sizes[used] / len(rows) ** 0.5, moments / np.linalg.norm(moments))


def _pull(theirs: np.ndarray, ours: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The slope of the moments' agreement."""
    size = len(rotation)
    turned = rotation.T @ (theirs.reshape(-1, size) @ rotation).reshape(size, size, size)
    return turned.reshape(size, -1) @ ours.reshape(size, -1).T


def _climb(
    theirs: np.ndarray, ours: np.ndarray, rotation: np.ndarray, gaps: np.ndarray, dampings: np.ndarray
) -> tuple[float, np.ndarray]:
    """The agreement that it reaches, and the rotation, in which the directions that it is unsure of are shrunk."""
    for damping in dampings.astype(np.float32):
        left, sizes, right = np.linalg.svd(_pull(theirs, ours, rotation) * np.exp(-damping * gaps))
        rotation = left * (sizes / (sizes + np.median(sizes) + 1e-12)) @ right
    return float((_pull(theirs, ours, left @ right) * (left @ right)).sum()), rotation


def _search(theirs: Crowd, ours: Crowd, seed: int) -> tuple[float, np.ndarray]:
    most = min(len(theirs.spreads), len(ours.spreads))
    first, second = (2 * np.log(crowd.spreads[:most]) for crowd in (theirs, ours))
    gaps = (((first - first.mean())[:, None] - (second - second.mean())) ** 2).astype(np.float32)
    signs = np.random.RandomState(seed).choice(np.array([-1, 1], np.float32), (_STARTS, min(most, _STAGES[0][0])))
    found = [(0.0, np.diag(row)) for row in signs]
    for stage, (wanted, survivors, steps) in enumerate(_STAGES):
        size = min(wanted, most)
        moments = [np.ascontiguousarray(crowd.moments[:size, :size, :size]) for crowd in (theirs, ours)]
        dampings = np.linspace(_DAMPING if stage else _FIRST_DAMPING, _DAMPING, steps)
        starts = (np.pad(rotation, (0, size - len(rotation))) for _, rotation in found)
        climbed = (_climb(*moments, start, gaps[:size, :size], dampings) for start in starts)  # type: ignore[call-arg, arg-type]
        found = sorted(climbed, key=lambda one: -one[0])[:survivors]
    return found[0]


def _matrix(theirs: Crowd, ours: Crowd, seed: int) -> np.ndarray:
    rotation = _search(theirs, ours, seed)[1]
    return rotation * ours.spreads[: len(rotation)] @ ours.axes[: len(rotation)]


def overlay(theirs: Crowd, embeddings: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The map from that crowd's features to embeddings."""
    ours = Crowd.of(embeddings)
    best = _matrix(theirs, ours, 0)
    whitening = theirs.axes[: len(best)].T / theirs.spreads[: len(best)]
    return lambda rows: (rows - theirs.mean) @ whitening @ best * _STRETCH + ours.mean


def agreement(theirs: Crowd, embeddings: np.ndarray) -> float:
    """How far two searches agree that each have half of the people."""
    first, second = (
        _matrix(theirs, Crowd.of(half), seed) for seed, half in enumerate(np.array_split(embeddings, 2), 1)
    )
    size = min(len(first), len(second))
    return float((first[:size] * second[:size]).sum() / (np.linalg.norm(first) * np.linalg.norm(second)))
