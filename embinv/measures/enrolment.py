"""A protection with its victims enrolled under one key, and all that can leak from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from embinv.attacks.base import Knowledge
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.attacks.whole_database import MOST
from embinv.errors import DataError
from embinv.measures.cohort import Cohort
from embinv.measures.recognition import keys_of
from embinv.pipeline.attackers import QUICK_BUDGET, rehearsal_people
from embinv.protections.base import Protection
from embinv.protections.checks import sample_template, templates_of
from embinv.protections.encrypted import quick_matcher
from embinv.vectors import unit

_ROOM = 27_000_000  # numbers. They bound the victims, the pairs and the database where a template is huge.


@dataclass(frozen=True, eq=False)
class Enrolment:
    cohort: Cohort
    scheme: Protection
    threshold: float | None  # the protected system's own
    key_number: int = 0  # which of the defender's keys
    shared: dict[object, Any] = field(default_factory=dict)  # attackers' work that holds under any key

    def under(self, key_number: int) -> "Enrolment":
        return self if key_number == self.key_number else replace(self, key_number=key_number)

    @cached_property
    def running(self) -> "Enrolment":
        """For whatever takes only the matcher's scores under one key."""
        quick = quick_matcher(self.scheme)
        return self if quick is self.scheme else replace(self, scheme=quick)

    @property
    def key(self) -> int:
        return keys_of(self.cohort)[self.key_number]

    @cached_property
    def room(self) -> int:
        """For how many templates."""
        width = len(sample_template(self.scheme, self.cohort.length))
        return max(USUAL_PAIRS if self.scheme.keyed and width < _ROOM // 100 else 32, _ROOM // width)

    def protect(self, embeddings: np.ndarray) -> np.ndarray:
        return templates_of(self.scheme, unit(embeddings), self.key)

    @cached_property
    def templates(self) -> np.ndarray:
        """The victims'."""
        return self.protect(self.cohort.victims.embeddings[: self.room])

    @property
    def stand_ins(self) -> np.ndarray:
        """A few made-up people, on whom the attackers are ranked."""
        return rehearsal_people(self.cohort.prior)

    @cached_property
    def stand_in_templates(self) -> np.ndarray:
        return self.protect(self.stand_ins)

    @cached_property
    def successor(self) -> "Enrolment":
        """After the key has been revoked."""
        return self.running.under(self.key_number + 1)

    @cached_property
    def new_templates(self) -> np.ndarray:
        """Each victim enrolled again, with another photo if there is one."""
        victims = self.cohort.victims[: self.room]
        return self.protect(
            np.where(victims.others[:, 0].any(1, keepdims=True), victims.others[:, 0], victims.embeddings)
        )

    @cached_property
    def knowledge(self) -> Knowledge:
        """All of it. Each attacker is handed only its part."""
        cohort, database = self.cohort, None
        if self.scheme.shares_key and cohort.database is not None:
            database = self.protect(cohort.database[: min(self.room, MOST)])
        return Knowledge(
            self.scheme, cohort.length, cohort.prior, None, self.key, QUICK_BUDGET, cohort.known, database, self.shared
        )

    def stacks(self) -> tuple[np.ndarray, np.ndarray]:
        """Several templates of each person under a key each, for the first victims and for the stand-ins.

        Somebody who has fewer photos than the others enrols the first one again.
        """
        victims = self.cohort.victims[: self.room // 4]
        is_photo = np.count_nonzero(victims.others, axis=2) > 0
        if not (count := int(is_photo[:, 0].sum())):  # Those with further photos come first.
            raise DataError("Nobody has several labelled photos.")
        further = np.where(is_photo[..., None], victims.others, victims.embeddings[:, None])[:count]
        photos = [victims.embeddings[:count], *further.swapaxes(0, 1)]
        systems = [self.under(self.key_number + number) for number in range(len(photos))]
        stolen = np.stack([system.protect(rows) for system, rows in zip(systems, photos, strict=True)], 1)
        return stolen, np.stack([system.stand_in_templates for system in systems], 1)
