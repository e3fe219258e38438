"""The layout of a text table, from its first rows: any title, any header, and which columns hold numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from embinv._util.textfile import Dialect
from embinv.datasets.columns import is_heading
from embinv.datasets.exports.cells import number
from embinv.datasets.exports.found import FEWEST_NUMBERS
from embinv.datasets.exports.frames import holds_vectors
from embinv.datasets.labels import UNKNOWN
from embinv.errors import DataError

_HEAD = 200  # rows


class NoVectorsError(DataError):
    def __init__(self, cause: str = "it holds no rows of numbers. Give a table with one embedding a row.") -> None:
        super().__init__(cause)


def is_data(cells: list[str]) -> bool:
    """As opposed to a title, or to a header, which may be the 0, 1, 2 ... of a data frame."""
    numbers = [one for one in map(number, cells) if one is not None and not np.isnan(one)]
    if len(numbers) < max(8, len(cells) / 2):
        is_missing_vector = sum(cell.casefold() == "nan" for cell in cells) >= FEWEST_NUMBERS
        return is_missing_vector or any(holds_vectors([cell]) for cell in cells)
    return not (np.diff(numbers) == 1).all()


def _line_of_units(head: list[tuple[int, list[str]]]) -> int:
    """A row just below the header may give each number's unit or type, which is the same for all. 0 if none does."""
    for (_, above), (line, cells) in pairwise(head):
        if is_data(above):
            break
        unit, count = Counter(cells).most_common(1)[0]
        is_missing_vector = unit.casefold() in ("", "nan", "0", "0.0", "null", "\\n")
        if count >= FEWEST_NUMBERS and len(set(above)) > len(cells) / 2 and not is_missing_vector:
            return line
    return 0


@dataclass(frozen=True)
class Layout:
    skipped: int  # lines above the first row
    header: list[str]
    body: list[list[str]]  # the first rows

    @classmethod
    def of(cls, path: Path, dialect: Dialect) -> "Layout":
        head = list(islice(dialect.rows(path), _HEAD))
        units = _line_of_units(head)
        layout = cls._of([(line, cells) for line, cells in head if line != units])
        return replace(layout, skipped=max(layout.skipped, units))

    @classmethod
    def _of(cls, head: list[tuple[int, list[str]]]) -> "Layout":
        if (start := next((at for at, (_, cells) in enumerate(head) if is_data(cells)), None)) is None:
            raise NoVectorsError
        width = len(head[start][1])

        def is_header(cells: list[str]) -> bool:
            words = sum(cell.casefold() not in UNKNOWN for cell in cells)
            return words > width / 2 and (width > 2 or len(cells) == width)

        def is_short_header(cells: list[str]) -> bool:
            """Such as `name,encoding` above a list without quotes."""
            return 1 < len(cells) < 9 and any(map(is_heading, cells))

        above = next((at for at in reversed(range(start)) if is_header(head[at][1])), None)
        if above is None and start and is_short_header(short := head[start - 1][1]):
            return cls(head[start - 1][0], short[:-1], [cells for _, cells in head[start:]])
        if above is None:
            return cls(head[start - 1][0] if start else 0, [], [cells for _, cells in head[start:]])
        header = [head[above][1][0].removeprefix("# "), *head[above][1][1:]]
        if len(header) == width - 1:  # R gives its row names no heading.
            header.insert(0, "")
        return cls(head[above][0], header, [cells for _, cells in head[above + 1 :]])

    @cached_property
    def width(self) -> int:
        return Counter(len(cells) for cells in self.body if is_data(cells)).most_common(1)[0][0]

    def cells(self, place: int) -> list[str]:
        return [row[place] for row in self.body[:50] if place < len(row) and row[place].casefold() not in UNKNOWN]

    def heading(self, place: int) -> str:
        return self.header[place] if place < len(self.header) else ""

    def is_numeric(self, place: int) -> bool:
        cells = self.cells(place)
        return 2 * sum(number(cell) is not None for cell in cells) > len(cells) and not is_heading(self.heading(place))

    def is_aside(self, cells: list[str]) -> bool:
        """An empty row, a header that is repeated, or a comment."""
        given = [cell for cell in cells if cell]
        if not given or given == [*filter(None, self.header)]:
            return True
        return given[0].startswith("#") and not is_data(given)
