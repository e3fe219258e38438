"""What an audit returns, and the files that a paper needs."""

import base64
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from embinv._util.files import bundled, together
from embinv.evaluation.audit import plots
from embinv.evaluation.audit.run import without_scores
from embinv.evaluation.audit.tables import Audit, notes, tables
from embinv.evaluation.cells import csv_text, tables_as_csv
from embinv.evaluation.pages import render

_FIGURES = ("det", "trade-off", "attacks", "leaked-pairs")


@dataclass(frozen=True, repr=False)
class Report:
    _audit: Audit

    def to_dict(self) -> dict[str, Any]:
        """What `embinv audit --json` prints. Rates are fractions."""
        return json.loads(json.dumps(without_scores(self._audit)))

    def __repr__(self) -> str:
        return "\n\n".join([*(table.as_text() for table in tables(self._audit)), "\n".join(notes(self._audit))])

    def _scores(self) -> str:
        rows = [self._audit["unprotected"] | {"spec": "unprotected"}, *self._audit["protections"]]
        lines = (
            (r["spec"], kind, score) for r in rows for kind, scores in r.get("scores", {}).items() for score in scores
        )
        return csv_text([("protection", "kind", "score"), *lines])

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the figures as JSON, CSV, LaTeX and HTML, the plots as PDF and SVG, the scores and the references."""
        from embinv.evaluation.vector_plots import save_vector_files  # Matplotlib takes a moment to import.

        audit, found, pictures = self._audit, tables(self._audit), {}
        figures = plots.figures(audit, every_setting=True)
        with together(Path(folder)) as scratch:
            for name, (title, figure) in figures.items():
                save_vector_files(figure, scratch / name)
                pictures[title] = base64.b64encode((scratch / f"{name}.svg").read_bytes()).decode()
            texts = {
                "audit.json": json.dumps(self.to_dict(), indent=1) + "\n",
                "audit.csv": tables_as_csv(found, paper=False),
                "audit.tex": "% Needs \\usepackage{booktabs,graphicx}\n" + "\n".join(t.as_latex() for t in found),
                "scores.csv": self._scores(),
                "report.html": render("audit.html", audit=audit, notes=notes(audit), tables=found, pictures=pictures),
            }
            for name, text in texts.items():
                (scratch / name).write_text(text, encoding="utf-8", newline="")
            shutil.copyfile(bundled("assets") / "references.bib", scratch / "references.bib")
        for stale in (Path(folder, name + end) for name in _FIGURES if name not in figures for end in (".pdf", ".svg")):
            stale.unlink(missing_ok=True)  # An earlier audit's plot would pass for this one's.
