"""What the experiments share: one system, LFW embedded by it, and the sizes of the samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from embinv._util.disk_cache import remember_rows
from embinv.datasets.lfw import Lfw, Pair, person
from embinv.errors import DataError, SettingError
from embinv.evaluation import metrics
from embinv.evaluation.metrics import REPORTED_FMRS, Rate
from embinv.evaluation.quality import PAPER_SIZE, Selection, select
from embinv.protections.pemiu import PEMIU
from embinv.protections.seeds import check_seed, seed_for
from embinv.system import System
from embinv.vectors import accepted, cosine

Section = dict[str, Any]
SMALLEST_SAMPLE = 40


@dataclass(frozen=True)
class Plan:
    sample: int | None = None
    seed: int = 0
    shared_permutation: bool = False

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.sample is not None and self.sample < SMALLEST_SAMPLE:
            raise SettingError(f"A sample needs at least {SMALLEST_SAMPLE} faces, not {self.sample}.")

    @property
    def faces(self) -> int:
        return min(self.sample or PAPER_SIZE, PAPER_SIZE)

    @property
    def cell(self) -> int:
        """Faces for each (K, P)."""
        return min(self.sample // 4, 500) if self.sample else 500

    @property
    def searches(self) -> int:
        """Templates for a search that can run to its budget."""
        return min(self.sample // 20, 200) if self.sample else 200

    def seed_for(self, *purpose: object) -> int:
        return seed_for(self.seed, *purpose)


@dataclass(frozen=True, eq=False)
class Pairs:
    pairs: list[Pair]
    first: np.ndarray  # embeddings, a row for each pair
    second: np.ndarray
    mated: np.ndarray
    left_out: int


class Bench:
    def __init__(self, system: System, lfw: Lfw, plan: Plan) -> None:
        self.system, self.lfw, self.plan = system, lfw, plan
        self.fitted_on = lfw.people_of(system.manifest.fitted_on_lfw_folds)
        self.pemius = {str(size): PEMIU(size, system.length) for size in system.block_sizes}

    @cached_property
    def view2(self) -> Pairs:
        """The pairs, in a seeded random order so that every first part is a fair sample."""
        listed = [p for p in self.lfw.pairs if not {person(p.first), person(p.second)} & self.fitted_on]
        listed = [listed[i] for i in np.random.RandomState(self.plan.seed_for("pairs")).permutation(len(listed))]
        if self.plan.sample:
            halves = ([p for p in listed if p.mated is kind][: self.plan.sample // 2] for kind in (True, False))
            listed = [pair for half in halves for pair in half]
        names, crops = self.lfw.crops(sorted({name for pair in listed for name in (pair.first, pair.second)}))
        embeddings = dict(zip(names, self.system.embed_data_set(crops), strict=True))
        pairs = [pair for pair in listed if pair.first in embeddings and pair.second in embeddings]
        mated = np.array([pair.mated for pair in pairs], bool)
        if min(mated.sum(), (~mated).sum()) < 10:
            raise DataError(
                f"Only {len(pairs)} of {len(listed)} pairs have both faces, too few to measure. Check --lfw."
            )
        first, second = np.array([[embeddings[p.first], embeddings[p.second]] for p in pairs]).transpose(1, 0, 2)
        return Pairs(pairs, first, second, mated, left_out=len(listed) - len(pairs))

    @cached_property
    def selection(self) -> Selection:
        return select(self.lfw, self.system, sample=self.plan.sample and self.plan.faces, without=self.fitted_on)

    @cached_property
    def originals(self) -> np.ndarray:
        return self.system.embed_data_set(self.selection.crops)

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """The unprotected system's, which judge every reconstruction."""
        return metrics.thresholds(cosine(self.view2.first, self.view2.second)[~self.view2.mated])

    @cached_property
    def fmrs(self) -> list[str]:
        """The FMRs that results hold. The reports show those that the pairs support."""
        return [f"{fmr:g}" for fmr in sorted({*REPORTED_FMRS, *metrics.shown_fmrs(int((~self.view2.mated).sum()))})]

    def rebuild(self, templates: np.ndarray) -> np.ndarray:
        """The embeddings of the reconstructions, which are quantised to uint8 and not detected again."""
        system = self.system
        models = [system.manifest.checksums.get(name) for name in ("inverter.onnx", "adapter.npz")]
        key = (system.manifest.embedder_key, models)
        return remember_rows("reconstructions", key, lambda part: system.embed(system.invert(part)), templates)

    def deployed(self, block_size: str, embeddings: np.ndarray, purpose: str = "deployed") -> np.ndarray:
        """Templates with a fresh uniform shuffle each."""
        return self.pemius[block_size].protect(embeddings, seed=self.plan.seed_for(purpose, block_size))

    def rsr(self, similarities: np.ndarray) -> dict[str, Rate]:
        return {fmr: metrics.rate(accepted(similarities, self.thresholds[fmr])) for fmr in self.fmrs}

    def probe_accuracy(self, embeddings: np.ndarray) -> Rate | None:
        """On the first faces of the selection, each judged by the network that never saw that person."""
        if self.system.gender_probe is None or self.selection.female is None:
            return None
        people = [person(name) for name in self.selection.names[: len(embeddings)]]
        guesses = self.system.gender_probe.female(embeddings, people) > 0.5
        return metrics.rate(guesses == self.selection.female[: len(embeddings)])
