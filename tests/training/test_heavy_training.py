import shutil

import numpy as np
import onnx
import pytest
import torch

import embinv
from embinv.system.runtime import OnnxEmbedder
from embinv.training import targets, views
from embinv.training.adversarial import invent
from embinv.training.critic import Critic
from embinv.training.live import LiveViews
from embinv.training.loop import to_faces
from embinv.training.onnx_network import OnnxNetwork


@pytest.mark.parametrize("name", ["bundled", "espressif-mfn.onnx", "espressif-mbf.onnx"])
def test_a_teacher_in_torch_answers_as_in_onnxruntime(name, system, outside, faces):
    path = system.file("embedder.onnx") if name == "bundled" else outside(f"models/{name}")
    embeddings, *maps = OnnxNetwork(path)(to_faces(torch.from_numpy(faces)))
    assert embeddings.numpy() == pytest.approx(OnnxEmbedder(path)(faces), abs=1e-4)
    assert [one.shape[2] for one in maps] == [14, 7]


def test_a_teacher_with_an_unknown_layer_is_refused_by_name(system, tmp_path):
    model = onnx.load(system.file("embedder.onnx"))
    next(node for node in model.graph.node if node.op_type == "LeakyRelu").op_type = "Elu"
    onnx.save(model, tmp_path / "odd.onnx")
    with pytest.raises(embinv.ModelError, match=r"Elu.*without --heavy"):
        OnnxNetwork(tmp_path / "odd.onnx")


def test_a_live_lesson_labels_what_it_shows_and_a_blend_is_nobody(system, faces, embeddings):
    torch.manual_seed(0)
    drawn = LiveViews(faces, system.file("embedder.onnx")).draw(np.random.default_rng(0), 10)
    taught, sources = drawn.embeddings.cpu().numpy(), drawn.sources.cpu().numpy()
    again = OnnxNetwork(system.file("embedder.onnx"))(drawn.faces.cpu())[0].numpy()
    assert (taught * again).sum(1).min() > 0.99
    assert (sources < 0).tolist() == [True] * 6 + [False] * 4
    likeness = (taught[6:] * embeddings[sources[6:]]).sum(1)
    assert likeness.min() > 0.5 and likeness.max() < 0.999


def test_no_warp_moves_nothing(faces):
    pictures = to_faces(torch.from_numpy(faces))
    assert (views.warp(pictures, 0) - pictures).abs().max() < 1e-3


def test_clear_photos_are_preferred_within_a_group_and_never_between_groups(faces):
    crops = np.stack([faces[0] // divisor for divisor in (1, 2, 3, 4)])
    chances = targets.chances(crops, ["light", "light", "dark", "dark"])
    assert chances[0] == chances[2] > chances[1] == chances[3] and chances.sum() == pytest.approx(1)


def test_the_light_of_one_photo_is_evened_out_and_skin_tone_is_kept():
    levels = np.array([40, 90, 120, 180] * 100, np.uint8)
    crops = np.broadcast_to(levels[:, None, None, None], (400, 112, 112, 3))
    people = np.eye(2)[[0, 0, 1, 1] * 100]
    evened = (levels * targets.gains(crops, people, np.ones(400))[:, 0])[:4]
    assert evened == pytest.approx([53.2, 68.1, 138.1, 156.0], abs=0.5)


def test_the_critic_sees_neither_mean_colour_nor_border(faces):
    critic, pictures = Critic().eval(), to_faces(torch.from_numpy(faces))
    inside = torch.ones(len(faces), 1, 112, 112)
    inside[:, :, :30] = 0
    changed = (pictures + torch.tensor([0.2, -0.1, 0.3])[:, None, None]) * inside
    for before, after in zip(critic(pictures, inside), critic(changed, inside), strict=True):
        assert before.std() > 1e-3 and (before - after).abs().max() < 1e-4


def test_invented_embeddings_lie_between_people_or_towards_noise():
    torch.manual_seed(0)
    first, second = torch.eye(512)[:2]
    between, noisy = invent(torch.cat([first.expand(200, -1), second.expand(200, -1)]), torch.zeros(512))
    assert between[:, :2].norm(dim=1).numpy() == pytest.approx(1) and between.min() >= 0
    assert noisy[:, 0].min() < 0.1 and noisy[:, 0].max() > 0.95 and noisy[:, 1].abs().max() < 0.2


def test_heavy_runs_go_on_from_trained_weights(system, people, cli, faces, embeddings, tmp_path):
    folder = shutil.copytree(system.folder, tmp_path / "own")
    run = ("--faces", people / "lfw", "--heavy", "--batch", 4, "--steps", 2, "--rate", 0.01)
    cli("train", "inverter", folder, *run, "--teacher", system.file("embedder.onnx"))
    assert 0 < np.abs(embinv.load(folder).invert(embeddings) - system.invert(embeddings).astype(int)).mean() < 15
    cli("train", "embedder", folder, *run)
    own = embinv.load(folder)
    assert 0.7 < (own.embed(faces) * embeddings).sum(1).min() < 1
    assert all(own.manifest.provenance[network][-1]["heavy"] for network in ("embedder", "inverter"))


@pytest.mark.parametrize(
    ("options", "remedy"), [(["--heavy", "--paper"], "Leave it out"), (["--teacher", "any.onnx"], "Add --heavy")]
)
def test_options_that_do_not_go_together_are_refused(options, remedy, people, cli):
    with pytest.raises(SystemExit, match=remedy):
        cli("train", "inverter", "arcface-mini", "--faces", people / "lfw", *options)
