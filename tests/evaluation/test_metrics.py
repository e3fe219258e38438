import numpy as np
import pytest
from scipy.stats import binomtest, norm

from embinv.evaluation import metrics

NORMAL = norm.ppf((np.arange(4000) + 0.5) / 4000)


def test_two_gaussians_have_the_textbook_eer():
    assert metrics.equal_error_rate(NORMAL + 3, NORMAL) == pytest.approx(norm.cdf(-1.5), abs=3e-4)
    assert metrics.equal_error_rate(NORMAL + 30, NORMAL) == 0
    assert metrics.separation(NORMAL + 3, NORMAL) == pytest.approx(3, abs=0.01)


def test_the_det_curve_of_two_gaussians():
    det = metrics.det_points(NORMAL + 3, NORMAL)
    assert det["fnmr"] == pytest.approx(norm.cdf(norm.isf(np.add(det["fmr"], 0.5 / 4000)) - 3), abs=1e-3)


def test_three_of_three_thousand_scores_exceed_the_threshold():
    scores = np.arange(3000.0)
    assert (scores > metrics.threshold_at(scores, 0.001)).sum() == 3


@pytest.mark.parametrize("hits", [0, 3, 200])
def test_intervals_are_clopper_pearson(hits):
    rate = metrics.rate(np.arange(200) < hits)
    assert (rate["low"], rate["high"]) == pytest.approx(tuple(binomtest(hits, 200).proportion_ci()), abs=1e-5)


def test_unlinkability_runs_from_zero_to_one():
    assert metrics.unlinkability(NORMAL, NORMAL) == 0
    assert metrics.unlinkability(NORMAL + 30, NORMAL) == pytest.approx(1)
    half_apart = np.concatenate([NORMAL, NORMAL + 30])
    assert metrics.unlinkability(half_apart, NORMAL) == pytest.approx(0.5)
