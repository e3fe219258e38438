"""One frame of a visitor's camera, through the route of an upload. Nothing of it is kept."""

import time
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PrivateAttr

from embinv.engine import from_uri, to_uri
from embinv.errors import NoFaceError, PhotoError
from embinv.page.answers.explore import Frames, Shuffled
from embinv.page.answers.offer import open_system
from embinv.photo.align import crop, faces_in_order
from embinv.photo.find import follow

_MOST_PIXELS, _STALE = 1_000_000, 2.0  # and seconds
_Point = Annotated[list[Annotated[float, Field(ge=-2000, le=4000)]], Field(min_length=2, max_length=2)]


class Live(Shuffled):
    picture: str  # a JPEG as a data URI
    moved: int | None
    whiten: bool = False
    near: _Point | None = None  # where the chosen face was in the frame before
    landmarks: Annotated[list[_Point], Field(min_length=5, max_length=5)] | None = None  # With them it seeks no other.
    _arrived: float = PrivateAttr(default_factory=time.monotonic)

    def answer(self) -> dict[str, Any]:
        if time.monotonic() - self._arrived > _STALE:
            return {"dropped": True}
        try:
            photo = from_uri(self.picture, _MOST_PIXELS)
            followed = follow(photo, np.array(self.landmarks)) if self.landmarks else None
            faces = [followed] if followed else faces_in_order(photo, large_only=True)
        except NoFaceError:
            return {"count": 0}
        except ValueError as error:
            raise PhotoError("That is no frame of a camera. Load the page again.") from error
        chosen = min(faces, key=lambda face: np.hypot(*(face.centre - self.near))) if self.near else faces[0]
        face = crop(photo, chosen, hurried=followed is not None)
        embedding = open_system(self.system).embed(face[None])[0].tolist()
        settings = self.model_dump(include={"system", "k", "seed", "attack", "whiten"})
        [frame] = Frames(**settings, embedding=embedding, moves=[self.moved]).answer()
        found = {"centre": chosen.centre.tolist(), "landmarks": chosen.landmarks.tolist()}
        found |= {} if followed else {"count": len(faces)}
        return found | {"face": to_uri(face, "jpeg"), "embedding": embedding, "frame": frame}
