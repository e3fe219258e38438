"""All the attackers against one protection, under several keys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from embinv.attacks.base import ASKING, LEVELS, Attack, Level, included
from embinv.errors import EmbinvError
from embinv.measures.attacks import Outcome, Trial
from embinv.measures.enrolment import Enrolment
from embinv.measures.verdicts import severity

KEYS_TRIED = 3


@dataclass(frozen=True)
class Siege:
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # each attacker's, under the key that suited it best
    failures: dict[str, EmbinvError] = field(default_factory=dict)


def _to_try_again(outcomes: list[Outcome]) -> list[Outcome]:
    """All of a step's attackers, or where one has broken it already, a quick one of those, to count the keys."""
    winners = [one for one in outcomes if one.recovery.verdict == "broken"]
    return [min(winners, key=lambda one: (one.attack.slow, one.attack.searches))] if winners else outcomes


def _under_more_keys(first: Outcome, enrolments: Sequence[Enrolment]) -> Outcome:
    """A glance under each key. One that looks worse than the first is measured in full."""
    worst, verdicts = first, [first.recovery.verdict or "untested"]
    for enrolment in enrolments:
        found = Trial(enrolment, first.attack, glance=True).run()
        if severity(found.recovery.verdict) > severity(worst.recovery.verdict):
            found = Trial(enrolment, first.attack).run()
            worst = max(worst, found, key=lambda one: severity(one.recovery.verdict))
        verdicts.append(found.recovery.verdict or "untested")
    worst.recovery.by_key = verdicts
    return worst


def besiege(enrolment: Enrolment, attacks: Sequence[Attack], on_attack: Callable[[str], None]) -> Siege:
    """From the attackers who know least. One that fails to run costs only its own figures."""
    siege, scheme = Siege(), enrolment.scheme
    others = [enrolment.under(number) for number in range(1, KEYS_TRIED if scheme.keyed else 1)]

    def attempt(attack: Attack, work: Callable[..., Outcome], *arguments: object) -> None:
        on_attack(attack.name)
        try:
            siege.outcomes[attack.name] = work(*arguments)
        except EmbinvError as error:
            siege.failures[attack.name] = error

    def at(*levels: Level) -> list[Outcome]:
        return [one for one in siege.outcomes.values() if one.recovery.knows in levels]

    def broken(*levels: Level) -> bool:
        return any(one.recovery.verdict == "broken" for one in at(*levels))

    for level in LEVELS:
        for attack in attacks:
            if attack.knows_about(scheme) == level:
                few = broken(*included(level)) and not enrolment.cohort.for_the_page
                attempt(attack, Trial(enrolment, attack, few=few).run)
        # Asking takes long, and an attacker who has got in that way saw nothing of the key.
        settled = broken(*included(level)) if level in ASKING else broken(*included(level)[:-1])
        if others and not settled:
            for outcome in _to_try_again(at(level)):
                attempt(outcome.attack, _under_more_keys, outcome, others)
    return siege
