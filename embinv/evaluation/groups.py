"""The reconstructions and the probe for each group and gender, on faces held out of all training."""

from collections.abc import Sequence

import numpy as np

from embinv.datasets.faces import Face, load_crops, sample
from embinv.errors import DataError
from embinv.evaluation import metrics
from embinv.evaluation.bench import Bench, Section
from embinv.vectors import cosine


def held_out_with_groups(faces: Sequence[Face]) -> list[Face]:
    chosen = [face for face in faces if face.held_out and face.label.group and face.label.female is not None]
    if faces and not chosen:
        raise DataError("The labels give no image of --faces a gender and a group. Add its table to --labels.")
    return chosen


def groups(bench: Bench, faces: Sequence[Face]) -> Section:
    faces, crops = load_crops(sample(faces, bench.plan.sample))
    embeddings = bench.system.embed_data_set(crops)
    similarities = cosine(bench.rebuild(embeddings), embeddings)
    female = np.array([face.label.female for face in faces])
    group = np.array([face.label.group for face in faces])
    right = (bench.system.gender(embeddings) > 0.5) == female if bench.system.gender_probe else None
    everyone = np.ones(len(faces), bool)
    return {
        name: {
            gender: {
                "similarity": round(float(similarities[rows].mean()), 4),
                "probe": None if right is None else metrics.rate(right[rows]),
            }
            for gender, of_gender in (("all", everyone), ("female", female), ("male", ~female))
            if (rows := members & of_gender).any()
        }
        for name, members in (
            {str(name): group == name for name in sorted(set(group))} | {"Everyone": everyone}
        ).items()
    }
