"""What the page asks the server to compute. Each answer follows from its question alone, and nothing is kept."""

import base64
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from embinv.attacks import AttackName
from embinv.errors import PhotoError
from embinv.figure import data_uri, film_strip
from embinv.photo.align import crop
from embinv.photo.find import find_faces
from embinv.photo.geometry import SIZE
from embinv.photo.read import read_photo
from embinv.pipeline import invert_each
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import SEEDS
from embinv.vectors import as_rows, cosine
from embinv.web.config import open_system
from embinv.web.lanes import Lane

MOST_FACES = 12


def faces_in(data: bytes) -> dict[str, Any]:
    photo = read_photo(data)
    faces = find_faces(photo)
    return {"count": len(faces), "faces": [data_uri(crop(photo, face)) for face in faces[:MOST_FACES]]}


def _face(uri: str) -> np.ndarray:
    """A crop that `faces_in` gave out."""
    try:
        face = read_photo(base64.b64decode(uri.partition(",")[2]), max_pixels=SIZE**2)
        return face.reshape(SIZE, SIZE, 3)
    except (ValueError, PhotoError) as error:
        raise PhotoError("That is no aligned face. Upload the photo again.") from error


class Question(BaseModel):
    system: str

    @property
    def lane(self) -> Lane:
        return "first"

    def answer(self) -> Any:
        raise NotImplementedError


class Embed(Question):
    face: str

    def answer(self) -> list[float]:
        return open_system(self.system).embed(_face(self.face)[None])[0].tolist()


class _Attack(Question):
    k: Literal[16, 32, 64, 128]
    seed: int
    attack: AttackName = "direct"
    fmr: float = 0.001

    @property
    def lane(self) -> Lane:
        return "searches" if self.attack in ("seed-search", "unshuffle") else "first"


class Frames(_Attack):
    embedding: list[float]
    moves: Annotated[list[int | None], Field(min_length=1, max_length=65)]
    background: bool = False

    @property
    def lane(self) -> Lane:
        return "background" if self.background else super().lane

    def answer(self) -> list[dict[str, Any]]:
        system = open_system(self.system)
        embedding = as_rows(np.array([self.embedding], np.float32), system.length)[0]
        moves = self.moves[:1] if self.attack == "seed-search" else self.moves  # Each P is a search of its own.
        frames = invert_each(system, embedding, block_size=self.k, moves=moves, seed=self.seed, attack=self.attack)
        return [frame.summary(self.fmr) | {"picture": data_uri(frame.face, "jpeg")} for frame in frames]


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
        return {
            "unprotected": {"score": float(cosine(first, second)[0])},
            "protected": {
                "score": float(pemiu.compare(pemiu.shuffle(first, orders[0]), pemiu.shuffle(second, orders[1]))[0]),
                "orders": [order[0].tolist() for order in orders],
            },
        } | {
            name: {"score": float(cosine(frame.embedding, second[0])), "picture": data_uri(frame.face, "jpeg")}
            for name, frame in (("plain", plain), ("attacked", attacked))
        }


class Figure(_Attack):
    face: str

    def answer(self) -> str:
        system, faces = open_system(self.system), [_face(self.face)]
        return data_uri(film_strip(system, faces, block_size=self.k, seed=self.seed, attack=self.attack, fmr=self.fmr))


QUESTIONS: dict[str, type[Question]] = {"embed": Embed, "frames": Frames, "match": Match, "figure": Figure}
