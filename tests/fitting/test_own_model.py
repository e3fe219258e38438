import json

import numpy as np
import pytest
from PIL import Image

import embinv
from embinv.cli import main
from embinv.datasets.faces import catalogue, load_crops
from embinv.datasets.samples import towards_their_draws
from embinv.vectors import cosine

TURN = np.linalg.qr(np.random.RandomState(0).standard_normal((512, 200)))[0].astype(np.float32)
PLUGIN = """
import numpy as np
import embinv

class Mine(embinv.Embedder):
    name = "mine"
    metric = "euclidean"

    def embed(self, faces):
        return embinv.load("arcface-mini").embed(faces)[:, :256] + 0.2
"""


@pytest.fixture(scope="module")
def samples(system, tmp_path_factory):
    """A folder of made-up portraits, their names, and what a model that embinv never sees makes of them."""
    folder = tmp_path_factory.mktemp("samples")
    main(["samples", str(folder), "--count", "500"])
    faces, crops = load_crops(catalogue([folder]))
    return folder, [f"C:\\work\\{face.name}" for face in faces], system.embed(crops) @ TURN


def test_a_detector_finds_a_sample_where_it_was_drawn(samples, system):
    folder, _, vectors = samples
    found = np.stack([embinv.align(embinv.read_photo(path)) for path in sorted(folder.iterdir())[:10]])
    assert cosine(system.embed(found) @ TURN, vectors[:10]).mean() > 0.9


def test_only_a_portrait_under_its_own_name_is_moved_towards_its_draw(samples, system):
    faces, crops = load_crops(catalogue([samples[0]])[:3])
    seen, names = system.embed(crops), [faces[0].name, "made-up-00400.jpg", "ann.jpg"]
    moved, *same = cosine(towards_their_draws(system, names, seen), seen)
    assert 0.85 < moved < 0.98 and same == pytest.approx([1, 1])


def test_embeddings_of_the_samples_make_a_system_that_inverts(samples, system, embeddings, cli, portrait, tmp_path):
    folder, names, vectors = samples
    np.savez(tmp_path / "fit.npz", vectors=vectors[:30:-1], files=names[:30:-1])  # Its pipeline skipped some.
    np.save(tmp_path / "stored.npy", embeddings @ TURN)
    with pytest.raises(SystemExit, match=r"No known system.*embinv samples"):
        cli("invert", tmp_path / "stored.npy", "--layout", "rows")
    assert "land nearest" in cli("add", "--embeddings", tmp_path / "fit.npz", "--faces", folder, "--name", "ours").err
    assert cosine(system.embed(embinv.load("ours").invert(embeddings @ TURN)), embeddings).mean() > 0.7
    printed = cli("invert", tmp_path / "stored.npy", "--out", tmp_path / "faces.png")
    assert "Using ours" in printed.err and "have no verdict" in printed.err and Image.open(tmp_path / "faces.png")
    assert {json.loads(line)["accepted"] for line in printed.out.splitlines()} == {None}
    with pytest.raises(SystemExit, match="without its model"):
        cli("invert", portrait(), "--system", "ours")
    report = embinv.audit(vectors, None, [], system="ours")
    assert str(report).startswith("If these embeddings leak, assume that faces leak") and report.rebuilt


def test_embeddings_under_the_wrong_names_are_refused(samples, cli, tmp_path):
    folder, names, vectors = samples
    np.savez(tmp_path / "fit.npz", vectors=np.roll(vectors, 1, 0), files=names)
    with pytest.raises(SystemExit, match="no better than chance"):
        cli("add", "--embeddings", tmp_path / "fit.npz", "--faces", folder)
    assert "fit" not in embinv.systems()


def test_a_python_model_is_added_with_no_data_and_never_looks_safe(cli, portrait, tmp_path, monkeypatch):
    monkeypatch.setitem(embinv._util.discovery._known, embinv.Embedder, dict(embinv.Embedder.known()))
    (tmp_path / "mine.py").write_text(PLUGIN)
    cli("add", "mine", "--plugin", tmp_path / "mine.py", "--max-faces", 300)
    found = json.loads(cli("invert", portrait(), "--system", "mine", "--json").out)
    assert found["accepted"] and found["distance"] == -found["similarity"] > 0
    assert "inconclusive" in cli("invert", portrait(), "--system", "mine", "-k", 16, "-p", 16, "--seed", 2).out
    del embinv.Embedder.known()["mine"]
    with pytest.raises(SystemExit, match="--plugin"):
        cli("invert", portrait(), "--system", "mine")
