"""A ridge regression from templates to embeddings. It chooses its encoding and penalty on its own pairs alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from embinv.vectors import cosine, unit

Encoding = Callable[[np.ndarray], np.ndarray]
_LARGEST_SYSTEM = 2048  # With more features than this, only this many pairs are used.
_MOST_SYMBOLS, _MOST_FEATURES = 256, 65_536
_PENALTIES = np.geomspace(1e-4, 30, 9)  # in units of the mean eigenvalue


def _encodings(templates: np.ndarray) -> list[Encoding]:
    """Ways to read a template: as numbers, as a direction, or as symbols such as indices."""
    encodings: list[Encoding] = [lambda rows: rows.astype(np.float32)]
    symbols = np.unique(templates[:64, :4096])
    if len(symbols) > _MOST_SYMBOLS or (symbols % 1 if templates.dtype.kind == "f" else np.zeros(1)).any():
        sizes = np.linalg.norm(templates[:64].astype(float), axis=1)
        if sizes.std() > 0.05 * sizes.mean():
            encodings.append(lambda rows: unit(rows).astype(np.float32))
    elif len(symbols) > 2 and len(symbols) * templates.shape[1] <= _MOST_FEATURES:
        encodings.append(lambda rows: (rows[:, :, None] == symbols).reshape(len(rows), -1).astype(np.float32))
    return encodings


@dataclass(frozen=True, eq=False)
class Decoder:
    encode: Encoding
    centre: np.ndarray
    weights: tuple[np.ndarray, ...]  # factors, since their product can be far larger than they are
    mean: np.ndarray
    score: float  # the mean cosine of its guess at a pair's embedding, had it not seen that pair

    def __call__(self, templates: np.ndarray) -> np.ndarray:
        return reduce(np.matmul, self.weights, self.encode(templates) - self.centre) + self.mean


def _ridge(encode: Encoding, templates: np.ndarray, embeddings: np.ndarray, mean: np.ndarray) -> Decoder:
    count = len(templates) if encode(templates[:1]).size <= _LARGEST_SYSTEM else _LARGEST_SYSTEM
    features, targets = encode(templates[:count]), (embeddings[:count] - mean).astype(np.float32)
    centre, count = features.mean(0), len(features)
    features -= centre
    wide = count <= features.shape[1]
    values, vectors = np.linalg.eigh(features @ features.T if wide else features.T @ features)
    floor = 1e-6 * values[-1] + 1e-12
    values, vectors = values[values > floor], vectors[:, values > floor]
    scores = vectors if wide else features @ (vectors / np.sqrt(values))  # orthonormal columns, a row for each pair
    along, some = scores.T @ targets, slice(512)
    trials = []
    for penalty in _PENALTIES * (values.mean() if len(values) else 1):
        kept = (values / (values + penalty)).astype(np.float32)
        leverage = (scores[some] ** 2 @ kept + 1 / count)[:, None]
        # The centred features cannot fit the targets' own mean, so it is set aside here.
        errors = (targets[some] - targets.mean(0) - scores[some] * kept @ along) / np.maximum(1 - leverage, 1e-6)
        trials.append((float(cosine(embeddings[some] - errors, embeddings[some]).mean()), penalty))
    score, penalty = max(trials)
    shrunk = along / (values + penalty).astype(np.float32)[:, None]
    weights: tuple[np.ndarray, ...] = (features.T, vectors @ shrunk) if wide else (vectors * np.sqrt(values), shrunk)
    if not wide or count > len(mean):
        weights = (np.matmul(*weights),)
    return Decoder(encode, centre, weights, mean + targets.mean(0), score)


def fit_decoder(templates: np.ndarray, embeddings: np.ndarray) -> Decoder:
    decoders = (_ridge(encode, templates, embeddings, embeddings.mean(0)) for encode in _encodings(templates))
    return max(decoders, key=lambda decoder: decoder.score)
