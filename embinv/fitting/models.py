"""Opening an embedder that is to be added: a preset, an ONNX file, or a plugin."""

from dataclasses import dataclass
from pathlib import Path

from embinv._util.files import sha256
from embinv._util.progress import note
from embinv.embedders.base import Embedder
from embinv.errors import ModelError
from embinv.system.manifest import EmbedderFile, external_data
from embinv.system.plugged import PluggedEmbedder, plugged, unavailable
from embinv.system.presets import PRESETS
from embinv.system.runtime import OnnxEmbedder, Scaling


@dataclass(frozen=True)
class Model:
    embedder: OnnxEmbedder | PluggedEmbedder
    reference: EmbedderFile | None  # A plugin has none.
    title: str
    licence: str = "that of its makers"
    scaling: Scaling | None = None  # if it is known
    copy: bool = False  # The file is a temporary export, so it goes into the system's folder.


def open_model(model: str, output: str | None = None) -> Model:
    if kind := Embedder.known().get(model):
        if remedy := unavailable(model):
            raise ModelError(f"The embedder {model} is not installed. {remedy}")
        return Model(plugged(model), None, kind.title or kind.name, kind.licence)
    if preset := PRESETS.get(model):
        note(f"{preset.title}, from huggingface.co/{preset.file.repo}. Licence: {preset.licence}.")
        note("We have never run this preset on its real weights. If its faces look wrong, please report it.")
        embedder = OnnxEmbedder(preset.file.fetch(), output=output)
        file = EmbedderFile(
            repo=preset.file.repo, file=preset.file.name, sha256=preset.file.sha256, output=embedder.output
        )
        return Model(embedder, file, preset.title, preset.licence, preset.scaling)
    path = Path(model).expanduser().absolute()
    if not path.is_file():
        raise ModelError(
            f"{model} is neither a file nor a preset. Give an .onnx or .pth file, the name of an embedder in a "
            f"--plugin, or {', '.join(PRESETS)}."
        )
    embedder = OnnxEmbedder(path, output=output)
    file = EmbedderFile(file=str(path), sha256=sha256(path), output=embedder.output, external_data=external_data(path))
    return Model(embedder, file, path.stem)
