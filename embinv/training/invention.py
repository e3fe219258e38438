"""How an inverter fills in what an embedding leaves open."""

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from torch import Tensor
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn

from embinv.training.networks import CONDITIONS, POSES, Embedder, Inverter
from embinv.training.photos import Photos
from embinv.training.targets import FACE

_LABELLED = 3000  # faces that gender is learnt from, at most
_SHARPNESS = 0.3  # of a rebuilt face, in standard deviations above the usual
# How much the light, the sharpness, the border flag and the pose vary, as a share of how much they do in photos.
_PEOPLE = torch.tensor([0.5] * (CONDITIONS - 2) + [0.2, 0.0] + [0.3] * POSES)
_STRANGERS = torch.tensor([0.5] * (CONDITIONS - 2) + [0.2, 0.0] + [0.4] * POSES)


@torch.no_grad()
def by_gender(photos: Photos, embedder: Embedder, rows: np.ndarray) -> list[np.ndarray]:
    """The third of `rows` that looks most like men and the third most like women, or all of them if labels cannot tell.

    It reads the embedder's last map, since an embedding can hide gender from a linear model. And it only ranks the
    faces, since the labelled ones may be other photos, on which the boundary lies elsewhere.
    """

    def looks(some: np.ndarray) -> np.ndarray:
        once, places = np.unique(some, return_inverse=True)
        maps = (embedder.maps(photos.faces(part))[-1] for part in np.array_split(once, 1 + len(once) // 64))
        return (
            torch.cat([F.adaptive_avg_pool2d(one[..., 1:-1, 1:-1], 2).flatten(1) for one in maps]).cpu().numpy()[places]
        )

    labelled = np.flatnonzero([label.female is not None for label in photos.labels])
    labelled = np.random.default_rng(0).permutation(labelled)[:_LABELLED]
    female = [photos.labels[row].female for row in labelled.tolist()]
    if len(set(female)) < 2:
        return [rows]
    known = looks(labelled)
    leaning = RidgeClassifier(known.var(0).sum()).fit(known, female).decision_function(looks(rows))
    return np.array_split(rows[np.argsort(leaning)], 3)[::2]


@torch.no_grad()
def fit_kinds(inverter: Inverter, *sorts: Tensor) -> None:
    """Find the mean codes of a few large clusters of people, equally many in each sort of embeddings.

    Noise is halfway between man and woman, young and old. Without a kind, so would every stranger be.
    """
    for kinds, embeddings in zip(inverter.kinds.chunk(len(sorts)), sorts, strict=True):
        clusters = KMeans(len(kinds), random_state=0).fit(inverter.code(embeddings).cpu().numpy())
        kinds.copy_(torch.from_numpy(clusters.cluster_centers_))


def fit_whims(inverter: Inverter, embeddings: Tensor, told: Tensor) -> None:
    """Let each embedding pick its own conditions, which vary as those `told` of photos do, by a fixed random map.

    In one light and one pose, the faces look like a row of masks, and strangers like each other.
    The map spares the contrast of these embeddings' faces, which would turn harsh, and a person's skin tone too.
    """

    def contrast_and_tone(conditions: Tensor) -> Tensor:
        skin = inverter.draw(inverter.code(embeddings), conditions)[..., FACE[0], FACE[1]]
        return torch.cat([skin.std((2, 3)).mean()[None], skin.mean((0, 2, 3))])

    inverter.conditions[0, -2] = _SHARPNESS
    usual = torch.cat([inverter.eval().conditions, inverter.pose], 1)
    effects = torch.autograd.functional.jacobian(contrast_and_tone, usual)[:, 0].cpu()
    variances, vectors = torch.linalg.eigh(torch.cov(told.T.cpu()))
    root = vectors * variances.clamp(min=0).sqrt() @ vectors.T
    random = torch.randn(inverter.directions, len(root), generator=torch.Generator().manual_seed(0))

    def sparing(spared: Tensor, shares: Tensor) -> Tensor:
        spread = root * shares
        return (random - random @ torch.linalg.pinv(spared @ spread.T) @ spared @ spread.T) @ spread

    strangers = (sparing(effects[:1], _STRANGERS) + sparing(effects, _STRANGERS)) / 2  # Their tone varies by half.
    inverter.whims.copy_(torch.cat([sparing(effects, _PEOPLE), strangers], 1))


def fit_norms(inverter: Inverter, embeddings: Tensor) -> None:
    """Measure the batch norms on faces as the finished inverter invents them, with a stranger to every three people.

    Training measures them with other weights than the average, and mostly in photos' conditions, which is harsher.
    """
    noise = F.normalize(torch.randn_like(embeddings[::3]))
    inputs = torch.cat([embeddings, noise])
    update_bn(inputs[torch.randperm(len(inputs))].tensor_split(max(1, len(inputs) // 64)), inverter)
