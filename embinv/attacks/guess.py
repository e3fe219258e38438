"""What every attacker returns."""

from dataclasses import dataclass

import numpy as np

BUDGET = 2.0  # seconds a template


@dataclass(frozen=True, eq=False)
class Guess:
    embeddings: np.ndarray  # (n, length): what the attacker hands to the inverter
    orders: np.ndarray | None = None  # (n, N): against a shuffle, the orders that it believes were used
    confident: np.ndarray | None = None  # (n,) bool: its own verdict, if it has one, reached without the answer
    seconds: np.ndarray | None = None  # (n,): the processor time of a search
    seeds: np.ndarray | None = None  # (n,): the best seed of a seed search
    seeds_a_second: float | None = None
