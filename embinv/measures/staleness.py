"""Stored verdicts hold only for the attackers that gave them. Where those have changed since, nothing stays green."""

from embinv._util.foreign import is_foreign
from embinv.attacks.base import Attack
from embinv.measures.results import Audit, Row

_RULES = {"verdicts and guessing game": 1}  # Raise it when they change.
OUTDATED = "It was measured by an earlier embinv, with fewer attackers or no guessing game. Measure it again."


def editions() -> dict[str, int]:
    """What an audit records of those who made it."""
    return _RULES | {name: kind.edition for name, kind in Attack.known().items()}


def is_stale(audit: Audit) -> bool:
    """A user's attack that is loaded now and was not then makes no difference."""
    users = {name for name, kind in Attack.known().items() if is_foreign(kind())}
    return any(audit.editions.get(name) != edition for name, edition in editions().items() if name not in users)


def _without_green(row: Row) -> Row:
    row = row.model_copy(deep=True, update={"stale": True})
    for step in row.steps.values():
        if step.verdict == "held":
            step.verdict, step.limit = "untested", OUTDATED
    for linking in (row.linking, row.linking_with_keys):
        if linking and linking.verdict == "held":
            linking.verdict = "untested"
    for read in row.attributes.values():
        read.verdict = "untested" if read.verdict == "held" else read.verdict
        read.verdict_with_key = "untested" if read.verdict_with_key == "held" else read.verdict_with_key
    return row


def as_known_today(audit: Audit) -> Audit:
    """What was broken stays broken, and every figure stays."""
    if not is_stale(audit):
        return audit
    rows = [*map(_without_green, audit.protections)]
    return audit.model_copy(update={"unprotected": _without_green(audit.unprotected), "protections": rows})
