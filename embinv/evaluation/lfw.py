"""LFW as users have it: its images, the View 2 pairs, and the labels."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from embinv.align import SIZE
from embinv.archive import list_images
from embinv.errors import DataError, PhotoError
from embinv.faces import Face, aligned, set_aside
from embinv.labels import read_labels
from embinv.progress import note, track
from embinv.textfile import read_rows

FOLDS = 10
_NUMBER = re.compile(r"\d+([.,]0*)?")  # A data frame writes a column with gaps as 1.0, 2.0 ...
LABELS_HINT = (
    "Pass --labels female_names.txt male_names.txt: Afifi and Abdelhamed's gender labels for LFW, "
    "which the LFW site lists among its resources. A CSV with the columns image and gender works too."
)


@dataclass(frozen=True)
class Pair:
    first: str  # an image, such as Ada_Lovelace_0001
    second: str
    fold: int

    @property
    def mated(self) -> bool:
        return person(self.first) == person(self.second)


def person(image: str) -> str:
    return image.rpartition("_")[0]


def read_pairs(path: Path) -> list[Pair]:
    """A pair list in LFW's format: `name 1 2` for a mated pair, and `name 1 other 2` for a non-mated one."""
    found: list[tuple[str, str]] = []
    declared = None
    for line, row in read_rows(path):
        cells = " ".join(row).split()
        numbers = [int(re.split("[.,]", cell)[0]) for cell in cells if _NUMBER.fullmatch(cell)]
        shape = "".join("0" if _NUMBER.fullmatch(cell) else "a" for cell in cells)
        if shape in ("a00", "a0a0"):
            found.append((f"{cells[0]}_{numbers[0]:04}", f"{cells[2 if shape == 'a0a0' else 0]}_{numbers[1]:04}"))
        elif not found and shape in ("0", "00"):
            declared = 2 * int(np.prod(numbers))
        elif found or shape.startswith("a0"):  # Anything else above the first pair is a title or a header.
            raise DataError(f"{path}, line {line} is no pair. Write `name 1 2` or `name 1 other_name 2`.")
    if declared not in (None, len(found)):
        raise DataError(
            f"{path} announces {declared} pairs and holds {len(found)}. Get it again, or mend its first line."
        )
    pairs = [Pair(*images, fold=FOLDS * row // len(found)) for row, images in enumerate(found)]
    if len({pair.mated for pair in pairs}) < 2:
        raise DataError(f"{path} needs both mated and non-mated pairs. Give LFW's pairs.txt.")
    return pairs


def download() -> Path:
    """Fetch the original LFW through scikit-learn, and return the folder that holds `lfw` and `pairs.txt`."""
    from sklearn import datasets

    folder = Path(datasets.get_data_home()) / "lfw_home"
    if not (folder / "lfw").is_dir() or not (folder / "pairs.txt").is_file() or (folder / "lfw.tgz").exists():
        note("Downloading LFW (170 MB) through scikit-learn.")
        try:
            datasets.fetch_lfw_pairs(subset="10_folds", funneled=False, resize=0.1)  # Its arrays are not used.
        except OSError as error:
            raise DataError(f"Could not download LFW ({error}). Give a copy with --lfw and --pairs.") from error
    return folder


def _pairs_beside(source: Path) -> Path:
    for folder in (source, source.parent):
        for name in ("pairs.txt", "lfw-pairs.txt"):
            if (folder / name).is_file():
                return folder / name
    raise DataError(f"There is no pairs.txt in or beside {source}. Give LFW's View 2 pair list with --pairs.")


class Lfw:
    def __init__(self, source: Path | None = None, pairs: Path | None = None, labels: Sequence[Path] = ()) -> None:
        self.labels = read_labels(labels)
        source = source or download() / "lfw"
        self.images = {PurePosixPath(name).stem: read for name, read in list_images(source).items()}
        self.pairs = read_pairs(pairs or _pairs_beside(source))
        if not any(pair.first in self.images for pair in self.pairs):
            raise DataError(f"{source} holds no image of the pair list, such as {self.pairs[0].first}.jpg. Give LFW.")
        self.missing: set[str] = set()
        self.faceless: set[str] = set()

    def crops(self, images: Iterable[str]) -> tuple[list[str], np.ndarray]:
        """The usable images and their crops. The others are added to `missing` or `faceless`."""
        images = list(images)
        self.missing.update(name for name in images if name not in self.images)
        names: list[str] = []
        crops = np.empty((len(images), SIZE, SIZE, 3), np.uint8)
        for name in track([name for name in images if name in self.images], "Aligning faces"):
            try:
                crops[len(names)] = aligned(self.images[name]())
                names.append(name)
            except PhotoError:
                self.faceless.add(name)
        return names, crops[: len(names)]

    def people_of(self, folds: Collection[int]) -> set[str]:
        return {person(image) for pair in self.pairs if pair.fold in folds for image in (pair.first, pair.second)}

    def faces_of(self, folds: Collection[int]) -> list[Face]:
        """Every image of the people in these folds, to fit on."""
        people = self.people_of(folds)
        images = {name: read for name, read in self.images.items() if person(name) in people}
        return set_aside([Face(name, read, person(name), self.labels.of(name)) for name, read in images.items()])
