import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image, ImageOps

import embinv
from embinv._util.files import bundled
from embinv.attacks.matcher import TRIES
from embinv.datasets.examples import load_examples

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
PLUGIN = '''
from dataclasses import dataclass
import numpy as np
import embinv

@dataclass(frozen=True)
class SignFlip(embinv.Protection):
    """Flips the sign of some numbers."""

    name = "sign-flip"
    keyed = True
    share: float = 0.5

    def protect(self, embeddings, *, seed=None):
        flipped = np.random.RandomState(seed).rand(embeddings.shape[1]) < self.share
        return np.where(flipped, -embeddings, embeddings)
'''


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBINV_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EMBINV_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True, scope="session")
def fewer_tries():
    """The last step of the yes-or-no attacker's curve would take a third of every audit's time."""
    with mock.patch.dict(TRIES, answers=TRIES["answers"][:-1]):
        yield


@pytest.fixture(scope="module")
def no_curves(fewer_tries):
    """The attackers who ask the matcher run only with the most tries, which alone decide a verdict."""
    with mock.patch.dict(TRIES, {level: counts[-1:] for level, counts in TRIES.items()}):
        yield


@pytest.fixture(autouse=True)
def no_plugin_stays():
    registries = [(registry, dict(registry)) for registry in (embinv.PROTECTIONS, embinv.ATTACKERS)]
    yield
    for registry, before in registries:
        registry.clear()
        registry.update(before)


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """A user's own protection in a file."""
    path = tmp_path_factory.mktemp("plugin") / "mine.py"
    path.write_text(PLUGIN)
    return path


@pytest.fixture(scope="session")
def made_up():
    """Embeddings of 150 people with four photos each, in 64 numbers that use some directions far more than others."""
    random = np.random.RandomState(0)
    mixing = np.linalg.qr(random.standard_normal((64, 64)))[0] * np.geomspace(1, 0.02, 64)[:, None]
    rows = (random.standard_normal((150, 1, 64)) + 0.25 * random.standard_normal((150, 4, 64))).reshape(-1, 64)
    return (rows @ mixing).astype(np.float32), np.repeat([f"Zoë {i}" for i in range(150)], 4)


@pytest.fixture(scope="session")
def class_photo(portrait):
    """Makes a photo of rows of small portraits."""

    def make(across, down, side=200):
        photo = Image.new("RGB", (across * (side + 40), down * (side + 40)), (120, 130, 140))
        for place in range(across * down):
            one = Image.open(portrait(("collins", "obama", "hopper", "biden")[place % 4]))
            photo.paste(
                ImageOps.fit(one, (side, side)), (20 + place % across * (side + 40), 20 + place // across * (side + 40))
            )
        return photo

    return make


@pytest.fixture(scope="session")
def outside():
    """Finds a third-party file, which is not part of the project, or skips the test."""
    folder = Path(os.environ.get("EMBINV_TEST_DATA", ROOT.parent / "shared"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"needs the third-party file {name}; set EMBINV_TEST_DATA to the folder that holds it")
        return folder / name

    return find


@pytest.fixture(scope="session")
def system():
    return embinv.load()


@pytest.fixture(scope="session")
def portrait():
    return lambda name="collins": bundled("assets") / "examples" / f"{name}.jpg"


@pytest.fixture(scope="session")
def faces():
    return np.stack([example.face for example in load_examples().values()])


@pytest.fixture(scope="session")
def embeddings(system, faces):
    return system.embed(faces)


@pytest.fixture(scope="session")
def strangers(system, embeddings):
    """Made-up people, drawn from the prior and rendered by the inverter: (120 people, 2 photos, 112, 112, 3).

    Every second one is moved towards the two women among the example portraits, and the rest towards the men.
    """
    random = np.random.RandomState(0)
    draws = random.standard_normal((120, 1, 512)) + 0.4 * random.standard_normal((120, 2, 512))
    towards_women = embeddings[[0, 2]].mean(0) - embeddings[[1, 3, 4]].mean(0)
    shifts = np.resize([0.25, -0.25], 120)[:, None, None] * towards_women
    rows = (draws @ system.prior.root + system.prior.mean + shifts).reshape(-1, 512)
    return system.invert(rows).reshape(120, 2, 112, 112, 3)


@pytest.fixture(scope="session")
def people(strangers, tmp_path_factory):
    """The strangers laid out as LFW is, with a pair list and with the labels that they were made to have."""
    root = tmp_path_factory.mktemp("people")
    names = [f"Stranger_{chr(65 + i // 26)}{chr(97 + i % 26)}" for i in range(len(strangers))]
    labels = ["image,gender"]
    for name, photos, gender in zip(names, strangers, ["female", "male"] * 60, strict=True):
        (root / "lfw" / name).mkdir(parents=True)
        for number, photo in enumerate(photos, 1):
            Image.fromarray(photo).save(root / "lfw" / name / f"{name}_{number:04}.png")
            labels.append(f"{name}_{number:04}.png,{gender}")
    lines = ["10\t12"]
    for fold in np.reshape(names, (10, 12)):
        lines += [f"{name}\t1\t2" for name in fold]
        lines += [f"{name}\t1\t{other}\t2" for name, other in zip(fold, np.roll(fold, 1), strict=True)]
    (root / "pairs.txt").write_text("\n".join(lines))
    (root / "labels.csv").write_text("\n".join(labels))
    return root


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns what it printed. A failure raises SystemExit with its message."""
    from embinv.cli import main

    def run(*arguments):
        capsys.readouterr()
        main([str(argument) for argument in arguments])
        return capsys.readouterr()

    return run
