"""The interface of an attack: what it knows, which protections it suits, and how it gets ready."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, TypeVar, get_args

import numpy as np

from embinv._util.cache import checksum
from embinv._util.discovery import Named
from embinv._util.foreign import guarded, is_foreign
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import ProtectionError, SettingError
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.seeds import check_seed
from embinv.vectors import unit

Level = Literal["template", "several", "database", "pairs", "key", "answers", "scores"]
LEVELS: tuple[Level, ...] = get_args(Level)
ASKING: tuple[Level, ...] = ("answers", "scores")  # These attackers get a `Matcher` in place of templates.
_INCLUDES: dict[Level, Level] = {
    "several": "template",
    "database": "template",
    "pairs": "database",
    "key": "pairs",
    "scores": "answers",
}
Attacker = Callable[[Any], Guess]
T = TypeVar("T")


def included(level: Level) -> list[Level]:
    """The steps whose knowledge this one has too, from the least to itself."""
    return [*included(_INCLUDES[level]), level] if level in _INCLUDES else [level]


@dataclass(frozen=True, eq=False)
class Knowledge:
    """All that an attacker is handed besides the templates. It never holds a victim's embedding."""

    protection: Protection
    length: int  # of an embedding
    prior: Gaussian | None = None
    pairs: tuple[np.ndarray, np.ndarray] | None = None  # other people's embeddings, and their templates
    seed: int | None = None
    budget: float = BUDGET
    others: np.ndarray | None = None  # other people's embeddings
    database: np.ndarray | None = None  # everybody's templates under the one key
    shared: dict[object, Any] = field(default_factory=dict)  # what attackers share, since anybody could work it out

    def limited_to(self, level: Level) -> "Knowledge":
        secrets = {"key": "seed", "pairs": "pairs", "database": "database"}
        withheld: dict[str, Any] = {name: None for step, name in secrets.items() if step not in included(level)}
        return replace(self, **withheld)

    def public(self, name: object, work: Callable[["Knowledge"], T]) -> T:
        """Work that rests on no secret, done once."""
        if name not in self.shared:
            self.shared[name] = work(self.limited_to("template"))
        return self.shared[name]

    def from_database(self, name: str, work: Callable[[np.ndarray], T]) -> T | None:
        """Work that rests on the stolen database alone, done once for any number of pairs."""
        if self.database is None:
            return None
        if (key := (name, checksum(self.database[:2]))) not in self.shared:
            self.shared[key] = work(self.database)
        return self.shared[key]

    def average_face(self, count: int) -> Guess:
        """The guess of an attacker who knows that it has failed."""
        return Guess(np.tile(unit(self.need_prior().mean), (count, 1)), confident=np.zeros(count, bool))

    def giving_up(self) -> Attacker:
        return lambda templates: self.average_face(len(templates))

    def need_prior(self) -> Gaussian:
        if self.prior is None:
            raise SettingError("This attacker needs a prior. Pass prior=system.prior, or others=.")
        return self.prior

    def need_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        if self.pairs is None or not 2 <= len(self.pairs[0]) == len(self.pairs[1]):
            raise SettingError("This attacker needs two or more pairs. Pass pairs=(embeddings, their_templates).")
        return self.pairs

    def need_seed(self) -> int:
        if self.seed is None:
            raise SettingError("This attacker needs the seed. Pass seed=.")
        return check_seed(self.seed)


class Attack(Named):
    """A class with a `name`, what it `knows`, and `prepare`."""

    knows: ClassVar[Level] = "template"
    edition: ClassVar[int] = 1  # Raise it when the attack changes, so that stored results are known to be stale.
    searches: ClassVar[bool] = False  # True if each template costs it a search or hundreds of comparisons
    instant: ClassVar[bool] = False  # True if it needs no preparation, and no time for a template
    blind_to: ClassVar[tuple[str, ...]] = ()  # settings of a protection that cannot change its guess
    slow: ClassVar[bool] = False  # True if it takes seconds to get ready for each key
    is_chance: ClassVar[bool] = False  # True if it uses nothing of the template, so that lists of attackers omit it
    most_seeds: ClassVar[int] = 0  # If it only tries this many, it shows a short seed and no flaw, so audits omit it.

    def suits(self, protection: Protection, length: int) -> bool:
        return True

    def knows_about(self, protection: Protection) -> Level:
        return self.knows

    def prepare(self, knowledge: Knowledge) -> Attacker:
        """Do the work that depends on no victim, and return the function from templates to a guess."""
        raise NotImplementedError("it has no prepare method")

    def ready(self, knowledge: Knowledge) -> Attacker:
        """`prepare`, handed only what this attack knows, and with its answers checked."""
        protection, length = knowledge.protection, knowledge.length
        if not self.applies(protection, length):
            names = ", ".join(one.name for one in suitable(protection, length))
            raise SettingError(f"The {self.name} attacker does not suit {protection.spec}. Choose from {names}.")
        known = knowledge.limited_to(self.knows_about(protection))
        known = copy.deepcopy(replace(known, shared={})) if is_foreign(self) else known  # It may work in place.
        attacker = guarded(self, self.name, "prepare", lambda: self.prepare(known), rows=400)

        def checked(given: Any) -> Guess:
            shape = (len(given), length)

            def run() -> Guess:
                guess = attacker(given.copy() if is_foreign(self) and isinstance(given, np.ndarray) else given)
                if np.shape(guess.embeddings) != shape or not np.isfinite(guess.embeddings).all():
                    raise ProtectionError(f"{self.name} must guess finite numbers of shape {shape}.")
                return guess

            return guarded(self, self.name, "its attack", run, rows=20 * len(given))

        return checked

    def applies(self, protection: Protection, length: int) -> bool:
        return guarded(self, self.name, "suits", lambda: self.suits(protection, length))


def suitable(protection: Protection, length: int) -> list[Attack]:
    """An attack that cannot even say whether it suits is listed too, so that using it names its fault."""

    def suits(attack: Attack) -> bool:
        try:
            return attack.applies(protection, length)
        except ProtectionError:
            return True

    return [one for one in (kind() for kind in Attack.known().values()) if not one.is_chance and suits(one)]
