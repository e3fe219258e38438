"""What `static/worker.js` calls, under Pyodide: a question in, and its answer or a refusal out, both as JSON."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from embinv.engine import from_uri
from embinv.errors import EmbinvError
from embinv.page.answers import QUESTIONS
from embinv.page.answers.faces import faces_in
from embinv.page.answers.offer import open_system, readable_results
from embinv.photo.detect import detect
from embinv.plugins import load_plugin

PLUGINS = Path(__file__).parents[1] / "assets" / "plugins"
_ANY_SIZE = 2**31  # The worker has checked a photo's size before it decoded it.


def start() -> None:
    for plugin in sorted(PLUGINS.glob("*/*.py")):
        load_plugin(plugin)


def _warm_up(name: str) -> None:
    """Load a system's networks while the visitor still looks at the example."""
    system = open_system(name)
    face = system.invert(system.prior.mean[None])
    system.embed(face)
    readable_results(system)
    detect(face[0])


def answer(route: str, question: str) -> str:
    plain: dict[str, Callable[[str], Any]] = {"photo": lambda uri: faces_in(from_uri(uri, _ANY_SIZE)), "warm": _warm_up}
    try:
        found = plain[route](question) if route in plain else QUESTIONS[route].model_validate_json(question).answer()
    except EmbinvError as error:
        return to_json({"error": str(error)}).decode()
    return to_json({"answer": found}).decode()
