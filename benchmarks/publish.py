"""Rewrite the docs' tables and sheets from the committed results and weights. Run it whenever they change."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import embinv
from embinv.datasets.examples import load_examples
from embinv.measures.results import Evaluation
from embinv.measures.stored import evaluation_of
from embinv.page.config import published_results
from embinv.paper.groups import POOR_PHOTOS
from embinv.paper.report import evaluation_report
from embinv.protections import default_protections
from embinv.reports.sheets import film_strip
from embinv.reports.table import Cell
from embinv.system.registry import current_systems

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs/results.md"]
_BLOCK = re.compile(r"(<!-- (table|protections|system): ([^>]*) -->\n).*?(<!-- end -->)", re.DOTALL)
SIZES = ("K = 128", "K = 64", "K = 32", "K = 16")
GROUPS = ("Black", "East Asian", "Indian", "Latino_Hispanic", "Middle Eastern", "Southeast Asian", "White")
WHITENED = {size: embinv.PEMIU(size, whiten=True).spec for size in (128, 64, 32, 16)}
Row = tuple[str, str, str, str]  # a title, then the table, row and column of `embinv evaluate` that fill it


def _each(rows: Iterable[str], title: str, table: str, column: str) -> list[Row]:
    return [(f"{title}, {row.replace('Unprotected', 'unprotected')}", table, row, column) for row in rows]


TABLES: dict[str, list[Row]] = {
    "headline": [
        ("Equal error rate, unprotected", "table-1", "Unprotected", "EER"),
        ("Reconstructions accepted, unprotected", "table-1", "Unprotected", "RSR at FMR 0.1%"),
        ("The same against another photo", "other-photo", "Unprotected", "RSR at FMR 0.1%"),
        ("Accepted from PE-MIU at K = 32, the paper's attacker", "table-1", "K = 32", "RSR at FMR 0.1%"),
        ("Accepted from PE-MIU at K = 32, `unshuffle`", "unshuffle", "K = 32", "RSR at FMR 0.1%"),
        ("BioHash, with one template", "verdicts", "biohash:bits=512", "template"),
        ("BioHash, with the whole database", "verdicts", "biohash:bits=512", "database"),
        ("Accepted from BioHash, with 128 leaked pairs", "attacks", "biohash:bits=512 / leaked-pairs", "RSR"),
        ("Accepted from IronMask, with the template alone", "attacks", "ironmask:alpha=16 / codeword-search", "RSR"),
    ],
    "recognition": _each(("Unprotected", *SIZES), "EER", "table-1", "EER")
    + _each(("Unprotected", "K = 16"), "FNMR", "table-1", "FNMR at FMR 0.1%")
    + _each(("Unprotected", "K = 16"), "D_sys", "linking", "D_sys"),
    "reversibility": [
        *_each(("Unprotected", *SIZES), "RSR", "table-1", "RSR at FMR 0.1%"),
        ("RSR against another photo, unprotected", "other-photo", "Unprotected", "RSR at FMR 0.1%"),
        *((f"RSR at P = N, K = {k}", f"table-3-{k}", f"P = {512 // k}", "RSR at FMR 0.1%") for k in (128, 64, 32, 16)),
    ],
    "gender": [
        ("The page's probe, LFW originals", "other-photo", "Unprotected", "Gender probe on the template"),
        ("The page's probe, held-out FairFace", "groups", "Everyone", "Gender probe"),
        *_each(("Unprotected", "K = 128", "K = 32"), "RBF SVM within reconstructions", "table-2-within", "rbf"),
    ],
    "unshuffle": _each(SIZES, "Restored", "unshuffle", "Restored exactly")
    + _each(SIZES[2:], "Its verdict is right", "unshuffle", "Its verdict is right")
    + _each(SIZES[2:], "Mean seconds on one core", "unshuffle", "Mean seconds")
    + _each(SIZES, "RSR", "unshuffle", "RSR at FMR 0.1%"),
    "whitened": [(f"Restored, K = {k}", "attacks", f"{spec} / unshuffle", "Restored") for k, spec in WHITENED.items()]
    + [(f"EER, K = {k}", "protections", spec, "EER, stolen token") for k, spec in WHITENED.items()],
    "groups": [
        (f"{group}: {what.lower()}", "groups", group, what)
        for what in ("Similarity", "Gender probe")
        for group in GROUPS
    ],
    "group-errors": [
        *((f"FMR, {one}", "groups", one, "FMR") for g in GROUPS for one in (f"{g}, female", f"{g}, male")),
        *(
            (f"{rate}, LFW, {one}", "groups", f"LFW: {one}", rate)
            for rate in ("FMR", "FNMR")
            for one in ("female", "male")
        ),
    ],
    "poor-photos": [(f"{rate}: {name}", "poor-photos", name, rate) for rate in ("FMR", "FNMR") for name in POOR_PHOTOS],
}


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


@cache
def _results() -> dict[str, dict[str, dict[str, dict[str, Cell]]]]:
    """Each system's cells, by table, row and column."""
    ours_first = sorted(map(embinv.load, current_systems()), key=lambda system: not system.has("embedder.onnx"))
    found: dict[str, Evaluation | None] = {system.name: evaluation_of(system) for system in ours_first}
    found |= {key.partition("/")[2]: one for key, one in published_results().items()}
    return {name: {t.name: t.rows for t in evaluation_report(one).tables} for name, one in found.items() if one}


