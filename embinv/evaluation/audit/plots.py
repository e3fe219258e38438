"""An audit as figures, in the plain dicts that Plotly draws."""

from itertools import cycle

from embinv.evaluation.audit.tables import Audit, success, success_name
from embinv.evaluation.cells import fmr_name
from embinv.evaluation.plots import DASHES, LINES, LOG_TICKS, Figure, det_layout, layout
from embinv.system import UNPROTECTED

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross", "star")


def _by_name(audit: Audit) -> dict[str, list[Audit]]:
    names = dict.fromkeys(row["name"] for row in audit["protections"])
    return {name: [row for row in audit["protections"] if row["name"] == name] for name in names}


def _trace(name: str, colour: str, x: list[float], y: list[float], mode: str, dash: str = "solid") -> Figure:
    line = {"color": colour, "dash": dash, "width": 2}
    return {"type": "scatter", "mode": mode, "name": name, "x": x, "y": y, "line": line, "marker": {"color": colour}}


def _curve(row: Audit, name: str, colour: str, dash: str) -> Figure:
    if row["yes_or_no"]:  # It has one operating point, and no curve.
        return _trace(name, colour, row["det"]["fmr"][:1], row["det"]["fnmr"][:1], "markers")
    return _trace(name, colour, row["det"]["fmr"], row["det"]["fnmr"], "lines", dash)


def det(audit: Audit, rows: list[Audit]) -> Figure:
    curves = [_curve(audit["unprotected"], "Unprotected", LINES[UNPROTECTED]["color"], "solid")]
    names = [row["name"] for row in rows]
    for row, dash in zip((row for row in rows if row["eer"] is not None), cycle(DASHES)):
        curves.append(_curve(row, row["spec" if names.count(row["name"]) > 1 else "title"], row["colour"], dash))
    return {"data": curves, "layout": det_layout()}


def _share(audit: Audit) -> tuple[str, Figure]:
    title = success_name(audit)
    return title[0].upper() + title[1:], {"range": [-0.04, 1.06], "tickformat": ".1f" if "cosine" in title else ".0%"}


def _against_pairs(audit: Audit, rows: list[Audit]) -> Figure:
    steps = [(row, attack["by_pairs"]) for row in rows for attack in row["attacks"] if "by_pairs" in attack]
    curves = [
        _trace(
            row["spec"],
            row["colour"],
            [s["pairs"] for s in own],
            [s[success(audit)] for s in own],
            "lines+markers",
            dash,
        )
        for (row, own), dash in zip(steps, cycle(DASHES))
    ]
    counts = sorted({count for curve in curves for count in curve["x"]})
    x = {"type": "log", "tickvals": counts, "ticktext": [*map(str, counts)]}
    return {"data": curves, "layout": layout("Leaked pairs", x, *_share(audit))}


def _trade_off(audit: Audit) -> Figure:
    """Each setting's errors against its strongest attacker's cosine. A good protection lies low and to the left."""
    traces = []
    for rows, symbol in zip(_by_name(audit).values(), cycle(_SYMBOLS)):
        if rows := [row for row in rows if row["fnmr"] is not None]:
            x = [max(row["fnmr"], 0.001) for row in rows]
            y = [max(attack["cosine"] for attack in row["attacks"]) for row in rows]
            trace = _trace(rows[0]["title"], rows[0]["colour"], x, y, "markers")
            trace["marker"] |= {"symbol": symbol, "size": 9}
            traces.append(trace | {"text": [row["spec"] for row in rows], "hoverinfo": "text"})
    x_title = f"FNMR at FMR {fmr_name(audit['unprotected']['fmr'] or 0)}"
    x_axis = {"type": "log", "range": [-3.1, 0.1]} | LOG_TICKS
    return {"data": traces, "layout": layout(x_title, x_axis, "Cosine of the best attacker", {"range": [-0.04, 1.06]})}


def _attackers(audit: Audit, rows: list[Audit]) -> Figure:
    runs = [(row, attack) for row in rows for attack in row["attacks"]][::-1]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": [attack["cosine"] for _, attack in runs],
        "y": [f"{row['spec']} / {attack['name']}" for row, attack in runs],
        "marker": {"color": [row["colour"] for row, _ in runs]},
    }
    return {"data": [bars], "layout": layout("Mean cosine of the guess", {"range": [0, 1]}, "", {})}


def figures(audit: Audit, *, every_setting: bool) -> dict[str, tuple[str, Figure]]:
    """Each figure's name, title and content. Without `every_setting`, curves show each protection's first."""
    rows = audit["protections"] if every_setting else [own[0] for own in _by_name(audit).values()]
    found = {}
    if audit["unprotected"]["eer"] is not None:
        found["det"] = ("DET curves of the protections", det(audit, rows))
        found["trade-off"] = ("Accuracy against reversibility", _trade_off(audit))
    if every_setting and rows:
        found["attacks"] = ("What each attacker recovers", _attackers(audit, rows))
    found["leaked-pairs"] = ("What leaked pairs give away", _against_pairs(audit, rows))
    return {name: (title, figure) for name, (title, figure) in found.items() if figure["data"]}
