"""What users stored with the first release still opens. `toy` is a system that it added, on made-up faces."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import embinv
from embinv._util.files import home, sha256
from embinv.measures.flat import flat
from embinv.measures.stored import evaluation_of
from embinv.paper.report import evaluation_report
from embinv.reports.audit import audit_report

HERE = Path(__file__).parent


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.chdir(HERE)  # The system names its model by a relative path.
    shutil.copytree(HERE / "toy", home() / "toy")
    return embinv.load("toy")


def test_an_added_system_gives_the_numbers_that_it_gave(toy, cli):
    face = np.random.RandomState(0).randint(0, 256, (1, 7, 7, 3), np.uint8).repeat(16, 1).repeat(16, 2)
    embedding = toy.embed(face)
    assert embedding[0, :3] == pytest.approx([0.14060926, -0.06814496, -0.05314454], abs=1e-5)
    assert toy.invert(embedding).mean() == pytest.approx(112.381, abs=0.05)
    assert toy.gender(embedding) == pytest.approx([0.1503], abs=1e-3)
    assert (toy.threshold(), toy.threshold(0.01, 16)) == (0.6522114872932434, 0.5899053812026978)
    assert "No results yet" not in next(line for line in cli("list").out.splitlines() if line.startswith("toy"))


def figures(tree):
    """Every rate in stored results, with its interval."""
    if isinstance(tree, list):
        return set().union(*map(figures, tree))
    if not isinstance(tree, dict):
        return set()
    own = {(tree["value"], tree["low"], tree["high"])} if "low" in tree else set()
    own |= {(tree[name], *ends) for name, ends in tree.get("intervals", {}).items()}
    return own | figures(list(tree.values()))


def test_its_results_open_whole(toy):
    results = evaluation_of(toy)
    assert figures(json.loads((HERE / "toy/results.json").read_bytes())) <= figures(results.model_dump())
    page = evaluation_report(results, toy).html()
    for table in ("table-1", "table-3-16", "table-3-32", "linking", "other-photo", "unshuffle", "whitened"):
        assert f'id="table-{table}"' in page


def opened_beside(system, protection, tmp_path):
    """A protection's released results as they were stored, and as they open in a copy of the system."""
    stored = json.loads((HERE / f"{protection}.json").read_bytes())
    stored["system"]["checksums"] = system.manifest.checksums
    folder = shutil.copytree(system.folder, tmp_path / "own", ignore=shutil.ignore_patterns("protections"))
    (folder / "protections" / protection).mkdir(parents=True)
    (folder / "protections" / protection / "results.json").write_text(json.dumps(stored))
    return stored, evaluation_of(embinv.load(folder)).audit


def test_a_protections_stored_results_open_whole(system, tmp_path):
    stored, audit = opened_beside(system, "biohash", tmp_path)
    assert figures(stored["audit"]) == figures(flat(audit, {})["protections"]) | figures(flat(audit, {})["unprotected"])
    assert audit.row("biohash:bits=512").attack("leaked-pairs").by_pairs[1].rsr["0.001"].value == 0.175
    assert "biohash:bits=128 / leaked-pairs" in audit_report(audit).html()


@pytest.mark.parametrize(
    ("name", "checksum"),
    [
        ("arcface-mini", "8709787afc251a709fc71d9e6262f931563b93e4b34958a2bb82020a03ed1ec7"),
        ("elasticface-mini", "f9e9e822cd5c80189cee7ab6c670d8ebe483d7bb4b82161d2931e31ef240daee"),
        ("arcface-mini-2", "ec69b82d18ae6d36366e7517d92a2f49c872b4fd0700d299a60a075d70d81b69"),
        ("elasticface-mini-2", "8ccbcb5155f19ef572b8f35b02d091c715a9502a5760f058bef923bb18c27f9e"),
    ],
)
def test_a_released_embedder_never_changes(name, checksum):
    assert sha256(embinv.load(name).folder / "embedder.onnx") == checksum


def test_results_from_before_the_guessing_game_keep_their_figures_and_show_nothing_as_held(system, tmp_path):
    stored, audit = opened_beside(system, "ckks", tmp_path)
    assert stored["format"] == 2 and figures(stored["audit"]) == figures(audit.model_dump(exclude_defaults=True))
    [old], [row] = stored["audit"]["protections"], audit.protections
    assert old["steps"]["pairs"]["verdict"] == old["linking"]["verdict"] == "held"
    assert (row.steps["pairs"].verdict, row.linking.verdict, row.steps["key"].verdict) == (
        "untested",
        "untested",
        "broken",
    )
    assert "Stale: ckks" in str(audit_report(audit))
