"""Which column of a file names the people, which the images, and which the gender."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import PurePosixPath

import numpy as np

from embinv.datasets.exports.found import Columns
from embinv.datasets.labels import FEMALE, UNKNOWN
from embinv.errors import DataError

_PERSON = re.compile(
    r"(person|people|subject|identit(y|ie)|label|class|speaker|user|client|target|employee|student|member|customer"
    r"|cluster|subj)s?( ?(u?id|name|no|number)s?)?|y"
)
_VAGUE = re.compile(r"(known |known face |full )?(id|name)s?|key( above)?")
_IMAGE = re.compile(r"(image|img|file|photo|picture|sample|path|frame|source)s?( ?(id|name|path|url|file)s?)?")
_OTHER = re.compile(  # what detectors and databases keep beside a vector
    r"(.* )?([xywh]\d?|left|top|right|bottom|width|height|b?box.*|score|confidence|quality|age|yaw|pitch|roll|index|idx"
    r"|model|backend|detector|version|dim|dims|length|size|count|date|time|timestamp|at|split|status|active|type)"
)
_SPLIT = re.compile(
    r"(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval|gallery|probes?|query|enrol+(ment)?)(\W?set)?", re.I
)
_GENDER = re.compile(r"genders?|sex")
_FILE = re.compile(r".*(\.(jpe?g|png|webp|bmp|tiff?|heic|npy)|[/\\].+)", re.I)
_SUFFIXED, _FRACTION = re.compile(r"\.[A-Za-z]\w{1,3}$"), re.compile(r"-?\d*[.,]\d+(e[-+]?\d+)?")
_NOBODY = "-1"  # as clustering marks a face that it could not place
_NAME = re.compile(r"(known |known face |full )?names?")
_MOST_CLASSES = 20
_NUMBERED = re.compile(r"(.+)[_ -]\d+")


def _named(pattern: re.Pattern[str], heading: str) -> bool:
    return bool(
        pattern.fullmatch(re.sub("[_-]|(?<=[a-z])(?=[A-Z])", " ", heading.rpartition(".")[2]).casefold().strip())
    )


def names_people(heading: str) -> bool:
    return heading != "y" and _named(_PERSON, heading)


def is_heading(cell: str) -> bool:
    return any(_named(pattern, cell) for pattern in (_PERSON, _VAGUE, _IMAGE, _GENDER))


def _repeats(values: Sequence[str]) -> bool:
    given = [value for value in values if value]
    return 1 < len(set(given)) < len(given)


def is_gender(heading: str, values: Sequence[str]) -> bool:
    return _named(_GENDER, heading) or {value.casefold() for value in values} - {""} <= FEMALE.keys()


def _are_files(values: Sequence[str]) -> bool:
    return any(values[:100]) and all(map(_FILE.fullmatch, filter(None, values[:100])))


def folder_of(name: str) -> str:
    """Without the parts that name a split, so that train/ann and val/ann are one person."""
    return "/".join(part for part in PurePosixPath(name.replace("\\", "/")).parts[:-1] if not _SPLIT.fullmatch(part))


def people_in_names(names: Sequence[str]) -> list[str] | None:
    """People from file names: the folders, or else what stands before a number, as in Ann_Lee_0001.jpg."""
    if len(set(names)) < 0.7 * len(names):  # These are group photos, whose names tell nothing of each face.
        return None
    paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
    if _repeats(folders := [*map(folder_of, names)]):
        return folders
    stems = [_NUMBERED.fullmatch(path.stem if _FILE.fullmatch(path.name) else path.name) for path in paths]
    people = [stem[1] for stem in stems if stem]
    return people if len(people) == len(names) and _repeats(people) else None


def image_column(columns: Columns) -> str | None:
    """The heading of the rows' names. A group photo's name stands in several rows."""
    distinct = [heading for heading, values in columns.items() if len(set(values)) == len(values) and values]
    files = (heading for heading, values in columns.items() if _are_files(values) and not _named(_OTHER, heading))
    named = (heading for heading in distinct if _named(_IMAGE, heading))
    words = (heading for heading in distinct if not re.fullmatch(r"[-+\d.,e]*", columns[heading][0]))
    return next(chain(files, named, words), None)


def _is_path(values: list[str]) -> bool:
    return _are_files(values) and bool(_SUFFIXED.search(max(values[:100])))


def _people(values: list[str]) -> list[str] | None:
    if _is_path(values):
        return people_in_names(values)
    return ["" if value == _NOBODY else value for value in values] if _NOBODY in values else values


def person_column(columns: Columns, wanted: str | None, where: object) -> tuple[str | None, list[str] | None]:
    """The heading that names the people, and each row's person."""
    if wanted is not None:
        if wanted not in columns:
            raise DataError(f"{where} has no labels called {wanted!r}. Choose from: {', '.join(columns) or 'none'}.")
        values = columns[wanted]
        return wanted, (_people(values) if _repeats(values) else people_in_names(values)) or values
    has_box = any(heading.casefold().endswith("x") and _named(_OTHER, heading) for heading in columns)
    left = {
        heading: people
        for heading, values in columns.items()
        if not (is_gender(heading, values) or any(map(_FRACTION.fullmatch, values[:100])))
        and (not _named(_OTHER, heading) or (heading == "y" and not has_box))
        and (people := _people(values))
    }
    named = [heading for heading in left if _named(_PERSON, heading)]
    repeating = [heading for heading in left if _repeats(columns[heading]) and not _is_path(columns[heading])]
    repeating = [heading for heading in repeating if not _named(_IMAGE, heading)]
    vague = [heading for heading in repeating if _named(_VAGUE, heading)]
    candidates = [heading for heading in named if _repeats(left[heading])]
    if candidates:  # A `name` beside a `user_id` may be the face's, and the user only its owner.
        candidates += [heading for heading in vague if _named(_NAME, heading)]
    elif repeating:
        names = [heading for heading in left if _named(_NAME, heading) and not _is_path(columns[heading])]
        candidates = list(dict.fromkeys(vague + named + names + repeating))
    else:
        candidates = named
    if len({_partition(left[heading]) for heading in candidates}) > 1:
        raise DataError(
            f"{where} has several lists that could name the people: {', '.join(candidates)}. "
            "Choose one with --label-column."
        )
    if candidates:
        return candidates[0], left[candidates[0]]
    image = image_column(columns)
    return (image, people) if image and (people := people_in_names(columns[image])) else (None, None)


