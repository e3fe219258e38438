"""The Explore tab's frames: one face at several values of P, each with what was measured over many faces."""

from typing import Annotated, Any, Literal

from pydantic import Field

from embinv.attacks.base import Attack
from embinv.attacks.guess import BUDGET
from embinv.engine import SEARCH_SHARE, to_uri
from embinv.page.answers.offer import open_system, readable_results
from embinv.page.answers.question import Question, as_embedding, judged
from embinv.pipeline.reconstruction import Reconstruction, reconstruct
from embinv.protections.pemiu import PEMIU

SEARCH = BUDGET * SEARCH_SHARE


def _measured(frame: Reconstruction) -> dict[str, Any]:
    """An attacker that ends with the same guess at every P has the figures of the shuffle as deployed."""
    if not (results := readable_results(frame.system)):
        return {"rsr": {}, "gender": {}}
    rows, attack = results.rows(frame.protection.spec), Attack.known()[frame.attack]
    is_same_at_every_p = "moved" in attack.blind_to or frame.knows == "key"
    deployed = results.rows(frame.protection.changed(moved=None).spec) if is_same_at_every_p else []
    found = next((one for row in rows + deployed if (one := row.attack(frame.attack))), None)
    if 0 < attack.most_seeds <= frame.seed:  # Its rate is of seeds that it can reach.
        found = None
    genders = {"original": results.unprotected.gender, "template": rows[0].gender if rows else None}
    return {"rsr": found.rsr if found else {}, "gender": genders | {"reconstruction": found and found.gender}}


class Shuffled(Question):
    k: Literal[16, 32, 64, 128]
    seed: int
    attack: str = "direct"


class Frames(Shuffled):
    embedding: list[float]
    moves: Annotated[list[int | None], Field(min_length=1, max_length=65)]
    whiten: bool = False
    background: bool = False

    def answer(self) -> list[dict[str, Any]]:
        system, attack = open_system(self.system), Attack.named(self.attack, "attacker")
        moves = self.moves if attack.instant or "moved" in attack.blind_to else self.moves[:1]
        shuffles = [PEMIU(self.k, whiten=self.whiten, moved=moved) for moved in moves]
        embedding = as_embedding(system, self.embedding)
        return [
            frame.summary()
            | judged(system, frame.similarity)
            | {"picture": to_uri(frame.face, "jpeg"), "measured": _measured(frame)}
            for frame in reconstruct(system, embedding, shuffles, attack=self.attack, seed=self.seed, budget=SEARCH)
        ]
