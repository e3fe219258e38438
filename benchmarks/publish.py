"""Rewrite the docs' tables, outputs and sheets from the committed results and weights. Run it whenever they change."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from PIL import Image

import embinv
from benchmarks import walkthroughs
from embinv.datasets.examples import load_examples
from embinv.measures.results import Evaluation
from embinv.measures.stored import evaluation_of
from embinv.page.config import published_results
from embinv.paper.report import evaluation_report
from embinv.protections import default_protections
from embinv.reports.sheets import film_strip
from embinv.reports.table import Cell
from embinv.system.registry import current_systems

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs/results.md"]
_BLOCK = re.compile(r"(<!-- (table|protections|system|strangers): ([^>]*) -->\n).*?(<!-- end -->)", re.DOTALL)
PICTURES = {"faces.png": "faces.jpg", "report/faces.png": "audit.jpg"}  # of the walkthroughs
SIZES = ("K = 128", "K = 64", "K = 32", "K = 16")
WHITENED = {size: embinv.PEMIU(size, whiten=True).spec for size in (32, 16)}
POOR = ("Clean", "Blocky", "Small, dim, noisy and compressed")
Row = tuple[str, str, str, str]  # a title, then the table, row and column of `embinv evaluate` that fill it


def _each(rows: Iterable[str], title: str, table: str, column: str) -> list[Row]:
    return [(f"{title}, {row.replace('Unprotected', 'unprotected')}", table, row, column) for row in rows]


TABLES: dict[str, list[Row]] = {
    "headline": [
        ("With no protection", "table-1", "Unprotected", "RSR at FMR 0.1%"),
        ("PE-MIU at K = 32, the paper's attacker", "table-1", "K = 32", "RSR at FMR 0.1%"),
        ("PE-MIU at K = 32, solving for the order", "unshuffle", "K = 32", "RSR at FMR 0.1%"),
        ("BioHash, with 128 leaked pairs", "attacks", "biohash:bits=512 / leaked-pairs", "RSR"),
    ],
    "paper": [
        *_each(("Unprotected", "K = 32", "K = 16"), "EER", "table-1", "EER"),
        *_each(("Unprotected",), "FNMR", "table-1", "FNMR at FMR 0.1%"),
        *_each(("Unprotected", *SIZES), "RSR", "table-1", "RSR at FMR 0.1%"),
        ("RSR against another photo, unprotected", "other-photo", "Unprotected", "RSR at FMR 0.1%"),
        *_each(("Unprotected", "K = 32"), "Gender by SVM", "table-2-within", "rbf"),
        *_each(("K = 16",), "Linkability", "linking", "D_sys"),
    ],
    "unshuffle": [
        *_each(SIZES[2:], "Restored", "unshuffle", "Restored exactly"),
        *((f"Whitened: restored, K = {k}", "attacks", f"{one} / unshuffle", "Restored") for k, one in WHITENED.items()),
        *((f"Whitened: EER, K = {k}", "protections", one, "EER, stolen token") for k, one in WHITENED.items()),
    ],
    "firm": [
        ("The firm threshold", "firm", "Unprotected", "Threshold"),
        ("Strangers above it, in the worst group", "firm", "Unprotected", "Worst FMR"),
        ("Genuine pairs above it", "firm", "Unprotected", "Genuine pairs above it"),
        ("Strangers, at K = 32", "firm", "K = 32", "Worst FMR"),
        ("Genuine pairs, at K = 32", "firm", "K = 32", "Genuine pairs above it"),
    ],
    "poor-photos": [
        (f"{rate}, {name.lower()}", "poor-photos", name, rate) for rate in ("FMR", "FNMR") for name in POOR
    ],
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


def _strangers(_: str) -> str:
    """The FMR among the women and among the men of each group, on clean photos and then on dim ones."""
    found = {name: one["strangers"] for name, one in _results().items() if "strangers" in one}
    groups = dict.fromkeys(group for own in found.values() for group in own if group.endswith((", female", ", male")))

    def both(own: dict[str, dict[str, Cell]], group: str) -> str:
        return ", ".join(own[name]["FMR"].text() for name in (group, f"{group}, dim") if name in own)

    rows = ([group.replace("_", " "), *(both(own, group) for own in found.values())] for group in groups)
    return _markdown(["FMR: clean, dim", *found], rows)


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
    fill = {"table": _table, "protections": _protections, "system": _system, "strangers": _strangers}
    return _BLOCK.sub(lambda block: f"{block[1]}\n{fill[block[2]](block[3])}\n{block[4]}", text)


def main() -> None:
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
    for page in walkthroughs.PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            text = walkthroughs.with_output(page.read_text(encoding="utf-8"), Path(scratch))
            page.write_text(text, encoding="utf-8")
            for written, name in PICTURES.items():
                if Path(scratch, written).exists():
                    Image.open(Path(scratch, written)).convert("RGB").save(ROOT / "docs/images" / name, quality=85)
    faces = [example.face for example in load_examples().values()][:4]
    for name in current_systems():
        if (system := embinv.load(name)).cannot_embed:
            continue
        film_strip(system, faces, 0.001, system.threshold()).save(ROOT / "docs/images" / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
