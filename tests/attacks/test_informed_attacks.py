from pathlib import Path

import numpy as np
import pytest

import embinv
from embinv.attacks.matcher import Matcher
from embinv.protections import parse_protection
from embinv.vectors import cosine

# The least and the most that each attacker's mean cosine may be, on the five real example portraits.
EFFECTS = [
    ("biohash", "learned", 0.88, 1),
    ("biohash", "leaked-pairs", 0.6, 0.85),
    ("biohash", "guessed-key", -0.2, 0.25),
    ("iom-grp:m=100", "learned", 0.75, 1),
    ("iom-grp", "leaked-pairs", 0.5, 0.8),
    ("mlp-hash", "learned", 0.6, 1),
    ("mlp-hash", "leaked-pairs", 0.2, 0.5),
    ("cosine-noise", "direct", 0.799, 0.801),
    ("cosine-noise", "learned", 0.88, 1),
    ("pemiu", "learned", 0.35, 0.65),
    ("ironmask", "codeword-search", 0.9999, 1.0001),
    ("biohash", "comparator", -0.2, 0.25),
    ("biohash", "comparator-pairs", 0.55, 0.85),
    ("biohash", "comparator-key", 0.75, 1),
    ("biohash", "scores", 0.7, 1),
    ("biohash", "answers", 0.5, 1),
    ("cosine-noise", "comparator", 0.8, 1),
    ("sign-flip", "rekey", 0.99, 1.0001),
    ("cubed", "learned", 0.97, 1.0001),
    ("drowned", "learned", 0.99, 1.0001),
    ("base64", "comparator", 0.99, 1.0001),
    ("key-left-inside", "stored-key", 0.99, 1.0001),
    ("sign-flip", "learned", 0.99, 1.0001),
    ("sign-flip:share=0.05", "guessed-key", 0.7, 1),
]


@pytest.mark.parametrize(("spec", "name", "least", "most"), EFFECTS)
def test_each_attacker_has_its_effect(spec, name, least, most, system, embeddings, plugin):
    embinv.load_plugin(plugin)
    embinv.load_plugin(Path(__file__).parents[1] / "auditing/schemes.py")
    scheme, known = parse_protection(spec), system.prior.draw(128, seed=5)
    pairs = (known, scheme.protect(known, seed=7)) if scheme.keyed else None
    templates = scheme.protect(embeddings, seed=7)
    guess = embinv.attack(name, templates, protection=scheme, prior=system.prior, pairs=pairs, seed=7, threshold=0.62)
    assert least < cosine(guess.embeddings, embeddings).mean() < most


def test_the_codeword_search_fails_on_isotropic_embeddings_and_says_so():
    rows, scheme = np.random.RandomState(0).standard_normal((2005, 128)), embinv.protection("ironmask")
    templates = scheme.protect(rows[:5], seed=1)
    guess = embinv.attack("codeword-search", templates, protection=scheme, prior=embinv.Prior.fit(rows[5:]))
    assert not guess.confident.any() and np.abs(cosine(guess.embeddings, rows[:5])).max() < 0.4


@pytest.mark.parametrize(
    ("level", "handed"),
    [
        ("template", []),
        ("database", ["database"]),
        ("pairs", ["database", "pairs"]),
        ("key", ["database", "pairs", "seed"]),
        ("scores", []),
    ],
)
def test_an_attacker_is_handed_only_what_it_knows(level, handed, embeddings):
    seen = []

    class Spy(embinv.Attack):
        name, knows = "spy", level

        def prepare(self, knowledge):
            seen.extend(secret for secret in ("database", "pairs", "seed") if getattr(knowledge, secret) is not None)
            return lambda given: embinv.Guess(np.ones((len(given), 512)))

    embinv.ATTACKERS["spy"] = Spy
    embinv.attack("spy", embeddings, block_size=32, pairs=(embeddings, embeddings), seed=1)
    assert seen == handed


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("unshuffle", "Choose from learned, own-pairs, leaked-pairs, guessed-key"),
        ("learned", "seed="),
        ("leaked-pairs", "pairs="),
        ("x", "direct"),
    ],
)
def test_a_wrong_call_names_the_remedy(name, remedy, system, embeddings):
    scheme = embinv.protection("biohash")
    with pytest.raises(embinv.SettingError, match=remedy):
        embinv.attack(name, scheme.protect(embeddings, seed=1), protection=scheme, prior=system.prior)


def test_several_templates_tell_what_one_does_not(system):
    scheme, people = embinv.protection("cosine-noise", theta=0.1), system.prior.draw(50, seed=9)
    templates = np.stack([scheme.protect(people, seed=seed) for seed in range(8)], 1)
    one, eight = (embinv.attack("several", templates[:, :n], protection=scheme, prior=system.prior) for n in (1, 8))
    assert cosine(eight.embeddings, people).mean() > cosine(one.embeddings, people).mean() + 0.1


def test_an_attacker_cannot_ask_more_often_than_it_may(embeddings):
    matcher = Matcher(embinv.PEMIU(), embeddings, 0, threshold=0.9, tries=6)
    assert matcher.ask(np.array([0, 2]), embeddings).nonzero()[1].tolist() == [0, 2]
    with pytest.raises(embinv.ProtectionError, match="more than 6 times"):
        matcher.ask(np.array([2]), embeddings)


@pytest.mark.parametrize(("lopsided", "least", "most"), [(True, 0.8, 1), (False, -0.4, 0.4)])
def test_a_whole_database_opens_if_the_crowd_is_lopsided_and_the_attacker_knows_which(lopsided, least, most):
    random = np.random.RandomState(0)
    kinds = random.standard_normal((40, 32))[(40 * random.rand(6000) ** 2).astype(int)]
    people = random.standard_normal((6000, 32)) + lopsided * kinds
    people = people * np.geomspace(1, 0.4, 32) @ np.linalg.qr(random.standard_normal((64, 32)))[0].T
    scheme = embinv.protection("biohash")
    guess = embinv.attack(
        "whole-database", scheme.protect(people[:3000], seed=1), protection=scheme, others=people[3000:]
    )
    assert least < cosine(guess.embeddings, people[:3000]).mean() < most and guess.confident.all() == lopsided


def test_a_thousand_or_so_templates_undo_a_key_that_moves_scales_and_shifts_single_numbers(system):
    embinv.load_plugin(Path(__file__).parents[1] / "auditing/schemes.py")
    scheme, people = embinv.protection("scrambled"), system.prior.draw(1250, seed=9)
    guess = embinv.attack("whole-database", scheme.protect(people, seed=1), protection=scheme, prior=system.prior)
    assert abs(cosine(guess.embeddings - system.prior.mean, people - system.prior.mean).mean()) > 0.9
