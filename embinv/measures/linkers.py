"""Attackers who hold two databases under different keys, and want to tell which templates are one person's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from embinv.attacks._encodings import standardised, unwrapped
from embinv.measures.attacks import Outcome
from embinv.measures.enrolment import Enrolment
from embinv.measures.errors import FEWEST_MATED, is_mated, separation
from embinv.measures.linking import d_sys, floors, linking
from embinv.measures.results import Linking, Verdict
from embinv.measures.scores import scores_across
from embinv.measures.verdicts import resting_on
from embinv.protections.checks import probes_of, templates_of
from embinv.protections.seeds import own_keys, seed_for
from embinv.vectors import unit

_COLUMNS = 16_384  # of a huge template, only the first
_KEY_PAIRS = ((0, 1), (2, 3), (4, 5))
_MOST_MATED, _STRANGERS, _NUMBERS = 1000, 5, 2_000_000  # people, strangers for each, and numbers in one database
_MOST_WITH_OWN_KEYS = 100  # people. Making a key can take long.


class Found(NamedTuple):
    linker: str
    scores: np.ndarray  # a row for each pair of keys, in the order of `_sides`
    people: np.ndarray


class Links(NamedTuple):
    without_key: Linking
    with_keys: Linking
    scores: dict[str, list[float]]  # of the linker with no key


def _signatures(templates: np.ndarray) -> dict[str, np.ndarray]:
    """What simple keys leave as it is, once each database is taken around its own centre."""
    numbers = templates[:, :_COLUMNS].astype(float)
    centred, circular = standardised(numbers)(numbers), unwrapped(numbers)(numbers)
    readings = {
        "centred numbers": centred,
        "circular numbers": circular,
        "magnitudes": np.abs(numbers),
        "centred magnitudes": np.abs(centred),
        "circular magnitudes": np.abs(circular),
        "sorted numbers": np.sort(numbers),
        "sorted magnitudes": np.sort(np.abs(centred)),
    }
    return {name: standardised(rows)(rows) for name, rows in readings.items()}


def _sides(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each person's two templates, and then the first against those of the next few people."""
    left = np.tile(np.arange(count), 1 + _STRANGERS)
    return left, (left + np.repeat(np.arange(1 + _STRANGERS), count)) % count


