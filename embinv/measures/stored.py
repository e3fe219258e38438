"""The results in a system's folder: the paper's experiments in one file, and each protection in one of its own."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from embinv.errors import ModelError
from embinv.measures import migration
from embinv.measures.results import FORMAT, Audit, Evaluation, Row
from embinv.measures.staleness import as_known_today
from embinv.plugins import plugin_checksum
from embinv.protections.base import Protection
from embinv.system import System
from embinv.system.gender_probe import USABLE
from embinv.system.released import CARRIED_OVER

T = TypeVar("T")


class _OneProtection(BaseModel):
    format: int = FORMAT
    system: dict[str, Any]
    audit: Audit
    plugin: str | None = None  # the checksum of the code that was measured, if it is a user's

    def current(self) -> Audit | None:
        """Verdicts on a plugin do not hold once it has been edited."""
        loaded = {plugin_checksum(row.name) for row in self.audit.protections}
        return None if self.plugin and loaded - {self.plugin, None} else self.audit


def as_json(record: BaseModel) -> bytes:
    """One line a section, which keeps the file small and its diffs readable."""
    sections = {"format": FORMAT} | record.model_dump(exclude_defaults=True)
    return ("{\n" + ",\n".join(f'"{name}": {json.dumps(part)}' for name, part in sections.items()) + "\n}\n").encode()


def _read(path: Path, formats: dict[int, Callable[..., T]], system: System | None = None) -> T | None:
    """None if there is no such file, or it was measured with other weights than those of `system`."""
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise ModelError(f"{path} has format {stored['format']}, from a later release. Upgrade embinv.")
        valid = not system or system.manifest.vouches_for(stored["system"]["checksums"])
        return formats[stored["format"]](stored) if valid else None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is damaged. Run `embinv evaluate --save` for its system again.") from error


def read_evaluation(path: Path, system: System | None = None) -> Evaluation | None:
    formats: dict[int, Callable[..., Evaluation]] = {1: migration.evaluation}
    formats |= dict.fromkeys((2, 3), Evaluation.model_validate)  # Format 3 only added to format 2.
    found = _read(path, formats, system)
    return found and found.model_copy(update={"audit": found.audit and as_known_today(found.audit)})


@lru_cache(maxsize=8)
def audit_of(system: System) -> Audit | None:
    """The protections' files, joined into one audit."""
    order = {name: place for place, name in enumerate(Protection.known())}
    paths = system.folder.glob("protections/*/results.json")
    formats: dict[int, Callable[..., Audit | None]] = {1: lambda old: migration.audit(old["audit"])}
    formats |= dict.fromkeys((2, 3), lambda new: _OneProtection(**new).current())
    ordered = sorted(paths, key=lambda path: (order.get(path.parent.name, len(order)), path))
    audits = [as_known_today(audit) for path in ordered if (audit := _read(path, formats, system))]
    rows = [row for audit in audits for row in audit.protections]
    return audits[0].model_copy(update={"protections": rows}) if audits else None


@lru_cache(maxsize=8)
def evaluation_of(system: System) -> Evaluation | None:
    """All that `embinv evaluate --save` has measured on these weights."""
    found = read_evaluation(system.folder / "results.json", system)
    return found and found.model_copy(update={"audit": audit_of(system)})


def is_of_another_inverter(results: Evaluation, system: System) -> bool:
    """A borrowed inverter gets better with embinv, while the system's own files stay the same."""
    return bool(system.lender) and results.system.get("inverter") != system.inverter_stamp


def probe_fault(system: System, results: Evaluation | None) -> str | None:
    """Why its gender probe must give no verdict on a face."""
    if system.gender_probe is None:
        return "This system has no gender probe."
    accuracy = results and results.unprotected.gender
    if accuracy and accuracy.value < USABLE:
        return (
            f"Its gender probe is right for only {accuracy.value:.0%} of other photos. Add the system again to mend it."
        )
    if not accuracy and system.manifest.gender_probe.startswith(CARRIED_OVER):
        return "Its gender probe was carried over, and those can be near chance. Add the system again to mend it."
    return None


def without_faulty_probe(system: System, summary: dict[str, Any]) -> dict[str, Any]:
    return (
        summary | {"gender": dict.fromkeys(summary["gender"])}
        if probe_fault(system, evaluation_of(system))
        else summary
    )


def row_of(system: System, protection: Protection) -> Row | None:
    """What has been measured for a protection at these settings."""
    audit = audit_of(system)
    return audit.row(protection.spec) if audit else None


def store_audit(folder: Path, results: Evaluation, audit: Audit) -> None:
    """Measuring one protection leaves the others' figures alone."""
    for name in dict.fromkeys(row.name for row in audit.protections):
        rows = [row for row in audit.protections if row.name == name]
        own = audit.model_copy(update={"protections": rows, "skipped": []})
        (folder / "protections" / name).mkdir(parents=True, exist_ok=True)
        (folder / "protections" / name / "results.json").write_bytes(
            as_json(_OneProtection(system=results.system, audit=own, plugin=plugin_checksum(name)))
        )
