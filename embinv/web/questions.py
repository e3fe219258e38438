"""What the page asks the server to compute. Each answer follows from its question alone, and nothing is kept."""

import base64
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from embinv import ladder
from embinv.attacks.base import LEVELS, Attack, Level
from embinv.attacks.leaked_pairs import PAIR_COUNTS
from embinv.errors import PhotoError, SettingError
from embinv.figure import data_uri, film_strip, score_text, strip_moves, template_picture
from embinv.photo.align import crop
from embinv.photo.find import find_faces
from embinv.photo.geometry import SIZE
from embinv.photo.read import ENOUGH_PIXELS, read_photo
from embinv.pipeline import invert_each, reconstruct
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import SEEDS
from embinv.system import UNPROTECTED, System
from embinv.vectors import accepted, as_rows, cosine
from embinv.web.config import offered, open_system, thresholds
from embinv.web.lanes import Lane

MOST_FACES = 100
_SMALL_PHOTO = 1_000_000  # pixels. Such a photo gives exactly the crop that the CLI does; a larger one is hurried.
Run = Callable[[Callable[[], Any]], Awaitable[Any]]  # It waits for the visitor's turn, and does one piece of work.


def faces_in(data: bytes) -> dict[str, Any]:
    photo = read_photo(data, enough_pixels=ENOUGH_PIXELS)
    faces = find_faces(photo, thorough=photo[..., 0].size < _SMALL_PHOTO)
    return {"count": len(faces), "faces": [data_uri(crop(photo, face)) for face in faces[:MOST_FACES]]}


def _face(uri: str) -> np.ndarray:
    """A crop that `faces_in` gave out."""
    try:
        face = read_photo(base64.b64decode(uri.partition(",")[2]), max_pixels=SIZE**2)
        return face.reshape(SIZE, SIZE, 3)
    except (ValueError, PhotoError) as error:
        raise PhotoError("That is no aligned face. Upload the photo again.") from error


def _judged(system: System, score: float, condition: str = UNPROTECTED) -> dict[str, Any]:
    """A score with its verdict at each FMR, and the two numbers in as many digits as tell them apart."""
    verdicts = {
        fmr: {
            "accepted": accepted(score, limit),
            "score": score_text(score, limit),
            "threshold": score_text(limit, score),
        }
        for fmr, limit in thresholds(system, condition).items()
    }
    return {"score": score, "verdicts": verdicts}


def _embedding(system: System, numbers: list[float]) -> np.ndarray:
    return as_rows(np.array([numbers], np.float32), system.length)[0]


class Question(BaseModel):
    system: str

    @property
    def lane(self) -> Lane:
        return "first"

    def answer(self) -> Any:
        raise NotImplementedError

    async def resolve(self, run: Run) -> Any:
        """A long answer overrides this to work in pieces, between which others get their turn."""
        return await run(self.answer)


class Embed(Question):
    face: str

    def answer(self) -> list[float]:
        return open_system(self.system).embed(_face(self.face)[None])[0].tolist()


class _Attack(Question):
    k: Literal[16, 32, 64, 128]
    seed: int
    attack: str = "direct"
    fmr: float = 0.001

    @property
    def lane(self) -> Lane:
        return "searches" if Attack.named(self.attack, "attacker").searches else "first"


class Frames(_Attack):
    embedding: list[float]
    moves: Annotated[list[int | None], Field(min_length=1, max_length=65)]
    whiten: bool = False
    background: bool = False

    @property
    def lane(self) -> Lane:
        return "background" if self.background and super().lane == "first" else super().lane

    def answer(self) -> list[dict[str, Any]]:
        system = open_system(self.system)
        moves = self.moves[:1] if self.attack == "seed-search" else self.moves  # Each P is a search of its own.
        settings: dict[str, Any] = {"seed": self.seed, "attack": self.attack, "whiten": self.whiten}
        frames = invert_each(system, _embedding(system, self.embedding), block_size=self.k, moves=moves, **settings)
        fmr = self.fmr if f"{self.fmr:g}" in thresholds(system) else None
        return [f.summary(fmr) | _judged(system, f.similarity) | {"picture": data_uri(f.face, "jpeg")} for f in frames]


