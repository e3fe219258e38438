"""A user's own list of the comparisons to make among their embeddings."""

from pathlib import Path

import numpy as np

from embinv._util.textfile import read_rows
from embinv.datasets.embeddings import EmbeddingSet
from embinv.datasets.lfw import read_pair_list
from embinv.datasets.names import Names
from embinv.errors import DataError


def _by_number(path: Path, lines: list[tuple[int, list[str]]], count: int) -> np.ndarray:
    rows = np.array([[int(cell) for cell in cells[:2]] for _, cells in lines])
    from_zero, from_one = rows.max() < count, rows.min() > 0 and rows.max() <= count
    if from_zero == from_one:
        cause = "could count from 0 or from 1" if from_zero else f"do not fit {count:,} embeddings"
        raise DataError(f"The row numbers in {path} {cause}. Count from 0, and include row 0 once, or give names.")
    return rows - from_one


def read_comparisons(path: Path, data: EmbeddingSet) -> np.ndarray:
    """Two rows of the data for each line: two image names, two row numbers, or a line of LFW's pair list."""
    lines = [(line, cells if len(cells) > 1 else cells[0].split()) for line, cells in read_rows(path)]
    lines = [(line, [cell for cell in cells if cell]) for line, cells in lines]
    row_of, (_, last) = Names(data.names or []).find, lines[-1]

    def is_numbered(cells: list[str]) -> bool:
        return len(cells) > 1 and cells[0].isdecimal() and cells[1].isdecimal()

    def is_named(cells: list[str]) -> bool:
        return len(cells) > 1 and row_of(cells[0]) is not None

    if len(last) > 2 and last[1].isdecimal() and not last[0].isdecimal() and not is_named(last):
        lines = [(number, [one.first, one.second]) for number, one in enumerate(read_pair_list(path), 1)]
    numbered = is_numbered(last) and not is_named(last)
    start = next((at for at, (_, cells) in enumerate(lines[:5]) if (is_numbered if numbered else is_named)(cells)), 0)
    for line, cells in lines[start:]:  # What stands above is a title or a header.
        if not (is_numbered(cells) if numbered else is_named(cells) and row_of(cells[1]) is not None):
            raise DataError(
                f"{path}, line {line}: {' and '.join(cells[:2])} are not two of the embeddings. "
                "Give their image names or row numbers."
            )
    if numbered:
        return _by_number(path, lines[start:], len(data.matrix))
    return np.array([[row_of(name) for name in cells[:2]] for _, cells in lines[start:]])
