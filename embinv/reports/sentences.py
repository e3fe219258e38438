"""An audit's verdicts in plain sentences."""

from itertools import groupby

from embinv.attacks.base import ASKING, Level, included
from embinv.measures.protection import NOT_ASKED
from embinv.measures.rates import Rate
from embinv.measures.results import Attribute, Audit, Linking, Recovery, Row, Step, Verdict
from embinv.measures.verdicts import is_open
from embinv.reports.scores import fmr_name
from embinv.system import System

Line = tuple[str, str]  # a verdict's word or nothing, and the sentence
LEGEND = (
    "Broken: at least half of an attacker's guesses are accepted as the victim. Leaks: the guesses do worse than that, "
    "but clearly better than chance. Unproven: no attacker here opened it, but what the attacker holds depends on the "
    "face, so a better one may. Untested: something could not run, or the data is too small. Held: every attacker "
    "failed, and two people's templates could not be told apart. Even that does not make a scheme secure."
)
_HAS: dict[Level, str] = {
    "template": "one template",
    "several": "several templates of a person",
    "database": "the whole database",
    "pairs": "leaked pairs",
    "key": "the key",
    "answers": "the matcher's yes or no",
    "scores": "the matcher's scores",
}
_OFTEN = 0.1  # If the average face passes more often than this, the reader is told.


def _percent(rate: Rate | None, digits: int = 0) -> str:
    return f"{rate.value:.{digits}%}" if rate else "an unknown share"


def faces_back(audit: Audit, system: System) -> str:
    """The first thing that somebody who stores embeddings asks."""
    found, fmr = audit.unprotected.attacks[0], audit.fmr or ""
    if not (same := found.rsr.get(fmr)):
        why = system.cannot_embed or "That takes labelled people, or --threshold."
        return (
            f"If these embeddings leak, assume that faces leak: {system.name} rebuilds one from each. They could not "
            f"be scored, so judge the sheet by eye. {why}"
        )
    other = found.rsr_other.get(fmr)
    answer = "faces leak" if same.value >= 0.5 else "a better inverter than ours may get more faces back"
    return (
        f"If these embeddings leak, {answer}: {round(same.value * found.victims)} of {found.victims} tried "
        f"({_percent(same)}) come back as a face that {system.name} accepts as that person"
        + (f", and {_percent(other)} pass against another photo of them." if other else ".")
    )


def opening(audit: Audit, system: System | None) -> list[str]:
    lines = [faces_back(audit, system), LEGEND] if system else [LEGEND]
    average = audit.chance.accepted.get(audit.fmr or "") if audit.chance else None
    if average and average.value > _OFTEN and audit.metric == "euclidean":
        lines.append(
            f"At this threshold the average face is near enough to {_percent(average)} of the victims, whatever the "
            "protection. So a guess counts only if it also points towards its own victim."
        )
    if audit.at_unit_length and (missed := audit.at_unit_length.lowest_fnmr):
        lines.append(
            "The protections are handed embeddings of unit length, so their errors are set against those of such "
            f"embeddings under the cosine, which turns away {_percent(missed, 1)} of genuine attempts."
        )
    return lines


def _cost(audit: Audit, row: Row) -> str:
    errors, size = row.errors, f"A template takes {row.size:,} bytes."
    if not errors.lowest_fnmr:
        return size
    missed = f"It turns away {_percent(errors.lowest_fnmr, 1)} of genuine attempts"
    if errors.yes_or_no:
        return f"{missed}, and lets in {_percent(errors.false_matches, 2)} of strangers. {size}"
    is_protected = row.spec != audit.unprotected.spec
    against = f", against {_percent(audit.baseline.lowest_fnmr, 1)} with no protection" if is_protected else ""
    own_keys = f" With a key each, its EER is {_percent(row.eer_own_keys, 1)}." if row.key_per_person else ""
    return f"{missed} at an FMR of {fmr_name(errors.fmr or 0)}{against}.{own_keys} {size}"


def breaking_point(level: Level, step: Step) -> str:
    """Such as "broken at 512 pairs", or nothing."""
    return f"broken at {step.breaks_at:,} {'pairs' if level == 'pairs' else 'tries'}" if step.breaks_at else ""


def _opened(found: Recovery, step: Step) -> str:
    chance = f", against {found.chance:.0%} by chance" if (found.chance or 0) >= 0.005 else ""
    signs = " It tries each guess with both signs." if found.both_signs else ""
    keys = f" That was so under {step.keys} of {step.keys_tried} keys." if step.keys < step.keys_tried else ""
    return (
        f"The attacker `{found.name}` has {_percent(found.success)} accepted{chance}, "
        f"at a cosine of {found.mean_cosine:.2f}.{signs}{keys}"
    )


