"""Embeddings or labels in a text file, with or without a title, a header and columns of names."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from embinv._util.textfile import each_row
from embinv.datasets.columns import is_heading
from embinv.datasets.containers import Contents, label_text
from embinv.datasets.labels import UNKNOWN
from embinv.errors import DataError

_SUMMARY = re.compile("(grand )?total|sum|mean|average", re.I)  # a row that a spreadsheet has added
_HEAD = 50  # rows, from which the layout is read
_EDGE = 6  # Columns of labels stand within this many of either end.
_FILE_THEN_LABEL = re.compile(r"(\S+\.\w{3,4})\s+(\S.*)")


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan if cell.casefold() in UNKNOWN else None


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Cells, split at spaces too where a line has no other mark."""
    for line, cells in each_row(path):
        yield line, cells[0].split() if len(cells) == 1 else cells


def _is_header(cells: list[str]) -> bool:
    """Mostly words, or the numbers 0, 1, 2 ... that a data frame writes."""
    numbers = [n for n in map(_number, cells) if n is not None and not np.isnan(n)]
    return len(numbers) < len(cells) / 2 or bool((np.diff(numbers) == 1).all())


def _is_gap(cells: list[str]) -> bool:
    return sum(cell.casefold() in UNKNOWN for cell in cells) > len(cells) / 2


def _label_places(body: list[list[str]], header: list[str], width: int) -> list[int]:
    """Columns at either end that hold words, or whole numbers beside fractions."""

    def values(place: int) -> list[float | None]:
        return [_number(row[place]) for row in body if place < len(row) and row[place].casefold() not in UNKNOWN]

    fractions = any(value is not None and value % 1 for value in values(width // 2))

    def holds_labels(place: int) -> bool:
        found = values(place)
        if place < len(header) and (is_heading(header[place]) or not header[place]):
            return True
        whole = fractions and any(found) and all(value is None or value % 1 == 0 for value in found)
        return not found or found.count(None) > len(found) / 2 or whole

    places: list[int] = []
    for end in (range(min(_EDGE, width)), range(width - 1, max(width - _EDGE, 0), -1)):
        places += end[: max((i + 1 for i, place in enumerate(end) if holds_labels(place)), default=0)]
    return sorted(set(places))


def read_matrix(path: Path) -> Contents:
    rows = _rows(path)
    head = list(islice(rows, _HEAD))
    full = [i for i, (_, row) in enumerate(head) if len(row) > _EDGE and not _is_gap(row)]
    start = next((i for i in full if not _is_header(head[i][1])), None)
    if start is None:
        raise DataError(f"{path} holds no rows of numbers. Give a table with one embedding a row.")
    width = Counter(len(row) for _, row in head[start:]).most_common(1)[0][0]
    above = max((i for i in full if i < start and len(head[i][1]) > width / 2), default=None)
    header = [] if above is None else head[above][1]
    # Rows with gaps are data too, and a title is not.
    start = (
        min([start, *(i for i in range(start) if "nan" in map(str.casefold, head[i][1]))])
        if above is None
        else above + 1
    )
    header = [""] * (len(header) == width - 1) + header  # R gives its row names no heading.
    places = _label_places([row for _, row in head[start:] if not _is_gap(row)], header, width)
    inner = [place for place in range(width) if place not in places]
    if not inner:
        raise DataError(f"{path} holds no rows of numbers. Give a table with one embedding a row.")
    first, last = inner[0], inner[-1] + 1
    numbers, labels = array("f"), []
    for line, cells in chain(head[start:], rows):
        if cells == header or _SUMMARY.fullmatch(cells[0]):
            continue
        if len(cells) < last or any(cells[width:]):
            raise DataError(f"{path}, line {line} has {len(cells)} cells, and the others {width}. Mend or remove it.")
        try:
            values = list(map(float, cells[first:last]))
        except ValueError:
            read = list(map(_number, cells[first:last]))
            if None in read:
                bad = cells[first + read.index(None)]
                raise DataError(f"{path}, line {line}: {bad!r} is no number. Mend it, or leave it empty.") from None
            values = read  # type: ignore[assignment]
        numbers.extend(values)
        labels.append([label_text(cells[place]) if place < len(cells) else "" for place in places])
    contents = Contents({path.stem: np.frombuffer(numbers, np.float32).reshape(len(labels), -1)})
    for place, column in zip(places, zip(*labels, strict=True), strict=True):
        if any(column):
            contents.columns[(header[place] if place < len(header) else "") or str(place + 1)] = list(column)
    if header and not contents.columns and len(set(header[first:last])) < last - first:  # a person above each column
        contents.columns["header"] = [label_text(cell) for cell in header[first:last]]
    return contents


def read_columns(path: Path, counts: tuple[int, ...]) -> Contents:
    """A list or table of labels. `counts` are the numbers of labels that would fit the embeddings."""
    rows = [cells for _, cells in each_row(path)]
    if len(rows) == 1:
        rows = [[cell] for cell in (rows[0] if rows[0][1:] else rows[0][0].split())]
    if rows and all(len(row) == 1 and _FILE_THEN_LABEL.fullmatch(row[0]) for row in rows):
        rows = [row[0].split(maxsplit=1) for row in rows]
    start = next((i for i, row in enumerate(rows[:10]) if any(map(is_heading, row))), None)
    if start is None and len(rows) - 1 in counts and len(rows) not in counts and _unlike_the_rest(rows):
        start = 0
    header = [] if start is None else rows[start]
    body = [row for row in rows[0 if start is None else start + 1 :] if row != header]
    contents = Contents()
    for place in range(max(map(len, body), default=0)):
        column = [label_text(row[place]) if place < len(row) else "" for row in body]
        if any(column):
            contents.columns[(header[place] if place < len(header) else "") or str(place + 1)] = column
    return contents


def _unlike_the_rest(rows: list[list[str]]) -> bool:
    """Whether the first row is a heading that we do not know: it is a word above numbers, or a data frame's 0."""
    first, rest = rows[0][-1], [row[-1] for row in rows[1:]]
    numeric = [_number(cell) is not None for cell in rest]
    return all(numeric) if _number(first) is None else first == "0" and not any(numeric)
