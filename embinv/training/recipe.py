"""embinv's own recipe for an inverter: what a batch holds, and which losses it meets.

A batch has three parts. Crops with a smeared border are rebuilt and never shown to the adversary. Whole crops are
rebuilt, and are its photographs. Spare embeddings, of people from either kind and of nobody, have no picture to
match: they must look like photographs, and keep their identity and the skin tone that it foretells.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.datasets.labels import Label
from embinv.photo.geometry import SIZE
from embinv.training import targets
from embinv.training.adversary import PARTS, Adversary, adversary_loss, realism_loss
from embinv.training.conditions import Conditions
from embinv.training.loop import DEVICE, Budget, low_precision, on_device, to_tensor
from embinv.training.losses import eye_error, face_weights, map_error, nudge, texture_error, weighted_error
from embinv.training.recognisers import Recogniser, Teacher
from embinv.training.resnet import ResNetMaps

WEIGHTS = {
    "pixels": 1.0,
    "light": 0.5,
    "eyes": 0.6,
    "texture": 0.1,
    "perceptual": 1.1,
    "maps": 1.0,
    "identity": 1.5,
    "teacher": 0.65,  # Its gradient is so noisy that a higher weight slows all other learning.
    "realism": 0.28,
    "parts": 0.18,
}
OUTSIDE_WEIGHTS = WEIGHTS | {"identity": 3.0}  # The bridge is a regression, which shrinks that gradient.
_STRANGERS_IDENTITY = 0.3  # A blend may be one that no face has, and asked for in full it would give a caricature.
_WHOLE = 0.97  # A crop with this share of real pixels counts as whole.


def real_pixels(boxes: Tensor) -> Tensor:
    """1 where a crop holds real pixels and 0 where its border is smeared, (n, 1, 112, 112)."""
    left, top, right, bottom = boxes.T[:, :, None, None, None]
    x = torch.arange(SIZE, device=DEVICE)
    return ((x >= left) & (x < right) & (x[:, None] >= top) & (x[:, None] < bottom)).float()


def strangers(people: Tensor, count: int) -> Tensor:
    """Embeddings of nobody: random blends that have the mean and the spread of these people's."""
    mean, shares = people.mean(0), F.normalize(torch.randn(count, len(people), device=people.device))
    return F.normalize(mean + shares @ (people - mean))


