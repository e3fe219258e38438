"""An evaluation as a report: the paper's tables and figures, and then the audit's."""

import json

from embinv.datasets.examples import load_examples
from embinv.datasets.lfw import LABELS_HINT
from embinv.measures.errors import USUAL_FMRS
from embinv.measures.results import Evaluation
from embinv.measures.stored import as_json, is_of_another_inverter
from embinv.paper.tables import tables
from embinv.reports import plots
from embinv.reports.audit import audit_report
from embinv.reports.report import Report
from embinv.reports.scores import fmr_name
from embinv.reports.sheets import film_strip
from embinv.system import System


def _notes(results: Evaluation) -> list[str]:
    data, protocol, chosen = results.data, results.protocol, results.data.get("selection") or {}
    too_few = " or ".join(f"FMR {fmr_name(fmr)}" for fmr in USUAL_FMRS if fmr not in results.fmrs)
    counts = (
        f"{data['mated_pairs']} mated and {data['non_mated_pairs']} non-mated pairs. "
        f"Missing images: {len(data['missing_images'])}. Unreadable images or missed faces: "
        f"{len(data['missed_faces'])}. Pairs left out for either: {data['pairs_left_out']}. "
        f"Detector: YuNet ({protocol['detector']}). Seed: {protocol['seed']}."
    )
    lines = {
        results.system["description"]: True,
        counts: True,
        f"Reconstructions are of {chosen.get('faces')} faces: each person's best by {chosen.get('by')}, "
        f"{'' if chosen.get('balanced') else 'not '}balanced by gender.": chosen,
        f"This is a quick run on a sample of {protocol['sample']}."
        + " Its error rates and thresholds use all pairs." * protocol.get("all_pairs", False): protocol["sample"],
        "The system was fitted on some of these people, and is measured on the others only.": (
            data["fitted_on_folds"] or data.get("fitted_on_people")
        ),
        f"There are too few non-mated pairs to measure at {too_few}.": too_few,
        f"Table II is skipped, since there were no gender labels. {LABELS_HINT}": results.gender == {},
        "Under each of our rates stand its 95% interval and sample size.": True,
        "The paper's own figures are for its ArcFace and ElasticFace R100, in that order.": results.on_lfw,
    }
    return [line for line, holds in lines.items() if holds and line]


def evaluation_report(results: Evaluation, system: System | None = None) -> Report:
    """With the system itself, it has Fig. 3 too."""
    title = f"{results.system['title']} on {results.data.get('name', 'LFW')}"
    report = Report("results", title, json.loads(as_json(results)), _notes(results), tables(results))
    if system and is_of_another_inverter(results, system):
        report.notes.insert(
            0, "These figures were measured with an earlier inverter. `embinv evaluate --save` renews them."
        )
    report.figures["fig-2"] = ("Fig. 2: DET curves", plots.shuffle_det(results))
    for fmr in results.fmrs[:1]:
        for row in filter(results.by_moved, results.deployed):
            title = f"RSR against P at {plots.shuffle_name(row)}, FMR {fmr_name(fmr)}"
            report.figures[f"rsr-{row.settings['block_size']}"] = (title, plots.rsr_against_p(results, row, fmr))
        if system and not system.cannot_embed and system.inverter_owner.has("inverter.onnx"):
            faces = [example.face for example in load_examples().values()][:4]
            strip = film_strip(system, faces, float(fmr), results.unprotected.errors.thresholds[fmr])
            report.sheets["Fig. 3: reconstructions of the examples as P rises"] = strip
    if results.audit:
        audit = audit_report(results.audit, every_setting=False)
        report.tables += [*filter(None, [audit.summary]), *audit.tables]
        report.figures |= audit.figures
        report.footnotes += audit.notes + audit.footnotes
    return report
