import json
import pickle
import shutil

import numpy as np
import pytest

import embinv
from embinv.embedders.dlib import Dlib, weights
from embinv.paper.groups import POOR_PHOTOS
from embinv.system.origin import check_origin
from embinv.system.registry import bundled_systems
from embinv.vectors import cosine


@pytest.mark.parametrize("name", [name for name in bundled_systems() if name != "dlib"])
def test_one_vector_tells_its_system_even_if_it_is_rounded_or_of_a_poor_photo(name, faces):
    random = np.random.RandomState(0)
    rows = embinv.load(name).embed(np.stack([fault.apply(faces[0], random) for fault in POOR_PHOTOS.values()]))
    for row in (*rows, rows[0].round(2), (rows[0] * 400).round()):
        assert embinv.system_of(row[None]).name == name


@pytest.mark.parametrize("length", [128, 512])
def test_another_models_vector_fits_none(length):
    assert {embinv.system_of(row) for row in np.random.RandomState(0).standard_normal((20, 1, length))} == {None}


def test_the_system_that_a_file_names_is_used_and_a_wrong_one_stops(cli, portrait, tmp_path):
    cli("embed", portrait(), "--system", "elasticface-mini", "--out", file := tmp_path / "x.npz")
    found = json.loads(cli("invert", file, "--out", tmp_path / "x.png").out)
    assert found["system"] == "elasticface-mini" and found["similarity"] > 0.7
    for command in ("invert", "audit"):
        with pytest.raises(SystemExit, match="give --system elasticface-mini"):
            cli(command, file, "--system", "arcface-mini")


def test_embeddings_stored_with_the_retired_default_still_come_back(cli, faces, system, tmp_path):
    np.save(file := tmp_path / "old.npy", embinv.load("arcface-mini").embed(faces))
    lines = map(json.loads, cli("invert", file, "--out", tmp_path / "x.png").out.splitlines())
    assert {(line["system"], line["accepted"]) for line in lines} == {("arcface-mini", True)}
    with pytest.raises(SystemExit, match=r"give --system arcface-mini\."):
        cli("invert", file, "--system", system.name)


def test_one_vector_of_the_retired_default_is_refused_by_its_successor_wherever_that_lies(faces, system, tmp_path):
    copy = embinv.load(shutil.copytree(system.folder, tmp_path / "copy"))
    for row in embinv.load("arcface-mini").embed(faces):
        with pytest.raises(embinv.DataError, match="They fit arcface-mini:"):
            check_origin(copy, row[None])


@pytest.mark.slow
def test_an_audit_opens_with_the_faces_that_come_back_or_goes_on_without(
    system, strangers, made_up, cli, tmp_path, no_curves
):
    np.save(tmp_path / "ours.npy", system.embed(strangers.reshape(-1, 112, 112, 3)).reshape(120, 2, 512))
    printed = cli("audit", tmp_path / "ours.npy", "--protection", "pemiu:block_size=128", "--out", tmp_path / "report")
    assert printed.out.startswith("If these embeddings leak, faces leak: 120 of 120")
    assert (tmp_path / "report/rebuilt.png").exists()
    np.save(tmp_path / "theirs.npy", made_up[0][:200])
    printed = cli("audit", tmp_path / "theirs.npy", "--protection", "pemiu:block_size=16", "--json")
    assert "No known system" in printed.err and json.loads(printed.out)["system"] is None


@pytest.fixture(scope="module")
def encodings(portrait):
    """As face_recognition makes them, from whole photos."""
    dlib = pytest.importorskip("dlib")
    landmarks = dlib.shape_predictor(weights("shape_predictor_5_face_landmarks"))
    network = dlib.face_recognition_model_v1(weights("dlib_face_recognition_resnet_model_v1"))
    photos = [embinv.read_photo(portrait(name)) for name in ("collins", "obama", "biden")]
    boxes = [dlib.get_frontal_face_detector()(photo)[0] for photo in photos]
    return [
        np.array(network.compute_face_descriptor(p, landmarks(p, box))) for p, box in zip(photos, boxes, strict=True)
    ]


def test_dlibs_own_encodings_come_back_as_their_people(encodings, cli, tmp_path, system, embeddings, monkeypatch):
    (tmp_path / "encodings.pkl").write_bytes(pickle.dumps({"encodings": encodings, "names": ["a", "b", "c"]}))
    command = ("invert", tmp_path / "encodings.pkl", "--out", tmp_path / "faces.png")
    lines = [json.loads(line) for line in cli(*command).out.splitlines()]
    assert [(line["name"], line["system"], line["accepted"]) for line in lines] == [(n, "dlib", True) for n in "abc"]
    assert max(line["distance"] for line in lines) < 0.45
    monkeypatch.setattr(Dlib, "missing", classmethod(lambda _: "Install it."))
    assert "have no verdict" in cli(*command).err
    assert cosine(system.embed(embinv.load("dlib").invert(encodings)), embeddings[[0, 4, 3]]).min() > 0.35


def test_dlib_gives_the_same_vectors_in_several_processes(faces, monkeypatch):
    pytest.importorskip("dlib")
    monkeypatch.setenv("EMBINV_THREADS", "2")
    alone = Dlib().embed(faces)
    assert np.array_equal(Dlib().embed(np.tile(faces, (4, 1, 1, 1))), np.tile(alone, (4, 1)))
