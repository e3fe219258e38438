"""Fonts for users' names, in whatever script. A sign that no font here has is written as its number."""

from functools import cache
from typing import Any

from PIL import ImageFont

USUAL = "DejaVu Sans"  # Matplotlib brings it.


@cache
def _installed() -> list[Any]:
    from matplotlib import font_manager

    fonts = (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name)
    usable = (font for font in fonts if font.fname.lower().endswith((".ttf", ".ttc")))
    return sorted(usable, key=lambda font: (font.name != USUAL, font.style != "normal", font.weight != 400, font.name))


@cache
def _has(file: str, sign: str) -> bool:
    from matplotlib import font_manager

    return bool(font_manager.get_font(file).get_char_index(ord(sign)))


def font_with(sign: str) -> str | None:
    """The name of the usual font, or else of an installed one, that has this sign."""
    return next((font.name for font in _installed() if _has(font.fname, sign)), None)


def as_number(sign: str) -> str:
    return f"[U+{ord(sign):04X}]"


def for_picture(text: str, size: int) -> tuple[str, Any]:
    """The text as it can be drawn, and the font that has most of its signs."""
    if text.isascii():
        return text, ImageFont.load_default(size)
    file = max((font.fname for font in _installed()), key=lambda one: sum(_has(one, sign) for sign in text))
    return "".join(sign if _has(file, sign) else as_number(sign) for sign in text), ImageFont.truetype(file, size)
