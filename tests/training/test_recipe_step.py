import numpy as np
import pytest
import torch

from embinv.datasets.faces import Face
from embinv.training import recipe
from embinv.training.export import load_weights
from embinv.training.inverter import train_inverter
from embinv.training.loop import Budget, to_tensor
from embinv.training.networks import EmbedderNetwork, Inverter
from embinv.training.photos import Photos
from embinv.training.recognisers import Recogniser


@pytest.fixture(scope="module")
def recogniser(system):
    load_weights(embedder := EmbedderNetwork().eval().requires_grad_(False), system.file("embedder.onnx"))
    return Recogniser(embedder)


def photos_of(crops, embeddings, people):
    return Photos([Face(str(row), bytes, str(one)) for row, one in enumerate(people)], crops, embeddings, embeddings)


@pytest.fixture(scope="module")
def steps(system, recogniser, strangers):
    crops = strangers[:60].reshape(-1, 112, 112, 3)
    photos = photos_of(crops, system.embed(crops), np.arange(120) // 2)
    load_weights(inverter := Inverter(), system.file("inverter.onnx"))
    made_up = system.learnt_prior.draw(8)
    return recipe.Recipe(inverter, recogniser, photos, made_up, budget=Budget(batch=4), teacher=None, realism_from=0.5)


def gradient(steps, done):
    steps.inverter.zero_grad()
    torch.manual_seed(0)
    steps.step(np.random.default_rng(0), done)
    return steps.inverter.pixels.weight.grad.clone()


@pytest.mark.parametrize("name", sorted(set(recipe.WEIGHTS) - {"teacher", "caricature"}))
def test_each_loss_reaches_the_inverter_and_the_adversarys_wait_their_turn(steps, name, monkeypatch):
    monkeypatch.setattr(recipe, "WEIGHTS", dict.fromkeys(recipe.WEIGHTS, 0) | {name: 1})
    assert gradient(steps, done=0).any() == (name != "realism")
    assert name != "realism" or gradient(steps, done=0.5).any()


def test_only_a_face_stronger_than_the_photos_counts_as_a_caricature(steps, monkeypatch):
    monkeypatch.setattr(recipe, "WEIGHTS", dict.fromkeys(recipe.WEIGHTS, 0) | {"caricature": 1})
    for strongest, pushed in ((1.0, True), (1000.0, False)):
        monkeypatch.setattr(steps, "strongest", strongest)
        assert gradient(steps, done=0).any() == pushed


def test_the_batch_norms_keep_their_statistics(steps):
    before = {name: one.clone() for name, one in steps.inverter.train().named_buffers()}
    gradient(steps, done=1)
    assert all(torch.equal(one, before[name]) for name, one in steps.inverter.named_buffers())


def test_a_portrait_may_be_asked_for_by_another_photo_of_its_person(steps, monkeypatch):
    monkeypatch.setattr(steps.photos, "another", lambda row, random: row + 1)
    rows, known = np.array([0, 2, 4, 6]), steps.photos.embeddings
    asked = steps._portraits(rows, steps.photos.faces(rows), known[rows], np.random.default_rng(0))
    assert torch.equal(asked.embeddings, known[[1, 2, 4, 6]])
    assert (asked.aims[0] @ known[0]).item() == pytest.approx((asked.aims[0] @ known[1]).item(), abs=1e-5)


def test_a_blurred_face_is_weaker_than_the_photo(recogniser, faces):
    sharp = to_tensor(faces)
    blurred = torch.nn.functional.avg_pool2d(sharp, 11, 1, 5)
    assert (recogniser.strength(recogniser.look(blurred)[0]) < recogniser.strength(recogniser.look(sharp)[0])).all()


def test_a_network_of_the_users_own_can_be_trained(recogniser, faces, tmp_path):
    torch.manual_seed(0)
    layers = torch.nn.Linear(512, 3 * 14 * 14), torch.nn.Unflatten(1, (3, 14, 14)), torch.nn.Conv2d(3, 32, 1)
    own = torch.nn.Sequential(
        *layers, torch.nn.Conv2d(32, 32, 1), torch.nn.Conv2d(32, 3, 1), torch.nn.Upsample(scale_factor=8)
    )
    embeddings = recogniser.embed(faces)
    before = (own(embeddings) - to_tensor(faces)).square().mean()
    photos, budget = photos_of(faces, embeddings.cpu().numpy(), range(len(faces))), Budget(steps=20, batch=4)
    train_inverter(own, recogniser, photos, np.zeros((0, 512)), faces, budget=budget, checkpoint=tmp_path / "run.pt")
    assert (own(embeddings) - to_tensor(faces)).square().mean() < 0.9 * before
