"""Error rates as ISO/IEC 19795-1 defines them, and unlinkability. A score above the threshold is a match."""

from typing import Any, TypedDict

import numpy as np

FMRS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)  # A system has a threshold for each.
REPORTED_FMRS = (0.001, 0.01)


class Rate(TypedDict):
    value: float
    low: float
    high: float
    n: int


def interval(hits: float, count: int) -> Rate:
    """A share with its 95% Clopper-Pearson interval, which takes the trials for independent."""
    from scipy.special import betaincinv  # The server imports this file, and SciPy would slow its start.

    low = betaincinv(hits, count - hits + 1, 0.025) if hits > 0 else 0
    high = betaincinv(hits + 1, count - hits, 0.975) if hits < count else 1
    return Rate(value=round(float(hits / count), 5), low=round(float(low), 5), high=round(float(high), 5), n=count)


def rate(outcomes: np.ndarray) -> Rate:
    return interval(int(outcomes.sum()), len(outcomes))


def threshold_at(non_mated: np.ndarray, fmr: float) -> float:
    """The lowest threshold that at most the share `fmr` of the non-mated scores exceed."""
    return float(np.sort(non_mated)[::-1][int(fmr * len(non_mated) + 1e-9)])


def supports(non_mated_pairs: int, fmr: float) -> bool:
    """Whether even one of this many pairs may pass at this FMR. With none, a threshold is only the highest score."""
    return non_mated_pairs * fmr >= 1 - 1e-9


def lowest_fmr(non_mated_pairs: int) -> float | None:
    return next((fmr for fmr in FMRS if supports(non_mated_pairs, fmr)), None)


def shown_fmrs(non_mated_pairs: int) -> list[float]:
    """The usual two as far as the pairs support them, or else the lowest that they do."""
    usual = [fmr for fmr in REPORTED_FMRS if supports(non_mated_pairs, fmr)]
    return usual or [lowest_fmr(non_mated_pairs) or FMRS[-1]]


def thresholds(non_mated: np.ndarray) -> dict[str, float]:
    return {f"{fmr:g}": threshold_at(non_mated, fmr) for fmr in FMRS}


def error_rates(mated: np.ndarray, non_mated: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FMR and FNMR with each score in turn as the threshold."""
    levels = np.unique(np.concatenate([[-np.inf], mated, non_mated]))
    fmr = 1 - np.searchsorted(np.sort(non_mated), levels, "right") / len(non_mated)
    return fmr, np.searchsorted(np.sort(mated), levels, "right") / len(mated)


def equal_error_rate(mated: np.ndarray, non_mated: np.ndarray) -> float:
    fmr, fnmr = error_rates(mated, non_mated)
    nearest = np.abs(fmr - fnmr).argmin()
    return float(fmr[nearest] + fnmr[nearest]) / 2


def det_points(mated: np.ndarray, non_mated: np.ndarray) -> dict[str, list[float]]:
    """The DET curve at up to 80 FMRs, evenly spaced on a log axis."""
    counts = np.unique(np.geomspace(1, len(non_mated) - 1, 80).round().astype(int))
    levels = np.sort(non_mated)[::-1][counts]
    fnmr = np.searchsorted(np.sort(mated), levels, "right") / len(mated)
    return {"fmr": (counts / len(non_mated)).round(5).tolist(), "fnmr": fnmr.round(5).tolist()}


def separation(mated: np.ndarray, non_mated: np.ndarray) -> float:
    """d': the distance between the two means, in standard deviations."""
    return float((mated.mean() - non_mated.mean()) / np.sqrt((mated.var() + non_mated.var()) / 2 + 1e-12))


def unlinkability(
    mated: np.ndarray, non_mated: np.ndarray, *, bins: int = 100, weights: tuple[Any, Any] = (None, None)
) -> float:
    """D_sys (Gomez-Barrero et al., 2018): 0 if two templates of a person cannot be linked, and 1 if they always can."""
    edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), min(bins, max(2, len(mated) // 10)))
    kinds = zip((mated, non_mated), weights, strict=True)
    counts = (np.histogram(scores, len(edges) - 1, (edges[0], edges[-1]), weights=w)[0] for scores, w in kinds)
    p_mated, p_non_mated = (count / max(count.sum(), 1) for count in counts)
    local = np.maximum(0, 2 * p_mated / np.maximum(p_mated + p_non_mated, 1e-12) - 1)
    return float(local @ p_mated)
