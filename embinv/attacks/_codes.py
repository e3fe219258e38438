"""Find the error-correcting code whose random words hide a template's bits.

Two templates of one face differ by a codeword, so many such differences span the code. All arithmetic is on bits, with
XOR for a sum. A practical code falls into small blocks, whose words can all be listed.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from embinv.numerics import components

_MOST_WORDS = 2**12  # of one block
_SETTLED = 24  # After this many differences in a row that add nothing, the span is taken to be whole.


@dataclass(frozen=True, eq=False)
class Block:
    columns: np.ndarray
    words: np.ndarray  # (words, columns), with 1 for a bit that is kept and -1 for one that is flipped


def span(differences: Iterable[np.ndarray]) -> np.ndarray | None:
    """A basis in which each row has a column to itself, (rank, bits). None if the differences run out too soon."""
    rows: dict[int, int] = {}  # each as one long number, by the place of its highest bit
    idle = width = 0
    for bits in differences:
        number, width = int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little"), len(bits)
        while number and (highest := number.bit_length() - 1) in rows:
            number ^= rows[highest]
        idle = 0 if number else idle + 1
        if number:
            rows[highest] = number
        if idle == _SETTLED:
            break
    else:
        return None
    places = sorted(rows)
    for order, place in enumerate(places):
        for lower in places[:order]:
            if rows[place] >> lower & 1:
                rows[place] ^= rows[lower]
    packed = np.frombuffer(b"".join(rows[place].to_bytes(width // 8 + 1, "little") for place in places), np.uint8)
    return np.unpackbits(packed.reshape(len(places), width // 8 + 1), axis=1, count=width, bitorder="little")


def blocks_of(basis: np.ndarray) -> list[Block]:
    """The columns that are flipped together. A block is left out if it is all noise, as a hash is, or too large."""
    labels = components(basis)
    blocks = []
    for columns in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        generators = basis[:, columns]
        generators = generators[generators.any(1)].astype(int)
        if 0 < len(generators) < len(columns) and 2 ** len(generators) <= _MOST_WORDS:
            choices = np.arange(2 ** len(generators))[:, None] >> np.arange(len(generators)) & 1
            blocks.append(Block(columns, (1 - 2 * (choices @ generators % 2)).astype(np.float32)))
    return blocks
