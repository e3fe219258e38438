"""One protection on one cohort: its price, what each attacker recovers, its verdicts, and its linkability."""

from collections.abc import Callable
from dataclasses import dataclass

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
from embinv.measures.rates import Rate
from embinv.measures.recognition import eer_with_own_keys, recognition
from embinv.measures.results import Attribute, Errors, Game, Linking, Recovery, Row, Skipped, Step
from embinv.measures.siege import Siege, besiege
from embinv.measures.verdicts import Evidence, is_open, steps
from embinv.protections.base import Protection
from embinv.protections.checks import call, check_matching, sample_template, stored_size, upside_down
from embinv.protections.unprotected import Unprotected

NOT_ASKED = "It was not asked for."
_UPSIDE_DOWN = 0.6  # An EER that is clearly above guessing means that lower scores are the better ones.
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


@dataclass(frozen=True)
class Measured:
    row: Row
    skipped: list[Skipped]


class _Price(BaseModel):
    """What a protection costs those who use it."""

    errors: Errors
    eer_own_keys: Rate | None
    size: int | None
    remarks: list[str]
    scores: dict[str, list[float]]


class _Leaks(BaseModel):
    """What its templates give away besides the face."""

    linking: Linking | None = None
    linking_with_keys: Linking | None = None
    attributes: dict[str, Attribute] = {}
    scores: dict[str, list[float]] = {}


class _Attacked(BaseModel):
    """What the attackers found."""

    attacks: list[Recovery]
    steps: dict[Level, Step]
    guesses: dict[Level, list[list[float]]]
    leaks: _Leaks
    skipped: list[Skipped]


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


def _what_else_leaks(enrolment: Enrolment, found: dict[Level, Step], siege: Siege) -> _Leaks:
    """Linking and attributes. They build on the attackers who have opened the templates."""

    def winners(*levels: Level) -> list[Outcome]:
        names = {found[level].attack for level in levels if is_open(found[level].verdict)}
        return [outcome for name, outcome in siege.outcomes.items() if name in names]

    keyless, keyed = winners("template", "database"), winners("key")
    verdicts = found["database"].verdict, found["key"].verdict
    labels = enrolment.cohort.attributes
    read = {name: attribute(enrolment, name, keyless, keyed, verdicts) for name in labels}
    attributes = {name: one for name, one in read.items() if one}
    if not (links := link(enrolment, keyless, keyed, verdicts)):
        return _Leaks(attributes=attributes)
    return _Leaks(
        linking=links.without_key, linking_with_keys=links.with_keys, attributes=attributes, scores=links.scores
    )


def _recovery(enrolment: Enrolment, outcome: Outcome) -> Recovery:
    curve = outcome.recovery.by_pairs
    if enrolment.cohort.for_the_page and curve and is_open(curve[-1].verdict):
        return outcome.recovery.model_copy(update={"by_made_up_pairs": as_on_the_page(enrolment, outcome.attack)})
    return outcome.recovery


def _attacked(enrolment: Enrolment, attacks: list[Attack], part: Part, tell: Progress) -> _Attacked:
    siege = besiege(enrolment, [one for one in attacks if part.has(one, enrolment.scheme)], tell)
    found = _steps(enrolment, attacks, siege, part, tell)
    recoveries = [_recovery(enrolment, outcome) for outcome in siege.outcomes.values()]
    tell("linking")
    leaks = _what_else_leaks(enrolment, found, siege) if part.is_whole else _Leaks()
    own_steps = {level: step.attack for level, step in found.items() if step.attack and not step.inherited}
    guesses = {level: siege.outcomes[name].guesses[:2].tolist() for level, name in own_steps.items()}
    faults = {name: error for name, error in siege.failures.items() if not isinstance(error, DataError)}
    skipped = [Skipped.of(enrolment.scheme, error, attack=name) for name, error in faults.items()]
    return _Attacked(attacks=recoveries, steps=found, guesses=guesses, leaks=leaks, skipped=skipped)


def _measured(scheme: Protection, price: _Price, attacked: _Attacked) -> Measured:
    leaks = attacked.leaks
    row = Row.of(
        scheme,
        errors=price.errors,
        eer_own_keys=price.eer_own_keys,
        size=price.size,
        remarks=price.remarks,
        attacks=attacked.attacks,
        steps=attacked.steps,
        guesses=attacked.guesses,
        linking=leaks.linking,
        linking_with_keys=leaks.linking_with_keys,
        attributes=leaks.attributes,
        scores=price.scores | leaks.scores,
    )
    return Measured(row, attacked.skipped)


def _matcher_threshold(errors: Errors) -> float | None:
    return errors.thresholds.get(errors.fmr or "")


def measure_unprotected(cohort: Cohort, control: Row, baseline: Errors, part: Part, tell: Progress) -> Measured:
    """Whatever part is asked for, the embeddings themselves are inverted."""
    scheme = Unprotected()
    attacks = [one for one in suitable(scheme, cohort.length) if one.instant or one.knows in ASKING]
    steps_run: tuple[Level, ...] = (*part.steps, "template") if part.steps else ()
    attacks_run = (*part.attacks, "direct") if part.attacks else ()
    enrolment = Enrolment(cohort, scheme, _matcher_threshold(baseline))
    price = _Price.model_validate(control, from_attributes=True)
    return _measured(scheme, price, _attacked(enrolment, attacks, Part(steps_run, attacks_run), tell))


def _price(cohort: Cohort, scheme: Protection) -> _Price:
    check_matching(scheme, cohort.prior.draw(16))
    found = recognition(cohort, scheme)
    eer = found.errors.eer
    if eer and (eer.low or 0) > _UPSIDE_DOWN:
        raise upside_down(scheme)
    remarks = [str(remark) for remark in call(scheme, "remarks")]
    if recognises_nobody(found.errors):
        remarks.insert(0, _NOBODY)
    return _Price(
        errors=found.errors,
        eer_own_keys=eer_with_own_keys(cohort, scheme) if scheme.keyed and eer else eer,
        size=stored_size(scheme, sample_template(scheme, cohort.length)[None]),
        remarks=remarks,
        scores=found.scores,
    )


def measure(cohort: Cohort, protection: Protection, part: Part, tell: Progress) -> Measured:
    if protection.needs_labels and cohort.about["gender_labels"] == "none":
        raise DataError(f"{protection.name} learns from gender labels. Add a gender column, or give --system.")
    scheme = cohort.fit(protection)
    attacks = [one for one in suitable(scheme, cohort.length) if not one.most_seeds]

    tell("its errors")
    price = cohort.remember_record((scheme,), (scheme.spec, "price"), _Price, lambda: _price(cohort, scheme))
    enrolment = Enrolment(cohort, scheme, _matcher_threshold(price.errors))
    attacked = cohort.remember_record(
        (scheme, *attacks), (scheme.spec, part), _Attacked, lambda: _attacked(enrolment, attacks, part, tell)
    )
    return _measured(scheme, price, attacked)
