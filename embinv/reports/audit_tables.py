"""An audit's figures as tables."""

from embinv.measures.results import Audit, Recovery, Row
from embinv.reports.scores import fmr_name
from embinv.reports.table import Cell, Table

_KNOWS = {
    "template": "the template",
    "several": "several templates",
    "database": "the database",
    "pairs": "leaked pairs",
    "key": "the key",
    "answers": "answers",
    "scores": "scores",
}


def _recovery(found: Recovery, fmr: str) -> dict[str, Cell]:
    shares = {
        "Accepted": found.accepted.get(fmr),
        "Another photo": found.accepted_other.get(fmr),
        "Renewed": found.renewed,
        "Restored": found.restored,
        "RSR": found.rsr.get(fmr),
        "RSR, another photo": found.rsr_other.get(fmr),
        "Gender probe": found.gender,
    }
    knows = Cell(f"{found.pairs or found.tries or ''} {_KNOWS[found.knows]}".strip())
    return {"Knows": knows, "Cosine": Cell.of(found.cosine, ".2f")} | {n: Cell.of(r, ".1%") for n, r in shares.items()}


def _errors(row: Row) -> dict[str, Cell]:
    level = Cell(fmr_name(row.errors.fmr or 0) if row.errors.lowest_fnmr and not row.errors.yes_or_no else None)
    return {
        "EER, stolen token": Cell.of(None if row.errors.yes_or_no else row.errors.eer),
        "EER, normal": Cell.of(row.eer_own_keys),
        "FNMR": Cell.of(row.errors.lowest_fnmr),
        "at FMR": Cell.of(row.errors.false_matches) if row.errors.false_matches else level,
        "Bytes": Cell(row.size, style=","),
    }


def _linking(row: Row) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for title, linking in (("No key", row.linking), ("Both keys", row.linking_with_keys)):
        if linking:
            cells |= {
                title: Cell.of(linking.linkability, ".2f"),
                f"{title}: chance": Cell(linking.shuffled, style=".2f"),
            }
            cells |= {
                f"{title}: worst keys": Cell(max(linking.each, default=None), style=".2f"),
                f"{title}: linker": Cell(linking.by),
            }
    return cells


def _attributes(rows: list[Row]) -> dict[str, dict[str, Cell]]:
    return {
        f"{row.spec} / {name}": {
            "Commonest class": Cell(read.majority, style=".1%"),
            "No key": Cell.of(read.accuracy, ".1%"),
            "With the key": Cell.of(read.accuracy_with_key, ".1%"),
        }
        for row in rows
        for name, read in row.attributes.items()
    }


def tried(found: Recovery) -> bool:
    """An attacker who gave up throughout only repeats the average face."""
    return not all(one.gave_up for one in (found, *found.by_pairs, *found.by_tries))


def tables(audit: Audit) -> list[Table]:
    rows, fmr = [audit.unprotected, *audit.protections], audit.fmr or ""
    runs = {"chance / average face": audit.chance} if audit.chance else {}
    runs |= {f"{row.spec} / {attack.name}": attack for row in rows for attack in row.attacks if tried(attack)}
    success = "Accepted" if fmr else "Cosine"
    judged = fmr and (
        f"Accepted is the share of guesses that pass the unprotected {audit.metric} threshold, "
        f"{abs(audit.thresholds[fmr]):.3f} at FMR {fmr_name(fmr)}, against the same photo. Renewed is the share that "
        "pass against a new template under a new key. "
    )

    def curves(*levels: str) -> dict[str, dict[str, Cell]]:
        steps = {name: one.by_pairs + one.by_tries for name, one in runs.items() if one.knows in levels}
        return {name: {str(s.pairs or s.tries): _recovery(s, fmr)[success] for s in own} for name, own in steps.items()}

    costs = {row.spec: _errors(row) for row in rows}
    if audit.at_unit_length:
        costs["unprotected, at unit length"] = _errors(Row(errors=audit.at_unit_length))
    found = [
        Table(
            "protections",
            "Protections: what each costs",
            "In the stolen-token scenario an impostor has the victim's key, and in the normal one a key of their own. "
            "The FNMR is the stolen-token one. A yes-or-no scheme has one operating point and no EER.",
            costs,
        ),
        Table(
            "linkability",
            "Protections: linking two databases",
            "D_sys of the best linker: 0 if a person's templates cannot be linked and 1 if they always can. It pools "
            "several pairs of keys. Chance is what shuffled labels give.",
            {row.spec: _linking(row) for row in rows if row.linking},
        ),
        Table("attributes", "Protections: attributes that are read from the templates", "", _attributes(rows)),
        Table(
            "attacks",
            "Protections: what each attacker recovers",
            f"Cosine is the mean cosine of the guess to the true embedding. {judged}"
            + "RSR is the share accepted of the faces that are rebuilt from the guesses. " * bool(audit.system)
            + "Attackers who gave up are left out. Where all fail, the scheme is not thereby secure.",
            {name: _recovery(attack, fmr) for name, attack in runs.items()},
        ),
        Table(
            "leaked-pairs",
            f"Protections: {success.lower()} against the number of leaked pairs",
            "The pairs are other people's embeddings, with their templates under the victims' key.",
            curves("pairs"),
        ),
        Table(
            "matcher-scores",
            f"Protections: {success.lower()} against the tries at a matcher that tells its score",
            "",
            curves("scores"),
        ),
        Table(
            "matcher-answers",
            f"Protections: {success.lower()} against the tries at one that says yes or no",
            "",
            curves("answers"),
        ),
    ]
    return [table for table in found if table.columns]
