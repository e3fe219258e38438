"""A whole evaluation: run the experiments, record what they were measured with, and save them."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import embinv
from embinv._util.cache import checksum, resumable
from embinv._util.files import fingerprint
from embinv._util.progress import note
from embinv.datasets.faces import Face
from embinv.datasets.lfw import Lfw
from embinv.measures.audit import audit_cohort
from embinv.measures.results import Evaluation
from embinv.measures.stored import as_json, read_evaluation, store_audit
from embinv.paper import experiments, groups
from embinv.paper.bench import Bench, Plan
from embinv.paper.gender import gender
from embinv.paper.strangers import strangers_by_group
from embinv.photo.detect import detector_name
from embinv.protections import default_protections
from embinv.protections.base import Protection
from embinv.protections.unprotected import UNPROTECTED
from embinv.system import System
from embinv.system.manifest import Thresholds, writing

EXPERIMENTS: dict[str, Callable[[Bench, Evaluation], None]] = {
    "groups": groups.compared_groups,
    "poor-photos": groups.poor_photos,
    "reversibility": experiments.reversibility,
    "gender": gender,
    "complexity": experiments.complexity,
    "attackers": experiments.attackers,
}


def _data(bench: Bench) -> dict[str, Any]:
    lfw, selection = bench.lfw, vars(bench).get("selection")  # only if an experiment needed it
    return {
        "name": lfw.name,
        "checksum": fingerprint(lfw.fingerprint, [checksum(lfw.images[name]()) for name in bench.images]),
        "mated_pairs": len(bench.mated),
        "non_mated_pairs": len(bench.comparisons) - len(bench.mated),
        "pairs_left_out": len(bench.listed) - len(bench.comparisons),
        "missing_images": sorted(lfw.missing),
        "missed_faces": sorted(lfw.faceless),
        "contradicted_labels": sorted(lfw.labels.contradicted),
        "fitted_on_folds": bench.system.manifest.fitted_on_lfw_folds,
        "fitted_on_people": len(bench.fitted_on),
        "selection": selection
        and {"faces": len(selection.names), "by": selection.method, "balanced": selection.female is not None},
    }


def _audited(bench: Bench, only: Collection[str], chosen: Sequence[Protection]) -> list[Protection]:
    """By default all: at every choice of their settings, or in a sample just as they are."""
    found, length = [], bench.system.length
    if not only or "protections" in only:
        found = list(chosen or default_protections(length))
        found = found if bench.plan.sample else [one for kind in found for one in kind.variants(length) or [kind]]
    if "whitened" in only:
        found += [pemiu.changed(whiten=True) for pemiu in bench.pemius]
    return list({one.spec: one for one in found}.values())


def evaluate(
    system: System,
    lfw: Lfw,
    plan: Plan = Plan(),
    *,
    only: Collection[str] = (),
    faces: Sequence[Face] = (),
    schemes: Sequence[Protection] = (),
) -> Evaluation:
    """Run the experiments, all by default. `faces` with groups add figures by group, and `schemes` limit the audit."""
    bench, manifest, held_out = Bench(system, lfw, plan), system.manifest, groups.held_out_with_groups(faces)
    if bench.fitted_on:
        note(f"{system.name} was fitted on {len(bench.fitted_on):,} of these people, and they are left out.")
    note(f"Evaluating {system.name}. If it is stopped, the same command resumes.")
    with resumable(system.folder, lfw.fingerprint, public=lfw.name == "LFW"):
        plain, *shuffles = experiments.verification(bench)
        results = Evaluation(
            system={"name": system.name, "probe": manifest.gender_probe, "embedder": manifest.embedder_checksum}
            | {"inverter": system.inverter_stamp}
            | manifest.model_dump(include={"title", "description", "length", "checksums"}),
            protocol={"embinv": embinv.__version__, "detector": detector_name(), **vars(plan)},
            data={},
            fmrs=list(plain.errors.fnmr),
            unprotected=plain,
            shuffles=shuffles,
        )
        chosen = [name for name in EXPERIMENTS if not only or name in only]
        for number, name in enumerate(chosen, 1):
            note(f"[{number}/{len(chosen)}] {name}")
            EXPERIMENTS[name](bench, results)
        if "groups" in chosen:
            strangers_by_group(bench, results, faces)
        if protections := _audited(bench, only, schemes):
            results.audit = audit_cohort(bench.view2, protections)
    if held_out:
        groups.held_out_groups(bench, results, held_out)
    results.data |= _data(bench)
    return results


def save(system: System, results: Evaluation) -> None:
    """Replace a system's results. The paper's experiments and the thresholds go together, and the rest stand alone."""
    manifest = system.manifest.model_copy(deep=True)
    firm = results.firm or (manifest.thresholds.firm if manifest.thresholds else {})
    with writing(system.folder, manifest) as folder:
        if results.audit:
            store_audit(folder, results, results.audit)
        if results.unprotected.attacks:
            source, plain = "LFW View 2" if results.on_lfw else results.data["name"], results.unprotected.errors
            values = {str(row.settings["block_size"]): row.errors.thresholds for row in results.deployed}
            manifest.thresholds = Thresholds(
                source=source + ", the people whom it was not fitted on" * bool(results.data["fitted_on_people"]),
                non_mated_pairs=plain.non_mated,
                values={UNPROTECTED: plain.thresholds} | values,
                firm=firm,
            )
            (folder / "results.json").write_bytes(as_json(results.model_copy(update={"audit": None})))
        elif stored := read_evaluation(folder / "results.json", system):
            stored.groups |= results.groups
            stored.strangers |= results.strangers
            stored.firm |= results.firm
            stored.data |= {name: results.data[name] for name in results.data.keys() & {"groups"}}
            if manifest.thresholds:
                manifest.thresholds.firm = firm
            stored.poor_photos |= results.poor_photos
            (folder / "results.json").write_bytes(as_json(stored))
