"""Index-of-max hashing with Gaussian random projections."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from embinv.engine import product
from embinv.protections.base import Protection, check_range, share_equal
from embinv.protections.seeds import by_key, check_seed
from embinv.vectors import as_embeddings


@by_key(lambda matrix: matrix.nbytes)
def _directions(key: int, length: int, count: int) -> np.ndarray:
    return np.random.RandomState(key).standard_normal((count, length)).T.astype(np.float32, "C")


@dataclass(frozen=True)
class IoMGRP(Protection):
    """Keeps only which of a key's random directions fits best.

    The key draws m groups of q directions. For each group the template holds the number of the direction that lies
    closest to the embedding. Two templates score the share of equal numbers. The winners add up to the embedding.
    """

    name = "iom-grp"
    title = "IoM-GRP"
    citation = "Jin et al., 2018"
    colour = "#a38300"
    rank = 7
    keyed = True
    choices: ClassVar = {"m": (50, 100, 300)}

    m: int = 300
    q: int = 16

    def __post_init__(self) -> None:
        check_range(self, m=(1, 1000), q=(2, 64))

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        rows = as_embeddings(embeddings).astype(np.float32)
        projections = product(rows, _directions(check_seed(seed), rows.shape[1], self.m * self.q))
        return projections.reshape(len(rows), self.m, self.q).argmax(2).astype(np.uint8)

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        return share_equal(references, probes)
