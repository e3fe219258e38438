import numpy as np
import pytest
import torch

from embinv.datasets.labels import Label
from embinv.training import recipe
from embinv.training.export import load_weights
from embinv.training.inverter import train_inverter
from embinv.training.loop import Budget, to_tensor
from embinv.training.networks import Embedder, Inverter
from embinv.training.photos import Photos
from embinv.training.recognisers import Recogniser


@pytest.fixture(scope="module")
def recogniser(system):
    load_weights(embedder := Embedder().eval().requires_grad_(False), system.file("embedder.onnx"))
    return Recogniser(embedder)


@pytest.fixture(scope="module")
def steps(system, recogniser, strangers):
    crops = strangers[:, 0]
    boxes = np.tile([0, 0, 112, 112], (len(crops), 1))
    photos = Photos(crops, np.arange(len(crops)), boxes, system.embed(crops), [Label()] * len(crops))
    load_weights(inverter := Inverter(), system.file("inverter.onnx"))
    return recipe.Recipe(inverter, recogniser, photos, budget=Budget(batch=4), teacher=None, realism_from=0.5)


def gradient(steps, done):
    steps.inverter.zero_grad()
    torch.manual_seed(0)
    steps.step(np.random.default_rng(0), done)
    return steps.inverter.pixels.weight.grad.clone()


@pytest.mark.parametrize("name", sorted(set(recipe.WEIGHTS) - {"teacher", "caricature", "oddness"}))
def test_each_loss_reaches_the_inverter_and_the_adversarys_wait_their_turn(steps, name, monkeypatch):
    monkeypatch.setattr(recipe, "WEIGHTS", dict.fromkeys(recipe.WEIGHTS, 0) | {name: 1})
    assert gradient(steps, done=0).any() == (name not in ("realism", "parts"))
    assert name not in ("realism", "parts") or gradient(steps, done=0.5).any()


def test_only_a_face_stronger_than_the_photos_counts_as_a_caricature(steps, monkeypatch):
    monkeypatch.setattr(recipe, "WEIGHTS", dict.fromkeys(recipe.WEIGHTS, 0) | {"caricature": 1})
    for strongest, pushed in ((1.0, True), (1000.0, False)):
        monkeypatch.setattr(steps, "strongest", strongest)
        assert gradient(steps, done=0).any() == pushed


def test_only_a_face_odder_than_the_photos_is_pushed_back(steps, monkeypatch):
    monkeypatch.setattr(recipe, "WEIGHTS", dict.fromkeys(recipe.WEIGHTS, 0) | {"oddness": 1})
    for oddest, pushed in ((0.01, True), (1000.0, False)):
        monkeypatch.setattr(steps, "oddest", oddest)
        assert gradient(steps, done=0).any() == pushed


def test_a_face_upside_down_is_odder_than_the_photo(steps, recogniser, faces):
    upright, turned = (
        steps.oddness(recogniser.look(one)[0][1]) for one in (to_tensor(faces), to_tensor(faces).flip(2))
    )
    assert (turned > upright).all()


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
    embeddings, boxes = recogniser.embed(faces), np.tile([0, 0, 112, 112], (len(faces), 1))
    before = (own(embeddings) - to_tensor(faces)).square().mean()
    budget, rows = Budget(steps=20, batch=4), np.arange(len(faces))
    train_inverter(
        own,
        recogniser.embedder,
        faces,
        rows,
        boxes,
        faces,
        budget=budget,
        checkpoint=tmp_path / "run.pt",
        embeddings=embeddings.cpu().numpy(),
    )
    assert (own(embeddings) - to_tensor(faces)).square().mean() < 0.9 * before


@pytest.mark.parametrize(("smeared", "nobodies"), [(0, [3, 9]), (1, [3, 8, 9])])
def test_strangers_smeared_spares_and_some_photographs_are_judged_as_nobody(steps, monkeypatch, smeared, nobodies):
    monkeypatch.setattr(steps.photos, "smeared", torch.full_like(steps.photos.smeared, smeared))
    seen, tell_apart = [], steps.tell_apart
    monkeypatch.setattr(steps, "tell_apart", lambda *given: seen.append(given[2]) or tell_apart(*given))
    gradient(steps, done=1)
    # Four photographs, their four reconstructions, a spare person and a stranger.
    assert (seen[0] == seen[0][-1]).all(1).nonzero().flatten().tolist() == nobodies


def test_the_adversary_sees_the_middle_of_a_smeared_crop_and_all_of_a_whole_one(steps, monkeypatch):
    seen, tell_apart = [], steps.tell_apart
    monkeypatch.setattr(steps, "tell_apart", lambda *given: seen.append(given) or tell_apart(*given))
    gradient(steps, done=1)
    faces, maps, claims = seen[0]
    heeded = torch.autograd.grad(tell_apart(faces.requires_grad_(), maps, claims), faces)[0].any(1)
    # The first photograph and the first reconstruction are the smeared ones.
    assert heeded[:, :40].any((1, 2)).tolist() == [row not in (0, 4) for row in range(10)]
    assert heeded[:, 66:78, 32:44].any((1, 2)).all()
