"""A photo's file to an upright RGB array, within the limits on its size."""

import os
from pathlib import Path

import numpy as np

from embinv.engine.files import decode
from embinv.errors import DataError, PhotoError

MAX_BYTES = 30_000_000
MAX_PIXELS = 100_000_000
TOO_MANY_BYTES = f"The file is larger than {MAX_BYTES // 10**6} MB. Save the photo at a smaller size."


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """A photo's file, up to just past the limit."""
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise PhotoError(f"Cannot open {path!s}: {error.strerror}. Give the path of a photo.") from error
    except OSError as error:  # The disk is at fault, and the photo may be good.
        raise DataError(f"Cannot read {path!s}: {error.strerror}. Check the disk, and try again.") from error


def read_photo(source: str | os.PathLike[str] | bytes, *, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Read a file, or a file's bytes, as uint8 (height, width, 3), turned as its EXIF data says."""
    data = source if isinstance(source, bytes) else read_bytes(source)
    if not data:
        raise PhotoError("The file is empty. Choose the photo again, or wait until it has downloaded.")
    if len(data) > MAX_BYTES:
        raise PhotoError(TOO_MANY_BYTES)
    return decode(data, max_pixels)
