"""Photos as a user names them, in files, folders or archives, and their embeddings."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from embinv._util.progress import bar, note
from embinv._util.threads import parallel
from embinv.datasets.archive import Reader, list_images
from embinv.datasets.columns import people_in_names
from embinv.datasets.faces import aligned, people_by_folder
from embinv.errors import DataError, PhotoError
from embinv.photo.read import read_bytes
from embinv.system import System

_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
_BATCH = 64


def holds_many(source: Path) -> bool:
    return source.is_dir() or source.suffix.lower() in _ARCHIVES


def list_photos(sources: Sequence[Path]) -> dict[str, Reader]:
    """Each photo's name and reader. Within a single folder or archive, names are relative to it."""
    photos: dict[str, Reader] = {}
    for source in sources:
        if holds_many(source):
            prefix = f"{source.as_posix()}/" if sources[1:] else ""
            photos |= {prefix + name: read for name, read in list_images(source).items()}
        else:
            photos[source.as_posix()] = partial(read_bytes, source)
    return photos


def people_of(names: Sequence[str]) -> list[str]:
    """Each photo's folder, or else the name in a file name such as Ann_Lee_0001.jpg. Empty if neither tells."""
    folders = [folder or "" for folder in people_by_folder(names).values()]
    return folders if any(folders) else people_in_names(names) or folders


def embed_photos(system: System, sources: Sequence[Path]) -> tuple[list[str], np.ndarray]:
    """The usable photos' names and embeddings. Each bad file is reported, and the rest go on."""

    def attempt(name: str) -> np.ndarray | None:
        try:
            return aligned(photos[name]())
        except (PhotoError, DataError) as error:
            note(f"Left out {name}: {error}")
            return None

    photos, parts = list_photos(sources), []
    names: list[str] = []
    listed = list(photos)
    with bar("Embedding", len(listed)) as shown:
        for batch in (listed[first : first + _BATCH] for first in range(0, len(listed), _BATCH)):
            crops = {name: crop for name, crop in zip(batch, parallel(attempt, batch), strict=True) if crop is not None}
            names += crops
            parts += [system.embed_data_set(np.stack(list(crops.values())))] if crops else []
            shown.update(len(batch))
    if not names:
        raise DataError("None of the photos shows a face that can be read. Check the files.")
    return names, np.concatenate(parts)
