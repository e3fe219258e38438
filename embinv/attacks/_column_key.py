"""Against a key that moves, flips, scales or shifts single numbers.

The attacker protects other people under a key of its own, matches the stolen columns to those, and then decodes the
stolen templates as it would its own. It tries each way in which a template can be read as columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embinv.attacks import _encodings
from embinv.attacks._columns import Match, flipped_columns, moved_columns
from embinv.attacks._decoder import fit_decoder
from embinv.attacks._encodings import Encoding
from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.guess import Guess, guessed
from embinv.protections.checks import templates_of
from embinv.protections.seeds import own_keys
from embinv.vectors import unit

_MOST_COLUMNS, _MOST_BITS, _MOST_ROWS = 2048, 2**17, 4000
_SAMPLE = 1000  # people, who show which bits follow the face
_SPARSE = 0.45  # Where fewer of the bits are set, each may stand for a word.
_WORD_SIZES = range(2, 13)
_MEANS_AGREE = 0.6  # the correlation from which the columns' means can be trusted
_CLEAR_VOTE = 0.3  # Below this the attacker cannot tell a guess from its opposite, and presents both.
_SKEWED_DIRECTIONS = 12


@dataclass(frozen=True, eq=False)
class _Columns:
    """A crowd's templates in one reading."""

    read: Encoding
    values: np.ndarray

    @cached_property
    def rank(self) -> Encoding:
        return _encodings.ranked(self.values)

    @cached_property
    def features(self) -> np.ndarray:
        return self.rank(self.values)

    @property
    def means(self) -> np.ndarray:
        """In units of each column's spread."""
        return self.values.mean(0, dtype=float) / (self.values.std(0, dtype=float) + 1e-12)


def _explained(features: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The share of each column's variance that lies along these orthonormal columns, beyond what luck gives."""
    centred = features - features.mean(0)
    shares = np.square(along.T @ centred).sum(0) / (np.square(centred).sum(0) + 1e-9)
    return shares - along.shape[1] / len(along)


def _as_bits(knowledge: Knowledge, own: np.ndarray, people: np.ndarray, *, binary: bool) -> Iterator[Encoding]:
    """The bits of whole numbers, and the bits of one-hot words. Only those are kept that clearly follow the face."""
    unpacked: Encoding = np.asarray if binary else _encodings.bits
    if unpacked(own[:1]).size > _MOST_BITS:
        return
    planes = unpacked(own[:_SAMPLE]).astype(np.float32)
    centred = people[:_SAMPLE] - people[:_SAMPLE].mean(0)
    main_directions = knowledge.need_prior().spectrum[1][:, -len(centred) // 8 :]
    along = np.linalg.qr(centred @ main_directions)[0].astype(np.float32)

    def telling(read: Encoding) -> Encoding:
        shares = _explained(read(planes), along)
        best = np.argsort(-shares)[:_MOST_COLUMNS]
        if shares.max() > 0:
            best = best[shares[best] >= shares.max() / 3]
        kept = np.sort(best)
        return lambda rows: read(unpacked(rows))[:, kept]

    if not binary:
        yield telling(np.asarray)
    words = [_encodings.word_bits(size) for size in _WORD_SIZES if planes.shape[1] % 2**size == 0]
    if words and planes.mean() < _SPARSE:
        yield telling(max(words, key=lambda read: _explained(read(planes), along).mean()))


def _readings(
    knowledge: Knowledge, stolen: np.ndarray, own: np.ndarray, people: np.ndarray
) -> Iterator[tuple[Encoding, Encoding]]:
    """Of the stolen templates and of its own: as numbers, as angles, and as bits."""
    binary = len(_encodings.symbols_of(own)) == 2
    if own.shape[1] <= _MOST_COLUMNS:
        yield np.asarray, np.asarray
        if not binary:
            yield _encodings.unwrapped(stolen), _encodings.unwrapped(own)
    if binary or own.dtype.kind != "f":
        for read in _as_bits(knowledge, own, people, binary=binary):
            yield read, read


def _skews_agree(theirs: np.ndarray, ours: np.ndarray) -> float:
    """How well two crowds' third moments agree in the main directions, from -1 to 1."""
    axes = np.linalg.eigh(ours.T @ ours)[1][:, -_SKEWED_DIRECTIONS:]

    def moments(crowd: np.ndarray) -> np.ndarray:
        scores = crowd @ axes
        return unit(np.einsum("ni,nj,nk->ijk", scores, scores, scores, optimize=True).ravel())

    return float(moments(theirs) @ moments(ours))


def _through(match: Match, stolen: _Columns, own: _Columns, people: np.ndarray) -> Attacker:
    """Flipping every column changes no pattern. The columns' means tell, or if the key shifts them, the skew."""
    order, signs = match
    vote = np.corrcoef(stolen.means[order] * signs, own.means)[0, 1]
    if not (abs(vote) > _MEANS_AGREE and stolen.read is own.read):
        vote = _skews_agree(stolen.features[:, order] * signs, own.features)
    if vote < 0:
        signs = -signs
    decoder = fit_decoder(own.features, people)

    def attacker(templates: np.ndarray) -> Guess:
        features = stolen.rank(stolen.read(templates))
        return guessed(decoder(features[:, order] * signs), unsigned=abs(vote) < _CLEAR_VOTE)

    return attacker


def undo_column_key(knowledge: Knowledge, database: np.ndarray, people: np.ndarray) -> Attacker | None:
    """First for a key that moves no column, which is quick to see, and then for one that does."""
    templates = templates_of(knowledge.protection, people, own_keys(1)[0])
    widest = max(knowledge.length, templates.shape[1])  # A search among more columns takes too long.
    unmatched = []
    for read_stolen, read_own in _readings(knowledge, database, templates, people):
        stolen = _Columns(read_stolen, read_stolen(database[:_MOST_ROWS]))
        own = _Columns(read_own, read_own(templates))
        if _encodings.is_noise(stolen.values):
            continue
        if match := flipped_columns(stolen.features, own.features):
            return _through(match, stolen, own, people)
        if own.values.shape[1] <= widest:
            unmatched.append((stolen, own))
    for stolen, own in unmatched:
        if match := moved_columns(stolen.features, own.features, (stolen.values, own.values)):
            return _through(match, stolen, own, people)
    return None
