"""An audit in the form of `audit.json`: plain numbers at one FMR, with their intervals beside them."""

from typing import Any

from embinv.measures.rates import Rate
from embinv.measures.results import Audit, Recovery, Row

FORMAT = 1
Json = dict[str, Any]


def _figures(**rates: Rate | None) -> Json:
    intervals = {name: [rate.low, rate.high] for name, rate in rates.items() if rate}
    return {name: rate and rate.value for name, rate in rates.items()} | {"intervals": intervals}


def _recovered(found: Recovery, fmr: str) -> dict[str, Rate | None]:
    rates = {"cosine": found.cosine, "accepted": found.accepted.get(fmr), "restored": found.restored}
    rates |= {"accepted_other": found.accepted_other.get(fmr), "renewed": found.renewed}
    faces = {"rsr": found.rsr.get(fmr), "rsr_other": found.rsr_other.get(fmr), "gender": found.gender}
    return rates | (faces if found.similarity or found.rsr else {})


def _attack(found: Recovery, fmr: str) -> Json:
    named = found.model_dump(include={"name", "knows", "victims", "pairs", "tries"}, exclude_none=True)
    named |= found.model_dump(include={"verdict", "by_key", "chance", "both_signs", "gave_up"}, exclude_defaults=True)
    curves = {"by_pairs": found.by_pairs, "by_tries": found.by_tries}
    curves = {name: [_attack(one, fmr) for one in curve] for name, curve in curves.items() if curve}  # type: ignore[misc]
    return named | _figures(**_recovered(found, fmr)) | curves


def _row(row: Row, fmr: str, **more: Rate | None) -> Json:
    errors, links = row.errors, {"linkability": row.linking, "linkability_with_keys": row.linking_with_keys}
    rates = {"eer": errors.eer, "eer_own_keys": row.eer_own_keys, "fnmr": errors.lowest_fnmr}
    rates |= {"false_matches": errors.false_matches} | {
        name: one.linkability if one else None for name, one in links.items()
    }
    return (
        row.model_dump(include={"name", "settings", "spec", "title"})
        | {"verdicts": {level: step.verdict for level, step in row.steps.items()}}
        | _figures(**rates, **more)
        | {"linkability_shuffled": row.linking and row.linking.shuffled, "linked_by": row.linking and row.linking.by}
        | {"mated_pairs": errors.mated, "non_mated_pairs": errors.non_mated}
        | {"fmr": errors.fmr and float(errors.fmr), "threshold": errors.thresholds.get(errors.fmr or "")}
        | row.model_dump(
            include={
                "colour",
                "keyed",
                "key_per_person",
                "size",
                "remarks",
                "steps",
                "attributes",
                "linking",
                "linking_with_keys",
            }
        )
        | errors.model_dump(include={"yes_or_no", "det"})
        | {"attacks": [_attack(one, fmr) for one in row.attacks]}
    )


def flat(audit: Audit, summary: dict[str, list[str]]) -> Json:
    fmr, itself, sign = audit.fmr or "", audit.unprotected.attacks[0], -1 if audit.metric == "euclidean" else 1
    judged = {"fmr": float(fmr) if fmr else None, "threshold": sign * audit.thresholds[fmr] if fmr else None}
    return (
        {"format": FORMAT, "summary": summary}
        | {
            "unprotected": _row(audit.unprotected, fmr, **_recovered(itself, fmr))
            | judged
            | {"victims": itself.victims}
        }
        | {"baseline": _figures(eer=audit.baseline.eer, fnmr=audit.baseline.lowest_fnmr)}
        | {"protections": [_row(row, fmr) for row in audit.protections]}
        | {"chance": audit.chance and _attack(audit.chance, fmr)}
        | {"skipped": [one.model_dump(exclude_none=True) for one in audit.skipped]}
        | audit.model_dump(include={"seed", "metric", "versions", "editions", "system", "data"})
    )
