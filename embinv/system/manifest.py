"""system.json: what a system is, where its embedder lies, its thresholds, and the checksums of its files."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from embinv._util.files import atomic, sha256
from embinv._util.hub import HubFile
from embinv.errors import ModelError
from embinv.system.plugged import plugged, unavailable
from embinv.system.runtime import FIRST_OUTPUT, Scaling
from embinv.vectors import Metric

FORMAT = 1
LEARNT_PRIOR = "learnt-prior.npz"
MODEL_FILES = ("embedder.onnx", "inverter.onnx", LEARNT_PRIOR, "adapter.npz", "prior.npz", "probe.npz", "fitted.npz")
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")  # in protobuf: that key, and the length of its value


class Firm(BaseModel):
    """A threshold that holds in every measured group, and how it did on people who did not set it."""

    threshold: float
    worst_group: str
    worst_fmr: float
    matched: float  # the share of genuine pairs above it
    missed: float  # and of those that do not even pass the usual threshold


class Thresholds(BaseModel):
    source: str
    non_mated_pairs: int
    values: dict[str, dict[str, float]]  # "unprotected" or a K, then an FMR
    firm: dict[str, Firm] = {}  # by "unprotected" or a K


def external_data(model: Path) -> dict[str, str]:
    """The checksums of the files in which an ONNX model keeps its weights, by their paths beside it."""
    data = model.read_bytes()
    names = {data[found.end() : found.end() + found[1][0]] for found in _LOCATION.finditer(data)}
    paths = {name: model.parent / name for name in sorted(name.decode(errors="replace") for name in names)}
    return {name: sha256(path) for name, path in paths.items() if path.is_file()}


class EmbedderFile(BaseModel):
    """An embedder that is not in the folder: on the hub if there is a `repo`, else at the path `file`."""

    file: str
    sha256: str
    repo: str | None = None
    output: str = FIRST_OUTPUT
    external_data: dict[str, str] = {}  # the checksums of the files beside it that hold its weights

    @cached_property
    def rest_of_stamp(self) -> tuple[str, ...]:
        """The output, and the external data as it is now: older systems hold no checksums of it."""
        return self.output, *({} if self.repo else external_data(self.locate())).values()

    def locate(self) -> Path:
        if self.repo:
            return HubFile(self.repo, self.file, self.sha256).fetch()
        remedy = "Put the file back, or remove the system and add it again."
        beside = {Path(self.file).parent / name: checksum for name, checksum in self.external_data.items()}
        for path, checksum in ({Path(self.file): self.sha256} | beside).items():
            if not path.is_file():
                raise ModelError(f"The system's model has moved: it is no longer at {path}. {remedy}")
            if sha256(path) != checksum:
                raise ModelError(f"The system's model {path} has changed since it was added. {remedy}")
        return Path(self.file)


class Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")  # What a later release adds survives a save by this one.

    format: int = FORMAT
    title: str
    description: str = ""
    licence: str = "unknown"
    length: int = 512
    scaling: Scaling = Scaling()
    metric: Metric = "cosine"
    plane: list[float] | None = None  # for the Euclidean metric: see scale.py
    embedder: EmbedderFile | None = None
    plugin: str | None = None  # the name of an embedder that is Python code
    inverter_of: str | None = None  # a bundled system whose inverter is used where it lies
    made_up: bool | None = None  # The prior and the first thresholds come from made-up faces.
    thresholds: Thresholds | None = None
    gender_probe: str = Field(default="", alias="probe")  # how it was made
    inverter_is_outdated: bool | None = None  # The embedder has been trained on since.
    fitted_on_lfw_folds: list[int] = []
    provenance: dict[str, Any] = {}
    checksums: dict[str, str] = {}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / "system.json"
        try:
            manifest = cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError) as error:
            raise ModelError(f"Cannot read {path}: {error}. Copy the system's folder again.") from error
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"])) or "the file"
            raise ModelError(f"{path} is damaged ({where}: {fault['msg']}). Copy the system's folder again.") from error
        if manifest.format > FORMAT:
            raise ModelError(f"{path} has format {manifest.format}, from a later release. Upgrade embinv.")
        return manifest

    @property
    def embedder_checksum(self) -> str:
        return self.embedder.sha256 if self.embedder else self.checksums.get("embedder.onnx", "")

    @property
    def embedder_stamp(self) -> tuple[str, ...]:
        """All that a cached embedding depends on, besides the face."""
        if self.plugin:
            return self.plugin, "" if unavailable(self.plugin) else plugged(self.plugin).stamp
        return self.embedder_checksum, str(self.scaling), *(self.embedder.rest_of_stamp if self.embedder else ())

    def vouches_for(self, checksums: dict[str, str]) -> bool:
        """Whether results that were measured with these files still hold. A further file voids nothing."""
        return bool(checksums) and checksums.items() <= self.checksums.items()


def is_occupied(folder: Path) -> bool:
    return folder.is_file() or any(folder.glob("[!.]*"))


@contextmanager
def writing(folder: Path, manifest: Manifest, *, new: bool = False) -> Iterator[Path]:
    """Yield a copy of a system's folder to change. With `manifest` as it is by then, it replaces the folder at once.

    A `new` one replaces nothing, even if another command has taken its name in the meantime.
    """
    folder = folder.resolve()
    if not (folder / "system.json").exists() and is_occupied(folder):
        raise ModelError(f"{folder} holds other things than a system. Choose a new or empty folder.")
    if new and is_occupied(folder):
        raise ModelError(f"Another command has just added {folder.name}. Run this one again with another --name.")
    with atomic(folder, shared=True, replace=not new) as scratch:
        if folder.exists():
            shutil.copytree(folder, scratch)
        else:
            scratch.mkdir()
        yield scratch
        names = dict.fromkeys((*MODEL_FILES, *manifest.checksums))
        manifest.checksums = {name: sha256(scratch / name) for name in names if (scratch / name).exists()}
        text = manifest.model_dump_json(indent=2, exclude_none=True, by_alias=True)
        (scratch / "system.json").write_text(text + "\n", encoding="utf-8")
