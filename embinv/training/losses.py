"""Ways to tell a reconstruction from its original. Faces are (n, 3, 112, 112) in [-1, 1]."""

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional as F

from embinv.photo.geometry import SIZE

# Red, green and blue to brightness and two colour differences, as JPEG has them.
YCBCR = torch.tensor([[0.299, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])
_WAVES = torch.from_numpy(dct(np.eye(8), norm="ortho", axis=0)[:6]).float()  # The inverter cannot draw the finest two.
_FAINTEST = 0.01  # A wave under about one grey level counts as none.
_EYES = (np.s_[..., 46:58, 28:48], np.s_[..., 46:58, 64:84])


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


def weighted_error(fake: Tensor, real: Tensor, weights: Tensor) -> Tensor:
    """The mean absolute difference of two maps, with each place weighted."""
    return ((fake - real).abs().float() * weights).mean() / weights.mean()


def lopsidedness(faces: Tensor, weights: Tensor) -> Tensor:
    """How far small versions are from their mirror images. Streaks, blotches and harsh light lie on one side."""
    mirrored = faces.flip(3).roll(1, 3)  # Alignment puts the nose half a pixel to the right of the middle.
    return weighted_error(F.avg_pool2d(faces, 4), F.avg_pool2d(mirrored, 4), weights)


def eye_error(fake: Tensor, real: Tensor) -> Tensor:
    """Alignment puts the eyes in one place, so there single pixels can be compared. It acts against blank eyes."""
    return torch.stack([(fake[eye] - real[eye]).abs().mean() for eye in _EYES]).mean()


def _spectrum(faces: Tensor) -> Tensor:
    """How strong each wave of brightness and of colour is in a typical 8x8 patch, as a logarithm, (n, 3, 35)."""
    patches = torch.einsum("kc,nchw->nkhw", YCBCR.to(faces), faces).unflatten(3, (-1, 8)).unflatten(2, (-1, 8))
    waves = torch.einsum("ui,nkaibj,vj->nkabuv", _WAVES.to(faces), patches, _WAVES.to(faces))
    return (waves.square() + _FAINTEST**2).log().mean((2, 3)).flatten(2)[..., 1:]


def texture_error(fake: Tensor, real: Tensor) -> Tensor:
    """Compares how much detail of each size there is, wherever it is. The logarithm makes faint blotches count."""
    return (_spectrum(fake) - _spectrum(real)).square().mean()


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
