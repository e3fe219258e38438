"""Train an embedder: distillation from a teacher, beside an angular margin and a cost for false matches."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.datasets.faces import Face, person_numbers
from embinv.training.distillation import LabelledViews
from embinv.training.fairness import Crowd, Evening, spoil
from embinv.training.live import LiveViews
from embinv.training.loop import DEVICE, Budget, Optimiser, low_precision, on_device, run, to_tensor
from embinv.training.networks import EmbedderNetwork

MARGIN_SPREAD = {"arcface": 0.0, "elasticface": 0.05}
MARGIN, SCALE = 0.5, 64
MARGIN_WEIGHT, MAP_WEIGHT, CROWD_WEIGHT = 0.003, 0.5, 60.0


def margin_loss(embeddings: Tensor, centres: Tensor, people: Tensor, *, spread: float) -> Tensor:
    """ArcFace's loss, or with a spread ElasticFace-Arc's. Faces whose person is -1 add nothing."""
    cosines = (embeddings @ centres.T).float()
    own = people.clamp(min=0)[:, None]
    angles = cosines.gather(1, own).clamp(-0.999, 0.999).acos()
    penalised = (angles + MARGIN + spread * torch.randn_like(angles)).clamp(max=torch.pi).cos()
    logits = SCALE * cosines.scatter(1, own, penalised)
    return F.cross_entropy(logits, people, ignore_index=-1, reduction="sum") / len(people)


def _solve(layer: nn.Module, inputs: Tensor, targets: Tensor) -> None:
    ridge = Ridge(alpha=10).fit(inputs.cpu().numpy(), targets.float().reshape(len(inputs), -1).cpu().numpy())
    for name, values in (("weight", ridge.coef_), ("bias", ridge.intercept_)):
        layer.get_parameter(name).copy_(torch.from_numpy(values).view_as(layer.get_parameter(name)))


class _Student(nn.Module):
    """The embedder, with what only training needs: readers of its maps, the class centres and the crowd."""

    centres: Tensor

    def __init__(self, embedder: EmbedderNetwork, labelled: LabelledViews | LiveViews, people: np.ndarray) -> None:
        super().__init__()
        self.embedder, self.evening = embedder, Evening(labelled.embeddings[: len(people)])
        self.crowd = Crowd(labelled.embeddings.shape[1])
        self.levels = [{14: 1, 7: 2}[side] for side, _ in labelled.map_shapes]
        self.readers = nn.ModuleList(
            nn.Conv2d(embedder.widths[level], channels, 1)
            for level, (_, channels) in zip(self.levels, labelled.map_shapes, strict=True)
        )
        sums = np.zeros((max(people.max() + 1, 1), labelled.embeddings.shape[1]), np.float32)
        targets = self.evening(torch.from_numpy(np.array(labelled.embeddings[: len(people)], np.float32))).numpy()
        np.add.at(sums, people[people >= 0], targets[people >= 0])
        self.register_buffer("centres", F.normalize(torch.from_numpy(sums)))

    def train(self, mode: bool = True) -> "_Student":
        """A frozen stage keeps its batch statistics too."""
        super().train(mode)
        for stage in self.embedder.stages:
            stage.train(mode and next(stage.parameters()).requires_grad)
        return self

    @torch.no_grad()
    def aim(self, labelled: LabelledViews | LiveViews) -> None:
        """Solve for the layers that face the teacher, so that a new teacher's first steps do not undo the rest."""
        self.eval()
        random = np.random.default_rng(0)
        pooled: list[Tensor] = []
        taught = []
        with self.embedder.norm.register_forward_hook(lambda _module, _inputs, output: pooled.append(output)):
            for _ in range(-(-min(labelled.count, 5000) // 128)):
                drawn = labelled.draw(random, 128)
                maps = self.embedder.maps(drawn.faces)
                self.embedder.head(maps[-1])
                taught.append(self.evening(drawn.embeddings) * drawn.embeddings.shape[1] ** 0.5)
        _solve(self.embedder.last, torch.cat(pooled), torch.cat(taught))
        for level, reader, wanted in zip(self.levels, self.readers, drawn.maps, strict=True):
            _solve(reader, maps[level].permute(0, 2, 3, 1).flatten(0, 2), wanted.permute(0, 2, 3, 1))

    def forward(self, faces: Tensor, taught_maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        maps = self.embedder.maps(faces)
        map_loss = faces.new_zeros(())
        for level, reader, taught in zip(self.levels, self.readers, taught_maps, strict=True):
            map_loss = map_loss + F.mse_loss(reader(maps[level]).float(), taught.float())
        return F.normalize(self.embedder.head(maps[-1]).float()), map_loss


def _tags(faces: Sequence[Face]) -> Tensor:
    """For each face a number for its owner, and one for its group and gender together, or -1."""
    groups = [f"{face.label.group} {face.label.female}" if face.label.group else "" for face in faces]
    owners = np.unique([face.owner for face in faces], return_inverse=True)[1]
    return torch.from_numpy(np.stack([owners, np.unique(["", *groups], return_inverse=True)[1][1:] - 1], 1))


def train_embedder(
    embedder: EmbedderNetwork,
    labelled: LabelledViews | LiveViews,
    training: Sequence[Face],
    held_out: LabelledViews | LiveViews,
    *,
    margin: str,
    budget: Budget,
    checkpoint: Path,
    trained: bool = False,
    freeze: bool = False,
    fairness: float = 1.0,
) -> dict[str, float]:
    """Train `embedder` in place, and return the run's length and its cosine to the teacher on held-out faces."""
    people, tags = person_numbers(training), _tags(training).to(DEVICE)
    embedder.stages[0].requires_grad_(not freeze)
    student = on_device(_Student(embedder, labelled, people))
    if trained and not checkpoint.exists():
        student.aim(labelled)
    forward = budget.compiled(student)
    labels = torch.from_numpy(np.append(people, -1)).to(DEVICE)  # A blended face is nobody's.
    fading = 3 if trained or isinstance(labelled, LiveViews) else 1  # In long training, the maps help only at first.

    def step(random: np.random.Generator, done: float) -> dict[str, Tensor]:
        faces, taught, maps, sources = labelled.draw(random, budget.batch)
        who, faults, real = labels[sources], spoil(faces, random), sources >= 0
        with_margin = trained or done > 0.5  # It helps only once the embeddings lie near their centres.
        with low_precision():
            embeddings, map_loss = forward(faces, maps)
            crowding = student.crowd(embeddings[real], torch.column_stack([tags[sources], faults])[real]) / len(faces)
        distance = 1 - (embeddings * student.evening(taught)).sum(1).mean()
        losses = {"distance": distance, "maps": map_loss, "crowding": fairness * CROWD_WEIGHT * crowding}
        loss = distance + MAP_WEIGHT * (1 - 0.7 * done) ** fading * map_loss
        if with_margin:
            with low_precision():
                losses["margin"] = margin_loss(embeddings, student.centres, who, spread=MARGIN_SPREAD[margin])
            loss = loss + MARGIN_WEIGHT * losses["margin"] + losses["crowding"]
        loss.backward()
        if with_margin:
            pulled = who.clamp(min=0)
            student.centres.index_add_(0, pulled, embeddings.detach() * (who >= 0)[:, None] * 0.05)
            student.centres[pulled] = F.normalize(student.centres[pulled])
        return losses

    def validate() -> dict[str, float]:
        own = torch.cat([embedder(to_tensor(part)) for part in np.array_split(held_out.crops, 16) if len(part)])
        taught = student.evening(torch.from_numpy(np.array(held_out.embeddings, np.float32)).to(DEVICE))
        return {"held_out_cosine": F.cosine_similarity(own, taught).mean().item()}

    return run(step, Optimiser(student, muon=8e-3, adam=2e-3), budget, checkpoint=checkpoint, validate=validate)
