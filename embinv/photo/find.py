"""The faces in a photo, however it is turned and however many there are."""

from collections.abc import Iterator

import numpy as np

from embinv.errors import NoFaceError, SettingError
from embinv.photo.detect import Detection, detect
from embinv.photo.geometry import SIZE, TEMPLATE, fit_transform, inverse, shrunk, tilt, warp

_MIRRORED = [1, 0, 2, 4, 3]
# YuNet scores an upright face about 0.92, and now and then one that is sideways or upside down up to 0.9.
_BEYOND_DOUBT, _SURE, _PLAUSIBLE = 0.92, 0.87, 0.7
# The turns at which a face is tried, each with the score at which a face that seems upright is spared it.
_TURNS = {180: _BEYOND_DOUBT, 90: 0.905, 270: 0.905, 0: _SURE, 45: _SURE, -45: _SURE, 135: _SURE, -135: _SURE}
_CLEAR, _UNLIKELY_TURN = 0.9, 0.08
_FILLING = 0.4  # of the photo's longer side. Beside a face this large there is no room for a larger one.
_LEVEL, _USUAL_TILT = 2.5, 20  # degrees
_AREAS = (25_000, 200_000, 2_000_000, 8_000_000)  # A photo is searched at these numbers of pixels, in turn.
_TILE, _OVERLAP = 960, 96
_MOST_CANDIDATES = 120
_EASY_SIZE = 40  # px. Where a face is smaller than this, others beside it may have been missed.


def close_up(
    photo: np.ndarray, landmarks: np.ndarray, scale: float = 0.6, side: int = 96, mirror: bool = False
) -> Detection | None:
    """Detect again on an upright crop round these landmarks, cut from the full-size photo."""
    matrix = fit_transform(landmarks, (TEMPLATE - SIZE / 2) * scale + side / 2)
    if not matrix[:, :2].any():  # Five points in one place mark no face.
        return None
    if mirror:
        matrix[0] = [0, 0, side - 1] - matrix[0]
    view = warp(photo, matrix, side, fine=False)
    found = [face for face in detect(view) if np.hypot(*(face.centre - side / 2)) < 30 * scale]
    if not found:
        return None
    face = max(found, key=lambda face: face.score)
    back = inverse(matrix)
    points = np.vstack([face.landmarks[_MIRRORED] if mirror else face.landmarks, face.centre])
    points = points @ back[:, :2].T + back[:, 2]
    return Detection(points[:5], points[5], face.size * np.hypot(*back[0, :2]), face.score)


def _levelled(photo: np.ndarray, landmarks: np.ndarray, level: float = _LEVEL) -> Detection | None:
    """YuNet sees only a part of a face's tilt, so look again until the tilt stops changing."""
    for _ in range(6):
        face = close_up(photo, landmarks)
        if face is None or tilt(landmarks, face.landmarks) < level:
            break
        landmarks = face.landmarks
    return face


def _standing(face: Detection) -> float:
    """How far a reading is believed. A mask upside down looks like hair, so a doubtful face counts as upright."""
    is_doubtful = face.score < _CLEAR and tilt(TEMPLATE, face.landmarks) > 2 * _USUAL_TILT
    return face.score - _UNLIKELY_TURN * is_doubtful


def _upright(photo: np.ndarray, face: Detection) -> Detection | None:
    """Confirm a face. YuNet also reports sideways and upside-down ones, with wrong landmarks, so try it turned."""
    best = _levelled(photo, face.landmarks)
    for angle, enough in _TURNS.items():
        if best and best.score >= (enough if tilt(TEMPLATE, best.landmarks) < _USUAL_TILT else _BEYOND_DOUBT):
            break
        points = (TEMPLATE - SIZE / 2) @ [1, 1j] * 1j ** (angle / 90) * face.size / SIZE + face.centre @ [1, 1j]
        turned = _levelled(photo, np.column_stack([points.real, points.imag]))
        if turned and (best is None or _standing(turned) > _standing(best) + 0.015):
            best = turned
    if best and tilt(TEMPLATE, best.landmarks) > 2 * _USUAL_TILT:  # It may have stopped on the way from a poor start.
        best = _levelled(photo, best.landmarks, _LEVEL / 3) or best
    return best if best and best.score >= _PLAUSIBLE else None


