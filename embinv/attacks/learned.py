"""The attacker for any protection: protect made-up people, and learn the way back.

It can also protect its own guess, and move it towards the template, which undoes maps that are not linear. It tries
three ways of doing that on more made-up people, and keeps one only where it beats the regression.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from embinv.attacks._decoder import Decoder, fit_decoder
from embinv.attacks.base import Attack, Attacker, Knowledge, Level
from embinv.attacks.guess import Guess
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, sample_template, scores_of, templates_of
from embinv.protections.encrypted import Encrypted
from embinv.vectors import cosine, unit

_DRAWS, _TRIALS = 8192, 16
_MOST_NUMBERS = 10_000_000  # in the templates that it learns from
_LARGEST_REFINED = 8192  # numbers a template
_FEEDBACK_STEPS, _CLIMB_STEPS, _DIRECTIONS = 12, 6, 96
_SOLVER_STEPS, _MEMORY = 50, 10
_START = 0.08  # how far the regression must beat the average face, for there to be anything to refine
_WORTH_IT = 0.005  # A slower way must gain this much.

Refinement = Callable[[np.ndarray], np.ndarray]


def affordable_draws(protection: Protection, length: int, wanted: int) -> int:
    return max(32, min(wanted, _MOST_NUMBERS // len(sample_template(protection, length))))


def _fed_back(
    protection: Protection, key: int, decoder: Decoder, noise: np.ndarray, templates: np.ndarray
) -> np.ndarray:
    """Protect and decode the guess, and correct it by what comes out differently. Noise averages out the rounding."""
    wanted = guesses = decoder(templates)
    total = np.zeros_like(wanted)
    for shake in noise[:_FEEDBACK_STEPS]:
        guesses = guesses + 0.5 * (wanted - decoder(templates_of(protection, unit(unit(guesses) + 0.15 * shake), key)))
        total += unit(guesses)
    return total


def _solved(
    protection: Protection, key: int, decoder: Decoder, _noise: np.ndarray, templates: np.ndarray
) -> np.ndarray:
    """For a smooth map: find the embedding whose template decodes as this one does, by Anderson's acceleration."""
    wanted = decoder(templates)
    best, least = unit(wanted), np.full(len(wanted), np.inf)
    points, residuals = [unit(wanted)], []
    for _ in range(_SOLVER_STEPS):
        residuals.append(wanted - decoder(templates_of(protection, points[-1].astype(np.float32), key)))
        sizes = np.linalg.norm(residuals[-1], axis=1)
        best, least = np.where((sizes < least)[:, None], points[-1], best), np.minimum(sizes, least)
        past, errors = (np.stack(one[-_MEMORY:], 1).astype(float) for one in (points, residuals))
        gram = errors @ errors.transpose(0, 2, 1)
        gram += np.eye(gram.shape[1]) * (1e-3 * sizes**2 + 1e-12)[:, None, None]
        weights = np.linalg.solve(gram, np.ones((*gram.shape[:2], 1)))
        points.append(unit((weights / weights.sum(1, keepdims=True) * (past + 0.4 * errors)).sum(1)))
    return best


def climbed(
    protection: Protection, key: int, decoder: Refinement, noise: np.ndarray, templates: np.ndarray
) -> np.ndarray:
    """Try steps to both sides along directions that faces use, and follow the comparator's score uphill."""
    guesses = unit(decoder(templates))
    for guess, template in zip(guesses, templates, strict=True):
        references = np.repeat(template[None], 2 * _DIRECTIONS, 0)
        for steps in noise.reshape(_CLIMB_STEPS, _DIRECTIONS, -1):
            tried = probes_of(protection, unit(guess + 0.9 * np.concatenate([steps, -steps])), key)
            slopes = np.subtract(*scores_of(protection, references, tried, key).reshape(2, -1))
            guess[:] = unit(guess + slopes / (slopes.std() + 1e-12) @ steps / _DIRECTIONS)
    return guesses


def climbing_steps(prior: Gaussian) -> np.ndarray:
    return prior.draw(_CLIMB_STEPS * _DIRECTIONS, seed=3) - prior.mean


def way_back(protection: Protection, prior: Gaussian, key: int) -> Attacker:
    people = prior.draw(affordable_draws(protection, prior.length, _DRAWS), seed=1)
    templates = templates_of(protection, people, key)
    decoder = fit_decoder(templates, people)
    best: Refinement = decoder
    if templates.shape[1] <= _LARGEST_REFINED:
        trials, noise = prior.draw(_TRIALS, seed=2), climbing_steps(prior)
        # With no key, the seed is a row's own luck, which the victim does not share.
        stored = templates_of(protection, trials, key if protection.keyed else key + 1)
        reached = cosine(decoder(stored), trials).mean()
        started = reached > cosine(prior.mean, trials).mean() + _START
        for way in (_solved, _fed_back, climbed)[: (3 if protection.keyed else 2) * started]:
            refined = partial(way, protection, key, decoder, noise)
            if reached < 1 - _WORTH_IT and (found := cosine(refined(stored), trials).mean()) > reached + _WORTH_IT:
                best, reached = refined, found
    return lambda rows: Guess(unit(best(rows)).astype(np.float32))


class Learned(Attack):
    """Knows the scheme, and any key, and learns the way back from made-up people."""

    name = "learned"
    knows = "key"
    rank = 5
    slow = True
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        """Whoever has the key to an encryption decrypts."""
        return not isinstance(protection, Encrypted)

    def knows_about(self, protection: Protection) -> Level:
        return "key" if protection.keyed else "template"

    def prepare(self, knowledge: Knowledge) -> Attacker:
        protection = knowledge.protection
        return way_back(protection, knowledge.need_prior(), knowledge.need_seed() if protection.keyed else 0)
