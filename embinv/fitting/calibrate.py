"""Thresholds and a prior for an embedder, from a set of faces."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from embinv._util.progress import note
from embinv.attacks.prior import Prior
from embinv.datasets.faces import Face
from embinv.errors import DataError
from embinv.measures.errors import strangers_in, thresholds
from embinv.measures.scores import comparison_scores
from embinv.protections.pemiu import PEMIU, block_sizes
from embinv.protections.unprotected import UNPROTECTED
from embinv.system.manifest import Manifest, Thresholds
from embinv.vectors import Metric, score, unit

FEWEST_FACES = 200
_COMPARISONS = 20_000


def held_out_thresholds(faces: Sequence[Face], embeddings: np.ndarray, metric: Metric) -> Thresholds:
    owners = np.unique([face.owner for face in faces], return_inverse=True)[1]
    strangers = np.argwhere(np.triu(owners[:, None] != owners))
    comparisons = strangers[np.random.RandomState(0).permutation(len(strangers))[:_COMPARISONS]]
    people = owners[comparisons]
    if not (plain := thresholds(score(embeddings[comparisons[:, 0]], embeddings[comparisons[:, 1]], metric), people)):
        raise DataError("Too few people: thresholds need five or more in the tenth that is held out. Add more people.")
    if (lowest := float(next(iter(plain)))) > 0.001:
        note(f"The held-out people are too few to set a threshold below an FMR of {lowest:.1%}. 460 people give 0.1%.")
    shuffled = {
        str(size): thresholds(comparison_scores(PEMIU(size), unit(embeddings), comparisons, (0, 1)), people)
        for size in block_sizes(embeddings.shape[1])
    }
    caveat = "" if all(face.person for face in faces) else "; images with no identity count as different people"
    return Thresholds(
        source=f"{len(faces)} held-out faces{caveat}",
        non_mated_pairs=strangers_in(people),
        values={UNPROTECTED: plain} | shuffled,
    )


def calibrate(folder: Path, manifest: Manifest, faces: Sequence[Face], embeddings: np.ndarray) -> None:
    """Write the prior, from the fitting faces, and set the thresholds, from the held-out ones."""
    held_out = np.array([face.held_out for face in faces])
    manifest.thresholds = held_out_thresholds(
        [face for face in faces if face.held_out], embeddings[held_out], manifest.metric
    )
    Prior.fit(embeddings[~held_out]).save(folder / "prior.npz")
    manifest.provenance["prior"] = {"faces": int((~held_out).sum())}
