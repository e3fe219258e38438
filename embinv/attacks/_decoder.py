"""A ridge regression from templates to embeddings. It chooses its encoding and penalty on its own pairs alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from embinv.attacks._encodings import Encoding, encodings
from embinv.engine import product
from embinv.vectors import cosine

_LARGEST_SYSTEM = 2048  # With more features than this, only this many pairs are used.
_TRIED_ON = 768  # pairs, which choose among the encodings
_PENALTIES = np.geomspace(1e-6, 30, 12)  # in units of the mean eigenvalue


def _screened(encode: Encoding, templates: np.ndarray, embeddings: np.ndarray) -> Encoding:
    """Where many features are plain noise, keep those that the embeddings' main directions explain beyond luck."""
    features = encode(templates[:_LARGEST_SYSTEM])
    count, kept = len(features), min(embeddings.shape[1], len(features) // 4)
    if kept < 8 or features.shape[1] <= embeddings.shape[1]:
        return encode
    features, targets = features - features.mean(0), embeddings[:count] - embeddings[:count].mean(0)
    main = np.linalg.eigh(product(targets.T, targets))[1][:, -kept:]
    axes = np.linalg.qr(product(targets, main))[0].astype(np.float32)
    explained, luck = (product(axes.T, features) ** 2).sum(0) / ((features**2).sum(0) + 1e-9), kept / (count - 1)
    surprise = (explained - luck) / np.sqrt(2 * luck * (1 - luck) / (count + 1))
    if np.mean(surprise[explained > 0] < 0) < 0.2 or (surprise > 4.5).sum() < 4:
        return encode
    return lambda rows: encode(rows)[:, surprise > 2.5]


@dataclass(frozen=True, eq=False)
class Decoder:
    encode: Encoding
    centre: np.ndarray
    weights: tuple[np.ndarray, ...]  # factors, since their product can be far larger than they are
    mean: np.ndarray
    score: float  # the mean cosine of its guess at a pair's embedding, had it not seen that pair

    def __call__(self, templates: np.ndarray) -> np.ndarray:
        return reduce(product, self.weights, self.encode(templates) - self.centre) + self.mean


def _ridge(encode: Encoding, templates: np.ndarray, embeddings: np.ndarray) -> Decoder:
    mean = embeddings.mean(0)
    count = len(templates) if encode(templates[:1]).size <= _LARGEST_SYSTEM else _LARGEST_SYSTEM
    features, targets = encode(templates[:count]), (embeddings[:count] - mean).astype(np.float32)
    centre, count = features.mean(0), len(features)
    features = features - centre
    wide = count <= features.shape[1]
    values, vectors = np.linalg.eigh(product(features, features.T) if wide else product(features.T, features))
    floor = 1e-6 * values[-1] + 1e-12
    values, vectors = values[values > floor], vectors[:, values > floor]
    scores = vectors if wide else product(features, vectors / np.sqrt(values))  # orthonormal columns
    along, some = product(scores.T, targets), slice(512)
    trials = []
    for penalty in _PENALTIES * (values.mean() if len(values) else 1):
        kept = (values / (values + penalty)).astype(np.float32)
        leverage = (scores[some] ** 2 @ kept + 1 / count)[:, None]
        # The centred features cannot fit the targets' own mean, so it is set aside here.
        fit = product(scores[some] * kept, along)
        errors = (targets[some] - targets.mean(0) - fit) / np.maximum(1 - leverage, 1e-6)
        trials.append((float(cosine(embeddings[some] - errors, embeddings[some]).mean()), penalty))
    score, penalty = max(trials)
    shrunk = along / (values + penalty).astype(np.float32)[:, None]
    weights: tuple[np.ndarray, ...]
    weights = (features.T, product(vectors, shrunk)) if wide else (vectors * np.sqrt(values), shrunk)
    if not wide or count > len(mean):
        weights = (product(*weights),)
    return Decoder(encode, centre, weights, mean + targets.mean(0), score)


def fit_decoder(
    templates: np.ndarray, embeddings: np.ndarray, targets: np.ndarray | None = None, *, also: Sequence[Encoding] = ()
) -> Decoder:
    """To the embeddings, or to other `targets` that belong to them. It tries the encodings `also` beside its own."""
    targets = embeddings if targets is None else targets
    ways = [*(_screened(encode, templates, embeddings) for encode in encodings(templates)), *also]
    if len(ways) > 1:
        ways = [max(ways, key=lambda encode: _ridge(encode, templates[:_TRIED_ON], targets[:_TRIED_ON]).score)]
    return _ridge(ways[0], templates, targets)
