"""The Match tab: two faces, compared in four ways."""

from typing import Any

from embinv.engine import to_uri
from embinv.page.answers.explore import SEARCH, Shuffled
from embinv.page.answers.faces import embedding_of
from embinv.page.answers.offer import open_system
from embinv.page.answers.question import judged
from embinv.pipeline.reconstruction import reconstruct
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import SEEDS
from embinv.system import System
from embinv.vectors import accepted


def _compared(system: System, score: float, block_size: int | None = None) -> dict[str, Any]:
    """Calling two people one takes the firm threshold. Between it and the usual one, the answer is open."""
    firm = system.firm(block_size)
    return judged(system, score, block_size) | {"firm": firm, "isFirm": bool(firm and accepted(score, firm.threshold))}


class Match(Shuffled):
    first: str
    second: str

    def answer(self) -> dict[str, Any]:
        system = open_system(self.system)
        first, second = (embedding_of(system, uri) for uri in (self.first, self.second))
        pemiu, seeds = PEMIU(self.k, system.length), (self.seed, (self.seed + 1) % SEEDS)
        [score] = pemiu.compare(pemiu.protect(first[None], seed=seeds[0]), pemiu.protect(second[None], seed=seeds[1]))
        orders = [pemiu.facts(seed)["permutation"] for seed in seeds]

        def replayed(protection: PEMIU, attack: str) -> dict[str, Any]:
            [frame] = reconstruct(system, first, [protection], attack=attack, seed=self.seed, budget=SEARCH)
            assert frame.embedding is not None
            return judged(system, float(system.compare(frame.embedding, second))) | {
                "picture": to_uri(frame.face, "jpeg")
            }

        return {
            "unprotected": _compared(system, float(system.compare(first, second))),
            "protected": _compared(system, float(score), self.k) | {"orders": orders},
            "plain": replayed(pemiu.changed(moved=0), "direct"),
            "attacked": replayed(pemiu, self.attack),
        }
