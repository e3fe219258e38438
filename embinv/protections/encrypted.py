"""What encrypting protections share: under the right key their scores are the plain cosines, rounded."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from embinv.errors import ProtectionError
from embinv.protections.base import Protection, row_by_row
from embinv.protections.checks import probes_of, scores_of, templates_of
from embinv.protections.unprotected import Unprotected
from embinv.vectors import cosine

# Rounding makes a score the same each time. It does not by itself keep decryptions from leaking the key (Li and
# Micciancio, 2021).
DECIMALS = 4
_CHECKED = 4


class Encrypted(Protection):
    keyed = True

    def decrypt(self, templates: ArrayLike, *, seed: int) -> np.ndarray:
        raise NotImplementedError("it has no decrypt method")


@dataclass(frozen=True)
class _InTheClear(Unprotected):
    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        return cosine(*row_by_row(references, probes)).astype(float).round(DECIMALS)


def quick_matcher(protection: Protection) -> Protection:
    """One that gives the same scores under a single key. For encryption it works in the clear, far faster."""
    return _InTheClear() if isinstance(protection, Encrypted) else protection


def check_quick_matcher(protection: Protection, embeddings: np.ndarray, seed: int) -> None:
    """Make a few comparisons both ways."""
    if (quick := quick_matcher(protection)) is protection:
        return
    first, second = embeddings[:_CHECKED], np.roll(embeddings[:_CHECKED], 1, 0)
    real = scores_of(protection, templates_of(protection, first, seed), probes_of(protection, second, seed), seed)
    if np.abs(real - quick.compare(first, second)).max() > 1.5 * 10**-DECIMALS:
        raise ProtectionError(f"The scores of {protection.name} under encryption are not the plain cosines.")
