"""A whole evaluation: run the experiments, record what they were measured with, and save them."""

import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

import embinv
from embinv._util.disk_cache import checksum
from embinv._util.files import fingerprint
from embinv._util.progress import note
from embinv.datasets.faces import Face
from embinv.datasets.lfw import Lfw
from embinv.evaluation.attackers import attackers, whitened
from embinv.evaluation.bench import Bench, Plan, Section
from embinv.evaluation.gender import gender
from embinv.evaluation.groups import groups, held_out_with_groups
from embinv.evaluation.protections import protections
from embinv.evaluation.report import write_json
from embinv.evaluation.reversibility import complexity, reversibility
from embinv.evaluation.tables import on_lfw
from embinv.evaluation.verification import verification
from embinv.photo.detect import detector_name
from embinv.photo.geometry import SIZE
from embinv.protections.base import Protection
from embinv.system import System
from embinv.system.manifest import Thresholds, writing

FORMAT = 1
EXPERIMENTS: dict[str, Callable[[Bench], Section]] = {
    "verification": verification,
    "reversibility": reversibility,
    "gender": gender,
    "complexity": complexity,
    "attackers": attackers,
    "whitened": whitened,
    "protections": protections,
}


def _estimate(bench: Bench, chosen: Collection[str]) -> float:
    """Seconds with nothing cached, from the time that a few faces take on this machine."""
    system, plan = bench.system, bench.plan
    faces = np.zeros((16, SIZE, SIZE, 3), np.uint8)
    system.invert(system.embed(faces[:1]))
    start = time.perf_counter()
    embeddings = system.embed(faces)
    middle = time.perf_counter()
    system.invert(embeddings)
    embed, rebuild = (middle - start) / len(faces), (time.perf_counter() - start) / len(faces)
    pairs = plan.sample or len(bench.lfw.pairs)
    seconds = {
        "verification": 0,
        "reversibility": ((1 + len(bench.pemius)) * plan.faces + pairs / 2 + len(bench.pemius) * plan.cell) * rebuild,
        "gender": 60 * (plan.faces / 3000) ** 2,
        "complexity": sum(pemiu.blocks for pemiu in bench.pemius.values()) * plan.cell * rebuild,
        "attackers": plan.searches * 0.6,
        "whitened": plan.searches * 1.5,
        "protections": 30 if plan.sample else 120 + 24_000 * rebuild,
    }
    return min(2 * pairs + plan.faces, len(bench.lfw.images)) * (0.03 + embed) + sum(seconds[name] for name in chosen)


def _data(bench: Bench) -> Section:
    lfw, view2 = bench.lfw, bench.view2
    used = sorted({name for pair in view2.pairs for name in (pair.first, pair.second)})
    selection = vars(bench).get("selection")  # only if an experiment needed it
    return {
        "name": lfw.name,
        "checksum": fingerprint(lfw.pairs, [checksum(lfw.images[name]()) for name in used]),
        "mated_pairs": int(view2.mated.sum()),
        "non_mated_pairs": int((~view2.mated).sum()),
        "pairs_left_out": view2.left_out,
        "missing_images": sorted(lfw.missing),
        "missed_faces": sorted(lfw.faceless),
        "contradicted_labels": sorted(lfw.labels.contradicted),
        "fitted_on_folds": bench.system.manifest.fitted_on_lfw_folds,
        "selection": selection
        and {"faces": len(selection.names), "by": selection.method, "balanced": selection.female is not None},
    }


def evaluate(
    system: System,
    lfw: Lfw,
    plan: Plan = Plan(),
    *,
    only: Collection[str] = (),
    faces: Sequence[Face] = (),
    schemes: Sequence[Protection] = (),
) -> Section:
    """Run the experiments, all by default. With `faces` that have groups, also the figures by group.

    `schemes` limits the experiment on protections to these.
    """
    bench, manifest = Bench(system, lfw, plan), system.manifest
    held_out = held_out_with_groups(faces)
    chosen = [name for name in EXPERIMENTS if not only or name in only or name == "verification"]
    note(
        f"Evaluating {system.name}: about {max(1, round(_estimate(bench, chosen) / 60))} min with nothing cached. "
        "If it is stopped, the same command resumes."
    )
    sections: Section = {}
    for number, name in enumerate(chosen, 1):
        note(f"[{number}/{len(chosen)}] {name}")
        sections[name] = protections(bench, schemes) if name == "protections" else EXPERIMENTS[name](bench)
    if held_out:
        sections["groups"] = groups(bench, held_out)
    return {
        "format": FORMAT,
        "system": {
            "name": system.name,
            "title": system.title,
            "description": manifest.description,
            "length": system.length,
            "probe": manifest.probe,
            "embedder": manifest.embedder_checksum,
            "checksums": manifest.checksums,
        },
        "protocol": {"embinv": embinv.__version__, "detector": detector_name(), **vars(plan)},
        "data": _data(bench),
    } | sections


def _save_protections(folder: Path, results: Section) -> None:
    """A file for each protection, so that measuring one leaves the others' figures alone."""
    audit = results["protections"]
    for name in dict.fromkeys(row["name"] for row in audit["protections"]):
        own = audit | {"protections": [row for row in audit["protections"] if row["name"] == name], "skipped": []}
        stored = {"format": FORMAT, "system": results["system"], "audit": own}
        write_json(stored, folder / "protections" / name / "results.json")


def save(system: System, results: Section) -> None:
    """Replace a system's results with those of a full run: the paper's with the thresholds, and each protection's."""
    manifest, data = system.manifest.model_copy(), results["data"]
    with writing(system.folder, manifest) as folder:
        if "protections" in results:
            _save_protections(folder, results)
        if "protections" not in results or "reversibility" in results:
            source = "LFW View 2" if on_lfw(results) else data["name"]
            manifest.thresholds = Thresholds(
                source=source + (", the folds that it was not fitted on" if manifest.fitted_on_lfw_folds else ""),
                non_mated_pairs=data["non_mated_pairs"],
                values={condition: row["thresholds"] for condition, row in results["verification"].items()},
            )
            write_json({name: part for name, part in results.items() if name != "protections"}, folder / "results.json")
