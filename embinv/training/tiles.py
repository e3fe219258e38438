"""Feature maps to their tiles' spectra and back: the two loops of Winograd's method that torch is slow at.

Maps are (n, h, w, c), with h and w multiples of 7. Each 7x7 tile is taken with a rim of one pixel,
and a 9x9 matrix acts on its rows and its columns. Spectra are (9, 9, n, h / 7, w / 7, c).
"""

import numpy as np
from numba import njit, prange

TILE, SPAN = 7, 9


@njit(inline="always")
def _mix(weights: np.ndarray, rows: np.ndarray, out: np.ndarray, add: bool) -> None:
    """A weighted sum of nine rows."""
    for c in range(len(out)):
        total = out[c] if add else np.float32(0)
        for k in range(SPAN):
            total += weights[k] * rows[k, c]
        out[c] = total


@njit(inline="always")
def _copy(source: np.ndarray, out: np.ndarray, length: int) -> None:
    for c in range(length):
        out[c] = source[c]


@njit(parallel=True, fastmath=True, cache=True)
def gather(matrix: np.ndarray, maps: np.ndarray, spectra: np.ndarray) -> None:
    count, height, width, channels = maps.shape
    for n in prange(count):
        padded = np.zeros((height + 2, (width + 2) * channels), np.float32)
        line = np.empty((width + 2, channels), np.float32)
        for y in range(height):
            _copy(maps[n, y].reshape(-1), padded[y + 1, channels:], width * channels)
        for y in range(height // TILE):
            for i in range(SPAN):
                _mix(matrix[i], padded[y * TILE :], line.reshape(-1), False)
                for j in range(SPAN):
                    for x in range(width // TILE):
                        _mix(matrix[j], line[x * TILE :], spectra[i, j, n, y, x], False)


@njit(parallel=True, fastmath=True, cache=True)
def scatter(matrix: np.ndarray, spectra: np.ndarray, maps: np.ndarray) -> None:
    """The transpose of `gather`: where rims overlap, they add up."""
    count, height, width, channels = maps.shape
    back = matrix.T.copy()
    for n in prange(count):
        padded = np.zeros((height + 2, (width + 2) * channels), np.float32)
        row = np.empty((SPAN, channels), np.float32)
        for y in range(height // TILE):
            lines = np.zeros((SPAN, width + 2, channels), np.float32)
            for i in range(SPAN):
                for x in range(width // TILE):
                    for j in range(SPAN):
                        _copy(spectra[i, j, n, y, x], row[j], channels)
                    for j in range(SPAN):
                        _mix(back[j], row, lines[i, x * TILE + j], True)
            for i in range(SPAN):
                _mix(back[i], lines.reshape(SPAN, -1), padded[y * TILE + i], True)
        for y in range(height):
            _copy(padded[y + 1, channels:], maps[n, y].reshape(-1), width * channels)
