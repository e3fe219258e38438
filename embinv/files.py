"""Checksums, atomic writes and the folders that embinv keeps things in."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from embinv.errors import DataError


def bundled(name: str) -> Path:
    """`models` or `assets`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def home() -> Path:
    """Where added systems live."""
    return Path(os.environ.get("EMBINV_HOME") or platformdirs.user_data_dir("embinv")).expanduser()


def cache() -> Path:
    """Where work that can be done again is kept."""
    return Path(os.environ.get("EMBINV_CACHE") or platformdirs.user_cache_dir("embinv")).expanduser()


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def fingerprint(*parts: object) -> str:
    """A short, stable name for a combination of checksums and settings."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, file or folder, only if the block finishes."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    try:
        new = scratch / path.name
        yield new
        if path.is_dir() and not new.is_dir():
            raise DataError(f"Cannot write {path}: it is a folder. Give a file name.")
        if path.is_dir():
            path.rename(scratch / ".replaced")
        new.replace(path)
    finally:
        if (scratch / ".replaced").exists() and not path.exists():
            (scratch / ".replaced").rename(path)
        shutil.rmtree(scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
