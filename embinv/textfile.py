"""Rows of cells from a text file, as published or as a spreadsheet saves it."""

import csv
from pathlib import Path

from charset_normalizer import from_bytes

from embinv.errors import DataError


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The rows that hold anything, each with its line number. Cells are split at tabs, semicolons or commas."""
    try:
        text = str(from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
        lines = text.splitlines()
        delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (OSError, csv.Error) as error:
        raise DataError(f"Cannot read {path}: {error}. Give the path of a text or CSV file.") from error
    rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith(("#", "sep="))]
    if not rows:
        raise DataError(f"{path} is empty or is not text. From a spreadsheet, save it as CSV.")
    return rows
