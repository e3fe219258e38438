"""Training as the CLI runs it: from a set of faces to the files of a system's folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from embinv._util.cache import cache_folder, remember_rows
from embinv._util.files import atomic, fingerprint, sha256
from embinv._util.progress import note
from embinv.attacks.learnt_prior import LearntPrior
from embinv.datasets import fitted
from embinv.datasets.faces import Face, load_crops, sample
from embinv.errors import DataError, ModelError, SettingError
from embinv.fitting.calibrate import FEWEST_FACES, calibrate
from embinv.system import System, registry
from embinv.system.adapter import Adapter
from embinv.system.manifest import LEARNT_PRIOR, Manifest, writing
from embinv.system.runtime import OnnxEmbedder
from embinv.training.distillation import LabelledViews
from embinv.training.embedder import train_embedder
from embinv.training.export import export_embedder, export_inverter, load_weights
from embinv.training.inverter import train_inverter
from embinv.training.learnt_prior import fit_learnt_prior
from embinv.training.live import LiveViews
from embinv.training.loop import DEVICE_NAME, Budget, on_device
from embinv.training.networks import LENGTH, EmbedderNetwork, Inverter
from embinv.training.paper import PaperInverter
from embinv.training.photos import Photos
from embinv.training.recognisers import BlackBox, Recogniser, Teacher

FINETUNING = Budget(batch=10, rate=0.7)
_CALIBRATION_FACES = 12_000
_VALIDATION_FACES = 500
_STRANGERS = 30_000


def _checkpoint(*settings: object) -> Path:
    """Named after all that defines the run, its starting weights too, so that the same command finds it again."""
    path = cache_folder("training") / f"{fingerprint(*settings)}.pt"
    note(f"Checkpoint: {path}. If the run is stopped, the same command resumes it.")
    return path


def _split(faces: Sequence[Face]) -> tuple[list[Face], np.ndarray, np.ndarray]:
    """The training faces and their crops, and some held-out crops."""
    faces, crops = load_crops(sorted(faces, key=lambda face: not face.held_out), at_least=FEWEST_FACES)
    held = sum(face.held_out for face in faces)
    if len({face.owner for face in faces[:held]}) < 2:
        raise DataError("Too few people: a tenth of them is held out, and that must be two or more. Add more people.")
    return faces[held:], crops[held:], crops[: held : max(1, held // _VALIDATION_FACES)]


def _record(manifest: Manifest, network: str, start: System | None, run: dict[str, object]) -> None:
    """Add a run to those that led to these weights."""
    earlier = start.manifest.provenance.get(network, []) if start else []
    manifest.provenance[network] = [*earlier, run | {"device": DEVICE_NAME}]


def make_embedder(
    folder: Path,
    faces: Sequence[Face],
    *,
    teacher: Path,
    margin: str,
    views: int,
    budget: Budget,
    start: System | None = None,
    heavy: bool = False,
    freeze: bool = False,
    anchor: float = 0.0,
    fairness: float = 1.0,
) -> System:
    """Train the embedder in `folder`, on from its own weights or those of `start`, and fit its prior and thresholds."""
    own = System(folder) if (folder / "system.json").exists() else None
    start = start or own
    manifest = own.manifest.model_copy(deep=True) if own else Manifest(title=folder.resolve().name)
    if manifest.embedder or "adapter" in manifest.provenance:
        raise ModelError(f"{folder.name} has an outside embedder, which embinv does not train. Name a new folder.")
    if freeze and not start:
        raise SettingError("--freeze keeps trained layers, and a new embedder has none. Add --start, or leave it out.")
    if anchor and not start:
        raise SettingError("--anchor holds on to trained weights, and a new embedder has none. Add --start.")
    if anchor and heavy:
        raise SettingError(
            "--anchor works on labels that are made once, and --heavy makes none. Leave one of them out."
        )
    if OnnxEmbedder(teacher).length != LENGTH:
        raise ModelError(f"The teacher's embeddings must have length {LENGTH}. Give another model to --teacher.")
    torch.manual_seed(budget.seed)
    embedder = EmbedderNetwork()
    if start:
        load_weights(embedder, start.file("embedder.onnx"))
    data = fingerprint(sha256(teacher), "live" if heavy else views, [face.name for face in faces])
    method = ("evened", margin, freeze, anchor, fairness)
    checkpoint = _checkpoint(data, method, budget, start and start.manifest.embedder_checksum)
    training, crops, held_out = _split(faces)
    taught = cache_folder("distillation") / (f"{data}-{budget.seed}" if budget.seed and views > 2 else data)
    labelled: LabelledViews | LiveViews
    checks: LabelledViews | LiveViews
    if heavy:
        labelled, checks = LiveViews(crops, teacher, budget), LiveViews(held_out, teacher)
    else:
        labelled = LabelledViews(crops, teacher, views=views, folder=taught / "views", seed=budget.seed)
        checks = LabelledViews(held_out, teacher, views=1, folder=taught / "held-out")
        if anchor and start:
            labelled.anchor(start.file("embedder.onnx"), anchor)
    run = train_embedder(
        embedder,
        labelled,
        training,
        checks,
        margin=margin,
        budget=budget,
        checkpoint=checkpoint,
        trained=bool(start),
        freeze=freeze,
        fairness=fairness,
    )
    recipe = {"teacher": teacher.name, "margin": margin, "faces": len(crops), "rate": budget.rate, "freeze": freeze}
    recipe |= {"fairness": fairness} | ({"heavy": True} if heavy else {"views": views, "anchor": anchor})
    _record(manifest, "embedder", start, recipe | run)
    some, crops = load_crops(sample(faces, _CALIBRATION_FACES))
    with writing(folder, manifest) as scratch:
        export_embedder(embedder, scratch / "embedder.onnx")
        manifest.checksums["embedder.onnx"] = sha256(scratch / "embedder.onnx")
        embeddings = remember_rows("Embedding", manifest.embedder_stamp, OnnxEmbedder(scratch / "embedder.onnx"), crops)
        calibrate(scratch, manifest, some, embeddings)
        fitted.record(scratch, faces, own, start)
        for stale in ("probe.npz", "results.json"):
            (scratch / stale).unlink(missing_ok=True)
        manifest.gender_probe = ""
        manifest.inverter_is_outdated = bool(own and own.inverter_owner.has("inverter.onnx")) or None
    checkpoint.unlink()
    del labelled, checks
    shutil.rmtree(taught, ignore_errors=True)
    return System(folder)


def _borrow(start: System, system: System, crops: np.ndarray, embeddings: np.ndarray) -> Inverter:
    """The inverter of `start`, with the map from the system's embeddings folded into its input projection."""
    owner = start.inverter_owner
    theirs, ours = Inverter(LENGTH if owner.adapter else owner.length), Inverter(system.length)
    load_weights(theirs, owner.file("inverter.onnx"))
    weights, known = theirs.state_dict(), torch.from_numpy(embeddings)
    wanted = None
    if system.manifest.inverter_is_outdated and owner is not start:  # Its adapter is of no use any more.
        wanted = owner.embed_data_set(crops)
    elif start.manifest.embedder_stamp != system.manifest.embedder_stamp:
        wanted = start.adapted(start.embed_data_set(crops))
    elif start.adapter:  # Only one linear map can be folded in.
        wanted = start.adapted(embeddings)
    if wanted is not None:
        adapter = Adapter.fit(embeddings, wanted)
        weights |= {"mean": known.mean(0), "basis": torch.from_numpy(adapter.weight) @ theirs.basis}
    ours.load_state_dict(weights)
    if wanted is not None:  # The map must be free to take in what the other embedder did not see.
        ours.basis = nn.Parameter(ours.basis)
    return ours


