"""From a visitor's photo to its faces, and from one of those to its embedding."""

from typing import Any

import numpy as np

from embinv.engine import from_uri, to_uri
from embinv.errors import PhotoError
from embinv.page.answers.offer import open_system
from embinv.page.answers.question import Question
from embinv.photo.align import crop, faces_in_order
from embinv.photo.geometry import SIZE
from embinv.system import System

MOST_FACES = 100


def faces_in(photo: np.ndarray) -> dict[str, Any]:
    faces = faces_in_order(photo)
    offered = faces[:MOST_FACES]
    return {
        "count": len(faces),
        "faces": [to_uri(crop(photo, one)) for one in offered],
        "centres": [one.centre.tolist() for one in offered],
    }


def embedding_of(system: System, uri: str) -> np.ndarray:
    """Of a crop that `faces_in` gave out."""
    try:
        face = from_uri(uri, SIZE**2).reshape(1, SIZE, SIZE, 3)
    except (ValueError, PhotoError) as error:
        raise PhotoError("That is no aligned face. Upload the photo again.") from error
    return system.embed(face)[0]


class Embed(Question):
    face: str

    def answer(self) -> list[float]:
        return embedding_of(open_system(self.system), self.face).tolist()
