"""What users stored with the first release still opens. `toy` is a system that it added, on made-up faces."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import embinv
from embinv._util.files import home, sha256
from embinv.evaluation.report import fragment

HERE = Path(__file__).parent


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.chdir(HERE)  # The system names its model by a relative path.
    shutil.copytree(HERE / "toy", home() / "toy")
    return embinv.load("toy")


def keys(tree, path=""):
    """Every path into nested dicts, with each K, P and FMR as #."""
    if not isinstance(tree, dict) or path.endswith("checksums"):
        return set()
    paths = {name: f"{path}/{'#' if name[0].isdigit() else name}" for name in tree}
    return set(paths.values()).union(*(keys(tree[name], paths[name]) for name in tree))


def test_an_added_system_gives_the_numbers_that_it_gave(toy, cli):
    face = np.random.RandomState(0).randint(0, 256, (1, 7, 7, 3), np.uint8).repeat(16, 1).repeat(16, 2)
    embedding = toy.embed(face)
    assert embedding[0, :3] == pytest.approx([0.14060926, -0.06814496, -0.05314454], abs=1e-5)
    assert toy.invert(embedding).mean() == pytest.approx(112.381, abs=0.05)
    assert toy.gender(embedding) == pytest.approx([0.1503], abs=1e-3)
    assert (toy.threshold(), toy.threshold(0.01, 16)) == (0.6522114872932434, 0.5899053812026978)
    assert "No results yet" not in next(line for line in cli("list").out.splitlines() if line.startswith("toy"))


def test_its_results_are_shown_whole(toy):
    page = fragment(toy.results, toy)
    for table in ("table-1", "table-3-16", "table-3-32", "linking", "other-photo", "unshuffle", "whitened"):
        assert f'id="table-{table}"' in page


def test_new_results_keep_every_key(system):
    assert keys(json.loads((HERE / "toy/results.json").read_bytes())) <= keys(system.results)


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("arcface-mini", "8709787afc251a709fc71d9e6262f931563b93e4b34958a2bb82020a03ed1ec7"),
        ("elasticface-mini", "f9e9e822cd5c80189cee7ab6c670d8ebe483d7bb4b82161d2931e31ef240daee"),
    ],
)
def test_a_released_embedder_never_changes(name, checksum):
    assert sha256(embinv.load(name).folder / "embedder.onnx") == checksum
