"""Embeddings at the scale at which their model gives them. Only a model that compares by distance depends on that.

A store may multiply its vectors into bytes, or bring each to unit length. That protects nothing, but a distance to such
a vector would call the right face a stranger's. A model's outputs lie close to a plane that misses the origin, and a
system keeps that plane. So a vector's direction tells its length.
"""

from dataclasses import dataclass

import numpy as np

from embinv.system.loaded import System

_SAMPLE, _REBUILT = 500, 8
_AS_GIVEN = 0.1  # Nearly all real vectors lie this close to the plane, as a share of their length.
_ALIKE = 0.2  # A rebuilt face's embedding has the length of the real one, to within this share.


@dataclass(frozen=True, eq=False)
class Rescaled:
    matrix: np.ndarray
    factor: float = 1.0  # by which a usual row was multiplied
    remark: str = ""  # what was undone, or why it could not be
    is_usable: bool = True


def fit_plane(embeddings: np.ndarray) -> list[float]:
    """The weights that come closest to giving 1 for every embedding. A little ridge lets rounded numbers pass."""
    moments = embeddings.T.astype(float) @ embeddings / len(embeddings)
    ridge = 1e-3 * np.trace(moments) / len(moments) * np.eye(len(moments))
    return [float(f"{weight:.5g}") for weight in np.linalg.solve(moments + ridge, embeddings.mean(0))]


def _some(matrix: np.ndarray) -> np.ndarray:
    rows = np.asarray(matrix[:: max(1, len(matrix) // _SAMPLE)], np.float32)
    return rows[np.isfinite(rows).all(1) & rows.any(1)]


def _are_of_one_length(rows: np.ndarray) -> bool:
    lengths = np.linalg.norm(rows, axis=1)
    return bool(lengths.std() < 0.005 * lengths.mean()) and (len(rows) > 3 or abs(lengths.mean() - 1) < 0.005)


def _without_plane(system: System, matrix: np.ndarray, rows: np.ndarray) -> Rescaled:
    if system.cannot_embed:
        return Rescaled(matrix)
    again = system.embed(system.invert(rows[:_REBUILT]))
    ratio = np.median(np.linalg.norm(again, axis=1) / np.linalg.norm(rows[:_REBUILT], axis=1))
    if abs(ratio - 1) < _ALIKE and (_are_of_one_length(again) or not _are_of_one_length(rows)):
        return Rescaled(matrix)
    remark = (
        f"These vectors are scaled or normalised, and {system.name} compares by distance, so no face gets a verdict. "
        "That does not make them safe. Add the system again, and embinv can undo the scale."
    )
    return Rescaled(matrix, remark=remark, is_usable=False)


def at_own_scale(system: System, matrix: np.ndarray) -> Rescaled:
    if system.metric == "cosine" or not len(rows := _some(matrix)):
        return Rescaled(matrix)
    if system.manifest.plane is None:
        return _without_plane(system, matrix, rows)
    plane = np.array(system.manifest.plane, np.float32)
    scales = rows @ plane
    usual = float(np.median(scales))
    is_even = np.quantile(np.abs(scales / usual - 1), 0.95) < _AS_GIVEN and not _are_of_one_length(rows)
    if is_even and abs(usual - 1) < _AS_GIVEN:
        return Rescaled(matrix)
    numbers = np.asarray(matrix, np.float32)
    if is_even:
        remark = f"The vectors were stored at {usual:.3g} times their model's scale. That was undone."
        return Rescaled(numbers / usual, 1 / usual, remark)
    each = numbers @ plane
    remark = "Each vector was normalised or scaled on its own. That was undone, since its direction tells its length."
    return Rescaled(numbers / np.where(each > 0, each, usual)[:, None], 1 / usual, remark)
