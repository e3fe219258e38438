"""Every plot, as the plain dict that Plotly draws on the page and Matplotlib draws for a paper."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from embinv.attacks.base import Level
from embinv.measures.results import UNPROTECTED_COLOUR, Audit, Evaluation, Linking, Recovery, Row
from embinv.measures.verdicts import severity
from embinv.protections.pemiu import PEMIU
from embinv.reports.scores import fmr_name

Figure = dict[str, Any]

_DASHES = ("dash", "dashdot", "dot", "longdash")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross", "star")
# A K keeps its colour and its dash everywhere.
_SIZES = {128: ("#2f8fdd", "longdash"), 64: ("#0f9f78", "dashdot"), 32: ("#e07b00", "dash"), 16: ("#c65aa0", "dot")}
_LOG = {"type": "log", "tickvals": [0.001, 0.01, 0.1, 1], "ticktext": ["0.1%", "1%", "10%", "100%"]}
_SHARE = {"range": [-0.04, 1.06], "tickformat": ".0%"}


def look_of(block_size: Any) -> tuple[str, str]:
    """A K that is not in the table gets a colour and a dash from its number."""
    code = zlib.crc32(str(block_size).encode())
    return _SIZES.get(block_size, (f"#{code & 0xAFAFAF:06x}", _DASHES[code % len(_DASHES)]))


def shuffle_name(row: Row) -> str:
    return f"K = {row.settings['block_size']}" if row.settings else row.title


def _figure(data: list[Figure], x_title: str, x: Figure, y_title: str, y: Figure) -> Figure:
    axis = {"fixedrange": True, "zeroline": False, "gridcolor": "rgba(128, 138, 153, 0.22)"}
    layout = {
        "xaxis": axis | {"title": {"text": x_title, "standoff": 6}} | x,
        "yaxis": axis | {"title": {"text": y_title, "standoff": 4}} | y,
        "margin": {"l": 56, "r": 12, "t": 8, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
    }
    return {"data": data, "layout": layout}


def _trace(name: str, x: Sequence[Any], y: Sequence[Any], mode: str, colour: str, dash: str = "solid") -> Figure:
    looks = {"line": {"color": colour, "dash": dash, "width": 2}, "marker": {"color": colour}}
    return {"type": "scatter", "mode": mode, "name": name, "x": list(x), "y": list(y)} | looks


def det_curve(row: Row, name: str, colour: str, dash: str = "solid") -> Figure:
    """A scheme that answers only yes or no has one operating point, and no curve."""
    assert row.errors.det
    points, mode = (1, "markers") if row.errors.yes_or_no else (None, "lines")
    trace = _trace(name, row.errors.det.fmr[:points], row.errors.det.fnmr[:points], mode, colour, dash)
    return trace | {"meta": row.spec, "hovertemplate": "FMR %{x:.2%}, FNMR %{y:.2%}"}


def _det(plain: Row, curves: list[Figure]) -> Figure:
    data, x, y = [det_curve(plain, plain.title, plain.colour), *curves], {"range": [-3.5, -0.3]}, {"range": [-3, 0.05]}
    return _figure(data, "Strangers let in (FMR)", _LOG | x, "Turned away (FNMR)", _LOG | y)


def shuffle_det(results: Evaluation) -> Figure:
    curves = [det_curve(row, shuffle_name(row), *look_of(row.settings["block_size"])) for row in results.deployed]
    return _det(results.unprotected, curves)


def _place(audit: Audit, row: Row) -> int:
    return next((number for number, one in enumerate(audit.protections, 1) if one is row), 0)


def label(audit: Audit, row: Row) -> str:
    """A number tells rows apart, whatever their names are and whichever fonts there are."""
    return f"{place}. {row.spec}" if (place := _place(audit, row)) else row.spec


def _as_its_row(audit: Audit, row: Row, trace: Figure) -> Figure:
    """Settings of one scheme share its colour, so each row also has a dash and a symbol, the same in every plot."""
    place = _place(audit, row)
    trace["name"], trace["mode"] = label(audit, row), trace["mode"].replace("lines", "lines+markers")
    trace["line"]["dash"] = _DASHES[(place - 1) % len(_DASHES)] if place else "solid"
    trace["marker"] |= {"symbol": _SYMBOLS[place % len(_SYMBOLS)], "maxdisplayed": 8}
    return trace


def protections_det(audit: Audit, rows: list[Row]) -> Figure:
    """Beside the embeddings as the protections are handed them."""
    curves = [_as_its_row(audit, row, det_curve(row, "", row.colour)) for row in rows if row.errors.det]
    return _det(Row(errors=audit.baseline), curves)


def one_det(audit: Audit, row: Row) -> Figure:
    return _det(Row(errors=audit.baseline), [det_curve(row, row.title, row.colour)])


def rsr_against_p(results: Evaluation, deployed: Row, fmr: str) -> Figure:
    """The direct attacker's RSR, over bars that show how likely each P is under the shuffle as deployed."""
    pemiu = PEMIU(int(deployed.settings["block_size"]), results.system["length"])
    rates = [row.attacks[0].rsr[fmr] for row in results.by_moved(deployed)]
    values = [rate.value for rate in rates]
    line = _trace(
        f"Faces accepted (RSR) at {shuffle_name(deployed)}",
        pemiu.moves,
        values,
        "lines+markers",
        *look_of(pemiu.block_size),
    )
    line |= {"hovertemplate": "P = %{x}: %{y:.1%}", "meta": rates[0].n}
    bars: Figure = {"type": "bar", "x": pemiu.moves, "y": pemiu.chances(), "name": "Chance of this P as deployed"}
    bars |= {"marker": {"color": "#808a9980"}, "hovertemplate": "P = %{x}: %{y:.3~%}"}
    x = {"range": [-0.6, pemiu.blocks + 0.6], "dtick": max(1, pemiu.blocks // 8)}
    return _figure([line, bars], "Blocks moved (P)", x, "Share", _SHARE)


def _reach(found: Recovery) -> tuple[int, float]:
    """How far an attacker gets along its whole curve."""
    points = found.by_pairs or found.by_tries
    return sum(severity(one.verdict) for one in points), sum(one.rehearsal or 0 for one in points)


def against(audit: Audit, rows: list[Row], level: Level) -> Figure:
    """The success of a step's best attacker against the number of its leaked pairs or tries."""
    curves = []
    for row in rows:
        if rivals := [one for one in row.attacks if one.knows == level and (one.by_pairs or one.by_tries)]:
            best = max(rivals, key=_reach)
            points = best.by_pairs or best.by_tries
            y = [(one.success or one.accepted[audit.fmr]).value if audit.fmr else one.mean_cosine for one in points]
            trace = _trace("", [one.pairs or one.tries for one in points], y, "lines", row.colour)
            curves.append(_as_its_row(audit, row, trace))
    counts = sorted({count for curve in curves for count in curve["x"]})
    x = {"type": "log", "tickvals": counts, "ticktext": [*map(str, counts)]}
    y_axis = ("Share accepted", _SHARE) if audit.fmr else ("Mean cosine", _SHARE | {"tickformat": ".1f"})
    return _figure(curves, "Leaked pairs" if level == "pairs" else "Tries", x, *y_axis) | _caption(audit)


def _caption(audit: Audit) -> Figure:
    chance = f" The average face has a cosine of {audit.chance.mean_cosine:.2f}." if audit.chance else ""
    return {"caption": f"A low figure means only that these attackers failed, not that a scheme is secure.{chance}"}


def trade_off(audit: Audit, rows: list[Row]) -> Figure:
    """Each setting's errors, against the best attacker who has only the template."""
    traces = []
    for row in rows:
        if fnmr := row.errors.lowest_fnmr:
            best = max((one.mean_cosine for one in row.attacks if one.knows == "template"), default=0)
            traces.append(_as_its_row(audit, row, _trace("", [max(fnmr.value, 0.001)], [best], "markers", row.colour)))
    x = f"FNMR at FMR {fmr_name(audit.fmr or 0)}", _LOG | {"range": [-3.1, 0.1]}
    y = "Best cosine from the template alone", {"range": [-0.04, 1.06]}
    return _figure(traces, *x, *y) | _caption(audit)


def attackers(audit: Audit) -> Figure:
    """The best attacker of each step that has one of its own, unless it gave up."""
    runs = [
        (row, found)
        for row in audit.protections[::-1]
        for found in row.attacks[::-1]
        if not found.gave_up and (not row.steps or found.name in {step.attack for step in row.steps.values()})
    ]
    bars: Figure = {"type": "bar", "orientation": "h", "marker": {"color": [row.colour for row, _ in runs]}}
    bars |= {"x": [one.mean_cosine for _, one in runs], "y": [f"{label(audit, row)} / {one.name}" for row, one in runs]}
    return _figure([bars] if runs else [], "Mean cosine of the guess", {"range": [0, 1.1]}, "", {}) | _caption(audit)


def distributions(row: Row) -> Figure:
    """Of the mated and the non-mated scores under one key."""
    kinds = {"Mated": row.scores["mated"], "Non-mated": row.scores["non_mated"]}
    edges = np.histogram_bin_edges(np.concatenate(list(kinds.values())), 60)
    shares = {name: (np.histogram(scores, edges)[0] / len(scores)).tolist() for name, scores in kinds.items()}
    return _two_kinds(
        ((edges[1:] + edges[:-1]) / 2).tolist(), shares["Mated"], shares["Non-mated"], row.colour, "Share of scores"
    )


def _two_kinds(x: list[float], mated: list[float], non_mated: list[float], colour: str, y_title: str) -> Figure:
    traces = [
        _trace("Mated", x, mated, "lines", colour),
        _trace("Non-mated", x, non_mated, "lines", UNPROTECTED_COLOUR, "dash"),
    ]
    return _figure(traces, "Score", {}, y_title, {})


def linking_curve(row: Row, linking: Linking) -> Figure:
    """D(s), over the two distributions of the best linker's scores across keys."""
    curve, peak = linking.curve, max(linking.curve["mated"] + linking.curve["non_mated"])
    shapes = ([value / peak for value in curve[kind]] for kind in ("mated", "non_mated"))
    figure = _two_kinds(curve["score"], next(shapes), next(shapes), row.colour, "D(s), and relative density")
    seen = [
        (score, d)
        for score, d, mated, other in zip(*(curve[n] for n in ("score", "d", "mated", "non_mated")), strict=True)
        if mated + other
    ]
    figure["data"].append(_trace("D(s)", [score for score, _ in seen], [d for _, d in seen], "lines", "#1a2130", "dot"))
    figures = f"D_sys is {linking.linkability.value:.2f}, and chance gives {linking.shuffled:.2f}"
    return figure | {"caption": f"Linker: {linking.by}. {figures}. A better linker may exist."}
