import numpy as np
import pytest
import torch

from embinv.training.conditions import Conditions
from embinv.training.loop import to_tensor
from embinv.training.networks import LIGHTS, POSES


def test_conditions_tell_a_photos_light_and_not_its_persons_skin_tone():
    levels = torch.tensor([-0.7, -0.5, 0.3, 0.5] * 100)
    faces, people = levels[:, None, None, None].expand(-1, 3, 112, 112), torch.eye(2)[[0, 0, 1, 1] * 100]
    told = Conditions(faces, people, np.zeros(400))(faces, people)[:4, :48]
    assert told.sum(1).sign().tolist() == [-1, 1, -1, 1] and told.norm(dim=1).tolist() == pytest.approx(
        [1] * 4, abs=0.05
    )


def test_no_group_is_foretold_lighter_than_it_is_even_if_the_embedding_tells_them_apart_poorly():
    torch.manual_seed(0)
    levels = torch.tensor([-0.5, 0.5] * 100)
    faces, groups = levels[:, None, None, None].expand(-1, 3, 112, 112), ["dark", "light"] * 100
    known = levels[:, None] + 0.5 * torch.randn(200, 1)
    plain, fair = (Conditions(faces, known, np.array(given)) for given in ([""] * 200, groups))
    foretold = [(known[::2] @ one.light.weight[:1] + one.light.bias)[:, 0].mean() for one in (plain, fair)]
    assert foretold == [pytest.approx(-0.25, abs=0.06), pytest.approx(-0.5, abs=0.02)]


def test_a_face_that_is_lighter_than_its_conditions_say_is_off_by_that_much():
    levels = torch.tensor([-0.7, -0.5, 0.3, 0.5] * 100)
    faces, people = levels[:, None, None, None].expand(-1, 3, 112, 112), torch.eye(2)[[0, 0, 1, 1] * 100]
    conditions = Conditions(faces, people, np.zeros(400))
    told = conditions(faces, people)
    assert conditions.error(faces + 0.25, people, told) == pytest.approx(0.25 * 48 / 49, abs=1e-3)


def test_the_pose_tells_where_a_face_is_and_not_how_it_is_lit(faces):
    face = to_tensor(faces[:1])
    photos = torch.cat([face.roll(shift, 3) for shift in range(-4, 5)] * 4)
    conditions = Conditions(photos, torch.ones(36, 1), np.zeros(36))
    some = torch.cat([photos[[1, 7]], 0.6 * photos[[1]] - 0.3])
    left, right, dim = conditions(some, torch.ones(3, 1))[:, LIGHTS:]
    assert len(left) == POSES and (left - right).norm() > 2 and (left - dim).norm() < 1e-2
