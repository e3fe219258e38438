import numpy as np
import pytest

import embinv
from embinv.protections.encrypted import quick_matcher
from embinv.protections.seeds import DERIVED
from embinv.vectors import restored

pytest.importorskip("tenseal")
CKKS = embinv.protection("ckks")


def test_scores_under_encryption_are_those_in_the_clear(system, embeddings):
    presented = np.vstack([embeddings[::-1], system.prior.draw(5)])
    stored = np.tile(embeddings, (2, 1))
    scores = CKKS.compare(CKKS.protect(stored, seed=7), CKKS.probe(presented, seed=7), seed=7)
    assert scores == pytest.approx(quick_matcher(CKKS).compare(stored, presented), abs=1.01e-4)
    assert np.array_equal(scores, scores.round(4))


def test_the_seed_alone_gives_the_key_and_never_the_randomness(embeddings, monkeypatch):
    first = CKKS.protect(embeddings[[0, 0]], seed=8)
    monkeypatch.setattr(DERIVED, "_recent", type(DERIVED._recent)())
    again = CKKS.protect(embeddings[:1], seed=8)
    assert max(np.mean(first[0] == first[1]), np.mean(first[0] == again[0])) < 0.05
    assert restored(embinv.attack("decrypt", first, protection=CKKS, seed=8).embeddings, embeddings[0]).all()
    with pytest.raises(embinv.ProtectionError, match="another key"):
        CKKS.decrypt(first, seed=9)


def test_a_template_that_cannot_be_opened_is_said_why(embeddings):
    template = CKKS.protect(embeddings[:1], seed=8)
    header = template.tobytes().index(b"\x5e\xa1\x10")
    other_version, cut_short = template.copy(), template.copy()
    other_version[0, header + 3 : header + 5], cut_short[0, 5000:] = (9, 7), 0
    for rows, cause in ((template[:, ::-1], "no ciphertext"), (other_version, "SEAL 9.7"), (cut_short, "cut short")):
        with pytest.raises(embinv.ProtectionError, match=cause):
            CKKS.decrypt(rows, seed=8)


def test_its_verdicts(made_up):
    found = embinv.audit(*made_up, ["ckks"]).to_dict()
    [row] = found["protections"]
    held = dict.fromkeys(("template", "several", "database", "pairs"), "held")
    assert row["verdicts"].items() >= (held | {"key": "broken", "scores": "broken"}).items()
    assert (row["linking"]["verdict"], row["linking_with_keys"]["verdict"]) == ("held", "broken")
    assert (row["eer"], row["fnmr"]) == pytest.approx(
        (found["unprotected"]["eer"], found["unprotected"]["fnmr"]), abs=0.003
    )


def test_without_tenseal_its_row_says_so_and_the_rest_works(made_up, monkeypatch):
    monkeypatch.setattr("embinv.protections.ckks.find_spec", lambda _name: None)
    found = embinv.audit(*made_up, ["ckks", "cosine-noise"]).to_dict()
    assert "needs TenSEAL" in found["skipped"][0]["reason"]
    assert found["protections"][0]["verdicts"]["answers"] != "held"  # A lucky yes must not mislead that attacker.
