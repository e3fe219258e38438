"""Whether the threshold holds for everybody: errors within each group of people, and on poor photos."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from embinv._util.progress import track
from embinv.datasets.faces import Face, load_crops, sample
from embinv.datasets.labels import Label
from embinv.errors import DataError
from embinv.measures.cohort import Victims, rebuilt
from embinv.measures.rates import mean, share
from embinv.measures.recovery import gender_accuracy
from embinv.measures.results import Evaluation, Group
from embinv.paper.bench import Bench
from embinv.photo.degrade import Degradation
from embinv.vectors import accepted

POOR_PHOTOS = {
    "Clean": Degradation(),
    "Small": Degradation(side=32),
    "Dim": Degradation(side=56, brightness=0.3, noise=3),
    "Blurred": Degradation(side=56, blur=2),
    "Noisy": Degradation(side=56, noise=12),
    "Compressed": Degradation(side=48, jpeg=20),
    "Small, dim, noisy and compressed": Degradation(side=36, brightness=0.45, noise=4, jpeg=60),
    # `embinv train` shows an embedder none of these.
    "Shaken": Degradation(side=56, shake=7),
    "Overexposed": Degradation(side=56, brightness=1.8),
    "Blocky": Degradation(side=32, blocky=True),
    "Compressed as WebP": Degradation(side=56, webp=10),
}
_MOST = 1500  # photos on each side


def _errors(bench: Bench, first: np.ndarray, second: np.ndarray, people: np.ndarray) -> Group:
    """Every photo of one side against every photo of the other. Row i of each shows person i."""
    if not bench.view2.thresholds:
        return Group()
    numbers = np.unique(people, return_inverse=True)[1][:_MOST]
    matches = accepted(
        np.array([bench.system.compare(one, second[:_MOST]) for one in first[:_MOST]]),
        next(iter(bench.view2.thresholds.values())),
    )
    alike, distinct = numbers[:, None] == numbers, np.tri(len(numbers), k=-1, dtype=bool)
    kinds = {"fmr": ~alike & distinct, "fnmr": np.eye(len(numbers), dtype=bool)}
    outcomes = {"fmr": matches, "fnmr": ~matches}
    return Group(**{n: share(outcomes[n][at], numbers[np.argwhere(at)]) for n, at in kinds.items() if at.any()})


def members(labels: Sequence[Label]) -> dict[str, list[int]]:
    """The rows of each group, of each gender, and of each gender within a group."""
    rows = defaultdict(list)
    for row, label in enumerate(labels):
        gender = {True: "female", False: "male", None: None}[label.female]
        for name in {label.group, gender and f"{label.group or 'Everyone'}, {gender}"}:
            rows[name].append(row)
    return {name: rows[name] for name in sorted(filter(None, rows))}


def held_out_with_groups(faces: Sequence[Face]) -> list[Face]:
    chosen = [face for face in faces if face.held_out and face.label.group and face.label.female is not None]
    if faces and not chosen:
        raise DataError("The labels give no image of --faces a gender and a group. Add its table to --labels.")
    return chosen


def compared_groups(bench: Bench, results: Evaluation) -> None:
    """Among View 2's own people, as far as their labels tell them apart."""
    for name, rows in members([bench.lfw.labels.of(image) for image in bench.images[bench.mated[:, 0]]]).items():
        first, second = bench.view2.embeddings[bench.mated[rows].T]
        title = f"{bench.lfw.name}: {name.removeprefix('Everyone, ')}"
        results.groups[title] = _errors(bench, first, second, bench.view2.people[bench.mated[rows, 0]])


def held_out_groups(bench: Bench, results: Evaluation, faces: Sequence[Face]) -> None:
    """How well each group is rebuilt. These faces look like the training set's, so an FMR on them would flatter."""
    faces, crops = load_crops(sample(faces, bench.plan.sample))
    owners, female = np.unique([f.owner for f in faces], return_inverse=True)[1], [f.label.female for f in faces]
    embeddings = bench.system.embed_data_set(crops)
    everyone = Victims.with_one_photo(embeddings, owners, np.array(female))
    similarities = bench.view2.closeness(rebuilt(bench.system, embeddings), embeddings)
    for name, rows in (members([face.label for face in faces]) | {"Everyone": list(range(len(faces)))}).items():
        some = everyone[rows]
        gender = gender_accuracy(bench.system, some.embeddings, some)
        results.groups[name] = Group(similarity=mean(similarities[rows], some.people), gender=gender)


def poor_photos(bench: Bench, results: Evaluation) -> None:
    """Both photos of each comparison are made poor, after they have been aligned."""
    mated = bench.sampled[:_MOST]
    rows, sides = np.unique(mated, return_inverse=True)
    crops = bench.lfw.crops(bench.images[rows].tolist())[1]
    for name, degradation in track(POOR_PHOTOS.items(), "Poor photos"):
        random = np.random.RandomState(bench.plan.seed_for("poor"))
        embeddings = bench.system.embed_data_set(np.stack([degradation.apply(crop, random) for crop in crops]))
        first, second = embeddings[sides.reshape(-1, 2).T]
        results.poor_photos[name] = _errors(bench, first, second, bench.view2.people[mated[:, 0]])
