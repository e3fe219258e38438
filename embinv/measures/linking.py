"""Whether two templates of one person can be told from two of strangers: D_sys (Gomez-Barrero et al., 2018)."""

import numpy as np

from embinv.measures.errors import is_mated
from embinv.measures.rates import Rate, resampled
from embinv.measures.results import Linking, Verdict

_BINS = 100
_BROKEN = 0.5


def _distributions(scores: np.ndarray, mated: np.ndarray, weights: np.ndarray | float) -> dict[str, np.ndarray]:
    """`scores` has a row for each pair of keys, and those are pooled."""
    bins = min(_BINS, max(2, mated.sum() // 10))
    ends = np.percentile(scores, [0.1, 99.9])  # One wild score must not squeeze all others into a bin.
    edges = np.histogram_bin_edges(ends, bins)
    places = (np.searchsorted(edges, scores, "right") - 1).clip(0, bins - 1)
    counts = (
        np.bincount(places.ravel(), np.broadcast_to(weights * kind, places.shape).ravel(), bins)
        for kind in (mated, ~mated)
    )
    p_mated, p_non_mated = (count / max(count.sum(), 1) for count in counts)
    local = np.maximum(0, 2 * p_mated / np.maximum(p_mated + p_non_mated, 1e-12) - 1)
    return {"score": (edges[1:] + edges[:-1]) / 2, "mated": p_mated, "non_mated": p_non_mated, "d": local}


def d_sys(scores: np.ndarray, mated: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """0 if two templates of a person cannot be linked, and 1 if they always can."""
    found = _distributions(scores, mated, weights)
    return float(found["d"] @ found["mated"])


def floors(scores: np.ndarray, mated: np.ndarray, count: int = 20) -> np.ndarray:
    """What D_sys comes to with the labels shuffled, which is its noise."""
    return np.array([d_sys(scores, np.random.RandomState(seed).permutation(mated)) for seed in range(count)])


def _verdict(value: float, luck: float) -> Verdict:
    if value > luck:
        return "broken" if value >= _BROKEN else "leaks"
    return "held" if luck < _BROKEN else "untested"


def linking(scores: np.ndarray, people: np.ndarray, by: str) -> Linking:
    mated = is_mated(people)
    value, noise = d_sys(scores, mated), floors(scores, mated)
    # Resampling a histogram inflates D_sys, so only the spread is used.
    half = 1.96 * float(np.std([d_sys(scores, mated, weights) for weights in resampled(people)[:60]]))
    luck = float(noise.mean() + max(0.05, 5 * noise.std()))
    return Linking(
        linkability=Rate.of(value, max(0, value - half), min(1, value + half), len(people)),
        shuffled=round(float(noise.mean()), 5),
        luck=round(luck, 5),
        by=by,
        verdict=_verdict(value, luck),
        each=[round(d_sys(one, mated), 3) for one in scores],
        curve={name: values.round(4).tolist() for name, values in _distributions(scores, mated, 1.0).items()},
    )
