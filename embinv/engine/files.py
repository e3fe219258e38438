"""Image files on a computer. Pillow does the decoding, whatever the file is called."""

import io
import math
import struct
import warnings

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from embinv.engine import hdr
from embinv.errors import PhotoError

_ENOUGH_PIXELS = 12_000_000  # A photo is shrunk by a whole factor while it is read, as far as that leaves this many.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "GIF", "BMP")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_BAND = 256  # Rows are converted a band at a time, so that a huge photo is in memory only once.

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `max_pixels` takes its place
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Editors store megabytes of history in one chunk.


def _to_rgb(image: Image.Image, extrema: tuple[float, float] | None) -> Image.Image:
    if extrema:  # Deep grey does not say how many of its bits are used, so its brightest pixel becomes white.
        low = min(0, extrema[0])
        levels = (np.asarray(image, np.float32) - low) * (255 / (extrema[1] - low or 1))
        image = Image.fromarray(np.nan_to_num(levels).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _turn(image: Image.Image) -> Image.Transpose | None:
    """Pillow's own function writes the EXIF data back, and fails on any tag of a wrong type."""
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except _DAMAGE:
        return None


def _decode(data: bytes, max_pixels: int) -> np.ndarray:
    def spare(image: Image.Image) -> int:
        return max(1, math.isqrt(image.width * image.height // _ENOUGH_PIXELS))

    with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        if image.width * image.height > max_pixels:
            raise Image.DecompressionBombError
        if spare(image) > 1:
            image.draft(None, (max(1, image.width // spare(image)), max(1, image.height // spare(image))))
        image.load()
        extrema = None
        if image.mode[0] in "IF":
            extrema = (float(np.nanmin(levels := np.asarray(image))), float(np.nanmax(levels)))
        factor, hdr_code = spare(image), hdr.code_of(image, data)
        photo = np.empty((-(-image.height // factor), -(-image.width // factor), 3), np.uint8)
        for top in range(0, len(photo), _BAND):
            band = image.crop((0, top * factor, image.width, min(image.height, (top + _BAND) * factor)))
            band = _to_rgb(band, extrema)
            rows = np.asarray(band.reduce(factor) if factor > 1 else band)
            photo[top : top + _BAND] = hdr.to_srgb(rows, hdr_code) if hdr_code else rows
        turn = _turn(image)
    return photo if turn is None else np.asarray(Image.fromarray(photo).transpose(turn))


def _decode_leniently(data: bytes, max_pixels: int) -> np.ndarray:
    """A JPEG that lacks only its end marker is whole: no filling before a new marker changes a pixel."""
    try:
        return _decode(data, max_pixels)
    except OSError:
        if not data.startswith(_JPEG_START):
            raise
        closed, filled = (_decode(data + filling + _JPEG_END, max_pixels) for filling in (b"", b"U" * 999))
        if not np.array_equal(closed, filled):
            raise
        return closed


def decode(data: bytes, max_pixels: int) -> np.ndarray:
    """Upright, as uint8 (height, width, 3)."""
    try:
        return _decode_leniently(data, max_pixels)
    except Image.DecompressionBombError as error:
        raise PhotoError(
            f"The photo has more than {max_pixels / 1e6:g} megapixels. Crop it or save it at a smaller size."
        ) from error
    except UnidentifiedImageError as error:
        raise PhotoError(
            "The file is not an image that can be read. Use JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP."
        ) from error
    except _DAMAGE as error:
        raise PhotoError("The image is cut off or damaged. Copy or save it again.") from error


def encode(picture: np.ndarray | Image.Image, kind: str = "png") -> bytes:
    buffer, mark = io.BytesIO(), PngImagePlugin.PngInfo()
    mark.add_text("Software", "embinv")
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    image.save(buffer, kind, quality=95, subsampling=0, compress_level=1, pnginfo=mark)
    return buffer.getvalue()
