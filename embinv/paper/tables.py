"""The results as tables, with the paper's own figures beside ours."""

import json
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any

from embinv._util.files import bundled
from embinv.attacks.seed_search import cost_of_search
from embinv.measures.rates import Rate
from embinv.measures.results import ByFmr, Evaluation, Group, Recovery, Row
from embinv.protections.pemiu import PEMIU
from embinv.reports.plots import shuffle_name
from embinv.reports.scores import fmr_name
from embinv.reports.table import Cell, Table
from embinv.system.manifest import Firm

_UNIFORM = "Each template has its own uniform shuffle."
_READINGS = {
    "within": (
        "as the paper's numbers were made",
        "10-fold cross-validation within the reconstructions of one K. Embedders differ in how plainly they hold "
        "gender, which moves the first rows.",
    ),
    "transfer": (
        "as the paper's text describes it",
        "The SVM is trained on unprotected embeddings of originals and applied to other people's reconstructions. "
        "The paper gives no figures for this reading.",
    ),
}
_SEARCHES = {
    "known-seed": "The attacker has the seed. The paper expects the unprotected RSR.",
    "seed-search": "Seeds below 65,536 are tried at every P and judged by the prior. Times are for one core.",
    "unshuffle": "The attacker has the template and the prior, and no seed. Times are for one core. The paper reports "
    "no such attack on its R100 networks.",
}
_RETIRED = {"whitened": "A whitening that was learnt from LFW", "searches": "The searches"}


@cache
def _paper() -> Any:
    return json.loads((bundled("assets") / "paper.json").read_bytes())


def _cell(results: Evaluation, rate: Rate | None, *path: Any, style: str = ".2%") -> Cell:
    """With the paper's figure that lies at this path."""
    theirs: Any = reduce(lambda branch, key: (branch or {}).get(str(key)), path, _paper() if results.on_lfw else None)
    return Cell.of(rate, style, theirs)


def _by_fmr(results: Evaluation, title: str, rates: ByFmr, *path: Any) -> dict[str, Cell]:
    return {f"{title} at FMR {fmr_name(fmr)}": _cell(results, rates.get(fmr), *path, fmr) for fmr in results.fmrs}


def _genders(row: Row, direct: Recovery) -> dict[str, Cell]:
    rates = {"template": row.gender, "reconstruction": direct.gender}
    return {f"Gender probe on the {what}": Cell.of(rate, ".1%") for what, rate in rates.items()}


def _as_deployed(results: Evaluation) -> Iterator[Table]:
    first, linking, other = {}, {}, {}
    for row in (results.unprotected, *results.deployed):
        name, direct, size = shuffle_name(row), row.attack("direct") or Recovery(), row.settings.get("block_size")
        path, length = ("table_1", size or row.name), results.system["length"]
        first[name] = {"EER": _cell(results, row.errors.eer, *path, "eer")}
        first[name] |= _by_fmr(results, "FNMR", row.errors.fnmr, *path, "fnmr")
        first[name] |= _by_fmr(results, "RSR", direct.rsr, *path, "rsr")
        other[name] = _by_fmr(results, "RSR", direct.rsr_other) | _genders(row, direct)
        linking[name] = {
            "N! orders, in bits": Cell(PEMIU(int(size or length), length).bits, style=".1f"),
            "Threshold at the lowest FMR": Cell(row.errors.thresholds.get(row.errors.fmr or ""), style=".3f"),
            "Non-mated score, same gender": Cell.of(row.same_gender, ".3f"),
            "Non-mated score, different gender": Cell.of(row.different_gender, ".3f"),
            "D_sys": Cell.of(row.linking.linkability if row.linking else None, ".3f"),
        }
    note = f"{_UNIFORM} RSR is the share of reconstructions that pass unprotected against the same photo."
    for fmr, count in ((fmr, results.unprotected.errors.non_mated) for fmr in results.fmrs[:1]):
        passing = int(count * float(fmr) + 1e-9)
        note += f" The threshold at FMR {fmr_name(fmr)} rests on {passing} of {count:,} non-mated pairs."
    note += results.on_lfw * (
        " Our figures differ from the paper's because the embedder and the inverter are other networks: a weaker "
        "embedder errs more, and a closer inverter is accepted more."
    )
    yield Table("table-1", "Table I: error rates and reversibility", note, first)
    note = (
        f"{_UNIFORM} The paper expects higher scores within a gender, and gives no figure. D_sys is 0 if a "
        "person's templates cannot be linked and 1 if they always can."
    )
    yield Table("linking", "Orders, scores by gender, and linkability", note, linking)
    note = (
        "The reconstruction is presented against the other photo of a mated pair, which the paper does not "
        f"report. {_UNIFORM} The gender probe: {results.system['probe'] or 'none.'}"
    )
    yield Table("other-photo", "Against another photo of the person, and the page's gender probe", note, other)


