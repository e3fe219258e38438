"""The network that tells rebuilt faces from photographs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from embinv.training.networks import Embedder
from embinv.training.resnet import ResNetMaps

PARTS = (np.s_[..., 40:80, 24:88], np.s_[..., 80:104, 32:80])  # the eyes with the nose and cheeks, and the mouth


def _centred(pixels: Tensor) -> Tensor:
    return 6 * (pixels - pixels.mean((2, 3), keepdim=True))


class _Head(nn.Module):
    """Scores each patch of one map, for how real it looks and for how well it suits the embedding."""

    def __init__(self, length: int, inputs: int, *layers: tuple[int, int]) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for width, stride in layers:
            self.body.extend([spectral_norm(nn.Conv2d(inputs, width, 2 + stride, stride, 1)), nn.LeakyReLU(0.2)])
            inputs = width
        self.verdict = nn.Linear(length, inputs)
        nn.init.zeros_(self.verdict.weight)
        nn.init.normal_(self.verdict.bias, std=0.1)
        self.offset = nn.Parameter(torch.zeros(()))

    def forward(self, maps: Tensor, embeddings: Tensor) -> Tensor:
        return (self.body(maps).float() * self.verdict(embeddings)[:, :, None, None]).sum(1) + self.offset


class Adversary(nn.Module):
    """A projected discriminator (Sauer et al., 2021): small heads on a frozen network's maps, and one on the pixels.

    One head sees the embedder's 14 px map, where features drawn only for a recogniser show.
    Two more see only the middle of the face, which is too small a share of the picture for the others.
    It is told the embedding, so that it asks for a likely photo of that person rather than of the commonest people.
    """

    def __init__(self, length: int) -> None:
        super().__init__()
        fine, middle, coarse = ResNetMaps.widths
        self.heads = nn.ModuleList(
            [
                _Head(length, 3, (32, 2), (48, 2), (64, 2)),
                _Head(length, fine, (64, 2), (96, 2)),
                _Head(length, middle, (96, 2), (96, 1)),
                _Head(length, coarse, (128, 1), (128, 2)),
                _Head(length, Embedder.widths[1], (96, 2), (96, 1)),
            ]
        )
        self.critics = nn.ModuleList(_Head(length, 3, (32, 2), (64, 1), (64, 2), (96, 2)) for _ in PARTS)

    def forward(self, faces: Tensor, maps: list[Tensor], embeddings: Tensor) -> list[Tensor]:
        return [head(seen, embeddings) for head, seen in zip(self.heads, [_centred(faces), *maps], strict=True)]

    def parts(self, faces: Tensor, embeddings: Tensor) -> list[Tensor]:
        """Scores that no border reaches, so that crops with a smeared one can serve as photographs too."""
        return [head(_centred(faces[part]), embeddings) for head, part in zip(self.critics, PARTS, strict=True)]


def realism_loss(scores: list[Tensor]) -> Tensor:
    return torch.stack([F.softplus(-one).mean() for one in scores]).mean()


def adversary_loss(scores: list[Tensor], real: int) -> Tensor:
    """The hinge loss, where the first `real` rows are photographs."""
    return torch.stack([F.relu(1 - one[:real]).mean() + F.relu(1 + one[real:]).mean() for one in scores]).mean()
