"""One row of the Compare tab: a protection's template and each level's best attacker, or the visitor at its matcher."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from embinv.attacks.base import Attack, Level
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.attacks.matcher import TRIES
from embinv.engine import SEARCH_SHARE, to_uri
from embinv.errors import SettingError
from embinv.measures.ladder import attack_at
from embinv.measures.results import ByFmr
from embinv.measures.stored import audit_of, row_of
from embinv.page.answers.offer import offered, open_system
from embinv.page.answers.question import Question, as_embedding, judged
from embinv.pipeline.asking import guess_by_asking, seconds_to_compare
from embinv.pipeline.attackers import ONE_FACE, QUICK_BUDGET
from embinv.pipeline.reconstruction import Reconstruction, rebuild
from embinv.protections.base import Protection
from embinv.protections.checks import call, stored_size
from embinv.reports import plots
from embinv.system import System

_SHOWN = 2048  # of a template's numbers


@lru_cache(maxsize=64)
def _det(system: System, spec: str) -> plots.Figure | None:
    audit = audit_of(system)
    row = audit.row(spec) if audit else None
    return plots.one_det(audit, row) if audit and row and row.errors.det else None


def _rsr(result: Reconstruction, pair_count: int) -> ByFmr:
    """Only of faces that were attacked just as this one was."""
    audit, row = audit_of(result.system), row_of(result.system, result.protection)
    if not audit or not row:
        return {}
    if Attack.known()[result.attack].is_chance:
        return audit.chance.rsr if audit.chance else {}
    if not (found := row.attack(result.attack)):
        return {}
    if result.knows == "pairs":
        return next((one.rsr for one in found.by_made_up_pairs if one.pairs == pair_count), {})
    return found.rsr


def _template(template: np.ndarray) -> dict[str, Any]:
    """A pixel for each of its first numbers, from white for the least to black. The page tints them."""
    shown = template[:_SHOWN].astype(float)
    low, high = np.percentile(shown, [2, 98])
    width = 32 if len(shown) <= 512 else 64
    levels = np.pad(((shown - low) / (high - low or 1)).clip(0, 1), (0, -len(shown) % width))
    grey = (255 * (1 - levels)).astype(np.uint8).reshape(-1, width, 1)
    return {"picture": to_uri(grey.repeat(3, 2)), "size": len(template), "shown": len(shown)}


class OfRow(Question):
    embedding: list[float]
    spec: str
    key: int

    def protection(self) -> Protection:
        for variants in offered(open_system(self.system)):
            for variant in variants:
                if variant.spec == self.spec:
                    return variant
        raise SettingError("The page does not offer these settings. Load it again.")


def _check_offered(count: int, counts: Sequence[int]) -> None:
    if count not in counts:
        raise SettingError("The page does not offer these settings. Load it again.")


class Ladder(OfRow):
    levels: Annotated[list[Level], Field(min_length=1, max_length=len(ONE_FACE))]
    pairs: int

    def _cell(self, level: Level, result: Reconstruction) -> dict[str, Any]:
        return judged(result.system, result.similarity) | {
            "level": level,
            "attack": result.attack,
            "knows": result.knows,
            "asked": self.pairs if result.protection.keyed else None,
            "rsr": _rsr(result, self.pairs if level == "pairs" else USUAL_PAIRS),
            "picture": to_uri(result.face, "jpeg"),
        }

    def answer(self) -> dict[str, Any]:
        _check_offered(self.pairs, PAIR_COUNTS)
        system, protection = open_system(self.system), self.protection()
        embedding, budget = as_embedding(system, self.embedding), QUICK_BUDGET * SEARCH_SHARE
        results = attack_at(
            system, embedding, protection, self.levels, seed=self.key, pair_count=self.pairs, budget=budget
        )
        scheme, template = results[0].protection, results[0].template
        return {
            "cells": [self._cell(level, result) for level, result in zip(self.levels, results, strict=True)],
            "template": _template(template),
            "bytes": stored_size(scheme, template[None]),
            "seconds": seconds_to_compare(system, scheme),
            "remarks": call(scheme, "remarks"),
            "det": _det(system, self.spec),
        }


class Asking(OfRow):
    tells: Literal["answers", "scores"]
    tries: int

    def answer(self) -> dict[str, Any]:
        _check_offered(self.tries, TRIES[self.tells])
        system, protection = open_system(self.system), self.protection()
        embedding, row = as_embedding(system, self.embedding), row_of(system, protection)
        threshold = row.errors.thresholds.get(row.errors.fmr or "") if row else None
        guess = guess_by_asking(
            system, embedding, protection, self.tells, seed=self.key, tries=self.tries, threshold=threshold
        )
        [(face, again)] = rebuild(system, guess[None])
        found = row and row.attack(self.tells)
        rsr = next((one.rsr for one in found.by_tries if one.tries == self.tries), {}) if found else {}
        assert again is not None
        return {"picture": to_uri(face, "jpeg"), "rsr": rsr} | judged(system, float(system.compare(embedding, again)))
