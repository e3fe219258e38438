from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embinv import PEMIU, SettingError
from embinv.protections.pemiu import moved_blocks

sizes = st.sampled_from([16, 32, 64, 128])
seeds = st.integers(0, 2**32 - 1)
ROWS = np.random.RandomState(0).standard_normal((6, 512)).astype(np.float32)


@given(sizes, seeds, st.data())
def test_exactly_p_blocks_move_and_restoring_undoes_it(size, seed, data):
    pemiu = PEMIU(size)
    moved = data.draw(st.sampled_from(pemiu.moves))
    templates = pemiu.protect(ROWS, moved=moved, seed=seed)
    orders = pemiu.permutations(len(ROWS), moved=moved, seed=seed)
    assert ((pemiu.split(templates) != pemiu.split(ROWS)).any(2).sum(1) == moved).all()
    assert np.array_equal(pemiu.split(templates)[3], pemiu.split(ROWS)[3][orders[3]])
    assert np.array_equal(pemiu.restore(templates, orders), ROWS)


@given(sizes, seeds)
def test_raising_p_by_one_changes_two_positions(size, seed):
    pemiu = PEMIU(size)
    orders = np.concatenate([pemiu.permutations(1, moved=moved, seed=seed) for moved in pemiu.moves])
    assert ((orders[1:] != orders[:-1]).sum(1) == 2).all()


def test_a_seed_gives_the_same_orders_in_every_release():
    # RandomState(1) starts 0.417, 0.720, 0.000, 0.302, 0.147, 0.092, 0.186, 0.346.
    assert PEMIU(64).permutations(1, seed=1).tolist() == [[2, 5, 4, 6, 3, 7, 0, 1]]
    assert PEMIU(64).permutations(1, moved=3, seed=1).tolist() == [[0, 1, 5, 3, 2, 4, 6, 7]]
    assert np.array_equal(PEMIU(16).permutations(2, seed=1)[1:], PEMIU(16).permutations(1, seed=2654435770))


def test_the_deployed_shuffle_is_uniform():
    orders = PEMIU(128).permutations(4800, seed=3)
    counts = Counter(map(tuple, orders))
    assert len(counts) == 24 and min(counts.values()) > 150
    assert PEMIU(128).chances() == pytest.approx([1 / 24, 6 / 24, 8 / 24, 9 / 24])
    assert moved_blocks(orders).mean() == pytest.approx(3, abs=0.05)
    assert PEMIU(16).bits == pytest.approx(117.66, abs=0.01)


@given(seeds)
def test_the_comparator_agrees_with_brute_force(seed):
    a, b = np.random.RandomState(seed).standard_normal((2, 5, 3))
    best = min(permutations(range(5)), key=lambda order: np.linalg.norm(a - b[list(order)], axis=1).sum())
    expected = (a * b[list(best)]).sum() / np.linalg.norm(a) / np.linalg.norm(b)
    assert PEMIU(3).compare(a.reshape(1, -1), b.reshape(1, -1)) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: PEMIU(32).protect(ROWS, moved=1), "cannot move alone"),
        (lambda: PEMIU(32).protect(ROWS, moved=17), "2 to 16"),
        (lambda: PEMIU(48).protect(ROWS), "does not divide"),
        (lambda: PEMIU(0), "positive"),
        (lambda: PEMIU(32).protect(ROWS, seed=2**32), "seed"),
        (lambda: PEMIU(32).protect(ROWS[0]), "single vector"),
        (lambda: PEMIU(32).protect(ROWS * np.nan), "NaN"),
        (lambda: PEMIU(32).compare(ROWS, ROWS[:2]), "row by row"),
        (lambda: PEMIU(128).restore(ROWS[:1], [[0, 0, 1, 2]]), "every block once"),
    ],
)
def test_a_bad_argument_names_its_cause(call, cause):
    with pytest.raises(SettingError, match=cause):
        call()
