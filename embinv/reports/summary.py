"""The table that an audit opens with: each scheme's verdicts, breaking points, linking and cost."""

from embinv.measures.results import Audit, Row
from embinv.reports.scores import fmr_name
from embinv.reports.sentences import LEGEND, breaking_point
from embinv.reports.table import Cell, Table


def _cells(row: Row) -> dict[str, Cell]:
    cells = {}
    for level, step in row.steps.items():
        notes = [breaking_point(level, step)]
        if 0 < step.keys < step.keys_tried and not step.inherited:
            notes.append(f"{step.keys} of {step.keys_tried} keys")
        cells[str(level)] = Cell(step.verdict, note=", ".join(filter(None, notes)).removeprefix(f"{step.verdict} "))
    cells["linking"] = Cell((row.linking and row.linking.verdict) or "untested")
    missed = row.errors.lowest_fnmr
    return cells | {"FNMR": Cell(missed.value if missed else None, style=".1%"), "bytes": Cell(row.size, style=",")}


def summary(audit: Audit) -> Table:
    rows = {row.spec: _cells(row) for row in (audit.unprotected, *audit.protections) if row.steps}
    if audit.at_unit_length and (missed := audit.at_unit_length.lowest_fnmr) and audit.unprotected.spec in rows:
        rows[audit.unprotected.spec]["FNMR"] = Cell(missed.value, style=".1%", note="at unit length")
    level = f" at an FMR of {fmr_name(audit.fmr)}" if audit.fmr else ""
    note = (
        "Each step says what the attacker has. Linking is between two databases with no key. The FNMR is the share of "
        f"genuine attempts that are turned away{level}. {LEGEND}"
    )
    return Table("verdicts", "The verdict at each step of an attacker's knowledge", note, rows)
