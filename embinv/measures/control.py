"""The unprotected embedding is the control. If even it seems safe, the data is wrong and so would every verdict be."""

import numpy as np

from embinv.attacks.direct import Direct
from embinv.attacks.guess import Guess
from embinv.errors import DataError
from embinv.measures.attacks import Trial
from embinv.measures.cohort import Cohort
from embinv.measures.enrolment import Enrolment
from embinv.measures.errors import is_mated
from embinv.measures.rates import share
from embinv.measures.recognition import from_scores
from embinv.measures.recovery import recovery
from embinv.measures.results import Errors, Recovery, Row
from embinv.protections.unprotected import Unprotected
from embinv.vectors import accepted, unit

WORST_EER = 0.3  # No face recogniser errs this often, and guessing gives 0.5.


def recognises_nobody(errors: Errors) -> bool:
    return bool(errors.eer and errors.eer.value > WORST_EER)


def average_face(cohort: Cohort) -> Recovery:
    """What it scores: the prior's or that of the attacker's people, whichever does better."""
    means = (unit(mean)[None].repeat(len(cohort.victims), 0) for mean in (cohort.prior.mean, cohort.known.mean(0)))
    found = max((recovery(cohort, Guess(mean)) for mean in means), key=lambda one: one.mean_cosine)
    return found.model_copy(update={"name": "average face"})


def control(cohort: Cohort) -> Row:
    """The unprotected system's errors, and what comes back from its embeddings as they are stored."""
    people = cohort.people[cohort.comparisons]
    found = from_scores(cohort.scores, people, cohort.fmr)
    errors = found.errors
    if errors.eer and recognises_nobody(errors):
        raise DataError(
            f"Even unprotected, these embeddings do not recognise their people: the equal error rate is "
            f"{errors.eer.value:.0%}, and guessing gives 50%. Check that the label column names the person, "
            "that the labels are in the order of the rows, and that the vectors are not protected already."
        )
    if cohort.protocol.threshold is not None and errors.det and cohort.fmr:
        missed = ~accepted(np.array(found.scores["mated"]), cohort.threshold)
        fnmr = {cohort.fmr: share(missed, people[is_mated(people)])}
        errors = errors.model_copy(update={"fmr": cohort.fmr, "thresholds": cohort.thresholds, "fnmr": fnmr})
    itself = Trial(Enrolment(cohort, Unprotected(), None), Direct()).run().recovery
    if itself.verdict != "broken" and itself.success:
        raise DataError(
            f"Even the unprotected embeddings cannot be shown to be broken: {itself.success.value:.0%} of them pass "
            f"as their own person, and {itself.chance or 0:.0%} as another. Give more people, and check any "
            "--threshold and --metric."
        )
    return Row(size=4 * cohort.length, errors=errors, eer_own_keys=errors.eer, attacks=[itself], scores=found.scores)
