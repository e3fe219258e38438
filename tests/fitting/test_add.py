import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import embinv
from embinv._util.files import home
from embinv._util.hub import HubFile
from embinv.datasets.faces import catalogue, load_crops, sample
from embinv.fitting.models import open_model
from embinv.fitting.scaling import choose_scaling
from embinv.system.manifest import EmbedderFile, Manifest
from embinv.system.runtime import OnnxEmbedder, Scaling
from embinv.vectors import cosine


def save_model(path, nodes, constants, shape, kind=TensorProto.FLOAT):
    ends = [[helper.make_tensor_value_info(name, kind, dims)] for name, dims in (("x", shape), ("y", None))]
    graph = helper.make_graph(nodes, "model", *ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10), path)
    return path


def constant(name, values, kind=np.float32):
    return numpy_helper.from_array(np.array(values, kind), name)


@pytest.fixture
def foreign(system, tmp_path):
    """The bundled embedder as a stranger might export it: NHWC, float16, a batch of 2, raw pixels, 256 long."""
    inner = onnx.load(system.file("embedder.onnx")).graph
    nodes = [
        helper.make_node("Cast", ["x"], ["wide"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["wide"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Sub", ["planes", "half_range"], ["centred"]),
        helper.make_node("Div", ["centred", "half_range"], ["input"]),
        *inner.node,
        helper.make_node("MatMul", ["embedding", "shorten"], ["short"]),
        helper.make_node("Cast", ["short"], ["y"], to=TensorProto.FLOAT16),
    ]
    shorten = np.linalg.qr(np.random.RandomState(0).standard_normal((512, 256)))[0]
    constants = [*inner.initializer, constant("half_range", 127.5), constant("shorten", shorten)]
    return save_model(tmp_path / "foreign.onnx", nodes, constants, [2, 112, 112, 3], TensorProto.FLOAT16)


def test_an_outside_model_becomes_a_system(foreign, people, cli, faces, portrait):
    printed = cli("add", foreign, "--faces", people / "lfw", "--channels", "rgb")
    added = embinv.load("foreign")
    assert added.manifest.scaling == Scaling((0,), (1,)) and "RGB, mean 0, std 1" in printed.err
    assert added.length == 256 and added.gender_probe is None and "the faces are too few" in printed.err
    embeddings = added.embed(faces)
    assert cosine(added.embed(added.invert(embeddings)), embeddings).mean() > 0.5
    assert "foreign" in cli("list").out
    assert list(added.manifest.thresholds.values["unprotected"]) == ["0.02", "0.05", "0.1"]  # 12 people are held out.
    assert "(FMR 2.0%)" in cli("invert", portrait(), "--system", "foreign").out
    with pytest.raises(SystemExit, match="was fitted on 120 of these people"):
        cli("evaluate", "foreign", "--lfw", people / "lfw", "--out", foreign.parent / "report")
    with pytest.raises(SystemExit, match="taken"):
        cli("add", foreign, "--faces", people / "lfw")
    foreign.write_bytes(b"other")
    with pytest.raises(embinv.ModelError, match="has changed"):
        embinv.load("foreign").embed(faces)
    foreign.unlink()
    assert "has moved" in cli("list").out
    (home() / "foreign/notes.txt").write_text("mine")
    assert "still in" in cli("remove", "foreign").out
    assert [path.name for path in home().rglob("*")] == ["foreign", "notes.txt"]


def test_given_lfw_it_fits_on_five_folds_and_is_measured_on_the_others(system, people, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("embinv.fitting.add.FEWEST_FACES", 100)
    cli(
        "add",
        system.file("embedder.onnx"),
        "--lfw",
        people / "lfw",
        "--mean",
        127.5,
        "--std",
        127.5,
        "--channels",
        "rgb",
    )
    printed = cli("evaluate", "embedder", "--lfw", people / "lfw", "--only", "verification", "--out", tmp_path / "out")
    assert "120 pairs" in printed.out
    assert "measured on the others only" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_bad_input_leaves_no_half_made_system(foreign, people, cli, tmp_path, monkeypatch):
    (tmp_path / "text.onnx").write_text("hello")
    (tmp_path / "weights.pth").write_text("hello")
    pixels = [
        helper.make_node("AveragePool", ["x"], ["small"], kernel_shape=[14, 14], strides=[14, 14]),
        helper.make_node("Flatten", ["small"], ["y"]),
    ]
    few = shutil.copytree(people / "lfw/Stranger_Aa", tmp_path / "few")
    relit = shutil.copytree(people / "lfw", tmp_path / "relit")  # In one light, even pixels tell people apart.
    random = np.random.RandomState(0)
    for path in sorted(relit.rglob("*.png")):
        light = random.uniform(0.5, 1, 3) + np.linspace(-1, 1, 112)[:, None] * random.uniform(-0.3, 0.3)
        Image.fromarray((np.asarray(Image.open(path)) * light).clip(0, 255).astype(np.uint8)).save(path)
    everyone = ("--faces", relit)
    for arguments, cause in [
        ((tmp_path / "text.onnx", *everyone), "no ONNX model"),
        ((tmp_path / "weights.pth", *everyone), "no checkpoint of an IResNet-100"),
        ((save_model(tmp_path / "a.onnx", pixels, [], ["n", 3, 224, 224]), *everyone), "no face embedder"),
        ((save_model(tmp_path / "b.onnx", pixels, [], ["n", 3, 112, 112]), *everyone), "does not tell faces apart"),
        ((foreign, "--faces", few), "Too few faces"),
        ((foreign, "--name", "../up", *everyone), "no path"),
        ((foreign, "--name", "arcface-mini", *everyone), "taken"),
        (("arcface-r1000", *everyone), "neither a file nor a preset"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            cli("add", *arguments)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("embinv.fitting.add.calibrate", interrupt)
    with pytest.raises(SystemExit, match="130"):
        cli("add", foreign, *everyone, "--mean", 0, "--std", 1, "--channels", "rgb")
    assert not list(home().iterdir())


@pytest.mark.parametrize(("names", "chosen"), [(("logits", "embedding"), 256), (("a", "b"), None)])
def test_of_two_outputs_the_embedding_is_chosen_or_asked_for(names, chosen, foreign):
    model = onnx.load(foreign)
    for node in model.graph.node:
        for ends in (node.input, node.output):
            ends[:] = ["inner" if name == "embedding" else name for name in ends]
    model.graph.node.append(helper.make_node("Concat", ["y"] * 4, names[:1], axis=1))
    model.graph.node.append(helper.make_node("Identity", ["y"], names[1:]))
    del model.graph.output[:]
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT16, None) for name in names)
    onnx.save(model, foreign)
    assert OnnxEmbedder(foreign, output=names[1]).length == 256
    assert OnnxEmbedder(foreign, output=EmbedderFile(file="", sha256="").output).length == 1024  # as it was added once
    if chosen:
        assert open_model(str(foreign)).embedder.length == chosen
    else:
        with pytest.raises(embinv.ModelError, match=r"a \(1024 numbers\), b \(256 numbers\).*--output"):
            open_model(str(foreign))


def test_a_models_external_data_counts_as_part_of_it(foreign):
    onnx.save(onnx.load(foreign), foreign, save_as_external_data=True, location="weights.bin")
    recorded = open_model(str(foreign)).reference
    unrecorded = recorded.model_dump(include={"file", "sha256"})  # as the first release added it
    key = Manifest(title="", embedder=unrecorded).embedder_stamp
    with foreign.with_name("weights.bin").open("r+b") as file:
        file.write(b"retrained")
    assert Manifest(title="", embedder=unrecorded).embedder_stamp != key
    with pytest.raises(embinv.ModelError, match=r"weights\.bin has changed"):
        recorded.locate()


@pytest.mark.slow
def test_altered_copies_find_the_scaling_of_a_real_embedder(outside):
    embedder = OnnxEmbedder(outside("models/espressif-mbf.onnx"), Scaling((0,), (1,), "bgr"))
    choose_scaling(embedder, *load_crops(sample(catalogue([outside("data/train-fairface.zip")]), 300)))
    assert embedder.scaling == Scaling()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local stand-in for the hub, which serves one file, or hangs up on it."""

    class Handler(BaseHTTPRequestHandler):
        body, hang_up = b"weights" * 1000, False

        def do_HEAD(self):
            self.send_response(200)
            for header in (("X-Repo-Commit", "a" * 40), ("ETag", '"etag"'), ("Content-Length", len(self.body))):
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"" if self.hang_up else self.body)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", endpoint)
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    yield Handler
    server.shutdown()


def test_a_download_is_checked_and_kept(hub):
    pinned = HubFile("someone/model", "model.onnx", hashlib.sha256(hub.body).hexdigest())
    with pytest.raises(embinv.ModelError, match="checksum"):
        HubFile(pinned.repo, pinned.name, "0" * 64).fetch()
    hub.hang_up = True
    assert pinned.fetch().read_bytes() == hub.body


def test_a_file_that_has_changed_on_the_hub_is_fetched_at_its_old_commit(tmp_path, monkeypatch):
    versions = {None: b"new", "second": b"new", "first": b"old"}

    def download(_repo, _name, revision=None, **_options):
        (tmp_path / str(revision)).write_bytes(versions[revision])
        return tmp_path / str(revision)

    def info(_api, _repo, _name, revision):
        return [SimpleNamespace(lfs=SimpleNamespace(sha256=hashlib.sha256(versions[revision]).hexdigest()))]

    commits = [SimpleNamespace(commit_id=name) for name in ("second", "first")]
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.HfApi.list_repo_commits", lambda *_: commits)
    monkeypatch.setattr("huggingface_hub.HfApi.get_paths_info", info)
    assert HubFile("someone/model", "model.onnx", hashlib.sha256(b"old").hexdigest()).fetch().read_bytes() == b"old"


def test_a_lost_connection_is_named_after_the_licence_is_shown(hub, cli, capsys):
    hub.hang_up = True
    with pytest.raises(SystemExit, match="Check the connection"):
        cli("add", "auraface")
    assert "Apache-2.0" in capsys.readouterr().err and not any(home().glob("*"))
