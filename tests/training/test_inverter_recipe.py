import numpy as np
import onnx
import pytest
import torch

from embinv.training import export, targets
from embinv.training.adversary import adversary_loss
from embinv.training.inverter import strangers
from embinv.training.networks import Inverter


def test_sharp_photos_are_preferred_within_a_group_and_never_between_groups(faces):
    crops = [faces[0] // divisor for divisor in (1, 2, 3, 4)]
    chances = targets.chances(crops, np.eye(4), ["light", "light", "dark", "dark"])
    assert chances[0] == chances[2] == 2 * chances[1] == 2 * chances[3]


def test_conditions_tell_a_photos_light_and_not_its_persons_skin_tone():
    levels = torch.tensor([-0.7, -0.5, 0.3, 0.5] * 100)
    faces, people = levels[:, None, None, None].expand(-1, 3, 112, 112), torch.eye(2)[[0, 0, 1, 1] * 100]
    told = targets.Conditions(faces, people, torch.zeros(400))(faces, people, torch.zeros(400))[:4, :48]
    assert told.sum(1).sign().tolist() == [-1, 1, -1, 1] and told.norm(dim=1).tolist() == pytest.approx(
        [1] * 4, abs=0.05
    )


def test_strangers_are_mostly_noise():
    torch.manual_seed(0)
    share = strangers(torch.eye(512)[[0] * 1000])[:, 0]
    assert share.median() == pytest.approx(0.9 / 4, abs=0.04) and share.max() > 0.85


def test_the_hinge_loss_by_hand():
    assert adversary_loss([torch.tensor([2.0, 0.5, -0.25])], real=2) == pytest.approx(0.25 + 0.75)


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
