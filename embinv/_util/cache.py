"""Work kept on disk under the checksum of what it was made from. This is how long commands resume.

It holds biometric data, so only its owner can read it, and it goes when its run ends. Outside a run nothing is kept.
"""

import functools
import hashlib
import io
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from embinv._util.files import fingerprint, user_folder, write_bytes
from embinv._util.progress import bar
from embinv.errors import DataError

_CHUNK = 500
_WEEK = 7 * 86_400  # After this long, an interrupted run counts as abandoned.
_HASH = "[0-9a-f]" * 20
_runs: list[Path] = []


def _root() -> Path:
    return user_folder("EMBINV_CACHE")


def cache_folder(name: str) -> Path:
    """A folder in the cache that only its owner can enter."""
    folder = _root() / name
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def checksum(data: bytes | np.ndarray) -> str:
    return hashlib.sha256(data if isinstance(data, bytes) else np.ascontiguousarray(data).tobytes()).hexdigest()


@functools.cache
def code_checksum(*folders: str) -> str:
    """Of embinv's code in these folders. Part of a stamp, it lets no result outlive the code that made it."""
    package = Path(__file__).parent.parent
    files = [*package.glob("*.py"), *(file for folder in folders for file in (package / folder).rglob("*.py"))]
    return checksum(b"".join(file.read_bytes() for file in sorted(files)))


def _clear_leftovers() -> None:
    """Abandoned runs, and the faces that embinv 0.2 kept for good."""
    with suppress(OSError):
        for run in (*_root().glob(f"unfinished/{_HASH}"), *_root().glob(f"distillation/{_HASH}*")):
            if time.time() - max(path.stat().st_mtime for path in (run, *run.glob("*/*"))) > _WEEK:
                shutil.rmtree(run)
        for kind in ("crops", "embeddings", "reconstructions", "teacher"):
            for file in _root().glob(f"{kind}/{_HASH}.npy"):
                file.unlink()


@contextmanager
def resumable(*stamp: object, public: bool = False) -> Iterator[None]:
    """A run, or a part of the one that is open. Its work stays only if it is interrupted, `public` or asked for."""
    keep = public or os.environ.get("EMBINV_KEEP_CACHE", "0") not in ("", "0")
    if _runs and not keep:
        yield
        return
    _clear_leftovers()
    _runs.append(_root() / "kept" if keep else _root() / "unfinished" / fingerprint(stamp))
    try:
        yield
    except KeyboardInterrupt:
        keep = True
        raise
    finally:
        folder = _runs.pop()
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def remember_bytes(stamp: object, compute: Callable[[], bytes]) -> bytes:
    """`stamp` holds all that the result depends on."""
    if not _runs:
        return compute()
    path = _runs[-1] / fingerprint(stamp)
    with suppress(OSError):
        if kept := path.read_bytes():  # A power cut can leave an empty file.
            return kept
    data = compute()
    with suppress(OSError, DataError):  # With nowhere to keep it, the run goes on and cannot resume.
        cache_folder(path.relative_to(_root()).parts[0])
        write_bytes(path, data)
    return data


def remember(stamp: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    def saved() -> bytes:
        np.save(buffer := io.BytesIO(), compute())
        return buffer.getvalue()

    return np.load(io.BytesIO(remember_bytes(stamp, saved))) if _runs else compute()


def remember_rows(
    title: str, stamp: object, function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, *, chunk: int = _CHUNK
) -> np.ndarray:
    """`function(rows)`, a chunk at a time and with progress."""
    parts = []
    with bar(title, len(rows), leave=False) as shown:
        for start in range(0, max(len(rows), 1), chunk):
            part = rows[start : start + chunk]
            parts.append(remember((title, stamp, checksum(part)), functools.partial(function, part)))
            shown.update(len(part))
    return np.concatenate(parts)
