"""What every attacker returns."""

from dataclasses import dataclass

import numpy as np

BUDGET = 2.0  # seconds a template


@dataclass(frozen=True, eq=False)
class Guess:
    embeddings: np.ndarray  # (n, length): what the attacker hands to the inverter
    orders: np.ndarray  # (n, N): the orders that it believes were used, as `PEMIU.permutations` gives them
    confident: np.ndarray  # (n,) bool: its own verdict, reached without the answer
    seconds: np.ndarray | None = None  # (n,): the processor time of a search
    seeds: np.ndarray | None = None  # (n,): the best seed of a seed search
    seeds_a_second: float | None = None
