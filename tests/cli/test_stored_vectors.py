"""`embinv invert` on vectors as a store keeps them, and the route for a model that embinv never sees."""

import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import embinv
from embinv.cli import batch
from embinv.reports.fonts import for_picture
from embinv.vectors import unit

STORED = {
    "bytes": lambda rows: (rows * 127 / np.abs(rows).max()).round().astype(np.int8),
    "unit length": unit,
    "each to its own range": lambda rows: (rows * 127 / np.abs(rows).max(1, keepdims=True)).round(),
    "thousandths": lambda rows: (rows * 1000).round(),
}


@pytest.fixture(scope="module")
def encodings(faces):
    pytest.importorskip("dlib")
    return embinv.load("dlib").embed(faces)


def lines(printed):
    return [json.loads(line) for line in printed.out.splitlines()]


@pytest.mark.parametrize("way", STORED)
def test_a_scale_is_undone_and_that_is_said(way, encodings, cli, tmp_path):
    distances = []
    for name, rows in (("plain", encodings), ("stored", STORED[way](encodings))):
        np.save(tmp_path / f"{name}.npy", rows)
        printed = cli("invert", tmp_path / f"{name}.npy", "--out", tmp_path / "a.png")
        assert ("was undone" in printed.err) == (name == "stored") and "5 of 5 are accepted" in printed.err
        distances.append([line["distance"] for line in lines(printed)])
    assert distances[1] == pytest.approx(distances[0], abs=0.06)


def test_a_scale_that_cannot_be_undone_gives_no_verdict(encodings, cli, tmp_path):
    older = shutil.copytree(embinv.load("dlib").folder, tmp_path / "older")
    manifest = json.loads((older / "system.json").read_bytes())
    (older / "system.json").write_text(json.dumps(manifest | {"plane": None}))
    for rows, verdict in ((encodings, True), (unit(encodings), None), (100 * encodings, None)):
        np.save(tmp_path / "a.npy", rows)
        printed = cli("invert", tmp_path / "a.npy", "--system", older, "--out", tmp_path / "a.png")
        assert {line["accepted"] for line in lines(printed)} == {verdict}


def test_rows_with_no_face_get_one_note_and_a_terminal_a_short_answer(embeddings, cli, tmp_path, monkeypatch):
    names = ["José Müller", "\x1b[2JЮля", "c", "d", "e", "f", "g"]
    np.savez(tmp_path / "a.npz", embeddings=[*embeddings, np.zeros(512), np.full(512, np.nan)], people=names)
    printed = cli("invert", tmp_path / "a.npz", "--out", tmp_path / "a.png", "--limit", 3, "--threshold", 0.99)
    assert [(line["name"], line["accepted"]) for line in lines(printed)] == [(name, False) for name in names[:3]]
    assert printed.err.count("hold no face") == 1
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    assert cli("invert", tmp_path / "a.npz", "--out", tmp_path / "a.png").out == "5 of 5 are accepted as the person.\n"


def test_an_escape_code_in_a_heading_does_not_reach_the_terminal(embeddings, cli, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"\x1b[2J": 1, "vector": row} for row in embeddings.tolist()]))
    printed = cli("invert", tmp_path / "a.json", "--out", tmp_path / "a.png")
    assert "\\x1b[2J" in printed.err and "\x1b" not in printed.out + printed.err


def test_a_name_is_drawn_in_a_font_that_has_its_signs():
    text, font = for_picture("José Müller Дарья Νίκος \U0010fffd", 15)
    missing = bytes(font.getmask("\U0010fffd"))
    assert text.endswith("Νίκος [U+10FFFD]") and all(bytes(font.getmask(sign)) != missing for sign in text)


def test_an_interrupted_run_leaves_the_faces_that_it_has(embeddings, cli, tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(batch, "parallel", interrupted)
    np.save(tmp_path / "a.npy", embeddings)
    with pytest.raises(SystemExit):
        cli("invert", tmp_path / "a.npy", "--out", tmp_path / "a.png")
    assert Image.open(tmp_path / "a.png").height > 168


def test_the_users_own_pipeline_scores_the_pictures(system, strangers, cli, tmp_path):
    stored = system.embed(strangers[:10].reshape(-1, 112, 112, 3))
    np.savez(tmp_path / "stored.npz", embeddings=stored, people=np.repeat(range(10), 2))
    cli("invert", tmp_path / "stored.npz", "--out", f"{tmp_path}/faces/")
    pictures = sorted((tmp_path / "faces").iterdir())[:2:-1]  # Its detector misses three.
    again = system.embed(np.stack([embinv.align(embinv.read_photo(path)) for path in pictures]))
    np.savez(tmp_path / "again.npz", embeddings=again, names=[f"faces/{path.name}" for path in pictures])
    found = json.loads(cli("invert", tmp_path / "stored.npz", "--rebuilt", tmp_path / "again.npz", "--json").out)
    assert (found["pictures"], found["without_vector"], found["same_photo"]["value"]) == (20, 3, 0.85)
    assert found["another_photo"]["value"] > 0.7 and found["real_photos"]["value"] == 1
    np.save(tmp_path / "bare.npy", again)
    with pytest.raises(SystemExit, match="which row"):
        cli("invert", tmp_path / "stored.npz", "--rebuilt", tmp_path / "bare.npy")
