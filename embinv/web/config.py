"""What the page shows before anyone uploads: the systems with their results, the examples and the lesson."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from embinv._util.files import bundled
from embinv._util.progress import note
from embinv.attacks import ATTACKS
from embinv.attacks.base import Attack
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.datasets.examples import MATED, load_examples
from embinv.errors import EmbinvError, SettingError
from embinv.evaluation import plots
from embinv.evaluation.metrics import REPORTED_FMRS, supports
from embinv.figure import data_uri
from embinv.photo.read import ENOUGH_PIXELS, MAX_BYTES, TOO_MANY_BYTES
from embinv.protections import default_protections
from embinv.protections.base import Protection
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import PAGE_SEEDS, SEEDS
from embinv.system import UNPROTECTED, System, registry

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


def thresholds(system: System, condition: str = UNPROTECTED) -> dict[str, float]:
    """Those of the page's FMRs that the system has a threshold for."""
    known = system.manifest.thresholds.values.get(condition, {}) if system.manifest.thresholds else {}
    return {fmr: known[fmr] for fmr in FMRS if fmr in known}


def offered(system: System) -> list[list[Protection]]:
    """Each protection's variants, its default first. The page asks for no others, which bounds the work."""
    return [variants for default in default_protections(system.length) if (variants := default.variants(system.length))]


def _declared(variants: list[Protection]) -> dict[str, Any]:
    first = variants[0]
    return {
        **{name: getattr(first, name) for name in ("name", "title", "colour", "keyed", "citation")},
        "summary": first.summary(),
        "explanation": first.explanation(),
        "variants": [{"spec": one.spec, "settings": one.settings} for one in variants],
    }


def _readable_results(system: System) -> dict[str, Any] | None:
    try:
        return system.results
    except EmbinvError as error:
        note(str(error))
        return None


@lru_cache(maxsize=8)
def _describe(system: System) -> dict[str, Any]:
    results = _readable_results(system)
    fmrs = [fmr for fmr in FMRS if results and supports(results["data"]["non_mated_pairs"], float(fmr))]
    sizes = {}
    for size in system.block_sizes:
        pemiu = PEMIU(size, system.length)
        sizes[size] = {
            "moves": pemiu.moves,
            "bits": pemiu.bits,
            "colour": plots.line_of(str(size))["color"],
            "thresholds": thresholds(system, str(size)),
            "rsr": results and {fmr: plots.rsr_against_p(results, str(size), fmr) for fmr in fmrs},
            "specs": [pemiu.spec, pemiu.changed(whiten=True).spec],
        }
    return {
        "title": system.title,
        "description": system.manifest.description,
        "probe": system.manifest.probe,
        "probeIsCarried": system.manifest.probe_is_carried,
        "thresholds": thresholds(system),
        "sizes": sizes,
        "det": results and plots.det(results),
        "results": results and {k: results[k] for k in ("verification", "reversibility", "complexity", "attackers")},
        "measuredOn": results and results["data"].get("name", "LFW"),
        "measuredFmrs": fmrs,
        "protections": [_declared(variants) for variants in offered(system)],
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
            "attacks": {name: Attack.known()[name].summary() for name in (*ATTACKS, "learned")},
            "attackers": {name: kind.summary() for name, kind in Attack.known().items()},
            "pairCounts": PAIR_COUNTS,
            "usualPairs": USUAL_PAIRS,
            "detLayout": plots.det_layout(),
            "fmrs": FMRS,
            "seeds": SEEDS,
            "pageSeeds": PAGE_SEEDS,
            "enoughPixels": ENOUGH_PIXELS,
            "maxBytes": MAX_BYTES,
            "tooManyBytes": TOO_MANY_BYTES,
        }
