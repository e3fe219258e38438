"""What an attacker knows about embeddings in general: their mean and covariance."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from embinv._util.arrays import read_arrays
from embinv.attacks.guess import BUDGET, Guess
from embinv.attacks.unshuffle import Unshuffle
from embinv.gaussian import Gaussian
from embinv.vectors import as_rows, unit

_ROUNDING = 0.01  # of an average direction's variance. A stored embedding may stray this far and still count as real.
_ANGLES = np.append(0, np.linspace(0.25, np.pi / 2, 67))  # Less noise than 0.25 does a face no harm.
_VAGUE = 0.25  # A guess is vague if it differs from the average face by less than this share of people's variance.


class Prior(Gaussian):
    @classmethod
    def load(cls, path: str | Path) -> "Prior":
        return cls(*read_arrays(Path(path), "mean", "covariance"))

    def save(self, path: str | Path) -> None:
        np.savez_compressed(path, mean=self.mean, covariance=self.covariance)

    def unshuffle(self, templates: ArrayLike, *, block_size: int, budget: float = BUDGET) -> Guess:
        """Put the blocks back with no seed, in at most as many steps a template as `budget` seconds stand for."""
        return Unshuffle().search(as_rows(templates), block_size, self, budget)

    def as_people(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Unit rows as somebody's embeddings, each with the angle that says how much of it is noise.

        A real embedding stays as it is, with an angle of 0. The learnt prior takes the noise off the others.
        """
        people, angles = self._rescaled(rows)
        average = unit(self.mean)
        own = rows - np.outer(rows @ average, average)
        share = np.square(own).sum(1) / np.trace(self.covariance)
        vague = share < _VAGUE
        if vague.any():  # A made-up person fills in what it leaves open.
            left_open = np.sqrt(1 - share[vague] / _VAGUE)
            people[vague] = self.mean + own[vague] + left_open[:, None] * (self.draw(1) - self.mean)
            angles[vague] = np.arcsin(left_open)
        return people, angles

    def _rescaled(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Read each row as cos(angle) embedding + sin(angle) noise, at the likeliest angle.

        Each direction is then brought to the spread that it has among people.
        """
        variances, directions = self.spectrum
        variances = variances + _ROUNDING / self.length
        cos, sin = np.cos(_ANGLES)[:, None], np.sin(_ANGLES)[:, None]
        means = cos * (self.mean @ directions)
        spreads = cos**2 * variances + sin**2 / self.length
        coordinates = rows @ directions
        # The squared distances to each angle's mean are multiplied out, so that no array has three axes.
        distances = coordinates**2 @ (1 / spreads).T - 2 * coordinates @ (means / spreads).T
        distances += (means**2 / spreads).sum(1)
        best = (distances + np.log(spreads).sum(1)).argmin(1)
        people, noisy = rows.astype(np.float32), best > 0
        rescaled = (coordinates - means[best]) * (variances / spreads[best]) ** 0.5
        people[noisy] = self.mean + rescaled[noisy] @ directions.T
        return people, _ANGLES[best]