def follow(photo: np.ndarray, landmarks: np.ndarray) -> Detection | None:
    """The face that had these landmarks a moment ago, unless it has moved far."""
    face = _levelled(photo, landmarks)
    return face if face and face.score >= _PLAUSIBLE else None


def _scan(image: np.ndarray, zoom: float, quarter_turns: int) -> Iterator[Detection]:
    """The faces in a shrunken photo, in the photo's own pixels. The margin brings out a tightly cropped face."""
    margin = min(image.shape[:2]) // 6 if image[..., 0].size < 3 * _AREAS[0] else 8
    padded = np.pad(image, ((margin, margin), (margin, margin), (0, 0)))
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


def _shrink(image: np.ndarray, zoom: float) -> np.ndarray:
    sides = np.array(image.shape[1::-1])
    return shrunk(image, np.zeros(2, int), sides, (sides * zoom).round().clip(1).astype(int))


def _same(a: Detection, b: Detection) -> bool:
    return bool(np.hypot(*(a.centre - b.centre)) < 0.35 * min(a.size, b.size))


def _merged(photo: np.ndarray, faces: list[Detection], candidates: list[Detection]) -> list[Detection]:
    for candidate in sorted(candidates, key=lambda face: -face.score * face.size)[:_MOST_CANDIDATES]:
        if any(_same(candidate, face) and face.score >= _SURE for face in faces):
            continue
        if found := _upright(photo, candidate):
            best = max([found, *(face for face in faces if _same(found, face))], key=_standing)
            faces = [best, *(face for face in faces if not _same(found, face))]
    return faces


def _quarter_turns(face: Detection) -> int:
    """How often the photo must be turned to the left for this face to stand upright."""
    return round(float(np.angle(fit_transform(TEMPLATE, face.landmarks)[:, 0] @ [1, 1j], deg=True)) / 90) % 4


def find_faces(photo: np.ndarray, *, large_only: bool = False) -> list[Detection]:
    """The faces in an RGB photo, largest first. Seeking the large ones only is several times faster."""
    if not isinstance(photo, np.ndarray) or photo.dtype != np.uint8 or photo.shape[2:] != (3,) or not photo.size:
        raise SettingError("A photo is a uint8 array of shape (height, width, 3). Use embinv.read_photo to get one.")
    photo = np.ascontiguousarray(photo)
    zooms = sorted({min(1.0, (area / photo[..., 0].size) ** 0.5) for area in _AREAS[: 1 if large_only else None]})
    zooms = [zoom for zoom in zooms[:-1] if zoom < 0.7 * zooms[-1]] + zooms[-1:]
    coarse, sideways = zooms[:2], (1, 2, 3)
    faces: list[Detection] = []
    searched: set[tuple[float, int]] = set()

    def search(some_zooms: list[float], turns: tuple[int, ...]) -> list[Detection]:
        """Add what these views show, and return the faces that are sure."""
        views = [(zoom, turn) for turn in turns for zoom in some_zooms if (zoom, turn) not in searched]
        searched.update(views)
        candidates = [face for zoom, turn in views for face in _scan(_shrink(photo, zoom), zoom, turn)]
        faces[:] = _merged(photo, faces, candidates)
        return [face for face in faces if face.score >= _SURE]

    # Ever more costly searches for a first face: upright, then turned, then small.
    steps = [(coarse, (0,)), (zooms[:1], sideways), (coarse, sideways), *(([zoom], (0,)) for zoom in zooms[2:])]
    sure = next(filter(None, (search(*step) for step in steps)), [])
    for zoom in zooms[len(coarse) - 1 :] if sure else []:  # The rest of a group stands the same way up.
        sure = search([zoom], (int(np.bincount([_quarter_turns(face) for face in sure]).argmax()),))
        if min(face.size for face in sure) * zoom >= _EASY_SIZE:
            break
    if sure and not large_only and max(face.size for face in sure) < _FILLING * max(photo.shape):
        small = _shrink(photo, zooms[0])  # Somebody may lie beside those who stand.
        lying = (face for turn in (1, 3) for face in _scan(small, zooms[0], turn))
        faces = _merged(photo, faces, [face for face in lying if face.score >= _SURE])
    if not faces:
        raise NoFaceError("No face was found in the photo. Use one where a whole face looks towards the camera.")
    return sorted(faces, key=lambda face: -face.size)
