"""Checksums, atomic writes and the folders that embinv keeps things in."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from embinv.errors import DataError

_PARTIAL, _REPLACED = ".embinv-partial-", ".replaced"


def bundled(name: str) -> Path:
    """`models` or `assets`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def user_folder(variable: Literal["EMBINV_HOME", "EMBINV_CACHE"]) -> Path:
    """The folder that this variable names, or else the usual one for data or for a cache."""
    if named := os.environ.get(variable):
        return Path(named).expanduser()
    import platformdirs

    usual = platformdirs.user_data_path if variable == "EMBINV_HOME" else platformdirs.user_cache_path
    return usual("embinv")


def home() -> Path:
    """Where added systems live."""
    return user_folder("EMBINV_HOME")


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def fingerprint(*parts: object) -> str:
    """A short, stable name for a combination of checksums and settings."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _clear(scratch: Path) -> None:
    """Remove a scratch folder, after putting back what was moved aside and never replaced."""
    for old in (scratch / _REPLACED).glob("*"):
        if not (scratch.parent / old.name).exists():
            old.rename(scratch.parent / old.name)
    shutil.rmtree(scratch, ignore_errors=True)


def clear_abandoned(folder: Path) -> None:
    """Clear what killed processes were writing in a folder."""
    for scratch in folder.glob(f"{_PARTIAL}*"):
        import psutil

        owner = scratch.name.removeprefix(_PARTIAL).partition("-")[0]
        with suppress(OSError):  # Another process may be clearing it too.
            if owner.isdecimal() and not psutil.pid_exists(int(owner)):
                _clear(scratch)


_clear_once = lru_cache(maxsize=None)(clear_abandoned)  # A cache's folder holds thousands of files.


def _move_in(scratch: Path) -> None:
    folder, made = scratch.parent, sorted(scratch.iterdir())
    for new in made:
        if (folder / new.name).is_dir() and not new.is_dir():
            raise DataError(f"Cannot write {folder / new.name}: it is a folder. Give a file name.")
    if len(made) == 1 and made[0].is_file():
        made[0].replace(folder / made[0].name)
        return
    (scratch / _REPLACED).mkdir()
    for new in made:
        if (folder / new.name).exists():
            (folder / new.name).rename(scratch / _REPLACED / new.name)
    try:
        for new in made:
            new.rename(folder / new.name)
    except BaseException:
        for new in made:
            if not new.exists():
                (folder / new.name).rename(new)
        raise


@contextmanager
def together(folder: Path, *, shared: bool = False, replace: bool = True) -> Iterator[Path]:
    """Yield a scratch folder. What it holds when the block finishes moves into `folder`: all of it, or none.

    Only their owner can read the files, unless they hold nothing about anybody's face and are `shared`.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _clear_once(folder)
        scratch = Path(tempfile.mkdtemp(prefix=f"{_PARTIAL}{os.getpid()}-", dir=folder))
        try:
            yield scratch
            for new in [] if shared else scratch.iterdir():
                new.chmod(0o700 if new.is_dir() else 0o600)
            if replace:
                _move_in(scratch)
            for new in [] if replace else scratch.iterdir():
                new.rename(folder / new.name)  # It fails on a folder that holds anything.
        finally:
            _clear(scratch)
    except OSError as error:
        raise DataError(
            f"Cannot write in {folder}: {error.strerror or error}. "
            "Close programs that have its files open, free some space, or choose another place."
        ) from error


@contextmanager
def atomic(path: Path, *, shared: bool = False, replace: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, file or folder, only if the block finishes."""
    with together(path.parent, shared=shared, replace=replace) as scratch:
        yield scratch / path.name


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """One that the next run clears away, if this one is killed."""
    _clear_once(Path(tempfile.gettempdir()))
    with tempfile.TemporaryDirectory(prefix=f"{_PARTIAL}{os.getpid()}-") as scratch:
        yield Path(scratch)


def check_writable(folder: Path) -> None:
    """Fail now, and not after the work."""
    with together(folder):
        pass


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(data)
