"""Finding the vectors, and the fields that belong to each, in nested lists and dictionaries."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from embinv.datasets.exports.cells import as_vector
from embinv.datasets.exports.found import (
    DEEPEST,
    FEWEST_NUMBERS,
    VECTOR_NAME,
    Columns,
    Finds,
    Found,
    check_size,
    label_text,
    too_deep,
)
from embinv.errors import DataError

_LONGEST_RECORD = 8  # A longer list holds records, and is none itself.
_MANY_KEYS, _FEW_PHOTOS = 4, 16
_SCALAR = str | bytes | int | float | np.generic | None


def _dotted(outer: object, inner: str) -> str:
    return ".".join(filter(None, (str(outer), inner)))


def _is_empty(node: Any) -> bool:
    if isinstance(node, list | dict | str):
        return not node
    return node is None or (isinstance(node, float) and math.isnan(node))


def _joined(parts: Sequence[Found | None]) -> Found:
    """One below the other. A missing one becomes a row of NaN, so that the rows keep their places."""
    given = [part for part in parts if part]
    length, *others = dict.fromkeys(part.matrix.shape[1] for part in given)
    if others:
        raise DataError(f"some vectors have {length} numbers, and others {others[0]}. Keep one model's vectors.")
    gap = Found(np.full((1, length), np.nan, np.float32))
    whole = [part or gap for part in parts]
    check_size(4 * length * (rows := sum(len(part.matrix) for part in whole)), rows)
    columns = {
        heading: [value for part in whole for value in part.columns.get(heading) or [""] * len(part.matrix)]
        for heading in dict.fromkeys(heading for part in given for heading in part.columns)
    }
    left_out = list(dict.fromkeys(name for part in given for name in part.left_out))
    return Found(np.concatenate([part.matrix for part in whole], dtype=np.float32), columns, left_out=left_out)


def _labelled(found: Found, heading: str, label: object) -> Found:
    if heading in found.columns:
        heading += " above"
    column = [label_text(label)] * len(found.matrix)
    return Found(found.matrix, {heading: column} | found.columns, left_out=found.left_out)


def _names_in(finds: Iterable[Finds]) -> list[str]:
    return list(dict.fromkeys(name for own in finds for name in own))


def _is_one_record(items: list[Any], finds: list[Finds]) -> bool:
    """A short list of unlike things, such as (name, vector), is a record whose fields have numbers for names."""
    kinds = {type(item) for item in items if not _is_empty(item)}
    if len(items) > _LONGEST_RECORD or kinds == {dict}:
        return False
    has_other_things = any(not own and not _is_empty(item) for own, item in zip(finds, items, strict=True))
    lengths = {found.matrix.shape[1] for own in finds for found in own.values()}
    return has_other_things or len(lengths) > 1


def _keys_are_labels(fields: dict[Any, Any], bearing: dict[Any, Finds]) -> bool:
    """Whether a dictionary's keys name people or photos, as opposed to a record's fields. `bearing` have vectors."""
    all_found = [found for own in bearing.values() for found in own.values()]
    lengths = {found.matrix.shape[1] for found in all_found}
    if len(lengths) != len(_names_in(bearing.values())):
        return False
    like_fields = sum(bool(VECTOR_NAME.search(str(key))) for key in bearing)
    if len(bearing) >= _MANY_KEYS:
        like_files = any(re.search(r"[/\\.]", str(key)) for key in bearing)
        return like_files or like_fields < len(bearing) / 2
    nothing_else = all(key in bearing or _is_empty(part) for key, part in fields.items())
    return nothing_else and not like_fields and all(len(found.matrix) <= _FEW_PHOTOS for found in all_found)


def _in_order_of(keys: list[str], part: Any) -> Any:
    """A data frame saves a column as a dictionary by the same keys as the vectors'."""
    if not isinstance(part, dict) or not keys:
        return part
    by_text = {str(key): value for key, value in part.items()}
    return [by_text[key] for key in keys] if set(keys) <= by_text.keys() else part


