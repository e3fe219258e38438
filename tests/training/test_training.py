import json
import shutil
import sys
import zlib

import numpy as np
import pytest
import torch

import embinv
from embinv.datasets.faces import catalogue, load_crops
from embinv.errors import SettingError
from embinv.system.runtime import OnnxEmbedder, OnnxInverter
from embinv.training import export, jobs, loop
from embinv.training.distillation import LabelledViews
from embinv.training.embedder import margin_loss
from embinv.training.iresnet import ARCFACE, ELASTICFACE, IResNet100, kind_of, load_checkpoint
from embinv.training.loop import to_crops
from embinv.training.losses import dssim
from embinv.training.muon import Muon
from embinv.training.networks import EmbedderNetwork, Inverter
from embinv.training.paper import PaperInverter
from embinv.training.winograd import convolve
from embinv.vectors import unit


def test_onnx_equals_torch_both_ways(system, faces, embeddings, tmp_path):
    embedder, inverter = EmbedderNetwork().eval(), Inverter().eval()
    export.load_weights(embedder, system.file("embedder.onnx"))
    export.load_weights(inverter, system.file("inverter.onnx"))
    with torch.no_grad():
        ours = torch.nn.functional.normalize(embedder(loop.to_tensor(faces).cpu())).numpy()
        rebuilt = to_crops(inverter(torch.from_numpy(embeddings))).astype(int)
    export.export_embedder(embedder, tmp_path / "embedder.onnx")
    export.export_inverter(inverter, tmp_path / "inverter.onnx", length=512)
    for found in (embeddings, OnnxEmbedder(tmp_path / "embedder.onnx")(faces)):
        assert found == pytest.approx(ours, abs=1e-4)
    for found in (system.invert(embeddings), OnnxInverter(tmp_path / "inverter.onnx")(embeddings)):
        assert np.abs(found - rebuilt).max() <= 1
    assert b"site-packages" not in (tmp_path / "embedder.onnx").read_bytes()


def test_rounded_weights_take_less_room_and_give_the_same_embeddings(faces, tmp_path):
    old = embinv.load("arcface-mini")
    export.load_weights(embedder := EmbedderNetwork().eval(), old.file("embedder.onnx"))
    export.export_embedder(embedder, rounded := tmp_path / "embedder.onnx")
    assert (OnnxEmbedder(rounded)(faces) * old.embed(faces)).sum(1).min() > 0.999
    assert len(zlib.compress(rounded.read_bytes())) < 0.8 * len(zlib.compress(old.file("embedder.onnx").read_bytes()))


@pytest.mark.skipif(sys.platform != "linux", reason="Winograd's method is used on Linux only")
@pytest.mark.parametrize("shape", [(1, 16, 7, 7), (3, 5, 14, 21), (2, 40, 28, 7)])
def test_winograd_gives_the_values_and_gradients_of_a_plain_convolution(shape):
    torch.manual_seed(0)
    maps, kernel = torch.randn(shape, requires_grad=True), torch.randn(11, shape[1], 3, 3, requires_grad=True)
    threads = torch.get_num_threads()
    outputs = convolve(maps, kernel), torch.nn.functional.conv2d(maps, kernel, padding=1)
    slope = torch.randn_like(outputs[1])
    ours, theirs = ([output, *torch.autograd.grad(output, (maps, kernel), slope)] for output in outputs)
    for found, wanted in zip(ours, theirs, strict=True):
        assert (found - wanted).norm() < 2e-4 * wanted.norm()
    assert torch.get_num_threads() == threads


def test_another_seed_blends_other_faces(system, faces, tmp_path):
    teacher, rows = system.file("embedder.onnx"), np.arange(3 * len(faces))
    first, second = (LabelledViews(faces, teacher, views=3, folder=tmp_path / str(seed), seed=seed) for seed in (0, 1))
    same = (first.faces(rows) == second.faces(rows)).all((1, 2, 3)).reshape(3, -1)
    assert same[:2].all()
    assert same[2].mean() < 0.5
    plain, mirrored, blends = np.split(system.embed(second.faces(rows)), 3)
    wanted = np.vstack([unit(plain + mirrored), unit(plain + mirrored), blends])
    assert (wanted * second.embeddings).sum(1).min() > 0.99


@pytest.mark.parametrize("shape", [(32, 288), (160, 48)])
def test_muon_steps_as_the_one_in_torch_does(shape):
    torch.manual_seed(0)
    ours, theirs = torch.ones(shape), torch.ones(shape)
    optimisers = Muon([ours], lr=0.1, weight_decay=0.03), torch.optim.Muon([theirs], lr=0.1, weight_decay=0.03)
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient, gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()


