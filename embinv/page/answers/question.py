"""What the page asks to have computed. Each answer follows from its question alone, and nothing is kept."""

from typing import Any

import numpy as np
from pydantic import BaseModel

from embinv.page.answers.offer import thresholds
from embinv.reports.scores import score_text
from embinv.system import System
from embinv.vectors import accepted, as_rows


class Question(BaseModel):
    system: str

    def answer(self) -> Any:
        raise NotImplementedError


def as_embedding(system: System, numbers: list[float]) -> np.ndarray:
    return as_rows(np.array([numbers], np.float32), system.length)[0]


def judged(system: System, score: float | None, block_size: int | None = None) -> dict[str, Any]:
    """A score with its verdict at each FMR, and the two numbers in as many digits as tell them apart."""
    assert score is not None  # The page offers no system without its model.
    metric = "cosine" if block_size else system.metric
    verdicts = {
        fmr: {
            "accepted": accepted(score, at),
            "score": score_text(score, at, metric),
            "threshold": score_text(at, score, metric),
            "at": at,
        }
        for fmr, at in thresholds(system, block_size).items()
    }
    return {"score": score, "isDistance": metric == "euclidean", "verdicts": verdicts}
