"""Results as files: one self-contained HTML report, a CSV of every table, and the JSON."""

import csv
import io
import json
from pathlib import Path

from jinja2 import Environment, PackageLoader

from embinv.evaluation import plots
from embinv.evaluation.tables import Results, tables
from embinv.examples import load_examples
from embinv.figure import data_uri, film_strip
from embinv.files import write_text
from embinv.system import System

_templates = Environment(loader=PackageLoader("embinv.evaluation"), autoescape=True, trim_blocks=True)
_templates.filters["styled"] = lambda value, style: value if isinstance(value, str) else format(value, style)


def fragment(results: Results, system: System | None = None) -> str:
    """Every table and plot as HTML. With the system itself, Fig. 3 too."""
    figures = {"Fig. 2: DET curves": plots.det(results)} | {
        f"RSR against P at K = {size}, FMR 0.1%": plots.rsr_against_p(results, size)
        for size in reversed(results.get("complexity", {}))
    }
    strip = None
    if system and system.has("inverter.onnx"):
        faces = [example.face for example in load_examples().values()][:4]
        threshold = results["verification"]["unprotected"]["thresholds"]["0.001"]
        strip = data_uri(film_strip(system, faces, threshold=threshold), "jpeg")
    return _templates.get_template("results.html").render(
        **results, tables=tables(results), figures=figures, strip=strip
    )


def _text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def as_csv(results: Results) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["table", "row", "column", "value", "low", "high", "n", "paper_arcface", "paper_elasticface"])
    for table in tables(results):
        for row, cells in table.rows.items():
            for column, cell in cells.items():
                if cell.value is not None:
                    values = (cell.value, cell.low, cell.high, cell.n, *(cell.paper or (None, None)))
                    writer.writerow(map(_text, (table.name, row, column, *values)))
    return buffer.getvalue()


def write_json(results: Results, path: Path) -> None:
    """One line a section, which keeps the file small and its diffs readable."""
    lines = (f"{json.dumps(name)}: {json.dumps(section)}" for name, section in results.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def write_report(results: Results, system: System, folder: Path) -> None:
    from plotly.offline import get_plotlyjs

    write_json(results, folder / "results.json")
    write_text(folder / "results.csv", as_csv(results))
    page = _templates.get_template("report.html")
    write_text(folder / "report.html", page.render(**results, body=fragment(results, system), plotly=get_plotlyjs()))