def _table_2(results: Evaluation) -> Iterator[Table]:
    for reading, sets in (results.gender or {}).items():
        (title, note), table, rows = _READINGS[reading], "table_2" if reading == "within" else "", {}
        for name, rates in sets.items():
            path = table, name.split()[-1].lower()
            rows[name] = {kernel: _cell(results, rate, *path, kernel, style=".1%") for kernel, rate in rates.items()}
        yield Table(f"table-2-{reading}", f"Table II: gender prediction, {title}", f"{_UNIFORM} {note}", rows)


def _table_3(results: Evaluation) -> Iterator[Table]:
    note = (
        "One permutation for all faces, as the authors did."
        if results.protocol["shared_permutation"]
        else "One permutation for each face. The authors used one for all faces, which --shared-permutation gives."
    ) + " An inverter that lands closer to the embedding keeps a high RSR up to a larger P."
    for deployed in results.deployed:
        size, rows = deployed.settings["block_size"], {}
        for row in results.by_moved(deployed):
            moved, [direct] = row.settings["moved"], row.attacks
            cells = _by_fmr(results, "RSR", direct.rsr, "table_3", size, moved)
            rows[f"P = {moved}"] = cells | {"Similarity": Cell.of(direct.similarity, ".3f")} | _genders(row, direct)
        yield Table(f"table-3-{size}", f"Table III: RSR against P at K = {size}", note, rows)


def _searches(results: Evaluation) -> Iterator[Table]:
    def cells(found: Recovery) -> dict[str, Cell]:
        speed = found.seeds_a_second
        return (
            {"Restored exactly": Cell.of(found.restored)}
            | _by_fmr(results, "RSR", found.rsr)
            | {"Its verdict is right": Cell.of(found.verdict_right), "Mean seconds": Cell(found.seconds, style=".4f")}
            | {"Seeds a second": Cell(speed, style=",.0f")}
            | {f"Every {bits}-bit seed": Cell(speed and cost_of_search(bits, speed)) for bits in (32, 128)}
        )

    for name, note in _SEARCHES.items():
        rows = {shuffle_name(row): cells(found) for row in results.deployed if (found := row.attack(name))}
        yield Table(name, f"The {name} attacker", f"{_UNIFORM} {note}", rows)
    for name, stored in results.retired.items():
        rows = {row: {column: Cell.of(rate) for column, rate in rates.items()} for row, rates in stored.items()}
        yield Table(name, _RETIRED[name], "These stored figures are of a kind that embinv no longer measures.", rows)


def _firm(item: tuple[str, Firm]) -> tuple[str, dict[str, Cell]]:
    name, firm = item
    return f"K = {name}" if name.isdecimal() else "Unprotected", {
        "Threshold": Cell(firm.threshold, style=".3f"),
        "Worst FMR": Cell(firm.worst_fmr, style=".2%"),
        "Worst group": Cell(firm.worst_group),
        "Genuine pairs above it": Cell(firm.matched, style=".1%"),
    }


def _groups(results: Evaluation) -> Iterator[Table]:
    def rows(groups: dict[str, Group]) -> dict[str, dict[str, Cell]]:
        columns = {"FMR": ("fmr", ".2%"), "FNMR": ("fnmr", ".2%"), "Similarity": ("similarity", ".3f")}
        columns["Gender probe"] = ("gender", ".1%")
        return {n: {c: Cell.of(getattr(one, f), s) for c, (f, s) in columns.items()} for n, one in groups.items()}

    at = f"The threshold is the one for an FMR of {fmr_name(results.unprotected.errors.fmr or 0)} on all clean photos."
    note = (
        f"{at} Strangers are compared within the group. An FNMR needs two photos of a person. Similarity is that of "
        "an unprotected reconstruction. The gender probe reads the original. The labels are the data set's."
    )
    yield Table("groups", "By group and gender", note, rows(results.groups))
    note = (
        f"{at} Strangers are compared within their group, on clean photos and with both made dim. The groups are "
        f"{results.data.get('groups')}."
    )
    yield Table("strangers", "Strangers who pass, by group", note, rows(results.strangers))
    note = (
        "Half of the people set it, so that at most 0.1% of strangers pass in any group and light. The figures are "
        "from the other half. The Match tab says Match only above it."
    )
    yield Table("firm", "The firm threshold", note, dict(map(_firm, results.firm.items())))
    yield Table("poor-photos", "On poor photos", f"{at} Both faces are made poor.", rows(results.poor_photos))


def tables(results: Evaluation) -> list[Table]:
    first, *deployed = _as_deployed(results)
    found = (first, *_table_2(results), *_table_3(results), *deployed, *_groups(results), *_searches(results))
    return [table for table in found if table.columns]
