import numpy as np
import pytest
import torch

from embinv.datasets.labels import Label
from embinv.training.photos import Photos, real_pixels

WHOLE, SMEARED = (0, 0, 112, 112), (10, 0, 112, 100)


def photos_of(faces, embeddings, boxes):
    rows = np.arange(len(boxes))
    return Photos(faces, rows, np.array(boxes), embeddings[rows], [Label()] * len(rows))


def test_real_pixels_fill_their_box():
    inside = real_pixels(torch.tensor([SMEARED]))[0, 0]
    assert inside[:100, 10:].all() and inside.sum() == 100 * 102


@pytest.mark.parametrize(
    ("boxes", "whole", "smeared"),
    [
        ([WHOLE, SMEARED, WHOLE, SMEARED], {0, 2}, {1, 3}),
        ([WHOLE] * 2, {0, 1}, {0, 1}),
        ([SMEARED] * 2, {0, 1}, {0, 1}),
    ],
)
def test_each_sort_of_crop_is_drawn_apart_unless_there_is_only_one(faces, embeddings, boxes, whole, smeared):
    photos, random = photos_of(faces, embeddings, boxes), np.random.default_rng(0)
    assert set(photos.draw(200, random, whole=True)) == whole
    assert set(photos.draw(200, random, whole=False)) == smeared
