"""Finding the input scaling that an embedder was trained with. A wrong one gives plausible, wrong numbers."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

from embinv._util.progress import note
from embinv.datasets.faces import Face, hash_order
from embinv.errors import ModelError
from embinv.measures.errors import separation
from embinv.photo.geometry import SIZE
from embinv.system.runtime import OnnxEmbedder, Scaling

_RANGES = (
    ((127.5,), (127.5,)),
    ((0.0,), (1.0,)),
    ((0.0,), (255.0,)),
    ((127.5,), (1.0,)),
    ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),  # ImageNet's
)
CANDIDATES = tuple(Scaling(mean, std, channels) for mean, std in _RANGES for channels in ("rgb", "bgr"))
_ROUNDS = ((24, 4), (240, 1))  # pairs to try, and candidates to keep
_SEPARATES = 2.5  # d'. Face embedders reach 4 and more.


def altered(face: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """Another photo of the same face, as near as one can be made: mirrored, moved, relit, blurred and partly hidden."""
    angle, border, shift = random.uniform(-6, 6), SIZE / random.uniform(0.94, 1.06) / 2, random.uniform(-3, 3, 2)
    wide = Image.fromarray(np.pad(face[:, ::-1], ((SIZE // 2,) * 2, (SIZE // 2,) * 2, (0, 0)), "symmetric"))
    box = (*(SIZE - border + shift), *(SIZE + border + shift))
    moved = wide.rotate(angle, Image.Resampling.BILINEAR).resize((SIZE, SIZE), Image.Resampling.BILINEAR, box)
    y, x = np.mgrid[:SIZE, :SIZE] / SIZE - 0.5
    light = random.uniform(0.7, 1.2) * (1 + random.uniform(-1, 1) * x)[..., None] * random.uniform(0.9, 1.1, 3)
    relit = (np.asarray(moved.filter(ImageFilter.GaussianBlur(1.2))) / 255) ** random.uniform(0.6, 1.5) * light
    relit[np.hypot(x / 0.38, (y - 0.08) / 0.42) > 1] = random.uniform(0, 1, 3)
    return (relit.clip(0, 1) * 255).astype(np.uint8)


def _mated_pairs(faces: Sequence[Face], crops: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    rows = defaultdict(list)
    for row, face in enumerate(faces):
        rows[face.owner].append(row)
    twice = [rows[owner][:2] for owner in hash_order(rows) if len(rows[owner]) > 1][:count]
    if len(twice) >= 50:
        return crops[[a for a, _ in twice]], crops[[b for _, b in twice]]
    first = crops[[rows[owner][0] for owner in hash_order(rows)[:count]]]
    random = np.random.RandomState(0)
    return first, np.stack([altered(face, random) for face in first])


def choose_scaling(
    embedder: OnnxEmbedder, faces: Sequence[Face], crops: np.ndarray, candidates: Sequence[Scaling] = CANDIDATES
) -> float:
    """Set the embedder to the candidate that best separates mated from non-mated pairs, and return its d'."""
    first, second = _mated_pairs(faces, crops, _ROUNDS[-1][0])

    def measure(scaling: Scaling, count: int) -> float:
        embedder.scaling = scaling
        with np.errstate(all="ignore"):  # A wrong scale can overflow float16.
            scores = embedder(first[:count]) @ embedder(second[:count]).T
            return float(np.nan_to_num(separation(scores.diagonal(), scores[~np.eye(len(scores), dtype=bool)])))

    for count, keep in _ROUNDS if len(candidates) > 1 else _ROUNDS[-1:]:
        measured = {scaling: measure(scaling, count) for scaling in candidates}
        ranked = sorted(measured, key=lambda scaling: -measured[scaling])
        candidates = ranked[:1] + [one for one in ranked[1:keep] if measured[one] > 0.6 * measured[ranked[0]]]
    best = embedder.scaling = ranked[0]
    if measured[best] < _SEPARATES:
        raise ModelError(
            f"The model does not tell faces apart: at best d' is {measured[best]:.1f}, with {best}, and "
            f"{_SEPARATES} is needed. Either it is no face embedder, or it needs another --mean, --std or --channels."
        )
    runner_up = f" Next best: {ranked[1]} (d' {measured[ranked[1]]:.2f})." if len(ranked) > 1 else ""
    note(f"Input scaling: {best} (d' {measured[best]:.2f}).{runner_up}")
    return measured[best]
