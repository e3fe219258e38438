"""The inverter's recipe for a GPU: a stronger adversary, a teacher's opinion, and embeddings that no photo has.

Like the light recipe, it never sees a shuffled template.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.datasets.faces import Face
from embinv.training import targets, views
from embinv.training.critic import Critic
from embinv.training.inverter import held_out_similarity, real_pixels
from embinv.training.loop import DEVICE, Budget, Optimiser, low_precision, on_device, run, to_faces, to_tensor
from embinv.training.losses import face_weights, map_error, nudge, picture_losses
from embinv.training.networks import Embedder
from embinv.training.onnx_network import OnnxNetwork

WEIGHTS = {"pixels": 1.0, "dssim": 0.3, "maps": 0.5, "identity": 0.7, "teacher": 0.5, "realism": 0.1}
MOMENTUM = 0.8  # More makes the two networks circle each other.
WARP_PIXELS = 1.2


def invent(embeddings: Tensor, mean: Tensor) -> tuple[Tensor, Tensor]:
    """From 2n embeddings, n of people between two real ones, and n that range from a real one to pure noise."""
    first, second = embeddings.chunk(2)
    angles = torch.rand(len(first), 1, device=embeddings.device) * torch.pi / 2
    between = mean + angles.cos() * (first - mean) + angles.sin() * (second - mean)
    noisy = (1 - angles.cos()) * first + angles.cos() * F.normalize(torch.randn_like(first))
    return F.normalize(between), F.normalize(noisy)


def train_adversarially(
    inverter: nn.Module,
    embedder: Embedder,
    faces: Sequence[Face],
    crops: np.ndarray,
    held_out: np.ndarray,
    *,
    teacher: Path | None,
    budget: Budget,
    checkpoint: Path,
    realism_from: float = 0.1,
) -> dict[str, float]:
    """Train `inverter` in place on `faces`, and return the run's length and its held-out similarity."""
    on_device(embedder).eval().requires_grad_(False)
    judge = on_device(OnnxNetwork(teacher)) if teacher else None
    critic = Critic()
    both = on_device(nn.ModuleDict({"inverter": inverter, "critic": critic}))
    weights, stored = face_weights().to(DEVICE), torch.from_numpy(crops).to(DEVICE)
    boxes = torch.tensor([face.box for face in faces], device=DEVICE)
    with torch.no_grad(), low_precision():
        known = torch.cat([F.normalize(embedder(to_faces(part)).float()) for part in stored.split(256)])
    mean, chances = known.mean(0), targets.chances(crops, [face.label.group for face in faces])
    gains = torch.from_numpy(targets.gains(crops, known.cpu().numpy(), chances)).to(DEVICE)[:, :, None, None]
    ladder = torch.from_numpy(chances.cumsum()[:-1]).to(DEVICE)
    batch, extra = budget.batch, max(1, budget.batch // 4)

    def look(pictures: Tensor) -> tuple[list[Tensor], Tensor]:
        with low_precision():
            maps = embedder.maps(pictures)
            return maps, F.normalize(embedder.head(maps[-1]).float())

    @budget.compiled
    def prepare(rows: Tensor) -> tuple[Tensor, Tensor, list[Tensor], Tensor]:
        lit = ((to_faces(stored[rows]) + 1) * gains[rows] - 1).clamp(max=1)
        moved = views.warp(views.mirror(torch.cat([lit, real_pixels(boxes[rows])], 1)), WARP_PIXELS)
        real = moved[:, :3].contiguous(memory_format=torch.channels_last)
        maps, embeddings = look(real)
        return real, moved[:, 3:], maps, torch.cat([embeddings, *invent(embeddings[-2 * extra :], mean)])

    @budget.compiled
    def rebuild(embeddings: Tensor, real: Tensor, inside: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        with low_precision():
            whole = inverter(embeddings).float()
        return whole, picture_losses(whole[:batch], real, inside, weights)[1]

    @budget.compiled
    def recognise(shown: Tensor, real: Tensor, inside: Tensor, maps: list[Tensor], wanted: Tensor) -> dict[str, Tensor]:
        # Noise is nobody, so it has no identity to keep.
        fake = torch.cat([real.lerp(shown[:batch], inside), shown[batch : batch + extra]])
        fake_maps, again = look(fake)
        losses = {
            "identity": 1 - (again * wanted[: len(again)]).sum(1).mean(),
            "maps": map_error([one[:batch] for one in fake_maps], maps),
        }
        if judge:
            with low_precision():
                theirs, ours = judge(real[: 2 * extra])[0], judge(fake[: 2 * extra])[0]
            losses["teacher"] = 1 - (theirs * ours).sum(1).mean()
        return losses

    def step(random: np.random.Generator, done: float) -> dict[str, Tensor]:
        with torch.no_grad():
            real, inside, maps, embeddings = prepare(torch.searchsorted(ladder, torch.rand(batch, device=DEVICE)))
        whole, losses = rebuild(embeddings, real, inside)
        shown = nudge(whole, (random.uniform(-1, 1), random.uniform(-1, 1)))
        losses |= recognise(shown, real, inside, maps, embeddings)
        # The critic gets as many invented faces as rebuilt ones. The invented ones borrow other photos' borders.
        fake, borders = whole[-4 * extra :], torch.cat([inside[-2 * extra :], inside[: 2 * extra]])
        if done >= realism_from:
            with low_precision():
                scores = critic.requires_grad_(False)(fake, borders)
            losses["realism"] = torch.stack([F.softplus(-one).mean() for one in scores]).mean()
        torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
        if done >= realism_from:
            with low_precision():
                scores = critic.requires_grad_(True)(torch.cat([real, fake.detach()]), torch.cat([inside, borders]))
            errors = [F.softplus(-one[:batch]).mean() + F.softplus(one[batch:]).mean() for one in scores]
            losses["critic"] = torch.stack(errors).mean()
            (0.1 * losses["critic"]).backward()
        return losses

    def validate() -> dict[str, float]:
        return held_out_similarity(inverter, lambda some: F.normalize(embedder(to_tensor(some))), held_out)

    optimiser = Optimiser(both, muon=6e-3, adam=1.5e-3, momentum=MOMENTUM)
    return run(step, optimiser, budget, checkpoint=checkpoint, validate=validate)
