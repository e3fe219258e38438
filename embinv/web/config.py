"""What the page shows before anyone uploads: the systems with their results, the examples and the lesson."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from embinv._util.files import bundled
from embinv._util.progress import note
from embinv.attacks import ATTACKS
from embinv.datasets.examples import MATED, load_examples
from embinv.errors import EmbinvError, SettingError
from embinv.evaluation import plots
from embinv.evaluation.metrics import REPORTED_FMRS
from embinv.figure import data_uri
from embinv.photo.read import MAX_BYTES, TOO_MANY_BYTES
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import PAGE_SEEDS, SEEDS
from embinv.system import System, registry

FMRS = [f"{fmr:g}" for fmr in REPORTED_FMRS]


@lru_cache(maxsize=8)
def _open(folder: Path, _changed: int) -> System:
    return System(folder)


def open_system(name: str) -> System:
    """By name only, since a visitor must not name a folder. A system that was saved again is opened again."""
    folder = registry.systems().get(name)
    if folder is None:
        raise SettingError(f"There is no such system. Choose from {', '.join(registry.systems())}.")
    return _open(folder, (folder / "system.json").stat().st_mtime_ns)


def published_results() -> dict[str, dict[str, Any]]:
    """Results for outside embedders, whose weights are not bundled."""
    paths = sorted((bundled("assets") / "results").glob("*.json"))
    return {f"published/{path.stem}": json.loads(path.read_bytes()) for path in paths}


@lru_cache(maxsize=8)
def _describe(system: System) -> dict[str, Any]:
    results = system.results
    sizes = {}
    for size in system.block_sizes:
        pemiu = PEMIU(size, system.length)
        sizes[size] = {
            "moves": pemiu.moves,
            "bits": pemiu.bits,
            "colour": plots.LINES[str(size)]["color"],
            "thresholds": {fmr: system.threshold(float(fmr), size) for fmr in FMRS},
            "rsr": results and {fmr: plots.rsr_against_p(results, str(size), fmr) for fmr in FMRS},
        }
    return {
        "title": system.title,
        "description": system.manifest.description,
        "probe": system.manifest.probe,
        "thresholds": {fmr: system.threshold(float(fmr)) for fmr in FMRS},
        "sizes": sizes,
        "det": results and plots.det(results),
        "results": results and {k: results[k] for k in ("verification", "reversibility", "complexity", "attackers")},
    }


class PageConfig:
    def __init__(self, examples: Path | None = None) -> None:
        self.examples = {
            name: {"title": example.title, "credit": example.credit, "face": data_uri(example.face)}
            for name, example in load_examples(examples).items()
        }
        self.mated = MATED if examples is None else (list(self.examples) * 2)[:2]
        self.lesson = json.loads((Path(__file__).parent / "lesson.json").read_bytes())
        self.published = {key: results["system"]["title"] for key, results in published_results().items()}

    def config(self) -> dict[str, Any]:
        systems = {}
        for name in registry.systems():
            try:
                systems[name] = _describe(open_system(name))
            except EmbinvError as error:
                note(f"Left {name} out of the menu: {error}")
        return {
            "systems": systems,
            "defaultSystem": registry.DEFAULT,
            "published": self.published,
            "examples": self.examples,
            "mated": self.mated,
            "lesson": self.lesson,
            "attacks": ATTACKS,
            "fmrs": FMRS,
            "seeds": SEEDS,
            "pageSeeds": PAGE_SEEDS,
            "maxBytes": MAX_BYTES,
            "tooManyBytes": TOO_MANY_BYTES,
        }
