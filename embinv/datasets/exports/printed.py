"""A table as psql or the mysql client prints it, with bars between its cells."""

import re
from collections.abc import Iterable

import pandas as pd

from embinv.errors import DataError

_RULE = re.compile(r"^[-+]{8,}\s*$", re.M)
_COUNT = re.compile(r"\((\d+) rows?\)|(\d+) rows? in set.*")


def is_printed(start: str) -> bool:
    """A rule of dashes is among its first lines, and a heading above it or in the box that it opens."""
    lines = [line for line in start.splitlines() if line.strip()][:4]
    rules = [place for place, line in enumerate(lines) if _RULE.match(line)]
    return bool(rules) and ("+" in lines[rules[0]] or (rules[0] == 1 and lines[0].startswith(" ")))


def _cells(line: str) -> list[str]:
    inner = line.strip()[1:-1] if line.startswith("|") else line
    return [cell.strip() for cell in inner.split("|")]


def read_printed(lines: Iterable[str]) -> pd.DataFrame:
    """The client's own count of the rows shows whether any is missing."""
    rows: list[list[str]] = []
    stated = None
    for line in filter(str.strip, lines):
        if count := _COUNT.fullmatch(line.strip()):
            stated = int(count[1] or count[2])
            break
        if not _RULE.match(line) and (rows or "|" in line or line.startswith(" ")):
            rows.append(_cells(line))
    header, *body = rows
    if any(len(row) != len(header) for row in body) or stated not in (None, len(body)):
        raise DataError("its printed rows are wrapped or cut, or a cell holds a bar. Export the table as CSV.")
    return pd.DataFrame(body, columns=header, dtype=object)
