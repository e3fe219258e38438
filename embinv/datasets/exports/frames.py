"""Which columns of a data frame are the vector, and which are fields beside it."""

import re
from collections import defaultdict
from collections.abc import Sequence, Sized
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from embinv.datasets.exports.cells import as_vector, as_vectors, stacked, unwrapped
from embinv.datasets.exports.found import FEWEST_NUMBERS, Columns, Finds, Found, label_text
from embinv.datasets.exports.trees import Walker

_INDEXED = re.compile(r"(.*?)[\W_]*(\d+)\W*")  # e17, feat_17 or emb[17]
_SAMPLE = 50  # rows


def runs(headings: Sequence[str], numeric: Sequence[bool]) -> dict[str, list[int]]:
    """The columns that may be a vector's numbers: a family of headings such as e0, e1 ..., or else a long run."""
    families = defaultdict(list)
    for place, heading in enumerate(headings):
        if numeric[place] and (found := _INDEXED.fullmatch(heading)):
            families[found[1]].append((int(found[2]), place))
    named = {
        stem: [place for _, place in sorted(members)]  # Some programs sort headings as text: e1, e10, e100.
        for stem, members in families.items()
        if len(members) == len(dict(members)) >= FEWEST_NUMBERS
    }
    neighbours = (list(run) for holds, run in groupby(range(len(headings)), numeric.__getitem__) if holds)
    return named or {f"{run[0] + 1}-{run[-1] + 1}": run for run in neighbours if len(run) >= FEWEST_NUMBERS}


def holds_vectors(cells: Sequence[Any]) -> bool:
    """Of a column's first cells."""
    long_enough = (cell for cell in cells if isinstance(cell, Sized) and (not isinstance(cell, str) or len(cell) > 8))
    given = list(islice(long_enough, _SAMPLE))
    return 2 * sum(as_vector(unwrapped(cell)) is not None for cell in given) > len(given)


def from_frame(frame: pd.DataFrame, walker: Walker) -> Finds:
    """For formats whose columns have types."""
    headings = [str(heading) for heading in frame.columns]
    wide = runs(headings, [kind.kind in "fiu" for kind in frame.dtypes])
    tables = {name: Found(frame.iloc[:, places].to_numpy(np.float32, na_value=np.nan)) for name, places in wide.items()}
    columns: Columns = {}
    for place in sorted(set(range(len(headings))).difference(*wide.values())):
        heading, column = headings[place], frame.iloc[:, place]
        cells = column.astype(object).where(column.notna(), None).tolist()
        if holds_vectors(cells):
            tables[heading] = Found(stacked(as_vectors(cells)))
        elif any(isinstance(cell, dict | list | np.ndarray) for cell in cells[:_SAMPLE]):
            nested = walker.tables(cells) if any(isinstance(cell, dict) for cell in cells[:_SAMPLE]) else {}
            tables |= {f"{heading}.{name}": table for name, table in nested.items()}
            columns |= walker.columns(cells, heading)
        else:
            columns[heading] = [label_text(cell[:1000] if isinstance(cell, bytes) else cell) for cell in cells]
    for table in tables.values():
        table.columns = (columns if len(table.matrix) == len(frame) else {}) | table.columns
    return tables
