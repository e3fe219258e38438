"""Turn an outside embedder into a system, by fitting an adapter into a bundled inverter."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embinv.adapter import Adapter
from embinv.errors import ModelError
from embinv.faces import Face, load_crops
from embinv.files import sha256
from embinv.fitting.calibrate import FEWEST_FACES, calibrate
from embinv.fitting.presets import PRESETS
from embinv.fitting.probe import fit_probe
from embinv.fitting.scaling import CANDIDATES, choose_scaling
from embinv.manifest import Manifest, Outside, writing
from embinv.memo import remember_rows
from embinv.pemiu import block_sizes
from embinv.progress import note
from embinv.registry import reference
from embinv.runtime import OnnxEmbedder, Scaling
from embinv.system import System


@dataclass(frozen=True)
class Model:
    """An embedder to add, opened."""

    path: Path
    embedder: OnnxEmbedder
    reference: Outside
    title: str
    licence: str = "that of its makers"
    scaling: Scaling | None = None  # if it is known
    copy: bool = False  # The file is a temporary export, so it goes into the system's folder.


def open_model(model: str) -> Model:
    """A preset by its name, or an ONNX file."""
    if preset := PRESETS.get(model):
        note(f"{preset.title}, from huggingface.co/{preset.file.repo}. Licence: {preset.licence}.")
        path = preset.file.fetch()
        reference = Outside(repo=preset.file.repo, file=preset.file.name, sha256=preset.file.sha256)
        return Model(path, OnnxEmbedder(path), reference, preset.title, preset.licence, preset.scaling)
    path = Path(model).expanduser().absolute()
    if not path.is_file():
        raise ModelError(
            f"{model} is neither a file nor a preset. Give an .onnx or .pth file, or {', '.join(PRESETS)}."
        )
    return Model(path, OnnxEmbedder(path), Outside(file=str(path), sha256=sha256(path)), path.stem)


def add(
    model: Model,
    folder: Path,
    faces: Sequence[Face],
    *,
    base: System,
    scalings: Sequence[Scaling] = CANDIDATES,
    lfw_folds: Sequence[int] = (),
) -> System:
    """Write a system for `model` into `folder`, borrowing the inverter of `base`. It appears whole or not at all."""
    embedder = model.embedder
    if not block_sizes(embedder.length):
        raise ModelError(f"The model's vectors have length {embedder.length}. PE-MIU needs a multiple of 16.")
    if base.manifest.embedder or base.has("adapter.npz"):
        raise ModelError(f"{base.name} has borrowed its own inverter. Give a bundled system to --inverter.")
    inverter = base.file("inverter.onnx")
    faces, crops = load_crops(faces, at_least=FEWEST_FACES)
    if len(faces) < 10 * embedder.length:
        note(f"{len(faces)} faces are few. The adapter and the prior get much better up to {20 * embedder.length}.")
    separation = choose_scaling(embedder, faces, crops, scalings)
    manifest = Manifest(
        title=model.title,
        description=f"An outside embedder, with an inverter that began as that of {base.name}.",
        licence=f"Embedder: {model.licence}. Inverter: {base.manifest.licence}",
        length=embedder.length,
        scaling=embedder.scaling,
        embedder=model.reference,
        fitted_on_lfw_folds=list(lfw_folds),
        provenance={"adapter": {"into": reference(base), "faces": len(faces), "separation": round(separation, 2)}},
    )
    embeddings = remember_rows("embeddings", manifest.embedder_key, embedder, crops)
    fitting = np.array([not face.held_out for face in faces])
    adapter = Adapter.fit(embeddings[fitting], base.embed_data_set(crops)[fitting])
    labelled = [row for row, face in enumerate(faces) if face.label.female is not None and not face.held_out]
    if labelled:
        female = np.array([faces[row].label.female for row in labelled])
        probe = fit_probe(embeddings[labelled], female, [faces[row].owner for row in labelled])
        manifest.probe = f"Fitted on {len(labelled):,} labelled faces."
    elif base.probe:
        probe = adapter.carry(base.probe)
        manifest.probe = f"Carried over from {base.name} through the adapter, since there were no gender labels."
    with writing(folder, manifest) as scratch:
        if model.copy:
            shutil.copyfile(model.path, scratch / "embedder.onnx")
            manifest.embedder = None
        shutil.copyfile(inverter, scratch / "inverter.onnx")
        adapter.save(scratch / "adapter.npz")
        if manifest.probe:
            probe.save(scratch / "probe.npz")
        calibrate(scratch, manifest, faces, embeddings)
    return System(folder)
