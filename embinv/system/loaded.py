"""A system: one embedder with everything that was fitted to it."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from embinv._util.cache import remember_rows
from embinv._util.files import bundled, fingerprint, sha256
from embinv.attacks.guess import BUDGET, Guess
from embinv.attacks.learnt_prior import LearntPrior
from embinv.attacks.prior import Prior
from embinv.errors import ModelError, SettingError
from embinv.protections.pemiu import block_sizes
from embinv.protections.unprotected import UNPROTECTED
from embinv.system.adapter import Adapter
from embinv.system.gender_probe import GenderProbe
from embinv.system.manifest import LEARNT_PRIOR, Firm, Manifest
from embinv.system.plugged import PluggedEmbedder, plugged, unavailable
from embinv.system.released import COPIED_INVERTERS
from embinv.system.runtime import OnnxEmbedder, OnnxInverter
from embinv.vectors import as_embeddings, score, unit


class System:
    """A system's folder, opened. Each model is checked against its checksum and loaded on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self.manifest = Manifest.read(self.folder)
        self.title = self.manifest.title
        self.length, self.metric = self.manifest.length, self.manifest.metric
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

    @property
    def cannot_embed(self) -> str | None:
        """Why photos cannot be embedded here, nor rebuilt faces scored."""
        if name := self.manifest.plugin:
            return (remedy := unavailable(name)) and f"The model of {self.name} is not at hand. {remedy}"
        if self.manifest.embedder or self.has("embedder.onnx"):
            return None
        return f"{self.name} was fitted from embeddings, without its model. Add that as an ONNX file or a plugin."

    @cached_property
    def embedder(self) -> OnnxEmbedder | PluggedEmbedder:
        if reason := self.cannot_embed:
            raise ModelError(reason)
        if name := self.manifest.plugin:
            if (model := plugged(name)).length != self.length:
                raise ModelError(f"The embedder {name} has changed its length. Remove {self.name}, and add it again.")
            return model
        outside = self.manifest.embedder
        if outside:
            return OnnxEmbedder(outside.locate(), self.manifest.scaling, outside.output)
        return OnnxEmbedder(self.file("embedder.onnx"), self.manifest.scaling)

    @cached_property
    def lender(self) -> "System | None":
        """The bundled system whose inverter it borrows. Its adapter leads into that system's space."""
        own = self.manifest.checksums.get("inverter.onnx")
        name = COPIED_INVERTERS.get(own) if own else self.manifest.inverter_of
        folder = (bundled("models") / Path(name or "").name).resolve()
        return _bundled(folder) if name and folder != self.folder else None

    @property
    def inverter_owner(self) -> "System":
        """The system whose folder holds the inverter that draws this one's faces."""
        return self.lender.inverter_owner if self.lender else self

    @property
    def inverter_stamp(self) -> str:
        """Of all the files that a rebuilt face depends on."""
        names = ("prior.npz", "adapter.npz", LEARNT_PRIOR, "inverter.onnx")
        own = fingerprint([*map(self.manifest.checksums.get, names)])
        return f"{own}-{self.lender.inverter_stamp}" if self.lender else own

    @cached_property
    def inverter(self) -> OnnxInverter:
        if self.manifest.inverter_is_outdated:
            raise ModelError(
                f"The inverter of {self.name} was trained for earlier weights of its embedder. "
                f"Run `embinv train inverter {self.folder} --faces ...`."
            )
        return self.lender.inverter if self.lender else OnnxInverter(self.file("inverter.onnx"))

    @cached_property
    def learnt_prior(self) -> LearntPrior | None:
        """The one in front of its inverter. An inverter that a user trained with 0.3 or earlier has none."""
        if self.lender:
            return self.lender.learnt_prior
        return LearntPrior.load(self.file(LEARNT_PRIOR)) if self.has(LEARNT_PRIOR) else None

    @cached_property
    def adapter(self) -> Adapter | None:
        return Adapter.load(self.file("adapter.npz")) if self.has("adapter.npz") else None

    @cached_property
    def prior(self) -> Prior:
        return Prior.load(self.file("prior.npz"))

    @cached_property
    def gender_probe(self) -> GenderProbe | None:
        return GenderProbe.load(self.file("probe.npz")) if self.has("probe.npz") else None

    def sources(self) -> list[Path]:
        """The files that it may read."""
        outside = self.manifest.embedder
        beside = (
            [Path(outside.file), *map(Path(outside.file).parent.joinpath, outside.external_data)] if outside else []
        )
        return [*self.folder.rglob("*"), *beside]

    def check(self) -> None:
        """Raise a ModelError if any of its files on this machine is missing or has changed."""
        for name in self.manifest.checksums:
            self.file(name)
        if (outside := self.manifest.embedder) and not outside.repo:
            outside.locate()

    def embed(self, faces: np.ndarray) -> np.ndarray:
        """Aligned uint8 faces (n, 112, 112, 3) to float32 (n, length), of unit length unless distances count."""
        return self.embedder(faces)

    def compare(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A score for each row: the cosine, or for a model that compares by distance that distance negated."""
        return score(first, second, self.metric)

    def embed_data_set(self, faces: np.ndarray) -> np.ndarray:
        """`embed` with progress, and resumable."""
        return remember_rows("Embedding", self.manifest.embedder_stamp, self.embed, faces)

    def adapted(self, embeddings: np.ndarray) -> np.ndarray:
        """Unit embeddings in the space that the inverter reads."""
        rows = self.adapter(embeddings) if self.adapter else embeddings
        return self.lender.adapted(unit(rows)) if self.lender else rows

    def invert(self, templates: ArrayLike) -> np.ndarray:
        """Embeddings or templates (n, length) to uint8 faces (n, 112, 112, 3)."""
        rows, inverter = as_embeddings(templates, self.length), self.inverter
        if self.learnt_prior is None:
            return inverter(self.adapted(rows))
        people, angles = self.prior.as_people(rows)
        return inverter(self.learnt_prior.denoise(self.adapted(people), angles))

    def gender(self, embeddings: ArrayLike) -> np.ndarray:
        """The probe's probability of the label "female" for each row."""
        if self.gender_probe is None:
            raise ModelError(f"The system {self.name} has no gender probe. `embinv train probe` makes one.")
        return self.gender_probe.female(as_embeddings(embeddings, self.length))

    def thresholds(self, block_size: int | None = None) -> dict[str, float]:
        """By rising FMR, as far as the comparisons that they were set on can show that FMR."""
        if not (stored := self.manifest.thresholds):
            return {}
        by_fmr = stored.values.get(UNPROTECTED if block_size is None else str(block_size), {})
        return {fmr: value for fmr, value in by_fmr.items() if stored.non_mated_pairs * float(fmr) > 0.999}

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

    def firm(self, block_size: int | None = None) -> Firm | None:
        stored = self.manifest.thresholds
        return stored.firm.get(UNPROTECTED if block_size is None else str(block_size)) if stored else None

    def firm_threshold(self, block_size: int | None = None) -> float:
        """Above it, strangers pass at 0.1% or less in every measured group."""
        if firm := self.firm(block_size):
            return firm.threshold
        raise ModelError(
            f"{self.name} has no firm threshold{f' for K = {block_size}' if block_size else ''}. "
            f"Run `embinv evaluate {self.name} --save` with --faces and --labels that name groups."
        )

    def unshuffle(self, templates: ArrayLike, *, block_size: int, budget: float = BUDGET) -> Guess:
        """Put the blocks back from the templates alone."""
        return self.prior.unshuffle(templates, block_size=block_size, budget=budget)


@cache
def _bundled(folder: Path) -> System:
    """All who borrow an inverter share one copy of it in memory."""
    return System(folder)
