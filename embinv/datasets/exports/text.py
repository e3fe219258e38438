"""Embeddings in a text table, with or without a title, a header and columns of names."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from embinv._util.progress import note, track
from embinv._util.textfile import Dialect
from embinv.datasets.exports.cells import as_vectors, number, stacked
from embinv.datasets.exports.found import Columns, Finds, Found, check_size, label_text
from embinv.datasets.exports.frames import holds_vectors, runs
from embinv.datasets.exports.layout import Layout, NoVectorsError
from embinv.errors import DataError
from embinv.vectors import cosine

_SUMMARY = re.compile("(grand )?total|sum|mean|average", re.I)
_CHUNK = 5000  # rows
_MOST_WORDS = 6  # in a name


class _Text:
    """A table's file, with what each of its columns holds."""

    def __init__(self, path: Path, dialect: Dialect, layout: Layout) -> None:
        self.path, self.dialect, self.layout = path, dialect, layout
        places = range(layout.width)
        self.headings = [layout.heading(place) for place in places]
        self.in_cells = [place for place in places if holds_vectors(layout.cells(place))]  # a whole vector in each cell
        is_numeric = [place not in self.in_cells and layout.is_numeric(place) for place in places]
        self.runs = runs(self.headings, is_numeric)  # a column for each number of a vector
        self.numbers = [place for run in self.runs.values() for place in run]
        self.texts = sorted(set(places) - set(self.numbers))
        self._searched = False
        if not self.runs and not self.in_cells:
            raise NoVectorsError(
                f"its rows have length {sum(is_numeric)}, which is too short for embeddings. Check the file."
            )

    def name(self, place: int) -> str:
        return self.headings[place] or str(place + 1)

    def _raw_chunks(self) -> Iterator[pd.DataFrame]:
        """They have one more column than the table, which shows a row that is too long."""
        width, numbers = self.layout.width, sorted(self.numbers)
        has_decimal_comma = any("," in cell for place in numbers[:9] for cell in self.layout.cells(place))
        with self.dialect.open(self.path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.ParserWarning)
            for _ in range(self.layout.skipped):
                file.readline()
            yield from pd.read_csv(
                file,
                sep=self.dialect.delimiter or r"\s+",
                header=None,
                index_col=False,
                names=range(width + 1),
                dtype=dict.fromkeys([*self.texts, width], object),
                keep_default_na=False,
                na_values={place: ["", "nan", "NaN"] for place in numbers},
                decimal="," if has_decimal_comma else ".",
                skipinitialspace=True,
                low_memory=False,
                chunksize=_CHUNK,
            )

    def _check_every_line(self) -> None:
        """Name the first line that is no row. That is slow, so it is done only if pandas met something odd."""
        width, last_number = self.layout.width, max(self.numbers, default=0)
        for line, cells in self.dialect.rows(self.path):
            if line <= self.layout.skipped or self.layout.is_aside(cells):
                continue
            if len(cells) <= last_number or any(cells[width:]):
                raise DataError(
                    f"line {line} has {len(cells)} cells, and the others {width}. Mend it, or quote its name."
                )
            for cell in (cells[place] for place in self.numbers):
                if number(cell) is None:
                    raise DataError(f"line {line}: {cell[:40]!r} is no number. Mend it, or leave it empty.")
        self._searched = True

    def _without_asides(self, chunk: pd.DataFrame) -> pd.DataFrame:
        first = chunk[0].astype(str)
        doubtful = first.str.startswith("#") | (first == self.headings[0])
        doubtful |= chunk[self.numbers[-1:]].isna().any(axis=1)
        doubtful |= chunk[self.in_cells].eq("").any(axis=1)
        rows = chunk[doubtful].astype(object).fillna("").astype(str)
        return chunk.drop([at for at, row in rows.iterrows() if self.layout.is_aside(row.str.strip().tolist())])

    def _cleaned(self, chunk: pd.DataFrame) -> pd.DataFrame:
        chunk = self._without_asides(chunk)
        is_short = chunk[self.numbers[-1:]].isna().any(axis=None)
        is_long = chunk[self.layout.width].fillna("").str.strip().any()
        if (is_short or is_long) and not self._searched:
            self._check_every_line()
        for place in self.numbers:
            if chunk[place].dtype.kind not in "fiu":  # pandas knows fewer ways to write a number than we do.
                values = [number(str(cell)) for cell in chunk[place]]
                if None in values:
                    self._check_every_line()
                chunk[place] = np.array(values, float)
        return chunk

    def chunks(self) -> Iterator[pd.DataFrame]:
        count = 0
        try:
            for chunk in map(self._cleaned, track(self._raw_chunks(), "Reading")):
                count += len(chunk)
                check_size(0, count)
                yield chunk
        except pd.errors.ParserError as error:
            self._check_every_line()
            raise DataError("a quote in it is never closed. Mend it.") from error


