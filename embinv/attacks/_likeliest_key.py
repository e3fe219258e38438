"""For a scheme whose keys come in few sorts, so that one of the attacker's own is nearly the victim's.

Under each of its keys it learns how templates are spread, and the way back. It then uses the key under which the stolen
template is likeliest. A key's overall scale and sign do not count, so each template is read at unit length.
"""

from dataclasses import dataclass

import numpy as np

from embinv.attacks._decoder import Decoder, fit_decoder
from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.protections.checks import templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import cosine, unit

_KEYS, _GLANCED_AT = 48, 12
_DRAWS, _WIDEST = 3000, 2048
_RELATED, _SAME = 0.3, 0.98  # correlations between the same people's templates under two keys
_SECOND_TRY = 0.1  # A guess that must be tried with both signs has to be this much closer.
_SMOOTHING = 1e-3  # of the mean variance


def _scaled(templates: np.ndarray) -> np.ndarray:
    return unit(templates.astype(float)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Sort:
    """Templates under one sort of key."""

    mean: np.ndarray
    whitening: np.ndarray
    volume: float  # the logarithm of the covariance's determinant
    decoder: Decoder

    @classmethod
    def fit(cls, templates: np.ndarray, people: np.ndarray) -> "_Sort":
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(templates.T)))
        variances = variances.clip(0) + _SMOOTHING * variances.mean() + 1e-12
        decoder = fit_decoder(templates, people)
        return cls(templates.mean(0), directions / variances**0.5, np.log(variances).sum(), decoder)

    def surprise(self, templates: np.ndarray) -> np.ndarray:
        """Twice the negative log likelihood, apart from a constant."""
        return np.square((templates - self.mean) @ self.whitening).sum(1) + self.volume


def _fingerprint(knowledge: Knowledge, key: int) -> np.ndarray:
    """How a few people's templates differ under this key, as one unit vector."""
    templates = _scaled(templates_of(knowledge.protection, knowledge.need_prior().draw(32, seed=2), key))
    return unit((templates - templates.mean(0)).ravel())


def _keys_of_each_sort(knowledge: Knowledge) -> list[int]:
    """None where the first few keys are unrelated, since making a key can take long."""
    keys: list[int] = []
    seen: list[np.ndarray] = []
    related = False
    for number, key in enumerate(own_keys(_KEYS)):
        mark = _fingerprint(knowledge, key)
        likeness = max((abs(mark @ other) for other in seen), default=0)
        related |= likeness > _RELATED
        if mark.size > 32 * _WIDEST or (number == _GLANCED_AT and not related):
            return []
        if likeness < _SAME:
            keys.append(key)
            seen.append(mark)
    return keys


def likeliest_key(knowledge: Knowledge) -> Attacker | None:
    protection, people = knowledge.protection, knowledge.need_prior().draw(_DRAWS, seed=1)
    keys = _keys_of_each_sort(knowledge)
    sorts = [_Sort.fit(_scaled(templates_of(protection, people, key)), people) for key in keys]

    def attacker(templates: np.ndarray) -> Guess:
        rows = _scaled(templates)
        ways = [(sort, sign * rows) for sort in sorts for sign in (1, -1)]
        best = np.argmin([sort.surprise(signed) for sort, signed in ways], axis=0)
        guesses = np.empty((len(rows), knowledge.length), np.float32)
        for number in set(best.tolist()):
            sort, signed = ways[number]
            guesses[best == number] = sort.decoder(signed[best == number])
        return Guess(unit(guesses), unsigned=True)

    return attacker if sorts else None


def rehearsed(knowledge: Knowledge, attacker: Attacker) -> float:
    """An attacker's mean cosine on made-up people, under keys that it was not taught with."""
    people, cosines = knowledge.need_prior().draw(16, seed=3), []
    for key in own_keys(_KEYS + 8)[_KEYS:]:
        guess = attacker(templates_of(knowledge.protection, people, key))
        found = cosine(guess.embeddings, people)
        cosines.append(np.abs(found) - _SECOND_TRY if guess.unsigned else found)
    return float(np.mean(cosines))