class Match(_Attack):
    first: str
    second: str

    def answer(self) -> dict[str, Any]:
        system = open_system(self.system)
        first, second = (system.embed(_face(uri)[None]) for uri in (self.first, self.second))
        pemiu = PEMIU(self.k, system.length)
        orders = [pemiu.permutations(1, seed=seed) for seed in (self.seed, (self.seed + 1) % SEEDS)]
        [plain] = invert_each(system, first[0], block_size=self.k, moves=[0], seed=self.seed)
        [attacked] = invert_each(system, first[0], block_size=self.k, moves=[None], seed=self.seed, attack=self.attack)
        score = float(pemiu.compare(pemiu.shuffle(first, orders[0]), pemiu.shuffle(second, orders[1]))[0])
        return {
            "unprotected": _judged(system, float(cosine(first, second)[0])),
            "protected": _judged(system, score, str(self.k)) | {"orders": [order[0].tolist() for order in orders]},
        } | {
            name: _judged(system, float(cosine(frame.embedding, second[0]))) | {"picture": data_uri(frame.face, "jpeg")}
            for name, frame in (("plain", plain), ("attacked", attacked))
        }


class Figure(_Attack):
    """The film strip as a picture. The page draws its own from the frames on the screen."""

    face: str

    def answer(self, frames: list[Any] | None = None) -> str:
        settings: dict[str, Any] = {"block_size": self.k, "seed": self.seed, "attack": self.attack, "fmr": self.fmr}
        return data_uri(
            film_strip(open_system(self.system), [_face(self.face)], frames=frames and [frames], **settings)
        )

    async def resolve(self, run: Run) -> str:
        system = await run(lambda: open_system(self.system))
        embedding = await run(lambda: system.embed(_face(self.face)[None])[0])
        moves = strip_moves(PEMIU(self.k, system.length))
        frames = invert_each(system, embedding, block_size=self.k, moves=moves, seed=self.seed, attack=self.attack)
        return await run(partial(self.answer, [await run(frames.__next__) for _ in moves]))


class Ladder(Question):
    """One row of the Compare tab: a protection's template, and the best attacker's face at each level asked for."""

    embedding: list[float]
    spec: str
    key: int
    levels: Annotated[list[Level], Field(min_length=1, max_length=len(LEVELS))]
    pairs: Annotated[list[int], Field(min_length=1, max_length=len(PAIR_COUNTS))]

    @property
    def lane(self) -> Lane:
        return "searches"

    def _system(self) -> System:
        system = open_system(self.system)
        if self.spec not in [one.spec for own in offered(system) for one in own] or set(self.pairs) - set(PAIR_COUNTS):
            raise SettingError("The page does not offer these settings. Load it again.")
        return system

    async def resolve(self, run: Run) -> dict[str, Any]:
        system = await run(self._system)
        rebuild = partial(reconstruct, system, _embedding(system, self.embedding), self.spec, seed=self.key)
        results, cells = {}, []
        for level in self.levels:
            attack = await run(partial(ladder.best_attack, system, self.spec, level))
            for pairs in self.pairs if attack.knows == "pairs" else self.pairs[:1]:
                if (attack.name, pairs) not in results:
                    work = partial(rebuild, attack=attack.name, pairs=pairs, budget=ladder.QUICK_BUDGET)
                    results[attack.name, pairs] = await run(work)
                result = results[attack.name, pairs]
                cell = {
                    "level": level,
                    "attack": attack.name,
                    "knows": result.knows,
                    "picture": data_uri(result.face, "jpeg"),
                }
                cells.append(
                    cell | _judged(system, result.similarity) | {"pairs": pairs if attack.knows == "pairs" else None}
                )
        picture, shown = template_picture(result.template, ladder.scheme(system, self.spec).colour)
        return {
            "cells": cells,
            "template": {"picture": data_uri(picture), "size": len(result.template), "shown": shown},
        }


QUESTIONS: dict[str, type[Question]] = {
    "embed": Embed,
    "frames": Frames,
    "match": Match,
    "figure": Figure,
    "ladder": Ladder,
}
