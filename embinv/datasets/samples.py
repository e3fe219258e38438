"""Portraits of people who do not exist, for fitting a system where there are no photos."""

import io
import re
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageFilter

from embinv import engine
from embinv._util.progress import track
from embinv.errors import SettingError
from embinv.photo.geometry import SIZE
from embinv.system import System
from embinv.vectors import cosine, unit

USUAL_COUNT, MOST = 2000, 50_000
_MARK, _SIDE, _ZOOM = b"embinv: a made-up portrait", 400, 2
NAME = re.compile(r"(.*/)?made-up-(\d{5})\.\w+")
_BATCH, _SEED = 50, 21
_ALIKE = 0.4  # A portrait comes to a cosine of about 0.7 with what it was drawn from.
_FADE = 6  # pixels of the face's own border, over which it melts into the backdrop


def padded(face: np.ndarray) -> Image.Image:
    """Detectors expect room around a head, so the face's own edge is drawn out and blurred into a backdrop."""
    margin = (_SIDE // _ZOOM - SIZE) // 2
    wide = Image.fromarray(np.pad(face, ((margin, margin), (margin, margin), (0, 0)), "edge"))
    inside = Image.fromarray(np.pad(np.full((SIZE, SIZE), 255, np.uint8), margin))
    sharp = inside.filter(ImageFilter.GaussianBlur(_FADE / 2)).point(lambda level: min(255, round(level / 0.6)))
    picture = Image.composite(wide, wide.filter(ImageFilter.BoxBlur(15)), sharp)
    return picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)


def _portrait(face: np.ndarray) -> bytes:
    padded(face).save(buffer := io.BytesIO(), "jpeg", quality=95, comment=_MARK)
    return buffer.getvalue()


def is_sample(data: bytes) -> bool:
    return _MARK in data[:200]


def known_crop(data: bytes, photo: np.ndarray) -> np.ndarray | None:
    """Where the face lies in one of these portraits is known, so no detector is needed."""
    if photo.shape[:2] != (_SIDE, _SIDE) or not is_sample(data):
        return None
    margin = (_SIDE - _ZOOM * SIZE) // 2
    return engine.shrink(photo[margin:-margin, margin:-margin], SIZE, SIZE)


def _people(system: System, count: int) -> np.ndarray:
    if system.learnt_prior is None:
        return system.prior.draw(count, seed=_SEED)
    return system.learnt_prior.draw(count, seed=_SEED)


def towards_their_draws(system: System, names: Sequence[str], embeddings: np.ndarray) -> np.ndarray:
    """Each portrait's embedding, halfway to what this system drew it from. That makes up for what the inverter loses.

    The embedding of any other photo stays as it is.
    """
    numbers = np.array([int(found[2]) % (MOST + 1) if (found := NAME.fullmatch(name)) else 0 for name in names])
    drawn = unit(_people(system, max(1, numbers.max()))[numbers - 1])
    return np.where(
        ((numbers > 0) & (cosine(drawn, embeddings) > _ALIKE))[:, None], unit(drawn + embeddings), embeddings
    )


def samples(system: System, count: int = USUAL_COUNT) -> Iterator[tuple[str, bytes]]:
    """File names and JPEGs. A larger count begins with the same portraits."""
    if not 1 <= count <= MOST:
        raise SettingError(f"The number of portraits is from 1 to {MOST:,}, not {count:,}.")
    parts = np.split(_people(system, count), range(_BATCH, count, _BATCH))
    faces = (face for part in parts for face in system.invert(part))
    for number, face in enumerate(track(faces, "Drawing portraits", count), 1):
        yield f"made-up-{number:05}.jpg", _portrait(face)
