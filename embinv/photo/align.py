"""A photo to a 112x112 crop on the ArcFace five-point template, and the rule for which of its faces is meant."""

from typing import Literal

import numpy as np

from embinv.errors import SettingError
from embinv.photo.detect import Detection
from embinv.photo.find import close_up, find_faces
from embinv.photo.geometry import SIZE, TEMPLATE, fit_transform, warp

_CLOSE_UPS = ((1.0, 160, False), (1.0, 160, True), (1.3, 160, False), (1.3, 160, True))  # scale, canvas, mirror
_BYSTANDER = 0.5  # A face under this share of the largest one's size is in the background, wherever it lies.


def crop(photo: np.ndarray, face: Detection, *, hurried: bool = False) -> np.ndarray:
    """One face, aligned. Its landmarks are averaged over four close-ups, or `hurried` over two. Half are mirrored."""
    views = (close_up(photo, face.landmarks, *view) for view in _CLOSE_UPS[: 2 if hurried else None])
    landmarks = np.mean([view.landmarks for view in views if view] or [face.landmarks], axis=0)
    return warp(photo, fit_transform(landmarks, TEMPLATE), SIZE)


def _off_centre(photo: np.ndarray, face: Detection) -> float:
    return float(np.hypot(*(face.centre - np.divide(photo.shape[1::-1], 2))))


def faces_in_order(photo: np.ndarray, *, large_only: bool = False) -> list[Detection]:
    """The photo's subject, and then the others by size.

    The subject is the face that covers the photo's centre, unless it is a bystander. With none, it is the largest.
    """
    faces = find_faces(photo, large_only=large_only)
    central = min(faces, key=lambda face: _off_centre(photo, face))
    if _off_centre(photo, central) > central.size / 2 or central.size < _BYSTANDER * faces[0].size:
        return faces
    return [central, *(face for face in faces if face is not central)]


def choose(faces: list[Detection], index: int) -> Detection:
    if not 0 <= index < len(faces):
        raise SettingError(f"The photo shows {len(faces)} face(s), so there is no face number {index + 1}.")
    return faces[index]


def align(photo: np.ndarray, *, pick: Literal["subject", "largest", "centre"] | int = "subject") -> np.ndarray:
    """A face as uint8 (112, 112, 3): the subject, the largest, the one nearest the centre, or the nth largest."""
    if pick == "subject":
        return crop(photo, faces_in_order(photo)[0])
    if pick == "centre":
        return crop(photo, min(find_faces(photo), key=lambda face: _off_centre(photo, face)))
    if pick == "largest" or isinstance(pick, int):
        return crop(photo, choose(find_faces(photo), 0 if isinstance(pick, str) else pick))
    raise SettingError(f'pick is "subject", "largest", "centre" or an index, not {pick!r}.')
