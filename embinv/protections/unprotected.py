"""No protection, which is the control of every measurement."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU

UNPROTECTED = "unprotected"  # as results and thresholds name it


@dataclass(frozen=True)
class Unprotected(Protection):
    """The embedding as every protection is handed it: at unit length, and compared by the cosine."""

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        return np.asarray(embeddings)


def unshuffled(length: int) -> PEMIU:
    """The same templates, as the paper's experiment has them: at P = 0, with the usual K or the largest that fits."""
    size = next(size for size in (32, *range(length // 2, 0, -1)) if length % size == 0 and length > size)
    return PEMIU(size, length, moved=0)
