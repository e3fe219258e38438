import json
import shutil

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def folder(portrait, tmp_path):
    for person, name in (("Ann", "collins"), ("Bo", "obama"), ("Bo", "obama-2009")):
        (tmp_path / "photos" / person).mkdir(parents=True, exist_ok=True)
        shutil.copy(portrait(name), tmp_path / "photos" / person)
    (tmp_path / "photos/Ann/broken.jpg").write_text("no photo")
    return tmp_path / "photos"


def test_embed_writes_what_invert_reads(folder, cli, embeddings, tmp_path):
    assert "Left out Ann/broken.jpg" in cli("embed", folder, "--out", tmp_path / "x.npz").err
    stored = np.load(tmp_path / "x.npz")
    assert stored["people"].tolist() == ["Ann", "Bo", "Bo"]
    assert (stored["embeddings"] @ embeddings.T).argmax(1).tolist() == [0, 4, 1]
    lines = [
        json.loads(line) for line in cli("invert", tmp_path / "x.npz", "--out", tmp_path / "a.png").out.splitlines()
    ]
    assert [(line["name"], line["accepted"]) for line in lines] == [(name, True) for name in stored["names"]]


def test_one_bad_file_is_reported_and_the_rest_go_on(folder, cli, capsys, tmp_path):
    with pytest.raises(SystemExit, match="1 of 4"):
        cli("invert", folder, "-p", 16, "--attack", "unshuffle", "--out", tmp_path / "sheet.png")
    bad, *good = map(json.loads, capsys.readouterr().out.splitlines())
    assert "not an image" in bad["error"] and [line["restored"] for line in good] == [True] * 3
    assert Image.open(tmp_path / "sheet.png").width == 6 + 6 * 174


@pytest.mark.slow
def test_photos_are_audited_with_their_rebuilt_faces(people, cli, plugin, no_curves):
    found = json.loads(cli("audit", people / "lfw", "--plugin", plugin, "--protection", "sign-flip", "--json").out)
    rsr = {attack["name"]: attack["rsr"] for attack in found["protections"][0]["attacks"]}
    assert found["data"]["people"] == 120 and rsr["direct"] < 0.1 and rsr["learned"] > 0.9


def test_invert_takes_a_users_protection(cli, portrait, plugin):
    common = ("invert", portrait(), "--plugin", plugin, "--seed", 3, "--protection")
    found = json.loads(cli(*common, "sign-flip:share=0.4", "--json").out)
    assert (found["knows"], found["accepted"], found["settings"]) == ("key", True, {"share": 0.4})
    assert "rejected" in cli(*common, "sign-flip", "--attack", "direct").out
    assert "accepted" in cli(*common, "pemiu:block_size=64").out


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["--protection", "hash"], "Choose from pemiu"),
        (["--protection", "biohash:size=1"], "bits"),
        (["--protection", "biohash", "--attack", "unshuffle"], "Choose from learned"),
        (["--protection", "biohash", "-k", "32"], "biohash:bits=512"),
        (["--attack", "magic"], "Choose from direct"),
    ],
)
def test_a_wrong_name_lists_what_would_work(options, remedy, cli, portrait):
    with pytest.raises(SystemExit, match=remedy):
        cli("invert", portrait(), *options)
