import numpy as np
import pytest
import torch

from embinv.datasets.labels import Label
from embinv.training.targets import FACE, chances, cleanness, groups_and_ages, soften_backdrop


def spoilt(crop, fault):
    crop = crop.copy()
    if fault == "sunglasses":
        crop[44:60, 26:86] = 10
    if fault == "hat":
        crop[:42] = (20, 30, 90)
    if fault == "side light":
        crop[:, :56] //= 3
    if fault == "misplaced":
        crop = np.roll(crop, 14, axis=0)
    return crop // 3 if fault == "dim" else crop


@pytest.mark.parametrize("fault", ["sunglasses", "hat", "side light", "misplaced", "dim"])
def test_a_spoilt_photo_is_not_clean(fault, faces):
    crops = np.array([spoilt(faces[0], fault), *[faces[0]] * 59])
    found = cleanness(crops, np.full(60, ""), np.ones(60, bool))
    assert found[0] < 0.5 and (found[1:] == 1).all()


def test_photos_are_ranked_within_a_group_and_never_between_groups(faces):
    crops = np.array([faces[0] // 3] * 5 + [faces[0]] * 55)
    assert (cleanness(crops, np.array(["dark"] * 5 + ["light"] * 55), np.ones(60, bool)) == 1).all()


def test_each_person_counts_once_and_a_rare_kind_more_than_its_share():
    chosen, people = np.arange(101) > 0, np.array([0, 1, 1, *range(2, 100)])
    drawn = chances(chosen, people, np.array(["common"] * 91 + ["rare"] * 10))
    assert drawn[0] == 0 and drawn[1] + drawn[2] == pytest.approx(drawn[3]) and 0.3 < drawn[91:].sum() < 0.5


def test_a_missing_label_is_guessed_from_all_of_a_persons_photos():
    labels = [Label(group="a", age=20), Label(group="b", age=70)] * 10 + [Label()] * 3
    looks = np.array([[1.0, 0], [0, 1]] * 10 + [[0, 1], [0, 1], [1, 0]])
    groups, ages = groups_and_ages(labels, looks, np.array([*range(20), 20, 20, 20]))
    assert groups[-3:].tolist() == ["b"] * 3 and ages[-1] == ages[1] != ages[0]


def test_the_backdrop_loses_its_detail_and_the_face_none():
    stripes = 0.25 + 0.5 * (-1.0) ** torch.arange(112).expand(1, 3, 112, 112)
    soft = soften_backdrop(stripes)
    assert torch.equal(soft[..., FACE[0], FACE[1]], stripes[..., FACE[0], FACE[1]]) and (soft[..., :2] == 0.25).all()
