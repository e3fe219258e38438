"""A vector in one cell: as text, as base64 or hex, or as a database's bytes."""

import ast
import base64
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from embinv.datasets.exports import plain_pickle
from embinv.datasets.exports.found import FEWEST_NUMBERS
from embinv.datasets.labels import UNKNOWN
from embinv.errors import DataError

WRAPPER = re.compile(  # what NumPy, torch and JavaScript print around numbers
    r"\b(?:dtype|device|grad_fn|requires_grad)=[^,)]{1,40}|\bshape=\([\d, ]{1,40}\)"
    r"|(?:Float\d\dArray)?\(\d+\) ?(?=\[)"
    r"|\b(?:np\.|numpy\.|torch\.|dlib\.)?(?:array|tensor|vector|float\d\d)(?=\()"
)
_MARKS = str.maketrans(dict.fromkeys("[](){},;|\"'\r\n", " ") | {"\N{MINUS SIGN}": "-"})
_DECIMAL_COMMA = re.compile(r"[\s\[({\"']*-?\d+,\d+(?:[eE][-+]?\d+)?[; ]")
_BASE64, _HEX = re.compile(r"[\w+/\s-]+=*", re.A), re.compile(r"(?:\\x|0x)?((?:[0-9a-fA-F]{2})+)")


def number(cell: str) -> float | None:
    """A list that was saved without quotes leaves its brackets in the first cell and the last."""
    if re.fullmatch(r"\([\d.,]+\)", cell):  # as a spreadsheet may show a negative number
        cell = f"-{cell[1:]}"
    try:
        return float(WRAPPER.sub("", cell).strip("[](){} \"'").replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan if cell.strip().casefold() in UNKNOWN else None


def _is_plausible(numbers: np.ndarray) -> bool:
    """Bytes that are read as the wrong type give numbers of wildly unlike sizes."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(numbers[numbers != 0].astype(float))
    if len(numbers) < FEWEST_NUMBERS or not len(sizes) or not np.isfinite(sizes).all():
        return False
    return bool(1e-3 < sizes.max() < 1e4 and np.mean(sizes < 1e-5 * sizes.max()) < 0.05)


def from_bytes(data: bytes) -> np.ndarray | None:
    with suppress(DataError, ValueError, TypeError, EOFError):
        if data.startswith(b"\x93NUMPY"):
            return np.load(io.BytesIO(data)).astype(np.float32).ravel()
        if data.startswith(b"\x80") and data.endswith(b"."):
            found = plain_pickle.loads(data)
            if isinstance(found, np.ndarray) or all(isinstance(one, float) for one in found):
                return np.array(found, np.float32).ravel()
        if data.startswith(b"[") and data.endswith(b"]") and data.isascii():
            return from_text(data.decode())
    for kind in map(np.dtype, ("<f4", "<f8", "<f2", ">f4")):
        if len(data) % kind.itemsize == 0 and _is_plausible(numbers := np.frombuffer(data, kind)):
            return numbers.astype(np.float32)
    return None


def _spaced(text: str) -> str:
    return (text.replace(",", ".") if _DECIMAL_COMMA.match(text) and "." not in text else text).translate(_MARKS)


def from_text(text: str) -> np.ndarray | None:
    if "..." in text and re.search(r"\d,?\s+\.\.\.,?\s+-?\d", text):
        raise DataError("its vectors were saved as NumPy prints them, cut short with `...`. Save vector.tolist().")
    if re.match(r"\s*\[\s*\[[-+\d.,e\s]{300,}\]\s*,\s*\[", text):
        raise DataError("a cell holds several vectors. Export one vector a row.")
    if len(text := text.strip()) < 2 * FEWEST_NUMBERS:
        return None
    with suppress(ValueError), np.errstate(over="ignore"):
        may_be_wrapped = "(" in text or "=" in text  # The search for a wrapper takes longer than reading the numbers.
        bare = WRAPPER.sub(" ", text) if may_be_wrapped else text
        numbers = np.array(_spaced(bare).replace("null", "nan").split(), np.float32)
        if len(numbers) >= FEWEST_NUMBERS:
            return numbers
    with suppress(ValueError, SyntaxError):
        if re.fullmatch(r"b'(?:[^'\\]|\\[^\n])*'|b\"(?:[^\"\\]|\\[^\n])*\"", text):
            return from_bytes(ast.literal_eval(text))
        if found := _HEX.fullmatch(text):
            return from_bytes(bytes.fromhex(found[1]))
        if _BASE64.fullmatch(text):
            return from_bytes(base64.b64decode(text + "==", altchars=b"-_"))
    return None


def as_vector(value: Any) -> np.ndarray | None:
    """None for anything that is no vector."""
    if isinstance(value, str):
        return from_text(value)
    if isinstance(value, bytes):
        return from_bytes(value)
    if isinstance(value, dict) and len(value) >= FEWEST_NUMBERS and "0" in value:  # JavaScript's typed arrays
        value = [value.get(str(place), "") for place in range(len(value))]
    if isinstance(value, list) and value and all(isinstance(one, str) for one in value) and "." in "".join(value[:9]):
        with suppress(ValueError):  # Some databases dump numbers as text.
            value = [*map(float, value)]
    if isinstance(value, list) and len(value) >= FEWEST_NUMBERS and {*map(type, value)} <= {float, int, type(None)}:
        with suppress(OverflowError):
            return np.array(value, float) if any(one is not None for one in value) else None
    is_row = isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fiu"
    return value if is_row and len(value) >= FEWEST_NUMBERS else None


def unwrapped(cell: Any) -> Any:
    """A cell may hold its one vector as [[...]]."""
    is_list = isinstance(cell, list) or (isinstance(cell, np.ndarray) and cell.dtype == object)
    return cell[0] if is_list and len(cell) == 1 else cell


def as_vectors(cells: Sequence[Any]) -> Sequence[np.ndarray | None]:
    """Plain lists of numbers are read at one go, which is several times faster."""
    if all(isinstance(cell, str) and len(cell) >= 2 * FEWEST_NUMBERS and "]," not in cell for cell in cells):
        with suppress(ValueError):
            rows = np.loadtxt(map(_spaced, cells), np.float32, comments=None, ndmin=2)
            if len(rows) == len(cells) and rows.shape[1] >= FEWEST_NUMBERS:
                return list(rows)
    return [as_vector(unwrapped(cell)) for cell in cells]


def stacked(vectors: Sequence[np.ndarray | None]) -> np.ndarray:
    """A missing vector becomes a row of NaN, so that the rows keep their labels."""
    length, *others = dict.fromkeys(len(one) for one in vectors if one is not None)
    if others:
        row = next(row for row, one in enumerate(vectors, 1) if one is not None and len(one) != length)
        raise DataError(f"vector {row} has {others[0]} numbers, and the first has {length}. Keep one model's vectors.")
    return np.array([np.full(length, np.nan) if one is None else one for one in vectors], np.float32)
