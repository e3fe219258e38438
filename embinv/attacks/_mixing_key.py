"""Against a key that mixes the numbers, as a random projection does: turn the stolen crowd until it fits another."""

import numpy as np

from embinv.attacks import _encodings
from embinv.attacks._rotation import Crowd, agreement, overlay
from embinv.attacks.base import Attacker, Knowledge
from embinv.attacks.guess import BUDGET, guessed

_MOST_FEATURES, _MOST_SYMBOLS = 60_000_000, 64
_HEAVY_TAILS = 5  # a fourth moment, where a Gaussian has 3
_UNEVEN = 3  # the ratio between the spreads of wide columns and narrow ones
_SURE = 0.45  # the agreement of two searches


def _encoding(database: np.ndarray) -> _encodings.Encoding:
    """One that leaves a rotation of the embedding as nearly as it can."""
    symbols = _encodings.symbols_of(database)
    if 2 < len(symbols) <= _MOST_SYMBOLS:
        return _encodings.one_hot(symbols)
    standardised = _encodings.standardised(database)
    if database.dtype.kind != "f":
        return standardised
    if np.median((standardised(database[:500]) ** 4).mean(0)) > _HEAVY_TAILS:
        return _encodings.ranked(database)
    spreads = database[:2000].std(0, dtype=float)
    if np.quantile(spreads, 0.9) > _UNEVEN * np.quantile(spreads, 0.1):
        return standardised
    return lambda rows: ((rows - database[:1]) / np.median(spreads)).astype(np.float32)


def undo_mixing_key(knowledge: Knowledge, database: np.ndarray, people: np.ndarray) -> Attacker | None:
    encode = _encoding(database)
    features = encode(database[: _MOST_FEATURES // encode(database[:1]).size])
    if _encodings.is_noise(features):
        return None
    crowd = Crowd.of(features)
    decode = overlay(crowd, people)
    sure = knowledge.budget >= BUDGET and agreement(crowd, people) > _SURE  # That check takes twice the search's time.
    return lambda rows: guessed(decode(encode(rows)), confident=sure)
