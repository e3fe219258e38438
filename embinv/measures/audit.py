"""Every protection on one cohort, each on a core of its own. One that fails costs only its own row."""

import platform
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from importlib.metadata import version

from threadpoolctl import threadpool_limits

import embinv
from embinv._util.cache import resumable
from embinv._util.foreign import is_foreign
from embinv._util.progress import bar
from embinv.attacks.base import Attack
from embinv.engine import parallel
from embinv.errors import EmbinvError
from embinv.measures.cohort import Cohort
from embinv.measures.control import average_face, control
from embinv.measures.protection import Measured, Part, Progress, measure, measure_unprotected
from embinv.measures.recognition import recognition
from embinv.measures.results import Audit, Row, Skipped
from embinv.measures.staleness import editions
from embinv.protections.base import Protection
from embinv.protections.unprotected import Unprotected

Listener = Callable[[Audit, Row | Skipped | None], None]  # It hears of the control, and then of each finished row.


def _begun(cohort: Cohort, unprotected: Row, part: Part) -> Audit:
    system, versions = cohort.system, {"embinv": embinv.__version__, "python": platform.python_version()}
    models = system and {"name": system.name, "checksums": system.manifest.checksums, "inverter": system.inverter_stamp}
    return Audit(
        seed=cohort.seed,
        versions=versions | {name: version(name) for name in ("numpy", "scipy", "numba", "onnxruntime")},
        editions=editions(),
        system=models or None,
        data=cohort.about | ({} if part.is_whole else {"part": [*part.steps, *part.attacks]}),
        thresholds=cohort.thresholds,
        metric=cohort.metric,
        chance=average_face(cohort),
        unprotected=unprotected,
        at_unit_length=None if cohort.metric == "cosine" else recognition(cohort, Unprotected()).errors,
    )


def audit_cohort(
    cohort: Cohort, protections: Sequence[Protection], part: Part = Part(), listen: Listener = lambda *_: None
) -> Audit:
    """Matrix products keep to one thread: theirs spin beside other work, and round differently with the cores."""
    stopped, speaking, users_turn = threading.Event(), threading.Lock(), threading.Lock()
    users_attacks = any(is_foreign(kind()) for kind in Attack.known().values())

    def tell(title: str, work: str) -> None:
        if stopped.is_set():
            raise KeyboardInterrupt
        shown.set_postfix_str(f"{title}: {work}", refresh=False)
        shown.update(0)

    def measured(protection: Protection | None) -> Measured | Skipped:
        progress: Progress = partial(tell, protection.title if protection else "Unprotected")
        if protection is None:
            return measure_unprotected(cohort, audit.unprotected, baseline, part, progress)
        try:
            return measure(cohort, protection, part, progress)
        except EmbinvError as error:
            return Skipped.of(protection, error, users=is_foreign(protection))

    def job(protection: Protection | None) -> Measured | Skipped:
        users_code = users_attacks or (protection is not None and is_foreign(protection))
        with users_turn if users_code else nullcontext():  # It may keep state, such as NumPy's global seed.
            found = measured(protection)
        with speaking:
            listen(audit, found if isinstance(found, Skipped) else found.row)
            shown.update()
        return found

    with resumable(cohort.stamp), threadpool_limits(1):
        audit = _begun(cohort, control(cohort), part)
        listen(audit, None)
        baseline = audit.at_unit_length or recognition(cohort, Unprotected()).errors
        with bar("Auditing", 1 + len(protections), unit="scheme", leave=False) as shown:
            results = parallel(job, [None, *protections], on_failure=stopped.set)

    unprotected, *rows = (one.row for one in results if isinstance(one, Measured))
    skipped = [fault for one in results for fault in (one.skipped if isinstance(one, Measured) else [one])]
    return audit.model_copy(update={"unprotected": unprotected, "protections": rows, "skipped": skipped})
