"""The attackers. Each turns templates into a `Guess`, and none is ever shown the original."""

from typing import TYPE_CHECKING, Literal

from numpy.typing import ArrayLike

from embinv.attacks import direct, known_seed
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import SettingError

if TYPE_CHECKING:
    from embinv.prior import Prior

AttackName = Literal["direct", "known-seed", "seed-search", "unshuffle"]
ATTACKS: dict[AttackName, str] = {
    "direct": "Inverts the template as it is stored",
    "known-seed": "Has the seed, and puts the blocks back",
    "seed-search": "Tries 65,536 seeds against the prior",
    "unshuffle": "Has no seed, and solves for the likeliest order",
}


def attack(
    name: AttackName,
    templates: ArrayLike,
    *,
    block_size: int,
    prior: "Prior | None" = None,
    seed: int | None = None,
    moved: int | None = None,
    budget: float = BUDGET,
    repeatable: bool = False,
) -> Guess:
    """Run an attacker by name. Each is handed only what it is meant to know."""
    if name not in ATTACKS:
        raise SettingError(f"There is no attacker {name!r}. Choose from {', '.join(ATTACKS)}.")
    if name == "direct":
        return direct.direct(templates, block_size=block_size)
    if name == "known-seed":
        if seed is None:
            raise SettingError("The known-seed attacker needs the seed. Pass seed=.")
        return known_seed.known_seed(templates, block_size=block_size, seed=seed, moved=moved)
    if prior is None:
        raise SettingError(f"The {name} attacker needs a prior. Pass prior=system.prior.")
    from embinv.attacks import seed_search, unshuffle  # Importing numba takes a moment, so only a search does it.

    if name == "seed-search":
        return seed_search.seed_search(templates, block_size=block_size, prior=prior)
    return unshuffle.unshuffle(templates, block_size=block_size, prior=prior, budget=budget, repeatable=repeatable)
