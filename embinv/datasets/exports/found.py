"""What every reader gives, and the limits that all of them keep to."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from embinv.errors import DataError

MOST_BYTES, MOST_ROWS, DEEPEST = 4_000_000_000, 1_000_000, 32
FEWEST_NUMBERS = 32  # A shorter list is a box or a few landmarks.
USUAL_LENGTHS = (64, 128, 192, 256, 384, 512, 768, 1024, 2048, 2622, 4096)
VECTOR_NAME = re.compile(r"emb|encod|descri|feat|vec|repr|templ|^(values?|x|data|arr_\d+)$", re.I)
_MISSING = ("nan", "NaN", "<NA>", "NaT", "\\N", "NULL", "null")
Columns = dict[str, list[str]]


@dataclass
class Found:
    matrix: np.ndarray
    columns: Columns = field(default_factory=dict)
    in_rows: bool = True  # False where the format leaves open whether an embedding is a row or a column
    left_out: list[str] = field(default_factory=list)  # fields that are no column
    headings: list[str] = field(default_factory=list)  # of the matrix's own columns, if they have any


Finds = dict[str, Found]


def _whole(text: str) -> str:
    is_number = re.fullmatch(r"\d{1,15}[.,](0+|\d+e\+\d\d)", text)
    return f"{number:.0f}" if is_number and (number := float(text.replace(",", "."))).is_integer() else text


def label_text(value: Any) -> str:
    """One spelling for a label, so that 7, 7.0 and "7" are one person. A missing one is empty."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = " ".join(unicodedata.normalize("NFKC", text).strip("\0").split())
    return "" if value is None or text in _MISSING else _whole(text)


def check_size(size: int, rows: int = 0) -> None:
    if size > MOST_BYTES or rows > MOST_ROWS:
        raise DataError(
            f"it holds more than {MOST_BYTES // 10**9} GB or {MOST_ROWS:,} embeddings. Give a sample of its people."
        )


def too_deep() -> DataError:
    return DataError(f"it is nested more than {DEEPEST} deep, or refers to itself. Save a plain list of records.")
