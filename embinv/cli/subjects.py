"""Who `embinv invert` rebuilds: the faces in photos and the rows in files of embeddings, and whose system that is."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from embinv._util.progress import note
from embinv.cli.options import system_for
from embinv.datasets.archive import Reader
from embinv.datasets.embedding_files import Choices, holds_embeddings, read_embeddings
from embinv.datasets.embeddings import EmbeddingSet
from embinv.datasets.faces import chosen_face
from embinv.datasets.photos import list_photos
from embinv.errors import DataError
from embinv.system import System, registry
from embinv.system.origin import how_to_add, is_stranger, known_lengths
from embinv.system.scale import at_own_scale
from embinv.vectors import unit

Files = dict[Path, EmbeddingSet | DataError]


@dataclass(frozen=True, eq=False)
class Loaded:
    embedding: np.ndarray
    crop: np.ndarray | None = None  # for a photo
    faces: int | None = None  # in that photo
    can_be_scored: bool = True


@dataclass(frozen=True)
class Subject:
    name: str
    number: int  # its row in its file, or its place among the photos
    load: Callable[[], Loaded]


def _from_photo(system: System, read: Reader, face: int) -> Loaded:
    crop, count = chosen_face(read(), face - 1)
    return Loaded(system.embed(crop[None])[0], crop, count)


def _from_row(system: System, row: np.ndarray, can_be_scored: bool) -> Loaded:
    row = np.asarray(row, np.float32)
    if is_stranger(system, row):
        raise DataError(f"It does not look like an embedding of {system.name}, so its face would be a stranger's.")
    return Loaded(unit(row) if system.metric == "cosine" else row, can_be_scored=can_be_scored)


def _refused(error: DataError) -> Loaded:
    raise error


def read_files(sources: Sequence[Path], choices: Choices, named: System | None) -> Files:
    """The files of embeddings. Among several sources, a bad one costs only itself."""
    lengths = {named.length} if named else known_lengths()
    found: Files = {}
    for source in filter(holds_embeddings, sources):
        try:
            found[source] = read_embeddings(source, choices, needs_people=False, lengths=lengths)
        except DataError as error:
            if len(sources) == 1:
                raise
            found[source] = error
    return found


def their_system(files: Iterable[EmbeddingSet | DataError], named: System | None) -> System:
    for data in files:
        if isinstance(data, EmbeddingSet) and not (named := system_for(data, named)):
            raise DataError(
                f"No known system made the embeddings in {data.name}, and another's faces would be strangers'. That "
                f"does not make them safe. {how_to_add(data.length)}"
            )
    return named or registry.load()


def _rows(system: System, source: Path, data: EmbeddingSet) -> Iterator[Subject]:
    if not len(data.faces):
        raise DataError(f"Every row of {source} is empty, or the same number throughout. Check the export.")
    if empty := len(data.matrix) - len(data.faces):
        note(f"Left out {empty:,} row(s) of {source.name} that hold no face: they are empty, or one number throughout.")
    scaled = at_own_scale(system, data.matrix)
    if scaled.remark:
        note(scaled.remark)
    are_files = data.names and re.search(r"\.\w{3,4}$", data.names[0])
    names = data.names if are_files or not data.labels else data.labels
    for row in data.faces.tolist():
        name = (names and names[row]) or f"{source.name}, row {row + 1}"
        yield Subject(name, row, partial(_from_row, system, scaled.matrix[row], scaled.is_usable))


def subjects(system: System, files: Files, photos: Sequence[Path], face: int) -> Iterator[Subject]:
    for source, data in files.items():
        if isinstance(data, DataError):
            yield Subject(source.as_posix(), 0, partial(_refused, data))
        else:
            yield from _rows(system, source, data)
    for number, (name, read) in enumerate(list_photos(photos).items()):
        yield Subject(name, number, partial(_from_photo, system, read, face))
