"""Results as tables, ours beside the paper's. The report, its CSV and the page all show these."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, reduce
from typing import Any

from embinv._util.files import bundled
from embinv.datasets.lfw import LABELS_HINT
from embinv.evaluation.audit import tables as audit_tables
from embinv.evaluation.cells import Cell, Table, fmr_name
from embinv.evaluation.metrics import shown_fmrs
from embinv.evaluation.plots import condition_name, in_order

Results = dict[str, Any]
FMRS = {"0.001": "FMR 0.1%", "0.01": "FMR 1%"}


@cache
def _paper_figures() -> Results:
    return json.loads((bundled("assets") / "paper.json").read_bytes())


def _at(tree: Any, *keys: str) -> Any:
    return reduce(lambda branch, key: (branch or {}).get(key), keys, tree)


def _rate(rate: Results | None, *paper: str, style: str = ".2%") -> Cell:
    return Cell(**(rate or {}), paper=_at(_paper_figures(), *paper) if paper else None, style=style)


def _conditions(section: Results) -> list[tuple[str, Results]]:
    return [(condition, section[condition]) for condition in in_order(section)]


def fmrs(results: Results) -> dict[str, str]:
    """The FMRs that the pairs support, with their names. A first release's results hold only the usual two."""
    held = results["verification"]["unprotected"]["fnmr"]
    shown = [f"{fmr:g}" for fmr in shown_fmrs(results["data"]["non_mated_pairs"])]
    return {fmr: f"FMR {fmr_name(fmr)}" for fmr in shown if fmr in held}


def _lowest(results: Results) -> list[tuple[str, str]]:
    return list(fmrs(results).items())[:1]


def on_lfw(results: Results) -> bool:
    """Only then do the paper's figures belong beside ours."""
    return results["data"].get("name", "LFW") == "LFW"


def _table_1(results: Results) -> Iterator[Table]:
    rows = {}
    for k, row in _conditions(results["verification"]):
        cells = {"EER": _rate(row["eer"], "table_1", k, "eer")}
        for fmr, name in fmrs(results).items():
            cells[f"FNMR at {name}"] = _rate(row["fnmr"][fmr], "table_1", k, "fnmr", fmr)
            cells[f"RSR at {name}"] = _rate(_at(results, "reversibility", k, "rsr", fmr), "table_1", k, "rsr", fmr)
        rows[condition_name(k)] = cells
    pairs = results["data"]["non_mated_pairs"]
    lowest = shown_fmrs(pairs)[0]
    note = (
        "Each template has its own uniform shuffle. RSR is the share of reconstructions that the unprotected system "
        f"accepts against the same photo. The threshold at FMR {fmr_name(lowest)} rests on "
        f"{int(pairs * lowest + 1e-9)} of {pairs:,} non-mated pairs, and the intervals leave its own uncertainty out."
    ) + on_lfw(results) * (
        " Our figures differ from the paper's because the embedder and the inverter are other networks: a weaker "
        "embedder errs more, and a closer inverter is accepted more."
    )
    yield Table("table-1", "Table I: error rates and reversibility", note, rows)


def _table_2(results: Results) -> Iterator[Table]:
    if results.get("gender") == {}:
        yield Table(
            "table-2", "Table II: gender prediction", f"Skipped: there were no gender labels. {LABELS_HINT}", {}
        )
    if not results.get("gender"):
        return
    readings = {
        "within": (
            "as the paper's numbers were made",
            "10-fold cross-validation within the reconstructions of one K, with a uniform shuffle for each template. "
            "Embedders differ in how plainly they hold gender, which moves the first rows.",
        ),
        "transfer": (
            "as the paper's text describes it",
            "The SVM is trained on unprotected embeddings of originals and applied to other people's reconstructions, "
            "with a uniform shuffle for each template. The paper gives no figures for this reading.",
        ),
    }
    for reading, (title, note) in readings.items():
        rows = {
            "Original photos" if k == "original" else condition_name(k): {
                kernel: _rate(rate, "table_2", k if reading == "within" else "", kernel, style=".1%")
                for kernel, rate in row[reading].items()
            }
            for k, row in sorted(_conditions(results["gender"]), key=lambda item: item[0] != "original")
        }
        yield Table(f"table-2-{reading}", f"Table II: gender prediction, {title}", note, rows)


def _table_3(results: Results) -> Iterator[Table]:
    protocol = (
        "One permutation for all faces, as the authors did."
        if results["protocol"]["shared_permutation"]
        else "One permutation for each face. The authors used one for all faces, which --shared-permutation gives."
    )
    note = f"{protocol} An inverter that lands closer to the embedding keeps a high RSR up to a larger P."
    for k, cells in _conditions(results.get("complexity", {})):
        rows = {
            f"P = {p}": {
                f"RSR at {name}": _rate(cell["rsr"][fmr], "table_3", k, p, fmr) for fmr, name in fmrs(results).items()
            }
            | {"Mean similarity": Cell(cell["similarity"], style=".3f")}
            | {f"Gender probe on the {what}": _rate(rate, style=".1%") for what, rate in cell["probe"].items()}
            for p, cell in cells.items()
        }
        yield Table(f"table-3-{k}", f"Table III: RSR against P at K = {k}", note, rows)


