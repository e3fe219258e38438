"""PE-MIU: cut an embedding into blocks and shuffle them. There is no key."""

import math
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from embinv.engine import product
from embinv.errors import SettingError
from embinv.gaussian import Gaussian
from embinv.numerics import assignment
from embinv.protections.base import NO_SETTING, Protection, row_by_row
from embinv.protections.seeds import for_each_row
from embinv.vectors import as_rows, cosine

BLOCK_SIZES = (16, 32, 64, 128)


def block_sizes(length: int) -> tuple[int, ...]:
    """Those of the paper's block sizes that cut this length into two or more whole blocks."""
    return tuple(size for size in BLOCK_SIZES if length % size == 0 and length > size)


def parse_moved(text: str) -> int | None:
    """P as it is typed: a number, or "random" for the uniform shuffle."""
    if text.strip().casefold() == "random":
        return None
    if not text.strip().isdecimal():
        raise SettingError(f'P is a number of blocks, or "random" for the shuffle as deployed, not {text!r}.')
    return int(text)


def moved_blocks(orders: np.ndarray) -> np.ndarray:
    """P for each order: the number of blocks out of place."""
    return (orders != np.arange(orders.shape[-1])).sum(axis=-1)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each block of one template and each of another."""
    apart = np.subtract(first[:, None], second, dtype=float)
    return np.sqrt(np.einsum("ijk,ijk->ij", apart, apart))


@dataclass(frozen=True)
class PEMIU(Protection):
    """Shuffles the embedding in blocks.

    The embedding is cut into blocks of K numbers, which are stored in a random order. The comparator pairs the
    blocks up again, so it needs no key. Whitening first evens out the pattern that gives the order away, at a price
    in errors.

    `moved` is P, the number of blocks out of place. Without it the shuffle is uniform, as deployed. Only
    `permutations` needs `length`; the other methods see it in their input.
    """

    name = "pemiu"
    title = "PE-MIU"
    citation = "Terhörst et al., 2020"
    colour = "#e07b00"
    rank = 1
    set_after_fit = ("moved",)
    choices: ClassVar = {"block_size": BLOCK_SIZES, "whiten": (False, True)}

    block_size: int = 32
    length: int = field(default=512, metadata=NO_SETTING)
    whiten: bool = False
    moved: int | None = None
    population: Gaussian | None = field(default=None, repr=False, metadata=NO_SETTING)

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
        With no P, here or as the setting, the ranking itself is the order, which is a uniform shuffle.
        """
        moved = self.moved if moved is None else moved
        if moved is not None and (not isinstance(moved, Integral) or moved not in self.moves):
            raise SettingError(
                f"P is 0, or 2 to {self.blocks}, for K = {self.block_size}, not {moved!r}. One block cannot move alone."
            )
        ranks = np.empty((count, self.blocks), np.int64)
        for row, random in enumerate(for_each_row(count, seed)):
            ranks[row] = random.random_sample(self.blocks).argsort()
        if moved is None:
            return ranks
        orders = np.tile(np.arange(self.blocks), (count, 1))
        np.put_along_axis(orders, ranks[:, :moved], np.roll(ranks[:, :moved], -1, axis=1), axis=1)
        return orders

    def check_length(self, length: int) -> None:
        if self.changed(length=length).blocks < 2:
            raise SettingError(f"K = {self.block_size} leaves one block of {length}, and nothing to shuffle. Lower it.")
        self.changed(length=length).permutations(0, seed=0)

    def facts(self, seed: int) -> dict[str, Any]:
        [order] = self.permutations(1, seed=seed)
        orders = dict.fromkeys(("permutation", "arrangement"), order.tolist())  # An attacker may change the second.
        return {"block_size": self.block_size, "moved": int(moved_blocks(order))} | orders

    def learns(self) -> bool:
        return self.whiten

    def fit(self, embeddings: ArrayLike, labels: ArrayLike | None = None) -> "PEMIU":
        rows = as_rows(embeddings)
        return self.changed(length=rows.shape[1], population=Gaussian.fit(rows) if self.whiten else None)

    @property
    def _whitening(self) -> Gaussian:
        if self.population is None:
            raise SettingError("Whitening is learnt from other people. Call .fit(their_embeddings) first.")
        return self.population

    def encode(self, embeddings: ArrayLike) -> np.ndarray:
        """The rows that are cut into blocks: the embeddings, whitened if that is set."""
        return self._whitening.whiten(embeddings) if self.whiten else as_rows(embeddings)

    def decode(self, rows: np.ndarray) -> np.ndarray:
        """Undo `encode`. The whitening is no secret, so every attacker can."""
        if not self.whiten:
            return rows
        return (rows @ self._whitening.root * self.length**0.5 + self._whitening.mean).astype(np.float32)

    def encoded(self, people: Gaussian) -> Gaussian:
        """How the rows of `encode` are spread, for embeddings that are spread like these."""
        if not self.whiten:
            return people
        matrix = self._whitening.inverse_root / self.length**0.5
        mean, covariance = (
            (people.mean - self._whitening.mean) @ matrix,
            product(product(matrix, people.covariance), matrix),
        )
        size = np.trace(covariance) + mean @ mean
        return Gaussian((mean / size**0.5).astype(np.float32), (covariance / size).astype(np.float32))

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
        rows = self.encode(embeddings)
        return self.shuffle(rows, self.changed(length=rows.shape[1]).permutations(len(rows), moved=moved, seed=seed))

    def restore(self, templates: ArrayLike, orders: ArrayLike) -> np.ndarray:
        """The embeddings again."""
        undo = np.argsort(orders)
        if (np.sort(orders) != np.sort(undo)).any():
            raise SettingError("Each order must name every block once, counting from 0.")
        return self.decode(self.shuffle(templates, undo))

    def compare(self, references: ArrayLike, probes: ArrayLike) -> np.ndarray:
        """Row by row: match the blocks at the least sum of Euclidean distances, then take the cosine."""
        left, right = map(self.split, row_by_row(references, probes))
        orders = [assignment(_distances(a, b)) for a, b in zip(left, right, strict=True)]
        return cosine(np.asarray(references), self.shuffle(probes, np.reshape(orders, left.shape[:2])))
