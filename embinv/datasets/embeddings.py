"""A set of embeddings with their people. It may be larger than memory: only the rows that are asked for are copied."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from embinv.datasets.columns import classes_of, gender_column, numbered
from embinv.datasets.exports.found import MOST_ROWS, label_text
from embinv.datasets.exports.numbers import LONGEST, SHORTEST
from embinv.errors import DataError

_NUMBERS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class EmbeddingSet:
    matrix: np.ndarray  # one embedding a row, as it was stored
    people: np.ndarray | None = None  # 0, 1, 2 ..., and -1 for a row with no label
    female: np.ndarray | None = None
    names: list[str] | None = None  # of the rows' images
    name: str = "the embeddings"
    attributes: dict[str, np.ndarray] = field(default_factory=dict)  # each row's class, or -1
    system: str | None = None  # that the file names as its maker
    labels: list[str] | None = None  # the people's names

    def __post_init__(self) -> None:
        if self.matrix.ndim != 2 or self.matrix.dtype.kind not in "fiu":
            raise DataError(f"Expected numbers with one embedding a row, not {self.matrix.dtype} {self.matrix.shape}.")
        if not SHORTEST <= self.length <= LONGEST:
            raise DataError(
                f"{self.name} has embeddings of length {self.length}. Give {SHORTEST} to {LONGEST:,} numbers each."
            )
        if len(self.matrix) > MOST_ROWS:
            raise DataError(f"{self.name} has more than {MOST_ROWS:,} embeddings. Give a sample of its people.")
        for labels in (self.people, self.female, *self.attributes.values()):
            if labels is not None and len(labels) != len(self.matrix):
                raise DataError(f"There are {len(labels):,} labels for {len(self.matrix):,} embeddings. Give one each.")

    @classmethod
    def of(
        cls,
        embeddings: ArrayLike,
        people: ArrayLike | None,
        gender: ArrayLike | None = None,
        attributes: Mapping[str, ArrayLike] | None = None,
    ) -> "EmbeddingSet":
        """From arrays. The number of labels settles whether an embedding is a row or a column."""
        try:
            matrix = np.asanyarray(embeddings)
        except ValueError as error:
            raise DataError("The embeddings differ in length. Give every one the same number of values.") from error
        who = None if people is None else numbered([label_text(one) for one in np.ravel(people).tolist()])
        if who is not None and matrix.ndim == 2 and len(matrix) != len(who) == matrix.shape[1]:
            matrix = matrix.T
        female = None if gender is None else np.ravel(gender)
        if female is not None and female.dtype != bool:
            _, female = gender_column({"gender": [label_text(one) for one in female.tolist()]})
            if female is None:
                raise DataError('Give each gender as "female" or "male", or as True for female.')
        columns = {
            name: [label_text(one) for one in np.ravel(values).tolist()] for name, values in (attributes or {}).items()
        }
        return cls(matrix, who, female, attributes={name: classes_of(name, values) for name, values in columns.items()})

    @property
    def length(self) -> int:
        return self.matrix.shape[1]

    def rows(self, which: np.ndarray) -> np.ndarray:
        return np.array(self.matrix[which], np.float32, order="C")

    def _parts(self) -> Iterator[np.ndarray]:
        step = _NUMBERS_AT_ONCE // self.length
        for start in range(0, max(1, len(self.matrix)), step):
            yield np.ascontiguousarray(self.matrix[start : start + step], np.float32)

    @cached_property
    def _survey(self) -> tuple[dict[str, np.ndarray], str]:
        """Which rows have each fault, and the data's checksum, from one pass."""
        digest, flags, marks = hashlib.sha256(), [], []
        weights = np.random.RandomState(0).randint(2**63, size=self.length, dtype=np.uint64) * 2 + 1
        for part in self._parts():
            digest.update(np.nan_to_num(part).data)
            flags.append([~np.isfinite(part).all(1), (part == part[:, :1]).all(1)])
            marks.append((part + 0).view(np.uint32) @ weights)  # equal for equal rows, and hardly ever for others
        broken, empty = np.concatenate(flags, axis=1) if flags[1:] else flags[0]
        faults: dict[str, Any] = {"NaN or infinity": broken, "only zeros": empty}
        if self.people is not None:
            digest.update(self.people.data)
            faults["no label"] = (self.people < 0) & ~broken & ~empty
        sound = np.flatnonzero(~np.any(list(faults.values()), axis=0))
        copies = np.zeros(len(self.matrix), np.bool_)
        copies[np.delete(sound, np.unique(np.concatenate(marks)[sound], return_index=True)[1])] = True
        return faults | {"an exact copy before them": copies}, digest.hexdigest()

    @cached_property
    def faces(self) -> np.ndarray:
        """The rows that hold a vector. Exports mark a photo with no face by zeros or by NaN."""
        faults = self._survey[0]
        return np.flatnonzero(~(faults["NaN or infinity"] | faults["only zeros"]))

    @cached_property
    def usable(self) -> np.ndarray:
        return np.flatnonzero(~np.any(list(self._survey[0].values()), axis=0))

    def describe(self) -> dict[str, Any]:
        faults, checksum = self._survey
        return {
            "name": self.name,
            "checksum": checksum,
            "embeddings": len(self.usable),
            "length": self.length,
            "people": None if self.people is None else len(np.unique(self.people[self.usable])),
            "left_out": {fault: int(rows.sum()) for fault, rows in faults.items()},
        }
