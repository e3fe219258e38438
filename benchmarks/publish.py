"""Rewrite the docs' tables and sheets from the committed results and weights. Run it whenever they change."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import embinv
from embinv._util.files import write_text
from embinv.datasets.examples import load_examples
from embinv.evaluation.tables import Cell, Results, tables
from embinv.figure import film_strip
from embinv.protections import default_protections
from embinv.system.registry import bundled_systems
from embinv.web.config import published_results

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/models.md"]
_BLOCK = re.compile(r"(<!-- (table|protections|runs): ([^>]*) -->\n).*?(<!-- end -->)", re.DOTALL)
SIZES = ("K = 128", "K = 64", "K = 32", "K = 16")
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
        ("Accepted from BioHash, with the template alone", "attacks", "biohash:bits=512 / guessed-key", "RSR"),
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
        ("The page's probe, held-out FairFace", "groups", "Everyone", "Probe, all"),
        *_each(("Unprotected", "K = 128", "K = 32"), "RBF SVM within reconstructions", "table-2-within", "rbf"),
    ],
    "unshuffle": _each(SIZES, "Restored within 2 s", "unshuffle", "Restored within 2 s")
    + _each(SIZES[2:], "Its verdict is right", "unshuffle", "Its verdict is right")
    + _each(SIZES[2:], "Mean seconds on one core", "unshuffle", "Mean seconds")
    + _each(SIZES, "RSR", "unshuffle", "RSR at FMR 0.1%"),
    "whitened": _each(SIZES[:3], "Restored", "whitened", "Restored whitened")
    + _each(("Unprotected", "K = 32"), "EER", "whitened", "EER whitened"),
    "groups": [
        (f"{group}: {what.lower()}", "groups", group, f"{what}, all")
        for what in ("Similarity", "Probe")
        for group in ("Black", "East Asian", "Indian", "Latino_Hispanic", "Middle Eastern", "Southeast Asian", "White")
    ],
}


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def _results() -> dict[str, Results]:
    systems = map(embinv.load, bundled_systems())
    own = {one.name: (one.results or {}) | {"protections": one.protection_results} for one in systems}
    return own | {key.partition("/")[2]: one for key, one in published_results().items()}


def _protections(block: str) -> str:
    """For each protection at its default settings, a row of one of the audit's tables, with these columns joined."""
    table, *columns = block.split(" | ")
    found = {name: next(t.rows for t in tables(one) if t.name == table) for name, one in _results().items()}
    defaults = [one.spec for one in default_protections(512)]
    names = [name for spec in defaults for name in next(iter(found.values())) if name.partition(" / ")[0] == spec]
    rows = (
        [
            f"`{re.sub(r':[^ ]*', '', name)}`",
            *(", ".join(own[name][c].text() for c in columns) for own in found.values()),
        ]
        for name in names
    )
    return _markdown([", ".join(columns), *found], rows)


def _table(name: str) -> str:
    results = _results()
    found = [{table.name: table.rows for table in tables(one)} if one else {} for one in results.values()]
    rows = []
    for title, table, row, column in TABLES[name]:
        cells = [one.get(table, {}).get(row, {}).get(column, Cell()) for one in found]
        paper = ", ".join(format(value, cells[0].style) for value in cells[0].paper or [])
        rows.append([title, *("" if cell.value is None else format(cell.value, cell.style) for cell in cells), paper])
    header = ["", *results, "The paper's ArcFace, ElasticFace"]
    width = len(header) - (not any(row[-1] for row in rows))
    return _markdown(header[:width], (row[:width] for row in rows))


def _runs(name: str) -> str:
    provenance = embinv.load(name).manifest.provenance
    rows = (
        [
            network,
            f"{sum(run['samples'] for run in runs):,}",
            round(sum(run["minutes"] for run in runs)),
            f"{runs[-1][score]:.3f}",
        ]
        for network, score in (("embedder", "held_out_cosine"), ("inverter", "held_out_similarity"))
        if (runs := provenance[network])
    )
    return _markdown(["Network", "Samples", "Minutes", "Held-out cosine"], rows)


def filled(text: str) -> str:
    fill: dict[str, Callable[[str], str]] = {"table": _table, "protections": _protections, "runs": _runs}
    return _BLOCK.sub(lambda block: f"{block[1]}\n{fill[block[2]](block[3])}\n{block[4]}", text)


def main() -> None:
    for page in PAGES:
        write_text(page, filled(page.read_text(encoding="utf-8")))
    faces = [example.face for example in load_examples().values()][:4]
    for name in bundled_systems():
        film_strip(embinv.load(name), faces).save(ROOT / "docs/images" / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
