"""What people's embeddings look like, beyond their mean and covariance. It stands in front of the inverter.

To an inverter, a shuffled template or a poor guess is an embedding plus noise: cos(angle) x + sin(angle) noise.
A small network has learnt to take such noise off unprotected embeddings. It has never seen a shuffle, and moves no
block back. From noise alone it makes up a person.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from embinv._util.arrays import read_arrays
from embinv.engine import product
from embinv.vectors import unit

ALL_NOISE = np.pi / 2  # the angle at which nothing of a person is left
_STEPS = 16
_NAMES = ("mean", "directions", "variances", "entry", "timing", "gates", "values", "returns", "exit")

Array = Any  # NumPy's here, and torch's in training


@dataclass(frozen=True, eq=False)
class LearntPrior:
    """It works on the main directions of real embeddings, at a scale where noise has a variance of 1 in each."""

    mean: Array  # (length,)
    directions: Array  # (length, used)
    variances: Array  # (used,)
    entry: Array  # (used, width)
    timing: Array  # (3, width)
    gates: Array  # (layers, width, width)
    values: Array
    returns: Array
    exit: Array  # (width, used)

    @classmethod
    def load(cls, path: Path) -> "LearntPrior":
        return cls(*read_arrays(path, *_NAMES))

    def save(self, file: Path | BinaryIO) -> None:
        arrays = {name: np.asarray(getattr(self, name), np.float16) for name in _NAMES}
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]

    def coordinates(self, embeddings: Array) -> Array:
        return (embeddings - self.mean) @ self.directions * len(self.mean) ** 0.5

    def estimate(self, noisy: Array, cos: Array, sin: Array) -> tuple[Array, Array]:
        """The expected coordinates without the noise, and how far off a Gaussian would expect to be.

        It is the Gaussian's answer plus the network's correction. `cos` and `sin` are of each row's angle, (n, 1).
        """
        spread = cos**2 * self.variances + sin**2
        gaussian = cos * self.variances / spread * noisy
        doubt = (sin**2 * self.variances / spread) ** 0.5
        hidden = product(noisy / spread**0.5, self.entry)
        hidden = hidden + self.timing[0] + cos * self.timing[1] + sin * self.timing[2]
        for gate, value, back in zip(self.gates, self.values, self.returns, strict=True):
            hidden = hidden + product(product(hidden, gate).clip(0) * product(hidden, value).clip(-4, 4), back)
        return gaussian + doubt * product(hidden, self.exit), doubt

    def denoise(self, embeddings: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """The likely person behind each row of `Prior.as_people`. A row with an angle of 0 stays as it is."""
        people = embeddings.astype(np.float32)
        rows = angles > 0
        if rows.any():
            people[rows] = self._descend(people[rows], angles[rows, None].astype(np.float32))
        return people

    def _descend(self, embeddings: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """Lower the angle to 0 in equal steps, with no randomness (Song et al., 2021)."""
        spread = np.cos(angles) ** 2 * self.variances + np.sin(angles) ** 2
        noisy = self.coordinates(embeddings) * (spread / self.variances) ** 0.5
        for step in range(_STEPS, 0, -1):
            now, then = angles * step / _STEPS, angles * (step - 1) / _STEPS
            clean, _ = self.estimate(noisy, np.cos(now), np.sin(now))
            noise = (noisy - np.cos(now) * clean) / np.sin(now)
            noisy = np.cos(then) * clean + np.sin(then) * noise
        return unit(self._embeddings(noisy))

    def _embeddings(self, coordinates: np.ndarray) -> np.ndarray:
        return self.mean + coordinates @ self.directions.T / len(self.mean) ** 0.5

    def draw(self, count: int, *, seed: int = 0) -> np.ndarray:
        """Embeddings of people who do not exist, (count, length). A larger count begins with the same people."""
        noise = np.random.RandomState(seed).standard_normal((count, len(self.variances)))
        return self.denoise(self._embeddings(noise * self.variances**0.5), np.full(count, ALL_NOISE))
