"""system.json: what a system is, where its embedder lies, its thresholds, and the checksums of its files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from embinv.errors import ModelError
from embinv.files import atomic, sha256
from embinv.hub import HubFile
from embinv.runtime import Scaling

FORMAT = 1
MODEL_FILES = ("embedder.onnx", "inverter.onnx", "adapter.npz", "prior.npz", "probe.npz")


class Thresholds(BaseModel):
    source: str
    non_mated_pairs: int
    values: dict[str, dict[str, float]]  # "unprotected" or a K, then an FMR


class Outside(BaseModel):
    """An embedder that is not in the folder: on the hub if there is a `repo`, else at the path `file`."""

    file: str
    sha256: str
    repo: str | None = None

    def locate(self) -> Path:
        if self.repo:
            return HubFile(self.repo, self.file, self.sha256).fetch()
        remedy = "Put the file back, or remove the system and add it again."
        if not Path(self.file).is_file():
            raise ModelError(f"The system's model has moved: it is no longer at {self.file}. {remedy}")
        if sha256(Path(self.file)) != self.sha256:
            raise ModelError(f"The system's model {self.file} has changed since it was added. {remedy}")
        return Path(self.file)


class Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")  # What a later release adds survives a save by this one.

    format: int = FORMAT
    title: str
    description: str = ""
    licence: str = "unknown"
    length: int = 512
    scaling: Scaling = Scaling()
    embedder: Outside | None = None
    thresholds: Thresholds | None = None
    probe: str = ""  # how the gender probe was made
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
    def embedder_key(self) -> tuple[str, str]:
        """All that a cached embedding depends on, besides the face."""
        return self.embedder_checksum, str(self.scaling)


@contextmanager
def writing(folder: Path, manifest: Manifest) -> Iterator[Path]:
    """Yield a copy of a system's folder to change. With `manifest` as it is by then, it replaces the folder at once."""
    folder = folder.resolve()
    if folder.exists() and not (folder / "system.json").exists() and (folder.is_file() or any(folder.iterdir())):
        raise ModelError(f"{folder} holds other things than a system. Choose a new or empty folder.")
    with atomic(folder) as scratch:
        if folder.exists():
            shutil.copytree(folder, scratch)
        else:
            scratch.mkdir()
        yield scratch
        manifest.checksums = {name: sha256(scratch / name) for name in MODEL_FILES if (scratch / name).exists()}
        text = manifest.model_dump_json(indent=2, exclude_none=True)
        (scratch / "system.json").write_text(text + "\n", encoding="utf-8")
