"""Example photos: the bundled public-domain portraits, or a teacher's own."""

import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from embinv._util.files import bundled
from embinv._util.progress import note
from embinv.datasets.archive import list_images
from embinv.errors import DataError, PhotoError
from embinv.photo.align import align
from embinv.photo.read import read_photo

MOST = 24
MATED = ("obama", "obama-2009")


@dataclass(frozen=True, eq=False)
class Example:
    title: str
    credit: str
    face: np.ndarray


def load_examples(folder: Path | None = None) -> dict[str, Example]:
    """Aligned examples by name."""
    if folder is None:
        folder = bundled("assets") / "examples"
        listed = json.loads((folder / "examples.json").read_bytes())
        return {
            name: Example(**about, face=align(read_photo(folder / f"{name}.jpg"))) for name, about in listed.items()
        }
    images = list_images(folder)
    if len(images) > MOST:
        raise DataError(f"{folder} holds {len(images)} images, and the page takes {MOST} examples. Remove some.")
    examples: dict[str, Example] = {}
    for name, read in images.items():
        stem = PurePosixPath(name).stem
        try:
            examples[name if stem in examples else stem] = Example(stem, "", align(read_photo(read())))
        except PhotoError as error:
            note(f"Left out the example {name}: {error}")
    if not examples:
        raise DataError(f"No image in {folder} shows a face. Give a folder of portraits.")
    return examples
