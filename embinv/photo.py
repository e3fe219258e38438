"""Bytes to an upright RGB array. Pillow does the decoding, whatever the file is called."""

import io
import os
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from embinv.errors import PhotoError

MAX_BYTES = 30_000_000
MAX_PIXELS = 100_000_000
TOO_MANY_BYTES = f"The file is larger than {MAX_BYTES // 10**6} MB. Save the photo at a smaller size."
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS takes its place


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def read_photo(source: str | os.PathLike[str] | bytes, *, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """Read a file, or a file's bytes, as uint8 (height, width, 3), turned as its EXIF data says."""
    if not isinstance(source, bytes):
        try:
            with Path(source).open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise PhotoError(f"Cannot open {source!s}: {error.strerror}. Give the path of a photo.") from error
    if not source:
        raise PhotoError("The file is empty. Choose the photo again, or wait until it has downloaded.")
    if len(source) > MAX_BYTES:
        raise PhotoError(TOO_MANY_BYTES)
    too_many_pixels = f"The photo has more than {max_pixels / 1e6:g} megapixels. Crop it or save it at a smaller size."
    try:
        with Image.open(io.BytesIO(source), formats=_FORMATS) as image:
            if image.width * image.height > max_pixels:
                raise PhotoError(too_many_pixels)
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(_to_rgb(image))
    except Image.DecompressionBombError as error:
        raise PhotoError(too_many_pixels) from error
    except UnidentifiedImageError as error:
        raise PhotoError(
            "The file is not an image that can be read. Use JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PhotoError("The image is cut off or damaged. Copy or save it again.") from error
