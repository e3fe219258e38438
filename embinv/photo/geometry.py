"""The ArcFace five-point template, and moving a photo's pixels onto it."""

import numpy as np
from numpy.typing import ArrayLike

from embinv import engine
from embinv.errors import SettingError

SIZE = 112
_ALIASING = 1.7  # A face that is shrunk by more than this factor needs averaging.
_FINE = 2  # A fine warp is made at this many times its size.
TEMPLATE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)


def as_faces(given: ArrayLike) -> np.ndarray:
    faces = np.asarray(given)
    if faces.dtype != np.uint8 or faces.shape[1:] != (SIZE, SIZE, 3):
        raise SettingError(
            f"Expected aligned faces as uint8 (n, 112, 112, 3), not {faces.dtype} {faces.shape}. "
            "Use embinv.align(photo)[None]."
        )
    return faces


def fit_transform(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares rotation, scale and shift between two sets of points, as a 2x3 matrix."""
    a, b = source @ [1, 1j], target @ [1, 1j]
    turn = np.vdot(a - a.mean(), b - b.mean()) / (np.vdot(a - a.mean(), a - a.mean()).real + 1e-9)
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def tilt(source: np.ndarray, target: np.ndarray) -> float:
    return abs(float(np.angle(fit_transform(source, target)[:, 0] @ [1, 1j], deg=True)))


def inverse(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))[:2]


def thinned(picture: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The pixels in these rows and columns. NumPy copies them far faster as one item of three bytes each."""
    pixels = np.ascontiguousarray(picture).view("V3")[..., 0]
    if len(rows) < len(pixels) / 2:
        chosen = pixels.ravel().take(rows[:, None] * pixels.shape[1] + columns)
    else:
        chosen = pixels.take(rows, 0).take(columns, 1)
    return chosen.view(np.uint8).reshape(len(rows), len(columns), 3)


def warp(photo: np.ndarray, matrix: np.ndarray, side: int, *, fine: bool = True) -> np.ndarray:
    """The square that `matrix` takes the photo to. What lies outside the photo is black.

    A large face is shrunk first, against aliasing. Unless the result must be `fine`, few of its pixels are read.
    """
    back = inverse(matrix)
    corners = np.array([[0, 0, 1], [side, 0, 1], [0, side, 1], [side, side, 1]]) @ back.T
    scale = np.hypot(*back[0, :2])
    start = (corners.min(0) - scale - 2).clip(0, photo.shape[1::-1]).astype(int)
    end = (corners.max(0) + scale + 2).clip(0, photo.shape[1::-1]).astype(int)
    if (end <= start).any():
        return np.zeros((side, side, 3), np.uint8)
    factor = _FINE if fine and scale > _ALIASING else 1
    size = np.ceil((end - start) / max(1, scale / factor if scale > _ALIASING else 1)).astype(int)
    part = shrunk(photo, start, end, size, samples=3 if fine else 2)
    zoom = size / (end - start)
    into_part = zoom[:, None] * back
    into_part[:, 2] += zoom * (0.5 - start) - 0.5
    from_finer = np.array([[1, 0, (1 - factor) / 2], [0, 1, (1 - factor) / 2], [0, 0, factor]]) / factor
    square = engine.sample(part, into_part @ from_finer, side * factor)
    return engine.shrink(square, side, side) if factor > 1 else square


def shrunk(photo: np.ndarray, start: np.ndarray, end: np.ndarray, size: np.ndarray, samples: int = 2) -> np.ndarray:
    """A box of the photo at this width and height. Each new pixel is the mean of about `samples` old ones each way.

    Averaging every pixel of a large photo would take longer than finding its faces.
    """
    spans = end - start
    if (spans <= size).all():
        return photo[start[1] : end[1], start[0] : end[0]]
    columns, rows = (
        first + ((np.arange(count) + 0.5) * span / count).astype(int)
        for first, span, count in zip(start, spans, samples * size, strict=True)
    )
    return engine.shrink(thinned(photo, rows, columns), *size.tolist())
