"""The attacker with a whole stolen database, no key and no pairs.

One key for everybody keeps the shape of the crowd, and the attacker knows that shape from other people. It tries three
ways to lay one over the other: for a key that is added, for one that acts on single numbers, and for one that mixes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embinv.attacks import _encodings
from embinv.attacks._columns import Match, flipped_columns, moved_columns
from embinv.attacks._decoder import fit_decoder
from embinv.attacks._equations import Scale
from embinv.attacks._own_key import agree, difference, offsets
from embinv.attacks._rotation import Crowd, agreement, overlay
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import BUDGET, Guess
from embinv.attacks.learned import affordable_draws
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, scores_against, templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import cosine, unit

FEWEST, MOST = 20, 10_000  # templates. With fewer than the most, a key that mixes numbers may escape it.
_MOST_COLUMNS, _MOST_FEATURES = 2048, 60_000_000
_MOST_BITS = 2**17
_SPARSE = 0.45  # Where fewer of the bits are set, each may stand for a word.
_SURE = 0.45  # the agreement of two searches


def _sure(rows: np.ndarray, sure: bool = True, *, unsigned: bool = False) -> Guess:
    return Guess(unit(rows).astype(np.float32), confident=np.full(len(rows), sure), unsigned=unsigned)


def _added(knowledge: Knowledge, database: np.ndarray) -> Attacker | None:
    """Such a key cancels between two templates. Take any one for the average face, and then put the mean right."""
    protection, prior, keys = knowledge.protection, knowledge.need_prior(), own_keys(2)
    people = np.vstack([unit(prior.mean), prior.draw(32, seed=2)]) if prior.mean.any() else prior.draw(33, seed=2)
    own, other = (templates_of(protection, people, key) for key in keys)
    add = next((add for add in offsets(other, own) if agree(add(other, difference(other[0], own[0])), own)), None)
    if add is None:
        return None
    # What comes out is longer than an embedding, which moves all its scores. Only their differences are read.
    presented, spread = prior.draw(min(400, 2 * prior.length), seed=5), np.std(people @ prior.draw(64, seed=5).T)
    probes = probes_of(protection, presented, keys[0])
    solve = Scale(np.array([-9, 9]), np.array([-9, 9]) * spread + prior.mean @ prior.mean, 0.97).solver(
        prior, presented
    )

    def attacker(rows: np.ndarray) -> np.ndarray:
        scores = scores_against(protection, rows, probes, keys[0])
        return solve((scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 1e-300))

    def for_crowd(stored: np.ndarray) -> Attacker:
        def opened(rows: np.ndarray) -> np.ndarray:
            return attacker(add(rows, difference(stored[1], own[0])))

        crowd = opened(stored[:100])
        stretch = (np.trace(prior.covariance) / (crowd.var(0).sum() + 1e-12)) ** 0.5
        return lambda rows: _sure(prior.mean + stretch * (opened(rows) - crowd.mean(0)))

    return for_crowd(database) if cosine(for_crowd(other)(other).embeddings, people).mean() > 0.7 else None


def _lopsided(theirs: np.ndarray, ours: np.ndarray) -> float:
    """How well two crowds' third moments agree in the main directions, from -1 to 1."""
    axes = np.linalg.eigh(ours.T @ ours)[1][:, -12:]
    first, second = (np.einsum("ni,nj,nk->ijk", *[crowd @ axes] * 3, optimize=True).ravel() for crowd in (theirs, ours))
    return float(unit(first) @ unit(second))


