"""The embedders that tell an inverter in training whether its face is the right person's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from embinv._util.cache import remember_rows
from embinv._util.files import sha256
from embinv.training.distillation import open_teacher
from embinv.training.loop import DEVICE, low_precision, on_device, to_crops, to_tensor
from embinv.training.networks import EmbedderNetwork
from embinv.training.onnx_network import OnnxNetwork
from embinv.vectors import unit

_BATCH = 50


@dataclass(frozen=True)
class BlackBox:
    """An embedder that can only be asked, with no gradient through it.

    It says how far a reconstruction is off. The bundled embedder, mapped into its space by `bridge`,
    stands in for it to say which way the pixels must go.
    """

    embed: Callable[[np.ndarray], np.ndarray]
    bridge: np.ndarray  # (512, length)


@dataclass(frozen=True)
class Recogniser:
    """The system's embedder: one that embinv trained, or else a black box with such a one as its stand-in."""

    embedder: EmbedderNetwork
    outside: BlackBox | None = None

    def embed(self, crops: np.ndarray) -> Tensor:
        if self.outside:
            return torch.from_numpy(self.outside.embed(crops)).to(DEVICE)
        return F.normalize(self.embedder(to_tensor(crops)))

    def look(self, faces: Tensor) -> tuple[list[Tensor], Tensor]:
        """The maps and the embeddings of embinv's own embedder."""
        with low_precision():
            maps = self.embedder.maps(faces)
            return maps, F.normalize(self.embedder.head(maps[-1]).float())

    @torch.no_grad()
    def appearance(self, crops: np.ndarray) -> np.ndarray:
        """The maps in the middle of each face. They tell a group or an age on other sets of photos too, as the
        embedding does not."""
        parts = []
        for first in range(0, len(crops), _BATCH):
            _, middle, coarse = self.look(to_tensor(crops[first : first + _BATCH]))[0]
            halves = [F.adaptive_avg_pool2d(one, (2, 1)) for one in (middle[..., 5:13, 4:10], coarse[..., 2:6, 2:5])]
            parts.append(torch.cat(halves, 1).flatten(1))
        return torch.cat(parts).float().cpu().numpy()

    def strength(self, maps: list[Tensor]) -> Tensor:
        """How long the embeddings are before they are normalised. Exaggerated features make them longer."""
        with low_precision():
            return self.embedder.head(maps[-1]).float().norm(dim=1)

    def as_the_system_sees(self, faces: Tensor, ours: Tensor) -> Tensor:
        """The system's embeddings of `faces`, with the gradient of those that `look` gave."""
        if not self.outside:
            return ours
        guide = ours @ torch.from_numpy(self.outside.bridge).to(DEVICE)
        return F.normalize(self.embed(to_crops(faces)) + guide - guide.detach())


@dataclass(frozen=True)
class Teacher:
    """A second embedder that must recognise the face. Its target is the mean over the person's photos."""

    network: OnnxNetwork
    embeddings: np.ndarray

    @classmethod
    def of(cls, path: Path, crops: np.ndarray, owners: Sequence[str]) -> "Teacher":
        network, teach = on_device(OnnxNetwork(path)), open_teacher(path)
        own = unit(
            remember_rows("Asking the teacher", sha256(path), lambda part: teach(part)[0].reshape(len(part), -1), crops)
        )
        people = np.unique(owners, return_inverse=True)[1]
        sums = np.zeros_like(own)
        np.add.at(sums, people, own)
        return cls(network, unit(sums[people]))
