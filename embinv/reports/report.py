"""A report, and the one writer that turns it into text, HTML and the files that a paper needs."""

import base64
import copy
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from PIL import Image

from embinv._util.files import bundled
from embinv._util.outputs import write_folder
from embinv.engine import to_uri
from embinv.engine.files import encode
from embinv.reports.plots import Figure
from embinv.reports.table import PREAMBLE, Table, csv_text, latex, styled, tables_as_csv

_templates = Environment(loader=PackageLoader("embinv.reports"), autoescape=True, trim_blocks=True)
_templates.filters |= {"styled": styled, "data_uri": to_uri}


@dataclass(repr=False)
class Report:
    stem: str  # of its JSON, CSV and LaTeX files
    title: str
    content: dict[str, Any]
    notes: list[str]
    tables: list[Table]
    figures: dict[str, tuple[str, Figure]] = field(default_factory=dict)  # by file name, each with its title
    sheets: dict[str, Image.Image] = field(default_factory=dict)
    footnotes: list[str] = field(default_factory=list)
    verdicts: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # by heading, each sentence with its word
    scores: list[tuple[object, ...]] = field(default_factory=list)
    rebuilt: Image.Image | None = None  # the sheet that stands beside the first note
    summary: Table | None = None  # It stands first, and is the one float of the LaTeX file.
    subjects: set[str] | None = None  # the protections and attackers whose sources are cited, by default all

    def to_dict(self) -> dict[str, Any]:
        """What its JSON file holds, and `embinv audit --json` prints. Rates are fractions."""
        return copy.deepcopy(self.content)

    def __repr__(self) -> str:
        blocks = ("\n  ".join([title, *(line for _, line in lines)]) for title, lines in self.verdicts.items())
        return "\n\n".join(filter(None, ["\n".join(self.notes), *blocks, self.ending()]))

    def ending(self) -> str:
        """Its summary, or else all its tables, and its footnotes, as text."""
        tables = [self.summary] if self.summary else self.tables
        return "\n\n".join([*(table.as_text() for table in tables), "\n".join(self.footnotes)])

    def _latex(self) -> dict[str, str]:
        """By file name."""
        details = [table.as_latex() for table in self.tables]
        if self.summary:
            parts = {self.stem: [self.summary.as_one_float(), *map(latex, self.footnotes)], "details": details}
        else:
            parts = {self.stem: [*details, *map(latex, self.notes + self.footnotes)]}
        return {f"{name}.tex": PREAMBLE + "\n\n".join(own) + "\n" for name, own in parts.items()}

    def _references(self) -> bytes:
        """A line such as `% for biohash` before an entry says what it is the source of."""
        kept = []
        for entry in (bundled("assets") / "references.bib").read_text(encoding="utf-8").strip().split("\n\n"):
            subjects = re.match(r"% for (.*)", entry)
            if not subjects or self.subjects is None or self.subjects & set(subjects[1].split()):
                kept.append(entry)
        return ("\n\n".join(kept) + "\n").encode()

    def html(self, pictures: dict[str, str] | None = None) -> str:
        """With `pictures` of its figures it is a whole page, and otherwise a part whose figures Plotly draws."""
        return _templates.get_template("page.html" if pictures is not None else "report.html").render(
            report=self, pictures=pictures
        )

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the figures as JSON, CSV, LaTeX and HTML and the plots as PDF and SVG, and return the HTML's path."""
        from embinv.reports.vector_plots import vector_files  # Matplotlib takes a moment to import.

        plots = {name: vector_files(figure) for name, (_, figure) in self.figures.items()}
        texts = {
            f"{self.stem}.json": json.dumps(self.content, indent=1) + "\n",
            f"{self.stem}.csv": tables_as_csv(
                [*filter(None, [self.summary]), *self.tables], paper=self.stem == "results"
            ),
            "report.html": self.html({name: base64.b64encode(files["svg"]).decode() for name, files in plots.items()}),
        } | ({"scores.csv": csv_text(self.scores)} if self.scores else {})
        files = {name: text.encode() for name, text in (texts | self._latex()).items()}
        files |= {f"{name}.{suffix}": data for name, both in plots.items() for suffix, data in both.items()}
        files |= dict(zip(["faces.png"], map(encode, self.sheets.values()), strict=False))
        files |= {"rebuilt.png": encode(self.rebuilt)} if self.rebuilt else {}
        files["references.bib"] = self._references()
        return write_folder(Path(folder), files, index=f"{self.stem}.json")["report.html"]
