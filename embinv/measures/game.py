"""The guessing game: does what the attacker holds depend on the face at all?

That is far easier to show than opening a template, so it catches schemes that no attacker here can open. In each round
a new photo of each of a few people is protected. The game is won if the templates then say whose they are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata
from scipy.stats import t as student

from embinv.attacks.base import Level
from embinv.measures.cohort import Cohort
from embinv.measures.readings import readings, votes
from embinv.measures.results import Game
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, sample_template, scores_against, templates_of, unless_refused
from embinv.protections.encrypted import quick_matcher
from embinv.protections.seeds import own_keys
from embinv.vectors import unit

_PEOPLE = 8
_CHANGE = 0.3  # how far two photos of a person lie apart, where strangers have 1
_ROUNDS, _KEYS, _COMPARED, _FEWEST_ROUNDS = 210, 80, 40, 40  # under one key, under a key each, and at the comparator
_ROUNDS_A_CALL = 10
_MOST_BYTES = 75_000_000  # of all the templates. Huge ones get fewer rounds.
_LUCK = 5e-6  # for each test. An audit makes under 120, so a sound scheme loses less than once in a thousand audits.

Votes = tuple[str, np.ndarray]  # how the templates were read, and (rounds, the template's person, the person voted for)


def luck_of(found: np.ndarray) -> float:
    """The chance that votes favour the right people this much, if the templates do not depend on the face."""
    rounds, people, _ = found.shape
    ranks = rankdata(np.nan_to_num(found).reshape(-1, people), axis=0).reshape(found.shape) / (rounds * people)
    leads = ranks.diagonal(axis1=1, axis2=2).mean(1) - ranks.mean((1, 2))
    spread = max(leads.std(ddof=1), 0.01)  # Votes that are the same in every round must not divide by zero.
    return float(student.sf(leads.mean() / spread * rounds**0.5, rounds - 1))


def _result(tests: Iterator[Votes]) -> Game:
    """It stops at the first test that wins."""
    return next((Game(won=True, by=way) for way, found in tests if luck_of(found) < _LUCK), Game(won=False))


def _classified(templates: np.ndarray, taught: int) -> Iterator[Votes]:
    for name, features in readings(templates, taught):
        yield from ((name, found) for found in votes(features, taught))


@dataclass(frozen=True, eq=False)
class Games:
    """One scheme's games. Each is played once, when a step first needs it."""

    cohort: Cohort
    scheme: Protection

    def at(self, level: Level) -> Game:
        """Several templates under unrelated keys depend on the face only if one does, so they need no game."""
        with np.errstate(all="ignore"):  # Ciphertexts read as any numbers.
            if level in ("answers", "scores"):
                return Game(won=True, by="comparator")  # A matcher is there to answer differently for each face.
            if level == "key":
                return self._with_key
            if self.scheme.shares_key and level in ("database", "pairs"):
                return self._under_one_key
            return self._under_fresh_keys

    def _photos(self, rounds: int) -> np.ndarray:
        """Of the attacker's people, as far as memory allows, (rounds, people, length)."""
        prior, size = self.cohort.prior, sample_template(self.scheme, self.cohort.length).nbytes
        rounds = min(rounds, max(_FEWEST_ROUNDS, _MOST_BYTES // (_PEOPLE * size)))
        changes = (prior.draw(rounds * _PEOPLE, seed=15) - prior.mean).reshape(rounds, _PEOPLE, -1)
        return unit(self.cohort.known[:_PEOPLE] + _CHANGE * changes).astype(np.float32)

    def _protected(self, photos: np.ndarray, key: int, call: int) -> np.ndarray:
        """In a random order, since a template may depend on its place in the call."""
        rows = photos.reshape(-1, photos.shape[-1])
        order = np.random.RandomState(call).permutation(len(rows))
        return templates_of(self.scheme, rows[order], key)[np.argsort(order)].reshape(*photos.shape[:-1], -1)

    def _in_calls(self, photos: np.ndarray, keys: Sequence[int]) -> np.ndarray:
        """Many rounds a call, with the keys in turn."""
        parts = np.array_split(photos, len(photos) // _ROUNDS_A_CALL)
        return np.concatenate([self._protected(part, keys[n % len(keys)], n) for n, part in enumerate(parts)])

    def _compared(self, templates: np.ndarray, probes: np.ndarray, key: int) -> np.ndarray | None:
        return unless_refused(self.scheme, lambda: scores_against(self.scheme, templates, probes, key))

    @cached_property
    def _under_fresh_keys(self) -> Game:
        return _result(self._with_a_key_each() if self.scheme.keyed else self._with_no_key())

    def _with_no_key(self) -> Iterator[Votes]:
        seeds = own_keys(_ROUNDS)
        yield from self._recognised(self.scheme, seeds[0], seeds[1])
        templates = self._in_calls(self._photos(_ROUNDS), seeds)
        yield from _classified(templates, 2 * len(templates) // 3)

    def _with_a_key_each(self) -> Iterator[Votes]:
        """Each round has a key of its own. The comparator gets the round before's, which is a wrong one."""
        photos, keys = self._photos(_KEYS), own_keys(_KEYS)
        templates, scores, refused = [], [], False
        for number, (own, key) in enumerate(zip(photos, keys, strict=False)):
            templates.append(self._protected(own, key, number))
            if 0 < number <= _COMPARED and not refused:
                wrong = keys[number - 1]
                found = self._compared(templates[-1], probes_of(self.scheme, own, wrong), wrong)
                refused = found is None
                scores += [] if found is None else [found]
        if len(scores) > 1:
            yield "comparator", np.array(scores)
        yield from _classified(np.array(templates), len(templates) // 2)

    @cached_property
    def _under_one_key(self) -> Game:
        return _result(self._with_one_key())

    def _with_one_key(self) -> Iterator[Votes]:
        key, wrong = own_keys(2)
        photos = self._photos(_ROUNDS)
        templates = self._in_calls(photos, [key])
        if probes_of(self.scheme, photos[0], key).shape == templates[0].shape:  # A template passes for a probe.
            scores = []
            for first, second in zip(templates[: 2 * _COMPARED : 2], templates[1::2], strict=False):
                if (found := self._compared(first, second, wrong)) is None:
                    break
                scores.append(found)
            if len(scores) > 1:
                yield "comparator", np.array(scores)
        yield from _classified(templates, 2 * len(templates) // 3)

    @cached_property
    def _with_key(self) -> Game:
        """Whoever has the seed can protect a face and look for the same template, or can run the matcher."""
        [key] = own_keys(1)
        first, second = self._photos(1)[0, :2, None]
        once, again, other = (templates_of(self.scheme, photo, key) for photo in (first, first, second))
        if np.array_equal(once, again) and not np.array_equal(once, other):
            return Game(won=True, by="numbers")
        return _result(self._recognised(quick_matcher(self.scheme), key, key))

    def _recognised(self, matcher: Protection, stored_with: int, asked_with: int) -> Iterator[Votes]:
        rows = self._photos(_COMPARED).reshape(-1, self.cohort.length)
        templates = np.split(templates_of(matcher, rows, stored_with), _COMPARED)
        probes = np.split(probes_of(matcher, rows[::-1], asked_with)[::-1], _COMPARED)
        rounds = zip(templates, probes, strict=True)
        scores = unless_refused(matcher, lambda: [scores_against(matcher, *both, asked_with) for both in rounds])
        if scores:
            yield "comparator", np.array(scores)