def _learnt_prior(system: System, embeddings: np.ndarray, kept: Path) -> LearntPrior:
    """The system's own, or a new one. That is `kept` beside the checkpoint until the run ends."""
    if system.learnt_prior and not system.adapter and not system.manifest.inverter_is_outdated:
        return system.learnt_prior
    if not kept.exists():
        with atomic(kept) as scratch, scratch.open("wb") as file:
            fit_learnt_prior(embeddings).save(file)
    return LearntPrior.load(kept)


def make_inverter(
    system: System,
    faces: Sequence[Face],
    *,
    budget: Budget,
    start: System | None = None,
    paper: bool = False,
    heavy: bool = False,
    teacher: Path | None = None,
) -> System:
    """Train a system's inverter, on from its own weights or those of `start`."""
    manifest = system.manifest
    if system.metric != "cosine" or system.cannot_embed:
        raise ModelError(system.cannot_embed or f"{system.name} compares by distance, and training needs cosines.")
    network = "paper" if paper else "steered"
    if start is None and system.inverter_owner.has("inverter.onnx"):
        start = system if manifest.provenance.get("inverter", [{}])[-1].get("network", "steered") == network else None
    borrowed = manifest.provenance.get("adapter")
    if heavy and paper:
        raise SettingError("--heavy sets the batch of embinv's own recipe, and --paper is another. Leave it out.")
    if teacher:
        OnnxEmbedder(teacher)  # It says what is wrong with a file that is no embedder.
    embedder = EmbedderNetwork()
    load_weights(embedder, (registry.load(borrowed["into"]) if borrowed else system).file("embedder.onnx"))
    names = [face.name for face in faces]
    method = (network, "clean portraits", teacher and sha256(teacher))
    checkpoint = _checkpoint(manifest.embedder_stamp, names, method, budget, start and start.inverter_stamp)
    training, crops, held_out = _split(faces)
    embeddings = system.embed_data_set(crops)
    outside = None
    if borrowed:
        bridge = Adapter.fit(registry.load(borrowed["into"]).embed_data_set(crops), embeddings).weight
        outside = BlackBox(system.embed, bridge)
    prior = _learnt_prior(system, embeddings, checkpoint.with_suffix(".npz"))
    torch.manual_seed(budget.seed)
    step = max(1, len(crops) // 10_000)
    inverter: nn.Module
    if paper:
        inverter = PaperInverter(system.length)
        if start:
            load_weights(inverter, start.file("inverter.onnx"))
    elif start:
        inverter = _borrow(start, system, crops[::step], embeddings[::step])
    else:
        inverter = Inverter(system.length)
        inverter.fit_input(torch.from_numpy(embeddings))
    recipe = {"network": network, "faces": len(crops), "rate": budget.rate, "heavy": heavy}
    recogniser = Recogniser(on_device(embedder).eval().requires_grad_(False), outside)
    looks = remember_rows("Looking at the faces", manifest.embedder_stamp, recogniser.appearance, crops)
    second = Teacher.of(teacher, crops, [face.owner for face in training]) if teacher else None
    run = train_inverter(
        inverter,
        recogniser,
        Photos(training, crops, embeddings, looks),
        prior.draw(min(_STRANGERS, len(crops)), seed=budget.seed + 1),
        held_out[:: max(1, len(held_out) // 100)],
        budget=budget,
        checkpoint=checkpoint,
        realism_from=0 if start else 0.1,
        teacher=second,
    )
    manifest = Manifest.read(system.folder)  # A gender probe may have been fitted in the meantime.
    _record(manifest, "inverter", start, recipe | {"teacher": teacher.name if teacher else ""} | run)
    manifest.inverter_is_outdated = manifest.inverter_of = None
    with writing(system.folder, manifest) as scratch:
        fitted.record(scratch, faces, system, start)
        export_inverter(inverter, scratch / "inverter.onnx", length=system.length)
        prior.save(scratch / LEARNT_PRIOR)
        for stale in ("adapter.npz", "results.json"):
            (scratch / stale).unlink(missing_ok=True)
    checkpoint.unlink()
    checkpoint.with_suffix(".npz").unlink(missing_ok=True)
    return System(system.folder)
