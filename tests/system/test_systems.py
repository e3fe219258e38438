import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import embinv
from embinv._util.files import home
from embinv.measures.stored import evaluation_of
from embinv.protections import default_protections
from embinv.system.registry import DEFAULT, RETIRED, bundled_systems, reference

SAMPLED = set(bundled_systems()) - {DEFAULT}  # A full evaluation takes most of an hour for each.


@pytest.fixture
def copy(system, tmp_path):
    return shutil.copytree(system.folder, tmp_path / "copy")


@pytest.mark.parametrize("name", bundled_systems())
def test_an_example_is_accepted_at_p_0_and_rejected_at_p_n(name, cli, portrait, tmp_path):
    system = embinv.load(name)
    common = ("invert", portrait(), "--system", name, "-k", system.length // 16, "--seed", 1, "--json")
    plain = json.loads(cli(*common, "-p", 0, "--out", tmp_path / "face.png").out)
    shuffled = json.loads(cli(*common, "-p", 16).out)
    assert plain["accepted"] and plain["permutation"] == list(range(16))
    assert plain["similarity"] > (0.7 if system.metric == "cosine" else -0.35)
    assert not shuffled["accepted"] and shuffled["threshold"] == system.threshold(0.001)
    assert plain["gender"]["original"] == pytest.approx(plain["gender"]["template"])
    assert Image.open(tmp_path / "face.png").size == (112, 112)


@pytest.mark.parametrize("name", bundled_systems())
def test_a_bundled_system_knows_the_examples_apart(name, faces):
    system = embinv.load(name)
    embeddings = system.embed(faces)
    length = pytest.approx(1) if system.metric == "cosine" else pytest.approx(1.4, abs=0.1)
    assert np.linalg.norm(embeddings, axis=1) == length and embeddings.dtype == np.float32
    scores = np.array([system.compare(one, embeddings) for one in embeddings])
    assert np.argwhere(np.triu(scores > system.threshold(), 1)).tolist() == [[1, 4]]
    assert (system.gender(embeddings[[0, 1, 3]]) > 0.5).tolist() == [True, False, False]


@pytest.mark.parametrize("name", [name for name in bundled_systems() if name != "dlib"])
def test_a_bundled_prior_fits_its_weights_in_every_direction(name, faces):
    # A prior that misses even the weights' rounding makes whitened PE-MIU look as if it held.
    system = embinv.load(name)
    assert np.square(system.prior.whiten(system.embed(faces))).sum(1).mean() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("name", bundled_systems())
def test_the_committed_results_belong_to_the_committed_weights(name):
    system = embinv.load(name)
    assert bool(evaluation_of(system).protocol["sample"]) == (name in SAMPLED)
    measured = {row.settings["block_size"]: row.errors.thresholds["0.001"] for row in evaluation_of(system).deployed}
    assert measured == {size: system.threshold(0.001, block_size=size) for size in system.block_sizes}
    assert all(system.file(file).stat().st_size < 10_000_000 for file in system.manifest.checksums)


def test_invert_imports_neither_gradio_nor_torch(portrait):
    script = (
        "import sys; from embinv.cli import main; main(sys.argv[1:]);"
        "assert not {'gradio', 'torch', 'onnx'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, "invert", portrait()], capture_output=True, text=True)
    assert done.returncode == 0 and "accepted" in done.stdout, done.stderr


def test_an_error_is_one_line_on_stderr(tmp_path):
    command = [sys.executable, "-m", "embinv", "invert", tmp_path / "none.jpg", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert "none.jpg" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-p", "1"], "cannot move alone"),
        (["-p", "some"], "random"),
        (["-k", "50"], "16, 32, 64, 128"),
        (["--system", "nobody"], "arcface-mini"),
        (["--fmr", "0.3"], "0.001"),
        (["--face", "2"], "1 face"),
    ],
)
def test_a_bad_option_names_the_remedy(options, cause, cli, portrait):
    with pytest.raises(SystemExit, match=cause):
        cli("invert", portrait(), *options)


def test_a_changed_file_is_refused(copy):
    (copy / "inverter.onnx").write_bytes(b"other")
    with pytest.raises(embinv.ModelError, match="has changed"):
        embinv.load(copy).invert(np.ones((1, 512)))


def test_a_pickle_in_a_folder_is_never_loaded(copy):
    from embinv.system.manifest import Manifest, writing

    with writing(copy, Manifest.read(copy)) as folder:
        np.savez(folder / "prior.npz", mean=np.array([{}]), covariance=np.array([{}]))
    with pytest.raises(embinv.ModelError, match="plain arrays"):
        embinv.load(copy).unshuffle(np.ones((1, 512)), block_size=32)
    assert evaluation_of(embinv.load(copy)) is None  # They were measured with another prior.


@pytest.mark.parametrize(("text", "cause"), [("{", "damaged"), ('{"format": 99, "title": "x"}', "Upgrade")])
def test_an_unreadable_manifest_names_its_cause(text, cause, copy):
    (copy / "system.json").write_text(text)
    with pytest.raises(embinv.ModelError, match=cause):
        embinv.load(copy)


def test_a_folder_that_shares_a_bundled_name_is_referred_to_by_its_path(system, tmp_path):
    copy = embinv.load(shutil.copytree(system.folder, tmp_path / system.name))
    assert reference(system) == "arcface-mini-2"
    assert reference(copy) == str(copy.folder)


def test_a_further_file_voids_no_result_and_survives_a_save(copy):
    from embinv.system.manifest import Manifest, writing

    manifest = Manifest.read(copy)
    manifest.checksums["more.npz"] = ""
    with writing(copy, manifest) as folder:
        (folder / "more.npz").write_bytes(b"more")
    assert evaluation_of(embinv.load(copy)) and embinv.load(copy).file("more.npz").read_bytes() == b"more"


def test_list_names_a_truncated_file(system, cli):
    folder = shutil.copytree(system.folder, home() / "cut")
    (folder / "inverter.onnx").write_bytes(b"half")
    assert "inverter.onnx is missing or has changed" in cli("list").out.splitlines()[-1]


@pytest.mark.parametrize(
    ("rows", "cause"), [([[1] * 512, [0] * 512], "Row 1 is all zeros"), ([[1] * 512, [1]], "differ")]
)
def test_rows_that_are_no_embeddings_are_refused(rows, cause, system):
    with pytest.raises(embinv.SettingError, match=cause):
        system.invert(rows)


@pytest.mark.parametrize("name", bundled_systems())
def test_every_setting_of_every_protection_is_measured(name):
    system = embinv.load(name)
    chosen = default_protections(system.length)
    chosen = chosen[:1] if name in RETIRED else chosen
    chosen = chosen if name in SAMPLED else [one for kind in chosen for one in kind.variants(system.length)]
    assert {row.spec for row in evaluation_of(system).audit.protections} == {one.spec for one in chosen}
