"""A table of figures, and its forms as text, CSV and LaTeX."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from embinv._util.textfile import as_cell
from embinv.measures.rates import Rate

_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon"
_GREEK += " phi chi psi omega"
_LATEX |= {chr(0x3B1 + i): rf"\ensuremath{{\{name}}}" if name != "o" else name for i, name in enumerate(_GREEK.split())}
_LATEX |= {"|": r"\textbar{}", "[": "{[}", "]": "{]}"}
_COLOURS = {"broken": "B42318", "leaks": "B42318", "unproven": "B54708", "untested": "667085", "held": "067647"}
PREAMBLE = "% It needs \\usepackage{booktabs}, and xcolor for its colours.\n\\providecommand{\\textcolor}[3][]{#3}\n"
_PAGE_ROWS, _PAGE_COLUMNS = 14, 4  # what stays readable in one table of a paper


def latex(text: str) -> str:
    """Text that any TeX engine compiles. A sign that its fonts may lack is written as its Unicode number."""

    def written(sign: str) -> str:
        plain = (
            sign.isascii() or (sign < "\u0100" and unicodedata.normalize("NFD", sign)[0].isascii()) or sign in "ßøØæÆ"
        )
        return _LATEX.get(sign) or (sign if plain else f"{{[}}U+{ord(sign):04X}{{]}}")

    return "".join(map(written, " ".join(text.split())))


def styled(value: float | str, style: str) -> str:
    if isinstance(value, str):
        return value
    text = format(value, style)
    return text.lstrip("-") if not text.strip("-0.%") else text  # never -0.00


@dataclass(frozen=True)
class Cell:
    value: float | str | None = None
    low: float | None = None
    high: float | None = None
    n: int | None = None
    paper: list[float] | None = None  # ArcFace, ElasticFace
    style: str = ".2%"
    note: str = ""  # stands below the value

    @classmethod
    def of(cls, rate: Rate | None, style: str = ".2%", paper: list[float] | None = None) -> "Cell":
        return cls(**dict(rate or {}), paper=paper, style=style)

    def text(self) -> str:
        return "-" if self.value is None else styled(self.value, self.style)

    @property
    def colour(self) -> str | None:
        """That of a verdict, as six hex digits."""
        return _COLOURS.get(self.value) if isinstance(self.value, str) else None

    def as_latex(self) -> str:
        """With its interval and its sample size below it."""
        ends = " to ".join(styled(end, self.style).rstrip("%") for end in (self.low, self.high) if end is not None)
        below = [rf"\scriptsize {latex(line)}" for line in (ends, self.n and f"n = {self.n:,}", self.note) if line]
        value = rf"\textcolor[HTML]{{{self.colour}}}{{{self.value}}}" if self.colour else latex(self.text())
        return r"\shortstack[r]{" + r" \\ ".join([value, *below]) + "}"


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    rows: dict[str, dict[str, Cell]]

    @property
    def columns(self) -> list[str]:
        """Those that hold anything."""
        cells = [item for row in self.rows.values() for item in row.items()]
        filled = {name for name, cell in cells if cell.value is not None}
        return [name for name in dict(cells) if name in filled]

    def as_text(self) -> str:
        columns = self.columns
        grid = [
            ["", *columns],
            *([name, *(row.get(c, Cell()).text() for c in columns)] for name, row in self.rows.items()),
        ]
        first, *rest = (max(map(len, column)) for column in zip(*grid, strict=True))
        lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in grid)
        return "\n".join([self.title, *lines])

    def as_one_float(self) -> str:
        """For a table of short cells, in LaTeX. Each row's name has a line to itself, so that it fits the page."""
        columns = self.columns
        lines = [r"\begin{table*}", r"\centering\scriptsize\setlength{\tabcolsep}{3pt}"]
        lines += [rf"\caption{{{latex(f'{self.title}. {self.note}')}}}", rf"\label{{tab:{self.name}}}"]
        lines += [rf"\begin{{tabular}}{{{'r' * len(columns)}}}", r"\toprule", " & ".join(map(latex, columns)) + r" \\"]
        for name, row in self.rows.items():
            lines += [r"\midrule", rf"\multicolumn{{{len(columns)}}}{{l}}{{\textbf{{{latex(name)}}}}} \\"]
            lines.append(" & ".join(row.get(column, Cell()).as_latex() for column in columns) + r" \\")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table*}"])

    def as_latex(self) -> str:
        """In parts that each fit a page at a readable size. It needs the package booktabs."""
        names, columns, lines = list(self.rows), self.columns, []
        parts = product(range(0, len(columns), _PAGE_COLUMNS), range(0, len(names), _PAGE_ROWS))
        for number, (left, top) in enumerate(parts):
            shown = columns[left : left + _PAGE_COLUMNS]
            caption = (
                f"{self.title}, continued."
                if number
                else f"{self.title}, with 95% intervals and sample sizes. {self.note}"
            )
            lines += [r"\begin{table*}", r"\centering\small", rf"\caption{{{latex(caption)}}}"]
            lines += [] if number else [rf"\label{{tab:{self.name}}}"]
            lines += [rf"\begin{{tabular}}{{p{{0.3\linewidth}}{'r' * len(shown)}}}", r"\toprule"]
            heads = (rf"\parbox[b]{{0.13\linewidth}}{{\raggedleft {latex(column)}}}" for column in shown)
            lines += [" & ".join(["", *heads]) + r" \\", r"\midrule"]
            for name in names[top : top + _PAGE_ROWS]:
                cells = (self.rows[name].get(column, Cell()).as_latex() for column in shown)
                lines.append(
                    " & ".join([r"\raggedright " + latex(name.replace(",", ", ")), *cells])
                    + r" \tabularnewline\addlinespace"
                )
            lines += [r"\bottomrule", r"\end{tabular}", r"\end{table*}", r"\clearpage" * (number % 8 == 7)]
        return "\n".join(lines)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(as_cell, row) for row in rows)
    return buffer.getvalue()


def tables_as_csv(tables: Iterable[Table], *, paper: bool) -> str:
    """A line for each figure."""
    header = ["table", "row", "column", "value", "low", "high", "n", "paper_arcface", "paper_elasticface"]
    lines: list[Sequence[object]] = [
        [table.name, row, column, cell.value, cell.low, cell.high, cell.n, *(cell.paper or (None, None))]
        for table in tables
        for row, cells in table.rows.items()
        for column, cell in cells.items()
        if cell.value is not None
    ]
    lines.insert(0, header)
    return csv_text(line[: None if paper else -2] for line in lines)
