"""A text file of labels, in the embeddings' order or with their images' names."""

import re
from pathlib import Path

from embinv._util.textfile import each_row
from embinv.datasets.columns import is_heading
from embinv.datasets.exports.cells import number
from embinv.datasets.exports.found import Columns, label_text
from embinv.datasets.labels import FEMALE

_FILE_THEN_LABEL = re.compile(r"(\S+\.\w{3,4})\s+(\S.*)")


def read_columns(path: Path, counts: tuple[int, ...]) -> Columns:
    """A list or table of labels. `counts` are the numbers of labels that would fit the embeddings."""
    rows = [cells for _, cells in each_row(path)]
    if len(rows) == 1:
        rows = [[cell] for cell in (rows[0] if rows[0][1:] else rows[0][0].split())]
    if rows and all(len(row) == 1 for row in rows):
        rows = _split_at_spaces([row[0] for row in rows])
    start = next((i for i, row in enumerate(rows[:10]) if any(map(is_heading, row))), None)
    if start is None and len(rows) - 1 in counts and len(rows) not in counts and _unlike_the_rest(rows):
        start = 0
    header = [] if start is None else rows[start]
    body = [row for row in rows[0 if start is None else start + 1 :] if row != header]
    columns = {}
    for place in range(max(map(len, body), default=0)):
        column = [label_text(row[place]) if place < len(row) else "" for row in body]
        if any(column):
            columns[(header[place] if place < len(header) else "") or str(place + 1)] = column
    return columns


def _split_at_spaces(lines: list[str]) -> list[list[str]]:
    """A name may hold spaces, so only files, numbers and genders are taken for cells of their own."""
    if all(all(word.isdecimal() or word.casefold() in FEMALE for word in line.split()[1:]) for line in lines[1:]) and (
        _FILE_THEN_LABEL.fullmatch(lines[-1]) or lines[-1].split()[0].isdecimal()
    ):
        return [line.split() for line in lines]
    return [line.split(maxsplit=1) if all(map(_FILE_THEN_LABEL.fullmatch, lines[-9:])) else [line] for line in lines]


def _unlike_the_rest(rows: list[list[str]]) -> bool:
    """Whether the first row is a heading that we do not know: it is a word above numbers, or a data frame's 0."""
    first, rest = rows[0][-1], [row[-1] for row in rows[1:]]
    numeric = [number(cell) is not None for cell in rest]
    return all(numeric) if number(first) is None else first == "0" and not any(numeric)
