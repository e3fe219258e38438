"""A score, its threshold and its verdict as text."""

from embinv.system import System
from embinv.vectors import Metric


def fmr_name(fmr: float | str) -> str:
    return f"{100 * float(fmr):g}%"


def score_text(score: float, threshold: float, metric: Metric) -> str:
    """With two decimals, or as many as tell it from the threshold, and never as -0.00. A distance is positive."""
    digits = next((n for n in range(2, 6) if round(score, n) != round(threshold, n)), 6)
    shown = score if metric == "cosine" else -score
    return f"{round(shown, digits) + 0.0:.{digits}f}"


def threshold_text(system: System, threshold: float) -> str:
    return f"threshold {threshold:.3f}" if system.metric == "cosine" else f"distance limit {-threshold:.3f}"


def verdict_text(system: System, passes: bool) -> str:
    """A system that was fitted on made-up faces has weak attackers and a strict threshold, so its no means little."""
    return "accepted" if passes else "inconclusive" if system.manifest.made_up else "rejected"
