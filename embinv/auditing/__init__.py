"""An audit: for each protection its price in errors, its linkability, and what every suitable attacker recovers."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from numpy.typing import ArrayLike

from embinv._util.progress import note
from embinv.attacks.base import Level
from embinv.auditing.split import split
from embinv.datasets.embeddings import EmbeddingSet
from embinv.errors import SettingError
from embinv.measures.audit import audit_cohort
from embinv.measures.cohort import Protocol
from embinv.measures.protection import Part
from embinv.measures.results import Audit, Row, Skipped
from embinv.protections import default_protections, parse_protection
from embinv.protections.base import Protection
from embinv.protections.seeds import check_seed
from embinv.reports.audit import audit_report, news
from embinv.reports.report import Report
from embinv.system import System
from embinv.system.origin import check_origin
from embinv.system.registry import load
from embinv.system.scale import at_own_scale
from embinv.vectors import Metric


def _as_protection(given: Protection | str) -> Protection:
    if not isinstance(given, Protection | str):
        raise SettingError(f"{given!r} is no protection. Give a name, or an instance such as embinv.PEMIU(32).")
    return parse_protection(given) if isinstance(given, str) else given


def audit(
    embeddings: ArrayLike | EmbeddingSet,
    people: ArrayLike | None = None,
    protections: Iterable[Protection | str] | Protection | str | None = None,
    *,
    gender: ArrayLike | None = None,
    system: System | str | os.PathLike[str] | None = None,
    seed: int = 0,
    attributes: Mapping[str, ArrayLike] | None = None,
    comparisons: ArrayLike | None = None,
    fmr: float | None = None,
    threshold: float | None = None,
    metric: Metric | None = None,
    steps: Iterable[Level] = (),
    attacks: Iterable[str] = (),
    tell: Callable[[str], None] | None = None,
) -> Report:
    """Audit protections, by default all, on embeddings with a label for each one's person.

    Without `people`, only the attacks run. With the `system` that made the embeddings, faces are rebuilt too.
    `gender` has "female" or "male" for each embedding, and `attributes` has other labels by name.
    `comparisons` has two row numbers each. `fmr`, `threshold` and `metric` say how the unprotected system decides.
    `steps` and `attacks` run just a part. `tell` is handed each scheme's verdicts as text, as soon as they are known.
    """
    data = (
        embeddings if isinstance(embeddings, EmbeddingSet) else EmbeddingSet.of(embeddings, people, gender, attributes)
    )
    opened = system if system is None or isinstance(system, System) else load(system)
    if opened:
        check_origin(opened, data.matrix)
        scaled = at_own_scale(opened, data.matrix)
        if scaled.remark:
            note(scaled.remark)
        if threshold is not None and (metric or opened.metric) == "euclidean":
            threshold *= scaled.factor  # It is in the data's own units.
        data, opened = replace(data, matrix=scaled.matrix), opened if scaled.is_usable else None
    given = [protections] if isinstance(protections, Protection | str) else protections
    chosen = default_protections(data.length) if given is None else [*map(_as_protection, given)]
    part = Part(tuple(steps), tuple(attacks))
    cohort = split(data, check_seed(seed), opened, Protocol(fmr, threshold, metric), comparisons)

    def listen(so_far: Audit, finished: Row | Skipped | None) -> None:
        if tell:
            tell(news(so_far, finished, opened))

    return audit_report(audit_cohort(cohort, chosen, part, listen), cohort)
