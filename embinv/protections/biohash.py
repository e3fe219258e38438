"""BioHashing. More bits than numbers take several sets of directions, by our choice."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from embinv.engine import product
from embinv.numerics import orthonormalised
from embinv.protections.base import Protection, check_range, share_equal
from embinv.protections.seeds import by_key, check_seed
from embinv.vectors import as_embeddings


@by_key(lambda matrix: matrix.nbytes)
def _directions(key: int, length: int, bits: int) -> np.ndarray:
    drawn = np.random.RandomState(key).standard_normal((bits, length)).T
    return np.hstack([orthonormalised(drawn[:, first : first + length]) for first in range(0, bits, length)])


@dataclass(frozen=True)
class BioHash(Protection):
    """Keeps one bit for each of a key's random directions.

    The key draws directions at right angles to each other, and each bit says on which side of one the embedding
    lies. Two templates score the share of equal bits. Whoever has the directions can add them up again.
    """

    name = "biohash"
    title = "BioHash"
    citation = "Teoh et al., 2004"
    colour = "#c65aa0"
    rank = 5
    keyed = True
    choices: ClassVar = {"bits": (128, 256, 512)}

    bits: int = 512

    def __post_init__(self) -> None:
        check_range(self, bits=(1, 8192))

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        rows = as_embeddings(embeddings)
        return (product(rows, _directions(check_seed(seed), rows.shape[1], self.bits)) > 0).astype(np.uint8)

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        return share_equal(references, probes)
