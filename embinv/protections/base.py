"""The interface of a protection. Flags, page controls, tables, plots and colours all come from its declarations."""

import copy
import dataclasses
import functools
import inspect
import itertools
import zlib
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from embinv._util.discovery import Named
from embinv.errors import SettingError
from embinv.vectors import as_rows, cosine

Setting = bool | int | float | str
P = TypeVar("P", bound="Protection")
NO_SETTING = {"setting": False}  # the metadata of a field that holds something else, such as what `fit` has learnt
_SPARE_COLOURS = ("#8c6d31", "#5254a3", "#637939", "#a55194", "#3182bd", "#ad494a")


def _needing_key(method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """A key that was drawn and thrown away would give templates that nothing can ever match."""

    @functools.wraps(method)
    def checked(self: "Protection", embeddings: ArrayLike, *arguments: Any, **options: Any) -> np.ndarray:
        if self.keyed and (arguments[0] if arguments else options.get("seed")) is None:
            raise SettingError(f"{self.title} needs its key. Pass seed=, the same one for templates and probes.")
        return method(self, embeddings, *arguments, **options)

    return checked


class Protection(Named):
    """A frozen dataclass with a `name` and a `protect`. Its fields are its settings."""

    keyed: ClassVar[bool] = False  # True: the seed is a key, one transform for every row. False: each row's own luck.
    key_per_person: ClassVar[bool] = False  # True if a keyed scheme is deployed so that no two people share a key
    needs_labels: ClassVar[bool] = False  # True if `fit` cannot do without gender labels
    choices: ClassVar[dict[str, tuple[Setting, ...]]] = {}  # what the page offers and the evaluation runs
    set_after_fit: ClassVar[tuple[str, ...]] = ()  # settings that may be None, and on which `fit` does not depend
    known_breaks: ClassVar[tuple[str, ...]] = ()  # sentences on published attacks that embinv does not run
    runs_in_browsers: ClassVar[bool] = True  # False if it needs more than NumPy
    title: ClassVar[str] = ""
    citation: ClassVar[str] = ""
    colour: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        cls.title = vars(cls).get("title") or cls.name or cls.__name__
        cls.colour = vars(cls).get("colour") or _SPARE_COLOURS[zlib.crc32(cls.title.encode()) % len(_SPARE_COLOURS)]
        for method in ("protect", "probe"):
            if method in vars(cls):
                setattr(cls, method, _needing_key(vars(cls)[method]))

    def protect(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        """The templates that are stored, one a row. A row is numbers, bytes, or a tuple of such parts."""
        raise NotImplementedError("it has no protect method")

    def probe(self, embeddings: ArrayLike, *, seed: int | None = None) -> np.ndarray:
        """What is compared with a stored template when somebody presents a face."""
        return self.protect(embeddings, seed=seed)

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        """A score for each row. Higher means more alike. A matcher that holds the key also takes `seed`."""
        return cosine(*row_by_row(references, probes))

    def fit(self: P, embeddings: ArrayLike, labels: ArrayLike | None = None) -> P:
        """A copy that has learnt from other people's embeddings. `labels` are their genders, or None if unknown."""
        return self

    def learns(self) -> bool:
        """Whether `fit` needs more of the embeddings than their length."""
        return type(self).fit is not Protection.fit

    def missing(self) -> str | None:
        """Why it cannot run on this machine, as a sentence."""
        return None

    def check_length(self, length: int) -> None:
        """Raise a SettingError if these settings cannot protect embeddings of this length."""

    def remarks(self) -> list[str]:
        """What a reader of its verdicts must know, at these settings."""
        return [self.known_breaks] if isinstance(self.known_breaks, str) else list(self.known_breaks)

    def facts(self, seed: int) -> dict[str, Any]:
        """What this seed does to one embedding, as far as a result should say it."""
        return {}

    @classmethod
    def explanation(cls) -> str:
        """The docstring's second paragraph, which the page shows."""
        paragraphs = inspect.cleandoc(cls.__doc__ or "").split("\n\n")
        return " ".join(paragraphs[1].split()) if len(paragraphs) > 1 else ""

    @classmethod
    def setting_names(cls) -> list[str]:
        fields: Any = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        return [field.name for field in fields if field.metadata.get("setting", True)]

    @property
    def shares_key(self) -> bool:
        """Whether everybody is enrolled under one key. Only then do other people's templates help an attacker."""
        return self.keyed and not self.key_per_person

    @property
    def settings(self) -> dict[str, Setting]:
        values = {name: getattr(self, name) for name in self.setting_names()}
        plain: dict[str, Any] = {
            name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()
        }
        return {name: value for name, value in plain.items() if isinstance(value, Setting)}

    @property
    def spec(self) -> str:
        """The protection as `--protection` and links write it, such as `biohash:bits=256`."""
        written = (f"{name}={str(v).lower() if isinstance(v, bool) else v}" for name, v in self.settings.items())
        return f"{self.name or self.title}:{','.join(written)}".rstrip(":")

    def changed(self: P, **fields: Any) -> P:
        return dataclasses.replace(self, **fields) if fields else copy.copy(self)  # type: ignore[type-var]

    def variants(self: P, length: int) -> list[P]:
        """This protection, and then every other combination of its choices, as far as they suit this length."""
        combinations = (dict(zip(self.choices, row, strict=True)) for row in itertools.product(*self.choices.values()))
        found = {}
        for variant in (self, *(self.changed(**settings) for settings in combinations)):
            try:
                variant.check_length(length)
            except SettingError:
                continue
            found[variant.spec] = variant
        return list(found.values())


def row_by_row(references: ArrayLike, probes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    left, right = as_rows(references), as_rows(probes)
    if left.shape != right.shape:
        raise SettingError(f"Cannot compare {left.shape} with {right.shape} row by row.")
    return left, right


def share_equal(references: ArrayLike, probes: ArrayLike) -> np.ndarray:
    """The comparator of hashes: the share of places at which two templates agree."""
    return np.equal(*row_by_row(references, probes)).mean(1)


def check_range(protection: Protection, **ranges: tuple[float, float]) -> None:
    """Each named setting must lie in its range, and be whole if the range's ends are."""
    for name, (low, high) in ranges.items():
        value, whole = getattr(protection, name), isinstance(low, int)
        if (
            isinstance(value, bool)
            or not isinstance(value, Integral if whole else Real)
            or not low <= float(value) <= high
        ):
            kind = "whole number" if whole else "number"
            raise SettingError(f"The {name} of {protection.name} is a {kind} from {low} to {high}, not {value!r}.")
