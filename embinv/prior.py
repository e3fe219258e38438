"""What an attacker knows about embeddings in general: their mean and covariance."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from embinv.arrays import read_arrays
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import SettingError
from embinv.pemiu import as_rows, unit

_FOLDS = 5
_FEWEST = 4 * _FOLDS
_RESOLUTION = 1e-8  # In float32, a variance below this share of the largest is mostly rounding error.


@dataclass(frozen=True, eq=False)
class Prior:
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, embeddings: ArrayLike) -> "Prior":
        """Fit on other people's unprotected embeddings, (n, length). Ten times the length is a good n.

        A sample's small variances come out too small, so each direction's variance is measured on rows
        that did not help to find it. Keep one person's rows together, so that they fall in one fold.
        """
        rows = unit(as_rows(embeddings).astype(np.float64))
        if len(rows) < _FEWEST:
            raise SettingError(
                f"A prior needs at least {_FEWEST} embeddings, and thousands to be good, not {len(rows)}."
            )
        centred = rows - rows.mean(0)
        scatters = [fold.T @ fold for fold in np.array_split(centred, _FOLDS)]
        total = np.sum(scatters, axis=0)
        variances = np.zeros(rows.shape[1])
        for scatter in scatters:
            directions = np.linalg.eigh(total - scatter)[1]
            variances += ((scatter @ directions) * directions).sum(0) / len(rows)
        directions = np.linalg.eigh(total)[1]
        return cls(rows.mean(0).astype(np.float32), ((directions * variances) @ directions.T).astype(np.float32))

    @classmethod
    def load(cls, path: str | Path) -> "Prior":
        return cls(*read_arrays(Path(path), "mean", "covariance"))

    def save(self, path: str | Path) -> None:
        np.savez_compressed(path, mean=self.mean, covariance=self.covariance)

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The variances, rising, and their directions as columns."""
        variances, directions = np.linalg.eigh(self.covariance.astype(np.float64))
        return variances.clip(0), directions

    def whiten(self, embeddings: ArrayLike, *, seed: int = 0) -> np.ndarray:
        """The defence against `unshuffle`: give every direction the same variance, then rotate at random."""
        variances, directions = self.spectrum
        length = len(self.mean)
        rotation = np.linalg.qr(np.random.RandomState(seed).standard_normal((length, length)))[0]
        matrix = directions / np.sqrt(variances + _RESOLUTION * variances.max()) @ rotation
        return unit((unit(as_rows(embeddings, length)) - self.mean) @ matrix).astype(np.float32)

    def unshuffle(self, templates: ArrayLike, *, block_size: int, budget: float = BUDGET) -> Guess:
        """Put the blocks back with no seed, spending at most `budget` seconds a template."""
        from embinv.attacks.unshuffle import unshuffle  # Importing numba takes a moment, so only a search does it.

        return unshuffle(templates, block_size=block_size, prior=self, budget=budget)
