"""The gender probe: an attacker's guess, from an embedding, at a data set's binary label."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embinv._util.arrays import read_arrays
from embinv.engine import product

FOLDS = 5
USABLE = 0.75  # A probe that is right less often gives no verdict.


def folds_of(people: Sequence[str]) -> np.ndarray:
    return np.array([zlib.crc32(person.casefold().encode()) % FOLDS for person in people], int)


@dataclass(frozen=True, eq=False)
class GenderProbe:
    """Five networks with one hidden layer. Network f was fitted without the people of fold f."""

    hidden: np.ndarray  # (5, length, units)
    hidden_bias: np.ndarray  # (5, units)
    output: np.ndarray  # (5, units)
    output_bias: np.ndarray  # (5,)
    squared: bool = False  # The hidden units square their input, and do not cut it off at zero.

    @classmethod
    def load(cls, path: Path) -> "GenderProbe":
        hidden, hidden_bias, output, output_bias = read_arrays(path, "hidden", "hidden_bias", "output", "output_bias")
        with np.load(path) as file:
            return cls(hidden, hidden_bias, output, output_bias, bool(file.get("squared", False)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            name: np.asarray(array, np.float32 if self.squared else np.float16) for name, array in vars(self).items()
        }

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self.arrays())  # type: ignore[arg-type]

    def logits(self, embeddings: np.ndarray, people: Sequence[str] | None = None) -> np.ndarray:
        """Each network's, (5, n). Given each row's person, just that of the network that never saw them, (n,)."""
        inputs = np.stack([product(embeddings, one) for one in self.hidden]) + self.hidden_bias[:, None]
        units = np.square(inputs) if self.squared else np.maximum(inputs, 0)
        logits = np.einsum("fnu,fu->fn", units, self.output) + self.output_bias[:, None]
        return logits if people is None else logits[folds_of(people), np.arange(len(embeddings))]

    def female(self, embeddings: np.ndarray, people: Sequence[str] | None = None) -> np.ndarray:
        """The probability of the label "female", (n,): the networks' mean, or with `people` as a measurement needs."""
        answers = (1 + np.tanh(self.logits(embeddings, people) / 2)) / 2  # SciPy's logistic would slow every start.
        return answers.mean(0) if people is None else answers
