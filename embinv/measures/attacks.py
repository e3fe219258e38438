"""One attacker against one enrolment, with the curve over its leaked pairs or its tries."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embinv._util.foreign import is_foreign
from embinv.attacks.base import ASKING, Attack, Attacker
from embinv.attacks.guess import Guess, better_sign, opposite
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.attacks.matcher import TRIES, Matcher
from embinv.errors import DataError
from embinv.measures.chance import judge
from embinv.measures.enrolment import Enrolment
from embinv.measures.rates import Rate, share
from embinv.measures.recovery import recovery
from embinv.measures.results import Recovery
from embinv.pipeline.attackers import leaked
from embinv.protections.checks import probes_of, scores_of
from embinv.vectors import accepted, unit

SEARCHED, FEW = 100, 40  # victims of a search, and of a glance or a point on a curve
_PAGE_KEYS = 4
_COMPARED = 3_000_000_000  # numbers that a user's matcher may be handed for one victim
_MIRRORED = 0.25  # If the stand-ins' guesses gain this much from the better sign, the attacker tries both.


@dataclass(frozen=True, eq=False)
class Outcome:
    recovery: Recovery
    attack: Attack
    attacker: Attacker
    guesses: np.ndarray  # at the first victims
    enrolment: Enrolment


@dataclass(frozen=True, eq=False)
class Trial:
    """A `glance` gives just the verdict, with no curve and no faces. With `few`, a search has fewer victims."""

    enrolment: Enrolment
    attack: Attack
    glance: bool = False
    few: bool = False

    def run(self) -> Outcome:
        enrolment, knows = self.enrolment, self.attack.knows_about(self.enrolment.scheme)
        if knows in ASKING:
            return self._asking()
        if knows == "pairs":
            return self._with_pairs()
        attacker = self._ready()
        if knows == "several":
            stolen, rehearsed = enrolment.stacks()
        else:
            stolen, rehearsed = self._templates(), enrolment.stand_in_templates
        return self._outcome(attacker, attacker(stolen), attacker(rehearsed).embeddings)

    def _ready(self) -> Attacker:
        """One who knows nothing of the key gets ready once for all keys."""
        attack, enrolment = self.attack, self.enrolment
        if attack.knows_about(enrolment.scheme) in ("database", "key"):
            return attack.ready(enrolment.knowledge)
        name = "ready", attack.name
        if name not in enrolment.shared:
            known = enrolment.running.knowledge if attack.knows in ASKING else enrolment.knowledge
            enrolment.shared[name] = attack.ready(known)
        return enrolment.shared[name]

    def _templates(self, *, few: bool = False) -> np.ndarray:
        if not self.attack.searches:
            return self.enrolment.templates
        return self.enrolment.templates[: FEW if few or self.few or self.glance else SEARCHED]

    def _rehearsal(self, practice: np.ndarray, *, unsigned: bool) -> tuple[float, bool]:
        """How close it came to the stand-ins, and whether it has learnt there to present each guess's opposite too."""
        cohort, stand_ins = self.enrolment.cohort, self.enrolment.stand_ins
        as_given = cohort.closeness(practice, stand_ins).mean()
        either_way = cohort.closeness(better_sign(practice, stand_ins, cohort.prior.mean), stand_ins).mean()
        if unsigned or either_way > as_given + _MIRRORED:
            return float(either_way), True
        return float(as_given), False

    def _outcome(self, attacker: Attacker, guess: Guess, practice: np.ndarray, *, faces: int | None = None) -> Outcome:
        """From the attacker's `guess` at the victims, and its `practice` on the stand-ins."""
        cohort, mean = self.enrolment.cohort, self.enrolment.cohort.prior.mean
        rehearsal, both_signs = self._rehearsal(practice, unsigned=guess.unsigned)
        tries = [guess.embeddings, opposite(guess.embeddings, mean)] if both_signs else [guess.embeddings]
        verdict, chance = judge(cohort, *tries)
        if both_signs:
            truth = cohort.victims.embeddings[: len(guess.embeddings)]
            guess = replace(guess, embeddings=better_sign(guess.embeddings, truth, mean))
        figures = {
            "name": self.attack.name,
            "knows": self.attack.knows_about(self.enrolment.scheme),
            "verdict": verdict,
            "chance": round(chance, 5),
            "both_signs": both_signs,
            "gave_up": not np.ptp(tries[0], axis=0).any(),
            "rehearsal": round(rehearsal, 4),
            "renewed": None if self.glance else self._renewed(guess.embeddings[:SEARCHED]),
        }
        found = recovery(cohort, guess, faces=0 if self.glance else faces).model_copy(update=figures)
        return Outcome(found, self.attack, attacker, guess.embeddings, self.enrolment)

    def _renewed(self, guesses: np.ndarray) -> Rate | None:
        """The share that pass against a new template under a new key."""
        successor = self.enrolment.successor
        if successor.threshold is None:
            return None
        stored = successor.new_templates[: len(guesses)]
        probes = probes_of(successor.scheme, unit(guesses[: len(stored)] + 1e-9).astype(np.float32), successor.key)
        scores = scores_of(successor.scheme, stored, probes, successor.key)
        return share(accepted(scores, successor.threshold), successor.cohort.victims.people[: len(stored)])

    def _with_pairs(self) -> Outcome:
        enrolment = self.enrolment
        most = max(2, min(len(enrolment.cohort.known), enrolment.room))
        judged = min(USUAL_PAIRS, most)
        counts = [judged] if self.glance else sorted({min(count, most) for count in PAIR_COUNTS})
        outcomes = {}
        for count in counts:
            known = enrolment.cohort.known[:count]
            attacker = self.attack.ready(replace(enrolment.knowledge, pairs=(known, enrolment.protect(known))))
            stolen = self._templates(few=count != judged)
            practice = attacker(enrolment.stand_in_templates).embeddings
            outcome = self._outcome(attacker, attacker(stolen), practice, faces=None if count == judged else FEW)
            outcomes[count] = _with(outcome, pairs=count)
        return _with(outcomes[judged], by_pairs=[one.recovery for one in outcomes.values()])

    def _asking(self) -> Outcome:
        running, level = self.enrolment.running, self.attack.knows
        stolen = running.templates[:FEW]
        counts = TRIES[level][-1:] if self.glance else TRIES[level]
        if level == "answers" and running.threshold is None:
            raise DataError("The matcher has no threshold to answer by, since that takes labelled people.")
        if is_foreign(running.scheme) and counts[-1] * stolen.shape[1] > _COMPARED:
            raise DataError(f"Its templates are too large to be compared {counts[-1]:,} times.")
        threshold = running.threshold if level == "answers" else None
        attacker = self._ready()

        def ask(templates: np.ndarray, tries: int) -> Guess:
            return attacker(Matcher(running.scheme, templates, running.key, threshold, tries))

        practice = ask(running.stand_in_templates, counts[-1]).embeddings
        outcomes = [_with(self._outcome(attacker, ask(stolen, tries), practice), tries=tries) for tries in counts]
        return _with(outcomes[-1], by_tries=[one.recovery for one in outcomes])


def _with(outcome: Outcome, **figures: Any) -> Outcome:
    return replace(outcome, recovery=outcome.recovery.model_copy(update=figures))


def as_on_the_page(enrolment: Enrolment, attack: Attack) -> list[Recovery]:
    """With made-up people's pairs and no database. The key counts for much, so the victims are spread over several."""
    cohort, curve = enrolment.cohort, []
    victims = cohort.victims.embeddings[:SEARCHED]
    for count in (count for count in PAIR_COUNTS if count <= enrolment.room):
        people, guesses = leaked(cohort.prior, count), []
        for number, part in enumerate(np.array_split(victims, min(_PAGE_KEYS, len(victims)))):
            keyed = enrolment.under(number)
            known = replace(enrolment.knowledge, pairs=(people, keyed.protect(people)), database=None)
            guess = attack.ready(known)(keyed.protect(part))
            guesses.append(
                better_sign(guess.embeddings, part, cohort.prior.mean) if guess.unsigned else guess.embeddings
            )
        curve.append(recovery(cohort, Guess(np.concatenate(guesses))).model_copy(update={"pairs": count}))
    return curve
