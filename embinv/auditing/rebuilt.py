"""A number for a model that embinv never sees: its user embeds the rebuilt faces, and embinv scores those vectors."""

import re
from dataclasses import dataclass

import numpy as np

from embinv.datasets.embeddings import EmbeddingSet
from embinv.errors import DataError
from embinv.measures import errors
from embinv.measures.cohort import Protocol
from embinv.measures.rates import Rate, share
from embinv.system import System
from embinv.system.scale import at_own_scale
from embinv.vectors import Metric, accepted, score

_NAME = re.compile(r"rebuilt-(\d+)")
_STRANGERS = 200_000
_OTHER_SCALE = 1.25  # a ratio of two files' usual lengths


def picture_name(row: int) -> str:
    return f"rebuilt-{row + 1:06}.png"


@dataclass(frozen=True)
class Scored:
    metric: Metric
    threshold: float  # a cosine, or a distance
    source: str  # of the threshold
    pictures: int
    without_vector: int  # In these the user's detector found no face. They count as rejected.
    same_photo: Rate
    another_photo: Rate | None
    real_photos: Rate | None  # the stored vector against that other photo

    def sentences(self) -> list[str]:
        def rate(one: Rate) -> str:
            return f"{round(one.value * (one.n or 0)):,} of {one.n:,} ({one.value:.1%})"

        lines = [f"Your model accepts {rate(self.same_photo)} rebuilt faces against the stored vector."]
        if self.another_photo and self.real_photos:
            lines.append(f"Against another photo of the person it accepts {rate(self.another_photo)}.")
            lines.append(f"Real photos pass that test in {rate(self.real_photos)}.")
        if self.without_vector:
            lines.append(f"{self.without_vector:,} pictures have no vector, and count as rejected.")
        limit = "The cosine must exceed" if self.metric == "cosine" else "The distance must be under"
        return [*lines, f"{limit} {self.threshold:.3f}, {self.source}. A better attacker may get more."]


def _rows(stored: EmbeddingSet, again: EmbeddingSet) -> np.ndarray:
    """The stored row of each rebuilt vector."""
    found = [_NAME.search(name) for name in again.names or []]
    if not found and len(again.matrix) == len(stored.matrix):
        return np.arange(len(stored.matrix))
    rows = np.array([int(one[1]) - 1 for one in found if one])
    if len(rows) != len(again.matrix) or not 0 <= rows.min() <= rows.max() < len(stored.matrix):
        raise DataError(
            f"{again.name} does not say which row of {stored.name} each vector is from. Save each with its picture's "
            f"name, such as {picture_name(0)}."
        )
    return rows


def _others(people: np.ndarray, usable: np.ndarray) -> dict[int, int]:
    """For each row the next of the same person, where there is one."""
    others: dict[int, int] = {}
    for person in np.unique(people[usable]):
        rows = usable[people[usable] == person].tolist()
        others |= dict(zip(rows, rows[1:] + rows[:1], strict=True)) if len(rows) > 1 else {}
    return others


def _threshold(
    data: EmbeddingSet, vectors: np.ndarray, protocol: Protocol, system: System | None, metric: Metric
) -> tuple[float, str]:
    if protocol.threshold is not None:
        return protocol.threshold if metric == "cosine" else -protocol.threshold, "as you gave it"
    wanted, found = f"{protocol.fmr or 0.001:g}", {}
    if data.people is not None:
        pairs = data.usable[np.random.RandomState(0).randint(len(data.usable), size=(_STRANGERS, 2))]
        scores = np.concatenate([score(vectors[a], vectors[b], metric) for a, b in np.array_split(pairs.T, 100, 1)])
        found = errors.thresholds(scores, data.people[pairs], wanted)
    if wanted in found:
        return found[wanted], f"which {float(wanted):.1%} of the strangers in {data.name} pass"
    if system and system.metric == metric and not system.manifest.made_up and wanted in system.thresholds():
        return system.thresholds()[wanted], f"the threshold of {system.name} at an FMR of {float(wanted):.1%}"
    raise DataError(f"{data.name} has too few labelled people to set a threshold. Give your system's with --threshold.")


def _at_one_scale(stored: EmbeddingSet, again: EmbeddingSet, system: System | None, metric: Metric) -> list[np.ndarray]:
    both = [np.asarray(one.matrix, np.float32) for one in (stored, again)]
    if metric == "cosine":
        return both
    if system and system.manifest.plane:
        both = [at_own_scale(system, one).matrix for one in both]
    ratio = np.divide(*(np.nanmedian(np.linalg.norm(one, axis=1)) for one in both))
    if not 1 / _OTHER_SCALE < ratio < _OTHER_SCALE:
        raise DataError(
            f"{stored.name} and {again.name} are at different scales, so distances mean nothing. Store both alike."
        )
    return both


def score_rebuilt(
    stored: EmbeddingSet, again: EmbeddingSet, protocol: Protocol, system: System | None, limit: int | None
) -> Scored:
    """`again` has the user's embeddings of the pictures that `embinv invert --out FOLDER/` wrote for `stored`."""
    if again.length != stored.length:
        raise DataError(f"{again.name} has length {again.length}, and {stored.name} {stored.length}. Use one model.")
    metric = protocol.metric_with(system)
    vectors, theirs = _at_one_scale(stored, again, system, metric)
    threshold, source = _threshold(stored, vectors, protocol, system, metric)
    rows, rebuilt = stored.faces[:limit], np.full_like(vectors, np.nan)
    rebuilt[_rows(stored, again)[again.faces][::-1]] = theirs[again.faces][::-1]  # Of several faces, the first counts.
    people = np.arange(len(vectors)) if stored.people is None else stored.people
    others = _others(people, stored.usable)
    with_other = np.array([row for row in rows.tolist() if row in others], int)
    other_photos = vectors[[others[row] for row in with_other]]

    def passing(first: np.ndarray, second: np.ndarray, who: np.ndarray) -> Rate:
        return share(accepted(score(first, second, metric), threshold), people[who])

    return Scored(
        metric,
        threshold if metric == "cosine" else -threshold,
        source,
        len(rows),
        int(np.isnan(rebuilt[rows, 0]).sum()),
        passing(rebuilt[rows], vectors[rows], rows),
        passing(rebuilt[with_other], other_photos, with_other) if len(with_other) else None,
        passing(vectors[with_other], other_photos, with_other) if len(with_other) else None,
    )
