"""From the attackers' figures and the guessing game to a verdict at each step of knowledge.

"Held" must be earned: all of a step's attackers ran and failed, the game was lost, and the steps within it held too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from embinv.attacks.base import ASKING, LEVELS, Level, included
from embinv.measures.results import Game, Recovery, Step, Verdict

TOO_FEW = "The victims are too few to tell a leak from luck."


def severity(verdict: Verdict | None) -> int:
    return get_args(Verdict).index(verdict or "untested")


def worst(*verdicts: Verdict) -> Verdict:
    return max(verdicts, key=severity)


def is_open(verdict: Verdict | None) -> bool:
    return verdict in ("leaks", "broken")


def strongest(attacks: Sequence[Recovery]) -> Recovery:
    """Of those with the worst verdict, the one that did best on made-up people. The victims do not choose it."""
    return max(attacks, key=lambda one: (severity(one.verdict), round(one.rehearsal or 0, 2)))


def resting_on(own: Verdict, step: Verdict) -> Verdict:
    """Linking and attributes hold only where the step that they rest on does."""
    return worst(own, "unproven" if is_open(step) else step)


def _breaking_point(attacks: Sequence[Recovery]) -> int | None:
    points = (point for one in attacks for point in one.by_pairs + one.by_tries)
    return min((point.pairs or point.tries or 0 for point in points if point.verdict == "broken"), default=None)


@dataclass(frozen=True)
class Evidence:
    attacks: Sequence[Recovery]
    gaps: Mapping[Level, str]  # what kept some of a step's own attackers from running
    play: Callable[[Level], Game | str]  # the step's game, or why it could not be played


def _keys(attacks: Sequence[Recovery], best: Recovery, verdict: Verdict) -> tuple[int, int]:
    """Under how many keys the step's attackers came to this verdict, and under how many they were tried."""
    under_each_key = zip(*(one.by_key for one in attacks if len(one.by_key) == len(best.by_key)), strict=True)
    verdicts = [worst(*each) for each in under_each_key]
    return verdicts.count(verdict), len(verdicts)


def _by_attackers(attacks: Sequence[Recovery], gap: str | None) -> Step:
    """The step before its guessing game."""
    verdict: Verdict = "untested" if gap else "held"
    if not attacks:
        return Step(verdict=verdict, limit=gap)
    best = strongest(attacks)
    verdict = worst(verdict, best.verdict or "untested")
    keys, tried = _keys(attacks, best, verdict)
    limit = (gap or TOO_FEW) if verdict == "untested" else None
    return Step(
        verdict=verdict, attack=best.name, limit=limit, keys=keys, keys_tried=tried, breaks_at=_breaking_point(attacks)
    )


def _own_step(level: Level, evidence: Evidence, inherited: Verdict) -> Step:
    attacks = [one for one in evidence.attacks if one.knows == level]
    gap = evidence.gaps.get(level)
    step = _by_attackers(attacks, gap)
    if is_open(step.verdict) or (gap and not attacks) or (is_open(inherited) and level not in ASKING):
        return step
    game = evidence.play(level)
    if isinstance(game, str):
        return step.model_copy(update={"verdict": worst(step.verdict, "untested"), "limit": step.limit or game})
    verdict = "unproven" if game.won or step.breaks_at else step.verdict
    return step.model_copy(update={"verdict": verdict, "game": game})


def steps(evidence: Evidence) -> dict[Level, Step]:
    """Where a step includes one with a worse verdict than its own, it gets that verdict."""
    found: dict[Level, Step] = {}
    for level in LEVELS:
        lesser = included(level)[-2] if included(level)[1:] else None
        before = found[lesser] if lesser else Step(verdict="held")
        own = _own_step(level, evidence, before.verdict)
        if severity(before.verdict) > severity(own.verdict):
            own = before.model_copy(update={"inherited": before.inherited or lesser, "breaks_at": own.breaks_at})
        found[level] = own
    return found
