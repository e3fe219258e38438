"""Which photos the inverter aims at: clean, evenly lit, frontal portraits, and more of those of rare people."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn import functional as F

from embinv.datasets.labels import Label
from embinv.photo.geometry import SIZE
from embinv.vectors import unit

FACE = np.s_[44:100, 32:80]
_DARKEST = 8  # grey levels that are added before a logarithm
_AGES = (40, 55)  # where the middle and the oldest band begin
_EVENNESS = 0.75  # At 1, a rare kind of people would be drawn as often as a common one.
_RAREST = 0.015  # This share of the photos is added to each kind's count, or a handful would be learnt by heart.
# For each quality, the share of a group's photos that has too little of it.
_LACKING = {
    "frontal": 0.3,
    "evenly lit": 0.35,
    "sharp": 0.3,
    "bright": 0.2,
    "not burnt out": 0.08,
    "natural colour": 0.15,
    "bare eyes": 0.04,
    "bare forehead": 0.12,
}


def _qualities(crops: np.ndarray) -> dict[str, np.ndarray]:
    """How much of each quality the photos have. Only their order counts."""
    count = len(crops)
    small = np.array([Image.fromarray(crop).reduce(4) for crop in crops], np.float32) + _DARKEST
    face = small[:, 11:25, 8:20]
    edges = unit(np.diff(face[..., 1], axis=1).reshape(count, -1) + 1e-6)
    shading = np.log(small[:, 7:25, 7:21, 1]).reshape(count, 9, 2, 7, 2).mean((2, 4))
    cheeks = np.log(small[:, 16:20][:, :, [9, 10, 17, 18]].mean((1, 2)))
    eyes = np.log(small[:, 12:15][:, :, [8, 9, 10, 17, 18, 19]].mean((1, 2)))
    forehead = np.log(small[:, 6:9, 11:17].mean((1, 2)))
    tint = np.diff(cheeks, axis=1)
    detail = np.array([np.abs(np.diff(crop[FACE][..., 1].astype(np.int16), 2)).mean() for crop in crops])
    return {
        "frontal": edges @ edges.mean(0),  # Its edges lie on the mean face's.
        "evenly lit": -np.abs(shading - shading[:, :, ::-1]).mean((1, 2)),
        "sharp": detail / face[..., 1].std((1, 2)) ** 0.5,
        "bright": np.quantile(face[..., 1], 0.95, axis=(1, 2)),
        "not burnt out": -np.quantile(face[..., 0], 0.8, axis=(1, 2)),
        "natural colour": -np.linalg.norm(tint - np.median(tint, axis=0), axis=1),
        "bare eyes": (eyes - cheeks).sum(1),
        "bare forehead": -np.linalg.norm(forehead - cheeks, axis=1),
    }


def _filled(names: Sequence[str], looks: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The names, with a model's guess from all of the person's photos for each empty one."""
    labelled = np.array(names)
    given = labelled != ""
    if len(set(labelled[given])) < 2 or given.all():
        return labelled
    names_known, numbers = np.unique(labelled[given], return_inverse=True)
    scores = Ridge(alpha=looks.shape[1]).fit(looks[given], np.eye(len(names_known))[numbers]).predict(looks)
    votes = np.zeros((people.max() + 1, len(names_known)))
    np.add.at(votes, people, scores - scores[given].mean(0))
    return np.where(given, labelled, names_known[votes.argmax(1)][people])


def groups_and_ages(labels: Sequence[Label], looks: np.ndarray, people: np.ndarray) -> list[np.ndarray]:
    """Each photo's group and its band of ages, model-labelled where the labels have none."""
    groups = [label.group or "" for label in labels]
    ages = ["" if label.age is None else str(bisect(_AGES, label.age)) for label in labels]
    looks = (looks - looks.mean(0)) / (looks.std(0) + 1e-6)
    return [_filled(names, looks, people) for names in (groups, ages)]


def cleanness(crops: np.ndarray, groups: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """From 1 for a clean portrait down to 0, by the quality that it lacks most.

    Photos are ranked within a group, or dark skin would count as dim and blurred. Crops with a smeared border are
    ranked apart from the `whole` ones.
    """
    qualities = _qualities(crops)
    result = np.ones(len(crops))
    for group, is_whole in set(zip(groups, whole, strict=True)):
        rows = (groups == group) & (whole == is_whole)
        for name, lacking in _LACKING.items():
            rank = rankdata(qualities[name][rows], "max") / rows.sum()
            result[rows] = np.minimum(result[rows], rank / lacking)
    return result


def chances(chosen: np.ndarray, people: np.ndarray, *kinds: np.ndarray) -> np.ndarray:
    """How often to draw each of the `chosen` photos. Each person counts once, and a rare name of any kind more."""
    weights = chosen / np.bincount(people, chosen).clip(1)[people]
    for names in kinds:
        for name in set(names[chosen]):
            weights[names == name] /= (np.mean(names[chosen] == name) + _RAREST) ** _EVENNESS
    return weights / weights.sum()


def soften_backdrop(faces: Tensor) -> Tensor:
    """Put the edges out of focus, as in a portrait. An inverter that is asked for detail there paints blotches."""
    steps = torch.arange(SIZE, device=faces.device)
    radius = torch.hypot((steps[:, None] - 54) / 80, (steps[None] - 55.5) / 47)
    small = F.avg_pool2d(F.avg_pool2d(faces, 4), 3, 1, 1, count_include_pad=False)
    return faces.lerp(F.interpolate(small, SIZE, mode="bilinear"), ((radius - 0.88) / 0.24).clamp(0, 1))
