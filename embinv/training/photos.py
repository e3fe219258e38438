"""The photos that an inverter is trained on, and how they are drawn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from embinv.datasets.labels import Label
from embinv.photo.geometry import SIZE
from embinv.training import targets
from embinv.training.loop import DEVICE, to_tensor

_WHOLE = 0.97  # A crop with this share of real pixels counts as whole.


def real_pixels(boxes: Tensor) -> Tensor:
    """1 where a crop holds real pixels and 0 where its border is smeared, (n, 1, 112, 112)."""
    left, top, right, bottom = boxes.T[:, :, None, None, None]
    x = torch.arange(SIZE, device=DEVICE)
    return ((x >= left) & (x < right) & (x[:, None] >= top) & (x[:, None] < bottom)).float()


class Photos:
    """The rows `fitting` of `crops`, and the box of real pixels, the embedding and the label of each."""

    def __init__(
        self, crops: np.ndarray, fitting: np.ndarray, boxes: np.ndarray, embeddings: np.ndarray, labels: Sequence[Label]
    ) -> None:
        self.crops, self.fitting, self.labels = crops, fitting, labels
        smeared = (boxes[:, 2:] - boxes[:, :2]).prod(1) < _WHOLE * SIZE**2
        chances = targets.chances([crops[row] for row in fitting], embeddings, labels)
        # Where a set has only one sort of crop, that sort stands in for the other.
        self._chances = [chances * sort if sort.any() else chances for sort in (smeared, ~smeared)]
        self.boxes, self.embeddings = torch.from_numpy(boxes).to(DEVICE), torch.from_numpy(embeddings).to(DEVICE)
        self.smeared = torch.from_numpy(smeared).float().to(DEVICE)

    def __len__(self) -> int:
        return len(self.fitting)

    def faces(self, rows: np.ndarray | slice) -> Tensor:
        return to_tensor(self.crops[self.fitting[rows]])

    def about(self, count: int) -> slice:
        """About `count` rows, evenly spread."""
        return slice(None, None, max(1, len(self) // count))

    def draw(self, count: int, random: np.random.Generator, *, whole: bool) -> np.ndarray:
        """Rows of whole crops or of smeared ones, by `targets.chances`."""
        chances = self._chances[whole]
        return random.choice(len(self), count, p=chances / chances.sum())