class Walker:
    """`wanted` is the user's choice of array. A file of `size` bytes cannot hold more items, unless it repeats them."""

    def __init__(self, size: int, wanted: str | None = None) -> None:
        self.steps_left, self.wanted = 1000 + 4 * size, wanted

    def _step(self, depth: int, count: int = 1) -> None:
        self.steps_left -= count
        if depth > DEEPEST or self.steps_left < 0:
            raise too_deep()

    def tables(self, node: Any, depth: int = 0) -> Finds:
        """By the field that holds their vectors."""
        self._step(depth)
        if isinstance(node, np.ndarray):
            node = node.squeeze() if node.ndim > 2 or 1 in node.shape else node
            if node.dtype.kind in "fiu" and node.ndim in (2, 3):
                return self._array(node)
            node = node if node.dtype.kind in "fiu" else node.tolist()
        if (vector := as_vector(node)) is not None:
            return {"": Found(vector[None])}
        if isinstance(node, dict):
            return self._dictionary(node, {key: self.tables(part, depth + 1) for key, part in node.items()}, depth)
        return self._list(node, depth) if isinstance(node, list) else {}

    @staticmethod
    def _array(array: np.ndarray) -> Finds:
        if array.ndim == 2:
            return {"": Found(array, in_rows=False)} if max(array.shape) >= FEWEST_NUMBERS and array.size else {}
        people, photos, length = array.shape
        if length < FEWEST_NUMBERS or not array.size:
            return {}
        check_size(0, people * photos)
        return {
            "": Found(array.reshape(-1, length), {"person": [str(row // photos) for row in range(people * photos)]})
        }

    def _list(self, items: list[Any], depth: int) -> Finds:
        finds = [self.tables(item, depth + 1) for item in items]
        if _is_one_record(items, finds):
            return self._record(dict(enumerate(items, 1)), dict(enumerate(finds, 1)), depth)
        joined = {}
        for name in _names_in(finds):
            parts = [own.get(name) for own in finds]
            given = {place: part for place, part in enumerate(parts, 1) if part}
            if all(len(part.matrix) == 1 for part in given.values()):
                joined[name] = _joined(parts)
            elif len(parts) > 1 and not any(part.columns for part in given.values()):  # a bare list for each person
                joined[name] = _joined([_labelled(part, "list", place) for place, part in given.items()])
            else:
                joined[name] = _joined(list(given.values()))
        return joined

    def _dictionary(self, fields: dict[Any, Any], finds: dict[Any, Finds], depth: int) -> Finds:
        bearing = {key: own for key, own in finds.items() if own}
        if self.wanted in bearing or not _keys_are_labels(fields, bearing):
            return self._record(fields, finds, depth)
        return {
            name: _joined([_labelled(own[name], "key", key) for key, own in bearing.items() if name in own])
            for name in _names_in(bearing.values())
        }

    def _record(self, fields: dict[Any, Any], finds: dict[Any, Finds], depth: int) -> Finds:
        """The vectors in a record, each with the other fields as its columns."""
        matrices = [found.matrix for own in finds.values() for found in own.values()]
        sides = {side for matrix in matrices if len(matrix) > 1 for side in matrix.shape}

        def is_labels(own: Finds) -> bool:
            """A list with a number for each row of a matrix beside it is no vector."""
            return not own or ("" in own and len(own[""].matrix) == 1 and own[""].matrix.shape[1] in sides)

        beside = {key: fields[key] for key, own in finds.items() if is_labels(own)}
        vectors = {
            _dotted(key, name): found for key, own in finds.items() if key not in beside for name, found in own.items()
        }
        for found in vectors.values():
            for key, part in beside.items():
                self._attach(found, str(key), part, depth)
        return vectors

    def _attach(self, found: Found, field: str, part: Any, depth: int) -> None:
        """A field has one value for all rows, or one for each. Any other is listed as left out."""
        rows, length = found.matrix.shape
        counts = {1, rows} if found.in_rows else {1, rows, length}
        columns = self.columns(_in_order_of(found.columns.get("key", []), part), field, depth + 1)
        fitting = {heading: values for heading, values in columns.items() if len(values) in counts}
        for heading, values in fitting.items():
            found.columns.setdefault(heading, values * rows if len(values) == 1 else values)
        if not fitting:
            found.left_out.append(field)

    def _fields(self, node: Any, name: str, depth: int) -> Iterator[tuple[str, str]]:
        self._step(depth)
        if isinstance(node, dict):
            for key, part in node.items():
                yield from self._fields(part, _dotted(name, str(key)), depth + 1)
        elif isinstance(node, list) and len(node) == 1:
            yield from self._fields(node[0], name, depth + 1)
        elif isinstance(node, _SCALAR):
            yield name, label_text(node[:1000] if isinstance(node, str | bytes) else node)

    def columns(self, node: Any, name: str, depth: int = 0) -> Columns:
        """Labels: a single value, a list of values or of records, or a dictionary of those."""
        self._step(depth)
        if isinstance(node, np.ndarray):
            node = node.squeeze().tolist() if node.squeeze().ndim < 2 else []
        if isinstance(node, dict):
            parts = (self.columns(part, _dotted(name, str(key)), depth + 1) for key, part in node.items())
            return {heading: values for part in parts for heading, values in part.items()}
        records = [dict(self._fields(item, name, depth + 1)) for item in (node if isinstance(node, list) else [node])]
        headings = dict.fromkeys(heading for record in records for heading in record)
        self._step(depth, len(headings) * len(records) // 8)
        return {heading: [record.get(heading, "") for record in records] for heading in headings}
