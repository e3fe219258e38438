"""How a trained inverter fills in what an embedding leaves open."""

import torch
from sklearn.cluster import KMeans
from torch import Tensor

from embinv.training.networks import CONDITIONS, POSES, Inverter
from embinv.training.targets import FACE

# How much the light, the sharpness, the border flag and the pose vary, in the units of `conditions.Conditions`.
_PEOPLE = torch.tensor([0.6] * (CONDITIONS - 2) + [0.2, 0.0] + [0.5] * POSES)
_STRANGERS = torch.tensor([0.7] * (CONDITIONS - 2) + [0.2, 0.0] + [1.5] * POSES)


@torch.no_grad()
def fit_kinds(inverter: Inverter, embeddings: Tensor) -> None:
    """Find the mean codes of a few large clusters of people.

    Noise is halfway between man and woman, young and old. Without a kind, so would every stranger be.
    """
    clusters = KMeans(len(inverter.kinds), random_state=0).fit(inverter.code(embeddings).numpy())
    inverter.kinds.copy_(torch.from_numpy(clusters.cluster_centers_))


def fit_invention(inverter: Inverter, embeddings: Tensor) -> None:
    """Let each embedding pick its own light, backdrop and pose, by a fixed random map.

    In one light and one pose, the faces look like a row of masks, and strangers like each other.
    The map spares the face's contrast, which would turn harsh, and a person's skin tone too.
    """
    inverter.eval().fit_rarity(embeddings)
    usual = torch.cat([inverter.conditions, inverter.pose], 1)
    some = embeddings[:: max(1, len(embeddings) // 16)][:16]

    def contrast_and_tone(conditions: Tensor) -> Tensor:
        skin = inverter(some, conditions)[..., FACE[0], FACE[1]]
        return torch.cat([skin.std((2, 3)).mean()[None], skin.mean((0, 2, 3))])

    effects = torch.autograd.functional.jacobian(contrast_and_tone, usual)[:, 0]
    random = torch.randn(inverter.directions, len(_PEOPLE), generator=torch.Generator().manual_seed(0))

    def sparing(spared: Tensor) -> Tensor:
        return random - random @ torch.linalg.pinv(spared) @ spared

    strangers = (sparing(effects[:1] * _STRANGERS) + sparing(effects * _STRANGERS)) / 2  # Their tone varies by half.
    inverter.whims.copy_(torch.cat([sparing(effects * _PEOPLE) * _PEOPLE, strangers * _STRANGERS], 1))
