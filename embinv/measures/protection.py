"""One protection on one cohort: its price, what each attacker recovers, its verdicts, and its linkability."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from embinv.attacks.base import ASKING, LEVELS, Attack, Level, included, suitable
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.attacks.whole_database import MOST
from embinv.errors import DataError, EmbinvError, SettingError
from embinv.measures.attacks import Outcome, as_on_the_page
from embinv.measures.attributes import attribute
from embinv.measures.cohort import Cohort
from embinv.measures.control import recognises_nobody
from embinv.measures.enrolment import Enrolment
from embinv.measures.game import Games
from embinv.measures.linkers import link
from embinv.measures.recognition import Unprotected, eer_with_own_keys, recognition
from embinv.measures.results import Errors, Game, Row, Skipped, Step
from embinv.measures.siege import Siege, besiege
from embinv.measures.verdicts import Evidence, is_open, steps
from embinv.protections.base import Protection
from embinv.protections.checks import call, check_matching, upside_down

NOT_ASKED = "It was not asked for."
_NOBODY = "It hardly recognises anybody, so what it hides says little."
Progress = Callable[[str], None]  # It is told what runs now, and may raise to stop the work.


@dataclass(frozen=True)
class Part:
    """Which steps and attackers to run. By default all. A step brings those that it includes."""

    steps: tuple[Level, ...] = ()
    attacks: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.attacks:
            Attack.named(name, "attacker")
        for step in set(self.steps) - set(LEVELS):
            raise SettingError(f"There is no step {step!r}. Choose from {', '.join(LEVELS)}.")

    @property
    def is_whole(self) -> bool:
        return not self.steps and not self.attacks

    def has_step(self, level: Level) -> bool:
        return not self.steps or any(level in included(step) for step in self.steps)

    def has(self, attack: Attack, scheme: Protection) -> bool:
        return self.has_step(attack.knows_about(scheme)) and (not self.attacks or attack.name in self.attacks)


class Measured(BaseModel):
    row: Row
    skipped: list[Skipped] = []

    def whole_json(self) -> str:
        """With the row's scores and guesses, which the results leave out."""
        whole = self.model_dump()
        whole["row"] |= {"scores": self.row.scores, "guesses": self.row.guesses}
        return json.dumps(whole)


def _gaps(scheme: Protection, attacks: list[Attack], siege: Siege, part: Part) -> dict[Level, str]:
    gaps = {level: NOT_ASKED for level in LEVELS if not part.has_step(level)}
    for attack in attacks:
        if not part.has(attack, scheme):
            gaps.setdefault(attack.knows_about(scheme), "Not all of its attackers were asked for.")
        if error := siege.failures.get(attack.name):
            gaps[attack.knows_about(scheme)] = f"The attacker `{attack.name}` could not run. {error}"
    return gaps


def _with_limits(found: dict[Level, Step], enrolment: Enrolment) -> dict[Level, Step]:
    """Where a step may still fall, say what this data gave the attacker less of than a real one may have."""
    limits: dict[Level, str] = {}
    database, known = enrolment.knowledge.database, enrolment.cohort.known
    if database is not None and min(len(database), len(known)) < MOST:
        limits["database"] = (
            f"The attacker had {len(database):,} templates and {len(known):,} other embeddings. Against a key that "
            f"mixes the numbers it can need {MOST:,} of each, so a larger database may fall."
        )
    if database is not None and (pairs := min(len(known), enrolment.room)) < USUAL_PAIRS:
        limits["pairs"] = f"The attacker had only {pairs} pairs."
    for level, limit in limits.items():
        step = found[level]
        if step.verdict in ("unproven", "leaks") and not step.inherited:
            step.limit = step.limit or limit
    return found


def _steps(enrolment: Enrolment, attacks: list[Attack], siege: Siege, part: Part, tell: Progress) -> dict[Level, Step]:
    games = Games(enrolment.cohort, enrolment.scheme)

    def play(level: Level) -> Game | str:
        if part.attacks:
            return "The guessing game was not asked for."
        tell("the guessing game")
        try:
            return games.at(level)
        except EmbinvError as error:
            return f"The guessing game could not run. {error}"

    recoveries = [one.recovery for one in siege.outcomes.values()]
    return _with_limits(steps(Evidence(recoveries, _gaps(enrolment.scheme, attacks, siege, part), play)), enrolment)


