"""Train an inverter on unprotected embeddings. It never sees a shuffled template."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.photo.geometry import SIZE
from embinv.training.loop import DEVICE, Budget, Optimiser, low_precision, on_device, run, to_tensor
from embinv.training.losses import Discriminator, face_weights, map_error, nudge, picture_losses
from embinv.training.networks import Embedder
from embinv.training.paper import PaperInverter, paper_loss

WEIGHTS = {"pixels": 1.0, "dssim": 0.3, "maps": 0.5, "identity": 0.7, "realism": 0.04}
OUTSIDE_WEIGHTS = WEIGHTS | {"identity": 2.5}  # The bridge is a regression, which shrinks that gradient.


@dataclass(frozen=True)
class BlackBox:
    """An embedder that can only be asked, with no gradient through it.

    It says how far a reconstruction is off. The bundled embedder, mapped into its space by `bridge`,
    stands in for it to say which way the pixels must go.
    """

    embed: Callable[[np.ndarray], np.ndarray]
    embeddings: np.ndarray  # of the crops that are trained on
    bridge: np.ndarray  # (512, length)


def to_crops(faces: Tensor) -> np.ndarray:
    return ((faces.detach().float() + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def real_pixels(boxes: Tensor) -> Tensor:
    """1 where a crop holds real pixels and 0 where its border is smeared, (n, 1, 112, 112)."""
    left, top, right, bottom = boxes.T[:, :, None, None, None]
    x = torch.arange(SIZE, device=DEVICE)
    return ((x >= left) & (x < right) & (x[:, None] >= top) & (x[:, None] < bottom)).float()


def held_out_similarity(
    inverter: nn.Module, embed: Callable[[np.ndarray], Tensor], held_out: np.ndarray
) -> dict[str, float]:
    originals = [embed(part) for part in np.array_split(held_out, 8) if len(part)]
    scores = torch.cat([(embed(to_crops(inverter(part))) * part).sum(1) for part in originals])
    return {"held_out_similarity": scores.mean().item()}


def train_inverter(
    inverter: nn.Module,
    embedder: Embedder,
    crops: np.ndarray,
    fitting: np.ndarray,
    boxes: np.ndarray,
    held_out: np.ndarray,
    *,
    budget: Budget,
    checkpoint: Path,
    outside: BlackBox | None = None,
    realism_from: float = 0.3,
) -> dict[str, float]:
    """Train `inverter` in place on the rows `fitting`, and return the run's length and its held-out similarity.

    The adversarial term, which sharpens the faces, joins at the share `realism_from` of the run.
    """
    on_device(embedder).eval().requires_grad_(False)
    discriminator = Discriminator()
    both = on_device(nn.ModuleDict({"inverter": inverter, "discriminator": discriminator}))
    weights, terms = face_weights().to(DEVICE), OUTSIDE_WEIGHTS if outside else WEIGHTS

    @budget.compiled
    def look(faces: Tensor) -> tuple[list[Tensor], Tensor]:
        with low_precision():
            maps = embedder.maps(faces)
            return maps, F.normalize(embedder.head(maps[-1]).float())

    @budget.compiled
    def rebuild(embeddings: Tensor, real: Tensor, inside: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        with low_precision():
            whole = inverter(embeddings).float()
        return picture_losses(whole, real, inside, weights)

    def step(random: np.random.Generator, done: float) -> dict[str, Tensor]:
        drawn = random.integers(len(fitting), size=budget.batch)
        rows = fitting[drawn]
        real, inside = to_tensor(crops[rows]), real_pixels(torch.from_numpy(boxes[rows]).to(DEVICE))
        if outside is None and random.random() < 0.5:
            real, inside = real.flip(3), inside.flip(3)
        shift = (random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5))
        seen = nudge(real, shift)
        with torch.no_grad():
            real_maps, embeddings = look(seen)
        if outside:
            embeddings = torch.from_numpy(outside.embeddings[drawn]).to(DEVICE)
        fake, losses = rebuild(embeddings, real, inside)
        shown = nudge(fake, shift)
        fake_maps, again = look(shown)
        if outside:
            guide = again @ torch.from_numpy(outside.bridge).to(DEVICE)
            answer = torch.from_numpy(outside.embed(to_crops(shown))).to(DEVICE)
            again = F.normalize(answer + guide - guide.detach())
        if isinstance(inverter, PaperInverter):
            loss = paper_loss(fake, real, again, embeddings)
            loss.backward()
            return {"loss": loss}
        losses["identity"] = 1 - (again * embeddings).sum(1).mean()
        losses["maps"] = map_error(fake_maps, real_maps)
        if done >= realism_from:
            with low_precision():
                losses["realism"] = F.softplus(-discriminator.requires_grad_(False)(shown, fake_maps[1])).mean()
        torch.stack([terms[name] * loss for name, loss in losses.items()]).sum().backward()
        if done >= realism_from:
            half = max(1, budget.batch // 2)
            pictures = torch.cat([seen[:half], shown[:half].detach()])
            features = torch.cat([real_maps[1][:half], fake_maps[1][:half].detach()])
            with low_precision():
                on_real, on_fake = discriminator.requires_grad_(True)(pictures, features).chunk(2)
            losses["discriminator"] = F.softplus(-on_real).mean() + F.softplus(on_fake).mean()
            (0.1 * losses["discriminator"]).backward()
        return losses

    def embed(faces: np.ndarray) -> Tensor:
        return torch.from_numpy(outside.embed(faces)).to(DEVICE) if outside else F.normalize(embedder(to_tensor(faces)))

    def validate() -> dict[str, float]:
        return held_out_similarity(inverter, embed, held_out)

    return run(step, Optimiser(both, muon=6e-3, adam=1.5e-3), budget, checkpoint=checkpoint, validate=validate)
