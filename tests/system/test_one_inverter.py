"""The learnt prior in front of the inverter, and the adapters through which every other system reaches it."""

import shutil

import numpy as np
import pytest

import embinv
from embinv._util.files import bundled
from embinv.datasets.faces import catalogue, load_crops, sample
from embinv.system.adapter import Adapter
from embinv.system.manifest import Manifest, writing
from embinv.system.released import COPIED_INVERTERS
from embinv.vectors import cosine, unit

RELATIVES = ("elasticface-mini-2", "arcface-mini", "elasticface-mini")


def denoised(system, rows):
    return system.learnt_prior.denoise(*system.prior.as_people(unit(rows)))


def test_a_real_embedding_stays_as_it_is_even_when_rounded(system, embeddings):
    for rows in (embeddings, unit(embeddings.round(3))):
        assert np.abs(denoised(system, rows) - rows).max() < 1e-6


@pytest.mark.parametrize(("moved", "least", "most"), [(4, 0.85, 0.95), (11, 0.48, 0.62), (16, -0.08, 0.08)])
def test_a_shuffle_is_taken_off_as_noise_and_no_block_moves_back(moved, least, most, system, embeddings):
    people = embeddings.repeat(20, 0)
    templates = embinv.PEMIU(32, moved=moved).protect(people, seed=1)
    assert least < cosine(denoised(system, templates), people).mean() < most


def test_the_average_face_is_filled_in_to_somebody(system):
    [somebody] = denoised(system, system.prior.mean[None])
    assert system.prior.as_people(somebody[None])[1] == 0 and somebody @ unit(system.prior.mean) < 0.4


def test_made_up_people_are_of_both_genders_and_come_in_one_order(system):
    people = system.learnt_prior.draw(300, seed=1)
    assert 0.35 < np.mean(system.gender(people) > 0.5) < 0.65
    assert np.abs(people[:5] - system.learnt_prior.draw(5, seed=1)).max() < 1e-3


def test_the_bundled_prior_draws_nobody_nearer_to_a_training_face_than_unseen_people_are(system, outside):
    sources = [outside(f"data/{name}.zip") for name in ("train-fairface", "inverter-ffhq")]
    faces, crops = load_crops(sample(catalogue(sources, [outside("data/train-fairface.csv")]), 4000))
    embeddings, unseen = system.embed(crops), np.array([face.held_out for face in faces])
    drawn, others = (
        (rows @ embeddings[~unseen].T).max(1) for rows in (system.learnt_prior.draw(400), embeddings[unseen])
    )
    assert drawn.mean() < others.mean() and drawn.max() < 0.55


def test_the_package_holds_one_inverter():
    assert [path.parent.name for path in bundled("models").glob("*/inverter.onnx")] == ["arcface-mini-2"]


@pytest.mark.parametrize("name", RELATIVES)
def test_the_other_embedders_get_their_faces_back_through_it(name, system, faces):
    other = embinv.load(name)
    embeddings = other.embed(faces)
    assert other.inverter_owner.folder == system.folder
    assert cosine(other.embed(other.invert(embeddings)), embeddings).min() > 0.7
    shuffled = embinv.PEMIU(32, moved=16).protect(embeddings, seed=1)
    assert abs(cosine(other.embed(other.invert(shuffled)), embeddings).mean()) < 0.15


@pytest.mark.parametrize(("checksum", "lender"), COPIED_INVERTERS.items())
def test_a_system_that_was_added_with_a_copy_of_an_old_inverter_draws_with_todays(checksum, lender, faces, tmp_path):
    old = embinv.load(lender)
    folder = shutil.copytree(old.folder, tmp_path / "added", ignore=shutil.ignore_patterns("protections"))
    with writing(folder, Manifest.read(folder)) as scratch:
        Adapter(np.eye(512, dtype="f4"), np.zeros(512, "f4")).save(scratch / "adapter.npz")
    manifest = Manifest.read(folder)
    manifest.inverter_of, manifest.checksums["inverter.onnx"] = None, checksum
    (folder / "system.json").write_text(manifest.model_dump_json(by_alias=True))
    embeddings = old.embed(faces[:2])
    assert np.abs(embinv.load(folder).invert(embeddings).astype(int) - old.invert(embeddings)).max() <= 1
