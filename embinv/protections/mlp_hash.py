"""MLP-Hash as published: hidden layers twice as wide as the embedding, with orthonormal random weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from embinv.engine import product
from embinv.numerics import orthonormalised
from embinv.protections.base import Protection, check_range, share_equal
from embinv.protections.seeds import by_key, check_seed
from embinv.vectors import as_embeddings


@by_key(lambda matrices: sum(matrix.nbytes for matrix in matrices))
def _weights(key: int, length: int, layers: int, bits: int) -> list[np.ndarray]:
    random, sizes = np.random.RandomState(key), (length, *[2 * length] * layers, bits)
    return [orthonormalised(random.standard_normal(sizes[i : i + 2]).astype(np.float32)) for i in range(layers + 1)]


@dataclass(frozen=True)
class MLPHash(Protection):
    """Passes the embedding through a key's random network.

    The key draws the weights of a small neural network that is never trained. Each bit says whether one output is
    above the outputs' mean. Every layer discards something, which hinders the attacker and the genuine user alike.
    """

    name = "mlp-hash"
    title = "MLP-Hash"
    citation = "Shahreza et al., 2023"
    colour = "#7a5af8"
    rank = 6
    keyed = True
    choices: ClassVar = {"layers": (1, 3)}

    layers: int = 3  # hidden ones
    bits: int = 512

    def __post_init__(self) -> None:
        check_range(self, layers=(1, 8), bits=(2, 4096))

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        rows = as_embeddings(embeddings).astype(np.float32)
        for matrix in _weights(check_seed(seed), rows.shape[1], self.layers, self.bits):
            rows = np.maximum(product(rows, matrix), 0)
        return (rows > rows.mean(1, keepdims=True)).astype(np.uint8)

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        return share_equal(references, probes)
