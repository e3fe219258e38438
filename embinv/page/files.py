"""What is the same for every visitor: the page's HTML and scripts, Plotly, and the Results tab."""

import json
from functools import lru_cache
from pathlib import Path

from jinja2 import Environment, PackageLoader

from embinv.measures.stored import evaluation_of
from embinv.page.answers.offer import open_system
from embinv.page.config import published_results
from embinv.system import System

STATIC = Path(__file__).parent / "static"


def body(*, on_device: bool) -> str:
    templates = Environment(loader=PackageLoader("embinv.page", "panels"), autoescape=True)
    terms = json.loads((STATIC.parent / "terms.json").read_bytes())
    return templates.get_template("page.html").render(on_device=on_device, terms=terms)


def head(folder: str = "embinv") -> str:
    """`folder` holds the scripts' folder `static`."""
    links = [("stylesheet", "page.css"), ("icon", "icon.svg")]
    links += [("modulepreload", script.name) for script in sorted(STATIC.glob("*.js"))]
    return "".join(f'<link rel="{kind}" href="{folder}/static/{name}">' for kind, name in links)


def plotly() -> bytes:
    from plotly.offline import get_plotlyjs

    return get_plotlyjs().encode()


@lru_cache(maxsize=8)
def _report(source: System | str) -> str | None:
    from embinv.paper.report import evaluation_report

    if isinstance(source, str):
        return evaluation_report(published_results()[source]).html()
    results = evaluation_of(source)
    return evaluation_report(results, source).html() if results else None


def results(name: str) -> str | None:
    """The HTML for a system or for published results, if there are any."""
    return _report(name if name in published_results() else open_system(name))
