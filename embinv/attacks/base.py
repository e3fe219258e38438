"""The interface of an attack: what it knows, which protections it suits, and how it gets ready."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np

from embinv._util.discovery import Named
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import ProtectionError, SettingError
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.checks import blaming
from embinv.protections.seeds import check_seed
from embinv.vectors import as_rows

Level = Literal["template", "pairs", "key"]
LEVELS: tuple[Level, ...] = ("template", "pairs", "key")  # Each knows all that those before it know.
Attacker = Callable[[np.ndarray], Guess]


@dataclass(frozen=True, eq=False)
class Knowledge:
    """All that an attacker is handed besides the templates. It never holds a victim's embedding."""

    protection: Protection
    length: int  # of an embedding
    prior: Gaussian | None = None
    pairs: tuple[np.ndarray, np.ndarray] | None = None  # other people's embeddings, and their templates
    seed: int | None = None
    moved: int | None = None  # PE-MIU's P, which with the seed gives the orders
    budget: float = BUDGET
    repeatable: bool = False

    def limited_to(self, level: Level) -> "Knowledge":
        if level == "key":
            return self
        return replace(self, seed=None, moved=None, pairs=self.pairs if level == "pairs" else None)

    def need_prior(self) -> Gaussian:
        if self.prior is None:
            raise SettingError("This attacker needs a prior. Pass prior=system.prior.")
        return self.prior

    def need_seed(self) -> int:
        if self.seed is None:
            raise SettingError("This attacker needs the seed. Pass seed=.")
        return check_seed(self.seed)


class Attack(Named):
    """A class with a `name`, what it `knows`, and `prepare`."""

    knows: ClassVar[Level] = "template"
    searches: ClassVar[bool] = False  # True if one template can take it a good part of a second
    audited: ClassVar[bool] = True  # False if it exploits something that is no property of the protection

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
        if not self.suits(protection, length):
            names = ", ".join(one.name for one in suitable(protection, length))
            raise SettingError(f"The {self.name} attacker does not suit {protection.spec}. Choose from {names}.")
        with blaming(self.name, "prepare"):
            attacker = self.prepare(knowledge.limited_to(self.knows_about(protection)))

        def checked(templates: np.ndarray) -> Guess:
            with blaming(self.name, "its attack"):
                guess = attacker(as_rows(templates))
                if np.shape(guess.embeddings) != (len(templates), length) or not np.isfinite(guess.embeddings).all():
                    raise ProtectionError(f"{self.name} must guess finite numbers of shape {(len(templates), length)}.")
            return guess

        return checked


def suitable(protection: Protection, length: int) -> list[Attack]:
    return [one for one in (kind() for kind in Attack.known().values()) if one.suits(protection, length)]
