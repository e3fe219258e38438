"""The photos that an inverter is trained on, and how they are drawn."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from embinv.datasets.faces import Face
from embinv.photo.geometry import SIZE
from embinv.training import targets
from embinv.training.loop import DEVICE, to_tensor

_WHOLE = 0.97  # A crop with this share of real pixels counts as whole.
_FEWEST_TARGETS = 50  # Where fewer photos are clean, the cleanest stand in.
_SAME_PERSON = 0.25  # Below this cosine, a photo is more likely filed under the wrong person.


class Photos:
    """Faces with their crops and embeddings. Groups and ages are guessed from `looks`, a vector for each face."""

    def __init__(self, faces: Sequence[Face], crops: np.ndarray, embeddings: np.ndarray, looks: np.ndarray) -> None:
        self.crops = crops
        self.embeddings = torch.from_numpy(embeddings).to(DEVICE)
        self.people = np.unique([face.owner for face in faces], return_inverse=True)[1]
        self.groups, ages = targets.groups_and_ages([face.label for face in faces], looks, self.people)
        self.whole = np.array([face.area >= _WHOLE * SIZE**2 for face in faces])
        self.cleanness = targets.cleanness(crops, self.groups, self.whole)
        merit = self.cleanness + self.whole
        self.is_target = merit >= np.sort(merit)[-min(_FEWEST_TARGETS, len(merit))]
        self._target_chances = targets.chances(self.is_target, self.people, self.groups, ages)
        self._chances = targets.chances(np.ones(len(faces), bool), self.people, self.groups, ages)
        self._rows_of = defaultdict(list)
        for row, person in enumerate(self.people):
            self._rows_of[person].append(row)

    def faces(self, rows: np.ndarray) -> Tensor:
        return to_tensor(self.crops[rows])

    def draw_targets(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Rows of clean portraits."""
        return random.choice(len(self.crops), count, p=self._target_chances)

    def draw_any(self, count: int, random: np.random.Generator) -> np.ndarray:
        return random.choice(len(self.crops), count, p=self._chances)

    def another(self, row: int, random: np.random.Generator) -> int:
        """Any photo of the same person, however poor. It may be the same one."""
        other = random.choice(self._rows_of[self.people[row]])
        return other if self.embeddings[row] @ self.embeddings[other] > _SAME_PERSON else row
