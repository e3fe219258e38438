"""From a matrix as it was stored to embeddings in rows: its layout, fields at its edges, and its zero point."""

import re
from collections.abc import Collection

import numpy as np

from embinv._util.progress import note
from embinv.datasets.exports.found import USUAL_LENGTHS, Found, label_text
from embinv.errors import DataError

SHORTEST, LONGEST = 64, 4096
_EDGE, _SAMPLE = 24, 500  # columns: a box, five landmarks, a score and some labels; and rows


def _sample(matrix: np.ndarray) -> np.ndarray:
    some = np.asarray(matrix[:: -(-len(matrix) // _SAMPLE), : 2 * LONGEST], float)
    return some[np.isfinite(some).all(1)]


def _unlike(columns: np.ndarray, inner: np.ndarray) -> int:
    """How many of the first columns are unlike the inner ones: whole among fractions, far larger, or far steadier."""
    whole = ~(columns % 1).any(0) & columns.any(0) & bool((inner % 1).any(0).all())
    large = np.abs(columns).mean(0) > 6 * np.sqrt(np.mean(inner**2))
    steady = (len(inner) >= 10) & (4 * columns.std(0) < np.median(inner.std(0))) & columns.any(0)
    return int(np.argmin(np.append(whole | large | steady, False)))


def _edges(matrix: np.ndarray) -> tuple[int, int]:
    """How many columns at each end are fields. Unless the length is just above a usual one, only whole numbers are."""
    length, some = matrix.shape[1], _sample(matrix)
    if length in USUAL_LENGTHS or not SHORTEST < length <= LONGEST + _EDGE or not len(some):
        return 0, 0
    inner = some[:, _EDGE:-_EDGE]
    ends = some[:, :_EDGE], some[:, : -_EDGE - 1 : -1]
    if not any(0 < length - usual <= _EDGE for usual in USUAL_LENGTHS):
        ends = tuple(end[:, : np.argmax(np.append((end % 1).any(0), True))] for end in ends)  # type: ignore[assignment]
    return _unlike(ends[0], inner), _unlike(ends[1], inner)


def in_columns(matrix: np.ndarray, counts: set[int], lengths: Collection[int], name: object) -> bool:
    """`counts` are the numbers of labels, and `lengths` those of the systems that may have made the embeddings."""
    rows, columns = matrix.shape
    some = np.nan_to_num(np.asarray(matrix[:LONGEST, :LONGEST], np.float32))
    at_unit_length = [np.allclose(np.median(np.linalg.norm(some, axis=axis)), 1, atol=0.005) for axis in (1, 0)]
    for as_rows, as_columns in (
        (rows in counts, columns in counts),
        (SHORTEST <= columns <= LONGEST + _EDGE, SHORTEST <= rows <= LONGEST + _EDGE),
        (columns in lengths, rows in lengths),
        (any(_edges(matrix)), any(_edges(matrix.T))),
        (columns in USUAL_LENGTHS, rows in USUAL_LENGTHS),
        at_unit_length,
        (rows > columns or not SHORTEST <= rows <= LONGEST, False),
    ):
        if as_rows != as_columns:
            return bool(as_columns)
    raise DataError(
        f"{name} may hold {rows} embeddings of length {columns}, one a row, or {columns} of length {rows}, one a "
        "column. Choose with --layout rows or --layout columns."
    )


def without_edges(table: Found, wanted: str | None, name: object) -> Found:
    """Labels, boxes and scores that stand beside the vector with no heading become columns. `wanted` is as 2-129."""
    matrix, length = table.matrix, table.matrix.shape[1]
    if wanted is None:
        first, last = _edges(matrix)
        left, nearest = length - first - last, max(usual for usual in (0, *USUAL_LENGTHS) if usual <= length)
        if left not in USUAL_LENGTHS and (first or last) and length - nearest <= _EDGE:
            raise DataError(
                f"{name} has {length} numbers in a row, and some at the ends are unlike the rest. Say which are the "
                f"embedding, counting from 1, as in --numbers {first + 1}-{length - last} or --numbers 1-{nearest}."
            )
    elif (found := re.fullmatch(r"(\d+) ?[-:] ?(\d+)", wanted)) and 0 < int(found[1]) < int(found[2]) <= length:
        first, last = int(found[1]) - 1, length - int(found[2])
    else:
        raise DataError(f"--numbers takes a range within 1-{length}, not {wanted!r}.")
    headings = table.headings if len(table.headings) == length else [str(place + 1) for place in range(length)]
    places = (*range(first), *range(length - last, length))
    edges = {headings[place]: [*map(label_text, matrix[:, place].tolist())] for place in places}
    return Found(matrix[:, first : length - last], table.columns | edges, True, table.left_out)


def around_zero(matrix: np.ndarray, zero_point: float | None, name: object) -> np.ndarray:
    """A quantised model gives bytes from 0 to 255, of which one stands for zero."""
    some = _sample(matrix)
    are_bytes = len(some) and not (some % 1).any() and some.min() >= 0 and 15 < some.max() <= 255
    if zero_point is None and are_bytes and np.mean(some == 0) < 0.1:
        if abs(some.mean() - 128) > 3 + 3 * some.std() / some.shape[1] ** 0.5 / min(len(some), 9) ** 0.5:
            raise DataError(
                f"{name} holds bytes around {some.mean():.0f}, as a quantised model gives them. Name its zero with "
                f"--zero-point {some.mean():.0f}, or take them as they are with --zero-point 0."
            )
        note(f"Read {name} as quantised numbers, with 128 for zero. --zero-point names another.")
        zero_point = 128
    return np.subtract(matrix, zero_point, dtype=np.float32) if zero_point else matrix
