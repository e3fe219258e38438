"""Thresholds and a prior for an embedder, from a set of faces."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from embinv.attacks.prior import Prior
from embinv.datasets.faces import Face
from embinv.errors import DataError
from embinv.evaluation import metrics
from embinv.evaluation.scores import row_scores
from embinv.protections.pemiu import PEMIU, block_sizes
from embinv.system.manifest import UNPROTECTED, Manifest, Thresholds
from embinv.vectors import cosine

FEWEST_FACES = 200
_PAIRS = 20_000


def held_out_thresholds(faces: Sequence[Face], embeddings: np.ndarray) -> Thresholds:
    owners = np.unique([face.owner for face in faces], return_inverse=True)[1]
    first, second = np.nonzero(np.triu(owners[:, None] != owners))
    if not len(first):
        raise DataError("Too few people: thresholds need two or more in the tenth that is held out. Add more people.")
    drawn = np.random.RandomState(0).permutation(len(first))[:_PAIRS]
    references, probes = embeddings[first[drawn]], embeddings[second[drawn]]
    scores = {UNPROTECTED: cosine(references, probes)} | {
        str(size): row_scores(PEMIU(size), references, probes, seeds=(0, 1))
        for size in block_sizes(embeddings.shape[1])
    }
    caveat = "" if all(face.person for face in faces) else "; images with no identity count as different people"
    return Thresholds(
        source=f"{len(faces)} held-out faces{caveat}",
        non_mated_pairs=len(drawn),
        values={condition: metrics.thresholds(values) for condition, values in scores.items()},
    )


def calibrate(folder: Path, manifest: Manifest, faces: Sequence[Face], embeddings: np.ndarray) -> None:
    """Write the prior, from the fitting faces, and set the thresholds, from the held-out ones."""
    held_out = np.array([face.held_out for face in faces])
    manifest.thresholds = held_out_thresholds([face for face in faces if face.held_out], embeddings[held_out])
    Prior.fit(embeddings[~held_out]).save(folder / "prior.npz")
    manifest.provenance["prior"] = {"faces": int((~held_out).sum())}
