"""What every attacker returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from embinv.vectors import cosine, unit

BUDGET = 2.0  # of a search for one template: as many steps as a usual core makes in this many seconds


@dataclass(frozen=True, eq=False)
class Guess:
    embeddings: np.ndarray  # (n, length): what the attacker hands to the inverter
    confident: np.ndarray | None = field(default=None, kw_only=True)  # its own verdict, reached without the answer
    seconds: np.ndarray | None = field(default=None, kw_only=True)  # the processor time of each search
    unsigned: bool = field(default=False, kw_only=True)  # True if a guess may be the opposite of the right one

    def facts(self, row: int, stored: dict[str, Any]) -> dict[str, Any]:
        """What a result says about one guess. `stored` holds the protection's facts about that template."""
        found: dict[str, Any] = {"confident": self.confident is not None and bool(self.confident[row])}
        return found if self.seconds is None else found | {"search_seconds": float(self.seconds[row])}


def guessed(rows: np.ndarray, *, confident: bool = True, unsigned: bool = False) -> Guess:
    """With one verdict for all rows."""
    return Guess(unit(rows).astype(np.float32), confident=np.full(len(rows), confident), unsigned=unsigned)


def opposite(guesses: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Each guess mirrored in the average face. An attacker who cannot tell the two apart presents both."""
    return unit(2 * mean - unit(guesses))


def better_sign(guesses: np.ndarray, embeddings: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Of each guess and its opposite, the one that a matcher would score higher against that embedding."""
    mirrored = opposite(guesses, mean)
    return np.where((cosine(mirrored, embeddings) > cosine(guesses, embeddings))[:, None], mirrored, guesses)
