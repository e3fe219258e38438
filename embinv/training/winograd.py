"""3x3 convolutions by Winograd's method (Lavin and Gray, 2016), for processors without bfloat16.

Both networks work on maps whose sides are multiples of 7. A 7x7 tile then takes 81 multiplications
for each pair of channels instead of 441, and the result differs only by rounding.
"""

import sys
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn

from embinv.training import tiles
from embinv.training.tiles import SPAN, TILE

_ONE_THREAD_POOL = sys.platform == "linux"  # Elsewhere numba and torch each bring an OpenMP, and the two clash.
_FEWEST_CHANNELS, _FEWEST_TILES = 96, 32  # With fewer of either, the transforms cost what the method saves.


def _powers(terms: int) -> Tensor:
    """The matrix that evaluates a polynomial at nine points, each row scaled so that rounding stays small."""
    angles = np.arctan([0, 1, -1, 2, -2, 0.5, -0.5, 4, np.inf])[:, None]
    return torch.from_numpy(np.sin(angles) ** np.arange(terms) * np.cos(angles) ** np.arange(terms)[::-1])


_INPUT = _powers(SPAN).inverse().T.float().contiguous()
_KERNEL = torch.kron(_powers(3), _powers(3)).float()
_OUTPUT = nn.functional.pad(_powers(TILE), (1, 1)).float()


@cache
def _share_threads() -> None:
    """Starting numba's threads resets torch's count, which is the one to keep."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.get_num_threads()))
    torch.set_num_threads(threads)


def _empty_spectra(matrix: Tensor, maps: Tensor) -> Tensor:
    count, height, width, channels = maps.shape
    return maps.new_empty(SPAN, SPAN, count, height // TILE, width // TILE, channels)


def _empty_maps(matrix: Tensor, spectra: Tensor) -> Tensor:
    count, rows, columns, channels = spectra.shape[2:]
    return spectra.new_empty(count, rows * TILE, columns * TILE, channels)


@torch.library.custom_op("embinv::gather", mutates_args=())
def _gather(matrix: Tensor, maps: Tensor) -> Tensor:
    _share_threads()
    spectra = _empty_spectra(matrix, maps)
    tiles.gather(matrix.numpy(), maps.detach().contiguous().numpy(), spectra.numpy())
    return spectra


@torch.library.custom_op("embinv::scatter", mutates_args=())
def _scatter(matrix: Tensor, spectra: Tensor) -> Tensor:
    maps = _empty_maps(matrix, spectra)
    tiles.scatter(matrix.numpy(), spectra.detach().contiguous().numpy(), maps.numpy())
    return maps


def _keep_matrix(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])


_gather.register_fake(_empty_spectra)
_scatter.register_fake(_empty_maps)
_gather.register_autograd(lambda ctx, grad: (None, _scatter(*ctx.saved_tensors, grad)), setup_context=_keep_matrix)
_scatter.register_autograd(lambda ctx, grad: (None, _gather(*ctx.saved_tensors, grad)), setup_context=_keep_matrix)


def convolve(maps: Tensor, kernel: Tensor) -> Tensor:
    """`conv2d(maps, kernel, padding=1)` for float32 on a CPU, with gradients."""
    spectra = _gather(_INPUT, maps.permute(0, 2, 3, 1))
    gains = (_KERNEL @ kernel.permute(2, 3, 1, 0).reshape(9, -1)).view(SPAN**2, maps.shape[1], -1)
    products = spectra.view(SPAN**2, -1, maps.shape[1]) @ gains
    return _scatter(_OUTPUT, products.view(*spectra.shape[:-1], -1)).permute(0, 3, 1, 2)


class Conv3x3(nn.Conv2d):
    """A plain convolution, in its weights and in an exported file, that takes the faster way where there is one."""

    def __init__(self, width: int) -> None:
        super().__init__(width, width, 3, padding=1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        possible = _ONE_THREAD_POOL and maps.is_cpu and not torch.is_autocast_enabled("cpu")
        if not possible or torch.compiler.is_exporting():
            return super().forward(maps)
        pays = self.in_channels >= _FEWEST_CHANNELS and maps[:, 0].numel() >= _FEWEST_TILES * TILE**2
        return convolve(maps, self.weight) if pays else super().forward(maps)
