"""Which photos the inverter aims at, and how they are prepared."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np
import torch
from scipy.stats import rankdata
from sklearn.linear_model import RidgeClassifier
from torch import Tensor
from torch.nn import functional as F

from embinv.datasets.labels import Label
from embinv.photo.geometry import SIZE
from embinv.vectors import unit

FACE = np.s_[44:100, 32:80]
_AGES = (40, 60)  # where the middle and the oldest band begin
_EVENNESS = 0.6  # At 1, a rare kind of people would be drawn as often as a common one.
_ODD = 0.25  # This share of the faces, the least like the mean one, is drawn less often.


def _plainness(crops: Sequence[np.ndarray]) -> np.ndarray:
    """How well each face's edges lie on the mean face's. It is low for profiles and for hidden or misplaced faces."""
    small = np.array([crop[FACE][..., 1].reshape(14, 4, 12, 4).mean((1, 3)) for crop in crops])
    edges = unit(np.diff(small, axis=1).reshape(len(crops), -1) + 1e-6)
    return (edges * edges.mean(0)).sum(1)


def _guessed(names: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """The names, with a model's guess for each empty one."""
    given = names != ""
    if len(set(names[given])) < 2 or given.all():
        return names
    model = RidgeClassifier(class_weight="balanced").fit(embeddings[given], names[given])
    return np.where(given, names, model.predict(embeddings))


def _members(names: Sequence[str], embeddings: np.ndarray) -> list[np.ndarray]:
    """A mask for each name. Guesses stand apart from labels, since they come from other photos."""
    given = np.array(names) != ""
    filled = _guessed(np.array(names), embeddings)
    return [(filled == name) & (given == labelled) for name, labelled in set(zip(filled, given, strict=True))]


def chances(crops: Sequence[np.ndarray], embeddings: np.ndarray, labels: Sequence[Label]) -> np.ndarray:
    """How often to draw each face: sharp, plain photos more, and rare groups and ages more than their share.

    Photos are ranked within a group, or dark skin would count as blurred. Gender is not evened out: a guess from
    FairFace takes most of CelebA for men, so its women, who are the majority, would be drawn still more often.
    """
    detail = np.array([np.abs(np.diff(crop[FACE][..., 1].astype(np.int16))).mean() for crop in crops])
    plainness, weights = _plainness(crops), np.empty(len(crops))
    for rows in _members([label.group or "" for label in labels], embeddings):
        sharp, plain = (rankdata(measure[rows]) / rows.sum() for measure in (detail, plainness))
        weights[rows] = sharp * np.minimum(1, plain / _ODD) ** 2 / rows.sum() ** _EVENNESS
    ages = ["" if label.age is None else str(bisect(_AGES, label.age)) for label in labels]
    for rows in _members(ages, embeddings):
        weights[rows] /= rows.sum() ** _EVENNESS
    return weights


def soften_backdrop(faces: Tensor) -> Tensor:
    """Put the edges out of focus, as in a portrait. An inverter that is asked for detail there paints blotches."""
    steps = torch.arange(SIZE, device=faces.device)
    radius = torch.hypot((steps[:, None] - 54) / 80, (steps[None] - 55.5) / 47)
    small = F.avg_pool2d(F.avg_pool2d(faces, 4), 3, 1, 1, count_include_pad=False)
    return faces.lerp(F.interpolate(small, SIZE, mode="bilinear"), ((radius - 0.88) / 0.24).clamp(0, 1))
