"""Answers for the examples, computed while the site is built. They work at once, and `ckks` has no others."""

from collections.abc import Iterator
from typing import Any

from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.attacks.matcher import TRIES
from embinv.errors import EmbinvError
from embinv.page.answers import Asking, Embed, Frames, Ladder
from embinv.page.answers.offer import offered
from embinv.pipeline.attackers import ONE_FACE
from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import FIRST_KEY
from embinv.system import System

FIRST_SEED = 1  # of the shuffle, as the page opens


def _frames(system: System, embedding: list[float], block_size: Any) -> dict[str, Any]:
    moves = [*PEMIU(block_size, system.length).moves, None]
    frames = Frames(system=system.name, embedding=embedding, k=block_size, seed=FIRST_SEED, moves=moves).answer()
    return {"random" if moved is None else str(moved): frame for moved, frame in zip(moves, frames, strict=True)}


def _row(system: System, embedding: list[float], protection: Protection) -> dict[str, Any]:
    """As Compare opens. A protection that cannot run in a browser also gets its other pairs and tries."""
    row: dict[str, Any] = {"system": system.name, "embedding": embedding, "spec": protection.spec, "key": FIRST_KEY}
    answers = {f"ladder {USUAL_PAIRS}": Ladder(**row, levels=[*ONE_FACE], pairs=USUAL_PAIRS).answer()}
    if not protection.runs_in_browsers:
        for count in (count for count in PAIR_COUNTS if count != USUAL_PAIRS):
            answers[f"ladder {count}"] = Ladder(**row, levels=[*ONE_FACE], pairs=count).answer()
        for tells in ("answers", "scores"):
            for tries in TRIES[tells]:
                answers[f"asking {tells} {tries}"] = Asking(**row, tells=tells, tries=tries).answer()
    return answers


def answers_for(system: System, face: str) -> Iterator[tuple[str, Any]]:
    """Each file's name and content. `static/ahead.js` finds a question's answer in them."""
    embedding = Embed(system=system.name, face=face).answer()
    yield "embedding", embedding
    for block_size in system.block_sizes:
        yield f"frames-{block_size}", _frames(system, embedding, block_size)
    rows = {}
    for usual, *_ in offered(system):
        try:
            rows[usual.spec] = _row(system, embedding, usual)
        except EmbinvError:  # The browser then meets the fault itself, and names it in the row.
            continue
    yield "rows", rows
