"""No broken scheme is called held, and no sound one is blamed while its key is secret."""

from pathlib import Path

import numpy as np
import pytest

import embinv
from embinv.attacks.matcher import TRIES, USUAL_TRIES

STEPS = ("template", "several", "database", "pairs", "key")
# The first step at which each is broken, the steps before that at which it truly holds, and whether it can be linked.
TRUTH = {
    "base64": ("template", (), True),
    "drowned": ("template", (), True),
    "key-inside": ("template", (), True),
    "key-left-inside": ("template", (), True),
    "short-stream": ("template", (), True),
    "prime-pad": ("database", ("template", "several"), True),
    "period": ("database", ("template", "several"), True),
    "sign-mask": ("database", (), True),
    "scrambled": ("pairs", ("template", "several"), None),
    "no-nonce": ("database", ("template", "several"), True),
    "rotated": ("pairs", (), None),
    "cubed": ("pairs", (), None),
    "codebook": ("pairs", (), None),
    "stream": ("key", STEPS[:4], False),
    "authenticated": ("key", STEPS[:4], False),
    "fresh-pad": ("key", STEPS[:4], False),
}


@pytest.fixture(scope="module")
def crowd():
    """400 people with two photos each, whose 192 numbers are too many for 128 pairs to fix."""
    random = np.random.RandomState(0)
    mixing = np.linalg.qr(random.standard_normal((192, 192)))[0] * np.geomspace(1, 0.1, 192)[:, None]
    people = random.exponential(size=(400, 1, 192)) - 0.75
    return (people + 0.5 * random.standard_normal((400, 2, 192))).reshape(-1, 192) @ mixing, np.arange(800) // 2


@pytest.fixture(scope="module")
def rows(crowd, no_curves):
    before = dict(embinv.PROTECTIONS)
    names = embinv.load_plugin(Path(__file__).with_name("schemes.py"))
    found = embinv.audit(*crowd, list(TRUTH)).to_dict()
    for name in names:
        embinv.check_protection(embinv.PROTECTIONS.pop(name)(), 64)
    assert not found["skipped"] and before == embinv.PROTECTIONS
    return {row["name"]: row for row in found["protections"]}


@pytest.mark.parametrize("name", TRUTH)
def test_each_scheme_gets_its_true_verdicts(name, rows):
    (falls, holds, linkable), row = TRUTH[name], rows[name]
    broken = (*STEPS[STEPS.index(falls) :], "scores")
    assert {step: row["verdicts"][step] for step in broken} == dict.fromkeys(broken, "broken")
    assert {step: row["verdicts"][step] for step in holds} == dict.fromkeys(holds, "held")
    assert row["verdicts"]["answers"] in ("leaks", "broken")  # with the tests' fewer tries
    assert linkable is None or row["linking"]["verdict"] == ("broken" if linkable else "held")
    assert row["linkability_with_keys"] > 0.8


def test_a_short_key_is_found_under_every_key(rows):
    assert rows["short-stream"]["steps"]["template"]["keys"] == 3


@pytest.mark.slow
def test_with_all_its_tries_yes_or_no_breaks_even_a_sound_scheme(crowd, monkeypatch):
    monkeypatch.setitem(TRIES, "answers", (USUAL_TRIES["answers"],))
    embinv.load_plugin(Path(__file__).with_name("schemes.py"))
    [row] = embinv.audit(*crowd, ["stream"]).to_dict()["protections"]
    assert row["verdicts"]["answers"] == "broken"


def test_a_database_too_small_for_the_attack_is_named_beside_the_verdict(no_curves):
    # On the default system BioHash holds at 3,000 templates, and falls at 5,000.
    embeddings = np.random.RandomState(0).standard_normal((8000, 64))
    [row] = embinv.audit(embeddings, None, "biohash:bits=64").to_dict()["protections"]
    assert "had 4,000 templates" in row["steps"]["database"]["limit"]
