"""An audit as a report. The terminal, the files and the page's Results tab all show it."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from embinv.measures.cohort import Cohort
from embinv.measures.flat import flat
from embinv.measures.results import Audit, Row, Skipped
from embinv.reports import plots
from embinv.reports.audit_tables import tables
from embinv.reports.report import Report
from embinv.reports.sentences import headlines, opening, sentences
from embinv.reports.sheets import Tile, sheet
from embinv.reports.summary import summary
from embinv.system import System


def notes(audit: Audit) -> list[str]:
    """What was measured on whom, and what was left out."""
    data, plain = audit.data, audit.unprotected
    labelled, left_out = data.get("people") is not None, data.get("left_out", {})
    lines = [
        f"{data['name']}: {data['embeddings']:,} embeddings of length {data['length']}"
        + (f", of {data['people']:,} people." if labelled else ", with no labels."),
        f"{data['tested_embeddings']:,} embeddings are tested and {plain.attacks[0].victims} of them attacked. "
        + (
            f"The attacker has {data['attacker_embeddings']:,} embeddings of {data['attacker_people']:,} other people."
            if labelled
            else f"The attacker has {data['attacker_embeddings']:,} from the second half of the rows, which may show "
            "some of the same people."
        ),
    ]
    stale = ", ".join(dict.fromkeys(row.name for row in audit.protections if row.stale))
    conditions = {
        f"Stale: {stale}. An earlier embinv measured these, so none of their steps counts as held.": stale,
        f"Only a part was run: {', '.join(data.get('part', []))}.": data.get("part"),
        "These are a random sample of the data.": data.get("sampled"),
        "Left out: " + ", ".join(f"{n:,} with {why}" for why, n in left_out.items() if n) + ".": any(left_out.values()),
        "Skipped: error rates and linkability, which need labels and several photos of a person.": not plain.errors.det,
        "Skipped: the share accepted. With no threshold, the verdicts rest on an estimate of one.": not audit.fmr,
        "There are too few people to measure at an FMR of 0.1%.": float(audit.fmr or 0) > 0.001
        and not data.get("chosen_fmr"),
        f"{data.get('near_victims')} rows were kept from the attacker, since they may show a victim.": data.get(
            "near_victims"
        ),
        f"Errors and linking use {data.get('listed_comparisons')} of the listed comparisons.": data.get(
            "listed_comparisons"
        ),
        "The attacker has fewer embeddings than twice their length, so real attackers may do better.": (
            not data.get("prior") and data["attacker_embeddings"] < 2 * data["length"]
        ),
        f"The attackers' prior is {data.get('prior')}.": data.get("prior"),
        "Protections that learn got gender labels from the system's probe.": data["gender_labels"] == "model-labelled",
    }
    lines += [line for line, holds in conditions.items() if holds]
    lines += [f"Skipped {one.spec}{f' / {one.attack}' if one.attack else ''}: {one.reason}" for one in audit.skipped]
    versions = ", ".join(f"{name} {number}" for name, number in audit.versions.items())
    return [
        *lines,
        f"Intervals are 95% and count people. Seed {audit.seed}, data {data['checksum'][:16]}, {versions}.",
    ]


_ACROSS = 8


def _tiles(audit: Audit, system: System, guesses: np.ndarray, truth: np.ndarray, titles: Iterable[str]) -> list[Tile]:
    faces = system.invert(guesses)
    judged = audit.fmr and audit.metric == system.metric and not system.cannot_embed
    scores = system.compare(system.embed(faces), truth).tolist() if judged else [None] * len(faces)
    return [*map(Tile, faces, titles, scores)]


def _unprotected_faces(audit: Audit, system: System, victims: np.ndarray) -> Image.Image:
    tiles = _tiles(audit, system, victims, victims, [""] * len(victims))
    rows = [tiles[first : first + _ACROSS] for first in range(0, len(tiles), _ACROSS)]
    caption = f"Rebuilt with {system.name} from the embeddings as they are stored. No photo was used."
    return sheet(rows, caption, system, audit.thresholds.get(audit.fmr or "", 0))


def _faces(audit: Audit, system: System, victims: np.ndarray) -> Image.Image:
    """The first victims as each step's attacker gets them back."""
    rows = []
    for number, row in enumerate((audit.unprotected, *audit.protections)):
        name = f"{number}. {row.name}" if number else row.name
        for victim, guesses in zip(victims, zip(*row.guesses.values(), strict=True), strict=False):
            rows.append([Tile(None, name), *_tiles(audit, system, np.array(guesses), victim, row.guesses)])
    caption = "Two victims a scheme. One face proves nothing, and a rejected one means only that this attacker failed."
    return sheet(rows, caption, system, audit.thresholds.get(audit.fmr or "", 0))


