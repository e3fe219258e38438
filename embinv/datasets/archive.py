"""The images in a folder, a zip or a tar file, behind one interface. Nothing is unpacked to disk."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from embinv.errors import DataError, PhotoError
from embinv.photo.read import read_bytes

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".gif", ".bmp"}
Reader = Callable[[], bytes]
_PHOTO = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM....\0\0|....ftyp", re.S)
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, RuntimeError)


def _is_image(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    return path.suffix.lower() in SUFFIXES and not hidden


def holds_photos(path: Path) -> bool:
    """Whether a file is a photo or an archive of photos, by its name or else by its content."""
    if path.suffix.lower() in SUFFIXES:
        return True
    with suppress(*_DAMAGE):
        if zipfile.is_zipfile(path):
            names = zipfile.ZipFile(path).namelist()
            return any(map(_is_image, names)) and not {"[Content_Types].xml", "content.xml"} & set(names)
        with path.open("rb") as file:
            start = file.read(32)
        is_archive = path.suffix.lower() in (".zip", ".tar", ".tgz", ".bz2", ".xz") or ".tar" in path.suffixes
        return bool(_PHOTO.match(start)) or (is_archive and not start.startswith(b"toc.dat"))  # That is pg_dump's.
    return path.suffix.lower() in (".zip", ".tar", ".tgz", "")


def _damaged(source: Path, error: Exception) -> DataError:
    return DataError(f"Cannot read {source}: {error}. Give a folder, or a whole .zip or .tgz file.")


def _read(source: Path, reader: Reader) -> bytes:
    try:
        return reader()
    except OSError as error:
        raise _damaged(source, error) from error
    except _DAMAGE as error:
        raise PhotoError(f"It is damaged inside {source} ({error}). Pack it again.") from error


def _list(source: Path) -> dict[str, Reader]:
    if source.is_dir():
        files = (path for path in source.rglob("*") if path.is_file())
        return {path.relative_to(source).as_posix(): partial(read_bytes, path) for path in files}
    if zipfile.is_zipfile(source):
        zipped = zipfile.ZipFile(source)
        return {name.replace("\\", "/"): partial(zipped.read, name) for name in zipped.namelist()}
    if not tarfile.is_tarfile(source):
        raise tarfile.ReadError("it is no archive, or it is cut off")
    readers: dict[str, Reader] = {}
    with tarfile.open(source) as tarred:  # A compressed tar cannot seek, so it is read in one pass.
        for member in tarred:
            if member.isfile() and _is_image(member.name) and (file := tarred.extractfile(member)):
                readers[str(PurePosixPath(member.name))] = partial(bytes, file.read())
    return readers


def list_images(source: Path) -> dict[str, Reader]:
    """Each image's path inside `source`, sorted, with a function that returns its bytes."""
    if not source.exists():
        raise DataError(f"{source} does not exist. Give a folder, a .zip or a .tgz of images.")
    try:
        readers = _list(source)
    except _DAMAGE as error:
        raise _damaged(source, error) from error
    images = {name: partial(_read, source, readers[name]) for name in sorted(readers) if _is_image(name)}
    if not images:
        raise DataError(f"{source} holds no images. Give a folder, a .zip or a .tgz of JPEG, PNG or WebP files.")
    return dict(images)
