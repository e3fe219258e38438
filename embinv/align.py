"""A photo to a 112x112 crop on the ArcFace five-point template."""

from collections.abc import Iterator, Sequence
from typing import Literal

import cv2
import numpy as np

from embinv.detect import Detection, detect
from embinv.errors import NoFaceError, SettingError

SIZE = 112
TEMPLATE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
VERSION = 3  # Part of the key of cached crops: raise it when a change here moves a landmark.

_MIRRORED = [1, 0, 2, 4, 3]
# YuNet scores an upright face about 0.92, a sideways one under 0.8, and one that is upside down up to 0.9.
_BEYOND_DOUBT, _SURE, _PLAUSIBLE = 0.92, 0.87, 0.7
_LEVEL, _USUAL_TILT = 2.5, 20  # degrees
_AREAS = (80_000, 400_000, 2_000_000, 8_000_000)  # A photo is searched at these numbers of pixels, in turn.
_TILE, _OVERLAP = 960, 96
_CLOSE_UPS = ((1.0, 160, False), (1.0, 160, True), (1.3, 160, False), (1.3, 160, True))  # scale, canvas, mirror
_MOST_CANDIDATES = 24


def _transform(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares rotation, scale and shift between two sets of points, as a 2x3 matrix."""
    a, b = source @ [1, 1j], target @ [1, 1j]
    turn = np.vdot(a - a.mean(), b - b.mean()) / (np.vdot(a - a.mean(), a - a.mean()).real + 1e-9)
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _tilt(source: np.ndarray, target: np.ndarray) -> float:
    return abs(float(np.angle(_transform(source, target)[:, 0] @ [1, 1j], deg=True)))


def _warp(photo: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    """Like cv2.warpAffine, but a large face is averaged down and not sampled, which would alias."""
    factor = max(1, int(1 / (np.hypot(*matrix[0, :2]) + 1e-3) + 0.3))
    finer = matrix * factor + [0, 0, (factor - 1) / 2]
    return cv2.resize(cv2.warpAffine(photo, finer, (side * factor,) * 2), (side, side), interpolation=cv2.INTER_AREA)


def _close_up(
    photo: np.ndarray, landmarks: np.ndarray, scale: float = 0.6, side: int = 96, mirror: bool = False
) -> Detection | None:
    """Detect again on an upright crop round these landmarks, cut from the full-size photo."""
    matrix = _transform(landmarks, (TEMPLATE - SIZE / 2) * scale + side / 2)
    if mirror:
        matrix[0] = [0, 0, side - 1] - matrix[0]
    found = [face for face in detect(_warp(photo, matrix, side)) if np.hypot(*(face.centre - side / 2)) < 30 * scale]
    if not found:
        return None
    face = max(found, key=lambda face: face.score)
    back = cv2.invertAffineTransform(matrix)
    points = np.vstack([face.landmarks[_MIRRORED] if mirror else face.landmarks, face.centre])
    points = points @ back[:, :2].T + back[:, 2]
    return Detection(points[:5], points[5], face.size * np.hypot(*back[0, :2]), face.score)


def _levelled(photo: np.ndarray, landmarks: np.ndarray) -> Detection | None:
    """YuNet sees only a part of a face's tilt, so look again until the tilt stops changing."""
    for _ in range(6):
        face = _close_up(photo, landmarks)
        if face is None or _tilt(landmarks, face.landmarks) < _LEVEL:
            break
        landmarks = face.landmarks
    return face


def _upright(photo: np.ndarray, face: Detection) -> Detection | None:
    """Confirm a face. YuNet also reports sideways and upside-down ones, with wrong landmarks, so try it turned."""
    best = _levelled(photo, face.landmarks)
    for angle in np.radians([180, 0, 90, 270, 45, -45]):
        enough = _SURE if best and angle != np.pi and _tilt(TEMPLATE, best.landmarks) < _USUAL_TILT else _BEYOND_DOUBT
        if best and best.score >= enough:
            break
        points = (TEMPLATE - SIZE / 2) @ [1, 1j] * np.exp(1j * angle) * face.size / SIZE + face.centre @ [1, 1j]
        turned = _levelled(photo, np.column_stack([points.real, points.imag]))
        if turned and (best is None or turned.score > best.score + 0.015):
            best = turned
    return best if best and best.score >= _PLAUSIBLE else None


def _scan(image: np.ndarray, zoom: float, quarter_turns: int) -> Iterator[Detection]:
    """The faces in a shrunken photo, in the photo's own pixels. The margin brings out a tightly cropped face."""
    margin = min(min(image.shape[:2]) // 6, 48)
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    turned = np.rot90(padded, quarter_turns)
    middle, turned_middle = (complex(*np.subtract(one.shape[1::-1], 1)) / 2 for one in (padded, turned))
    for top in range(0, max(1, turned.shape[0] - _OVERLAP), _TILE - _OVERLAP):
        for left in range(0, max(1, turned.shape[1] - _OVERLAP), _TILE - _OVERLAP):
            tile = turned[top : top + _TILE, left : left + _TILE]
            for face in detect(np.ascontiguousarray(tile)) if min(tile.shape[:2]) >= 16 else []:
                z = (np.vstack([face.landmarks, face.centre]) + np.array([left, top])) @ [1, 1j]
                z = (z - turned_middle) * 1j**quarter_turns + middle
                points = (np.column_stack([z.real, z.imag]) - margin + 0.5) / zoom - 0.5
                yield Detection(points[:5], points[5], face.size / zoom, face.score)


def _searches(photo: np.ndarray, *, thorough: bool) -> Iterator[list[Detection]]:
    """Candidates from ever more costly searches: upright, then turned, then for small faces."""
    height, width = photo.shape[:2]
    zooms = sorted({min(1.0, (area / (height * width)) ** 0.5) for area in _AREAS})
    # One costly resize serves both coarse searches.
    coarse = zooms[:2]
    base = _shrink(photo, coarse[-1])
    images = [(_shrink(base, zoom / coarse[-1]), zoom) for zoom in coarse]
    if not thorough:
        yield list(_scan(*images[0], 0))
    yield [face for image, zoom in images for face in _scan(image, zoom, 0)]
    yield [face for turns in (1, 2, 3) for face in _scan(*images[0], turns)]
    for zoom in zooms[2:]:
        yield list(_scan(_shrink(photo, zoom), zoom, 0))
    yield [face for turns in (1, 2, 3) for image, zoom in images[1:] for face in _scan(image, zoom, turns)]


def _shrink(image: np.ndarray, zoom: float) -> np.ndarray:
    size = [max(1, round(side * zoom)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _same(a: Detection, b: Detection) -> bool:
    return bool(np.hypot(*(a.centre - b.centre)) < 0.35 * min(a.size, b.size))


def find_faces(photo: np.ndarray, *, thorough: bool = True) -> list[Detection]:
    """The faces in an RGB photo, largest first. Without `thorough`, small faces beside a large one may be missed."""
    if not isinstance(photo, np.ndarray) or photo.dtype != np.uint8 or photo.shape[2:] != (3,) or not photo.size:
        raise SettingError("A photo is a uint8 array of shape (height, width, 3). Use embinv.read_photo to get one.")
    faces: list[Detection] = []
    for candidates in _searches(photo, thorough=thorough):
        for candidate in sorted(candidates, key=lambda face: -face.score * face.size)[:_MOST_CANDIDATES]:
            if any(_same(candidate, face) and face.score >= _SURE for face in faces):
                continue
            if found := _upright(photo, candidate):
                best = max([found, *(face for face in faces if _same(found, face))], key=lambda face: face.score)
                faces = [best, *(face for face in faces if not _same(found, face))]
        if any(face.score >= _SURE for face in faces):
            break
    if not faces:
        raise NoFaceError("No face was found in the photo. Use one where a whole face looks towards the camera.")
    return sorted(faces, key=lambda face: -face.size)


def crop(photo: np.ndarray, face: Detection) -> np.ndarray:
    """One face, aligned. Its landmarks are averaged over several close-ups, half of them mirrored."""
    views = (_close_up(photo, face.landmarks, *view) for view in _CLOSE_UPS)
    landmarks = np.mean([view.landmarks for view in views if view] or [face.landmarks], axis=0)
    return _warp(photo, _transform(landmarks, TEMPLATE), SIZE)


def choose(faces: Sequence[Detection], number: int) -> Detection:
    if not 0 <= number < len(faces):
        raise SettingError(f"The photo shows {len(faces)} face(s), so there is no face number {number + 1}.")
    return faces[number]


def align(photo: np.ndarray, *, pick: Literal["largest", "centre"] | int = "largest") -> np.ndarray:
    """The largest face, the one nearest the centre, or the one at an index by size, as uint8 (112, 112, 3)."""
    if pick not in ("largest", "centre") and not isinstance(pick, int):
        raise SettingError(f'pick is "largest", "centre" or an index, not {pick!r}.')
    faces = find_faces(photo, thorough=pick != "centre")
    if pick == "centre":
        return crop(photo, min(faces, key=lambda face: np.hypot(*(face.centre - np.divide(photo.shape[1::-1], 2)))))
    return crop(photo, choose(faces, pick if isinstance(pick, int) else 0))
