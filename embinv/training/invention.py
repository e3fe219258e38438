"""How a trained inverter fills in what an embedding leaves open."""

import torch
from torch import Tensor

from embinv.training.networks import CONDITIONS, POSES, Inverter
from embinv.training.targets import FACE

# How much the light, the sharpness, the border flag and the pose vary, in the units of `conditions.Conditions`.
_PEOPLE = torch.tensor([0.6] * (CONDITIONS - 2) + [0.3, 0.0] + [0.6] * POSES)
_STRANGERS = torch.tensor([0.85] * (CONDITIONS - 2) + [0.8, 0.0] + [2.6] * POSES)


def fit_invention(inverter: Inverter, embeddings: Tensor) -> None:
    """Let each embedding pick its own light, backdrop and pose, by a fixed random map.

    In one light and one pose, the faces look like a row of masks, and strangers like each other.
    A person's light varies only in ways that spare the skin tone.
    """
    inverter.eval().fit_rarity(embeddings)
    usual = torch.cat([inverter.conditions, inverter.pose], 1)
    some = embeddings[:: max(1, len(embeddings) // 16)][:16]

    def skin_tone(change: Tensor) -> Tensor:
        return inverter(some, usual + change * _PEOPLE)[..., FACE[0], FACE[1]].mean((0, 2, 3))

    tinting = torch.autograd.functional.jacobian(skin_tone, torch.zeros_like(_PEOPLE))
    random = torch.randn(inverter.directions, len(_PEOPLE), generator=torch.Generator().manual_seed(0))
    untinted = random - random @ torch.linalg.pinv(tinting) @ tinting
    inverter.whims.copy_(torch.cat([untinted * _PEOPLE, random * _STRANGERS], 1))
