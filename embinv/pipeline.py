"""embedding -> template -> attacker's guess -> reconstruction -> score, for one face. The page and the CLI share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from embinv import attacks
from embinv.attacks import AttackName
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import SettingError
from embinv.pemiu import PEMIU, cosine, moved_blocks
from embinv.system import System


@dataclass(frozen=True, eq=False)
class Inversion:
    system: System
    block_size: int
    seed: int
    attack: AttackName
    order: np.ndarray  # stored block i is original block order[i]
    arrangement: np.ndarray  # the same for what the attacker hands to the inverter
    guess: Guess
    face: np.ndarray
    embedding: np.ndarray  # of the reconstruction
    similarity: float
    gender: dict[str, float | None]

    def summary(self, fmr: float = 0.001) -> dict[str, Any]:
        """What `embinv invert --json` prints."""
        threshold = self.system.threshold(fmr)
        summary = {
            "system": self.system.name,
            "block_size": self.block_size,
            "moved": int(moved_blocks(self.order)),
            "seed": self.seed,
            "attack": self.attack,
            "fmr": fmr,
            "similarity": self.similarity,
            "threshold": threshold,
            "accepted": self.similarity > threshold,
            "permutation": self.order.tolist(),
            "arrangement": self.arrangement.tolist(),
            "restored": not moved_blocks(self.arrangement),
            "confident": bool(self.guess.confident[0]),
            "gender": self.gender,
        }
        if self.guess.seconds is not None:
            summary["search_seconds"] = float(self.guess.seconds[0])
        if self.guess.seeds is not None and (rate := self.guess.seeds_a_second):
            from embinv.attacks.seed_search import cost_of_search

            costs = {f"cost_{bits}_bit": cost_of_search(bits, rate) for bits in (32, 128)}
            summary["seed_search"] = {"seed": int(self.guess.seeds[0]), "seeds_a_second": round(rate), **costs}
        return summary


def parse_moved(text: str) -> int | None:
    """P as it is typed: a number, or "random" for the uniform shuffle."""
    if text.strip().casefold() == "random":
        return None
    if not text.strip().isdecimal():
        raise SettingError(f'P is a number of blocks, or "random" for the shuffle as deployed, not {text!r}.')
    return int(text)


def invert_each(
    system: System,
    embedding: np.ndarray,
    *,
    block_size: int,
    moves: Sequence[int | None],
    seed: int,
    attack: AttackName = "direct",
    budget: float = BUDGET,
) -> Iterator[Inversion]:
    """Protect one embedding at each P of `moves`, attack the template, and rebuild the face."""
    pemiu = PEMIU(block_size, system.length)
    prior = system.prior if attack in ("seed-search", "unshuffle") else None
    original, last = embedding[None], None
    for moved in moves:
        orders = pemiu.permutations(1, moved=moved, seed=seed)
        template = pemiu.shuffle(original, orders)
        if last and attack == "unshuffle":  # Its answer does not depend on the stored order, so it searches once.
            same = np.argsort(last.arrangement)[orders]
            guess = Guess(last.guess.embeddings, same, last.guess.confident, last.guess.seconds)
        else:
            guess = attacks.attack(
                attack, template, block_size=block_size, prior=prior, seed=seed, moved=moved, budget=budget
            )
        arrangement = orders[0, np.argsort(guess.orders[0])]
        if last and np.array_equal(arrangement, last.arrangement):
            face, again = last.face, last.embedding
        else:
            face = system.invert(guess.embeddings)[0]
            again = system.embed(face[None])[0]
        female = system.gender([embedding, template[0], again]).tolist() if system.probe else [None] * 3
        gender = dict(zip(("original", "template", "reconstruction"), female, strict=True))
        similarity = float(cosine(embedding, again))
        last = Inversion(
            system, block_size, seed, attack, orders[0], arrangement, guess, face, again, similarity, gender
        )
        yield last


def invert_face(
    system: System,
    face: np.ndarray,
    *,
    block_size: int,
    moved: int | None,
    seed: int,
    attack: AttackName = "direct",
    budget: float = BUDGET,
) -> Inversion:
    embedding = system.embed(face[None])[0]
    return next(
        invert_each(system, embedding, block_size=block_size, moves=[moved], seed=seed, attack=attack, budget=budget)
    )
