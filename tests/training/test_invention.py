import numpy as np
import pytest
import torch

import embinv
from embinv.datasets.labels import Label
from embinv.training.export import load_weights
from embinv.training.invention import by_gender, fit_kinds, fit_norms, fit_whims
from embinv.training.networks import Embedder, Inverter
from embinv.training.photos import Photos
from embinv.training.targets import FACE


@pytest.fixture
def inverter(system):
    load_weights(network := Inverter().eval(), system.file("inverter.onnx"))
    return network


@pytest.fixture
def people(system):
    draws = np.random.RandomState(0).standard_normal((200, 512)) @ system.prior.root + system.prior.mean
    return torch.nn.functional.normalize(torch.from_numpy(draws).float())


def usual(inverter, embeddings):
    return inverter.draw(inverter.code(embeddings), torch.cat([inverter.conditions, inverter.pose], 1))


def test_invented_light_changes_the_backdrop_and_spares_the_skin_tone(inverter, people):
    fit_whims(inverter, people[:16], torch.randn(1000, 82, generator=torch.Generator().manual_seed(0)))
    change = inverter(people[:24]) - usual(inverter, people[:24])
    skin, backdrop = change[..., FACE[0], FACE[1]].mean((2, 3)), change[..., :12].mean((2, 3))
    assert backdrop.abs().mean() > 0.05 and skin.abs().mean() < backdrop.abs().mean() / 3


def test_a_picture_depends_on_its_own_embedding_alone(system, embeddings):
    mixed = np.concatenate([embeddings, embinv.PEMIU(32).protect(embeddings, seed=1)])
    alone = np.concatenate([system.invert(one[None]) for one in mixed])
    assert np.abs(system.invert(mixed).astype(int) - alone).max() <= 1


def test_a_persons_code_is_left_alone_and_a_shuffled_one_is_brought_into_their_range(inverter, embeddings):
    inverter.kinds.zero_()
    people, shuffled = map(torch.from_numpy, (embeddings, embinv.PEMIU(32).protect(embeddings, seed=1)))
    kept = torch.cosine_similarity(inverter.invent(people)[0], inverter.code(people))
    before, after = (
        code.square() @ inverter.rarity for code in (inverter.code(shuffled), inverter.invent(shuffled)[0])
    )
    assert kept.min() > 0.99 and before.min() > 1.3 and after.max() < 1


def test_the_kinds_are_the_means_of_clusters(inverter, people):
    centres = people[: len(inverter.kinds)]
    fit_kinds(inverter, torch.cat([centres.lerp(other, 0.05) for other in people[-10:]]))
    assert torch.cdist(inverter.code(centres), inverter.kinds).min(1).values.max() < 0.5


def test_a_small_sort_of_people_gets_as_many_kinds_as_a_large_one(inverter, people):
    few, many = people[:8], people[8:]
    fit_kinds(inverter, few, many)
    is_of_the_few = torch.cdist(inverter.kinds, inverter.code(few)).min(1).values < 0.5
    assert is_of_the_few.tolist() == [True] * 8 + [False] * 8


@pytest.mark.parametrize(("labelled", "women"), [(120, [[0, 0], [1, 1]]), (1, [[1, 0, 1, 0, 0, 0]])])
def test_unlabelled_faces_are_sorted_by_gender_if_labels_show_both(system, strangers, faces, labelled, women):
    load_weights(embedder := Embedder().eval(), system.file("embedder.onnx"))
    crops = np.concatenate([faces, strangers[:labelled, 0]])
    labels = [Label()] * len(faces) + [Label(female=row % 2 == 0) for row in range(labelled)]
    boxes = np.tile([0, 0, 112, 112], (len(crops), 1))
    photos = Photos(crops, np.arange(len(crops)), boxes, system.embed(crops), labels)
    sorts = by_gender(photos, embedder, np.array([0, 1, 2, 3, 3, 4]))
    assert [np.isin(rows, [0, 2]).tolist() for rows in sorts] == women


def test_noise_joins_one_kind_and_a_person_none(inverter, people, embeddings):
    torch.manual_seed(0)
    inputs = torch.cat([torch.from_numpy(embeddings), torch.nn.functional.normalize(torch.randn(200, 512))])
    inverter.kinds.zero_()
    without = inverter.invent(inputs)[0]
    inverter.kinds.copy_(0.4 * inverter.code(people[: len(inverter.kinds)]))
    codes, count = inverter.invent(inputs)[0], len(embeddings)
    likeness, nearest = torch.cosine_similarity(codes[count:, None], inverter.kinds, dim=2).max(1)
    assert torch.cosine_similarity(codes, without)[:count].min() > 0.999
    assert likeness.median() > 0.6 and len(set(nearest.tolist())) == len(inverter.kinds)
    assert codes.norm(dim=1).numpy() == pytest.approx(16, abs=1e-3)


def test_what_never_varies_in_photos_is_never_invented(inverter, people):
    told = torch.randn(1000, 82, generator=torch.Generator().manual_seed(0))
    told[:, 7] = told[:, 3]
    fit_whims(inverter, people[:16], told)
    conditions = inverter.invent(people)[1]
    assert conditions[:, 3].std() > 0.4 and (conditions[:, 7] - conditions[:, 3]).std() < 0.005


def test_turning_the_code_changes_no_face_and_lets_noise_stand_out_again(inverter, people):
    torch.manual_seed(0)
    noise = torch.nn.functional.normalize(torch.randn(100, 512))
    many = torch.nn.functional.normalize(torch.randn(4000, 200) @ people / 200**0.5 + people.mean(0))

    def rarity_of_noise():
        inverter.fit_rarity(many)
        return (inverter.code(noise).square() @ inverter.rarity).median()

    inverter.basis.copy_(inverter.basis @ torch.linalg.qr(torch.randn(256, 256)).Q)
    before, hidden = usual(inverter, people[:4]), rarity_of_noise()
    inverter.turn_code(many)
    assert (usual(inverter, people[:4]) - before).abs().max() < 1e-3
    assert hidden < 1.1 and rarity_of_noise() > 1.5


def test_spoilt_batch_norms_are_measured_again(inverter, people):
    torch.manual_seed(0)
    before = inverter(people[:8])
    inverter.get_buffer("blocks.3.second.1.running_var").mul_(0.01)
    spoilt = inverter(people[:8])
    fit_norms(inverter, people[:96])
    assert not inverter.training
    assert (inverter(people[:8]) - before).abs().mean() < 0.1 < (spoilt - before).abs().mean()
