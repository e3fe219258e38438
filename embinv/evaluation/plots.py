"""Results as Plotly figures, in plain dicts. The page and the report draw the same ones."""

import zlib
from collections.abc import Iterable
from typing import Any

from embinv.protections.pemiu import PEMIU
from embinv.system.manifest import UNPROTECTED

Figure = dict[str, Any]

DASHES = ("dash", "dashdot", "dot", "longdash")
# A K keeps its colour and its dash everywhere.
LINES = {
    UNPROTECTED: {"color": "#808a99", "dash": "solid"},
    "128": {"color": "#2f8fdd", "dash": "longdash"},
    "64": {"color": "#0f9f78", "dash": "dashdot"},
    "32": {"color": "#e07b00", "dash": "dash"},
    "16": {"color": "#c65aa0", "dash": "dot"},
}
LOG_TICKS = {"tickvals": [0.001, 0.01, 0.1, 1], "ticktext": ["0.1%", "1%", "10%", "100%"]}


def line_of(condition: str) -> dict[str, str]:
    """A condition that is not in the table gets a look from its name."""
    code = zlib.crc32(condition.encode())
    return LINES.get(condition, {"color": f"hsl({code % 360}, 55%, 45%)", "dash": DASHES[code % len(DASHES)]})


def in_order(conditions: Iterable[str]) -> list[str]:
    """No protection first, then each K from the largest, then any other."""
    return sorted(conditions, key=lambda name: (name != UNPROTECTED, -int(name) if name.isdecimal() else 0))


def condition_name(condition: str) -> str:
    return "Unprotected" if condition == UNPROTECTED else f"K = {condition}" if condition.isdecimal() else condition


def layout(x_title: str, x: Figure, y_title: str, y: Figure) -> Figure:
    axis = {"fixedrange": True, "zeroline": False, "gridcolor": "rgba(128, 138, 153, 0.22)"}
    return {
        "xaxis": axis | {"title": {"text": x_title, "standoff": 6}} | x,
        "yaxis": axis | {"title": {"text": y_title, "standoff": 4}} | y,
        "margin": {"l": 56, "r": 12, "t": 8, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
    }


def _line(condition: str, x: list[float], y: list[float], hover: str) -> Figure:
    line = {"type": "scatter", "mode": "lines", "line": line_of(condition) | {"width": 2}, "hovertemplate": hover}
    return line | {"x": x, "y": y, "name": condition_name(condition), "meta": condition}


def det(results: dict[str, Any]) -> Figure:
    rows = results["verification"]
    hover = "FMR %{x:.2%}, FNMR %{y:.2%}"
    lines = [_line(name, rows[name]["det"]["fmr"], rows[name]["det"]["fnmr"], hover) for name in in_order(rows)]
    return {"data": lines, "layout": det_layout()}


def det_layout() -> Figure:
    x, y = ({"type": "log", "range": limits} | LOG_TICKS for limits in ([-3.5, -0.3], [-3, 0.05]))
    return layout("False match rate (FMR)", x, "False non-match (FNMR)", y)


def rsr_against_p(results: dict[str, Any], block_size: str, fmr: str = "0.001") -> Figure:
    """The direct attacker's RSR, over bars that show how likely each P is under the shuffle as deployed."""
    cells = results["complexity"][block_size]
    pemiu = PEMIU(int(block_size), results["system"]["length"])
    rates = [cells[str(moved)]["rsr"][fmr]["value"] for moved in pemiu.moves]
    line = _line(block_size, list(pemiu.moves), rates, "P = %{x}: %{y:.1%}")
    bars: Figure = {"type": "bar", "x": pemiu.moves, "y": pemiu.chances(), "name": "Chance of this P as deployed"}
    bars |= {"marker": {"color": "rgba(128, 138, 153, 0.5)"}, "hovertemplate": "P = %{x}: %{y:.3~%}"}
    x = {"range": [-0.6, pemiu.blocks + 0.6], "dtick": max(1, pemiu.blocks // 8)}
    axes = layout("Blocks moved (P)", x, "Share", {"range": [-0.04, 1.06], "tickformat": ".0%"})
    return {"data": [line | {"mode": "lines+markers", "name": f"RSR at K = {block_size}"}, bars], "layout": axes}