def _partition(values: Sequence[str]) -> bytes:
    """Equal for two columns that group the rows alike, such as names and numbers of the same people."""
    return numbered(values).tobytes()


def numbered(values: Sequence[str]) -> np.ndarray:
    """0, 1, 2 ... in the order of first appearance, and -1 for an empty label."""
    numbers = {"": -1}
    return np.array([numbers.setdefault(value, len(numbers) - 1) for value in values], np.int64)


def gender_column(columns: Columns) -> tuple[str | None, np.ndarray | None]:
    """Its heading, and True for "female". A column with gaps, or with codes of unknown meaning, is not used."""
    for heading, values in columns.items():
        if {value.casefold() for value in values} <= FEMALE.keys():
            return heading, np.array([FEMALE[value.casefold()] for value in values])
    return None, None


def classes_of(heading: str, values: Sequence[str]) -> np.ndarray:
    """An attribute's class for each row, or -1. Numbers with many values, such as ages, are split at their median."""
    given = ["" if value.strip().casefold() in UNKNOWN else value.strip().casefold() for value in values]
    if len(set(given)) > _MOST_CLASSES and all(re.fullmatch(r"(-?\d+([.,]\d+)?)?", value) for value in given):
        numbers = np.array([float(value.replace(",", ".") or "nan") for value in given])
        return np.where(np.isnan(numbers), -1, numbers > np.nanmedian(numbers))
    if not 1 < (classes := numbered(given)).max() + 1 <= _MOST_CLASSES:
        raise DataError(
            f"The attribute {heading} has {classes.max() + 1} values. Give 2 to {_MOST_CLASSES}, or numbers."
        )
    return classes
