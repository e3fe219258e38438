"""A system: one embedder with everything that was fitted to it."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from embinv._util.disk_cache import remember_rows
from embinv._util.files import sha256
from embinv.attacks.guess import BUDGET, Guess
from embinv.attacks.prior import Prior
from embinv.errors import ModelError, SettingError
from embinv.protections.base import Protection
from embinv.protections.pemiu import block_sizes
from embinv.system.adapter import Adapter
from embinv.system.gender_probe import GenderProbe
from embinv.system.manifest import UNPROTECTED, Manifest
from embinv.system.runtime import OnnxEmbedder, OnnxInverter
from embinv.vectors import as_embeddings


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
        if outside:
            return OnnxEmbedder(outside.locate(), self.manifest.scaling, outside.output)
        return OnnxEmbedder(self.file("embedder.onnx"), self.manifest.scaling)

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
    def gender_probe(self) -> GenderProbe | None:
        return GenderProbe.load(self.file("probe.npz")) if self.has("probe.npz") else None

    @property
    def probe(self) -> GenderProbe | None:
        """The first release's name for `gender_probe`."""
        return self.gender_probe

    def check(self) -> None:
        """Raise a ModelError if any of its files on this machine is missing or has changed."""
        for name in self.manifest.checksums:
            self.file(name)
        if (outside := self.manifest.embedder) and not outside.repo:
            outside.locate()

    def _measured(self, path: Path) -> dict[str, Any] | None:
        if not path.exists():
            return None
        try:
            results = json.loads(path.read_bytes())
            return results if self.manifest.vouches_for(results["system"]["checksums"]) else None
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path} is damaged. Run `embinv evaluate {self.name} --save` again.") from error

    @cached_property
    def results(self) -> dict[str, Any] | None:
        """What `embinv evaluate --save` measured, or None if it has not run on these weights."""
        return self._measured(self.folder / "results.json")

    @cached_property
    def protection_results(self) -> dict[str, Any] | None:
        """The same for each protection, which has a file of its own, joined into the form of one audit."""
        order = {name: place for place, name in enumerate(Protection.known())}
        paths = sorted(
            self.folder.glob("protections/*/results.json"),
            key=lambda path: (order.get(path.parent.name, len(order)), path),
        )
        audits = [one["audit"] for one in map(self._measured, paths) if one]
        rows = [row for one in audits for row in one["protections"]]
        return audits[0] | {"protections": rows} if audits else None

    def embed(self, faces: np.ndarray) -> np.ndarray:
        """Aligned uint8 faces (n, 112, 112, 3) to float32 embeddings (n, length) of unit length."""
        return self.embedder(faces)

    def embed_data_set(self, faces: np.ndarray) -> np.ndarray:
        """`embed` with progress, and with the results cached on disk."""
        return remember_rows("embeddings", self.manifest.embedder_key, self.embed, faces)

    def invert(self, templates: ArrayLike) -> np.ndarray:
        """Embeddings or templates (n, length) to uint8 faces (n, 112, 112, 3)."""
        rows = as_embeddings(templates, self.length)
        return self.inverter(self.adapter(rows) if self.adapter else rows)

    def gender(self, embeddings: ArrayLike) -> np.ndarray:
        """The probe's probability of the label "female" for each row."""
        if self.gender_probe is None:
            raise ModelError(f"The system {self.name} has no gender probe. `embinv train probe` makes one.")
        return self.gender_probe.female(as_embeddings(embeddings, self.length))

    def threshold(self, fmr: float = 0.001, block_size: int | None = None) -> float:
        """The score that a match must exceed: the unprotected system's, or with `block_size` the protected one's."""
        table = self.manifest.thresholds.values if self.manifest.thresholds else {}
        if not table:
            raise ModelError(f"The system {self.name} has no thresholds. Run `embinv evaluate {self.name} --save`.")
        by_fmr = table.get(UNPROTECTED if block_size is None else str(block_size))
        if by_fmr is None:
            remedy = f"Run `embinv evaluate {self.name} --save`." if block_size in (None, *self.block_sizes) else ""
            raise SettingError(
                f"There is no threshold for K = {block_size}. {remedy or f'Choose K from {self.block_sizes}.'}"
            )
        if f"{fmr:g}" not in by_fmr:
            raise SettingError(f"There is no threshold for an FMR of {fmr:g}. Choose from {', '.join(by_fmr)}.")
        return by_fmr[f"{fmr:g}"]

    def unshuffle(self, templates: ArrayLike, *, block_size: int, budget: float = BUDGET) -> Guess:
        """Put the blocks back from the templates alone."""
        return self.prior.unshuffle(templates, block_size=block_size, budget=budget)
