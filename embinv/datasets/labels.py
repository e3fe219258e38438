"""What a data set says about its images: gender, quality, group, age, and the box of real pixels."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

from embinv._util.textfile import read_rows
from embinv.datasets.names import Names, plain_name
from embinv.errors import DataError

FEMALE = {"female": True, "f": True, "woman": True, "male": False, "m": False, "man": False}
UNKNOWN = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_COLUMNS = {"file": "image", "filename": "image", "sex": "gender", "race": "group"}
_BOX = ("left", "top", "right", "bottom")


@dataclass(frozen=True)
class Label:
    female: bool | None = None
    quality: float | None = None
    group: str | None = None
    box: tuple[int, ...] | None = None
    age: int | None = None  # the lower end of a band such as 50-59


@dataclass
class Labels:
    by_image: dict[str, Label] = field(default_factory=dict)
    contradicted: set[str] = field(default_factory=set)  # listed under both genders, and so given neither

    @cached_property
    def _listed(self) -> tuple[Names, list[Label]]:
        return Names(self.by_image), list(self.by_image.values())

    def of(self, name: str) -> Label:
        names, labels = self._listed
        place = names.find(name)
        return Label() if place is None else labels[place]

    def add(self, name: str, label: Label) -> None:
        image = plain_name(name)
        old = self.by_image.get(image, Label())
        if {old.female, label.female} == {True, False}:
            self.contradicted.add(image)
        given = {f.name: getattr(label, f.name) for f in fields(label) if getattr(label, f.name) is not None}
        self.by_image[image] = replace(old, **(given | ({"female": None} if image in self.contradicted else {})))


def _number(cells: dict[str, str], column: str, where: str) -> float | None:
    text = cells.get(column, "")
    if text.casefold() in UNKNOWN:
        return None
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise DataError(f"{where}: the {column} {text!r} is no number. Write it like 0.62, or leave it empty.")
    return value


def _label(cells: dict[str, str], where: str) -> Label:
    gender = cells.get("gender", "").casefold()
    if gender not in FEMALE and gender not in UNKNOWN:
        raise DataError(f"{where}: the gender {gender!r} is not understood. Write female or male, or leave it empty.")
    box = tuple(int(side) for column in _BOX if (side := _number(cells, column, where)) is not None)
    quality = _number(cells, "quality", where)
    age = int(years[0]) if (years := re.search(r"\d{1,3}", cells.get("age", ""))) else None
    return Label(FEMALE.get(gender), quality, cells.get("group") or None, box if len(box) == 4 else None, age)


def _read(path: Path) -> Iterator[tuple[str, Label]]:
    rows = read_rows(path)
    for start, (_, row) in enumerate(rows):
        header = [_COLUMNS.get(cell.casefold(), cell.casefold()) for cell in row]
        if "image" in header and {"gender", "quality", "group", "left"} & set(header):
            for line, values in rows[start + 1 :]:
                where = f"{path}, line {line}"
                if any(values[len(header) :]):
                    raise DataError(f"{where} has more cells than the header. Put quotes round a decimal comma.")
                cells = dict(zip(header, values, strict=False))
                if values != row and cells.get("image"):
                    yield cells["image"], _label(cells, where)
            return
    gender = re.search("(fe)?male", path.name.casefold())
    if not gender or any(sum(map(bool, row)) > 1 for _, row in rows):
        raise DataError(
            f"{path} has no header with the columns image and gender. Add one, or give lists with one image "
            "a line in files named female_names.txt and male_names.txt."
        )
    yield from ((max(row), Label(female=gender[0] == "female")) for _, row in rows)


def read_labels(paths: Iterable[Path]) -> Labels:
    """Merge CSV tables and lists of names, such as LFW's `female_names.txt` and `male_names.txt`."""
    labels = Labels()
    for path in paths:
        for name, label in _read(path):
            labels.add(name, label)
    return labels
