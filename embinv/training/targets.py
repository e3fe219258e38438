"""Which photos the inverter aims at, and what it is told of each besides the embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.stats import rankdata
from sklearn.linear_model import Ridge, RidgeClassifier
from torch import Tensor, nn
from torch.nn import functional as F

_FACE = np.s_[44:100, 32:80]
_GROUP_WEIGHT = 60  # of a group's mean, against all its photos together


def chances(crops: Sequence[np.ndarray], embeddings: np.ndarray, groups: Sequence[str | None]) -> np.ndarray:
    """How often to draw each face: sharp photos more often than blurred ones, and rare groups more than their share.

    Sharpness is ranked within a group, or dark skin would count as blurred. A face with no group gets a model's guess.
    """
    names = np.array([group or "" for group in groups])
    given = names != ""
    if len(set(names[given])) > 1 and not given.all():
        names[~given] = (
            RidgeClassifier(class_weight="balanced").fit(embeddings[given], names[given]).predict(embeddings[~given])
        )
    detail = np.array([np.abs(np.diff(crop[_FACE][..., 1].astype(np.int16))).mean() for crop in crops])
    weights = np.empty(len(crops))
    for name, labelled in set(zip(names, given, strict=True)):
        rows = (names == name) & (given == labelled)
        weights[rows] = rankdata(detail[rows]) / rows.sum() ** 1.6
    return weights


def _measure(faces: Tensor) -> Tensor:
    """Each photo's colours on a 4x4 grid, and its sharpness."""
    detail = faces[:, 1, _FACE[0], _FACE[1]].diff().abs().mean((1, 2))
    return torch.cat([F.adaptive_avg_pool2d(faces, 4).flatten(1), 0.3 * (detail[:, None] + 1e-3).log()], 1)


def _fair_regression(known: np.ndarray, measured: np.ndarray, groups: Sequence[str | None]) -> Ridge:
    """Each group's mean joins as a heavy row. A plain regression draws every group towards the commonest."""
    members = [np.array([group == name for group in groups]) for name in sorted(set(groups), key=str)]
    known, measured = (np.vstack([rows, *(rows[some].mean(0) for some in members)]) for rows in (known, measured))
    weights = [1] * (len(known) - len(members)) + [_GROUP_WEIGHT * some.sum() for some in members]
    return Ridge(alpha=1).fit(known, measured, weights)


class Conditions(nn.Module):
    """The conditions of a photo: its light, backdrop and sharpness, as far as its embedding does not foretell them.

    An inverter that is not told them must guess them from the person, and gives dark skin the dim light of the set
    that has most of it. They are whitened, so zero is the usual. The last number is 1 for a crop with a smeared border.
    """

    weight: Tensor
    bias: Tensor
    whitening: Tensor

    def __init__(self, faces: Tensor, embeddings: Tensor, smeared: Tensor, groups: Sequence[str | None] = ()) -> None:
        super().__init__()
        known, measured = torch.cat([embeddings, smeared[:, None]], 1).cpu(), _measure(faces).cpu()
        ridge = _fair_regression(known.numpy(), measured.numpy(), groups)
        self.register_buffer("weight", torch.from_numpy(ridge.coef_.T).float())
        self.register_buffer("bias", torch.from_numpy(ridge.intercept_).float())
        variances, vectors = torch.linalg.eigh(torch.cov((measured - known @ self.weight - self.bias).T))
        self.register_buffer("whitening", vectors / (variances.clamp(min=0) + 0.004).sqrt() @ vectors.T)

    def forward(self, faces: Tensor, embeddings: Tensor, smeared: Tensor) -> Tensor:
        foretold = torch.cat([embeddings, smeared[:, None]], 1) @ self.weight + self.bias
        return torch.cat([(_measure(faces) - foretold) @ self.whitening, 2 * smeared[:, None]], 1)

    def error(self, faces: Tensor, embeddings: Tensor, told: Tensor) -> Tensor:
        """How far faces are from the colours and sharpness that their embeddings and conditions call for."""
        excess = self(faces, embeddings, told[:, -1] / 2) - told
        return torch.linalg.solve(self.whitening, excess[:, :-1], left=False).abs().mean()
