"""embinv's own recipe for an inverter: what a batch holds, and which losses it meets.

A batch has three parts. Crops with a smeared border are rebuilt, and the adversary sees only their middle. Whole crops
are rebuilt, and it sees all of them. Spare embeddings, of people and of nobody, have no picture to match. They take the
finished inverter's path, and must look like photographs and keep their identity and the skin tone that it foretells.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.training import targets
from embinv.training.adversary import Adversary, adversary_loss, realism_loss
from embinv.training.conditions import Conditions
from embinv.training.invention import by_gender, fit_kinds, fit_norms, fit_whims
from embinv.training.loop import DEVICE, Budget, low_precision, on_device
from embinv.training.losses import Oddness, eye_error, face_weights, map_error, nudge, texture_error, weighted_error
from embinv.training.networks import Inverter
from embinv.training.photos import Photos, real_pixels
from embinv.training.recognisers import Recogniser, Teacher
from embinv.training.resnet import ResNetMaps

WEIGHTS = {
    "pixels": 1.0,
    "light": 0.8,
    "eyes": 0.6,
    "texture": 0.1,
    "perceptual": 1.1,
    "maps": 1.0,
    "identity": 1.5,
    "teacher": 0.65,  # Its gradient is so noisy that a higher weight slows all other learning.
    "caricature": 1.0,
    "oddness": 0.6,
    "realism": 0.35,
    "parts": 0.18,
}
OUTSIDE_WEIGHTS = WEIGHTS | {"identity": 4.5}  # The bridge is a regression, which shrinks that gradient.
_STRANGERS_IDENTITY = 0.1  # No face may have a stranger's embedding, and asked for in full it would give a caricature.
_STRONGEST = 0.75  # A face is a caricature as far as its raw embedding is longer than this share of the photos'.
_ODDEST = (0.75, 0.25)  # A spare person may be as odd as the first share of whole photos, and a stranger as the second.


class Recipe:
    """Its `step` draws one batch, and leaves gradients on the inverter and on `adversary`."""

    def __init__(
        self,
        inverter: Inverter,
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

        some = photos.about(8000)
        groups = [label.group for label in photos.labels[some]]
        self.conditions = Conditions(photos.faces(some), photos.embeddings[some], photos.smeared[some], groups)
        self.conditions.to(DEVICE)
        self.usual = photos.draw(8000, np.random.default_rng(0), whole=True)
        self.sorts = by_gender(photos, recogniser.embedder, self.usual)
        self.fit_invention()
        self.uncode = torch.linalg.pinv(inverter.basis.detach(), rtol=0.05)
        self.resnet = on_device(ResNetMaps(photos.faces(photos.about(128))))
        self.strongest = recogniser.strength(recogniser.look(photos.faces(photos.about(256)))[0]).quantile(_STRONGEST)
        maps = recogniser.look(photos.faces(self.usual[:256]))[0][1]
        self.oddness = Oddness(maps)
        self.oddest = self.oddness(maps).quantile(torch.tensor(_ODDEST).to(DEVICE)).repeat_interleave(self.spare)
        self.adversary = on_device(Adversary(photos.embeddings.shape[1]))
        self.places = [F.adaptive_avg_pool2d(face_weights()[None, None], side).to(DEVICE) for side in (28, 14, 7)]
        self.see, self.rebuild = budget.compiled(self._see), budget.compiled(self._rebuild)
        self.judge, self.tell_apart = budget.compiled(self._judge), budget.compiled(self._tell_apart)
        self.recognise = budget.compiled(self._recognise)

    def fit_invention(self) -> None:
        """Fit what the inverter invents to the photos that the adversary sees. Its map depends on the weights too."""
        photos, few = self.photos, self.usual[:1000]
        told = self.conditions(photos.faces(few), photos.embeddings[few], photos.smeared[few])
        self.inverter.conditions[0, :-2] = self.conditions.everyday_light()
        self.inverter.fit_rarity(photos.embeddings[photos.about(10_000)])
        fit_kinds(self.inverter, *(photos.embeddings[rows] for rows in self.sorts))
        fit_whims(self.inverter, photos.embeddings[few[:16]], told)

    def finish(self) -> None:
        """Fit all that has no gradient to the final weights."""
        photos = self.photos
        if self.inverter.basis.requires_grad and not self.recogniser.outside:  # It came from another embedder.
            self.inverter.damp_input(photos.embeddings)
            self.inverter.turn_code(photos.embeddings)
        self.fit_invention()
        fit_norms(self.inverter, torch.cat([photos.embeddings[self.usual[:512]], photos.embeddings[photos.about(256)]]))

    def _see(self, shown: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        with low_precision():
            return self.recogniser.look(shown)[0], self.resnet(shown)

    def _rebuild(self, codes: Tensor, told: Tensor) -> Tensor:
        with low_precision():
            return self.inverter.draw(codes, told).float()

    def _judge(
        self, fake: Tensor, real: Tensor, maps: list[Tensor], real_seen: list[Tensor], inputs: Tensor
    ) -> tuple[dict[str, Tensor], Tensor, list[Tensor]]:
        paired, unseen = self.paired, self.unseen
        fake_maps, again = self.recogniser.look(fake)
        with low_precision():
            seen = self.resnet(fake)
            judged = [*seen, fake_maps[1]]
            scores = self.adversary(fake[unseen:], [one[unseen:] for one in judged], inputs[unseen:])
            parts = self.adversary.parts(fake, inputs)
        errors = [weighted_error(f[:paired], r, w) for f, r, w in zip(seen, real_seen, self.places, strict=True)]
        losses = {
            # On a small version, pixels fix the colours and leave the detail to the other losses.
            "pixels": weighted_error(F.avg_pool2d(fake[:paired], 4), F.avg_pool2d(real, 4), self.places[0]),
            "eyes": eye_error(fake[:paired], real),
            "texture": texture_error(fake[unseen:paired], real[unseen:]),
            "perceptual": torch.stack(errors).mean(),
            "maps": map_error([one[:paired] for one in fake_maps], maps),
            "caricature": F.relu(self.recogniser.strength(fake_maps) / self.strongest - 1).mean(),
            "oddness": F.relu(self.oddness(fake_maps[1][paired:]) / self.oddest - 1).mean(),
            "realism": realism_loss(scores),
            "parts": realism_loss(parts),
        }
        return losses, again, [one.detach() for one in judged]

    def _tell_apart(self, faces: Tensor, maps: list[Tensor], inputs: Tensor) -> Tensor:
        """The photographs come first and then the rebuilt faces, as in the batch. `maps` lacks the smeared ones."""
        paired, unseen = self.paired, self.unseen
        whole, claims = (torch.cat([rows[unseen:paired], rows[paired + unseen :]]) for rows in (faces, inputs))
        with low_precision():
            scores, parts = self.adversary(whole, maps, claims), self.adversary.parts(faces, inputs)
        return (adversary_loss(scores, paired - unseen) + adversary_loss(parts, paired)) / 2

    def _recognise(self, network: nn.Module, faces: Tensor, wanted: Tensor) -> Tensor:
        with low_precision():
            return 1 - (network(faces)[0] * wanted).sum(1).mean()

    def _rows(self, random: np.random.Generator) -> np.ndarray:
        """The smeared photos, the whole ones and the spare people. Some of those are anybody, however odd the photo."""
        anybody, draw = self.spare // 3, self.photos.draw
        return np.concatenate(
            [
                draw(self.unseen, random, whole=False),
                draw(self.paired - self.unseen, random, whole=True),
                draw(self.spare - anybody, random, whole=random.random() < 0.5),
                random.integers(len(self.photos), size=anybody),
            ]
        )

    def _spares(self, rows: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """The embeddings, codes and invented conditions of these people and of as many strangers, made from noise."""
        people = self.photos.embeddings[rows]
        codes, told = self.inverter.invent(torch.cat([people, F.normalize(torch.randn_like(people))]))
        strangers = F.normalize(self.inverter.mean + F.normalize(codes[len(rows) :] @ self.uncode))
        return torch.cat([people, strangers]), codes, told

    def _claims(self, embeddings: Tensor, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Whose the adversary is told the photographs and the rebuilt faces are. One token stands for nobody.

        Strangers get it, or they would turn harsh to make up for the faces that a target picture keeps mild. So do the
        spares from smeared crops: no whole photograph has such an embedding, and chasing one paints streaks.
        """
        paired, spare = self.paired, self.spare
        token = torch.full_like(embeddings[:spare], 0.3 * embeddings.shape[1] ** -0.5)
        people = embeddings[paired:-spare].lerp(token, self.photos.smeared[rows[paired:], None])
        return torch.cat([embeddings[: paired - spare], token]), torch.cat([embeddings[:paired], people, token])

    def step(self, random: np.random.Generator, done: float) -> dict[str, Tensor]:
        paired, unseen, spare, outside = self.paired, self.unseen, self.spare, self.recogniser.outside
        rows = self._rows(random)
        real, inside = self.photos.faces(rows[:paired]), real_pixels(self.photos.boxes[rows[:paired]])
        if not outside and random.random() < 0.5:
            real, inside = real.flip(3), inside.flip(3)
        shift = (random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5))
        with torch.no_grad():
            shown, inside = nudge(targets.soften_backdrop(real), shift), nudge(inside, shift)
            maps, real_seen = self.see(shown)
            inputs = self.photos.embeddings[rows[:paired]] if outside else self.recogniser.look(real)[1]
            told = self.conditions(real, inputs, self.photos.smeared[rows[:paired]])
            spares = self._spares(rows[paired:])
        inputs, codes, told = map(torch.cat, zip((inputs, self.inverter.code(inputs), told), spares, strict=True))
        whole = nudge(self.rebuild(codes, told), shift)
        fake = torch.cat([shown.lerp(whole[:paired], inside), whole[paired:]])
        fake = fake.contiguous(memory_format=torch.channels_last)

        self.adversary.requires_grad_(False)
        photographed, claimed = self._claims(inputs, rows)
        losses, again, seen = self.judge(fake, shown, maps, real_seen, claimed)
        likeness = (self.recogniser.as_the_system_sees(fake, again) * inputs).sum(1)
        losses["identity"] = (self.identity * (1 - likeness)).mean()
        # Left to the adversary, the spares get the commonest skin tone.
        losses["light"] = self.conditions.error(fake[paired:], inputs[paired:], told[paired:])
        if self.teacher:  # It is slow, so it sees only a few.
            few = slice(max(unseen, paired - spare - 1), paired + spare)
            wanted = torch.from_numpy(self.teacher.embeddings[rows[few]]).to(DEVICE)
            losses["teacher"] = self.recognise(self.teacher.network, fake[few], wanted)
        weights = OUTSIDE_WEIGHTS if outside else WEIGHTS
        if done < self.realism_from:
            weights = weights | {"realism": 0, "parts": 0}
        torch.stack([weights[name] * loss for name, loss in losses.items()]).sum().backward()

        self.adversary.requires_grad_(True)
        both = [torch.cat([r[unseen:], f[unseen:]]) for r, f in zip([*real_seen, maps[1]], seen, strict=True)]
        claims = torch.cat([photographed, claimed])
        losses["adversary"] = self.tell_apart(torch.cat([shown, fake.detach()]), both, claims)
        losses["adversary"].backward()
        return losses
