"""How often strangers of one group are taken for each other, and a firm threshold that holds in every group.

The people are those of View 2, who are in no training set. Half of them set the firm threshold, and the other half
show how well it holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from embinv._util.progress import track
from embinv.datasets.faces import Face, hash_order, load_crops, sample
from embinv.datasets.labels import Label
from embinv.datasets.lfw import person
from embinv.measures.errors import threshold_at
from embinv.measures.rates import Rate, share
from embinv.measures.results import Evaluation, Group
from embinv.measures.scores import comparison_scores
from embinv.paper.bench import Bench
from embinv.paper.groups import POOR_PHOTOS, members
from embinv.protections.pemiu import PEMIU
from embinv.protections.unprotected import UNPROTECTED
from embinv.system import registry
from embinv.system.manifest import Firm
from embinv.vectors import accepted, unit

FIRM_FMR = 0.001
_FEWEST_PEOPLE = 20  # of a group, in each half
_TEACHING_FACES = 8000
_PLAIN_PAIRS, _SHUFFLED_PAIRS = 100_000, 5000  # in a group. PE-MIU's comparator is slow.


@dataclass(frozen=True, eq=False)
class _Crowd:
    """Some people of one group, in one light."""

    name: str
    embeddings: np.ndarray
    people: np.ndarray


def _model_labelled(bench: Bench, crops: np.ndarray, teaching: Sequence[Face]) -> list[str]:
    """Each image's group, as a classifier on the default embedder guesses it from all photos of that person."""
    from sklearn.linear_model import LogisticRegression

    labeller, people = registry.load(), bench.view2.people
    faces, taught = load_crops(sample([face for face in teaching if face.label.group], _TEACHING_FACES))
    groups = [face.label.group for face in faces]
    classifier = LogisticRegression(C=10, max_iter=500).fit(labeller.embed_data_set(taught), groups)
    beliefs = np.zeros((people.max() + 1, len(classifier.classes_)))
    np.add.at(beliefs, people, classifier.predict_log_proba(labeller.embed_data_set(crops)))
    return classifier.classes_[beliefs.argmax(1)][people].tolist()


def _crowds(bench: Bench, labels: list[Label], lights: dict[str, np.ndarray], halves: np.ndarray) -> list[_Crowd]:
    people = bench.view2.people
    crowds = []
    for name, listed in members(labels).items():
        rows = np.array(listed)
        counts = np.bincount(halves[np.unique(people[rows])], minlength=2)
        if counts.min() >= _FEWEST_PEOPLE and not name.startswith("Everyone"):
            crowds += [_Crowd(name + light, embeddings[rows], people[rows]) for light, embeddings in lights.items()]
    return crowds


def _scores(bench: Bench, pemiu: PEMIU | None, embeddings: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    if pemiu:
        return comparison_scores(pemiu, unit(embeddings), pairs, (1, 2))
    parts = np.array_split(pairs, 1 + len(pairs) // 5000)
    return np.concatenate([bench.system.compare(*embeddings[part.T]) for part in parts])


def _strangers(bench: Bench, pemiu: PEMIU | None, crowd: _Crowd, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores of random pairs of strangers, and each pair's people. `among` says of each person if they count."""
    rows = np.flatnonzero(among[crowd.people])
    pairs = rows[np.transpose(np.triu_indices(len(rows), 1))]
    pairs = pairs[crowd.people[pairs[:, 0]] != crowd.people[pairs[:, 1]]]
    pairs = pairs[np.random.RandomState(0).permutation(len(pairs))[: _SHUFFLED_PAIRS if pemiu else _PLAIN_PAIRS]]
    return _scores(bench, pemiu, crowd.embeddings, pairs), crowd.people[pairs]


def _passing(found: tuple[np.ndarray, np.ndarray], threshold: float) -> Rate:
    scores, people = found
    return share(accepted(scores, threshold), people)


def _firm(bench: Bench, pemiu: PEMIU | None, crowds: list[_Crowd], halves: np.ndarray, usual: float) -> Firm:
    setting = [threshold_at(_strangers(bench, pemiu, crowd, halves == 0)[0], FIRM_FMR) for crowd in crowds]
    threshold = max(usual, *setting)
    fmrs = {crowd.name: _passing(_strangers(bench, pemiu, crowd, halves == 1), threshold).value for crowd in crowds}
    mated = bench.mated[halves[bench.view2.people[bench.mated[:, 0]]] == 1]
    genuine = _scores(bench, pemiu, bench.view2.embeddings, mated)
    worst = max(fmrs, key=fmrs.__getitem__)
    return Firm(
        threshold=threshold,
        worst_group=worst,
        worst_fmr=round(fmrs[worst], 5),
        matched=round(float(accepted(genuine, threshold).mean()), 4),
        missed=round(float(1 - accepted(genuine, usual).mean()), 4),
    )


def strangers_by_group(bench: Bench, results: Evaluation, teaching: Sequence[Face]) -> None:
    """The groups are those of the labels. Where they have none, a classifier learns them from the `teaching` faces."""
    labels = [bench.lfw.labels.of(image) for image in bench.images]
    is_labelled = any(label.group for label in labels)
    if not results.unprotected.errors.fmr or not (is_labelled or any(face.label.group for face in teaching)):
        return
    crops = bench.lfw.crops(bench.images.tolist())[1]
    if not is_labelled:
        groups = _model_labelled(bench, crops, teaching)
        labels = [replace(label, group=group) for label, group in zip(labels, groups, strict=True)]
    random = np.random.RandomState(bench.plan.seed_for("dim"))
    dim = bench.system.embed_data_set(np.stack([POOR_PHOTOS["Dim"].apply(crop, random) for crop in crops]))
    names = sorted(set(map(person, bench.images)))
    first_half = set(hash_order(names, "firm")[::2])
    halves = np.array([name not in first_half for name in names], int)
    crowds = _crowds(bench, labels, {"": bench.view2.embeddings, ", dim": dim}, halves)
    if not crowds:
        return
    results.data["groups"] = "the data set's" if is_labelled else "model-labelled"
    fmr = results.unprotected.errors.fmr
    usual = results.unprotected.errors.thresholds[fmr]
    for crowd in crowds:
        results.strangers[crowd.name] = Group(fmr=_passing(_strangers(bench, None, crowd, halves >= 0), usual))
    results.firm[UNPROTECTED] = _firm(bench, None, crowds, halves, usual)
    for pemiu, row in zip(track(bench.pemius, "Firm thresholds"), results.shuffles, strict=False):
        results.firm[str(pemiu.block_size)] = _firm(bench, pemiu, crowds, halves, row.errors.thresholds[fmr])
