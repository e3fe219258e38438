"""One row of the Compare tab: a protection's template and each level's best attacker, or the visitor at its matcher."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import Field

from embinv._util.foreign import is_foreign
from embinv.attacks.base import Attack, Level
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.attacks.matcher import TRIES
from embinv.errors import SettingError
from embinv.measures.results import ByFmr, Row
from embinv.measures.stored import audit_of, strengths
from embinv.pipeline.asking import guess_by_asking, seconds_to_compare
from embinv.pipeline.attackers import ONE_FACE, QUICK_BUDGET, best_attack
from embinv.pipeline.reconstruction import rebuild, reconstruct
from embinv.protections import parse_protection
from embinv.protections.checks import call, stored_size
from embinv.protections.seeds import FIRST_KEY
from embinv.reports import plots
from embinv.reports.sheets import data_uri, template_picture
from embinv.system import System
from embinv.web.config import offered, open_system
from embinv.web.lanes import Lane
from embinv.web.question import Question, as_embedding, judged

IN_USE = threading.Event()  # Somebody has opened the tab.


def _row(system: System, spec: str) -> Row | None:
    return audit.row(spec) if (audit := audit_of(system)) else None


@lru_cache(maxsize=64)
def _det(system: System, spec: str) -> plots.Figure | None:
    audit, row = audit_of(system), _row(system, spec)
    return plots.one_det(audit, row) if audit and row and row.errors.det else None


def _rsr(system: System, spec: str, attack: Attack, pair_count: int | None) -> ByFmr:
    """Only of faces that were attacked just as this one is."""
    if attack.is_chance:
        return audit.chance.rsr if (audit := audit_of(system)) and audit.chance and audit.row(spec) else {}
    if not (row := _row(system, spec)) or not (found := row.attack(attack.name)):
        return {}
    return next((one.rsr for one in (found.by_made_up_pairs if pair_count else [found]) if one.pairs == pair_count), {})


class _OfRow(Question):
    embedding: list[float]
    spec: str
    key: int

    @property
    def lane(self) -> Lane:
        return "plugins" if is_foreign(parse_protection(self.spec)) else "changes"

    def _system(self, count: int, counts: Sequence[int]) -> System:
        system = open_system(self.system)
        if self.spec not in [one.spec for own in offered(system) for one in own] or count not in counts:
            raise SettingError("The page does not offer these settings. Load it again.")
        return system


class Ladder(_OfRow):
    levels: Annotated[list[Level], Field(min_length=1, max_length=len(ONE_FACE))]
    pairs: int

    @property
    def lane(self) -> Lane:
        """Whoever has changed nothing waits behind nobody who has."""
        usual = parse_protection(self.spec.partition(":")[0]).spec
        return (
            "grids"
            if super().lane != "plugins" and (self.key, self.pairs, self.spec) == (FIRST_KEY, USUAL_PAIRS, usual)
            else super().lane
        )

    def answer(self) -> dict[str, Any]:
        IN_USE.set()
        system, spec = self._system(self.pairs, PAIR_COUNTS), self.spec
        embedding, results, cells = as_embedding(system, self.embedding), {}, []
        for level in self.levels:
            attack = best_attack(system, spec, level, strengths(system, spec, self.pairs), self.pairs, quick=True)
            if attack.name not in results:
                [results[attack.name]] = reconstruct(
                    system,
                    embedding,
                    [spec],
                    attack=attack.name,
                    seed=self.key,
                    pair_count=self.pairs,
                    budget=QUICK_BUDGET,
                )
            result = results[attack.name]
            facts = {
                "level": level,
                "attack": attack.name,
                "knows": result.knows,
                "asked": self.pairs if result.protection.keyed else None,
                "rsr": _rsr(system, spec, attack, self.pairs if result.knows == "pairs" else None),
                "picture": data_uri(result.face, "jpeg"),
            }
            cells.append(facts | judged(system, result.similarity))
        picture, shown = template_picture(result.template, result.protection.colour)
        return {
            "cells": cells,
            "template": {"picture": data_uri(picture), "size": len(result.template), "shown": shown},
            "bytes": stored_size(result.protection, result.template[None]),
            "seconds": seconds_to_compare(system, spec),
            "remarks": call(result.protection, "remarks"),
            "det": _det(system, spec),
        }


class Asking(_OfRow):
    tells: Literal["answers", "scores"]
    tries: int

    def answer(self) -> dict[str, Any]:
        system = self._system(self.tries, TRIES[self.tells])
        embedding, row = as_embedding(system, self.embedding), _row(system, self.spec)
        threshold = row.errors.thresholds.get(row.errors.fmr or "") if row else None
        guess = guess_by_asking(
            system, embedding, self.spec, self.tells, seed=self.key, tries=self.tries, threshold=threshold
        )
        face, again = rebuild(system, guess)
        found = row and row.attack(self.tells)
        rsr = next((one.rsr for one in found.by_tries if one.tries == self.tries), {}) if found else {}
        assert again is not None
        return {"picture": data_uri(face, "jpeg"), "rsr": rsr} | judged(system, float(system.compare(embedding, again)))
