"""The gender probe: an attacker's guess, from an embedding, at a data set's binary label."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embinv._util.arrays import read_arrays

FOLDS = 5


def folds_of(people: Sequence[str]) -> np.ndarray:
    return np.array([zlib.crc32(person.casefold().encode()) % FOLDS for person in people], int)


@dataclass(frozen=True, eq=False)
class GenderProbe:
    """Five networks with one hidden layer. Network f was fitted without the people of fold f."""

    hidden: np.ndarray  # (5, length, units)
    hidden_bias: np.ndarray  # (5, units)
    output: np.ndarray  # (5, units)
    output_bias: np.ndarray  # (5,)

    @classmethod
    def load(cls, path: Path) -> "GenderProbe":
        return cls(*read_arrays(path, "hidden", "hidden_bias", "output", "output_bias"))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **{name: array.astype(np.float16) for name, array in vars(self).items()})

    def female(self, embeddings: np.ndarray, people: Sequence[str] | None = None) -> np.ndarray:
        """The probability of the label "female", (n,): the networks' mean.

        Given each row's person, only the network that never saw that person answers, as a measurement needs.
        """
        units = np.maximum(embeddings @ self.hidden + self.hidden_bias[:, None], 0)
        logits = np.einsum("fnu,fu->fn", units, self.output) + self.output_bias[:, None]
        answers = (1 + np.tanh(logits / 2)) / 2  # SciPy's logistic function would slow every start.
        return answers.mean(0) if people is None else answers[folds_of(people), np.arange(len(embeddings))]
