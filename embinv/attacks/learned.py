"""The attacker for any protection: protect made-up people, and learn the way back.

With a key it can also protect its own guess, and move it towards the template. It tries two ways of doing that on
more made-up people, and keeps one only where it beats the regression.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from embinv.attacks._decoder import Decoder, fit_decoder
from embinv.attacks.base import Attack, Attacker, Knowledge, Level
from embinv.attacks.guess import Guess
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, sample_template, scores_of, templates_of
from embinv.vectors import cosine, unit

_DRAWS, _TRIALS = 8192, 16
_MOST_NUMBERS = 10_000_000  # in the templates that it learns from
_LARGEST_REFINED = 8192  # numbers a template
_FEEDBACK_STEPS, _CLIMB_STEPS, _DIRECTIONS = 12, 6, 96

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


def _climbed(
    protection: Protection, key: int, decoder: Decoder, noise: np.ndarray, templates: np.ndarray
) -> np.ndarray:
    """Try steps to both sides along directions that faces use, and follow the comparator's score uphill."""
    guesses = unit(decoder(templates))
    for guess, template in zip(guesses, templates, strict=True):
        references = np.repeat(template[None], 2 * _DIRECTIONS, 0)
        for steps in noise.reshape(_CLIMB_STEPS, _DIRECTIONS, -1):
            tried = probes_of(protection, unit(guess + 0.9 * np.concatenate([steps, -steps])), key)
            slopes = np.subtract(*scores_of(protection, references, tried).reshape(2, -1))
            guess[:] = unit(guess + slopes / (slopes.std() + 1e-12) @ steps / _DIRECTIONS)
    return guesses


class Learned(Attack):
    """Knows the scheme, and any key, and learns the way back from made-up people."""

    name = "learned"
    knows = "key"
    rank = 5

    def knows_about(self, protection: Protection) -> Level:
        return "key" if protection.keyed else "template"

    def prepare(self, knowledge: Knowledge) -> Attacker:
        protection, prior = knowledge.protection, knowledge.need_prior()
        seed = knowledge.need_seed() if protection.keyed else 0
        people = prior.draw(affordable_draws(protection, prior.length, _DRAWS), seed=1)
        templates = templates_of(protection, people, seed)
        decoder = fit_decoder(templates, people)
        best: Refinement = decoder
        if protection.keyed and templates.shape[1] <= _LARGEST_REFINED:
            trials, noise = prior.draw(_TRIALS, seed=2), prior.draw(_CLIMB_STEPS * _DIRECTIONS, seed=3) - prior.mean
            stored = templates_of(protection, trials, seed)
            ways: list[Refinement] = [partial(way, protection, seed, decoder, noise) for way in (_fed_back, _climbed)]
            ways.insert(0, decoder)
            best = max(ways, key=lambda way: cosine(way(stored), trials).mean())
        return lambda rows: Guess(unit(best(rows)))
