import numpy as np
import onnx
import pytest
import torch

from embinv.training import export, losses
from embinv.training.adversary import PARTS, Adversary, adversary_loss
from embinv.training.networks import Inverter


def test_the_hinge_loss_by_hand():
    assert adversary_loss([torch.tensor([2.0, 0.5, -0.25])], real=2) == pytest.approx(0.25 + 0.75)


def test_each_part_of_the_face_has_a_head_that_sees_nothing_else():
    torch.manual_seed(0)
    faces = torch.randn(1, 3, 112, 112, requires_grad=True)
    maps = [torch.zeros(1, width, side, side) for width, side in ((64, 28), (128, 14), (256, 7), (96, 14))]
    for part, scores in zip(PARTS, Adversary()(faces, maps)[1:3], strict=True):
        seen = torch.autograd.grad(scores.sum(), faces)[0] != 0
        assert seen[part].all() and seen.sum() == seen[part].numel()


def test_training_goes_on_from_an_inverter_of_the_first_release(system, embeddings, tmp_path):
    model = onnx.load(system.file("inverter.onnx"))
    kept = [tensor for tensor in model.graph.initializer if not tensor.name.startswith(Inverter.additions)]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "old", [], [], kept)), tmp_path / "old.onnx")
    pictures = []
    for seed in (0, 1):  # What it lacks starts at random, and must have no effect.
        torch.manual_seed(seed)
        export.load_weights(inverter := Inverter().eval(), tmp_path / "old.onnx")
        pictures.append(inverter(torch.from_numpy(embeddings)))
    assert torch.equal(*pictures) and pictures[0].std() > 0.1


def test_training_and_export_upsample_alike(embeddings):
    inverter = Inverter().eval()
    plain = inverter(torch.from_numpy(embeddings))
    inverter.training = True  # only its own switch, and not its layers'
    assert (inverter(torch.from_numpy(embeddings)) - plain).abs().max() < 1e-5


@pytest.mark.parametrize(("colour", "period", "kept"), [("grey", 2, 0), ("grey", 4, 0.75), ("red", 4, 0.25)])
def test_the_last_filter_passes_no_grid_and_more_brightness_than_colour(colour, period, kept):
    direction = {"grey": torch.ones(3), "red": losses.YCBCR.inverse()[:, 2]}[colour]
    wave = direction[None, :, None, None] * torch.cos(2 * torch.pi * torch.arange(12) / period).expand(12, 12)
    filtered = torch.nn.functional.conv2d(wave + 0.5, Inverter().finish)
    assert (filtered - (kept * wave[..., 2:-2, 2:-2] + 0.5)).abs().max() < 1e-4


def test_the_eye_loss_sees_only_the_eyes():
    real, fake = torch.zeros(2, 1, 3, 112, 112)
    fake[..., 60:, :] = 1
    assert losses.eye_error(fake, real) == 0
    fake[..., :56] = 1
    assert losses.eye_error(fake, real) == 0.5


def test_the_texture_loss_weighs_the_amount_of_detail_and_not_its_place():
    torch.manual_seed(0)
    real = 10 * torch.randn(1, 3, 112, 112)
    assert losses.texture_error(real.roll((8, 24), (2, 3)) + 0.3, real) < 1e-6
    assert losses.texture_error(2 * real, real) == pytest.approx(np.log(4) ** 2, rel=0.02)


def test_a_streak_on_one_cheek_makes_a_face_lopsided_and_one_on_each_does_not():
    face, everywhere = torch.zeros(1, 3, 112, 112), torch.ones(28, 28)
    face[..., 60:64, 32:36] = 1
    assert losses.lopsidedness(face, everywhere) > 0
    face[..., 60:64, 77:81] = 1
    assert losses.lopsidedness(face, everywhere) == 0
