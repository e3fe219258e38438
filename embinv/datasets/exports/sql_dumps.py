"""The tables of a SQL dump that hold vectors, and of the others only what names those vectors' people.

A backup is mostly other things. So the file is read up to three times, and only those rows are ever in memory.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from embinv._util.progress import track
from embinv.datasets.columns import names_people
from embinv.datasets.exports.cells import as_vector
from embinv.datasets.exports.found import FEWEST_NUMBERS, check_size
from embinv.datasets.exports.joins import is_id
from embinv.datasets.exports.sql_statements import Dump, Piece
from embinv.errors import DataError

_LOOKED_AT = (
    200_000  # bytes of each table, in which any form of vector is sought. After that only lists of numbers are.
)
_NUMBERS = re.compile(rb"[\[{(](?:-?\d\.\d+(?:e-?\d+)?, ?){%d}" % (FEWEST_NUMBERS - 1))
_LONGEST_LABEL = 200

Record = dict[str, Any]


def _records(piece: Piece) -> Iterator[Record]:
    names, rows = piece.parse()
    for row in rows:
        if names and len(row) != len(names):
            raise DataError(f"a row of {piece.table} has {len(row)} cells for {len(names)} columns. Dump it again.")
        yield dict(zip(names or map(str, range(1, len(row) + 1)), row, strict=True))


def _pieces(dump: Dump, title: str) -> Iterator[Piece]:
    return iter(track(dump.pieces(), title))


def _survey(dump: Dump) -> tuple[set[str], set[str]]:
    """The tables that hold vectors, and those with a column for a person."""
    with_vectors, with_people = set(), set()
    seen: Counter[str] = Counter()
    for piece in _pieces(dump, "Looking through the dump"):
        if piece.table in with_vectors:
            continue
        if seen[piece.table] < _LOOKED_AT or _NUMBERS.search(piece.text):
            seen[piece.table] += len(piece.text)
            for record in _records(piece):
                if any(map(names_people, record)):
                    with_people.add(piece.table)
                if any(as_vector(cell) is not None for cell in record.values()):
                    with_vectors.add(piece.table)
    return with_vectors, with_people - with_vectors


def _compact(cell: Any) -> Any:
    if (vector := as_vector(cell)) is not None:
        return vector.astype(np.float32)
    return cell[:_LONGEST_LABEL] if isinstance(cell, str | bytes) else cell


def read_dump(path: Path) -> dict[str, pd.DataFrame]:
    dump = Dump(path)
    with_vectors, with_people = _survey(dump)
    tables: dict[str, list[Record]] = defaultdict(list)
    for piece in _pieces(dump, "Reading its vectors") if with_vectors else []:
        if piece.table in with_vectors:
            tables[piece.table] += ({name: _compact(cell) for name, cell in one.items()} for one in _records(piece))
            check_size(0, len(tables[piece.table]))
    ids = {cell for rows in tables.values() for row in rows for name, cell in row.items() if _is_key(name, cell)}
    for piece in _pieces(dump, "Reading their people") if ids and with_people else []:
        for record in _records(piece) if piece.table in with_people else []:
            if any(cell in ids for name, cell in record.items() if _is_key(name, cell)):
                tables[piece.table].append({n: cell for n, cell in record.items() if is_id(n) or names_people(n)})
    return {name: pd.DataFrame(rows, dtype=object) for name, rows in tables.items()}


def _is_key(name: str, cell: Any) -> bool:
    return is_id(name) and isinstance(cell, str | bytes)
