"""The page's answers, with no transport."""

import json
import subprocess
import sys

import pytest

import embinv
from embinv.page.answers import Ladder
from embinv.protections.seeds import FIRST_KEY

ALONE = """
import sys
from importlib.metadata import packages_distributions

allowed = {"embinv", "numpy", "pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"}
engine = {"PIL", "pillow_heif", "_pillow_heif", "onnxruntime", "threadpoolctl", "yuface"}
detector = {"onnx", "google", "ml_dtypes"}
sys.modules.update(dict.fromkeys(set(packages_distributions()) - allowed - engine - detector - set(sys.modules)))

import json
import embinv
from embinv.engine import to_uri
from embinv.page.answers.offer import offered
from embinv.site.worker import answer

def ask(route, **question):
    found = json.loads(answer(route, json.dumps({"system": "arcface-mini-2"} | question)))
    assert "error" not in found, found
    return found["answer"]

photo = to_uri(embinv.read_photo(sys.argv[1]))
[face] = json.loads(answer("photo", photo))["answer"]["faces"]
embedding, shuffled = ask("embed", face=face), {"k": 64, "seed": 1}
assert ask("live", picture=photo, moved=2, **shuffled)["count"] == 1
assert ask("match", first=face, second=face, **shuffled)["protected"]["score"] > 0.99
for attack in ("unshuffle", "seed-search", "known-seed"):
    assert ask("frames", embedding=embedding, moves=[None], attack=attack, **shuffled)[0]["restored"]
for usual, *_ in offered(embinv.load()):
    row = {"embedding": embedding, "spec": usual.spec, "key": 1}
    if usual.runs_in_browsers:
        assert ask("ladder", levels=["template", "pairs", "key"], pairs=128, **row)["cells"][2]["score"] > 0.3
        ask("asking", tells="scores", tries=16, **row)
"""


def test_every_question_is_answered_with_numpy_pydantic_and_the_engine_alone(portrait):
    subprocess.run([sys.executable, "-c", ALONE, portrait()], check=True)


@pytest.mark.parametrize(("name", "key"), [("mlp-hash", 4), ("biohash", FIRST_KEY), ("cosine-noise", FIRST_KEY)])
def test_the_page_and_invert_choose_one_attacker_and_give_one_verdict(name, key, cli, portrait, system, embeddings):
    printed = json.loads(cli("invert", portrait(), "--protection", name, "--seed", key, "--json").out)
    row = {"system": system.name, "embedding": embeddings[0].tolist(), "spec": embinv.protection(name).spec}
    [cell] = Ladder(**row, key=key, levels=["key"], pairs=128).answer()["cells"]
    assert (cell["attack"], cell["verdicts"]["0.001"]["accepted"]) == (printed["attack"], printed["accepted"])
    assert cell["score"] == pytest.approx(printed["similarity"], abs=1e-4)
