import numpy as np
import pytest
import torch

import embinv
from embinv.training.export import load_weights
from embinv.training.invention import fit_invention
from embinv.training.networks import Inverter
from embinv.training.recipe import strangers
from embinv.training.targets import FACE


@pytest.fixture
def inverter(system):
    load_weights(network := Inverter().eval(), system.file("inverter.onnx"))
    return network


def usual(inverter, embeddings):
    return inverter(embeddings, torch.cat([inverter.conditions, inverter.pose], 1))


def test_invented_light_changes_the_backdrop_and_spares_the_skin_tone(inverter, embeddings):
    torch.manual_seed(0)
    people = strangers(torch.from_numpy(embeddings), 200)
    fit_invention(inverter, people)
    change = inverter(people[:24]) - usual(inverter, people[:24])
    skin, backdrop = change[..., FACE[0], FACE[1]].mean((2, 3)), change[..., :12].mean((2, 3))
    assert backdrop.abs().mean() > 0.05 and skin.abs().mean() < backdrop.abs().mean() / 3


def test_a_picture_depends_on_its_own_embedding_alone(system, embeddings):
    mixed = np.concatenate([embeddings, embinv.PEMIU(32).protect(embeddings, seed=1)])
    alone = np.concatenate([system.invert(one[None]) for one in mixed])
    assert np.abs(system.invert(mixed).astype(int) - alone).max() <= 1


def test_a_persons_code_is_left_alone_and_a_shuffled_one_is_brought_into_their_range(inverter, embeddings):
    people, shuffled = map(torch.from_numpy, (embeddings, embinv.PEMIU(32).protect(embeddings, seed=1)))
    kept = torch.cosine_similarity(inverter._invent(people)[0], inverter._code(people))
    before, after = (
        code.square() @ inverter.rarity for code in (inverter._code(shuffled), inverter._invent(shuffled)[0])
    )
    assert kept.min() > 0.99 and before.min() > 1.3 and after.max() < 1
