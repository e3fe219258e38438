"""`embinv evaluate`."""

import time
from pathlib import Path
from typing import Literal

from embinv import registry
from embinv.errors import SettingError
from embinv.faces import catalogue
from embinv.progress import note

Experiment = Literal["verification", "reversibility", "gender", "complexity", "attackers", "whitened"]


def evaluate(
    system: str = registry.DEFAULT,
    *,
    lfw: Path | None = None,
    pairs: Path | None = None,
    labels: tuple[Path, ...] = (),
    faces: tuple[Path, ...] = (),
    sample: int | None = None,
    only: tuple[Experiment, ...] = (),
    shared_permutation: bool = False,
    seed: int = 0,
    out: Path | None = None,
    save: bool = False,
) -> None:
    """Run the paper's experiments on LFW, and write report.html, results.csv and results.json.

    Args:
        system: A bundled name, an added name, or a folder.
        lfw: A folder, .tgz or .zip of LFW. By default it is downloaded through scikit-learn.
        pairs: The View 2 pair list. By default pairs.txt in or beside --lfw.
        labels: female_names.txt and male_names.txt, or CSV files with the columns image, gender and quality.
        faces: A training set whose labels have groups. Its held-out part gives the figures by group.
        sample: A quick run on this many pairs and faces.
        only: Run just these experiments. Verification always runs, since it gives the thresholds.
        shared_permutation: In Table III, one permutation for all faces, as the paper's authors did.
        seed: The same seed gives the same numbers.
        out: The folder for the report. By default evaluation/SYSTEM.
        save: Also replace the system's thresholds and results. Only a full run may.
    """
    from embinv.evaluation import run
    from embinv.evaluation.bench import Plan
    from embinv.evaluation.lfw import Lfw
    from embinv.evaluation.report import write_report

    began = time.monotonic()
    opened, plan = registry.load(system), Plan(sample, seed, shared_permutation)
    out = out or Path("evaluation") / opened.name
    if save and (sample or only):
        raise SettingError("--save needs a full run. Leave out --sample and --only, or --save.")
    if out.is_file() or out.resolve() == opened.folder:
        raise SettingError(f"--out {out} is a file or the system's own folder. Name a folder for the report.")
    results = run.evaluate(opened, Lfw(lfw, pairs, labels), plan, only=only, faces=catalogue(faces, labels))
    write_report(results, opened, out)
    if save:
        run.save(opened, results)
    data = results["data"]
    for kind in ("missing_images", "missed_faces", "contradicted_labels"):
        if data[kind]:
            note(
                f"{kind.replace('_', ' ').capitalize()}: {len(data[kind])}, such as {data[kind][0]}. See results.json."
            )
    print(f"{opened.name}: {data['mated_pairs'] + data['non_mated_pairs']} pairs, {data['pairs_left_out']} left out")
    print(f"{'K':12} {'EER':>7} {'threshold':>10} {'FNMR':>7} {'RSR':>8}   at FMR 0.1%")
    for condition, row in results["verification"].items():
        rsr = (
            f"{results['reversibility'][condition]['rsr']['0.001']['value']:.2%}" if "reversibility" in results else ""
        )
        eer, fnmr = row["eer"]["value"], row["fnmr"]["0.001"]["value"]
        print(f"{condition:12} {eer:7.2%} {row['thresholds']['0.001']:10.3f} {fnmr:7.2%} {rsr:>8}")
    note(f"Wrote {out / 'report.html'} after {(time.monotonic() - began) / 60:.1f} minutes.")
