"""The mean and covariance of embeddings. An attacker's prior is one, and a defender's whitening rests on one."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from embinv.engine import product
from embinv.errors import SettingError
from embinv.vectors import as_embeddings, as_rows, unit

_FOLDS = 5
FEWEST_ROWS = 4 * _FOLDS
_RESOLUTION = 1e-8  # In float32, a variance below this share of the largest is mostly rounding error.

_KEPT = 400_000  # numbers. Attackers draw the same few people again for every key.

G = TypeVar("G", bound="Gaussian")


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls: type[G], embeddings: ArrayLike) -> G:
        """Fit on other people's unprotected embeddings, (n, length). Ten times the length is a good n.

        A sample's small variances come out too small, so each direction's variance is measured on rows
        that did not help to find it. Keep one person's rows together, so that they fall in one fold.
        """
        rows = as_embeddings(as_rows(embeddings).astype(np.float64))
        if len(rows) < FEWEST_ROWS:
            raise SettingError(
                f"A prior needs at least {FEWEST_ROWS} embeddings, and thousands to be good, not {len(rows)}."
            )
        centred = rows - rows.mean(0)
        scatters = [product(fold.T, fold) for fold in np.array_split(centred, _FOLDS)]
        total = np.sum(scatters, axis=0)
        variances = np.zeros(rows.shape[1])
        for scatter in scatters:
            directions = np.linalg.eigh(total - scatter)[1]
            variances += (product(scatter, directions) * directions).sum(0) / len(rows)
        directions = np.linalg.eigh(total)[1]
        return cls(rows.mean(0).astype(np.float32), product(directions * variances, directions.T).astype(np.float32))

    @property
    def length(self) -> int:
        return len(self.mean)

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The variances, rising, and their directions as columns."""
        variances, directions = np.linalg.eigh(self.covariance.astype(np.float64))
        return variances.clip(0), directions

    def _power(self, exponent: float) -> np.ndarray:
        """A power of the covariance. Unlike the directions, it has no signs that could differ between machines."""
        variances, directions = self.spectrum
        return product(directions * (variances + _RESOLUTION * variances.max()) ** exponent, directions.T)

    @cached_property
    def root(self) -> np.ndarray:
        return self._power(0.5)

    @cached_property
    def inverse_root(self) -> np.ndarray:
        return self._power(-0.5)

    def draw(self, count: int, *, seed: int = 0) -> np.ndarray:
        """Embeddings of people who do not exist, float32 (count, length)."""
        return (
            _drawn(self, count, seed).copy() if count * self.length <= _KEPT else _drawn.__wrapped__(self, count, seed)
        )

    def whiten(self, embeddings: ArrayLike) -> np.ndarray:
        """The defence against `unshuffle`: centre the embeddings, and give every direction the same variance."""
        centred = as_embeddings(embeddings, self.length) - self.mean
        return (product(centred, self.inverse_root) / self.length**0.5).astype(np.float32)


@lru_cache(maxsize=16)
def _drawn(people: Gaussian, count: int, seed: int) -> np.ndarray:
    noise = np.random.RandomState(seed).standard_normal((count, people.length))
    return unit(product(noise, people.root) + people.mean).astype(np.float32)