def _explained(features: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies along these orthonormal columns, beyond what luck gives."""
    centred = features - features.mean(0)
    shares = np.square(along.T @ centred).sum(0) / (np.square(centred).sum(0) + 1e-9)
    return shares - along.shape[1] / len(along)


def _readings(
    knowledge: Knowledge, database: np.ndarray, own: np.ndarray, people: np.ndarray
) -> Iterator[tuple[_encodings.Encoding, _encodings.Encoding]]:
    """Of the stolen templates and of its own: as numbers, as angles, as bits, and as the bits of one-hot words."""
    binary = len(_encodings.symbols_of(own)) == 2
    if own.shape[1] <= _MOST_COLUMNS:
        yield np.asarray, np.asarray
        if not binary:
            yield _encodings.unwrapped(database), _encodings.unwrapped(own)
    if own.dtype.kind == "f" and not binary:
        return
    unpacked: _encodings.Encoding = np.asarray if binary else _encodings.bits
    if unpacked(own[:1]).size > _MOST_BITS:
        return
    planes, some = unpacked(own[:1000]).astype(np.float32), people[:1000] - people[:1000].mean(0)
    along = np.linalg.qr(some @ knowledge.need_prior().spectrum[1][:, -len(some) // 8 :])[0].astype(np.float32)

    def telling(read: _encodings.Encoding) -> _encodings.Encoding:
        """A key flips bits. Those are kept that clearly follow the face."""
        shares = _explained(read(planes), along)
        best = np.argsort(-shares)[:_MOST_COLUMNS]
        kept = np.sort(best[shares[best] >= max(shares.max(), 0) / 3] if shares.max() > 0 else best)
        return lambda rows: read(unpacked(rows))[:, kept]

    if not binary:
        yield (telling(np.asarray),) * 2
    words = [_encodings.word_bits(size) for size in range(2, 13) if planes.shape[1] % 2**size == 0]
    if words and planes.mean() < _SPARSE:
        yield (telling(max(words, key=lambda read: _explained(read(planes), along).mean())),) * 2


@dataclass(frozen=True, eq=False)
class _Columns:
    """A crowd's templates in one reading."""

    read: _encodings.Encoding
    values: np.ndarray

    @cached_property
    def rank(self) -> _encodings.Encoding:
        return _encodings.ranked(self.values)

    @cached_property
    def features(self) -> np.ndarray:
        return self.rank(self.values)

    @property
    def means(self) -> np.ndarray:
        """In units of each column's spread."""
        return self.values.mean(0, dtype=float) / (self.values.std(0, dtype=float) + 1e-12)


def _through(match: Match, stolen: _Columns, own: _Columns, people: np.ndarray) -> Attacker:
    """Flipping every column changes no pattern. The columns' means tell, or if the key shifts them, the skew."""
    order, signs = match
    by_means = np.corrcoef(stolen.means[order] * signs, own.means)[0, 1]
    trust_means = abs(by_means) > 0.6 and stolen.read is own.read
    vote = by_means if trust_means else _lopsided(stolen.features[:, order] * signs, own.features)
    decoder, signs = fit_decoder(own.features, people), signs * (np.sign(vote) or 1)
    return lambda rows: _sure(decoder(stolen.rank(stolen.read(rows))[:, order] * signs), unsigned=abs(vote) < 0.3)


def _by_columns(knowledge: Knowledge, database: np.ndarray, people: np.ndarray) -> Attacker | None:
    templates, unmatched = templates_of(knowledge.protection, people, own_keys(1)[0]), []
    for read, read_own in _readings(knowledge, database, templates, people):
        stolen, own = _Columns(read, read(database[:4000])), _Columns(read_own, read_own(templates))
        if _is_noise(stolen.values[:1000, :2000]):
            continue
        if match := flipped_columns(stolen.features, own.features):
            return _through(match, stolen, own, people)
        if own.values.shape[1] <= max(knowledge.length, templates.shape[1]):  # A search among more takes too long.
            unmatched.append((stolen, own))
    for stolen, own in unmatched:
        if match := moved_columns(stolen.features, own.features, (stolen.values, own.values)):
            return _through(match, stolen, own, people)
    return None


def _is_noise(features: np.ndarray) -> bool:
    """No direction varies more than the widest of plain noise does."""
    scaled = _encodings.standardised(features)(features)
    gram = scaled @ scaled.T if len(scaled) < scaled.shape[1] else scaled.T @ scaled
    return np.linalg.eigvalsh(gram)[-1] ** 0.5 < 1.1 * np.sqrt(scaled.shape).sum()


def _by_rotation(knowledge: Knowledge, database: np.ndarray, people: np.ndarray) -> Attacker | None:
    symbols, spreads = _encodings.symbols_of(database), database[:2000].std(0, dtype=float)
    encode: _encodings.Encoding = lambda rows: ((rows - database[:1]) / np.median(spreads)).astype(np.float32)  # noqa: E731
    if database.dtype.kind != "f" or np.quantile(spreads, 0.9) > 3 * np.quantile(spreads, 0.1):
        encode = _encodings.standardised(database)
    if database.dtype.kind == "f" and np.median((_encodings.standardised(database)(database[:500]) ** 4).mean(0)) > 5:
        encode = _encodings.ranked(database)
    if 2 < len(symbols) <= 64:
        encode = _encodings.one_hot(symbols)
    features = encode(database[: _MOST_FEATURES // encode(database[:1]).size])
    if _is_noise(features[:1000, :2000]):
        return None
    crowd = Crowd.of(features)
    decode = overlay(crowd, people)
    sure = knowledge.budget >= BUDGET and agreement(crowd, people) > _SURE  # That check takes twice the search's time.
    return lambda rows: _sure(decode(encode(rows)), sure)


class WholeDatabase(Attack):
    """Has no key and no pairs, and lays the whole stolen crowd over other people's."""

    name = "whole-database"
    knows = "database"
    rank = 14

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.shares_key

    def prepare(self, knowledge: Knowledge) -> Attacker:
        prior, database = knowledge.need_prior(), knowledge.database
        if database is None or len(database) < FEWEST or not np.ptp(database[:100], axis=0).any():
            return knowledge.giving_up()
        people = (prior.draw(4000, seed=1) if knowledge.others is None else knowledge.others).astype(np.float32)
        database, few = database[:MOST], people[: affordable_draws(knowledge.protection, prior.length, 4000)]
        with np.errstate(all="ignore"):  # A wrong way gives any numbers.
            found = _added(knowledge, database) or _by_columns(knowledge, database, few)
        return found or _by_rotation(knowledge, database, people[: 2 * MOST]) or knowledge.giving_up()