@pytest.mark.slow
def test_a_few_real_steps_make_a_system_that_has_learnt(people, cli, faces, tmp_path):
    folder, data = tmp_path / "own", ("--faces", people / "lfw", "--batch", 16)
    cli("train", "embedder", folder, *data, "--steps", 70, "--margin", "elasticface")
    cli("train", "inverter", folder, *data, "--steps", 24)
    cli("train", "probe", folder, "--faces", people / "lfw", "--labels", people / "labels.csv")
    own = embinv.load(folder)
    [run] = own.manifest.provenance["embedder"]
    assert run["steps"] == 70 and run["faces"] == 216
    assert run["held_out_cosine"] > 0.04  # The targets are centred, so an untrained student scores 0.
    rebuilt, grey = (np.abs(faces - guess).mean() for guess in (own.invert(own.embed(faces)) * 1.0, 127.5))
    assert rebuilt < grey - 1
    assert own.threshold(0.02) >= own.threshold(0.1) and own.gender_probe


@pytest.mark.slow
def test_freezing_keeps_the_first_stage_and_trains_the_rest(system, people, cli, tmp_path):
    run = ("--faces", people / "lfw", "--batch", 8, "--steps", 2, "--views", 1)
    cli("train", "embedder", tmp_path / "own", *run, "--start", system.folder, "--freeze")
    before, after = (export.read_weights(folder / "embedder.onnx") for folder in (system.folder, tmp_path / "own"))
    kept = {name: torch.equal(before[name], after[name]) for name in before if name.startswith("stages.")}
    assert {name.split(".")[1] for name, same in kept.items() if not same} == {"1", "2"}


def test_fairness_multiplies_the_cost_of_like_strangers(system, people, tmp_path, monkeypatch):
    costs = []

    def first_step(step, *_, **__):
        costs.append(step(np.random.default_rng(0), 0)["crowding"].item())
        raise SettingError("One step is enough.")

    monkeypatch.setattr("embinv.training.embedder.run", first_step)
    monkeypatch.setattr("embinv.training.fairness.Crowd.forward", lambda *_: torch.tensor(1.0))
    faces = catalogue([people / "lfw"])
    recipe = {"teacher": system.file("embedder.onnx"), "margin": "arcface", "views": 1, "start": system}
    for fairness in (1, 3):
        with pytest.raises(SettingError, match="One step"):
            jobs.make_embedder(tmp_path / "own", faces, fairness=fairness, budget=loop.Budget(batch=8), **recipe)
    assert costs[1] == pytest.approx(3 * costs[0]) and costs[0] > 0


def test_an_anchor_leaves_the_labels_of_a_teacher_that_differs_only_by_a_rotation(system, faces, tmp_path):
    labelled = LabelledViews(faces, system.file("embedder.onnx"), views=1, folder=tmp_path)
    labelled.embeddings = rotated = np.roll(labelled.embeddings, 7, axis=1)
    labelled.anchor(system.file("embedder.onnx"), 1)
    assert labelled.embeddings == pytest.approx(rotated, abs=2e-3)


@pytest.mark.slow
def test_an_anchor_keeps_more_of_the_starting_scores(system, people, cli, tmp_path):
    teacher = tmp_path / "teacher.onnx"
    torch.manual_seed(0)
    export.export_embedder(EmbedderNetwork().eval(), teacher)
    run = ("--faces", people / "lfw", "--batch", 8, "--steps", 1, "--views", 1, "--rate", 0.01, "--teacher", teacher)
    cli("train", "embedder", tmp_path / "own", *run, "--start", system.folder, "--anchor", 10)
    _, crops = load_crops(catalogue([people / "lfw"]))
    before, after = (one.embed(crops[::4]) for one in (system, embinv.load(tmp_path / "own")))
    assert np.abs(after @ after.T - before @ before.T).mean() < 0.1


@pytest.mark.parametrize("option", [{"freeze": True}, {"anchor": 1}])
def test_a_new_embedder_has_nothing_to_keep(system, tmp_path, option):
    recipe = {"teacher": system.file("embedder.onnx"), "margin": "arcface", "views": 1, "budget": loop.Budget()}
    with pytest.raises(SettingError, match="--start"):
        jobs.make_embedder(tmp_path / "own", [], **option, **recipe)


