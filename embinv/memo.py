"""Arrays kept on disk under the checksum of what they were made from. This is how long commands resume.

Only commands that read data sets use it. The page and `embinv invert` never do.
"""

import hashlib
from collections.abc import Callable

import numpy as np

from embinv.files import atomic, cache, fingerprint
from embinv.progress import bar

_CHUNK = 500


def checksum(data: bytes | np.ndarray) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else np.ascontiguousarray(data).tobytes()).hexdigest()


def remember(kind: str, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    path = cache() / kind / f"{fingerprint(key)}.npy"
    try:
        return np.load(path)
    except (OSError, ValueError, EOFError):
        array = compute()
    with atomic(path) as scratch:
        np.save(scratch, array)
    return array


def remember_rows(
    kind: str, key: object, function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, *, chunk: int = _CHUNK
) -> np.ndarray:
    """`function(rows)`, a chunk at a time and with progress."""
    parts = []
    with bar(kind.capitalize(), len(rows), leave=False) as shown:
        for start in range(0, max(len(rows), 1), chunk):
            part = rows[start : start + chunk]
            parts.append(remember(kind, (key, checksum(part)), lambda: function(part)))  # noqa: B023
            shown.update(len(part))
    return np.concatenate(parts)
