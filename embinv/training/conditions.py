"""What the inverter is told of a photo in training, besides its embedding. Afterwards it draws the usual."""

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.training.networks import LIGHTS
from embinv.training.targets import FACE

_GROUP_WEIGHT = 60  # of a group's mean, against all its photos together
_POSE_GAIN = 3  # It makes the pose heard beside the embedding.
# The face, the eyes and the mouth: where each is, how much it is shrunk, and how many of its components are told.
_VIEWS = ((np.s_[16:112, 16:96], 4, 12), (np.s_[46:58, 28:84], 1, 8), (np.s_[80:106, 34:78], 2, 12))


def _light(faces: Tensor) -> Tensor:
    """Each photo's colours on a 4x4 grid, and its sharpness."""
    detail = faces[:, 1, FACE[0], FACE[1]].diff().abs().mean((1, 2))
    return torch.cat([F.adaptive_avg_pool2d(faces, 4).flatten(1), 0.3 * (detail[:, None] + 1e-3).log()], 1)


def _shapes(faces: Tensor) -> list[Tensor]:
    """The edges in each view at one contrast, so that they say where things are and little about the light."""
    shapes = []
    for (rows, columns), shrink, _ in _VIEWS:
        green = F.avg_pool2d(faces[:, 1:2, rows, columns], shrink)
        edges = green - F.avg_pool2d(green, 7, 1, 3, count_include_pad=False)
        shapes.append(F.normalize(edges.flatten(1), eps=0.1))
    return shapes


def _components(rows: Tensor, count: int) -> Tensor:
    """Principal components with settled signs, so that they mean the same to a run that goes on from another."""
    vectors = torch.linalg.eigh(torch.cov(rows.T))[1].flip(1)[:, :count]
    return vectors * (torch.linspace(0, 1, len(vectors)).square() @ vectors**3).sign()


def _fair_regression(known: np.ndarray, measured: np.ndarray, groups: np.ndarray) -> Ridge:
    """Each group's mean joins as a heavy row. A plain regression draws every group towards the commonest."""
    members = [groups == name for name in np.unique(groups)]
    known, measured = (np.vstack([rows, *(rows[some].mean(0) for some in members)]) for rows in (known, measured))
    weights = [1] * (len(known) - len(members)) + [_GROUP_WEIGHT * some.sum() for some in members]
    return Ridge(alpha=1).fit(known, measured, weights)


class _Surprise(nn.Module):
    """How far measurements are from what is known foretells. It is whitened, and zero is the usual."""

    weight: Tensor
    bias: Tensor
    whitening: Tensor

    def __init__(self, known: Tensor, measured: Tensor, groups: np.ndarray, *, floor: float) -> None:
        super().__init__()
        ridge = _fair_regression(known.numpy(), measured.numpy(), groups)
        self.register_buffer("weight", torch.from_numpy(ridge.coef_.T).float())
        self.register_buffer("bias", torch.from_numpy(ridge.intercept_).float())
        variances, vectors = torch.linalg.eigh(torch.cov((measured - known @ self.weight - self.bias).T))
        self.register_buffer("whitening", vectors / (variances.clamp(min=0) + floor).sqrt() @ vectors.T)

    def forward(self, known: Tensor, measured: Tensor) -> Tensor:
        return (measured - known @ self.weight - self.bias) @ self.whitening


class Conditions(nn.Module):
    """A photo's light and sharpness, and its pose, where its embedding leaves them open.

    An inverter that is not told the light must guess it from the person, and gives dark skin the dim light of the set
    that has most of it. One that is not told the pose, gaze and expression draws all of them on top of each other.
    """

    components: Tensor

    def __init__(self, faces: Tensor, embeddings: Tensor, groups: np.ndarray) -> None:
        super().__init__()
        known = embeddings.cpu()
        shapes = [one.cpu() for one in _shapes(faces)]
        components = [_components(one, count) for one, (*_, count) in zip(shapes, _VIEWS, strict=True)]
        self.register_buffer("components", torch.block_diag(*components))
        self.light = _Surprise(known, _light(faces).cpu(), groups, floor=0.004)
        self.pose = _Surprise(known, torch.cat(shapes, 1) @ self.components, groups, floor=0.002)

    def forward(self, faces: Tensor, embeddings: Tensor) -> Tensor:
        pose = self.pose(embeddings, torch.cat(_shapes(faces), 1) @ self.components)
        return torch.cat([self.light(embeddings, _light(faces)), _POSE_GAIN * pose], 1)

    def evenly_lit(self, faces: Tensor, embeddings: Tensor) -> Tensor:
        """The light that would be told if it were the same on both sides."""
        return self.light(embeddings, (_light(faces) + _light(faces.flip(3))) / 2)

    def error(self, faces: Tensor, embeddings: Tensor, told: Tensor) -> Tensor:
        """How far faces are from the colours and sharpness that their embeddings and conditions call for."""
        excess = self.light(embeddings, _light(faces)) - told[:, :LIGHTS]
        return torch.linalg.solve(self.light.whitening, excess, left=False).abs().mean()
