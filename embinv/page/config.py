"""What the page shows before anyone uploads: the systems with their results, the examples and the lesson."""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from embinv._util.files import bundled
from embinv._util.progress import note
from embinv.attacks import ATTACKS
from embinv.attacks.base import Attack
from embinv.attacks.leaked_pairs import PAIR_COUNTS, USUAL_PAIRS
from embinv.attacks.matcher import TRIES
from embinv.datasets.examples import MATED, load_examples
from embinv.engine import to_uri
from embinv.errors import EmbinvError
from embinv.measures.errors import USUAL_FMRS
from embinv.measures.results import Audit, Evaluation, Recovery, Row
from embinv.measures.stored import audit_of, evaluation_of, probe_fault, read_evaluation
from embinv.page.answers.offer import offered, open_system, readable_results, thresholds
from embinv.photo.read import MAX_BYTES, TOO_MANY_BYTES
from embinv.pipeline.attackers import for_one_face
from embinv.plugins import MODULE_PREFIX
from embinv.protections.base import Protection
from embinv.protections.checks import call
from embinv.protections.encrypted import Encrypted
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import FIRST_KEY, SEEDS, SHORT_SEEDS
from embinv.reports import plots
from embinv.system import System, registry

_NEARLY_ALL = 0.9


@cache
def published_results() -> dict[str, Evaluation]:
    """Results for outside embedders, whose weights are neither bundled nor installed."""
    paths = sorted((bundled("assets") / "results").glob("*.json"))
    found = {path.stem: read_evaluation(path) for path in paths}
    ours = map(registry.opened, registry.bundled_systems().values())
    found |= {system.name: evaluation_of(system) for system in ours if system.cannot_embed}
    return {f"published/{name}": results for name, results in found.items() if results}


def _fewest(points: Iterable[Recovery], fmr: str | None) -> int | None:
    """The fewest pairs or tries with which nearly all rebuilt faces pass."""
    enough = (one for one in points if (rate := one.rsr.get(fmr or "")) and rate.value >= _NEARLY_ALL)
    return min((one.pairs or one.tries or 0 for one in enough), default=None)


def _enough(row: Row, fmr: str | None) -> dict[str, int | None]:
    asking = {one.name: _fewest(one.by_tries, fmr) for one in row.attacks if one.name in TRIES}
    return asking | {"pairs": _fewest((point for one in row.attacks for point in one.by_made_up_pairs), fmr)}


def _measured(row: Row | None, fmr: str | None) -> dict[str, Any] | None:
    if not row or not (fnmr := row.errors.lowest_fnmr):
        return None
    links = {"linking": row.linking, "linkingWithKeys": row.linking_with_keys}
    return {
        "verdicts": {level: step.verdict for level, step in row.steps.items()},
        "limits": {level: step.limit for level, step in row.steps.items() if step.limit},
        "breaksAt": {level: step.breaks_at for level, step in row.steps.items() if step.breaks_at},
        "enough": _enough(row, fmr),
        "eer": None if row.errors.yes_or_no else row.errors.eer,
        "fnmr": fnmr.value,
        "fmr": row.errors.false_matches.value if row.errors.false_matches else row.errors.fmr,
    } | {name: one and one.model_dump(include={"linkability", "shuffled", "verdict"}) for name, one in links.items()}


def _declared(variants: list[Protection], audit: Audit | None) -> dict[str, Any]:
    first = variants[0]
    module = sys.modules[type(first).__module__]
    return {
        **{name: getattr(first, name) for name in ("name", "title", "colour", "keyed", "citation")},
        "summary": first.summary(),
        "explanation": first.explanation(),
        "missing": call(first, "missing"),
        "runsInBrowsers": first.runs_in_browsers,
        "encrypts": isinstance(first, Encrypted),
        "file": Path(module.__file__ or "").name if module.__name__.startswith(MODULE_PREFIX) else None,
        "variants": [
            {
                "spec": one.spec,
                "settings": one.settings,
                "measured": audit and _measured(audit.row(one.spec), audit.fmr),
            }
            for one in variants
        ],
    }


