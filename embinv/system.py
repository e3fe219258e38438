"""A system: one embedder with everything that was fitted to it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from embinv.adapter import Adapter
from embinv.attacks.guess import BUDGET, Guess
from embinv.errors import ModelError, SettingError
from embinv.files import sha256
from embinv.manifest import Manifest
from embinv.memo import remember_rows
from embinv.pemiu import as_rows, block_sizes, unit
from embinv.prior import Prior
from embinv.probe import Probe
from embinv.runtime import OnnxEmbedder, OnnxInverter

UNPROTECTED = "unprotected"


class System:
    """A system's folder, opened. Each model is checked against its checksum and loaded on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self.manifest = Manifest.read(self.folder)
        self.title = self.manifest.title
        self.length = self.manifest.length
        self.block_sizes = block_sizes(self.length)

    def __repr__(self) -> str:
        return f"<System {self.name}>"

    def has(self, name: str) -> bool:
        return name in self.manifest.checksums

    def file(self, name: str) -> Path:
        path = self.folder / name
        if not self.has(name):
            raise ModelError(f"The system {self.name} has no {name} yet. `embinv train` makes it.")
        if not path.is_file() or sha256(path) != self.manifest.checksums[name]:
            raise ModelError(f"{path} is missing or has changed. Copy the system's folder again, or make it again.")
        return path

    @cached_property
    def embedder(self) -> OnnxEmbedder:
        outside = self.manifest.embedder
        return OnnxEmbedder(outside.locate() if outside else self.file("embedder.onnx"), self.manifest.scaling)

    @cached_property
    def inverter(self) -> OnnxInverter:
        return OnnxInverter(self.file("inverter.onnx"))

    @cached_property
    def adapter(self) -> Adapter | None:
        return Adapter.load(self.file("adapter.npz")) if self.has("adapter.npz") else None

    @cached_property
    def prior(self) -> Prior:
        return Prior.load(self.file("prior.npz"))

    @cached_property
    def probe(self) -> Probe | None:
        return Probe.load(self.file("probe.npz")) if self.has("probe.npz") else None

    @cached_property
    def results(self) -> dict[str, Any] | None:
        """What `embinv evaluate --save` measured, or None if it has not run on these weights."""
        path = self.folder / "results.json"
        if not path.exists():
            return None
        try:
            results = json.loads(path.read_bytes())
            return results if results["system"]["checksums"] == self.manifest.checksums else None
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} is damaged. Run `embinv evaluate {self.name} --save` again.") from error

    def embed(self, faces: np.ndarray) -> np.ndarray:
        """Aligned uint8 faces (n, 112, 112, 3) to float32 embeddings (n, length) of unit length."""
        return self.embedder(faces)

    def embed_data_set(self, faces: np.ndarray) -> np.ndarray:
        """`embed` with progress, and with the results cached on disk."""
        return remember_rows("embeddings", self.manifest.embedder_key, self.embed, faces)

    def invert(self, templates: ArrayLike) -> np.ndarray:
        """Embeddings or templates (n, length) to uint8 faces (n, 112, 112, 3)."""
        rows = unit(as_rows(templates, self.length))
        return self.inverter(self.adapter(rows) if self.adapter else rows)

    def gender(self, embeddings: ArrayLike) -> np.ndarray:
        """The probe's probability of the label "female" for each row."""
        if self.probe is None:
            raise ModelError(f"The system {self.name} has no gender probe. `embinv train probe` makes one.")
        return self.probe.female(unit(as_rows(embeddings, self.length)))

    def threshold(self, fmr: float = 0.001, block_size: int | None = None) -> float:
        """The score that a match must exceed: the unprotected system's, or with `block_size` the protected one's."""
        table = self.manifest.thresholds.values if self.manifest.thresholds else {}
        if not table:
            raise ModelError(f"The system {self.name} has no thresholds. Run `embinv evaluate {self.name} --save`.")
        by_fmr = table.get(UNPROTECTED if block_size is None else str(block_size))
        if by_fmr is None:
            raise SettingError(f"There is no threshold for K = {block_size}. Choose K from {self.block_sizes}.")
        if f"{fmr:g}" not in by_fmr:
            raise SettingError(f"There is no threshold for an FMR of {fmr:g}. Choose from {', '.join(by_fmr)}.")
        return by_fmr[f"{fmr:g}"]

    def unshuffle(self, templates: ArrayLike, *, block_size: int, budget: float = BUDGET) -> Guess:
        """Put the blocks back from the templates alone."""
        return self.prior.unshuffle(templates, block_size=block_size, budget=budget)
