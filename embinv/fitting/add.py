"""Turn an outside embedder, or just its embeddings, into a system, by fitting an adapter into a bundled inverter."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import binom

from embinv._util.cache import remember_rows
from embinv._util.files import bundled
from embinv._util.progress import note
from embinv.datasets import fitted
from embinv.datasets.embeddings import EmbeddingSet
from embinv.datasets.faces import Face, load_crops, set_aside
from embinv.datasets.names import Names
from embinv.datasets.samples import NAME, samples, towards_their_draws
from embinv.errors import DataError, ModelError
from embinv.fitting.calibrate import FEWEST_FACES, calibrate
from embinv.fitting.gender_probe import fit_quadratic_probe
from embinv.fitting.models import Model
from embinv.fitting.scaling import CANDIDATES, choose_scaling
from embinv.system import System
from embinv.system.adapter import Adapter
from embinv.system.gender_probe import USABLE, GenderProbe
from embinv.system.manifest import LEARNT_PRIOR, Manifest, writing
from embinv.system.registry import reference
from embinv.system.runtime import OnnxEmbedder, Scaling
from embinv.system.scale import fit_plane
from embinv.vectors import Metric, cosine, unit

_JUDGED = 200  # held-out faces
_REBUILT, _AMPLE = 6000, 40  # faces, and faces for each number of an embedding
_BOLDER = 2.0
_COMMON = 0.5  # Where strangers have a higher cosine, the model's users compare by distance.


def made_up_faces(base: System, count: int) -> list[Face]:
    return set_aside([Face(name, partial(bytes, data)) for name, data in samples(base, count)])


def _judge(adapter: Adapter, source: np.ndarray, target: np.ndarray) -> dict[str, float]:
    """How often a held-out embedding lands nearer to its own face than to any other. Their own come first."""
    scores = unit(adapter(source) - target.mean(0)) @ unit(target - target.mean(0)).T
    found, (count, among) = int((scores.argmax(1) == np.arange(len(scores))).sum()), scores.shape
    figures = f"{found / count:.0%} of {count} held-out embeddings land nearest to their own face"
    figures += f", and chance is {1 / among:.1%}"
    if found < count and binom.sf(found - 1, count, 2 / among) > 1e-3:  # Gender alone would double the chance.
        raise DataError(
            f"The fit is no better than chance: {figures}. Check that each embedding carries the name of its own "
            "photo, and that the model is a face embedder."
        )
    note(f"The fit: {figures}.")
    return {"found": round(found / count, 3), "among": among, "cosine": round(float(scores.diagonal().mean()), 3)}


def _gate(faces: Sequence[Face], source: np.ndarray, female: np.ndarray) -> tuple[GenderProbe, np.ndarray] | None:
    """The gender probe with its logits for these faces, unless it hardly beats chance on unseen people."""
    people = [face.owner for face in faces]
    probe = fit_quadratic_probe(source, female, people)
    logits = probe.logits(source, people) if probe else None
    if (
        probe is None
        or logits is None
        or np.mean([np.mean((logits > 0)[(female > 0.5) == one] == one) for one in (0, 1)]) < USABLE
    ):
        note("There is no gender probe: the faces are too few or of one gender, or the embeddings hardly tell it.")
        return None
    return probe, logits


def corrected(
    adapter: Adapter, source: np.ndarray, held_out: np.ndarray, seen: Callable[[np.ndarray], np.ndarray]
) -> Adapter:
    """The model sees rebuilt faces a little differently from photos. Fitting on those too can make up for it.

    `seen` gives its embeddings of the faces that are rebuilt from the adapter's outputs.
    """
    photos, mean = source[:: -(-len(source) // _REBUILT)], source.mean(0)
    asked = adapter(photos)
    again = seen(asked)

    def fitted_on(*sources: np.ndarray) -> Adapter:
        rows = np.concatenate(sources)
        gate = (adapter.gate, adapter.gate.logits(rows).mean(0)) if adapter.gate else None
        return Adapter.fit(rows, np.tile(asked, (len(sources), 1)), gate)

    def likeness(one: Adapter) -> float:
        return float(cosine(seen(one(held_out)) - mean, held_out - mean).mean())

    return max(adapter, fitted_on(again), fitted_on(again, photos), key=likeness)


def _fit(
    manifest: Manifest,
    folder: Path,
    faces: Sequence[Face],
    crops: np.ndarray,
    embeddings: np.ndarray,
    base: System,
    model: Model | None = None,
) -> System:
    """The system appears whole or not at all."""
    manifest.made_up = 2 * sum(bool(NAME.fullmatch(face.name)) for face in faces) > len(faces) or None
    if len(faces) < 10 * manifest.length and not manifest.made_up:
        note(f"{len(faces)} faces are few. The adapter and the prior get much better up to {20 * manifest.length}.")
    manifest.plane = fit_plane(embeddings) if manifest.metric == "euclidean" else None
    source, target = unit(embeddings), base.embed_data_set(crops)
    fitting, gate = np.array([not face.held_out for face in faces]), None
    if base.gender_probe:
        given = np.array([face.label.female for face in faces], float)
        female = np.where(np.isnan(given), base.gender(target), given)[fitting]
        gate = _gate([face for face in faces if not face.held_out], source[fitting], female)
        guessed = f"{np.isnan(given[fitting]).sum():,} of them model-labelled by the probe of {base.name}"
        manifest.gender_probe = (
            f"Fitted on {len(female):,} {'made-up ' * bool(manifest.made_up)}faces, {guessed}." * bool(gate)
        )
    aims = towards_their_draws(base, [face.name for face in faces], target)
    adapter = Adapter.fit(source[fitting], aims[fitting], gate)
    if gate and manifest.made_up:
        adapter.weight[-1] *= _BOLDER  # That row moves a face towards its gender, which made-up ones show faintly.
    judged, others = (
        list({faces[row].owner: row for row in np.flatnonzero(part).tolist()}.values())[:_JUDGED]
        for part in (~fitting, fitting)
    )
    quality = _judge(adapter, source[judged], target[(judged + others)[:_JUDGED]])
    if model and not manifest.made_up and fitting.sum() >= _AMPLE * manifest.length:

        def seen(asked: np.ndarray) -> np.ndarray:
            stamp = manifest.embedder_stamp, base.manifest.checksums
            return unit(remember_rows("Rebuilding faces", stamp, lambda part: model.embedder(base.invert(part)), asked))

        adapter = corrected(adapter, source[fitting], source[judged], seen)
    manifest.provenance["adapter"] = manifest.provenance.get("adapter", {}) | quality
    manifest.provenance["adapter"] |= {"into": reference(base), "faces": len(faces)}
    manifest.licence = f"Embedder: {manifest.licence}. Inverter: {base.manifest.licence}"
    with writing(folder, manifest, new=True) as scratch:
        if model and model.reference and model.copy:
            shutil.copyfile(model.reference.file, scratch / "embedder.onnx")
            manifest.embedder = None
        if base.folder.parent == bundled("models").resolve():
            manifest.inverter_of = base.name
        else:  # A user's folder may move or change.
            for name in filter(base.has, ("inverter.onnx", LEARNT_PRIOR)):
                shutil.copyfile(base.file(name), scratch / name)
        adapter.save(scratch / "adapter.npz")
        if gate:
            gate[0].save(scratch / "probe.npz")
        calibrate(scratch, manifest, faces, embeddings)
        fitted.record(scratch, [] if manifest.made_up else faces, base)
    return System(folder)


def check_base(base: System) -> None:
    if base.manifest.embedder or base.has("adapter.npz"):
        raise ModelError(
            f"{base.name} has an outside embedder. Leave out --inverter, or name a system that you trained."
        )


def add(
    model: Model,
    folder: Path,
    faces: Sequence[Face],
    *,
    base: System,
    scalings: Sequence[Scaling] = CANDIDATES,
    lfw_folds: Sequence[int] = (),
) -> System:
    """Write a system for `model` into `folder`, borrowing the inverter of `base`."""
    embedder = model.embedder
    faces, crops = load_crops(faces, at_least=FEWEST_FACES)
    manifest = Manifest(
        title=model.title,
        description=f"An outside embedder, which borrows the inverter of {base.name}.",
        licence=model.licence,
        length=embedder.length,
        embedder=model.reference,
        fitted_on_lfw_folds=list(lfw_folds),
    )
    if isinstance(embedder, OnnxEmbedder):
        manifest.provenance["adapter"] = {"separation": round(choose_scaling(embedder, faces, crops, scalings), 2)}
        manifest.scaling = embedder.scaling
    else:
        manifest.plugin, manifest.metric = embedder.kind.name, embedder.kind.metric
    embeddings = remember_rows("Embedding", manifest.embedder_stamp, embedder, crops)
    return _fit(manifest, folder, faces, crops, embeddings, base, model)


def matched(data: EmbeddingSet, faces: Sequence[Face]) -> dict[str, int]:
    """Each photo's row. A photo that has none, or several since it shows several faces, is left out."""
    if not data.names:
        raise DataError(f"{data.name} names no photos. Save each embedding with its photo's file name.")
    find, usable = Names(data.names).find, set(data.usable.tolist())
    rows = {face.name: row for face in faces if (row := find(face.name)) is not None and row in usable}
    note(f"{len(rows):,} of the {len(faces):,} photos have one embedding, and are used.")
    if len(rows) < FEWEST_FACES:
        raise DataError(
            f"Only {len(rows)} photos have an embedding under their name, and {FEWEST_FACES} are needed. The photos "
            f"have names such as {faces[0].name}, and the embeddings such as {data.names[0]}."
        )
    return rows


def add_embeddings(
    data: EmbeddingSet,
    rows: dict[str, int],
    folder: Path,
    faces: Sequence[Face],
    *,
    base: System,
    metric: Metric | None,
) -> System:
    """Write a system that has no model. `rows` has each face's row of the data."""
    faces, crops = load_crops(faces, at_least=FEWEST_FACES)
    embeddings = data.rows(np.array([rows[face.name] for face in faces]))
    if metric is None and np.square(unit(embeddings).mean(0)).sum() > _COMMON:
        metric = "euclidean"
        note("Even strangers have a high cosine here, so the system compares by distance. --metric says otherwise.")
    manifest = Manifest(
        title=folder.name,
        description="Fitted from embeddings alone. It rebuilds faces, and cannot embed or score them.",
        licence="that of its makers",
        length=data.length,
        metric=metric or "cosine",
    )
    return _fit(manifest, folder, faces, crops, embeddings, base)