def _reason(level: Level, step: Step, found: Recovery | None) -> str:
    if found and is_open(step.verdict):
        return _opened(found, step)
    if step.verdict == "held":
        keys = f" under {step.keys_tried} keys" if step.keys_tried > 1 else ""
        return f"Every attacker failed{keys}, and people's templates could not be told apart."
    if step.verdict != "unproven":
        return ""
    if level in ASKING:
        return "No attacker here got in, but a matcher answers differently for each face."
    if step.game and step.game.won:
        way = "with the comparator" if step.game.by == "comparator" else f"by their {step.game.by}"
        return f"No attacker here opened it, but people's templates can be told apart {way}."
    return "No attacker here opened it with that many."


def _having(row: Row, level: Level) -> str:
    """What the attacker has, with the number of pairs or tries at which the step was judged."""
    found = row.attack(row.steps[level].attack)
    if found and found.pairs:
        return f"{_HAS[level]} ({found.pairs:,})"
    return f"{_HAS[level]} ({found.tries:,} tries)" if found and found.tries else _HAS[level]


def _outcome(row: Row, level: Level) -> str:
    step = row.steps[level]
    found, point, verdict = row.attack(step.attack), breaking_point(level, step), str(step.verdict)
    if step.inherited:
        return f"{point}."
    if point and step.verdict != "broken":
        verdict += f", and {point}"
    elif point and found and step.breaks_at != (found.pairs or found.tries):
        verdict = point.replace("broken", "broken already")
    return " ".join(filter(None, (f"{verdict}.", _reason(level, step, found), step.limit)))


def _is_news(row: Row, level: Level) -> bool:
    """Not if it was not asked for, or only repeats a step with less knowledge."""
    step = row.steps[level]
    fell_before = any(row.steps[lesser].verdict == "broken" for lesser in included(level)[:-1])
    if step.limit == NOT_ASKED or (fell_before and level not in ASKING):
        return False
    return bool(step.breaks_at) or not step.inherited


def _steps(row: Row) -> list[Line]:
    """Steps with the same outcome share a line."""
    levels = [level for level in row.steps if _is_news(row, level)]
    lines = []
    for outcome, alike in groupby(levels, lambda level: _outcome(row, level)):
        same = list(alike)
        having = [_HAS[level] if row.steps[level].inherited else _having(row, level) for level in same]
        lines.append((str(row.steps[same[0]].verdict), f"With {', or '.join(having)}: {outcome}"))
    return lines


def _not_shown(verdict: Verdict | None) -> str:
    return " The stolen templates depend on the face, though, so a better way may exist." * (verdict == "unproven")


def _linking(keys: str, linking: Linking) -> Line:
    figure, verdict = f"D_sys is {linking.linkability.value:.2f}", linking.verdict
    if is_open(verdict):
        reason = f"With the linker `{linking.by}`, {figure}, against {linking.shuffled:.2f} by chance."
    else:
        reason = f"{figure}, and luck alone can give {linking.luck:.2f}." if linking.luck else f"{figure}."
    return verdict or "", f"Linking two databases{keys}: {verdict}. {reason}{_not_shown(verdict)}"


def _hiding(name: str, read: Attribute, verdict: Verdict, accuracy: Rate) -> Line:
    figures = f"It is read rightly for {_percent(accuracy)}, and the commonest class is {read.majority:.0%}."
    plain = f" The embeddings themselves give {_percent(read.unprotected)}." if verdict == "untested" else ""
    return verdict, f"Hiding {name}: {verdict}. {figures}{plain}{_not_shown(verdict)}"


def headlines(audit: Audit, row: Row) -> list[Line]:
    """What the terminal prints."""
    lines = [("", _cost(audit, row)), *_steps(row)]
    if row.linking:
        lines.append(_linking(" with no key" if row.keyed else "", row.linking))
    lines += [_hiding(name, read, read.verdict, read.accuracy) for name, read in row.attributes.items()]
    return lines + [("", remark) for remark in row.remarks]


def sentences(audit: Audit, row: Row) -> list[Line]:
    """The headlines, and what an attacker with the key can do besides."""
    lines = headlines(audit, row)
    if row.keyed and row.linking_with_keys:
        lines.append(_linking(" with both keys", row.linking_with_keys))
    if row.keyed:
        for name, read in row.attributes.items():
            lines.append(_hiding(f"{name} with the key", read, read.verdict_with_key, read.accuracy_with_key))
    found = row.attack(row.steps["key"].attack)
    if row is not audit.unprotected and found and found.renewed and is_open(found.verdict):
        lines.append(
            ("", f"Renewing: {_percent(found.renewed)} of guesses from a revoked template pass its successor.")
        )
    return lines
