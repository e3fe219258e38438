"""New versions of faces, made on the training device. Faces are (n, 3, 112, 112) in [-1, 1]."""

import torch
from torch import Tensor
from torch.nn import functional as F

from embinv.photo.geometry import SIZE


def _each(faces: Tensor) -> Tensor:
    """A number from 0 to 1 for each face."""
    return torch.rand(len(faces), 1, 1, 1, device=faces.device)


def _field(faces: Tensor, channels: int, knots: int) -> Tensor:
    """Smooth noise over each face."""
    noise = torch.randn(len(faces), channels, knots, knots, device=faces.device)
    steps = torch.linspace(0, knots - 1, SIZE, device=faces.device)
    spread = F.normalize((-2 * (steps[:, None] - torch.arange(knots, device=faces.device)) ** 2).exp(), p=1)
    return spread @ noise @ spread.T


def mirror(faces: Tensor) -> Tensor:
    return torch.where(_each(faces) < 0.5, faces.flip(3), faces)


def blend(faces: Tensor, others: Tensor) -> Tensor:
    """Anything from an even mix of two faces to a patchwork of them: a new identity, which a teacher can label.

    Of a few of the others, each face takes the one that looks most alike, since unlike poses give double images.
    """
    ours, theirs = (F.avg_pool2d(one[..., 32:104, 20:92], 6).mean(1).flatten(1) for one in (faces, others))
    ours, theirs = (F.normalize(one - one.mean(1, keepdim=True)) for one in (ours, theirs))
    likeness = ours @ theirs.T
    partners = (likeness + 2 * (torch.rand_like(likeness) < 12 / len(others))).argmax(1)
    return faces.lerp(others[partners], torch.sigmoid(8 * _each(faces) ** 2 * _field(faces, 1, 5)))


def warp(faces: Tensor, pixels: float) -> Tensor:
    """Move, turn and reshape each face, by up to about this many pixels."""
    steps = (torch.arange(SIZE, device=faces.device) + 0.5) * 2 / SIZE - 1
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"))
    moves = (_field(faces, 2, 2) + _field(faces, 2, 7)) * _each(faces) * pixels * 2 / SIZE
    return F.grid_sample(faces, (grid + moves).permute(0, 2, 3, 1), padding_mode="border", align_corners=False)


def rephotograph(faces: Tensor) -> Tensor:
    """Other light, colour, focus and grain, as from another camera."""
    soft = F.avg_pool2d(faces, 3, 1, 1, count_include_pad=False)
    faces = faces.lerp(soft, 1.8 * _each(faces) - 0.9)
    saturation = (0.65 + 0.6 * _each(faces)) * (_each(faces) > 0.03)
    faces = faces.mean(1, keepdim=True).lerp(faces, saturation)
    noise = torch.randn(len(faces), 5, 1, 1, device=faces.device)
    light = 1 + 0.1 * noise[:, :1] + 0.03 * noise[:, 1:4] + 0.08 * _field(faces, 1, 3)
    grain = 0.04 * _each(faces) ** 2 * torch.randn_like(faces[:, :1])
    return ((faces + 1) * light - 1 + 0.06 * noise[:, 4:] + grain).clamp(-1, 1)