@pytest.mark.slow
def test_an_added_system_is_fine_tuned_with_no_gradient_through_it(system, people, cli, embeddings, tmp_path):
    data, scaling = ("--faces", people / "lfw"), ("--mean", 127.5, "--std", 127.5, "--channels", "rgb")
    unlisted = shutil.copytree(system.folder, tmp_path / "elsewhere" / "lender")
    cli("add", system.file("embedder.onnx"), *data, *scaling, "--inverter", unlisted)
    before = embinv.load("embedder").invert(embeddings)
    cli("train", "inverter", "embedder", *data, "--steps", 2, "--batch", 8, "--rate", 0.01)
    tuned = embinv.load("embedder")
    assert tuned.adapter is None
    rebuilt = tuned.invert(embeddings)
    assert (rebuilt != before).any() and (system.embed(rebuilt) * embeddings).sum(1).min() > 0.7


@pytest.mark.slow
def test_an_inverter_taken_over_on_few_faces_rebuilds_other_people_too(system, people, faces, cli, tmp_path):
    folder = shutil.copytree(embinv.load("elasticface-mini").folder, tmp_path / "own")
    run = ("--faces", people / "lfw", "--batch", 8, "--steps", 1, "--rate", 0.01)
    cli("train", "inverter", folder, *run, "--start", system.folder)
    own = embinv.load(folder)
    embeddings = own.embed(faces)
    assert (own.embed(own.invert(embeddings)) * embeddings).sum(1).min() > 0.6


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_REPORT_SECONDS", 0)

    def train(checkpoint, stop_at=None):
        torch.manual_seed(0)
        module = loop.on_device(torch.nn.Conv2d(32, 32, 3))

        def step(_random, done):
            if done == stop_at:
                raise KeyboardInterrupt
            loss = module(torch.randn(2, 32, 5, 5, device=loop.DEVICE)).square().mean()
            loss.backward()
            return {"loss": loss}

        optimiser = loop.Optimiser(module, muon=0.01, adam=0.01)
        loop.run(step, optimiser, loop.Budget(steps=4), checkpoint=checkpoint, validate=dict)
        return module.weight

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped.pt", stop_at=0.5)
    assert torch.equal(train(tmp_path / "stopped.pt", stop_at=0), train(tmp_path / "whole.pt"))


def test_the_arcface_margin_by_hand():
    embeddings = torch.tensor([[np.cos(0.6), np.sin(0.6)]] * 2).float()
    expected = np.logaddexp(0, 64 * (np.sin(0.6) - np.cos(1.1))) / 2  # The second face is nobody's.
    assert margin_loss(embeddings, torch.eye(2), torch.tensor([0, -1]), spread=0) == pytest.approx(expected, rel=1e-4)


def test_the_papers_inverter_has_its_size_and_dssim_its_range():
    network = PaperInverter()
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(16e6, rel=0.05)
    faces = network(torch.randn(2, 512))
    assert dssim(faces, faces).abs().max() < 1e-4 and dssim(faces, -faces).mean() > 0.8


def test_our_iresnet_gives_the_official_output(outside, tmp_path):
    layout = json.loads(outside("models/elasticface-r100-layout.json").read_text())

    def made_up(key, shape):
        z = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(shape)
        if len(shape) > 1:
            return z / np.sqrt(np.prod(shape[1:]))
        return 1 + 0.1 * abs(z) if key.endswith("running_var") else 0.1 * z + 0.5 * key.endswith(".weight")

    weights = {key: torch.tensor(made_up(key, shape)).float() for key, shape in layout["shapes"].items()}
    assert set(weights) == set(IResNet100().state_dict())
    torch.save(weights, tmp_path / "backbone.pth")
    face = torch.from_numpy(np.random.default_rng(0).uniform(-1, 1, (1, 3, 112, 112))).float()
    with torch.no_grad():
        output = load_checkpoint(tmp_path / "backbone.pth", ELASTICFACE)(face)[0, :32]
    assert output.tolist() == pytest.approx(layout["output_first_32"], abs=1e-4)


def test_the_papers_arcface_gets_its_own_scaling_and_epsilon(tmp_path):
    torch.save(IResNet100().half().state_dict(), path := tmp_path / "iresnet100-73e07ba7.pth")
    assert kind_of(path) is ARCFACE and kind_of(tmp_path / "295672backbone.pth") is ELASTICFACE
    assert ARCFACE.scaling.apply(np.array([255, 0])).tolist() == [127.5 / 128, -127.5 / 128]
    assert {layer.eps for layer in load_checkpoint(path, ARCFACE).modules() if hasattr(layer, "eps")} == {2e-5}
