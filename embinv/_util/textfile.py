"""Rows of cells from a text file, as published or as a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from embinv.errors import DataError

_SAMPLE = 1 << 22  # bytes, which decide the encoding and the delimiter
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The first that fits counts. Nearly any bytes fit the last.
_ANY_MESS = 100.0  # A few names among many numbers say little about which reading looks more like a language.
_COMMENT = re.compile(r"#(\s|#|$)|sep=")  # Somebody may be called #12.
csv.field_size_limit(_SAMPLE)


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str | None  # a tab, a semicolon or a comma. With none of them, spaces divide the cells.

    @classmethod
    def of(cls, path: Path) -> "Dialect":
        with path.open("rb") as file:
            readings = from_bytes(file.read(_SAMPLE), cp_isolation=_ENCODINGS, threshold=_ANY_MESS)
        sample = min(readings, key=lambda one: _ENCODINGS.index(one.encoding), default=None)
        text = re.sub(r'(?<![^\n\t;, ])"[^"]*"', "_", str(sample or ""))  # A quoted cell may hold any mark.
        lines = [line for line in text.splitlines() if line.strip() and not _COMMENT.match(line)]
        counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
        # A comma may also be a decimal one, so the others win if they are on nearly as many lines.
        delimiter = next(mark for mark, count in counts.items() if count >= 0.7 * max(counts.values()))
        if delimiter == ";" and re.match(r"[^;]*,\W?-?\d+\.\d+[^,;]*;", lines[-1]):  # a list within a cell
            delimiter = ","
        if delimiter == ";" and ";" not in lines[0] and 0 < lines[0].count(",") == lines[-1].count(","):  # in the names
            delimiter = ","
        encoding = sample.encoding if sample and sample.encoding in ("utf_16", "cp1252") else "utf-8-sig"
        return cls(encoding, delimiter if counts[delimiter] > len(lines) // 10 else None)

    def open(self, path: Path) -> TextIO:
        return path.open(encoding=self.encoding, errors="backslashreplace", newline="")

    def rows(self, path: Path) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold anything, each with the number of its last line."""
        with self.open(path) as text:
            reader = csv.reader(text, delimiter=self.delimiter or " ", skipinitialspace=True)
            for row in reader:
                if any(cells := [cell.strip() for cell in row if self.delimiter or cell]):
                    yield reader.line_num, cells


def each_row(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Without comments. Cells are split at tabs, semicolons or commas."""
    try:
        dialect = Dialect.of(path)
        rows = replace(dialect, delimiter=dialect.delimiter or "\t").rows(path)
        for line, cells in dropwhile(lambda row: re.match(r"#\D", row[1][0]), rows):
            if not _COMMENT.match(cells[0]):
                yield line, cells
    except (OSError, csv.Error, UnicodeError) as error:
        raise DataError(f"Cannot read {path}: {error}. Give the path of a text or CSV file.") from error


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    if rows := list(each_row(path)):
        return rows
    raise DataError(f"{path} is empty or is not text. From a spreadsheet, save it as CSV.")


def as_cell(value: object) -> object:
    """A value for a CSV file. A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
