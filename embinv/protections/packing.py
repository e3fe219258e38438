"""Templates that are bytes, text, or several parts such as helper data and a hash.

Attackers and measures work on rows of numbers. So such templates are packed into rows, with a number for each byte,
and unpacked again before the scheme's own `compare` sees them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_TEXTS = (bytes, bytearray, str)
_COUNT = 4  # bytes that hold the length of a text whose length varies
_SPARE = 1.25  # Such a text gets this much of the longest that was seen as its room.


def has_parts(templates: Any) -> bool:
    """Whether these are anything but rows of numbers."""
    if isinstance(templates, np.ndarray):
        return templates.dtype.kind in "OSU"
    if isinstance(templates, tuple):
        return len(templates) > 0 and (np.ndim(templates[0]) > 1 or any(map(has_parts, templates)))
    if not isinstance(templates, list) or not templates:
        return False
    first = templates[0]
    if isinstance(first, tuple):
        return any(isinstance(part, (*_TEXTS, np.ndarray, list)) for part in first)
    return isinstance(first, _TEXTS)


def _as_bytes(text: bytes | bytearray | str) -> bytes:
    return text.encode() if isinstance(text, str) else bytes(text)


@dataclass(frozen=True)
class _Text:
    kind: type
    room: int
    varies: bool

    @property
    def width(self) -> int:
        return self.room + _COUNT * self.varies

    def pack(self, values: Sequence[Any]) -> np.ndarray:
        texts = [_as_bytes(value) for value in values]
        if any(len(text) > self.room or (len(text) < self.room and not self.varies) for text in texts):
            raise ValueError("their lengths differ too much. Pad them to one length.")
        if self.varies:
            texts = [len(text).to_bytes(_COUNT, "little") + text.ljust(self.room, b"\0") for text in texts]
        return np.frombuffer(b"".join(texts), np.uint8).reshape(len(texts), self.width)

    def unpack(self, rows: np.ndarray) -> list[Any]:
        texts = [row.tobytes() for row in rows.astype(np.uint8)]
        if self.varies:
            texts = [text[_COUNT : _COUNT + int.from_bytes(text[:_COUNT], "little")] for text in texts]
        return [text.decode(errors="replace") for text in texts] if issubclass(self.kind, str) else texts


@dataclass(frozen=True)
class _Numbers:
    dtype: np.dtype
    shape: tuple[int, ...]
    as_bytes: bool  # Whole numbers may be too long for the floats that they would stand beside.

    @property
    def width(self) -> int:
        return int(np.prod(self.shape)) * (self.dtype.itemsize if self.as_bytes else 1)

    def pack(self, values: Sequence[Any]) -> np.ndarray:
        rows = np.array(values, self.dtype).reshape(len(values), int(np.prod(self.shape)))
        return rows.view(np.uint8) if self.as_bytes else rows

    def unpack(self, rows: np.ndarray) -> np.ndarray:
        numbers = rows.astype(np.uint8, order="C").view(self.dtype) if self.as_bytes else rows.astype(self.dtype)
        return numbers.reshape(len(rows), *self.shape)


def _part(values: Sequence[Any]) -> tuple[_Text | _Numbers, float]:
    """How one part of these templates is packed, and its mean size in bytes."""
    if isinstance(values[0], _TEXTS):
        lengths = [len(_as_bytes(value)) for value in values]
        varies = len(set(lengths)) > 1
        room = round(_SPARE * max(lengths)) + 16 if varies else lengths[0]
        return _Text(type(values[0]), room, varies), float(np.mean(lengths))
    numbers = np.array(list(values))
    if numbers.dtype.kind not in "fiub":
        raise TypeError("a part is neither numbers, bytes nor text. Turn it into bytes.")
    too_long = numbers.dtype.kind in "iu" and np.abs(numbers.astype(float)).max() > 2**50
    return _Numbers(numbers.dtype, numbers.shape[1:], too_long), numbers[0].nbytes


def _columns(templates: Any) -> Sequence[Sequence[Any]]:
    """Each part, for all the rows."""
    if isinstance(templates, tuple):
        return templates
    if isinstance(templates, np.ndarray) and templates.dtype.kind == "S":  # Its items would lose their last zeros.
        return [[row.tobytes() for row in templates.reshape(len(templates), 1)]]
    return [templates] if isinstance(templates[0], _TEXTS) else list(zip(*templates, strict=True))


@dataclass(frozen=True)
class Layout:
    parts: tuple[_Text | _Numbers, ...]
    size: int  # of one template as the scheme returns it, in bytes
    by_part: bool  # The scheme returns a tuple with each part for all rows, and not a list of rows.

    @classmethod
    def of(cls, templates: Any) -> "Layout":
        parts, sizes = zip(*map(_part, _columns(templates)), strict=True)
        return cls(parts, round(sum(sizes)), isinstance(templates, tuple))

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def pack(self, templates: Any) -> np.ndarray:
        return np.hstack([part.pack(values) for part, values in zip(self.parts, _columns(templates), strict=True)])

    def unpack(self, rows: np.ndarray) -> Any:
        pieces = np.split(rows, np.cumsum([part.width for part in self.parts[:-1]], dtype=int), axis=1)
        columns = tuple(part.unpack(piece) for part, piece in zip(self.parts, pieces, strict=True))
        if self.by_part:
            return columns
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