def _what_else_leaks(enrolment: Enrolment, found: dict[Level, Step], siege: Siege) -> dict[str, Any]:
    """Linking and attributes, as fields of the row. They build on the attackers who have opened the templates."""

    def winners(*levels: Level) -> list[Outcome]:
        names = {found[level].attack for level in levels if is_open(found[level].verdict)}
        return [outcome for name, outcome in siege.outcomes.items() if name in names]

    keyless, keyed = winners("template", "database"), winners("key")
    verdicts = found["database"].verdict, found["key"].verdict
    labels = enrolment.cohort.attributes
    attributes = {name: attribute(enrolment, name, keyless, keyed, verdicts) for name in labels}
    fields: dict[str, Any] = {"attributes": {name: one for name, one in attributes.items() if one}}
    if links := link(enrolment, keyless, keyed, verdicts):
        fields |= {"linking": links.without_key, "linking_with_keys": links.with_keys, "scores": links.scores}
    return fields


def _attacked(row: Row, enrolment: Enrolment, attacks: list[Attack], part: Part, tell: Progress) -> Measured:
    """The row with all that the attackers add to it."""
    siege = besiege(enrolment, [one for one in attacks if part.has(one, enrolment.scheme)], tell)
    found = _steps(enrolment, attacks, siege, part, tell)
    recoveries = []
    for outcome in siege.outcomes.values():
        curve = outcome.recovery.by_pairs
        if enrolment.cohort.for_the_page and curve and is_open(curve[-1].verdict):
            outcome.recovery.by_made_up_pairs = as_on_the_page(enrolment, outcome.attack)
        recoveries.append(outcome.recovery)
    tell("linking")
    fields = _what_else_leaks(enrolment, found, siege) if part.is_whole else {}
    fields |= {
        "attacks": recoveries,
        "steps": found,
        "scores": row.scores | fields.get("scores", {}),
        "guesses": {
            level: siege.outcomes[step.attack].guesses[:2].tolist()
            for level, step in found.items()
            if step.attack and not step.inherited
        },
    }
    faults = {name: error for name, error in siege.failures.items() if not isinstance(error, DataError)}
    skipped = [Skipped.of(row, error, attack=name) for name, error in faults.items()]
    return Measured(row=row.model_copy(update=fields), skipped=skipped)


def _matcher_threshold(errors: Errors) -> float | None:
    return errors.thresholds.get(errors.fmr or "")


def measure_unprotected(cohort: Cohort, control: Row, baseline: Errors, part: Part, tell: Progress) -> Measured:
    """Whatever part is asked for, the embeddings themselves are inverted."""
    scheme = Unprotected()
    attacks = [one for one in suitable(scheme, cohort.length) if one.instant or one.knows in ASKING]
    steps_run: tuple[Level, ...] = (*part.steps, "template") if part.steps else ()
    attacks_run = (*part.attacks, "direct") if part.attacks else ()
    enrolment = Enrolment(cohort, scheme, _matcher_threshold(baseline))
    return _attacked(control, enrolment, attacks, Part(steps_run, attacks_run), tell)


def _priced(cohort: Cohort, scheme: Protection) -> Row:
    check_matching(scheme, cohort.prior.draw(16))
    row = recognition(cohort, scheme)
    eer = row.errors.eer
    if eer and (eer.low or 0) > 0.6:
        raise upside_down(scheme)
    remarks = [str(remark) for remark in call(scheme, "remarks")]
    if recognises_nobody(row.errors):
        remarks.insert(0, _NOBODY)
    own_keys = eer_with_own_keys(cohort, scheme) if scheme.keyed and eer else eer
    return row.model_copy(update={"remarks": remarks, "eer_own_keys": own_keys})


def measure(cohort: Cohort, protection: Protection, part: Part, tell: Progress) -> Measured:
    if protection.needs_labels and cohort.about["gender_labels"] == "none":
        raise DataError(f"{protection.name} learns from gender labels. Add a gender column, or give --system.")
    scheme = cohort.fit(protection)
    attacks = [one for one in suitable(scheme, cohort.length) if not one.most_seeds]

    def compute() -> str:
        tell("its errors")
        row = _priced(cohort, scheme)
        enrolment = Enrolment(cohort, scheme, _matcher_threshold(row.errors))
        return _attacked(row, enrolment, attacks, part, tell).whole_json()

    return Measured.model_validate_json(cohort.remember_text((scheme, *attacks), (scheme.spec, part), compute))
