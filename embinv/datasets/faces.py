"""A set of faces to fit on, and the fixed part of it that nothing is ever fitted on."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from embinv._util.cache import checksum, code_checksum, remember
from embinv._util.progress import note, track
from embinv.datasets.archive import Reader, list_images
from embinv.datasets.columns import folder_of
from embinv.datasets.labels import Label, read_labels
from embinv.datasets.samples import known_crop
from embinv.engine import parallel
from embinv.errors import DataError, PhotoError, SettingError
from embinv.photo.align import align, choose, crop, faces_in_order
from embinv.photo.detect import detector_name
from embinv.photo.geometry import SIZE
from embinv.photo.read import read_photo

HELD_OUT_PEOPLE = 500
SMALLEST_BOX = 0.4
_BATCH = 128


@dataclass(frozen=True)
class Face:
    name: str
    read: Reader
    person: str | None = None
    label: Label = Label()
    held_out: bool = False

    @property
    def owner(self) -> str:
        """With no identities, each image counts as a person of its own."""
        return self.person or self.name

    @property
    def area(self) -> int:
        """How many of the crop's pixels are real."""
        left, top, right, bottom = self.label.box or (0, 0, SIZE, SIZE)
        return (right - left) * (bottom - top)


def hash_order(names: Iterable[str], draw: str = "") -> list[str]:
    """The distinct names in an order that looks random and never changes. Each `draw` has its own."""
    return sorted(set(names), key=lambda name: hashlib.sha256((draw + name).encode()).digest())


def _held_out(faces: Sequence[Face]) -> set[str]:
    """A tenth of the people, 500 at most, and a tenth of the other images, equally from each group and gender."""
    people = hash_order(face.person for face in faces if face.person)
    owners = set(people[: min(HELD_OUT_PEOPLE, -(-len(people) // 10))])
    strata = defaultdict(list)
    for face in faces:
        if not face.person:
            strata[face.label.group, face.label.female].append(face.name)
    for names in strata.values():
        share = -(-sum(map(len, strata.values())) // (10 * len(strata)))
        owners.update(hash_order(names)[: min(share, len(names) // 2)])
    return owners


def people_by_folder(names: Iterable[str]) -> dict[str, str | None]:
    """Each file's person: its folder, if there are several folders."""
    folders = {name: folder_of(name) for name in names}
    has_people = len(set(folders.values())) > 1
    return {name: folder if has_people and folder else None for name, folder in folders.items()}


def catalogue(sources: Sequence[Path], label_files: Sequence[Path] = ()) -> list[Face]:
    """List the faces in folders or archives. In a source with several folders, each folder is a person.

    Held-out faces are chosen by name, so the same sources and labels always give the same ones.
    """
    labels = read_labels(label_files)
    faces = []
    for source in sources:
        images = list_images(source)
        faces += [
            Face(name, images[name], person, labels.of(name)) for name, person in people_by_folder(images).items()
        ]
    return set_aside(faces)


def set_aside(faces: Sequence[Face]) -> list[Face]:
    """Mark the held-out faces, and leave out crops that are mostly smeared border."""
    held_out = _held_out(faces)
    return [replace(face, held_out=face.owner in held_out) for face in faces if face.area >= SMALLEST_BOX * SIZE**2]


def sample(faces: Sequence[Face], limit: int | None) -> list[Face]:
    """At most `limit` faces, always the same ones. Many people teach more than many photos, so each gives two first."""
    if limit is None:
        return list(faces)
    if limit < 1:
        raise SettingError(f"The number of faces to use must be at least 1, not {limit}.")
    owners = hash_order((face.owner for face in faces), "sample")  # The plain draw would put the held-out people first.
    places = {owner: place for place, owner in enumerate(owners)}
    seen: Counter[str] = Counter()
    turns = []
    for face in faces:
        turns.append((seen[face.owner] // 2, places[face.owner]))
        seen[face.owner] += 1
    return [faces[row] for row in sorted(sorted(range(len(faces)), key=turns.__getitem__)[:limit])]


def _aligned_already(data: bytes, photo: np.ndarray) -> np.ndarray | None:
    return photo if photo.shape[:2] == (SIZE, SIZE) else known_crop(data, photo)


def chosen_face(data: bytes, index: int) -> tuple[np.ndarray, int]:
    """An image file's subject or another of its faces, and how many it shows. One of 112x112 is aligned already."""
    photo = read_photo(data)
    if index == 0 and (whole := _aligned_already(data, photo)) is not None:
        return whole, 1
    faces = faces_in_order(photo)
    return crop(photo, choose(faces, index)), len(faces)


def aligned(data: bytes) -> np.ndarray:
    """The subject. Finding it takes far longer than reading the file, so a long run keeps what it has found."""
    photo = read_photo(data)
    if (whole := _aligned_already(data, photo)) is not None:
        return whole
    return remember((checksum(data), detector_name(), code_checksum("photo", "engine")), lambda: align(photo))


def each_aligned(readers: Sequence[Reader], title: str) -> Iterator[np.ndarray | PhotoError]:
    """Each image's crop, or why it has none, on all threads and with progress."""

    def attempt(read: Reader) -> np.ndarray | PhotoError:
        try:
            return aligned(read())
        except PhotoError as error:
            return error

    batches = (parallel(attempt, readers[first : first + _BATCH]) for first in range(0, len(readers), _BATCH))
    yield from track(chain.from_iterable(batches), title, len(readers))


def load_crops(faces: Sequence[Face], *, at_least: int = 1) -> tuple[list[Face], np.ndarray]:
    """The usable faces and their crops, uint8 (n, 112, 112, 3)."""
    crops = np.empty((len(faces), SIZE, SIZE, 3), np.uint8)
    kept: dict[bytes, Face] = {}
    unusable = []
    for face, found in zip(faces, each_aligned([face.read for face in faces], "Reading faces"), strict=True):
        if isinstance(found, PhotoError):
            unusable.append(face.name)
        else:
            crops[len(kept)] = found
            kept.setdefault(hashlib.sha256(crops[len(kept)].data).digest(), face)
    if unusable:
        note(f"Left out {len(unusable)} images that are unreadable or show no face, such as {unusable[0]}.")
    if copies := len(faces) - len(unusable) - len(kept):
        note(f"Left out {copies} exact copies of other images.")
    if len(kept) < at_least:
        raise DataError(f"Too few faces: {len(kept)} are usable and at least {at_least} are needed. Add more images.")
    return list(kept.values()), crops[: len(kept)]


def person_numbers(faces: Sequence[Face]) -> np.ndarray:
    """Each face's person as 0, 1, 2 ..., or -1 where there is no identity."""
    numbers = {person: number for number, person in enumerate(sorted({f.person for f in faces if f.person}))}
    return np.array([numbers[face.person] if face.person else -1 for face in faces])
