import numpy as np

from embinv.datasets.faces import Face
from embinv.datasets.labels import Label
from embinv.training.photos import Photos

SMEARED = Label(box=(10, 0, 112, 100))


def photos_of(crops, embeddings, people, labels):
    faces = [Face(str(row), bytes, *both) for row, both in enumerate(zip(people, labels, strict=True))]
    return Photos(faces, crops, embeddings, embeddings)


def test_a_smeared_crop_is_a_target_only_where_there_are_no_others(faces):
    crops, embeddings, nobody = faces[:1].repeat(120, 0), np.eye(120, dtype="f4"), [None] * 120
    random = np.random.default_rng(0)
    mixed = photos_of(crops, embeddings, nobody, [Label(), SMEARED] * 60)
    assert set(mixed.draw_targets(500, random) % 2) == {0} and set(mixed.draw_any(500, random) % 2) == {0, 1}
    assert photos_of(crops, embeddings, nobody, [SMEARED] * 120).is_target.all()


def test_another_photo_is_the_same_persons_and_never_one_that_was_filed_wrongly(faces, embeddings):
    scores = np.triu(embeddings @ embeddings.T, 1)
    rows = [*np.unravel_index(scores.argmax(), scores.shape), 0, 2]  # one man twice, and two women
    photos = photos_of(faces[rows], embeddings[rows], ["a", "a", "a", "b"], [Label()] * 4)
    assert {photos.another(0, np.random.default_rng(seed)) for seed in range(30)} == {0, 1}
