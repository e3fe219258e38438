"""Arrays kept on disk under the checksum of what they were made from. This is how long commands resume.

Only commands that read data sets use it. The page and `embinv invert` never do.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from embinv._util.files import atomic, cache, fingerprint
from embinv._util.progress import bar

_CHUNK = 500
_COMPUTING = ("protections", "attacks", "evaluation")


def checksum(data: bytes | np.ndarray) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else np.ascontiguousarray(data).tobytes()).hexdigest()


def code_checksum(*others: Path) -> str:
    """Of embinv's own code, and of these files. Part of a key, it lets no result outlive the code that made it."""
    package = Path(__file__).parent.parent
    own = [*package.glob("*.py"), *(f for part in _COMPUTING for f in (package / part).rglob("*.py"))]
    return checksum(b"".join(path.read_bytes() for path in (*sorted(own), *others)))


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
