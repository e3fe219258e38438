"""embinv's own recipe for an inverter: what a batch holds, and which losses it meets.

A batch has two parts. Clean portraits are rebuilt, some from the embedding of another photo of that person, so that a
hat or a poor light aims at a clean face. Spare embeddings, of anybody and of people whom the learnt prior made up,
have no picture to match. They must look like clean portraits, and keep their identity and the light that they are told.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from embinv.training import targets
from embinv.training.adversary import Adversary, adversary_loss, realism_loss
from embinv.training.conditions import Conditions
from embinv.training.loop import DEVICE, Budget, low_precision, on_device
from embinv.training.losses import (
    eye_error,
    face_weights,
    lopsidedness,
    map_error,
    nudge,
    texture_error,
    weighted_error,
)
from embinv.training.networks import Inverter
from embinv.training.photos import Photos
from embinv.training.recognisers import Recogniser, Teacher
from embinv.training.resnet import ResNetMaps
from embinv.training.usual_light import fit_usual_light

WEIGHTS = {
    "pixels": 1.0,
    "light": 0.8,
    "eyes": 0.6,
    "texture": 0.1,
    "perceptual": 1.1,
    "maps": 1.0,
    "identity": 1.8,
    "teacher": 1.2,
    "caricature": 1.0,
    "symmetry": 1.2,
    "realism": 0.55,  # At 0.9, other recognisers accept clearly fewer faces, for little gain by eye.
}
OUTSIDE_WEIGHTS = WEIGHTS | {"identity": 5.4}  # The bridge is a regression, which shrinks that gradient.
_STRONGEST = 0.6  # A face is a caricature as far as its raw embedding is longer than this share of the photos'.
# How much identity counts at least. Asked for in full, that of a poor photo or of nobody would bring back the faults.
_POOR_IDENTITY, _STRANGERS_IDENTITY = 0.15, 0.4
_CONDITION_FACES = 8000


@dataclass(frozen=True)
class Asked:
    """What the inverter is given for some faces, and what is wanted of them."""

    embeddings: Tensor
    conditions: Tensor
    aims: Tensor  # the embeddings that the faces should have
    weights: Tensor  # how much each aim counts

    def __add__(self, other: "Asked") -> "Asked":
        return Asked(*map(torch.cat, zip(vars(self).values(), vars(other).values(), strict=True)))


class Recipe:
    """Its `step` draws one batch, and leaves gradients on the inverter and on `adversary`."""

    def __init__(
        self,
        inverter: Inverter,
        recogniser: Recogniser,
        photos: Photos,
        strangers: np.ndarray,
        *,
        budget: Budget,
        teacher: Teacher | None,
        realism_from: float,
    ) -> None:
        self.inverter, self.recogniser, self.photos, self.teacher = inverter, recogniser, photos, teacher
        self.strangers = torch.from_numpy(strangers).to(DEVICE)
        self.realism_from = realism_from
        self.paired = budget.batch
        self.swapped = self.spare_people = max(1, budget.batch // 3)
        self.spare_strangers = budget.batch // 2

        usual = photos.draw_targets(min(_CONDITION_FACES, len(photos.crops)), np.random.default_rng(0))
        faces, embeddings = photos.faces(usual), photos.embeddings[usual]
        self.conditions = Conditions(faces, embeddings, photos.groups[usual]).to(DEVICE)
        fit_usual_light(inverter, photos, self.conditions)
        self.resnet = on_device(ResNetMaps(faces[:128]))
        self.strongest = recogniser.strength(recogniser.look(faces[:256])[0]).quantile(_STRONGEST)
        self.adversary = on_device(Adversary())
        self.places = [F.adaptive_avg_pool2d(face_weights()[None, None], side).to(DEVICE) for side in (28, 14, 7)]
        self.see, self.rebuild = budget.compiled(self._see), budget.compiled(self._rebuild)
        self.judge, self.tell_apart = budget.compiled(self._judge), budget.compiled(self._tell_apart)
        self.recognise = budget.compiled(self._recognise)

    def _see(self, shown: Tensor) -> tuple[list[Tensor], Tensor, list[Tensor]]:
        with low_precision():
            return *self.recogniser.look(shown), self.resnet(shown)

    def _rebuild(self, embeddings: Tensor, conditions: Tensor) -> Tensor:
        with low_precision():
            return self.inverter.draw(self.inverter.code(embeddings), conditions).float()

    def _judge(
        self, fake: Tensor, real: Tensor, maps: list[Tensor], real_seen: list[Tensor]
    ) -> tuple[dict[str, Tensor], Tensor, list[Tensor]]:
        """The losses, the faces' embeddings, and the maps of them that the adversary reads."""
        paired = self.paired
        fake_maps, again = self.recogniser.look(fake)
        with low_precision():
            seen = self.resnet(fake)
            judged = [*seen, fake_maps[1]]
            scores = self.adversary(fake, judged)
        errors = [weighted_error(f[:paired], r, w) for f, r, w in zip(seen, real_seen, self.places, strict=True)]
        losses = {
            # On a small version, pixels fix the colours and leave the detail to the other losses.
            "pixels": weighted_error(F.avg_pool2d(fake[:paired], 4), F.avg_pool2d(real, 4), self.places[0]),
            "eyes": eye_error(fake[:paired], real),
            "texture": texture_error(fake[:paired], real),
            "perceptual": torch.stack(errors).mean(),
            "maps": map_error([one[:paired] for one in fake_maps], maps),
            "caricature": F.relu(self.recogniser.strength(fake_maps) / self.strongest - 1).mean(),
            "realism": realism_loss(scores),
        }
        return losses, again, [one.detach() for one in judged]

    def _tell_apart(self, faces: Tensor, maps: list[Tensor]) -> Tensor:
        with low_precision():
            return adversary_loss(self.adversary(faces, maps), real=self.paired)

    def _recognise(self, faces: Tensor, wanted: Tensor) -> Tensor:
        assert self.teacher
        with low_precision():
            return 1 - (self.teacher.network(faces)[0] * wanted).sum(1).mean()

    def _portraits(self, rows: np.ndarray, real: Tensor, own: Tensor, random: np.random.Generator) -> Asked:
        """The first few are asked for by another photo's embedding, and should come halfway between the two."""
        others = [self.photos.another(row, random) for row in rows[: self.swapped]]
        embeddings = torch.cat([self.photos.embeddings[others], own[self.swapped :]])
        aims = F.normalize(embeddings + own)
        return Asked(embeddings, self.conditions(real, embeddings), aims, torch.ones_like(own[:, 0]))

    def _spares(self, rows: np.ndarray, random: np.random.Generator) -> Asked:
        """They are drawn just as a finished inverter draws them."""
        strangers = self.strangers[random.integers(len(self.strangers), size=self.spare_strangers)]
        embeddings = torch.cat([self.photos.embeddings[rows], strangers])
        conditions = self.inverter.usual(self.inverter.code(embeddings))
        weights = [*self.photos.cleanness[rows].clip(_POOR_IDENTITY), *[_STRANGERS_IDENTITY] * len(strangers)]
        return Asked(embeddings, conditions, embeddings, torch.tensor(weights).to(embeddings))

    def step(self, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        paired, outside = self.paired, self.recogniser.outside
        rows = self.photos.draw_targets(paired, random)
        spare_rows = self.photos.draw_any(self.spare_people, random)
        real = self.photos.faces(rows)
        if not outside and random.random() < 0.5:
            real = real.flip(3)
        shift = (random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5))
        with torch.no_grad():
            shown = nudge(targets.soften_backdrop(real), shift)
            maps, own, real_seen = self.see(shown)
            own = self.photos.embeddings[rows] if outside else own
            asked = self._portraits(rows, real, own, random) + self._spares(spare_rows, random)
        drawn = self.rebuild(asked.embeddings, asked.conditions)
        fake = nudge(drawn, shift)

        self.adversary.requires_grad_(False)
        losses, again, seen = self.judge(fake, shown, maps, real_seen)
        likeness = (self.recogniser.as_the_system_sees(fake, again) * asked.aims).sum(1)
        losses["identity"] = (asked.weights * (1 - likeness)).mean()
        # Left to the adversary, the spares get the commonest skin tone.
        losses["light"] = self.conditions.error(drawn[paired:], asked.embeddings[paired:], asked.conditions[paired:])
        losses["symmetry"] = lopsidedness(drawn[paired:], self.places[0])
        if self.teacher:  # It is slow, so it sees only the last portraits and the spare people.
            few = slice(paired - self.swapped, paired + self.spare_people)
            wanted = self.teacher.embeddings[np.concatenate([rows, spare_rows])[few]]
            losses["teacher"] = self.recognise(fake[few], torch.from_numpy(wanted).to(DEVICE))
        weights = OUTSIDE_WEIGHTS if outside else WEIGHTS
        if done < self.realism_from:
            weights = weights | {"realism": 0}
        torch.stack([weights[name] * loss for name, loss in losses.items()]).sum().backward()

        self.adversary.requires_grad_(True)
        both = [torch.cat(pair) for pair in zip([*real_seen, maps[1]], seen, strict=True)]
        losses["adversary"] = self.tell_apart(torch.cat([shown, fake.detach()]), both)
        losses["adversary"].backward()
        return losses