def _without_totals(table: Found) -> Found:
    """A spreadsheet's last row may add up the others. A person may be called Sum, so its numbers decide."""
    first = next(iter(table.columns.values()), [])
    end = len(first)
    while end > 2 and _SUMMARY.fullmatch(first[end - 1]):
        end -= 1
    if end == len(first):
        return table
    with np.errstate(invalid="ignore"):
        totals = cosine(table.matrix[end:], np.nanmean(table.matrix[:end], 0)) > 0.999
    for row in end + np.flatnonzero(totals):
        note(f"Left out the row {first[row]}, which adds up the others.")
    kept = np.append(np.arange(end), end + np.flatnonzero(~totals))
    columns = {heading: [values[row] for row in kept] for heading, values in table.columns.items()}
    return replace(table, matrix=table.matrix[kept], columns=columns)


def _names_with_spaces(path: Path, dialect: Dialect, layout: Layout) -> Finds:
    """Where spaces divide the cells and occur in names too, each line ends with as many numbers as the shortest."""
    length = min(len(cells) for cells in layout.body) - 1
    rows = [cells for line, cells in dialect.rows(path) if line > layout.skipped]
    vectors = as_vectors([" ".join(cells[-length:]) for cells in rows])
    return {"": Found(stacked(vectors), {"name": [label_text(" ".join(cells[:-length])) for cells in rows]})}


def _has_names_with_spaces(dialect: Dialect, layout: Layout) -> bool:
    longest, shortest = max(layout.body, key=len), min(layout.body, key=len)
    more_words = len(longest) - len(shortest)
    if dialect.delimiter or not 0 < more_words < _MOST_WORDS:
        return False
    return number(shortest[0]) is None and number(longest[more_words]) is None


def _found_in_run(text: _Text, run: list[int], matrix: np.ndarray, columns: Columns) -> Found:
    headings = [text.name(place) for place in run]
    if columns:
        return Found(matrix, dict(columns), headings=headings)
    above = [label_text(text.headings[place]) for place in run]
    has_people_above = len(above) > len(set(above)) > 1
    return Found(matrix, {"header": above} if has_people_above else {}, in_rows=False, headings=headings)


def read_table(path: Path) -> Finds:
    dialect = Dialect.of(path)
    layout = Layout.of(path, dialect)
    if _has_names_with_spaces(dialect, layout):
        return _names_with_spaces(path, dialect, layout)
    text = _Text(path, dialect, layout)
    matrices: dict[str, list[np.ndarray]] = {name: [] for name in text.runs}
    vectors: dict[int, list[np.ndarray | None]] = {place: [] for place in text.in_cells}
    labels: dict[int, list[str]] = {place: [] for place in text.texts if place not in vectors}
    for chunk in text.chunks():
        for name, run in text.runs.items():
            matrices[name].append(chunk[run].to_numpy(np.float32))
        for place in vectors:
            vectors[place] += as_vectors(chunk[place].fillna("").tolist())
        for place in labels:
            labels[place] += map(label_text, chunk[place].fillna("").tolist())
    columns = {text.name(place): values for place, values in labels.items() if any(values)}
    finds = {text.name(place): Found(stacked(cells), dict(columns)) for place, cells in vectors.items()}
    for name, run in text.runs.items():
        finds[name] = _found_in_run(text, run, np.concatenate(matrices[name]), columns)
    return {name: _without_totals(found) for name, found in finds.items()} if columns else finds