def _at_defaults(rows: Iterable[str], *first: str) -> list[str]:
    specs = [*first, *(one.spec for one in default_protections(512))]
    return [name for spec in specs for name in rows if name.partition(" / ")[0] == spec]


def _short(name: str) -> str:
    return f"`{re.sub(r':[^ ]*', '', name)}`"


def _protections(block: str) -> str:
    """One column of one of the audit's tables, for each protection at its default settings."""
    table, column = block.split(" | ")
    found = [one[table] for one in _results().values()]
    everywhere = dict.fromkeys(name for own in found for name in own)
    names = _at_defaults(everywhere, "chance", "unprotected", "unprotected, at unit length")
    rows = ([_short(name), *(own.get(name, {}).get(column, Cell()).text() for own in found)] for name in names)
    return _markdown([column, *_results()], rows)


def _system(block: str) -> str:
    """Several columns of one of the audit's tables for one system, with each protection at its default settings."""
    system, table, *columns = block.split(" | ")
    found = _results()[system][table]
    names = _at_defaults(found, "unprotected")
    return _markdown(["", *columns], ([_short(n), *(found[n].get(c, Cell()).text() for c in columns)] for n in names))


def _table(name: str) -> str:
    results, found = _results(), _results().values()
    rows = []
    for title, table, row, column in TABLES[name]:
        cells = [one.get(table, {}).get(row, {}).get(column, Cell()) for one in found]
        paper = ", ".join(format(value, cells[0].style) for value in cells[0].paper or [])
        rows.append([title, *("" if cell.value is None else cell.text() for cell in cells), paper])
    header = ["", *results, "The paper's ArcFace, ElasticFace"]
    width = len(header) - (not any(row[-1] for row in rows))
    return _markdown(header[:width], (row[:width] for row in rows))


def filled(text: str) -> str:
    fill: dict[str, Callable[[str], str]] = {"table": _table, "protections": _protections, "system": _system}
    return _BLOCK.sub(lambda block: f"{block[1]}\n{fill[block[2]](block[3])}\n{block[4]}", text)


def main() -> None:
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
    faces = [example.face for example in load_examples().values()][:4]
    for name in current_systems():
        if (system := embinv.load(name)).cannot_embed:
            continue
        film_strip(system, faces, 0.001, system.threshold()).save(ROOT / "docs/images" / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
