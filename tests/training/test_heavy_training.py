import shutil

import numpy as np
import onnx
import pytest
import torch

import embinv
from embinv.system.runtime import OnnxEmbedder
from embinv.training import views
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


def test_a_live_batch_labels_what_it_shows_and_a_blend_is_nobody(system, faces, embeddings):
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


@pytest.mark.slow
def test_heavy_runs_go_on_from_trained_weights(system, people, cli, faces, embeddings, tmp_path):
    folder = shutil.copytree(system.folder, tmp_path / "own")
    run = ("--faces", people / "lfw", "--heavy", "--batch", 4, "--steps", 2, "--rate", 0.01)
    cli("train", "inverter", folder, *run, "--teacher", system.file("embedder.onnx"))
    rebuilt = embinv.load(folder).invert(embeddings)  # Its light is fitted again, to these few photos.
    assert not np.array_equal(rebuilt, system.invert(embeddings))
    assert (system.embed(rebuilt) * embeddings).sum(1).min() > 0.8
    cli("train", "embedder", folder, *run)
    own = embinv.load(folder)
    with pytest.raises(embinv.ModelError, match="earlier weights"):
        own.invert(embeddings)
    assert own.threshold(0.1) != system.threshold(0.1) and (own.prior.mean != system.prior.mean).any()
    assert 0.7 < (own.embed(faces) * embeddings).sum(1).min() < 1
    assert all(own.manifest.provenance[network][-1]["heavy"] for network in ("embedder", "inverter"))


@pytest.mark.parametrize(
    ("options", "remedy"), [(["--heavy", "--paper"], "Leave it out"), (["--teacher", "any.onnx"], "no ONNX model")]
)
def test_options_that_do_not_go_together_are_refused(options, remedy, people, cli):
    with pytest.raises(SystemExit, match=remedy):
        cli("train", "inverter", "arcface-mini", "--faces", people / "lfw", *options)