def _size(system: System, pemiu: PEMIU, results: Evaluation | None) -> dict[str, Any]:
    colour = plots.look_of(pemiu.block_size)[0]
    facts: dict[str, Any] = {}
    if results:
        for row in results.rows(pemiu.spec)[:1]:
            fmrs = results.fmrs if results.by_moved(row) else []
            facts |= {"fnmr": row.errors.fnmr, "rsr": {fmr: plots.rsr_against_p(results, row, fmr) for fmr in fmrs}}
        for row in results.rows(pemiu.changed(whiten=True).spec):
            curve = row.errors.det and plots.det_curve(row, f"{plots.shuffle_name(row)}, whitened", colour)
            facts["whitened"] = curve and {"fnmr": row.errors.fnmr, "curve": curve}
    levels = thresholds(system, pemiu.block_size)
    return facts | {
        "spec": pemiu.spec,
        "moves": pemiu.moves,
        "bits": pemiu.bits,
        "colour": colour,
        "thresholds": levels,
    }


@lru_cache(maxsize=8)
def _describe(system: System) -> dict[str, Any]:
    results = readable_results(system)
    pemius = [PEMIU(size, system.length) for size in system.block_sizes]
    audit = results.audit if results else audit_of(system)
    return {
        "title": system.title,
        "description": system.manifest.description,
        "retired": system.name in registry.RETIRED,
        "probeFault": probe_fault(system, results),
        "length": system.length,
        "metric": system.metric,
        "madeUp": bool(system.manifest.made_up),
        "thresholds": thresholds(system),
        "sizes": {pemiu.block_size: _size(system, pemiu, results) for pemiu in pemius},
        "attacks": list(dict.fromkeys(one.name for pemiu in pemius for one in for_one_face(system, pemiu))),
        "det": results and plots.shuffle_det(results),
        "fnmr": results and results.unprotected.errors.fnmr,
        "measuredOn": results and results.data.get("name", "LFW"),
        "audit": audit and {"on": audit.data["name"], "fmr": audit.fmr, "fnmr": audit.baseline.lowest_fnmr},
        "protections": [_declared(variants, audit) for variants in offered(system)],
    }


def _attack(kind: type[Attack]) -> dict[str, Any]:
    """One run of an attack that is blind to P serves every P."""
    return {
        "summary": kind.summary(),
        "instant": kind.instant,
        "isChance": kind.is_chance,
        "ordersBlocks": kind.name in ATTACKS,
        "blindToP": "moved" in kind.blind_to,
    }


class PageConfig:
    def __init__(self, examples: Path | None = None) -> None:
        self.examples = {
            name: {"title": example.title, "credit": example.credit, "face": to_uri(example.face)}
            for name, example in load_examples(examples).items()
        }
        self.mated = MATED if examples is None else (list(self.examples) * 2)[:2]
        self._left_out: set[str] = set()
        self.lesson = json.loads((Path(__file__).parent / "lesson.json").read_bytes())
        self.published = {key: results.system["title"] for key, results in published_results().items()}

    def _all_systems(self) -> dict[str, Any]:
        systems = {}
        for name in registry.systems():
            try:
                systems[name] = _describe(open_system(name))
            except EmbinvError as error:
                is_optional = name in registry.bundled_systems() and registry.load(name).cannot_embed
                if name not in self._left_out and not is_optional:
                    note(f"Left {name} out of the menu: {error}")
                self._left_out.add(name)
        return systems

    def config(self, names: Sequence[str] = ()) -> dict[str, Any]:
        """With these systems, of which the first is the default, or else with all that can run."""
        systems = {name: _describe(open_system(name)) for name in names} or self._all_systems()
        return {
            "systems": systems,
            "defaultSystem": names[0] if names else registry.DEFAULT,
            "published": self.published,
            "examples": self.examples,
            "mated": self.mated,
            "lesson": self.lesson,
            "attacks": {name: _attack(kind) for name, kind in Attack.known().items()},
            "pairCounts": PAIR_COUNTS,
            "nearlyAll": _NEARLY_ALL,
            "usualPairs": USUAL_PAIRS,
            "tries": TRIES,
            "firstKey": FIRST_KEY,
            "fmrs": USUAL_FMRS,
            "seeds": SEEDS,
            "shortSeeds": SHORT_SEEDS,
            "maxBytes": MAX_BYTES,
            "tooManyBytes": TOO_MANY_BYTES,
        }
