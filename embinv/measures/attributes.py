"""What a template tells about gender, or about any other label."""

from collections.abc import Sequence

import numpy as np

from embinv.attacks._decoder import fit_decoder
from embinv.measures.attacks import Outcome
from embinv.measures.chance import FEWEST_PEOPLE, LUCK, luck_of_hits
from embinv.measures.enrolment import Enrolment
from embinv.measures.rates import Rate, share
from embinv.measures.results import Attribute, Verdict
from embinv.measures.verdicts import resting_on
from embinv.protections.checks import templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import unit

_MOST_TAUGHT, _OWN_KEYS = 3000, 8


def attribute(
    enrolment: Enrolment,
    name: str,
    keyless: Sequence[Outcome],
    keyed: Sequence[Outcome],
    steps: tuple[Verdict, Verdict],
) -> Attribute | None:
    """A classifier is taught on the attacker's people, protected under keys of its own or under the victims' key.

    Where attackers have opened the templates, their guesses and faces are read too, and the best reading counts.
    `steps` are the verdicts that it rests on, with no key and with it.
    """
    cohort, (known, truth) = enrolment.cohort, enrolment.cohort.attributes[name]  # classes, or -1 for none
    rows = np.flatnonzero(known >= 0)[:_MOST_TAUGHT]
    if min(len(rows), (truth >= 0).sum()) < FEWEST_PEOPLE:
        return None
    people, persons = cohort.known[rows], cohort.victims.people
    classes = np.eye(max(known.max(), truth.max()) + 1, dtype=np.float32)[known[rows]]
    of_embeddings = fit_decoder(people, people, classes)
    majority = round(float(np.bincount(truth[truth >= 0]).max() / (truth >= 0).sum()), 5)

    def accuracy(votes: np.ndarray) -> Rate:
        labelled = np.flatnonzero(truth[: len(votes)] >= 0)
        return share(votes[labelled].argmax(1) == truth[labelled], persons[labelled])

    def best_reading(keys: list[int], outcomes: Sequence[Outcome]) -> Rate:
        parts = np.array_split(people[: enrolment.room], len(keys))
        taught = np.concatenate([templates_of(enrolment.scheme, *both) for both in zip(parts, keys, strict=True)])
        of_templates = fit_decoder(taught, people[: len(taught)], classes[: len(taught)])
        rates = [accuracy(of_templates(enrolment.templates))]
        rates += [accuracy(of_embeddings(unit(one.guesses))) for one in outcomes]
        rates += [one.recovery.gender for one in outcomes if name == "gender" and one.recovery.gender]
        return max(rates, key=lambda rate: rate.low or 0)

    def beats_majority(rate: Rate) -> bool:
        return luck_of_hits(rate.value, majority, persons[truth >= 0][: rate.n]) < LUCK

    def verdict(rate: Rate, step: Verdict) -> Verdict:
        """Broken if it gets half of the way from the majority's share to what the embedding itself tells."""
        if beats_majority(rate):
            return "broken" if rate.value >= (majority + plain.value) / 2 else "leaks"
        return resting_on("held" if (plain.low or 0) > majority else "untested", step)

    plain = accuracy(of_embeddings(unit(cohort.victims.embeddings)))
    alone = with_key = best_reading(own_keys(_OWN_KEYS), keyless)
    if enrolment.scheme.keyed:
        with_key = max(alone, best_reading([enrolment.key], keyed), key=lambda rate: rate.value)
    return Attribute(
        majority=majority,
        unprotected=plain,
        accuracy=alone,
        verdict=verdict(alone, steps[0]),
        accuracy_with_key=with_key,
        verdict_with_key=verdict(with_key, steps[1]),
    )
