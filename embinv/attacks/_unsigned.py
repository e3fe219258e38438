"""For a scheme that gives an embedding and its opposite the same template. A regression sees nothing in those.

Its scores follow the square of the cosine. So the people who score high lie along the victim's direction, to both
sides, and that is the direction in which they vary most. From there the attacker climbs on the score.
"""

import numpy as np

from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.attacks.learned import affordable_draws, climbed, climbing_steps
from embinv.protections.checks import probes_of, scores_against, scores_of, templates_of, unless_refused
from embinv.vectors import unit

_PRESENTED = 16_384
_USED = 0.05  # Directions with less than this share of the mean variance are left out.


def ignores_sign(knowledge: Knowledge, stored_with: int, asked_with: int) -> bool:
    """Whether people's opposites score above strangers."""
    protection, people = knowledge.protection, knowledge.need_prior().draw(16, seed=2)
    templates, probes = templates_of(protection, people, stored_with), probes_of(protection, -people, asked_with)
    found = unless_refused(
        protection, lambda: [scores_of(protection, templates, np.roll(probes, by, 0), asked_with) for by in (0, 1)]
    )
    return found is not None and bool(np.mean(found[0][:, None] > found[1]) > 0.95)


def up_to_sign(knowledge: Knowledge, key: int) -> Attacker:
    protection, prior = knowledge.protection, knowledge.need_prior()
    variances, directions = prior.spectrum
    axes = directions[:, variances > _USED * variances.mean()].astype(np.float32)
    count = affordable_draws(protection, prior.length, _PRESENTED)
    places = unit(np.random.RandomState(0).standard_normal((count, axes.shape[1])).astype(np.float32))
    probes = probes_of(protection, places @ axes.T, key)
    spread = places.T @ places / count

    def start(templates: np.ndarray) -> np.ndarray:
        guesses = np.empty((len(templates), axes.shape[1]), np.float32)
        for guess, template in zip(guesses, templates, strict=True):
            [scores] = scores_against(protection, template[None], probes, key)
            highest = places[np.argsort(scores)[-count // 8 :]]
            guess[:] = np.linalg.eigh(highest.T @ highest / len(highest) - spread)[1][:, -1]
        return guesses @ axes.T

    steps = climbing_steps(prior)
    return lambda templates: Guess(climbed(protection, key, start, steps, templates), unsigned=True)
