"""PE-MIU (Terhörst et al., 2020): cut an embedding into blocks and shuffle them. There is no key."""

import math
import secrets
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from embinv.errors import SettingError

BLOCK_SIZES = (16, 32, 64, 128)
SEEDS = 2**32
PAGE_SEEDS = 2**16  # Drawn seeds stay below this, so that a seed search is quick enough to watch.
ROW_STRIDE = 0x9E3779B9  # Row i draws from seed + i * ROW_STRIDE. Links hold seeds, so this never changes.


def as_rows(vectors: ArrayLike, length: int | None = None) -> np.ndarray:
    """Check that these are embeddings or templates: finite numbers, (n, length)."""
    rows = np.asarray(vectors)
    if rows.ndim != 2 or rows.dtype.kind not in "fiu" or not rows.shape[1] or length not in (None, rows.shape[1]):
        raise SettingError(
            f"Expected numbers of shape (n, {length or 'length'}), not {rows.dtype} {rows.shape}. "
            "For a single vector, pass vector[None]."
        )
    if not np.isfinite(rows).all():
        raise SettingError("The vectors hold NaN or infinity. Leave those rows out.")
    return rows


def unit(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.result_type(rows, np.float32), copy=False)
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def cosine(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Row by row, (n,)."""
    return (unit(a) * unit(b)).sum(axis=-1)


def block_sizes(length: int) -> tuple[int, ...]:
    """Those of the paper's block sizes that cut this length into two or more whole blocks."""
    return tuple(size for size in BLOCK_SIZES if length % size == 0 and length > size)


def check_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < SEEDS:
        raise SettingError(f"A seed is a whole number from 0 to {SEEDS - 1}, not {seed!r}.")
    return int(seed)


def moved_blocks(orders: np.ndarray) -> np.ndarray:
    """P for each order: the number of blocks out of place."""
    return (orders != np.arange(orders.shape[-1])).sum(axis=-1)


@dataclass(frozen=True)
class PEMIU:
    """The protection at one block size K. Only `permutations` needs `length`; the rest see it in their input."""

    block_size: int
    length: int = 512

    def __post_init__(self) -> None:
        if not isinstance(self.block_size, Integral) or self.block_size < 1:
            raise SettingError(f"The block size K is a positive whole number, such as 32, not {self.block_size!r}.")

    @property
    def blocks(self) -> int:
        """N."""
        if self.length % self.block_size:
            usable = ", ".join(map(str, block_sizes(self.length))) or "a divisor of it"
            raise SettingError(f"K = {self.block_size} does not divide the length {self.length}. Use {usable}.")
        return self.length // self.block_size

    @property
    def moves(self) -> list[int]:
        """Every possible P. One block cannot move alone."""
        return [0, *range(2, self.blocks + 1)]

    @property
    def bits(self) -> float:
        """The N! orders, as the length of a key with as many values."""
        return math.log2(math.factorial(self.blocks))

    def chances(self) -> list[float]:
        """How likely each P of `moves` is under a uniform shuffle."""
        return [
            sum((-1) ** i / math.factorial(i) for i in range(moved + 1)) / math.factorial(self.blocks - moved)
            for moved in self.moves
        ]

    def permutations(self, count: int, *, moved: int | None = None, seed: int | None = None) -> np.ndarray:
        """One order a row, (count, N): stored block i is original block `orders[:, i]`.

        The seed ranks the blocks, and the first `moved` of them move along one cycle.
        With `moved=None` the ranking itself is the order, which is a uniform shuffle.
        """
        if moved is not None and (not isinstance(moved, Integral) or moved not in self.moves):
            raise SettingError(
                f"P is 0, or 2 to {self.blocks}, for K = {self.block_size}, not {moved!r}. One block cannot move alone."
            )
        seed = secrets.randbelow(SEEDS) if seed is None else check_seed(seed)
        random = np.random.RandomState()  # The one generator whose stream NumPy keeps stable.
        ranks = np.empty((count, self.blocks), np.int64)
        for row in range(count):
            random.seed((seed + row * ROW_STRIDE) % SEEDS)
            ranks[row] = random.random_sample(self.blocks).argsort()
        if moved is None:
            return ranks
        orders = np.tile(np.arange(self.blocks), (count, 1))
        np.put_along_axis(orders, ranks[:, :moved], np.roll(ranks[:, :moved], -1, axis=1), axis=1)
        return orders

    def split(self, vectors: ArrayLike) -> np.ndarray:
        """(n, N, K)."""
        rows = as_rows(vectors)
        return rows.reshape(len(rows), PEMIU(self.block_size, rows.shape[1]).blocks, self.block_size)

    def shuffle(self, embeddings: ArrayLike, orders: ArrayLike) -> np.ndarray:
        """The templates that these orders make."""
        blocks, orders = self.split(embeddings), np.asarray(orders)
        count, positions, size = blocks.shape
        if orders.shape != (count, positions) or (np.sort(orders) != np.arange(positions)).any():
            raise SettingError(f"Expected {count} orders, each a permutation of 0 to {positions - 1}.")
        return np.take_along_axis(blocks, orders[:, :, None].astype(int), axis=1).reshape(count, positions * size)

    def protect(self, embeddings: ArrayLike, *, moved: int | None = None, seed: int | None = None) -> np.ndarray:
        """Templates, each with an order of its own."""
        count, length = as_rows(embeddings).shape
        return self.shuffle(embeddings, PEMIU(self.block_size, length).permutations(count, moved=moved, seed=seed))

    def restore(self, templates: ArrayLike, orders: ArrayLike) -> np.ndarray:
        """The embeddings again."""
        undo = np.argsort(orders)
        if (np.sort(orders) != np.sort(undo)).any():
            raise SettingError("Each order must name every block once, counting from 0.")
        return self.shuffle(templates, undo)

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        """Row by row: match the blocks at the least sum of Euclidean distances, then take the cosine."""
        left, right = self.split(references), self.split(probes)
        if left.shape != right.shape:
            raise SettingError(f"Cannot compare {np.shape(references)} with {np.shape(probes)} row by row.")
        orders = [linear_sum_assignment(cdist(a, b))[1] for a, b in zip(left, right, strict=True)]
        return cosine(np.asarray(references), self.shuffle(probes, np.reshape(orders, left.shape[:2])))
