"""Fit the learnt prior on unprotected embeddings."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from embinv._util.progress import track
from embinv.attacks.learnt_prior import ALL_NOISE, LearntPrior
from embinv.gaussian import Gaussian
from embinv.training.loop import DEVICE, low_precision

_WIDTH, _LAYERS = 384, 2
_BATCH, _EPOCHS, _RATE = 256, 60, 2e-3
_FAINTEST = 0.005  # A direction with less variance than this, where noise has 1, counts as empty.
_FEWEST = 10_000  # On fewer faces the network would learn them by heart, so the prior stays a Gaussian.


def _untrained(embeddings: np.ndarray, width: int) -> LearntPrior:
    """Its last layer is zero, so it gives the Gaussian's answers."""
    gaussian = Gaussian.fit(embeddings)
    variances, directions = gaussian.spectrum
    variances = variances * gaussian.length
    used = variances > _FAINTEST
    random = np.random.RandomState(0)

    def weights(*shape: int) -> np.ndarray:
        return random.standard_normal(shape) / shape[-2] ** 0.5

    return LearntPrior(
        mean=gaussian.mean,
        directions=directions[:, used],
        variances=variances[used],
        entry=weights(used.sum(), width),
        timing=weights(3, width),
        gates=weights(_LAYERS, width, width) / 2,
        values=weights(_LAYERS, width, width) / 2,
        returns=weights(_LAYERS, width, width) / 2,
        exit=np.zeros((width, used.sum())),
    )


def _error(prior: LearntPrior, clean: Tensor) -> Tensor:
    """What is left of some noise, where 1 is what a Gaussian leaves. Large angles come more often, as in shuffles."""
    angles = ALL_NOISE * torch.rand_like(clean[:, :1]).clamp(min=1e-3).sqrt()
    noisy = angles.cos() * clean + angles.sin() * torch.randn_like(clean)
    with low_precision():
        estimate, doubt = prior.estimate(noisy, angles.cos(), angles.sin())
    return ((estimate - clean) / doubt).square().mean()


def fit_learnt_prior(embeddings: np.ndarray) -> LearntPrior:
    enough = len(embeddings) >= _FEWEST
    arrays = vars(_untrained(embeddings, _WIDTH if enough else 1))
    prior = LearntPrior(**{name: torch.tensor(one, dtype=torch.float32, device=DEVICE) for name, one in arrays.items()})
    if enough:
        _train(prior, prior.coordinates(torch.from_numpy(embeddings).to(DEVICE)))
    return replace(prior, **{name: one.detach().cpu().numpy() for name, one in vars(prior).items()})


def _train(prior: LearntPrior, people: Tensor) -> None:
    learnt = [prior.entry, prior.timing, prior.gates, prior.values, prior.returns, prior.exit]
    optimiser = torch.optim.AdamW([one.requires_grad_() for one in learnt], _RATE, weight_decay=0.1, fused=True)
    steps = _EPOCHS * len(people) // _BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.05)
    torch.manual_seed(0)
    for _ in track(range(steps), "Fitting the learnt prior", steps):
        _error(prior, people[torch.randint(len(people), (_BATCH,))]).backward()
        torch.nn.utils.clip_grad_norm_(learnt, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
