"""The attacker of a scheme that hides a face's bits under a random codeword, as a fuzzy commitment does.

1. It protects one made-up face many times, which shows the code and its blocks.
2. It learns how the bits follow the face. It starts with people so near that first face that few bits differ, which
   tells each one's codeword, and moves outwards with what it has learnt.
3. For a stolen template, it searches for the codeword that leaves the bits most like some face's.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from embinv.attacks._codes import Block, blocks_of, span
from embinv.attacks._decoder import fit_decoder
from embinv.attacks._encodings import bits
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.protections.base import Protection
from embinv.protections.checks import sample_template, templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import unit

_WIDEST, _MOST_BITS, _MOST_RANK = 4096, 4096, 2048
_KEYS, _BATCH, _DRAWS = 8, 64, 2000
_DISTANCES = (0.2, 0.4, 0.7, 1.1, 1.7, 3, 10, 100)  # from the first face, where 1 is an angle of 45 degrees
_PACES = np.linspace(0.4, 0.1, 1500)  # for each sweep of the search, the share of blocks that should change
_SMOOTHING = 0.2  # added to each bit's variance


def _as_bits(templates: np.ndarray) -> np.ndarray:
    """Each whole number's lowest eight bits. Those that never change do no harm."""
    return bits(templates.astype(np.int64).astype(np.uint8))


def _differences(protection: Protection, face: np.ndarray, first: np.ndarray, used: np.ndarray) -> Iterator[np.ndarray]:
    """Between templates of one face."""
    keys = own_keys(_KEYS if protection.keyed else 2 * _MOST_RANK // _BATCH)
    for number in count():
        if number * _BATCH > _MOST_RANK:
            return
        templates = templates_of(protection, face.repeat(_BATCH, 0), keys[number % len(keys)])
        yield from _as_bits(templates)[1:, used] ^ first[used]


class _Code:
    """The blocks, side by side as signs."""

    def __init__(self, blocks: list[Block], used: np.ndarray) -> None:
        self.columns = used[np.concatenate([block.columns for block in blocks])]
        ends = np.cumsum([len(block.columns) for block in blocks])
        self.blocks = [(slice(end - len(one.columns), end), one.words) for one, end in zip(blocks, ends, strict=True)]

    def read(self, templates: np.ndarray) -> np.ndarray:
        return 1 - 2 * _as_bits(templates)[:, self.columns].astype(np.float32)

    def nearest(self, signs: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The signs with that codeword taken off which brings them nearest to what is expected."""
        agreement = signs * expected
        words = [words[(agreement[:, part] @ words.T).argmax(1)] for part, words in self.blocks]
        return signs * np.hstack(words)

    def likeliest(self, signs: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """The same for the codeword that makes them likeliest under a Gaussian.

        It anneals one block at a time. The temperature is steered by how many blocks change, so it suits any code.
        """
        random, state = np.random.default_rng(0), signs.copy()
        own_costs = []
        for part, words in self.blocks:
            within = signs[:, part, None] * precision[part, part] * signs[:, None, part]
            own_costs.append(np.einsum("wi,nij,wj->nw", words, within, words, optimize=True) / 2)

        def sweep(temperature: float) -> float:
            changed = 0.0
            for (part, words), own_cost in zip(self.blocks, own_costs, strict=True):
                pull = (state - mean) @ precision[:, part] - state[:, part] @ precision[part, part]
                costs = own_cost + (pull * signs[:, part]) @ words.T
                luck = np.log(random.standard_exponential(costs.shape, np.float32) + 1e-30)
                chosen = signs[:, part] * words[(costs + temperature * luck).argmin(1)]
                changed += (chosen != state[:, part]).any(1).mean()
                state[:, part] = chosen
            return changed / len(self.blocks)

        temperature = 2.0
        for pace in _PACES[:: 1 + len(self.blocks) // 32]:
            temperature *= math.exp(0.2 * (pace - sweep(temperature)))
        for cooling in np.linspace(1, 0, 20):
            sweep(cooling * temperature)
        return state


def _find_code(protection: Protection, face: np.ndarray) -> _Code | None:
    keys = own_keys(2)
    some = np.concatenate([_as_bits(templates_of(protection, face.repeat(24, 0), key)) for key in keys])
    used = np.flatnonzero(np.ptp(some, axis=0))
    if not 0 < len(used) <= _MOST_BITS or not np.ptp(some[:24], axis=0).any():
        return None
    basis = span(_differences(protection, face, some[0], used))
    blocks = [] if basis is None else blocks_of(basis)
    return _Code(blocks, used) if blocks else None


def _bare_signs(knowledge: Knowledge, code: _Code, face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Made-up people, and their signs with one and the same codeword on them all."""
    protection, prior, [key] = knowledge.protection, knowledge.need_prior(), own_keys(1)
    anchor = code.read(templates_of(protection, face, key))
    weights, offset = np.zeros((prior.length, anchor.size)), anchor
    for seed, distance in enumerate(_DISTANCES, 20):
        people = unit(face + distance * prior.draw(_DRAWS, seed=seed))
        signs = code.nearest(code.read(templates_of(protection, people, key)), people @ weights + offset)
        centred = people - people.mean(0)
        gram = centred.T @ centred
        weights = np.linalg.solve(gram + 0.1 * gram.diagonal().mean() * np.eye(len(gram)), centred.T @ signs)
        offset = signs.mean(0) - people.mean(0) @ weights
    return people, signs


class HiddenCode(Attack):
    """Has no secret, learns the code that hides the bits, and searches for the likeliest codeword."""

    name = "hidden-code"
    rank = 8
    searches = True

    def suits(self, protection: Protection, length: int) -> bool:
        template = sample_template(protection, length)
        return len(template) <= _WIDEST and not (template.astype(float) % 1).any()

    def prepare(self, knowledge: Knowledge) -> Attacker:
        face = knowledge.need_prior().draw(1, seed=2)
        code = _find_code(knowledge.protection, face)
        if code is None:
            return knowledge.giving_up()
        people, signs = _bare_signs(knowledge, code, face)
        decoder, mean = fit_decoder(signs, people), signs.mean(0)
        precision = np.linalg.inv(np.cov(signs.T) + _SMOOTHING * np.eye(len(mean))).astype(np.float32)
        # Where flipping every bit is a codeword, a face and its opposite have the same templates.
        return lambda rows: Guess(unit(decoder(code.likeliest(code.read(rows), mean, precision))), unsigned=True)
