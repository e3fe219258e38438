"""IronMask. How the rotation is drawn and how a codeword is hashed are our choice.

A template is one row: the rotation's entries, and then the 32 bytes of the hash.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from embinv.engine import product
from embinv.errors import SettingError
from embinv.numerics import reflections
from embinv.protections.base import Protection, check_range
from embinv.protections.seeds import for_each_row
from embinv.vectors import as_embeddings, as_rows, unit

_HASH_BYTES = 32
LONGEST = 1024  # A template holds the square of the length.


def digest(signs: np.ndarray) -> np.ndarray:
    """The SHA-256 of a codeword, given as -1, 0 or 1 for each place."""
    return np.frombuffer(hashlib.sha256(signs.astype(np.int8).tobytes()).digest(), np.uint8)


def unpack(templates: ArrayLike, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The rotations, (n, length, length), and the hashes."""
    rows = as_rows(templates, length**2 + _HASH_BYTES)
    return rows[:, :-_HASH_BYTES].reshape(len(rows), length, length), rows[:, -_HASH_BYTES:]


def _uniformly_random(length: int, random: np.random.RandomState) -> np.ndarray:
    """An orthogonal matrix as a product of random reflections (Stewart, 1980), at half the cost of a QR."""
    vectors = np.zeros((length, length), np.float32)
    vectors[np.tri(length, dtype=bool).T] = random.standard_normal(length * (length + 1) // 2)
    heads = vectors.diagonal().copy()
    norms = np.copysign(np.linalg.norm(vectors, axis=1), heads)
    np.fill_diagonal(vectors, heads + norms)
    return reflections(vectors) * -np.sign(heads)


@dataclass(frozen=True)
class IronMask(Protection):
    """Stores a random rotation onto a secret codeword, and the codeword's hash.

    A codeword has alpha entries of one size, and zeros elsewhere. A probe is rotated and rounded to the nearest
    codeword, and matches if the hashes agree. There is no key and no score, just yes or no. Only a very close probe
    rounds to the same codeword, so many genuine users are turned away.
    """

    name = "ironmask"
    title = "IronMask"
    citation = "Kim et al., 2021"
    colour = "#d1495b"
    rank = 4
    choices: ClassVar = {"alpha": (4, 8, 16)}
    known_breaks = ("Zhu and Wang (PoPETs 2025) open IronMask from several templates of one person.",)

    alpha: int = 16

    def __post_init__(self) -> None:
        check_range(self, alpha=(1, 64))

    def check_length(self, length: int) -> None:
        if not self.alpha < length <= LONGEST:
            raise SettingError(f"ironmask takes embeddings longer than alpha and up to {LONGEST} long, not {length}.")

    def remarks(self) -> list[str]:
        strict = (
            "It accepts only a probe that is very close. Its authors measured it on controlled photos, and show "
            "themselves that it turns many users away in the wild."
        )
        weakened = f"Its authors allow an alpha from 10 to 16, so {self.alpha} is weakened on purpose."
        return [*self.known_breaks, weakened if self.alpha < 10 else strict]

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        rows = as_embeddings(embeddings).astype(np.float32)
        count, length = rows.shape
        self.check_length(length)
        templates = np.empty((count, length**2 + _HASH_BYTES), np.float32)
        for template, row, random in zip(templates, rows, for_each_row(count, seed), strict=True):
            signs = np.zeros(length, np.float32)
            signs[random.permutation(length)[: self.alpha]] = random.choice([-1, 1], self.alpha)
            matrix = _uniformly_random(length, random)
            mirror = unit(matrix @ row - signs / math.sqrt(self.alpha))  # It takes the row's image to the codeword.
            matrix = matrix - 2 * np.outer(mirror, mirror @ matrix)
            template[:-_HASH_BYTES], template[-_HASH_BYTES:] = matrix.ravel(), digest(signs)
        return templates

    def probe(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        return as_embeddings(embeddings).astype(np.float32)

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        rows = as_rows(probes)
        if np.shape(references) != (len(rows), rows.shape[1] ** 2 + _HASH_BYTES):
            raise SettingError("ironmask compares templates row by row with what its `probe` returns.")
        stored = np.asarray(references)
        matrices, hashes = unpack(stored if stored.strides[0] else stored[:1], rows.shape[1])  # One may meet many.
        turned = product(rows, matrices[0].T) if len(matrices) == 1 else (matrices @ rows[..., None])[..., 0]
        least = np.partition(np.abs(turned), -self.alpha, 1)[:, -self.alpha, None]
        words = np.sign(turned) * (np.abs(turned) >= least)
        return (np.array([digest(word) for word in words]) == hashes).all(1).astype(float)
