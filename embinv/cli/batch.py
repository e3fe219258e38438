"""`embinv invert` for many faces: a line for each, their pictures, and a short answer."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from embinv._util.files import write_bytes
from embinv._util.outputs import free_path
from embinv._util.progress import note, track
from embinv.auditing.rebuilt import picture_name
from embinv.cli.subjects import Loaded, Subject
from embinv.datasets.samples import padded
from embinv.engine import parallel, threads
from embinv.engine.files import encode
from embinv.errors import DataError, EmbinvError, PhotoError, SettingError
from embinv.reports.scores import threshold_text
from embinv.reports.sheets import Tile, is_our_picture, sheet
from embinv.system import System

MOST_ON_SHEET, _ACROSS = 400, 8
_FOR_A_THREAD = 16  # faces at once


@dataclass(frozen=True, eq=False)
class Inverted:
    face: np.ndarray
    summary: dict[str, Any]
    crop: np.ndarray | None


class Sheet:
    """The first faces in one picture. It is written as soon as it is full."""

    def __init__(self, system: System, path: Path) -> None:
        self.system, self.path = system, path
        self._first: list[tuple[str, Inverted]] = []

    def add(self, subject: Subject, result: Inverted) -> None:
        if len(self._first) < MOST_ON_SHEET:
            self._first.append((subject.name, result))
            if len(self._first) == MOST_ON_SHEET:
                self._write()

    def close(self) -> None:
        if 0 < len(self._first) < MOST_ON_SHEET:
            self._write()

    def _write(self) -> None:
        tiles = []
        for name, one in self._first:
            score = one.summary["similarity"]
            tiles += (
                [Tile(one.face, name, score)]
                if one.crop is None
                else [Tile(one.crop, name), Tile(one.face, "rebuilt", score)]
            )
        summary = self._first[0][1].summary
        judging = "not scored" if summary["accepted"] is None else threshold_text(self.system, summary["threshold"])
        caption = "{system}, attacker {attack}, seed {seed}, ".format(**summary) + judging
        rows = [tiles[first : first + _ACROSS] for first in range(0, len(tiles), _ACROSS)]
        write_bytes(self.path, encode(sheet(rows, caption, self.system, summary["threshold"])))
        note(f"Wrote {self.path}, with {len(self._first)} faces.")


class Folder:
    """A picture for each row, with room around the head for an ordinary detector."""

    def __init__(self, path: Path) -> None:
        self.path, self._count = path, 0

    def add(self, subject: Subject, result: Inverted) -> None:
        target = free_path(self.path / picture_name(subject.number), is_our_picture)
        write_bytes(target, encode(padded(result.face)))
        self._count += 1

    def close(self) -> None:
        note(
            f"Wrote {self._count:,} pictures to {self.path}. To score them with your own model, save its vectors with "
            "the pictures' names, and give that file to --rebuilt."
        )


Invert = Callable[[list[Loaded]], list[Inverted]]


def _load(subject: Subject) -> Loaded | EmbinvError:
    try:
        return subject.load()
    except (PhotoError, SettingError, DataError) as error:
        return error


def _batch(invert: Invert, subjects: list[Subject]) -> list[Inverted | EmbinvError]:
    """Each step is done for all before the next, so that a network's weights stay in the processor's cache."""
    loaded = [_load(subject) for subject in subjects]
    readable = [one for one in loaded if isinstance(one, Loaded)]
    inverted = iter(invert(readable) if readable else [])
    return [next(inverted) if isinstance(one, Loaded) else one for one in loaded]


def _results(subjects: list[Subject], invert: Invert, in_turn: bool) -> Iterator[Inverted | EmbinvError]:
    """The first is done alone, since it loads the models and fits the attacker for all."""
    yield from _batch(invert, subjects[:1])
    at_once = 1 if in_turn else _FOR_A_THREAD * threads()
    for first in range(1, len(subjects), at_once):
        some = subjects[first : first + at_once]
        size = math.ceil(len(some) / threads())
        batches = [some[start : start + size] for start in range(0, len(some), size)]
        for results in parallel(partial(_batch, invert), batches):
            yield from results


def _answer(system: System, verdicts: list[bool | None]) -> str:
    if None in verdicts:
        return (
            f"The faces have no verdict, which does not make them safe. Judge them by eye. {system.cannot_embed or ''}"
        )
    return f"{verdicts.count(True):,} of {len(verdicts):,} are accepted as the person."


def invert_all(
    system: System,
    subjects: list[Subject],
    invert: Invert,
    pictures: Sheet | Folder,
    stdout: TextIO,
    *,
    as_json: bool,
    in_turn: bool,
) -> None:
    """With `in_turn` one face is done at a time, as a user's code may need."""
    verdicts = []
    try:
        results = track(_results(subjects, invert, in_turn), "Inverting", len(subjects))
        for result, subject in zip(results, subjects, strict=True):
            if isinstance(result, EmbinvError):
                note(f"Left out {subject.name}: {result}")
                line = {"error": str(result)}
            else:
                line = result.summary
                verdicts.append(result.summary["accepted"])
                pictures.add(subject, result)
            if as_json:
                print(json.dumps({"name": subject.name} | line), file=stdout, flush=True)
    finally:
        pictures.close()
    if verdicts:
        note(_answer(system, verdicts).strip(), None if as_json else stdout)
    if failed := len(subjects) - len(verdicts):
        raise DataError(f"{failed} of {len(subjects)} could not be read, as said above. The rest are done.")