@dataclass(frozen=True)
class Photos:
    """The rows `fitting` of `crops`, and the box of real pixels, the embedding and the label of each."""

    crops: np.ndarray
    fitting: np.ndarray
    boxes: Tensor
    embeddings: Tensor
    labels: Sequence[Label]

    def faces(self, rows: np.ndarray | slice) -> Tensor:
        return to_tensor(self.crops[self.fitting[rows]])

    def about(self, count: int) -> slice:
        """About `count` rows, evenly spread."""
        return slice(None, None, max(1, len(self.fitting) // count))


class Recipe:
    """Its `step` draws one batch, and leaves gradients on the inverter and on `adversary`."""

    def __init__(
        self,
        inverter: nn.Module,
        recogniser: Recogniser,
        photos: Photos,
        *,
        budget: Budget,
        teacher: Teacher | None,
        realism_from: float,
    ) -> None:
        self.inverter, self.recogniser, self.photos, self.teacher = inverter, recogniser, photos, teacher
        self.realism_from = realism_from
        self.paired, self.unseen, self.spare = budget.batch, 2 * budget.batch // 7, max(1, 3 * budget.batch // 14)
        self.identity = torch.tensor([1.0] * (self.paired + self.spare) + [_STRANGERS_IDENTITY] * self.spare).to(DEVICE)

        smeared = ((photos.boxes[:, 2:] - photos.boxes[:, :2]).prod(1) < _WHOLE * SIZE**2).cpu().numpy()
        crops = [photos.crops[row] for row in photos.fitting]
        chances = targets.chances(crops, photos.embeddings.cpu().numpy(), photos.labels)
        kinds = [kind if kind.any() else chances for kind in (chances * smeared, chances * ~smeared)]
        self.ladders = [np.cumsum(kind / kind.sum())[:-1] for kind in kinds]
        self.smeared = torch.from_numpy(smeared).float().to(DEVICE)

        some = photos.about(8000)
        groups = [label.group for label in photos.labels[some]]
        self.conditions = Conditions(photos.faces(some), photos.embeddings[some], self.smeared[some], groups).to(DEVICE)
        self.resnet = on_device(ResNetMaps(photos.faces(photos.about(128))))
        self.adversary = on_device(Adversary(photos.embeddings.shape[1]))
        self.places = [F.adaptive_avg_pool2d(face_weights()[None, None], side).to(DEVICE) for side in (28, 14, 7)]
        self.see, self.rebuild = budget.compiled(self._see), budget.compiled(self._rebuild)
        self.judge, self.tell_apart = budget.compiled(self._judge), budget.compiled(self._tell_apart)
        self.recognise = budget.compiled(self._recognise)

    def _see(self, shown: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        with low_precision():
            return self.recogniser.look(shown)[0], self.resnet(shown)

    def _rebuild(self, inputs: Tensor, told: Tensor) -> Tensor:
        with low_precision():
            return self.inverter(inputs, told).float()

    def _judge(
        self, fake: Tensor, real: Tensor, maps: list[Tensor], real_seen: list[Tensor], inputs: Tensor
    ) -> tuple[dict[str, Tensor], Tensor, list[Tensor]]:
        paired, unseen = self.paired, self.unseen
        fake_maps, again = self.recogniser.look(fake)
        with low_precision():
            seen = self.resnet(fake)
            scores = self.adversary(fake[unseen:], [one[unseen:] for one in seen], inputs[unseen:])
        errors = [weighted_error(f[:paired], r, w) for f, r, w in zip(seen, real_seen, self.places, strict=True)]
        losses = {
            # On a small version, pixels fix the colours and leave the detail to the other losses.
            "pixels": weighted_error(F.avg_pool2d(fake[:paired], 4), F.avg_pool2d(real, 4), self.places[0]),
            "eyes": eye_error(fake[:paired], real),
            "texture": texture_error(fake[unseen:paired], real[unseen:]),
            "perceptual": torch.stack(errors).mean(),
            "maps": map_error([one[:paired] for one in fake_maps], maps),
            "realism": realism_loss(scores[: -len(PARTS)]),
            "parts": realism_loss(scores[-len(PARTS) :]),
        }
        return losses, again, [one.detach() for one in seen]

    def _tell_apart(self, faces: Tensor, maps: list[Tensor], inputs: Tensor) -> Tensor:
        with low_precision():
            return adversary_loss(self.adversary(faces, maps, inputs), self.paired - self.unseen)

    def _recognise(self, network: nn.Module, faces: Tensor, wanted: Tensor) -> Tensor:
        with low_precision():
            return 1 - (network(faces)[0] * wanted).sum(1).mean()

    def _draw(self, kind: int, count: int, random: np.random.Generator) -> np.ndarray:
        """Rows of smeared photos (0) or whole ones (1)."""
        return np.searchsorted(self.ladders[kind], random.random(count))

    def _with_spares(
        self, inputs: Tensor, told: Tensor, rows: np.ndarray, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Spare embeddings borrow whole photos' conditions, drawn towards the usual ones as invented ones are."""
        known = self.photos.embeddings
        borrowed = told[self.unseen + torch.arange(2 * self.spare) % (self.paired - self.unseen)]
        return (
            torch.cat([inputs, known[rows], strangers(known[self._draw(1, 64, random)], self.spare)]),
            torch.cat([told, borrowed * torch.rand_like(borrowed[:, :1]).sqrt()]),
        )

    def step(self, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        paired, unseen, spare, outside = self.paired, self.unseen, self.spare, self.recogniser.outside
        counts = ((0, unseen), (1, paired - unseen), (int(random.integers(2)), spare))
        rows = np.concatenate([self._draw(kind, count, random) for kind, count in counts])
        real, inside = self.photos.faces(rows[:paired]), real_pixels(self.photos.boxes[rows[:paired]])
        if not outside and random.random() < 0.5:
            real, inside = real.flip(3), inside.flip(3)
        shift = (random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5))
        with torch.no_grad():
            shown, inside = nudge(targets.soften_backdrop(real), shift), nudge(inside, shift)
            maps, real_seen = self.see(shown)
            inputs = self.photos.embeddings[rows[:paired]] if outside else self.recogniser.look(real)[1]
            told = self.conditions(real, inputs, self.smeared[rows[:paired]])
            inputs, told = self._with_spares(inputs, told, rows[paired:], random)
        whole = nudge(self.rebuild(inputs, told), shift)
        fake = torch.cat([shown.lerp(whole[:paired], inside), whole[paired:]])
        fake = fake.contiguous(memory_format=torch.channels_last)

        self.adversary.requires_grad_(False)
        losses, again, seen = self.judge(fake, shown, maps, real_seen, inputs)
        likeness = (self.recogniser.as_the_system_sees(fake, again) * inputs).sum(1)
        losses["identity"] = (self.identity * (1 - likeness)).mean()
        people = slice(paired, paired + spare)  # Left to the adversary, they get the commonest skin tone.
        losses["light"] = self.conditions.error(fake[people], inputs[people], told[people])
        if self.teacher:  # It is slow, so it sees only a few.
            few = slice(max(unseen, paired - spare - 1), paired + spare)
            wanted = torch.from_numpy(self.teacher.embeddings[rows[few]]).to(DEVICE)
            losses["teacher"] = self.recognise(self.teacher.network, fake[few], wanted)
        weights = OUTSIDE_WEIGHTS if outside else WEIGHTS
        if done < self.realism_from:
            weights = weights | {"realism": 0, "parts": 0}
        torch.stack([weights[name] * loss for name, loss in losses.items()]).sum().backward()

        self.adversary.requires_grad_(True)
        pairs = zip([shown, *real_seen], [fake.detach(), *seen], strict=True)
        both = [torch.cat([r[unseen:], f[unseen:]]) for r, f in pairs]
        losses["adversary"] = self.tell_apart(both[0], both[1:], torch.cat([inputs[unseen:paired], inputs[unseen:]]))
        losses["adversary"].backward()
        return losses