def _figures(audit: Audit, rows: list[Row], every_setting: bool) -> dict[str, tuple[str, plots.Figure]]:
    figures = {}
    if audit.unprotected.errors.det:
        figures["det"] = ("DET curves of the protections", plots.protections_det(audit, rows))
        figures["trade-off"] = ("Accuracy against reversibility", plots.trade_off(audit, rows))
    figures["leaked-pairs"] = ("What leaked pairs give away", plots.against(audit, rows, "pairs"))
    figures["matcher-scores"] = (
        "What the matcher's scores give away",
        plots.against(audit, [audit.unprotected, *rows], "scores"),
    )
    figures["matcher-answers"] = (
        "What its yes or no gives away",
        plots.against(audit, [audit.unprotected, *rows], "answers"),
    )
    if every_setting:
        figures["attacks"] = ("What each step's best attacker recovers", plots.attackers(audit))
        for number, row in enumerate((audit.unprotected, *rows)):
            if row.scores and row.linking and row.linking.curve:
                figures[f"scores-{number}"] = (f"Scores of {plots.label(audit, row)}", plots.distributions(row))
                figures[f"linking-{number}"] = (
                    f"Linking {plots.label(audit, row)}",
                    plots.linking_curve(row, row.linking),
                )
    return {name: titled for name, titled in figures.items() if titled[1]["data"]}


def news(audit: Audit, finished: Row | Skipped | None, system: System | None) -> str:
    """What the terminal prints while the audit runs: first the opening, and then each scheme as it is finished."""
    if finished is None:
        return "\n".join(opening(audit, system))
    if isinstance(finished, Skipped):
        return f"{finished.spec}\n  Skipped: {finished.reason}"
    return "\n  ".join([finished.spec, *(line for _, line in headlines(audit, finished))])


def audit_report(audit: Audit, cohort: Cohort | None = None, *, every_setting: bool = True) -> Report:
    """Without `every_setting`, only the tables show more than each protection's first. A cohort's system adds faces."""
    system, victims = (cohort.system, cohort.victims.embeddings[: 2 * _ACROSS]) if cohort else (None, np.zeros(0))
    about = opening(audit, system)
    firsts = {row.name: row for row in audit.protections[::-1]}
    rows = [row for row in audit.protections if every_setting or firsts[row.name] is row]
    verdicts = {plots.label(audit, row): sentences(audit, row) for row in (audit.unprotected, *rows) if row.steps}
    verdicts |= {f"Skipped: {one.spec}": [("untested", one.reason)] for one in audit.skipped if not one.attack}
    texts = {"about": about} | {title: [line for _, line in lines] for title, lines in verdicts.items()}
    kinds = ((row.spec, *kind) for row in (audit.unprotected, *audit.protections) for kind in row.scores.items())
    return Report(
        "audit",
        f"Audit of {audit.data['name']}",
        flat(audit, texts),
        about,
        tables(audit),
        _figures(audit, rows, every_setting),
        {"The faces that come back from each scheme": _faces(audit, system, victims)} if system else {},
        notes(audit),
        verdicts,
        [("protection", "kind", "score"), *((spec, kind, s) for spec, kind, scores in kinds for s in scores)],
        _unprotected_faces(audit, system, victims) if system else None,
        summary(audit),
        {row.name for row in audit.protections} | {one.name for row in rows for one in row.attacks if not one.gave_up},
    )
