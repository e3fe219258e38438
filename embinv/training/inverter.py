"""Train an inverter on unprotected embeddings. It never sees a shuffled template."""

import copy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from embinv.training.adversary import Adversary
from embinv.training.loop import Budget, Optimiser, on_device, run, to_crops
from embinv.training.networks import Inverter
from embinv.training.paper import paper_loss
from embinv.training.photos import Photos
from embinv.training.recipe import Recipe
from embinv.training.recognisers import Recogniser, Teacher

_AVERAGED_STEPS = 400


def held_out_similarity(
    inverter: nn.Module, embed: Callable[[np.ndarray], Tensor], held_out: np.ndarray
) -> dict[str, float]:
    originals = [embed(part) for part in np.array_split(held_out, 8) if len(part)]
    scores = torch.cat([(embed(to_crops(inverter(part))) * part).sum(1) for part in originals])
    return {"held_out_similarity": scores.mean().item()}


class _Duel(Optimiser):
    """Steps the inverter and its adversary, and keeps a running average of the inverter, which looks better."""

    def __init__(self, inverter: nn.Module, adversary: Adversary) -> None:
        super().__init__(inverter, muon=5e-3, adam=1.6e-3, momentum=0.8)  # More momentum makes the two circle.
        self.inverter, self.average = inverter, copy.deepcopy(inverter).requires_grad_(False)
        self.module = nn.ModuleDict({"inverter": inverter, "adversary": adversary, "average": self.average})
        self.parts.append(torch.optim.AdamW(adversary.parameters(), 2.5e-3, (0.0, 0.99), weight_decay=0, fused=True))
        self.count = torch.zeros(())
        self.module.register_buffer("count", self.count)

    @torch.no_grad()
    def step(self, factor: float) -> None:
        super().step(factor)
        share = max(1 / _AVERAGED_STEPS, 2 / (2 + self.count.item()))
        self.count += 1
        for kept, new in zip(self.average.state_dict().values(), self.inverter.state_dict().values(), strict=True):
            if kept.is_floating_point():
                kept.lerp_(new, share)


def train_inverter(
    inverter: nn.Module,
    recogniser: Recogniser,
    photos: Photos,
    strangers: np.ndarray,
    held_out: np.ndarray,
    *,
    budget: Budget,
    checkpoint: Path,
    realism_from: float = 0.1,
    teacher: Teacher | None = None,
) -> dict[str, float]:
    """Train `inverter` in place, and return the run's length and its similarity on the `held_out` crops.

    `strangers` are embeddings of made-up people. The adversary joins at the share `realism_from` of the run.
    Any network other than an `Inverter` is trained with the paper's loss, which needs only its pictures.
    """
    on_device(inverter)

    def validator(network: nn.Module) -> Callable[[], dict[str, float]]:
        return lambda: held_out_similarity(network, recogniser.embed, held_out)

    def paper_step(random: np.random.Generator, _done: float) -> dict[str, Tensor]:
        rows = random.integers(len(photos.crops), size=budget.batch)
        known = photos.embeddings[rows]
        fake = inverter(known)
        again = recogniser.as_the_system_sees(fake, recogniser.look(fake)[1])
        loss = paper_loss(fake, photos.faces(rows), again, known)
        loss.backward()
        return {"loss": loss}

    if not isinstance(inverter, Inverter):
        optimiser = Optimiser(inverter, muon=6e-3, adam=1.5e-3)
        return run(paper_step, optimiser, budget, checkpoint=checkpoint, validate=validator(inverter))

    recipe = Recipe(inverter, recogniser, photos, strangers, budget=budget, teacher=teacher, realism_from=realism_from)
    duel = _Duel(inverter, recipe.adversary)
    result = run(recipe.step, duel, budget, checkpoint=checkpoint, validate=validator(duel.average))
    inverter.load_state_dict(duel.average.state_dict())
    return result
