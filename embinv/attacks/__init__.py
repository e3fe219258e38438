"""The attacks, one a file. Each turns templates into a `Guess`, and none is ever shown the original."""

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks import direct, known_seed, seed_search, unshuffle
from embinv.attacks.base import ASKING, Attack, Knowledge
from embinv.attacks.guess import BUDGET, Guess
from embinv.attacks.matcher import USUAL_TRIES, Matcher
from embinv.errors import SettingError
from embinv.gaussian import Gaussian
from embinv.protections.base import Protection
from embinv.protections.checks import as_numbers
from embinv.protections.encrypted import Encrypted
from embinv.protections.pemiu import PEMIU
from embinv.vectors import as_embeddings, as_rows

# The attackers that name an order of PE-MIU's blocks.
ATTACKS = {
    kind.name: kind.summary().rstrip(".")
    for kind in (direct.Direct, known_seed.KnownSeed, seed_search.SeedSearch, unshuffle.Unshuffle)
}


def attack(
    name: str,
    templates: ArrayLike,
    *,
    protection: Protection | None = None,
    block_size: int | None = None,
    prior: Gaussian | None = None,
    pairs: tuple[ArrayLike, ArrayLike] | None = None,
    seed: int | None = None,
    others: ArrayLike | None = None,
    threshold: float | None = None,
    tries: int | None = None,
    budget: float = BUDGET,
) -> Guess:
    """Run an attacker by name. It is handed only what it is said to know, whatever is passed here.

    `block_size=32` is short for `protection=PEMIU(32)`. `others` are other people's embeddings, and `pairs` are such
    embeddings with their templates. `several` takes templates of shape (people, photos, length). For an attacker who
    asks the matcher, that is made from the templates, the `seed`, its `threshold` and the number of `tries`.
    """
    if protection is None and block_size is not None:
        protection = PEMIU(block_size)
    if not isinstance(protection, Protection):
        raise SettingError('The attacker must be told the scheme. Pass protection=embinv.protection("...").')
    chosen = Attack.named(name, "attacker")()
    knows = chosen.knows_about(protection)
    people = None if others is None else as_embeddings(others)
    prior = prior or (None if people is None else Gaussian.fit(people))
    known = as_embeddings(pairs[0]) if pairs else None
    # A shuffle keeps the length, and a decryption shows it. Any other template says nothing of it.
    lengths = ([] if known is None else [known.shape[1]]) + ([prior.length] if prior else [])
    stored = np.asarray(as_numbers(protection, "protect", templates, lengths[0]) if lengths else templates)
    if knows == "several" and stored.ndim != 3:
        raise SettingError(f"{name} takes templates of shape (people, photos, length), not {stored.shape}.")
    rows, leaked = as_rows(np.concatenate(stored) if knows == "several" else stored), None
    if pairs and known is not None:
        leaked = known, as_rows(as_numbers(protection, "protect", pairs[1], lengths[0]), rows.shape[1])
    if not lengths and isinstance(protection, Encrypted) and knows == "key" and seed is not None:
        lengths.append(protection.decrypt(rows[:1], seed=seed).shape[1])
    length = rows.shape[1] if isinstance(protection, PEMIU) or not lengths else lengths[0]
    knowledge = Knowledge(protection, length, prior, leaked, seed, budget, people, rows)
    if knows not in ASKING:
        return chosen.ready(knowledge)(stored)
    if knows == "answers" and threshold is None:
        raise SettingError(f"{name} hears yes or no. Pass threshold=, the score above which the matcher says yes.")
    key, level = knowledge.need_seed() if protection.keyed else 0, threshold if knows == "answers" else None
    return chosen.ready(knowledge)(Matcher(protection, rows, key, level, tries or USUAL_TRIES[knows]))
