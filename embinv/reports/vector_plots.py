"""Our figure dicts as PDF and SVG files for a paper. The same figure always gives the same bytes."""

import io
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import PercentFormatter

from embinv.reports.fonts import USUAL, as_number, font_with
from embinv.reports.plots import Figure

_DASHES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-.", "longdash": (0, (8, 3))}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D", "triangle-up": "^", "x": "X", "cross": "P", "star": "*"}
_STYLE = {
    "svg.hashsalt": "embinv",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.size": 9,
    "text.parse_math": False,
}


def _draw(figure: Figure, written: Callable[[str], str]) -> Canvas:
    bars = sum(len(trace["y"]) for trace in figure["data"] if trace.get("orientation") == "h")
    canvas = Canvas(
        (7.2, 1.1 + 0.22 * bars if bars else max(3.8, 0.2 * len(figure["data"]) + 0.6)), layout="constrained"
    )
    axes = canvas.subplots()
    for trace in figure["data"]:
        if trace.get("orientation") == "h":
            axes.bar_label(
                axes.barh([*map(written, trace["y"])], trace["x"], color=trace["marker"]["color"]),
                fmt="%.2f",
                padding=2,
            )
            continue
        if trace["type"] == "bar":
            axes.bar(trace["x"], trace["y"], color=trace["marker"]["color"], label=trace["name"])
            continue
        line = _DASHES[trace["line"]["dash"]] if "lines" in trace["mode"] else ""
        marker = _SYMBOLS[trace["marker"].get("symbol", "circle")] if "markers" in trace["mode"] else ""
        every = max(1, len(trace["x"]) // trace["marker"].get("maxdisplayed", 1000))
        looks: Figure = {"linestyle": line, "marker": marker, "markevery": every, "markersize": 5 if line else 8}
        axes.plot(trace["x"], trace["y"], color=trace["line"]["color"], label=written(trace["name"]), **looks)
    for name, drawn in (("x", axes.xaxis), ("y", axes.yaxis)):
        axis = figure["layout"][f"{name}axis"]
        logarithmic = axis.get("type") == "log"
        axes.set(**{f"{name}label": axis["title"]["text"]} | ({f"{name}scale": "log"} if logarithmic else {}))
        if "tickvals" in axis:
            drawn.set_ticks(axis["tickvals"], axis["ticktext"])
            drawn.set_ticks([], minor=True)
        if "range" in axis:
            axes.set(**{f"{name}lim": [10**end if logarithmic else end for end in axis["range"]]})
        if "%" in axis.get("tickformat", ""):
            drawn.set_major_formatter(PercentFormatter(1))
    canvas.supxlabel(written(figure.get("caption", "")), fontsize=7.5, x=0.01, ha="left")
    axes.spines[["top", "right"]].set_visible(False)
    if not bars:
        axes.grid(alpha=0.25)
        canvas.legend(loc="outside right upper", frameon=False)
    return canvas


def vector_files(figure: Figure) -> dict[str, bytes]:
    """The file's content for each suffix. An SVG leaves its text to the viewer's fonts, and a PDF must bring them."""
    buffers = {"pdf": io.BytesIO(), "svg": io.BytesIO()}
    fonts = {USUAL, *filter(None, (font_with(sign) for sign in set(str(figure)) if not sign.isascii()))}
    style = _STYLE | {"font.family": [*sorted(fonts, key=lambda name: (name != USUAL, name)), "sans-serif"]}

    def printable(text: str) -> str:
        return "".join(sign if sign.isascii() or font_with(sign) else as_number(sign) for sign in text)

    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Data has no positive values|Glyph .* missing")
        _draw(figure, printable).savefig(buffers["pdf"], format="pdf", metadata={"CreationDate": None})
        _draw(figure, str).savefig(buffers["svg"], format="svg", metadata={"Date": None})
    return {suffix: buffer.getvalue() for suffix, buffer in buffers.items()}
