"""Sheets of faces, such as the film strip of the paper's Fig. 3."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from embinv.pipeline.reconstruction import reconstruct
from embinv.protections.pemiu import PEMIU
from embinv.reports.fonts import for_picture
from embinv.reports.scores import score_text, threshold_text, verdict_text
from embinv.system import System
from embinv.vectors import accepted

_CELL, _GAP, _LINE = 168, 6, 30
_COLUMNS, _LONGEST = 9, 80
_ALARM, _SOFT = "#b42318", "#475467"


def is_our_picture(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as image:
        return image.info.get("Software") == "embinv"
    return False


class Tile(NamedTuple):
    picture: np.ndarray | None
    above: str = ""
    score: float | None = None


def sheet(rows: Sequence[Sequence[Tile]], caption: str, system: System, threshold: float) -> Image.Image:
    """Faces in a grid, each with a title above it, and its score and verdict below."""
    step, height = _CELL + _GAP, _CELL + 2 * _LINE
    page = Image.new("RGB", (max(max(map(len, rows)) * step + _GAP, 900), len(rows) * height + _LINE), "white")
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(15)
    for top, tiles in zip(range(0, page.height, height), rows, strict=False):
        for left, tile in zip(range(_GAP, page.width, step), tiles, strict=False):
            title, own_font = for_picture(" ".join(tile.above.split())[-_LONGEST:], 15)
            while draw.textlength(title, own_font) > _CELL:  # The end of a file's name says most.
                title = "..." + title[4:]
            draw.text((left + _CELL / 2, top + _LINE / 2 + 3), title, "black", own_font, anchor="mm")
            if tile.picture is not None:
                large = Image.fromarray(tile.picture).resize((_CELL, _CELL), Image.Resampling.LANCZOS)
                page.paste(large, (left, top + _LINE))
            if tile.score is not None:
                passes = accepted(tile.score, threshold)
                verdict, colour = verdict_text(system, passes), _ALARM if passes else _SOFT
                middle = (left + _CELL / 2, top + _CELL + 1.4 * _LINE)
                draw.text(
                    middle, f"{score_text(tile.score, threshold, system.metric)} {verdict}", colour, font, anchor="mm"
                )
    caption, font = for_picture(caption, 15)
    draw.text((_GAP, page.height - _LINE / 2), caption, _SOFT, font, anchor="lm")
    return page


def film_strip(system: System, faces: Sequence[np.ndarray], fmr: float, threshold: float) -> Image.Image:
    """A row for each face: the original, then its reconstructions as P rises, in the paper's eight blocks or so."""
    pemiu = PEMIU(min(system.block_sizes, key=lambda size: abs(size - system.length / 8)), system.length)
    moves = [pemiu.moves[i] for i in np.unique(np.linspace(0, pemiu.blocks - 1, _COLUMNS).round().astype(int))]
    shuffles, rows = [pemiu.changed(moved=moved) for moved in moves], []
    for face, embedding in zip(faces, system.embed(np.stack(faces)), strict=True):
        frames = reconstruct(system, embedding, shuffles, attack="direct", seed=1)
        rows.append([Tile(face, "original"), *(Tile(f.face, f"P = {f.facts['moved']}", f.similarity) for f in frames)])
    settings = f"{system.name}, K = {pemiu.block_size}, seed 1, attacker direct"
    return sheet(rows, f"{settings}, {threshold_text(system, threshold)} at FMR {fmr:.1%}", system, threshold)
