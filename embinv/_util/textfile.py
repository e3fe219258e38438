"""Rows of cells from a text file, as published or as a spreadsheet saves it."""

import csv
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from embinv.errors import DataError

_SAMPLE = 1 << 22  # bytes, which decide the encoding and the delimiter


def each_row(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with its line number. Cells are split at tabs, semicolons or commas."""
    try:
        with path.open("rb") as file:
            sample = from_bytes(file.read(_SAMPLE), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        lines = [line for line in str(sample or "").splitlines() if line.strip() and not line.startswith(("#", "sep="))]
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
        # A comma may also be a decimal one, so the others win if they are on nearly as many lines.
        delimiter = next(mark for mark, count in counts.items() if count >= 0.7 * max(counts.values()))
        encoding = sample.encoding if sample and sample.encoding in ("utf_16", "cp1252") else "utf-8-sig"
        with path.open(encoding=encoding, errors="backslashreplace", newline="") as text:
            reader = csv.reader(text if lines else [], delimiter=delimiter, skipinitialspace=True)
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells) and not cells[0].startswith(("#", "sep=")):
                    yield reader.line_num, cells
    except (OSError, csv.Error, UnicodeError) as error:
        raise DataError(f"Cannot read {path}: {error}. Give the path of a text or CSV file.") from error


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    if rows := list(each_row(path)):
        return rows
    raise DataError(f"{path} is empty or is not text. From a spreadsheet, save it as CSV.")


def as_cell(value: object) -> object:
    """A value for a CSV file. A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
