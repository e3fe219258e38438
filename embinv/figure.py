"""Pictures for people: the film strip of the paper's Fig. 3, and images as bytes."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from embinv.attacks import AttackName
from embinv.pemiu import PEMIU
from embinv.pipeline import invert_each
from embinv.system import System

_CELL, _GAP, _LINE = 168, 6, 30
_COLUMNS = 9


def data_uri(picture: np.ndarray | Image.Image, kind: str = "png") -> str:
    buffer = io.BytesIO()
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    image.save(buffer, kind, quality=95, subsampling=0)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def film_strip(
    system: System,
    faces: Sequence[np.ndarray],
    *,
    block_size: int | None = None,
    seed: int = 1,
    attack: AttackName = "direct",
    fmr: float = 0.001,
    threshold: float | None = None,
) -> Image.Image:
    """A row for each face: the original, then its reconstructions and their scores as P rises.

    K is by default the paper's 64, or the nearest that the system has.
    """
    block_size = block_size or min(system.block_sizes, key=lambda size: abs(size - 64))
    every = PEMIU(block_size, system.length).moves
    moves = [every[i] for i in np.unique(np.linspace(0, len(every) - 1, _COLUMNS).round().astype(int))]
    threshold = system.threshold(fmr) if threshold is None else threshold
    width = max((len(moves) + 1) * (_CELL + _GAP) + _GAP, 900)
    sheet = Image.new("RGB", (width, 2 * _LINE + len(faces) * (_CELL + _LINE)), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)

    def write(text: str, column: int, top: int, colour: str = "black") -> None:
        draw.text((_GAP + column * (_CELL + _GAP) + _CELL / 2, top + _LINE / 2), text, colour, font, anchor="mm")

    for column, title in enumerate(["original", *(f"P = {moved}" for moved in moves)]):
        write(title, column, 0)
    for row, face in enumerate(faces):
        top = _LINE + row * (_CELL + _LINE)
        embedding = system.embed(face[None])[0]
        frames = list(invert_each(system, embedding, block_size=block_size, moves=moves, seed=seed, attack=attack))
        for column, picture in enumerate([face, *(frame.face for frame in frames)]):
            large = Image.fromarray(picture).resize((_CELL, _CELL), Image.Resampling.LANCZOS)
            sheet.paste(large, (_GAP + column * (_CELL + _GAP), top))
        for column, frame in enumerate(frames, 1):
            verdict, colour = ("accepted", "#b42318") if frame.similarity > threshold else ("rejected", "#475467")
            write(f"{frame.similarity:.2f} {verdict}", column, top + _CELL, colour)
    caption = (
        f"{system.name}, K = {block_size}, seed {seed}, attacker {attack}, threshold {threshold:.2f} at FMR {fmr:.1%}"
    )
    draw.text((_GAP, sheet.height - _LINE / 2), caption, "#475467", font, anchor="lm")
    return sheet
