"""embedding -> template -> attacker's guess -> reconstruction -> score, for one face."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from embinv.attacks.base import Attack, Level
from embinv.attacks.guess import BUDGET, better_sign
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.errors import SettingError
from embinv.pipeline import attackers
from embinv.protections.base import Protection
from embinv.protections.checks import call, templates_of
from embinv.protections.seeds import SEEDS, check_seed
from embinv.system import System
from embinv.vectors import accepted, closeness, restored, unit


@dataclass(frozen=True, eq=False)
class Attacked:
    """A template, and what an attacker made of it."""

    system: System
    protection: Protection
    seed: int
    attack: str
    knows: Level
    original: np.ndarray
    template: np.ndarray
    guess: np.ndarray
    facts: dict[str, Any]  # what the protection and the attacker say of their own work


@dataclass(frozen=True, eq=False)
class Reconstruction(Attacked):
    face: np.ndarray
    embedding: np.ndarray | None  # of that face, if the system has its model

    @property
    def similarity(self) -> float | None:
        return None if self.embedding is None else float(self.system.compare(self.original, self.embedding))

    @property
    def gender(self) -> dict[str, float | None]:
        """The gender probe can read a template only if that looks like an embedding."""
        rows = {"original": self.original, "template": self.template, "reconstruction": self.embedding}
        shape = self.original.shape
        readable = {
            n: row for n, row in rows.items() if row is not None and row.shape == shape and row.dtype.kind == "f"
        }
        chances = self.system.gender(list(readable.values())).tolist() if self.system.gender_probe else []
        return dict.fromkeys(rows) | dict(zip(readable, chances, strict=False))

    def _usual_fmr(self) -> float | None:
        return next(map(float, self.system.thresholds()), None)

    def accepted(self, threshold: float | None = None) -> bool | None:
        """By default at the system's lowest FMR. With no threshold or no model, there is no verdict."""
        threshold = next(iter(self.system.thresholds().values()), None) if threshold is None else threshold
        return None if threshold is None or self.similarity is None else accepted(self.similarity, threshold)

    def summary(self, fmr: float | None = None, threshold: float | None = None) -> dict[str, Any]:
        """What `embinv invert --json` prints: at this FMR, at this threshold, or else at the system's lowest FMR."""
        system, similarity = self.system, self.similarity
        if threshold is None:
            fmr = self._usual_fmr() if fmr is None else fmr
            threshold = None if fmr is None else system.threshold(fmr)
        passes = self.accepted(threshold)
        exact = bool(restored(self.guess, self.original))
        distance = {"distance": similarity and -similarity} if system.metric == "euclidean" else {}
        return (
            self.facts
            | distance
            | {
                "system": self.system.name,
                "protection": self.protection.name,
                "settings": self.protection.settings,
                "seed": self.seed,
                "attack": self.attack,
                "knows": self.knows,
                "cosine": float(closeness(self.guess, self.original, system.metric, system.prior.mean)),
                "restored": exact,
                "fmr": fmr,
                "similarity": similarity,
                "threshold": threshold,
                "accepted": passes,
                "inconclusive": bool(system.manifest.made_up and not passes),
                "gender": self.gender,
            }
        )


def rebuild(system: System, guesses: np.ndarray) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """For each guess a face, and its embedding if the system has its model. Equal guesses are drawn once."""
    distinct = {guess.tobytes(): guess for guess in guesses}
    faces = system.invert([*distinct.values()])
    again = [None] * len(faces) if system.cannot_embed else system.embed(faces)
    drawn = dict(zip(distinct, zip(faces, again, strict=True), strict=True))
    return [drawn[guess.tobytes()] for guess in guesses]


def with_faces(system: System, attacked: Sequence[Attacked]) -> list[Reconstruction]:
    drawn = rebuild(system, np.array([one.guess for one in attacked]))
    return [
        Reconstruction(**vars(one), face=face, embedding=again)
        for one, (face, again) in zip(attacked, drawn, strict=True)
    ]


def draw_seed(attack: str) -> int:
    """Any seed, unless the attack is about seeds that are too short."""
    return secrets.randbelow(Attack.named(attack, "attacker").most_seeds or SEEDS)


def protect_and_attack(
    system: System,
    embedding: np.ndarray,
    protections: Sequence[Protection],
    *,
    attack: str,
    seed: int,
    pair_count: int = USUAL_PAIRS,
    budget: float = BUDGET,
) -> list[Attacked]:
    """Protect one embedding in each of these ways, and attack the template."""
    kind, seed = Attack.named(attack, "attacker")(), check_seed(seed)
    results = []
    if kind.knows not in attackers.ONE_FACE:
        raise SettingError(f"The {attack} attacker needs more than one face's template. `embinv audit` runs it.")

    def as_attacked(protection: Protection) -> Protection:
        return protection.changed(**dict.fromkeys(set(kind.blind_to) & protection.settings.keys()))

    fitted = (attackers.scheme(system, one) for one in protections)
    for _, group in groupby(fitted, lambda one: as_attacked(one).spec):
        alike = list(group)
        templates = np.concatenate([templates_of(one, unit(embedding[None]), seed) for one in alike])
        attacker = attackers.attacker(
            system, as_attacked(alike[0]), kind, seed=seed, pair_count=pair_count, budget=budget
        )
        guess = attacker(templates)
        guesses = better_sign(guess.embeddings, embedding, system.prior.mean) if guess.unsigned else guess.embeddings
        for row, (protection, template, guessed) in enumerate(zip(alike, templates, guesses, strict=True)):
            facts = call(protection, "facts", seed)
            facts |= guess.facts(row, facts)
            knows = kind.knows_about(protection)
            results.append(Attacked(system, protection, seed, attack, knows, embedding, template, guessed, facts))
    return results


def reconstruct(
    system: System, embedding: np.ndarray, protections: Sequence[Protection], **attacking: Any
) -> list[Reconstruction]:
    """All the steps for one embedding. `attacking` is for `protect_and_attack`.

    Only equal guesses share a batch. Its rounding would otherwise make a link's face depend on what was asked with it.
    """
    attacked = protect_and_attack(system, embedding, protections, **attacking)
    alike = groupby(attacked, lambda one: one.guess.tobytes())
    return [result for _, group in alike for result in with_faces(system, list(group))]
