"""A template as a puzzle: how unlikely each arrangement of its blocks is under the prior.

The cost of an arrangement is (x - m)' inv(C + s I) (x - m), with x scaled to a mean square of 1.
It splits into a term for each block at each position and a term for each pair of those,
which makes the search a quadratic assignment problem. `placed[i]` is the block at position i.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from embinv.attacks import _kernels
from embinv.attacks.blocks import MOST_BLOCKS
from embinv.engine import product
from embinv.errors import SettingError
from embinv.gaussian import Gaussian
from embinv.protections.pemiu import PEMIU
from embinv.vectors import as_rows, unit

SMOOTH, SHARP = 0.3, 0.02  # s: the smooth cost rewards a partly right arrangement, the sharp one only the right one
_SURE = math.log(20)  # odds of 20 to 1


class Costs(NamedTuple):
    single: np.ndarray  # [i, a]: block a at position i
    pair: np.ndarray  # [i, a, j, b]: that, together with block b at position j; 0 where i is j or a is b

    def coarse(self) -> "Costs":
        """The same in small integers. With 32 blocks the table then takes 1 MB, and stays in the processor's cache."""
        single = self.single - self.single.mean(0)  # Every arrangement uses each row and each column once.
        single -= single.mean(1, keepdims=True)
        step = max(np.abs(self.pair).max() / 127, np.abs(single).max() / 2**14, 1e-9)
        return Costs(np.rint(single / step).astype(np.int16), np.rint(self.pair / step).astype(np.int8))


@lru_cache(maxsize=8)
def _precision(prior: Gaussian, smoothing: float) -> np.ndarray:
    variances, directions = prior.spectrum
    return product(directions / (variances * len(variances) + smoothing), directions.T).astype(np.float32)


@lru_cache(maxsize=16)
def _orderless(prior: Gaussian, block_size: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The prior with positions forgotten: a block's mean and precision, and how much more volume it spreads over."""
    length = len(prior.mean)
    means = prior.mean.reshape(-1, block_size) * length**0.5
    centred, count = means - means.mean(0), len(means)
    within = np.einsum("iaib->ab", prior.covariance.reshape(count, block_size, count, block_size)) * length
    covariance = (within + centred.T @ centred) / count + SHARP * np.eye(block_size)
    volume = count * np.linalg.slogdet(covariance)[1] - np.log(prior.spectrum[0] * length + SHARP).sum()
    return means.mean(0), np.linalg.inv(covariance), float(volume)


def split(templates: ArrayLike, prior: Gaussian, block_size: int) -> np.ndarray:
    """Templates as scaled blocks, (n, N, K)."""
    rows = as_rows(templates, len(prior.mean))
    blocks = PEMIU(block_size).split(rows).astype(np.float64)
    if blocks.shape[1] > MOST_BLOCKS:
        raise SettingError(f"A search handles at most {MOST_BLOCKS} blocks, not {blocks.shape[1]}. Use a larger K.")
    return (unit(blocks.reshape(rows.shape)) * rows.shape[1] ** 0.5).astype(np.float32).reshape(blocks.shape)


class Puzzle:
    def __init__(self, blocks: np.ndarray, prior: Gaussian) -> None:
        self.blocks, self.prior = blocks, prior
        self.mean = prior.mean * np.float32(blocks.size**0.5)
        self.sharp = self.costs(SHARP)

    def costs(self, smoothing: float) -> Costs:
        count, size = self.blocks.shape
        precision = _precision(self.prior, smoothing)
        halves = self.blocks @ precision.reshape(count, size, -1)
        pair = product(halves.reshape(-1, size), 2 * self.blocks.T).reshape((count,) * 4)
        single = np.einsum("iaia->ia", pair) / 2 - 2 * (precision @ self.mean).reshape(count, size) @ self.blocks.T
        each = np.arange(count)
        pair[each, :, each, :] = pair[:, each, :, each] = 0
        return Costs(np.ascontiguousarray(single, np.float32), np.ascontiguousarray(pair, np.float32))

    def solved_by(self, placed: np.ndarray) -> bool:
        """The verdict, from the prior alone.

        The arrangement must beat a prior that knows no positions by more than the N! to 1 that
        trying every order could give by luck, and every swap of two blocks must make it clearly worse.
        """
        offset = self.blocks[placed].ravel() - self.mean
        block_mean, block_precision, volume = _orderless(self.prior, self.blocks.shape[1])
        loose = self.blocks - block_mean
        cost = offset @ _precision(self.prior, SHARP) @ offset
        evidence = ((loose @ block_precision * loose).sum() - cost + volume) / 2
        lucky = math.lgamma(len(placed) + 1)
        return bool(evidence > lucky + _SURE and _kernels.fastest().cheapest_swap(*self.sharp, placed) / 2 > _SURE)
