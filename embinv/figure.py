"""Pictures for people: the film strip of the paper's Fig. 3, and images as bytes."""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from embinv.pipeline import Inversion, invert_each
from embinv.protections.pemiu import PEMIU
from embinv.system import System
from embinv.vectors import accepted

_CELL, _GAP, _LINE = 168, 6, 30
_COLUMNS, _SHOWN = 9, 2048
_ALARM, _SOFT = "#b42318", "#475467"


def data_uri(picture: np.ndarray | Image.Image, kind: str = "png") -> str:
    buffer = io.BytesIO()
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    image.save(buffer, kind, quality=95, subsampling=0, compress_level=1)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


class Tile(NamedTuple):
    picture: np.ndarray | None
    above: str = ""
    score: float | None = None


def score_text(score: float, threshold: float) -> str:
    """With two decimals, or as many as tell it from the threshold, and never as -0.00."""
    digits = next((n for n in range(2, 6) if round(score, n) != round(threshold, n)), 6)
    return f"{round(score, digits) + 0.0:.{digits}f}"


def sheet(rows: Sequence[Sequence[Tile]], caption: str, threshold: float) -> Image.Image:
    """Faces in a grid, each with a title above it, and its score and verdict below."""
    step, height = _CELL + _GAP, _CELL + 2 * _LINE
    page = Image.new("RGB", (max(max(map(len, rows)) * step + _GAP, 900), len(rows) * height + _LINE), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(15)
    for top, tiles in zip(range(0, page.height, height), rows, strict=False):
        for left, tile in zip(range(_GAP, page.width, step), tiles, strict=False):
            title = tile.above
            while draw.textlength(title, font) > _CELL:  # The end of a file's name says most.
                title = "..." + title[4:]
            draw.text((left + _CELL / 2, top + _LINE / 2 + 3), title, "black", font, anchor="mm")
            if tile.picture is not None:
                large = Image.fromarray(tile.picture).resize((_CELL, _CELL), Image.Resampling.LANCZOS)
                page.paste(large, (left, top + _LINE))
            if tile.score is not None:
                verdict, colour = ("accepted", _ALARM) if accepted(tile.score, threshold) else ("rejected", _SOFT)
                middle = (left + _CELL / 2, top + _CELL + 1.4 * _LINE)
                draw.text(middle, f"{score_text(tile.score, threshold)} {verdict}", colour, font, anchor="mm")
    draw.text((_GAP, page.height - _LINE / 2), caption, _SOFT, font, anchor="lm")
    return page


def template_picture(template: np.ndarray, colour: str) -> tuple[Image.Image, int]:
    """A pixel for each of a template's first numbers, from white for the least to `colour`, and how many they are."""
    shown = template[:_SHOWN].astype(float)
    low, high = np.percentile(shown, [2, 98])
    width = 32 if len(shown) <= 512 else 64
    levels = np.pad(((shown - low) / (high - low or 1)).clip(0, 1), (0, -len(shown) % width)).reshape(-1, width)
    return ImageOps.colorize(Image.fromarray((255 * levels).astype(np.uint8)), "white", colour), len(shown)


def strip_moves(pemiu: PEMIU) -> list[int]:
    """Values of P, evenly spread from none to all."""
    return [pemiu.moves[i] for i in np.unique(np.linspace(0, pemiu.blocks - 1, _COLUMNS).round().astype(int))]


def film_strip(
    system: System,
    faces: Sequence[np.ndarray],
    *,
    block_size: int | None = None,
    seed: int = 1,
    attack: str = "direct",
    fmr: float = 0.001,
    threshold: float | None = None,
    frames: Sequence[Iterable[Inversion]] | None = None,
) -> Image.Image:
    """A row for each face: the original, then its reconstructions and their scores as P rises.

    K is by default the paper's 64, or the nearest that the system has. `frames` are those already computed.
    """
    block_size = block_size or min(system.block_sizes, key=lambda size: abs(size - 64))
    moves = strip_moves(PEMIU(block_size, system.length))
    threshold = system.threshold(fmr) if threshold is None else threshold
    frames = frames or [
        invert_each(system, embedding, block_size=block_size, moves=moves, seed=seed, attack=attack)
        for embedding in system.embed(np.stack(faces))
    ]
    rows = [
        [
            Tile(face, "original"),
            *(Tile(one.face, f"P = {p}", one.similarity) for p, one in zip(moves, own, strict=True)),
        ]
        for face, own in zip(faces, frames, strict=True)
    ]
    settings = f"{system.name}, K = {block_size}, seed {seed}, attacker {attack}"
    return sheet(rows, f"{settings}, threshold {threshold:.2f} at FMR {fmr:.1%}", threshold)
