import numpy as np
import pytest
import torch

from embinv.datasets.labels import Label
from embinv.training.targets import FACE, chances, soften_backdrop


def test_sharp_photos_are_preferred_within_a_group_and_never_between_groups(faces):
    crops = [faces[0] // divisor for divisor in (1, 2, 3, 4)]
    drawn = chances(crops, np.eye(4), [Label(group=name) for name in ("light", "light", "dark", "dark")])
    assert drawn[0] == drawn[2] == 2 * drawn[1] == 2 * drawn[3]


def test_a_misplaced_face_is_drawn_less(faces):
    crop = faces[0].copy()
    crop[44:100] = np.roll(crop[44:100], 20, axis=0)  # It is as sharp as before.
    drawn = chances([crop] + [faces[0]] * 7, np.eye(8), [Label()] * 8)
    assert drawn[0] == pytest.approx(drawn[1] / 4)


def test_a_rare_age_is_drawn_more_whether_it_is_labelled_or_guessed(faces):
    labels = [Label(age=age) for age in (70, 20, 25, 30, 39)] + [Label()] * 5
    drawn = chances([faces[0]] * 10, np.eye(2)[[0, 1, 1, 1, 1] * 2], labels)
    assert drawn / drawn[1] == pytest.approx([4**0.6, 1, 1, 1, 1] * 2)


def test_a_guess_of_gender_changes_nobodys_chances(faces):
    labels = [Label(female=female, age=30) for female in (True, False)] + [Label()] * 4
    drawn = chances([faces[0]] * 6, np.eye(2)[[0, 1, 0, 1, 1, 1]], labels)
    assert drawn[2:] == pytest.approx(drawn[2])


def test_the_backdrop_loses_its_detail_and_the_face_none():
    stripes = 0.25 + 0.5 * (-1.0) ** torch.arange(112).expand(1, 3, 112, 112)
    soft = soften_backdrop(stripes)
    assert torch.equal(soft[..., FACE[0], FACE[1]], stripes[..., FACE[0], FACE[1]]) and (soft[..., :2] == 0.25).all()
