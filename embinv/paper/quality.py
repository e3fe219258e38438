"""Face image quality, and the paper's set: the best image of each person, balanced by gender."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import expit

from embinv._util.cache import remember_rows
from embinv.datasets.faces import hash_order
from embinv.datasets.lfw import Lfw, person
from embinv.engine import parallel
from embinv.errors import DataError
from embinv.system import System
from embinv.system.runtime import OnnxEmbedder

PAPER_SIZE = 2942
_PASSES, _DROPOUT = 100, 0.5


def agreement(embeddings: np.ndarray) -> float:
    """SER-FIQ's score for one face's stochastic embeddings: 1 if they all agree."""
    return float(2 * expit(-2 * pdist(embeddings).sum() / len(embeddings) ** 2))


def ser_fiq(system: System, faces: np.ndarray) -> np.ndarray:
    """SER-FIQ (Terhörst et al., 2020): how well a face's embeddings agree under dropout before the last layer."""
    kept = np.random.RandomState(0).random_sample((_PASSES, system.length)) >= _DROPOUT
    keep = (kept / (1 - _DROPOUT)).astype(np.float32)
    embedder = system.embedder
    assert isinstance(embedder, OnnxEmbedder)
    return np.array(parallel(lambda face: agreement(embedder.under_dropout(face, keep)), list(faces)))


def mirror_agreement(system: System, faces: np.ndarray) -> np.ndarray:
    """The simpler score, for a model that offers no dropout."""
    return system.compare(system.embed(faces), system.embed(faces[:, :, ::-1]))


@dataclass(frozen=True, eq=False)
class Selection:
    names: list[str]  # With labels, women and men alternate, so that every first part is balanced too.
    crops: np.ndarray
    female: np.ndarray | None
    method: str


def _qualities(lfw: Lfw, system: System, images: list[str]) -> tuple[dict[str, float], str]:
    given = {name: lfw.labels.of(name).quality for name in images}
    if any(quality is not None for quality in given.values()):
        return {name: -np.inf if quality is None else quality for name, quality in given.items()}, "the labels' quality"
    names, crops = lfw.crops(images)
    score, method = (
        (ser_fiq, "SER-FIQ") if system.embedder.has_dropout else (mirror_agreement, "the cosine to its mirror image")
    )
    scores = remember_rows("Scoring quality", system.manifest.embedder_stamp, lambda part: score(system, part), crops)
    return dict(zip(names, scores.tolist(), strict=True)), method


def select(lfw: Lfw, system: System, *, sample: int | None = None, without: Collection[str] = ()) -> Selection:
    """The best image of each person, for as many of the best men as there are women. `without` names people."""
    images = [name for name in lfw.images if person(name) not in without]
    genders = {name: lfw.labels.of(name).female for name in images}
    labelled = set(genders.values()) >= {True, False}
    if not labelled and any(gender is not None for gender in genders.values()):
        raise DataError("The labels name only one gender for LFW. Give both lists, or a table that holds both.")
    groups = [[name for name in images if genders[name] is one] for one in ((True, False) if labelled else (None,))]
    size = (sample or PAPER_SIZE) // len(groups)
    if sample:  # Scoring every image would take most of a short run.
        drawn = [set(hash_order(map(person, group))[:size]) for group in groups]
        groups = [[name for name in group if person(name) in some] for group, some in zip(groups, drawn, strict=True)]
    quality, method = _qualities(lfw, system, [name for group in groups for name in group])
    best = {person(name): name for name in sorted(quality, key=quality.__getitem__)}
    ranked = sorted(best.values(), key=lambda name: -quality[name])
    usable = [lfw.crops([name for name in ranked if name in group][:size])[0] for group in map(set, groups)]
    size = min(map(len, usable))
    names = [name for row in zip(*(hash_order(group[:size]) for group in usable), strict=True) for name in row]
    female = np.array([genders[name] for name in names], bool) if labelled else None
    return Selection(names, lfw.crops(names)[1], female, method)
