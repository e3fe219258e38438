"""Ways to tell a reconstruction from its original. Faces are (n, 3, 112, 112) in [-1, 1]."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from embinv.photo.geometry import SIZE
from embinv.training.networks import Embedder


def face_weights() -> Tensor:
    """1 on the face, falling to 0.25 on the background, of which an embedding knows little."""
    steps = torch.arange(SIZE)
    radius = torch.hypot((steps[:, None] - 62) / 54, (steps[None] - 56) / 42)
    return 0.25 + 0.75 * torch.sigmoid(10 * (1 - radius))


def dssim(a: Tensor, b: Tensor) -> Tensor:
    """Structural dissimilarity of the grey images in 8x8 windows, (n, 1, 27, 27)."""
    a, b = (a.mean(1, keepdim=True) + 1) / 2, (b.mean(1, keepdim=True) + 1) / 2
    moments = F.avg_pool2d(F.avg_pool2d(torch.cat([a, b, a * a + b * b, a * b], 1), 4), 2, 1)
    mean_a, mean_b, squares, product = moments.chunk(4, 1)
    light = (2 * mean_a * mean_b + 1e-4) / (mean_a**2 + mean_b**2 + 1e-4)
    structure = (2 * (product - mean_a * mean_b) + 9e-4) / (squares - mean_a**2 - mean_b**2 + 9e-4)
    return (1 - light * structure) / 2


def picture_losses(whole: Tensor, real: Tensor, inside: Tensor, weights: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """The reconstruction within the original's smeared border, and how far its pixels and its structure are off."""
    fake = real.lerp(whole, inside)
    # The smeared border has about the right colours, so it gets a little weight and cannot run wild.
    pixels = ((whole - real).abs() * weights * (0.1 + 0.9 * inside)).mean() / weights.mean()
    return fake, {"pixels": pixels, "dssim": (dssim(fake, real) * weights[4:-1:4, 4:-1:4]).mean() / weights.mean()}


def map_error(fake: list[Tensor], real: list[Tensor]) -> Tensor:
    errors = [(f - r).abs().float().mean() / r.abs().float().mean() for f, r in zip(fake, real, strict=True)]
    return torch.stack(errors).mean()


def nudge(faces: Tensor, shift: tuple[float, float]) -> Tensor:
    """Move faces by up to two pixels. The fraction of a pixel blurs them, which spoils patterns that no eye sees."""
    padded = F.pad(faces, (2, 3, 2, 3), mode="replicate")
    for axis, amount in zip((2, 3), shift, strict=True):
        whole, part = divmod(amount + 2, 1)
        padded = padded.narrow(axis, int(whole), SIZE).lerp(padded.narrow(axis, int(whole) + 1, SIZE), part)
    return padded.contiguous(memory_format=torch.channels_last)


class Discriminator(nn.Module):
    """Scores patches as real or made up, from their pixels and from the embedder's 14 px feature map."""

    def __init__(self) -> None:
        super().__init__()
        self.pixels = nn.Sequential()
        for inputs, outputs in ((3, 16), (16, 48), (48, 64)):
            self.pixels.extend([spectral_norm(nn.Conv2d(inputs, outputs, 4, 2, 1)), nn.LeakyReLU(0.2)])
        self.features = spectral_norm(nn.Conv2d(Embedder.widths[1], 64, 1))
        self.verdict = nn.Sequential(spectral_norm(nn.Conv2d(64, 96, 4, 2, 1)), nn.LeakyReLU(0.2), nn.Conv2d(96, 1, 3))

    def forward(self, faces: Tensor, features: Tensor) -> Tensor:
        return self.verdict(self.pixels(4 * faces) + F.leaky_relu(self.features(features), 0.2)).float()
