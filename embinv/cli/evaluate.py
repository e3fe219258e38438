"""`embinv evaluate`."""

import time
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from embinv._util.files import check_writable
from embinv._util.progress import note
from embinv.cli.options import PairList, Plugins, Specs, check_no_faults, chosen_protections
from embinv.datasets.faces import catalogue
from embinv.errors import SettingError
from embinv.system import registry

Experiment = Literal[
    "verification",
    "groups",
    "poor-photos",
    "reversibility",
    "gender",
    "complexity",
    "attackers",
    "whitened",
    "protections",
]


def evaluate(
    system: str = registry.DEFAULT,
    /,
    *,
    lfw: Annotated[Path | None, Parameter(alias="--photos")] = None,
    pair_list: PairList = None,
    labels: tuple[Path, ...] = (),
    faces: tuple[Path, ...] = (),
    sample: int | None = None,
    only: tuple[Experiment, ...] = (),
    shared_permutation: bool = False,
    seed: int = 0,
    out: Path | None = None,
    save: bool = False,
    protection: Specs = (),
    plugin: Plugins = (),
) -> None:
    """Run the paper's experiments and audit every protection, and write report.html, results.csv and results.json.

    Args:
        system: A bundled name, an added name, or a folder.
        lfw: A folder, .tgz or .zip of LFW, or of any photos with a folder a person. By default LFW is downloaded.
        pair_list: The View 2 pair list. By default pairs.txt in or beside --lfw, or else pairs are drawn.
        labels: female_names.txt and male_names.txt, or CSV files with the columns image, gender and quality.
        faces: A training set whose labels have groups. Its held-out part gives the figures by group.
        sample: A quick run on this many pairs and faces. With --save, all pairs are still compared.
        only: Run just these experiments. Verification always runs, since it gives the thresholds.
        shared_permutation: In Table III, one permutation for all faces, as the paper's authors did.
        seed: The same seed gives the same numbers.
        out: The folder for the report. By default evaluation/SYSTEM.
        save: Also replace the system's thresholds and results. With --only, for protections, groups and poor-photos.
        protection: Audit just these, as NAME or NAME:SETTING=VALUE,... By default all.
        plugin: A Python file with protections or attacks of your own.
    """
    from embinv.datasets.lfw import Lfw
    from embinv.paper import run
    from embinv.paper.bench import Plan
    from embinv.paper.report import evaluation_report

    began = time.monotonic()
    opened, plan = registry.load(system), Plan(sample, seed, shared_permutation, all_pairs=save and bool(sample))
    out = out or Path("evaluation") / opened.name
    schemes = chosen_protections(protection, plugin)
    if save and set(only) - {"protections", "groups", "poor-photos"}:
        raise SettingError("--save needs all of the paper's experiments. Leave out --only, or --save.")
    if out.is_file() or out.resolve() == opened.folder:
        raise SettingError(f"--out {out} is a file or the system's own folder. Name a folder for the report.")
    for folder in (out, opened.folder.parent)[: 1 + save]:
        check_writable(folder)
    photos = Lfw(lfw, pair_list, labels)
    results = run.evaluate(opened, photos, plan, only=only, faces=catalogue(faces, labels), schemes=schemes)
    if save:
        run.save(opened, results)
    report, data = evaluation_report(results, opened), results.data
    page = report.save(out)
    for kind in ("missing_images", "missed_faces", "contradicted_labels"):
        if data[kind]:
            note(
                f"{kind.replace('_', ' ').capitalize()}: {len(data[kind])}, such as {data[kind][0]}. See results.json."
            )
    print(f"{opened.name}: {data['mated_pairs'] + data['non_mated_pairs']} pairs, {data['pairs_left_out']} left out")
    for table in report.tables:
        if table.name in ("table-1", "groups", "poor-photos", "verdicts", "protections"):
            print(f"\n{table.as_text()}")
    note(f"Wrote {page} after {(time.monotonic() - began) / 60:.1f} minutes.")
    check_no_faults(one.model_dump() for one in (results.audit.skipped if results.audit else []))
