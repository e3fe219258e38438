"""Results as files: one self-contained HTML report, a CSV of every table, and the JSON."""

import json
from pathlib import Path

from embinv._util.files import together, write_text
from embinv.datasets.examples import load_examples
from embinv.evaluation import plots
from embinv.evaluation.audit import plots as audit_plots
from embinv.evaluation.audit.tables import notes
from embinv.evaluation.cells import tables_as_csv
from embinv.evaluation.pages import render
from embinv.evaluation.tables import FMRS, Results, fmrs, on_lfw, tables
from embinv.figure import data_uri, film_strip
from embinv.system import UNPROTECTED, System


def fragment(results: Results, system: System | None = None) -> str:
    """Every table and plot as HTML. With the system itself, Fig. 3 too."""
    figures, strip = {"Fig. 2: DET curves": plots.det(results)}, None
    for fmr, name in list(fmrs(results).items())[:1]:
        for size in plots.in_order(results.get("complexity", {})):
            figures[f"RSR against P at K = {size}, {name}"] = plots.rsr_against_p(results, size, fmr)
        if system and system.has("inverter.onnx"):
            faces = [example.face for example in load_examples().values()][:4]
            threshold = results["verification"][UNPROTECTED]["thresholds"][fmr]
            strip = data_uri(film_strip(system, faces, fmr=float(fmr), threshold=threshold), "jpeg")
    if audit := results.get("protections"):
        figures |= dict(audit_plots.figures(audit, every_setting=False).values())
    return render(
        "results.html",
        **results,
        tables=tables(results),
        figures=figures,
        strip=strip,
        on_lfw=on_lfw(results),
        too_few=[name for fmr, name in FMRS.items() if fmr not in fmrs(results)],
        notes=notes(audit) if audit else [],
    )


def as_csv(results: Results) -> str:
    return tables_as_csv(tables(results), paper=True)


def _as_json(results: Results) -> str:
    """One line a section, which keeps the file small and its diffs readable."""
    lines = (f"{json.dumps(name)}: {json.dumps(section)}" for name, section in results.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_json(results: Results, path: Path) -> None:
    write_text(path, _as_json(results))


def write_report(results: Results, system: System, folder: Path) -> None:
    from plotly.offline import get_plotlyjs

    page = render("report.html", **results, body=fragment(results, system), plotly=get_plotlyjs())
    with together(folder) as scratch:
        for name, text in (
            ("results.json", _as_json(results)),
            ("results.csv", as_csv(results)),
            ("report.html", page),
        ):
            (scratch / name).write_text(text, encoding="utf-8", newline="")
