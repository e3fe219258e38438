"""`embinv add`, `embinv samples`, `embinv list` and `embinv remove`."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from embinv._util.files import check_writable, write_bytes
from embinv._util.progress import note
from embinv.cli.options import PairList, Plugins, load_plugins
from embinv.cli.train import require_torch
from embinv.datasets.embedding_files import Choices, Reading, read_embeddings
from embinv.datasets.faces import catalogue, sample, set_aside
from embinv.datasets.samples import USUAL_COUNT, is_sample
from embinv.datasets.samples import samples as draw_samples
from embinv.errors import EmbinvError, SettingError
from embinv.measures.stored import evaluation_of
from embinv.system import System, registry
from embinv.vectors import Metric

if TYPE_CHECKING:
    from embinv.fitting.models import Model

_LFW_FOLDS = (0, 1, 2, 3, 4)
_MADE_UP = 4000


def _open(model: str, output: str | None, scratch: Path) -> "Model":
    from embinv.fitting.models import open_model

    if Path(model).suffix.lower() not in (".pth", ".pt"):
        return open_model(model, output)
    require_torch()
    from embinv.training.iresnet import export_checkpoint, kind_of

    kind, exported = kind_of(Path(model)), scratch / "exported.onnx"
    note(f"Taking it for {kind.title}. Licence: {kind.licence}. Exporting it to ONNX.")
    export_checkpoint(Path(model), kind, exported)
    return replace(open_model(str(exported)), title=kind.title, licence=kind.licence, scaling=kind.scaling, copy=True)


def add(
    model: str | None = None,
    /,
    *,
    embeddings: Path | None = None,
    name: str | None = None,
    faces: tuple[Path, ...] = (),
    labels: tuple[Path, ...] = (),
    plugin: Plugins = (),
    max_faces: int = 16_000,
    lfw: Path | None = None,
    pair_list: PairList = None,
    inverter: str = registry.DEFAULT,
    mean: tuple[float, ...] = (),
    std: tuple[float, ...] = (),
    channels: Literal["rgb", "bgr"] | None = None,
    finetune: float = 0,
    output: str | None = None,
    metric: Metric | None = None,
    reading: Annotated[Reading, Parameter(name="*")] = Reading(),
) -> None:
    """Turn a face embedder, or just its embeddings of some photos, into a system.

    Args:
        model: An ONNX file that takes a 112x112 face, the .pth of one of the paper's networks, the name of an embedder
            in a --plugin, or arcface-r100, buffalo-l, buffalo-s, sface or auraface.
        embeddings: In place of a model: its embeddings of --faces, each with its photo's file name.
        name: By default the model's or the file's name.
        faces: Folders or archives to fit on, aligned or not. By default made-up portraits, which are the worse choice.
        labels: Gender labels for those faces. Where there are none, the bundled probe guesses them.
        plugin: A Python file with an embedder of your own.
        max_faces: Use at most this many of the faces.
        lfw: In place of --faces: fit on the people of five folds of this copy of LFW.
        pair_list: LFW's pair list.
        inverter: A system of your own whose inverter is borrowed, in place of the bundled one.
        mean: An ONNX model takes (pixel - mean) / std, with pixels from 0 to 255. One value or three.
        std: See --mean. Without both, the usual scalings are tried.
        channels: Without it, both orders are tried.
        finetune: Then train the inverter on for this many minutes. It needs the train extra.
        output: For a model with several outputs, the name of the one that is the embedding.
        metric: With --embeddings: how your system compares them. By default it is told from the numbers.
    """
    from embinv.datasets.lfw import Lfw
    from embinv.fitting import add as adding
    from embinv.fitting.scaling import CANDIDATES

    if bool(model) == bool(embeddings) or (embeddings and (finetune or not faces)):
        raise SettingError("Give either a model, or --embeddings with the --faces that they show and no --finetune.")
    if bool(mean) != bool(std):
        raise SettingError("--mean and --std go together. Give both, or neither.")
    if not finetune >= 0:
        raise SettingError(f"--finetune takes a number of minutes, not {finetune}.")
    if finetune:
        require_torch()
    folder = registry.new_folder(
        re.sub(r"[^\w.-]+", "-", Path(model or embeddings or "").stem) if name is None else name
    )
    base = registry.load(inverter).inverter_owner
    adding.check_base(base)
    load_plugins(plugin)
    folds = _LFW_FOLDS if not faces and (lfw or pair_list) else ()
    listed = Lfw(lfw, pair_list, labels).faces_of(folds) if folds else catalogue(faces, labels)
    if embeddings:
        data = read_embeddings(embeddings, Choices(**vars(reading)), needs_people=False)
        rows = adding.matched(data, listed)
        chosen = sample(set_aside([face for face in listed if face.name in rows]), max_faces)
        system = adding.add_embeddings(data, rows, folder, chosen, base=base, metric=metric)
        return print(f"Added {system.name} in {folder}. It inverts and audits. Without the model it scores no face.")
    with tempfile.TemporaryDirectory() as scratch:
        opened = _open(model or "", output, Path(scratch))
        scalings = [opened.scaling] if opened.scaling else CANDIDATES
        given = ({"mean": mean, "std": std} if mean else {}) | ({"channels": channels} if channels else {})
        scalings = list(dict.fromkeys(replace(scaling, **given) for scaling in scalings))  # type: ignore[arg-type]
        if not listed:
            note("Fitting on made-up portraits. Real --faces give better thresholds, faces and attackers.")
        chosen = sample(listed, max_faces) if listed else adding.made_up_faces(base, min(max_faces, _MADE_UP))
        system = adding.add(opened, folder, chosen, base=base, scalings=scalings, lfw_folds=folds)
    print(f"Added {system.name} in {folder}. `embinv evaluate {system.name} --save` gives it results.", flush=True)
    if finetune:
        from embinv.training.jobs import FINETUNING, make_inverter

        note(f"It works already. If fine-tuning is stopped, `embinv train inverter {system.name}` can go on with it.")
        make_inverter(system, chosen, budget=replace(FINETUNING, minutes=finetune))


def samples(folder: Path, /, *, count: int = USUAL_COUNT) -> None:
    """Write portraits of people who do not exist, for your own model to embed.

    Args:
        folder: Where they go. Other files in it stay as they are.
        count: More give a better fit.
    """
    check_writable(folder)
    for name, data in draw_samples(registry.load(), count):
        if not (path := folder / name).exists():
            write_bytes(path, data)
        elif not is_sample(path.read_bytes()):
            raise SettingError(f"{path} is a file that embinv did not write. Name another folder.")
    print(
        f"Wrote {count:,} made-up portraits to {folder}. Embed them with your model, save each vector with its file's "
        f"name, and run `embinv add --embeddings FILE --faces {folder} --name NAME`."
    )


def list_systems() -> None:
    """List the bundled and the added systems."""
    for name, folder in registry.systems().items():
        kind = "retired" if name in registry.RETIRED else "bundled" if name in registry.bundled_systems() else "added"
        try:
            system = System(folder)
            system.check()
            about = system.manifest.description + (
                "" if evaluation_of(system) or system.cannot_embed else " No results yet."
            )
        except EmbinvError as error:
            about = str(error)
        print(f"{name:20} {kind:8} {about}")


def remove(name: str, /) -> None:
    """Remove an added system. The model file that it was added from stays."""
    left = registry.remove(name)
    print(f"Removed {name}." + (f" Files that embinv did not write are still in {left}." if left else ""))
