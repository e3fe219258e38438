"""Our own algorithms against SciPy's, and the plain kernels against the compiled ones."""

import numpy as np
import pytest
from scipy import linalg, optimize, sparse

import embinv
from embinv import numerics
from embinv.attacks import _compiled_kernels, _kernels


@pytest.mark.parametrize("shape", [(5, 5), (200, 130), (70, 300), (256, 256)])
def test_orthonormalising_is_the_qr_decomposition(shape):
    matrix = np.random.RandomState(0).standard_normal(shape)
    wide = shape[0] < shape[1]
    q, r = linalg.qr(matrix.T if wide else matrix, mode="economic")
    wanted = q * np.sign(r.diagonal())
    assert numerics.orthonormalised(matrix) == pytest.approx(wanted.T if wide else wanted, abs=1e-6)


def test_reflections_multiply_in_their_order():
    vectors, wanted = np.triu(np.random.RandomState(0).standard_normal((150, 150))), np.eye(150)
    for vector in vectors:
        wanted -= 2 * np.outer(wanted @ vector, vector) / (vector @ vector)
    assert numerics.reflections(vectors) == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_the_small_algorithms_answer_as_scipys_do(seed):
    random = np.random.RandomState(seed)
    costs, values, weights = random.rand(seed + 1, seed + 1), random.randn(50).cumsum(), random.randint(1, 5, 50)
    assert numerics.plain_assignment(costs).tolist() == optimize.linear_sum_assignment(costs)[1].tolist()
    assert numerics.rising(values, weights) == pytest.approx(optimize.isotonic_regression(values, weights=weights).x)
    rows = (random.rand(8, 30) < 0.1).astype(int)
    ours, theirs = numerics.components(rows), sparse.csgraph.connected_components(rows.T @ rows)[1]
    assert np.array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


@pytest.mark.parametrize(("attack", "size"), [("unshuffle", 64), ("unshuffle", 32), ("seed-search", 32)])
def test_the_plain_kernels_find_what_the_compiled_ones_do(attack, size, system, embeddings, monkeypatch):
    templates = embinv.PEMIU(size).protect(embeddings[:3], seed=3000)
    orders = []
    for kernels in (_compiled_kernels, _kernels):
        monkeypatch.setattr(_kernels, "fastest", lambda kernels=kernels: kernels)
        orders.append(embinv.attack(attack, templates, block_size=size, prior=system.prior).orders)
    assert np.array_equal(*orders) and np.array_equal(orders[0], embinv.PEMIU(size).permutations(3, seed=3000))


def test_both_kernels_take_the_same_walk():
    random = np.random.RandomState(0)
    pair = random.randint(-40, 40, (9,) * 4)
    pair = (pair + pair.transpose(2, 3, 0, 1)).astype(np.int8)
    pair[range(9), :, range(9)] = pair[:, range(9), :, range(9)] = 0
    single, allowances = random.randint(-99, 99, (9, 9), np.int16), random.exponential(90, 300).astype(np.int32)
    starts, walks = random.randint(200, size=40, dtype=np.uint32), []
    for kernels in (_compiled_kernels, _kernels):
        placed = np.arange(9, dtype=np.uint8)
        walks.append((kernels.wander(single, pair, placed, allowances, starts, 30), placed.tolist()))
    assert walks[0] == walks[1] and walks[0][0] > 20