def _linking(results: Results) -> Iterator[Table]:
    rows = {
        condition_name(k): {
            "N! orders, in bits": Cell(row["bits"], style=".1f"),
            **{f"Threshold at {name}": Cell(row["thresholds"][fmr], style=".3f") for fmr, name in _lowest(results)},
            "Non-mated score, same gender": _rate(row["same_gender"], style=".3f"),
            "Non-mated score, different gender": _rate(row["different_gender"], style=".3f"),
            "D_sys": Cell(row["d_sys"], style=".3f"),
        }
        for k, row in _conditions(results["verification"])
    }
    note = (
        "Both templates of a pair have their own uniform shuffle. The paper expects higher scores within a gender, and "
        "gives no figure. D_sys is 0 if a person's templates cannot be linked and 1 if they always can."
    )
    yield Table("linking", "Orders, scores by gender, and linkability", note, rows)
    rows = {
        condition_name(k): {f"RSR at {name}": _rate(row["other_photo"][fmr]) for fmr, name in fmrs(results).items()}
        | {f"Gender probe on the {what}": _rate(rate, style=".1%") for what, rate in row["probe"].items()}
        for k, row in _conditions(results.get("reversibility", {}))
    }
    note = (
        "The reconstruction is presented against the other photo of a mated pair, which the paper does not report. "
        f"Each template has its own uniform shuffle. The probe: {results['system']['probe'] or 'none.'}"
    )
    if rows:
        yield Table("other-photo", "Against another photo of the person, and the page's gender probe", note, rows)


def _attackers(results: Results) -> Iterator[Table]:
    claim = f"Measured on {results['system']['title']} only. The paper reports no such attack on its R100 networks."
    notes = {
        "known-seed": "The attacker has the seed. The paper expects the unprotected RSR.",
        "seed-search": "Seeds below 65,536 are tried at every P and judged by the prior. Times are for one core.",
        "unshuffle": f"The attacker has the template and the prior, and no seed. Times are for one core. {claim}",
    }
    for name, section in results.get("attackers", {}).items():
        rows = {
            condition_name(k): {
                "Restored exactly": _rate(row["restored"]),
                "Restored within 2 s": _rate(row.get("restored_in_budget") if name == "unshuffle" else None),
                **{f"RSR at {level}": _rate(row["rsr"][fmr]) for fmr, level in _lowest(results)},
                **{f"Unprotected RSR at {at}": _rate(row["unprotected_rsr"][fmr]) for fmr, at in _lowest(results)},
                "Its verdict is right": _rate(row.get("verdict_right")),
                "Mean seconds": Cell(row.get("mean_seconds"), style=".4f"),
                "Seeds a second": Cell(row.get("seeds_a_second"), style=",.0f"),
                "Every 32-bit seed": Cell(row.get("cost_32_bit")),
                "Every 128-bit seed": Cell(row.get("cost_128_bit")),
            }
            for k, row in _conditions(section)
        }
        yield Table(name, f"The {name} attacker", f"Each template has its own uniform shuffle. {notes[name]}", rows)
    rows = {
        condition_name(k): {
            "EER as it is": _rate(results["verification"][k]["eer"]),
            "EER whitened": _rate(row["eer"]),
            "Restored as it is": _rate(_at(results, "attackers", "unshuffle", k, "restored")),
            "Restored whitened": _rate(row.get("restored")),
        }
        for k, row in _conditions(results.get("whitened", {}))
    }
    source = _at(results, "whitened", "unprotected", "learnt_from")
    note = (
        f"The defender whitens all directions, as learnt from {source}, "
        "and rotates them before a uniform shuffle. The attacker fits a new prior on whitened embeddings of people "
        "who are not attacked, and searches up to 16 blocks. "
        f"Whitening does nothing against linking or replay. {claim}"
    )
    if rows:
        yield Table("whitened", "The limit of unshuffle: whitened embeddings", note, rows)


def _groups(results: Results) -> Iterator[Table]:
    rows = {
        group: {f"Similarity, {gender}": Cell(cell["similarity"], style=".3f") for gender, cell in cells.items()}
        | {f"Probe, {gender}": _rate(cell["probe"], style=".1%") for gender, cell in cells.items()}
        for group, cells in results.get("groups", {}).items()
    }
    note = "Unprotected reconstructions, and the probe on originals, for held-out faces. The labels are the data set's."
    if rows:
        yield Table("groups", "By group and gender", note, rows)


def tables(results: Results) -> list[Table]:
    parts = (_table_1, _table_2, _table_3, _linking, _attackers, _groups)
    found = [table for part in parts for table in part(results)]
    if not on_lfw(results):
        for cells in (cells for table in found for cells in table.rows.values()):
            cells.update({name: replace(cell, paper=None) for name, cell in cells.items()})
    return found + (audit_tables.tables(results["protections"]) if results.get("protections") else [])
