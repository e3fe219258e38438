"""Against a key that is added to the template. Such a key cancels between two templates.

The attacker takes any stolen template for the average face's, and so brings all of them under a key of its own. What it
reads from them is then off by that one person, which the crowd's mean puts right.
"""

from collections.abc import Callable

import numpy as np

from embinv.attacks._equations import Scale
from embinv.attacks._own_key import agree, difference, offsets
from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.guess import guessed
from embinv.protections.checks import probes_of, scores_against, templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import cosine, unit

_REHEARSED, _PROBES, _CROWD = 32, 400, 100
_WORKS = 0.7  # the mean cosine that it must reach in a rehearsal
_WIDE = np.array([-9, 9])  # standard deviations, which hold every score


def _reader(knowledge: Knowledge, key: int, people: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From templates under `key` to embeddings, through the comparator.

    A shifted template is longer than a real one, which moves all its scores. So only their differences are read.
    """
    protection, prior = knowledge.protection, knowledge.need_prior()
    presented = prior.draw(min(_PROBES, 2 * prior.length), seed=5)
    probes = probes_of(protection, presented, key)
    spread = np.std(people @ prior.draw(64, seed=5).T)
    scale = Scale(knots=_WIDE, cosines=_WIDE * spread + prior.mean @ prior.mean, explained=0.97)
    solve = scale.solver(prior, presented)

    def read(templates: np.ndarray) -> np.ndarray:
        scores = scores_against(protection, templates, probes, key)
        centred = scores - scores.mean(1, keepdims=True)
        return solve(centred / (scores.std(1, keepdims=True) + 1e-300))

    return read


def undo_added_key(knowledge: Knowledge, database: np.ndarray) -> Attacker | None:
    protection, prior = knowledge.protection, knowledge.need_prior()
    if prior.mean.any():
        people = np.vstack([unit(prior.mean), prior.draw(_REHEARSED, seed=2)])
    else:
        people = prior.draw(_REHEARSED + 1, seed=2)
    own_key, other_key = own_keys(2)
    own, other = templates_of(protection, people, own_key), templates_of(protection, people, other_key)
    for add in offsets(other, own):
        if agree(add(other, difference(other[0], own[0])), own):
            break
    else:
        return None
    read = _reader(knowledge, own_key, people)

    def attacker_for(stolen: np.ndarray) -> Attacker:
        shift = difference(stolen[1], own[0])
        crowd = read(add(stolen[:_CROWD], shift))
        stretch = (np.trace(prior.covariance) / (crowd.var(0).sum() + 1e-12)) ** 0.5
        return lambda rows: guessed(prior.mean + stretch * (read(add(rows, shift)) - crowd.mean(0)))

    rehearsal = attacker_for(other)(other).embeddings
    return attacker_for(database) if cosine(rehearsal, people).mean() > _WORKS else None
