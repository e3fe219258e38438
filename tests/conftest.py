import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import embinv
from embinv._util.files import bundled
from embinv.datasets.examples import load_examples

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBINV_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EMBINV_CACHE", str(tmp_path / "cache"))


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
    return embinv.load("arcface-mini")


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
def strangers(system):
    """Made-up people, drawn from the prior and rendered by the inverter: (120 people, 2 photos, 112, 112, 3)."""
    random = np.random.RandomState(0)
    variances, directions = system.prior.spectrum
    draws = random.standard_normal((120, 1, 512)) + 0.4 * random.standard_normal((120, 2, 512))
    rows = (draws * variances**0.5).reshape(-1, 512) @ directions.T + system.prior.mean
    return system.invert(rows).reshape(120, 2, 112, 112, 3)


@pytest.fixture(scope="session")
def people(strangers, system, tmp_path_factory):
    """The strangers laid out as LFW is, with a pair list and with labels that the probe made."""
    from PIL import Image

    root = tmp_path_factory.mktemp("people")
    names = [f"Stranger_{chr(65 + i // 26)}{chr(97 + i % 26)}" for i in range(len(strangers))]
    female = system.gender(system.embed(strangers[:, 0]))
    labels = ["image,gender"]
    for name, photos, chance in zip(names, strangers, female, strict=True):
        (root / "lfw" / name).mkdir(parents=True)
        for number, photo in enumerate(photos, 1):
            Image.fromarray(photo).save(root / "lfw" / name / f"{name}_{number:04}.png")
            labels.append(f"{name}_{number:04}.png,{'female' if chance > np.median(female) else 'male'}")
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
