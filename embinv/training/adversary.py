"""The network that tells rebuilt faces from photographs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from embinv.training.networks import EmbedderNetwork
from embinv.training.resnet import ResNetMaps

PARTS = (np.s_[..., 40:80, 24:88], np.s_[..., 80:104, 32:80])  # the eyes with the nose and cheeks, and the mouth


def _centred(pixels: Tensor) -> Tensor:
    return 6 * (pixels - pixels.mean((2, 3), keepdim=True))


def _head(inputs: int, *layers: tuple[int, int]) -> nn.Sequential:
    """Scores each patch of one map for how real it looks. A layer is a width and a stride."""
    head = nn.Sequential()
    for width, stride in layers:
        head.extend([spectral_norm(nn.Conv2d(inputs, width, 2 + stride, stride, 1)), nn.LeakyReLU(0.2)])
        inputs = width
    return head.append(nn.Conv2d(inputs, 1, 1))


class Adversary(nn.Module):
    """A projected discriminator (Sauer et al., 2021): small heads on a frozen network's maps, and one on the pixels.

    One head sees the embedder's 14 px map, where features drawn only for a recogniser show.
    Two more see only the middle of the face, which is too small a share of the picture for the others.
    """

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = ResNetMaps.widths
        self.heads = nn.ModuleList(
            [
                _head(3, (32, 2), (48, 2), (64, 2)),
                *(_head(3, (32, 2), (64, 1), (64, 2), (96, 2)) for _ in PARTS),
                _head(fine, (64, 2), (96, 2)),
                _head(middle, (96, 2), (96, 1)),
                _head(coarse, (128, 1), (128, 2)),
                _head(EmbedderNetwork.widths[1], (96, 2), (96, 1)),
            ]
        )

    def forward(self, faces: Tensor, maps: list[Tensor]) -> list[Tensor]:
        seen = [_centred(faces), *(_centred(faces[part]) for part in PARTS), *maps]
        return [head(one).float() for head, one in zip(self.heads, seen, strict=True)]


def realism_loss(scores: list[Tensor]) -> Tensor:
    return torch.stack([F.softplus(-one).mean() for one in scores]).mean()


def adversary_loss(scores: list[Tensor], real: int) -> Tensor:
    """The hinge loss, where the first `real` rows are photographs."""
    return torch.stack([F.relu(1 - one[:real]).mean() + F.relu(1 + one[real:]).mean() for one in scores]).mean()
