"""What an attacker recovers: how close its guesses come, and with a system how close the faces rebuilt from them."""

import numpy as np

from embinv.attacks.guess import Guess
from embinv.measures.cohort import Cohort, Victims, rebuilt
from embinv.measures.rates import Rate, mean, share
from embinv.measures.results import ByFmr, Recovery
from embinv.system import System
from embinv.vectors import accepted, restored, unit


def gender_accuracy(system: System, embeddings: np.ndarray, victims: Victims) -> Rate | None:
    """A person whom the gender probe was fitted on is judged by the one of its networks that never saw them."""
    if system.gender_probe is None or victims.female is None:
        return None
    names = victims.people.tolist() if victims.people.dtype.kind == "U" else None
    return share((system.gender_probe.female(unit(embeddings), names) > 0.5) == victims.female, victims.people)


def recovery(cohort: Cohort, guess: Guess, *, faces: int | None = None) -> Recovery:
    """Of guesses at the cohort's first victims. A system rebuilds the first `faces` of them, by default all."""
    guesses = guess.embeddings
    victims = cohort.victims[: len(guesses)]
    truth, people, exact = victims.embeddings, victims.people, restored(guesses, victims.embeddings)

    presented = cohort.presented(guesses)

    def passing(found: np.ndarray, references: np.ndarray) -> ByFmr:
        references = references[: len(found)]
        if not (rows := np.flatnonzero(references.any(1))).size:
            return {}
        scores = cohort.compare(found, references)[rows]
        return {fmr: share(accepted(scores, level), people[rows]) for fmr, level in cohort.thresholds.items()}

    found = Recovery(
        victims=len(victims),
        cosine=mean(cohort.closeness(guesses, truth), people),
        accepted=passing(presented, truth),
        accepted_other=passing(presented, victims.others[:, 0]),
        success=share(cohort.opens(guesses, truth).diagonal(), people),
        restored=share(exact, people),
        seeds_a_second=getattr(guess, "seeds_a_second", None),
    )
    if guess.seconds is not None and guess.confident is not None:
        found.verdict_right = share(guess.confident == exact, people)
    if cohort.system and not cohort.system.cannot_embed and faces != 0:
        again = rebuilt(cohort.system, guesses[:faces])
        again = again if cohort.system.metric == "euclidean" else cohort.presented(again)
        found.similarity = mean(cohort.closeness(again, truth[:faces]), people[:faces])
        found.rsr, found.rsr_other = passing(again, truth), passing(again, victims.others[:, 0])
        found.gender = gender_accuracy(cohort.system, again, victims[:faces])
    return found
