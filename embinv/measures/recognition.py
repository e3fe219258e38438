"""A protection's price in errors, in the field's two scenarios."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from embinv.measures.cohort import Cohort
from embinv.measures.errors import errors, is_mated
from embinv.measures.rates import Rate
from embinv.measures.results import Errors
from embinv.measures.scores import comparison_scores, scores_across
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, sample_template, templates_of
from embinv.protections.encrypted import Encrypted, check_quick_matcher, quick_matcher
from embinv.protections.seeds import seed_for
from embinv.vectors import unit

KEYS = 8
_MADE, _COMPARED, _KEPT = 200_000_000, 600_000_000, 30_000_000  # numbers, which bound the work on a huge template


@dataclass(frozen=True)
class Recognition:
    errors: Errors
    scores: dict[str, list[float]]  # the mated and the non-mated ones, if there are enough for a curve


def keys_of(cohort: Cohort) -> list[int]:
    """The defender's. The victims' templates are under the first."""
    return [seed_for(cohort.seed, name) for name in ("key", "second key", *range(2, KEYS))]


def from_scores(scores: np.ndarray, people: np.ndarray, fmr: str | None = None) -> Recognition:
    found, mated = errors(scores, people, fmr), is_mated(people)
    kinds = {"mated": scores[mated].round(6).tolist(), "non_mated": scores[~mated].round(6).tolist()}
    return Recognition(found, kinds if found.det else {})


def recognition(cohort: Cohort, scheme: Protection) -> Recognition:
    """The stolen-token scenario: the impostor has the victim's key, for which one key for everybody stands."""
    key, other, *_ = keys_of(cohort)
    check_quick_matcher(scheme, unit(cohort.embeddings[:8]), key)
    matcher = quick_matcher(scheme)
    width = sample_template(matcher, cohort.length).size
    references = list(dict.fromkeys(cohort.comparisons[:, 0].tolist()))[: max(100, _MADE // width)]
    comparisons = cohort.comparisons[np.isin(cohort.comparisons[:, 0], references)][: max(300, _COMPARED // width)]
    seeds = key, key if scheme.keyed else other
    compute = partial(comparison_scores, matcher, unit(cohort.embeddings), comparisons, seeds)
    scores = cohort.remember((scheme,), (scheme.spec, seeds), compute)
    return from_scores(scores, cohort.people[comparisons], cohort.fmr)


def eer_with_own_keys(cohort: Cohort, scheme: Protection) -> Rate | None:
    """The normal scenario: an impostor brings a key of their own.

    Making a key can take long, so people share a few, and strangers who have the same one are not compared.
    """
    keys, people = keys_of(cohort), cohort.people[cohort.comparisons]
    usable = is_mated(people) | (people[:, 0] % KEYS != people[:, 1] % KEYS)
    if isinstance(scheme, Encrypted):  # It refuses a probe under any other key, as the linkers find.
        return errors(np.where(is_mated(people), cohort.scores, cohort.scores.min() - 1)[usable], people[usable]).eer
    most = max(300, 8 * _KEPT // len(sample_template(scheme, cohort.length)) // 10)
    comparisons, people = cohort.comparisons[usable][:most], people[usable][:most]
    embeddings, scores = unit(cohort.embeddings), np.empty(len(people))
    for first, second in np.unique(people % KEYS, axis=0):
        rows = (people % KEYS == (first, second)).all(1)
        references, presented = embeddings[comparisons[rows].T]
        templates, probes = templates_of(scheme, references, keys[first]), probes_of(scheme, presented, keys[second])
        scores[rows] = scores_across(scheme, templates, probes, keys[first])
    refused = np.isinf(scores)
    return errors(np.where(refused, scores[~refused].min(initial=0) - 1, scores), people).eer
