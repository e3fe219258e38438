"""The attacker with a whole stolen database, no key and no pairs.

One key for everybody keeps the shape of the crowd, and the attacker knows that shape from other people. It tries three
ways to lay one over the other: for a key that is added, for one that acts on single numbers, and for one that mixes.
"""

from collections.abc import Iterator

import numpy as np

from embinv.attacks import _encodings
from embinv.attacks._columns import match_columns
from embinv.attacks._decoder import fit_decoder
from embinv.attacks._equations import Scale
from embinv.attacks._own_key import agree, difference, offsets
from embinv.attacks._rotation import overlay
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.attacks.learned import affordable_draws
from embinv.protections.base import Protection
from embinv.protections.checks import probes_of, scores_against, templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import cosine, unit

FEWEST, MOST = 20, 10_000  # templates. With fewer than the most, a key that mixes numbers may escape it.
_MOST_COLUMNS, _MOST_FEATURES = 2048, 60_000_000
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


def _sizes(rows: np.ndarray) -> np.ndarray:
    mean, spread = rows.mean(0, dtype=float), rows.std(0, dtype=float) + 1e-300
    return np.column_stack([np.abs(mean) / spread, np.log(spread)] * 3).clip(-30, 30)


def _readings(
    knowledge: Knowledge, database: np.ndarray, own: np.ndarray, people: np.ndarray
) -> Iterator[tuple[_encodings.Encoding, _encodings.Encoding]]:
    """Of the stolen templates and of its own: as numbers, as angles, and as bits."""
    if own.shape[1] <= _MOST_COLUMNS:
        yield np.asarray, np.asarray
        if len(_encodings.symbols_of(own)) != 2:
            yield _encodings.unwrapped(database), _encodings.unwrapped(own)
    if own.dtype.kind in "iu" and len(_encodings.symbols_of(own)) != 2 and own[0].nbytes <= 8 * _MOST_COLUMNS:
        # A pad flips bits. Those are kept that follow the face best.
        planes, some = _encodings.bits(own[:1000]).astype(np.float32), people[:1000] - people[:1000].mean(0)
        along = np.linalg.qr(some @ knowledge.need_prior().spectrum[1][:, -len(some) // 8 :])[0]
        telling = np.argsort(-np.square(along.T @ planes).sum(0))[: min(2 * knowledge.length, _MOST_COLUMNS)]
        yield (lambda rows: _encodings.bits(rows)[:, telling],) * 2


def _by_columns(knowledge: Knowledge, database: np.ndarray, people: np.ndarray) -> Attacker | None:
    own = templates_of(knowledge.protection, people, own_keys(1)[0])
    for read, read_own in _readings(knowledge, database, own, people):
        stolen, ours = read(database[:4000]), read_own(own)
        if _is_noise(stolen[:1000, :2000]):
            continue
        encode, features = _encodings.ranked(stolen), _encodings.ranked(ours)(ours)
        if found := match_columns(encode(stolen), features, (_sizes(stolen), _sizes(ours))):
            order, signs = found
            break
    else:
        return None
    # Flipping every column changes no pattern. The columns' means tell, unless the key shifts them, and else the skew.
    means = [rows.mean(0) / (rows.std(0) + 1e-12) for rows in (stolen[:, order].astype(float), ours.astype(float))]
    votes = np.corrcoef(means[0] * signs, means[1])[0, 1], _lopsided(encode(stolen)[:, order] * signs, features)
    vote = votes[0] if abs(votes[0]) > 0.6 and read is read_own else votes[1]
    decoder, signs = fit_decoder(features, people), signs * (np.sign(vote) or 1)
    return lambda rows: _sure(decoder(encode(read(rows))[:, order] * signs), unsigned=abs(vote) < 0.3)


def _is_noise(features: np.ndarray) -> bool:
    """No direction varies more than the widest of plain noise does."""
    scaled = _encodings.standardised(features)(features)
    return np.linalg.norm(scaled, 2) < 1.1 * np.sqrt(scaled.shape).sum()


def _by_rotation(database: np.ndarray, people: np.ndarray) -> Attacker | None:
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
    decode, agreement = overlay(features, people)
    return lambda rows: _sure(decode(encode(rows)), agreement > _SURE)


class WholeDatabase(Attack):
    """Has no key and no pairs, and lays the whole stolen crowd over other people's."""

    name = "whole-database"
    knows = "database"
    rank = 14

    def suits(self, protection: Protection, length: int) -> bool:
        return protection.keyed

    def prepare(self, knowledge: Knowledge) -> Attacker:
        prior, database = knowledge.need_prior(), knowledge.database
        if database is None or len(database) < FEWEST or not np.ptp(database[:100], axis=0).any():
            return knowledge.giving_up()
        people = (prior.draw(4000, seed=1) if knowledge.others is None else knowledge.others).astype(np.float32)
        database, few = database[:MOST], people[: affordable_draws(knowledge.protection, prior.length, 4000)]
        with np.errstate(all="ignore"):  # A wrong way gives any numbers.
            found = _added(knowledge, database) or _by_columns(knowledge, database, few)
        return found or _by_rotation(database, people[: 2 * MOST]) or knowledge.giving_up()
