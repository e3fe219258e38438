"""An audit as tables and notes. The terminal, the files and the page's Results tab all show these."""

from typing import Any

from embinv.evaluation.cells import Cell, Table, fmr_name

Audit = dict[str, Any]
_KNOWS = {"template": "the template", "pairs": "leaked pairs", "key": "the key"}
_RECOVERY = {
    "cosine": "Cosine",
    "accepted": "Accepted",
    "restored": "Restored",
    "rsr": "RSR",
    "rsr_other": "RSR, another photo",
    "gender": "Gender probe",
}


def _cell(row: Audit, name: str, count: int | None, style: str = ".1%") -> Cell:
    low, high = row["intervals"].get(name, (None, None))
    return Cell(row.get(name), low, high, count if low is not None else None, style=style)


def _recovery(row: Audit) -> dict[str, Cell]:
    return {t: _cell(row, name, row["victims"], ".2f" if name == "cosine" else ".1%") for name, t in _RECOVERY.items()}


def _errors(row: Audit) -> dict[str, Cell]:
    pairs = row["mated_pairs"] + row["non_mated_pairs"]
    return {
        "EER": Cell() if row.get("yes_or_no") else _cell(row, "eer", pairs, ".2%"),
        "FNMR": _cell(row, "fnmr", row["mated_pairs"], ".2%"),
        "at FMR": Cell(None if row["fnmr"] is None else fmr_name(row["fmr"])),
        "Linkability": _cell(row, "linkability", pairs if row.get("linked_by") == "comparator" else None, ".2f"),
        "With shuffled labels": Cell(row.get("linkability_shuffled"), style=".2f"),
        "Linked by": Cell(row.get("linked_by")),
    }


def tables(audit: Audit) -> list[Table]:
    plain, rows = audit["unprotected"], audit["protections"]
    errors = {"unprotected": _errors(plain)} | {row["spec"]: _errors(row) for row in rows}
    attacks = {"unprotected": {"Knows": Cell(_KNOWS["template"])} | _recovery(plain)} if audit["system"] else {}
    leaks = {}
    for row in rows:
        for attack in row["attacks"]:
            name, knows = f"{row['spec']} / {attack['name']}", f"{attack.get('pairs', '')} {_KNOWS[attack['knows']]}"
            attacks[name] = {"Knows": Cell(knows.strip())} | _recovery(attack)
            if steps := attack.get("by_pairs"):
                leaks[name] = {str(one["pairs"]): _recovery(one)[_RECOVERY[success(audit)]] for one in steps}
    judged = (
        f"Accepted is the share of guesses above the unprotected threshold, {plain['threshold']:.3f} at FMR "
        f"{fmr_name(plain['fmr'])}. "
        if plain["threshold"] is not None
        else ""
    )
    found = [
        Table(
            "protections",
            "Protections: errors and linkability",
            "Errors are measured with one key for everybody, and linkability across two keys. Linkability is D_sys: 0 "
            "if a person's templates cannot be linked and 1 if they always can. With shuffled labels it shows the "
            "floor of its noise. A scheme that answers only yes or no has no EER.",
            errors if plain["eer"] is not None else {},
        ),
        Table(
            "attacks",
            "Protections: what each attacker recovers",
            f"Cosine is the mean cosine of the guess to the true embedding. {judged}"
            + "RSR is the same for the face that is rebuilt from the guess. " * bool(audit["system"])
            + "Where every attacker here fails, the scheme is not thereby secure.",
            attacks,
        ),
        Table(
            "leaked-pairs",
            f"Protections: {success_name(audit)} against the number of leaked pairs",
            "The pairs are other people's embeddings, with their templates under the victims' key.",
            leaks,
        ),
    ]
    return [table for table in found if table.rows]


def success(audit: Audit) -> str:
    """The most telling measure of an attack that this audit has."""
    return next(name for name in ("rsr", "accepted", "cosine") if audit["unprotected"].get(name) is not None)


def success_name(audit: Audit) -> str:
    return {"rsr": "RSR", "accepted": "share accepted", "cosine": "mean cosine"}[success(audit)]


def notes(audit: Audit) -> list[str]:
    """What was measured on whom, and what was left out."""
    data, plain = audit["data"], audit["unprotected"]
    labelled, left_out = data.get("people") is not None, data.get("left_out", {})
    lines = [
        f"{data['name']}: {data['embeddings']:,} embeddings of length {data['length']}"
        + (f", of {data['people']:,} people." if labelled else ", with no labels."),
        f"{data['tested_embeddings']:,} embeddings are tested and {plain['victims']} of them attacked. "
        + (
            f"The attacker has {data['attacker_embeddings']:,} embeddings of {data['attacker_people']:,} other people."
            if labelled
            else f"The attacker has {data['attacker_embeddings']:,} from the second half of the rows, which may show "
            "some of the same people."
        ),
    ]
    conditions = {
        "These are a random sample of the data.": data.get("sampled"),
        "Left out: " + ", ".join(f"{n:,} with {why}" for why, n in left_out.items() if n) + ".": any(left_out.values()),
        "Skipped: error rates and linkability, which need labels and several photos of a person.": plain["eer"] is None,
        "Skipped: the share accepted. Too few people are labelled to set a threshold.": plain["threshold"] is None,
        "There are too few people to measure at an FMR of 0.1%.": (plain["fmr"] or 0) > 0.001,
        "The attacker has fewer embeddings than twice their length, so real attackers may do better.": (
            not data.get("prior") and data["attacker_embeddings"] < 2 * data["length"]
        ),
        f"The attackers' prior is {data.get('prior')}.": data.get("prior"),
        "Protections that learn got gender labels from the system's probe.": data["gender_labels"] == "model-labelled",
    }
    lines += [line for line, holds in conditions.items() if holds]
    lines += [f"Skipped {row['spec']}: {row['reason']}" for row in audit["skipped"]]
    versions = ", ".join(f"{name} {number}" for name, number in audit["versions"].items())
    return [
        *lines,
        f"Intervals are 95% and resample people. Seed {audit['seed']}, data {data['checksum'][:16]}, {versions}.",
    ]