def _alike(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    left, right = _sides(len(first))
    return np.einsum("ij,ij->i", unit(first)[left], unit(second)[right])


def _learnt_weights(enrolment: Enrolment, count: int) -> dict[str, tuple[np.ndarray, float]]:
    """On made-up people under keys of its own: how well each number survives, and how well each signature links."""
    prior = enrolment.cohort.prior
    people, change = prior.draw(count, seed=8), 0.6 * (prior.draw(count, seed=9) - prior.mean)
    sides = [
        _signatures(templates_of(enrolment.scheme, unit(people + (-1) ** n * change), key))
        for n, key in enumerate(own_keys(4))
    ]
    weights = {}
    for name in sides[0]:
        survival = (sides[0][name] * sides[1][name]).mean(0).clip(0)
        mated, strangers = np.split(_alike(sides[2][name] * survival**0.5, sides[3][name] * survival**0.5), [count])
        weights[name] = survival**0.5, max(0, separation(mated, strangers)) ** 2 / (strangers.std() + 1e-9)
    return weights


def _database(enrolment: Enrolment, embeddings: np.ndarray, number: int) -> np.ndarray:
    """Under that one of the defender's keys, or under a key for each person if the scheme is deployed so."""
    if not enrolment.scheme.key_per_person:
        return enrolment.under(number).protect(embeddings)
    keys = (seed_for(enrolment.key, number, row) for row in range(len(embeddings)))
    return np.vstack(
        [templates_of(enrolment.scheme, *both) for both in zip(unit(embeddings)[:, None], keys, strict=True)]
    )


def _with_templates(enrolment: Enrolment, first: np.ndarray, second: np.ndarray, people: np.ndarray) -> Iterator[Found]:
    found: dict[str, list[np.ndarray]] = {}
    weights, (left, right) = _learnt_weights(enrolment, min(len(first), 300)), _sides(len(first))
    for keys in _KEY_PAIRS if enrolment.scheme.shares_key else _KEY_PAIRS[:1]:
        ours, theirs = _database(enrolment, first, keys[0]), _database(enrolment, second, keys[1])
        signed, others = _signatures(ours), _signatures(theirs)
        scores = {}
        if probes_of(enrolment.scheme, unit(first[:1]), 0).shape == ours[:1].shape:  # A template passes for a probe.
            scores["comparator"] = scores_across(enrolment.scheme, ours[left], theirs[right], own_keys(1)[0])
        scores |= {name: _alike(signed[name], others[name]) for name in signed}
        weighted = (trust * _alike(signed[name] * w, others[name] * w) for name, (w, trust) in weights.items())
        for name, values in (scores | {"learnt": np.sum(list(weighted), 0)}).items():
            found.setdefault(name, []).append(values)
    yield from (Found(name, np.array(rows), people) for name, rows in found.items() if np.isfinite(rows).all())


def _attacked(outcome: Outcome) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An attack's guesses at the victims who have another photo, those photos, and the people."""
    victims = outcome.enrolment.cohort.victims[: len(outcome.guesses)]
    rows = victims.others[:, 0].any(1)
    return outcome.guesses[rows], victims.others[rows, 0], np.unique(victims.people[rows], return_inverse=True)[1]


def _by_guesses(outcome: Outcome) -> Found:
    """An attacker with no key opens both databases."""
    elsewhere = outcome.enrolment.under(outcome.enrolment.key_number + 1)
    attacker = outcome.attack.ready(elsewhere.knowledge) if outcome.recovery.knows == "database" else outcome.attacker
    ours, second, people = _attacked(outcome)
    guess = attacker(elsewhere.protect(second))
    scores = _alike(ours - ours.mean(0), guess.embeddings - guess.embeddings.mean(0))
    either_sign = outcome.recovery.both_signs or guess.unsigned or scores[: len(ours)].mean() < -0.2
    return Found(outcome.attack.name, np.array([np.abs(scores) if either_sign else scores]), people)


def _by_keys(outcome: Outcome) -> Found:
    """With both keys, what it opens in one database it presents to the other."""
    guesses, second, people = _attacked(outcome)
    (left, right), rows = _sides(len(guesses)), []
    for _, number in _KEY_PAIRS:
        other = outcome.enrolment.running.under(number)
        probes = probes_of(other.scheme, unit(guesses).astype(np.float32), other.key)
        rows.append(scores_across(other.scheme, other.protect(second)[right], probes[left], other.key))
    return Found(outcome.attack.name, np.array(rows), people)


def _best(found: Sequence[Found]) -> tuple[Linking, np.ndarray, np.ndarray]:
    """Chosen on every second person, with its scores and which of them are mated."""

    def between(one: Found) -> np.ndarray:
        return one.people[np.column_stack(_sides(len(one.people)))]

    def strength(one: Found) -> float:
        half = between(one)[:, 0] % 2 == one.people[0] % 2
        scores, mated = one.scores[:, half], is_mated(between(one))[half]
        noise = floors(scores, mated, 8)
        return (d_sys(scores, mated) - noise.mean() - 2 * noise.std()) / (1 - noise.mean())

    best = max(found, key=strength)
    return linking(best.scores, between(best), best.linker), best.scores, is_mated(between(best))


def link(
    enrolment: Enrolment, keyless: Sequence[Outcome], keyed: Sequence[Outcome], steps: tuple[Verdict, Verdict]
) -> Links | None:
    """The best linkers. They build on the attackers who open templates, and rest on the verdicts `steps`."""
    cohort, scheme = enrolment.cohort, enrolment.scheme
    mated = cohort.comparisons[is_mated(cohort.people[cohort.comparisons])]
    most = _MOST_WITH_OWN_KEYS if scheme.key_per_person else _MOST_MATED
    mated = mated[: max(40, min(most, _NUMBERS // enrolment.templates.shape[1]))]
    if len(mated) < FEWEST_MATED:
        return None

    def with_enough(outcomes: Sequence[Outcome]) -> list[Outcome]:
        return [one for one in outcomes if len(_attacked(one)[0]) >= FEWEST_MATED]

    first, second = cohort.embeddings[mated.T]
    found = list(_with_templates(enrolment, first, second, cohort.people[mated[:, 0]]))
    without_key, scores, kinds = _best([*found, *map(_by_guesses, with_enough(keyless))])
    by_keys = [*map(_by_keys, with_enough(keyed))] if scheme.keyed else []
    rivals = [without_key, *(_best([one])[0] for one in by_keys if np.isfinite(one.scores).all())]
    with_keys = max(rivals, key=lambda one: one.linkability.value - (one.shuffled or 0))
    raw = {"cross_key_mated": scores[:, kinds], "cross_key_non_mated": scores[:, ~kinds]}
    return Links(
        without_key.model_copy(update={"verdict": resting_on(without_key.verdict or "untested", steps[0])}),
        with_keys.model_copy(update={"verdict": resting_on(with_keys.verdict or "untested", steps[1])}),
        {name: values.ravel().round(6).tolist() for name, values in raw.items()},
    )
