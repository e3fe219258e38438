"""Finding an image by its name, which two files seldom write alike: with other folders, slashes, case or suffix."""

import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from embinv.datasets.archive import SUFFIXES

_TELLING = 8  # A longer file name tells an image by itself, even in another folder.


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold())
    return (path.with_suffix("") if path.suffix in (*SUFFIXES, ".npy") else path).parts


def plain_name(name: str) -> str:
    """The same for all spellings of one path."""
    return "/".join(_parts(name))


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self._listed = [_parts(name) for name in names]
        self._ends: dict[tuple[str, ...], list[int]] = {}
        for place, parts in enumerate(self._listed):
            for start in range(len(parts)):
                self._ends.setdefault(parts[start:], []).append(place)

    def find(self, name: str) -> int | None:
        """The place of the name that shares the longest end with this one. If several do equally well, none."""
        parts = _parts(name)
        end = next((parts[start:] for start in range(len(parts)) if parts[start:] in self._ends), None)
        if end is None:
            return None
        places = self._ends[end]
        if len(places) > 1:
            places = [place for place in places if self._listed[place] == end]
        if len(places) != 1:
            return None
        in_other_folders = len(end) == 1 and len(parts) > 1 and len(self._listed[places[0]]) > 1
        if in_other_folders and len(end[0]) <= _TELLING:  # ann/1.jpg is not bob/1.jpg.
            return None
        return places[0]
