"""Every protection of an audit in turn. A finished row is kept on disk until all are done, so that a run resumes."""

import inspect
import json
import platform
import shutil
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import embinv
from embinv._util.disk_cache import checksum, code_checksum
from embinv._util.files import cache, fingerprint, write_text
from embinv._util.progress import note
from embinv.attacks.base import Attack
from embinv.errors import DataError, EmbinvError
from embinv.evaluation.audit.cohort import Cohort
from embinv.evaluation.audit.measure import Row, measure, recognition, recovery
from embinv.protections.base import Protection

FORMAT = 1


def _code(protection: Protection) -> str | None:
    """A checksum of all code that a row depends on, or None if some has no file, as in a notebook."""
    try:
        return code_checksum(*(Path(inspect.getfile(kind)) for kind in (type(protection), *Attack.known().values())))
    except (TypeError, OSError):
        return None


def _row(cohort: Cohort, protection: Protection, folder: Path) -> Row:
    code = _code(protection)
    path = folder / f"{fingerprint(protection.spec, type(protection).__qualname__, code)}.json"
    if code and path.exists():
        return json.loads(path.read_bytes())
    row = measure(cohort, protection)
    with suppress(DataError):  # With nowhere to keep it, the audit goes on and cannot resume.
        write_text(path, json.dumps(row))
    return row


def audit_cohort(cohort: Cohort, protections: Sequence[Protection]) -> Row:
    system = cohort.system
    models = system and (system.manifest.embedder_key, system.manifest.checksums)
    data = [checksum(part) for part in (cohort.embeddings, cohort.pairs, cohort.victims, cohort.others)]
    labels = cohort.female is not None and checksum(cohort.female)
    folder = cache() / "audits" / fingerprint(data, labels, cohort.about, cohort.seed, models)
    rows, skipped = [], []
    for number, protection in enumerate(protections, 1):
        note(f"[{number}/{len(protections)}] {protection.spec}")
        named = {"name": protection.name or protection.title, "settings": protection.settings, "spec": protection.spec}
        looks = {"title": protection.title, "colour": protection.colour, "keyed": protection.keyed}
        try:
            if protection.needs_labels and cohort.about["gender_labels"] == "none":
                raise DataError(f"{named['name']} learns from gender labels. Add a gender column, or give --system.")
            rows.append(named | looks | _row(cohort, protection, folder))
        except EmbinvError as error:
            skipped.append(named | {"reason": str(error)})
            note(f"Skipped {protection.spec}: {error}")
    fmr, threshold = cohort.operating_point
    errors, itself = (
        recognition(cohort, cohort.pairs, cohort.scores),
        recovery(cohort, cohort.embeddings[cohort.victims[:, 0]]),
    )
    unprotected = errors | itself | {"intervals": errors["intervals"] | itself["intervals"]}
    shutil.rmtree(folder, ignore_errors=True)
    versions = {"embinv": embinv.__version__, "python": platform.python_version()}
    return {
        "format": FORMAT,
        "seed": cohort.seed,
        "versions": versions | {name: version(name) for name in ("numpy", "scipy", "numba", "onnxruntime")},
        "system": system and {"name": system.name, "checksums": system.manifest.checksums},
        "data": cohort.about,
        "unprotected": unprotected | {"fmr": fmr, "threshold": threshold},
        "protections": rows,
        "skipped": skipped,
    }


def without_scores(audit: Row) -> Row:
    """The figures alone. The raw scores are a hundred times larger."""

    def bare(row: Row) -> Row:
        return {name: value for name, value in row.items() if name != "scores"}

    return audit | {"unprotected": bare(audit["unprotected"]), "protections": [*map(bare, audit["protections"])]}
