"""Published schemes that a regression does not open: none is held where it falls, and sound ones are."""

from pathlib import Path

import numpy as np
import pytest

import embinv
from embinv.auditing.split import split
from embinv.datasets.embeddings import EmbeddingSet
from embinv.measures.cohort import Protocol
from embinv.measures.game import Games
from embinv.protections.checks import templates_of
from embinv.vectors import cosine, unit

# The step at which each falls, the attacker that opens it there, and its least mean cosine.
FALLS = {
    "polynomial": ("template", "guessed-key", 0.9),
    "commitment": ("template", "hidden-code", 0.45),
    "bloom": ("database", "whole-database", 0.6),
    "one-nonce": ("database", "whole-database", 0.7),
    "scale-perturb": ("database", "whole-database", 0.9),
    "aspe": ("pairs", "leaked-pairs", 0.45),
    "iom-urp": ("key", "comparator-key", 0.7),
}
# The first step at which the templates depend on the face.
DEPENDS = {
    **dict.fromkeys(
        ("polynomial", "commitment", "scale-perturb", "bloom", "codebook", "sign-mask", "coarse-pad"), "template"
    ),
    **dict.fromkeys(("one-nonce", "aspe", "iom-urp", "biohash", "rotated"), "database"),
    **dict.fromkeys(("gcm", "stream", "fresh-pad", "private"), "key"),
}


@pytest.fixture(autouse=True)
def schemes():
    for file in ("published.py", "schemes.py"):
        embinv.load_plugin(Path(__file__).with_name(file))


@pytest.fixture(scope="module")
def crowd(system):
    """790 people with two photos each."""
    people = np.arange(1580) // 2
    return unit(system.prior.draw(790, seed=1)[people] + 0.6 * system.prior.draw(1580, seed=2)), people


@pytest.fixture(scope="module")
def cohort(crowd):
    return split(EmbeddingSet.of(*crowd), 0, None, Protocol(), None)


@pytest.mark.parametrize("name", FALLS)
def test_a_general_attacker_opens_each(name, cohort):
    (step, attacker, least), scheme = FALLS[name], embinv.protection(name)
    victims, known = cohort.embeddings[: 790 if step in ("database", "pairs") else 24], cohort.known
    pairs = known[:128], templates_of(scheme, known[:128], 7)
    stolen = scheme.protect(victims, seed=7)
    guess = embinv.attack(attacker, stolen, protection=scheme, others=known, pairs=pairs, seed=7)
    cosines = cosine(guess.embeddings, victims)
    assert np.mean(np.abs(cosines) if guess.unsigned else cosines) > least


@pytest.mark.parametrize("name", DEPENDS)
def test_the_guessing_game_is_won_from_the_step_at_which_templates_depend_on_the_face(name, cohort):
    games = Games(cohort, embinv.protection(name))
    assert next(step for step in ("template", "database", "key") if games.at(step).won) == DEPENDS[name]


def test_a_leak_in_one_byte_of_a_huge_ciphertext_loses_the_game(cohort):
    class Tagged(embinv.Protection):
        keyed = True

        def protect(self, embeddings, *, seed=None):
            noise = np.random.default_rng().integers(256, size=(len(embeddings), 20_000), dtype=np.uint8)
            noise[:, 12_345] = (embeddings[:, :8] > 0) @ 2 ** np.arange(8)
            return noise

        def compare(self, references, probes):
            return np.zeros(len(references))

    assert Games(cohort, Tagged()).at("template").won


@pytest.mark.slow
def test_an_audit_gives_bytes_and_parts_their_verdicts_and_their_real_size(made_up, no_curves):
    found = embinv.audit(*made_up, ["gcm", "private", "one-nonce", "commitment"]).to_dict()
    gcm, private, one_nonce, commitment = found["protections"]
    assert (gcm["size"], one_nonce["size"], commitment["size"]) == (12 + 256 + 16, 256, 8 + 32)
    for row in (gcm, private):
        assert [row["verdicts"][step] for step in ("template", "several", "database", "pairs")] == ["held"] * 4
    assert (gcm["verdicts"]["key"], private["verdicts"]["scores"]) == ("broken", "unproven")
    assert one_nonce["verdicts"]["database"] == commitment["verdicts"]["template"] == "broken"
    assert gcm["eer"] == found["unprotected"]["eer"] and gcm["steps"]["pairs"]["keys_tried"] == 3


def test_the_digits_below_a_pad_really_link_two_templates(embeddings):
    first, second = (embinv.protection("coarse-pad").protect(embeddings, seed=key)[:, 8:] for key in (1, 2))
    small = [(templates * 2**32 % 1 > 0) - 0.05 for templates in (first, second)]
    assert ((small[0] @ small[1].T).argmax(1) == np.arange(len(embeddings))).all()
