"""embedding -> template -> attacker's guess -> reconstruction -> score, for one face. The page and the CLI share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from embinv import attacks, ladder
from embinv.attacks.base import Attack, Level
from embinv.attacks.guess import BUDGET, Guess
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.attacks.seed_search import cost_of_search
from embinv.errors import SettingError
from embinv.protections.checks import templates_of
from embinv.protections.pemiu import PEMIU, moved_blocks
from embinv.protections.seeds import check_seed
from embinv.system import System
from embinv.vectors import accepted, cosine, restored


def _genders(system: System, original: np.ndarray, template: np.ndarray, again: np.ndarray) -> dict[str, float | None]:
    """The probe can read a template only if that looks like an embedding."""
    rows = {"original": original, "template": template, "reconstruction": again}
    readable = [name for name, row in rows.items() if row.shape == original.shape and row.dtype.kind == "f"]
    chances = system.gender([rows[name] for name in readable]).tolist() if system.gender_probe else []
    return dict.fromkeys(rows) | dict(zip(readable, chances, strict=False))


def _summary(result: "Reconstruction | Inversion", fmr: float | None) -> dict[str, Any]:
    """With no FMR there is no verdict."""
    guess, threshold = result.guess, None if fmr is None else result.system.threshold(fmr)
    summary = {
        "system": result.system.name,
        "seed": result.seed,
        "attack": result.attack,
        "fmr": fmr,
        "similarity": result.similarity,
        "threshold": threshold,
        "accepted": None if threshold is None else accepted(result.similarity, threshold),
        "confident": guess.confident is not None and bool(guess.confident[0]),
        "gender": result.gender,
    }
    if guess.seconds is not None:
        summary["search_seconds"] = float(guess.seconds[0])
    if guess.seeds is not None and (rate := guess.seeds_a_second):
        costs = {f"cost_{bits}_bit": cost_of_search(bits, rate) for bits in (32, 128)}
        summary["seed_search"] = {"seed": int(guess.seeds[0]), "seeds_a_second": round(rate), **costs}
    return summary


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """One face through any protection."""

    system: System
    spec: str
    seed: int
    attack: str
    knows: Level
    original: np.ndarray
    template: np.ndarray
    guess: Guess
    face: np.ndarray
    similarity: float
    gender: dict[str, float | None]

    def summary(self, fmr: float | None = 0.001) -> dict[str, Any]:
        """What `embinv invert --protection ... --json` prints."""
        protection = ladder.scheme(self.system, self.spec)
        return _summary(self, fmr) | {
            "protection": protection.name,
            "settings": protection.settings,
            "knows": self.knows,
            "cosine": float(cosine(self.guess.embeddings[0], self.original)),
            "restored": bool(restored(self.guess.embeddings[0], self.original)),
        }


def reconstruct(
    system: System,
    embedding: np.ndarray,
    spec: str,
    *,
    attack: str,
    seed: int,
    pairs: int = USUAL_PAIRS,
    budget: float = BUDGET,
) -> Reconstruction:
    """Protect one embedding, attack the template, and rebuild the face."""
    protection = ladder.scheme(system, spec)
    attacker = ladder.attacker(system, spec, attack, seed=check_seed(seed), pairs=pairs, budget=budget)
    [template] = templates_of(protection, embedding[None], seed)
    guess = attacker(template[None])
    face = system.invert(guess.embeddings)[0]
    again = system.embed(face[None])[0]
    knows, gender = Attack.known()[attack]().knows_about(protection), _genders(system, embedding, template, again)
    similarity = float(cosine(embedding, again))
    return Reconstruction(system, spec, seed, attack, knows, embedding, template, guess, face, similarity, gender)


@dataclass(frozen=True, eq=False)
class Inversion:
    """One face through the paper's experiment, in which P says how many of PE-MIU's blocks move."""

    system: System
    block_size: int
    seed: int
    attack: str
    order: np.ndarray  # stored block i is original block order[i]
    arrangement: np.ndarray  # the same for what the attacker hands to the inverter
    guess: Guess
    face: np.ndarray
    embedding: np.ndarray  # of the reconstruction
    similarity: float
    gender: dict[str, float | None]

    def summary(self, fmr: float | None = 0.001) -> dict[str, Any]:
        """What `embinv invert --json` prints."""
        return _summary(self, fmr) | {
            "block_size": self.block_size,
            "moved": int(moved_blocks(self.order)),
            "permutation": self.order.tolist(),
            "arrangement": self.arrangement.tolist(),
            "restored": self.guess.orders is not None and not moved_blocks(self.arrangement),
        }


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
    attack: str = "direct",
    budget: float = BUDGET,
    whiten: bool = False,
) -> Iterator[Inversion]:
    """Protect one embedding at each P of `moves`, attack the template, and rebuild the face."""
    pemiu = PEMIU(block_size, system.length, whiten)
    pemiu = cast(PEMIU, ladder.scheme(system, pemiu.spec)) if whiten else pemiu
    blocks, last = pemiu.encode(embedding[None]), None
    for moved in moves:
        orders = pemiu.permutations(1, moved=moved, seed=seed)
        template = pemiu.shuffle(blocks, orders)
        if last and attack == "unshuffle":  # Its answer does not depend on the stored order, so it searches once.
            guess = replace(last.guess, orders=np.argsort(last.arrangement)[orders])
        elif Attack.named(attack, "attacker")().knows_about(pemiu) == "key":  # It is told P too.
            guess = attacks.attack(attack, template, protection=pemiu, prior=system.prior, seed=seed, moved=moved)
        elif attack == "direct":  # It needs no prior.
            guess = attacks.attack(attack, template, protection=pemiu)
        else:
            guess = ladder.attacker(system, pemiu.spec, attack, seed=seed, budget=budget)(template)
        arrangement = orders[0] if guess.orders is None else orders[0, np.argsort(guess.orders[0])]
        if last and np.array_equal(guess.embeddings, last.guess.embeddings):
            face, again = last.face, last.embedding
        else:
            face = system.invert(guess.embeddings)[0]
            again = system.embed(face[None])[0]
        gender = _genders(system, embedding, pemiu.decode(template)[0], again)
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
    attack: str = "direct",
    budget: float = BUDGET,
) -> Inversion:
    embedding = system.embed(face[None])[0]
    return next(
        invert_each(system, embedding, block_size=block_size, moves=[moved], seed=seed, attack=attack, budget=budget)
    )
