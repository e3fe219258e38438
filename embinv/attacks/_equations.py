"""A score against a known embedding is one equation about the victim's. The prior fills in what those leave open."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from embinv.attacks.base import Knowledge
from embinv.engine import product
from embinv.gaussian import Gaussian
from embinv.numerics import rising
from embinv.protections.checks import probes_of, scores_against, templates_of, unless_refused
from embinv.vectors import unit

_SIDE = 56  # made-up templates, and as many probes


@dataclass(frozen=True)
class Scale:
    """How a comparator's scores follow the cosine. Any rising function will do."""

    knots: np.ndarray
    cosines: np.ndarray
    explained: float  # the share of the cosines' variance that the scores foretell
    lowest: float = 0.0  # the share of strangers who get the very lowest score

    @classmethod
    def fit(cls, scores: np.ndarray, cosines: np.ndarray) -> "Scale":
        """Half of the comparisons give the curve, and the others say how well it holds."""
        knots, places, counts = np.unique(scores[::2], return_inverse=True, return_counts=True)
        curve = rising(np.bincount(places, cosines[::2]) / counts, counts)
        error = np.mean((np.interp(scores[1::2], knots, curve) - cosines[1::2]) ** 2)
        return cls(knots, curve, min(0.9995, 1 - error / (cosines[1::2].var() + 1e-12)), counts[0] / counts.sum())

    @property
    def tells(self) -> bool:
        return self.explained > 0.01

    def solver(self, prior: Gaussian, presented: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """From the scores against these embeddings, (n, presented), to the likeliest embeddings."""
        along, expected = product(presented, prior.covariance.astype(float)), presented @ prior.mean
        signal = product(along, presented.T)
        noise = (signal.diagonal().mean() + expected.var()) * (1 - self.explained) / self.explained
        # Some templates score high against everything, so a part of the noise is the same in all their scores.
        gain, middle = np.linalg.solve(signal + noise * (np.eye(len(signal)) + 0.1), along), expected.mean()

        def solve(scores: np.ndarray) -> np.ndarray:
            cosines = middle + (np.interp(scores, self.knots, self.cosines) - middle) / self.explained
            return unit(prior.mean + (cosines - expected) @ gain).astype(np.float32)

        return solve


def rehearsed_scale(knowledge: Knowledge, stored_with: int, asked_with: int) -> Scale:
    """On made-up people, with one seed for the templates and one for the probes and the matcher."""
    protection, (stored, presented) = knowledge.protection, np.split(knowledge.need_prior().draw(2 * _SIDE, seed=4), 2)
    templates, probes = templates_of(protection, stored, stored_with), probes_of(protection, presented, asked_with)
    compare = partial(scores_against, protection, templates, probes, asked_with)
    scores = compare() if stored_with == asked_with else unless_refused(protection, compare)
    if scores is None:
        return Scale(np.zeros(0), np.zeros(0), 0)
    return Scale.fit(scores.ravel(), (stored @ presented.T).ravel())
