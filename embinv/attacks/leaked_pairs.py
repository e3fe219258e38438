"""The attacker with no key who has enrolled a few faces of their own, and then read the database."""

import numpy as np

from embinv.attacks._decoder import fit_decoder
from embinv.attacks._encodings import Encoding
from embinv.attacks.base import Attack, Attacker, Knowledge
from embinv.attacks.guess import Guess
from embinv.protections.base import Protection
from embinv.vectors import unit

PAIR_COUNTS = (8, 16, 32, 64, 128, 256, 512, 1024)  # what the page offers and the evaluation runs
USUAL_PAIRS = 128
_MOST_ROWS, _WIDEST = 3000, 4096
_GAP = 3.0  # between the variances of two neighbouring directions


def _quiet(database: np.ndarray) -> list[Encoding]:
    """Fresh noise can drown a face in some directions. If the database's spectrum has a gap, leave out those above."""
    database = database[:_MOST_ROWS]
    if database.dtype.kind != "f" or not 2 < database.shape[1] <= _WIDEST or len(database) < 4:
        return []
    mean = database.mean(0, dtype=float)
    variances, directions = np.linalg.eigh(np.cov(database.T))
    variances, directions = variances[::-1], directions[:, ::-1]
    measured = variances[: len(database) - 2]
    measured = measured[measured > 1e-10 * variances[0]]
    drops = measured[:-1] / measured[1:]
    if not len(drops) or drops.max() < _GAP:
        return []
    loud = np.argmax(drops >= min(drops.max(), 10 * _GAP)) + 1
    kept = directions[:, loud:] / measured[loud:].mean() ** 0.5
    return [lambda rows: ((rows - mean) @ kept).astype(np.float32)]


class LeakedPairs(Attack):
    """Has no key, and learns the way back from other people's embeddings and their templates."""

    name = "leaked-pairs"
    knows = "pairs"
    rank = 6

    def suits(self, protection: Protection, length: int) -> bool:
        """With no key, an attacker can make any number of pairs alone."""
        return protection.shares_key

    def prepare(self, knowledge: Knowledge) -> Attacker:
        embeddings, templates = knowledge.need_pairs()
        quiet = knowledge.from_database("quiet", _quiet) or []
        decoder = fit_decoder(templates, embeddings, also=quiet)
        return lambda rows: Guess(unit(decoder(rows)))
