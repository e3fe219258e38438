"""The part that both trainers share: the device, the optimisers, the schedule and the checkpoint."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from embinv._util.files import atomic
from embinv._util.progress import bar, note
from embinv.training.muon import Muon

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
DEVICE_NAME = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "CPU"
_BFLOAT16 = torch.cuda.is_bf16_supported(False) if DEVICE.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
_PRECISION = torch.bfloat16 if _BFLOAT16 else torch.float32
_REPORT_SECONDS = 120
_LONGEST_STEP = 10  # A longer one was compiling or suspended, which is not training time.

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M", bound=nn.Module)
Step = Callable[[np.random.Generator, float], dict[str, Tensor]]


@dataclass(frozen=True)
class Budget:
    """A run ends after `minutes` or `steps`, whichever comes first, and its learning rate decays towards that end."""

    minutes: float = 30
    steps: int | None = None
    batch: int = 64
    rate: float = 1.0  # a factor on the recipe's learning rates
    seed: int = 0
    compile: bool = False

    def compiled(self, function: F) -> F:
        return torch.compile(function, dynamic=False) if self.compile else function  # type: ignore[return-value]


def on_device(module: M) -> M:
    return module.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]


def to_faces(crops: Tensor) -> Tensor:
    """uint8 (n, 112, 112, 3) to float (n, 3, 112, 112) in [-1, 1]."""
    return crops.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def to_tensor(crops: np.ndarray) -> Tensor:
    return to_faces(torch.from_numpy(np.ascontiguousarray(crops)).to(DEVICE))


def to_crops(faces: Tensor) -> np.ndarray:
    return ((faces.detach().float() + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def low_precision() -> torch.autocast:
    """bfloat16 where the hardware has it: twice as fast there, and far slower anywhere else."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=_BFLOAT16)


class Optimiser:
    """Muon for the inner convolutions, and AdamW for everything else."""

    def __init__(self, module: nn.Module, *, muon: float, adam: float, momentum: float = 0.95) -> None:
        self.module, self.clipped = module, list(module.parameters())
        self.kernels = [p for p in module.parameters() if p.ndim == 4 and min(p.shape[:2]) >= 32]
        rest = [p for p in module.parameters() if not any(p is kernel for kernel in self.kernels)]
        # Muon takes matrices only. These share their memory with the channels-last kernels.
        self.matrices = [p.data.permute(0, 2, 3, 1).view(len(p), -1) for p in self.kernels]
        self.parts = [
            Muon(self.matrices, lr=muon, weight_decay=0.03, momentum=momentum, precision=_PRECISION),
            torch.optim.AdamW(rest, lr=adam, betas=(min(momentum, 0.9), 0.99), weight_decay=0.01, fused=True),
        ]

    def step(self, factor: float) -> None:
        nn.utils.clip_grad_norm_(self.clipped, 2.0)
        for kernel, matrix in zip(self.kernels, self.matrices, strict=True):
            matrix.grad = None if kernel.grad is None else kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for part in self.parts:
            part.param_groups[0]["lr"] = part.defaults["lr"] * factor
            part.step()
        self.module.zero_grad()


def run(
    step: Step, optimiser: Optimiser, budget: Budget, *, checkpoint: Path, validate: Callable[[], dict[str, float]]
) -> dict[str, float]:
    """Train until the budget is spent, going on from `checkpoint` if there is one.

    `step` draws a batch, runs it forward and backward, and returns its losses. It is told the share of the run done.
    """
    module = optimiser.module
    steps, seconds = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, DEVICE, weights_only=True)
        module.load_state_dict(state["module"])
        for part, saved in zip(optimiser.parts, state["optimisers"], strict=True):
            part.load_state_dict(saved)
        steps, seconds = state["steps"], state["seconds"]
        note(f"Resuming at step {steps}, after {seconds / 60:.1f} minutes.")
    losses: dict[str, list[Tensor]] = defaultdict(list)

    def save_and_validate() -> dict[str, float]:
        with atomic(checkpoint) as scratch:
            optimisers = [part.state_dict() for part in optimiser.parts]
            saved = {"module": module.state_dict(), "optimisers": optimisers, "steps": steps, "seconds": seconds}
            torch.save(saved, scratch)
        module.eval()
        with torch.no_grad():
            held_out = validate()
        figures = {name: torch.stack(values).mean().item() for name, values in losses.items()} | held_out
        note(f"step {steps}, {seconds / 60:.1f} min: " + ", ".join(f"{k} {v:.4f}" for k, v in figures.items()))
        losses.clear()
        return held_out

    reported = seconds
    module.train()
    torch.backends.cudnn.benchmark = True
    with bar("Training", 100, unit="%") as shown:
        while (done := max(seconds / 60 / budget.minutes, steps / (budget.steps or np.inf))) < 1:
            shown.update(int(100 * done) - shown.n)
            began = time.perf_counter()
            torch.manual_seed(budget.seed + steps)
            for name, loss in step(np.random.default_rng([budget.seed, steps]), done).items():
                losses[name].append(loss.detach())  # Reading its value here would stall a GPU.
            steps += 1
            optimiser.step(budget.rate * min(1, steps / min(40, budget.steps or 40)) * min(1, (1.01 - done) / 0.8))
            seconds += min(time.perf_counter() - began, _LONGEST_STEP)
            if seconds - reported > _REPORT_SECONDS:
                save_and_validate()
                module.train()
                reported = seconds
    return {"steps": steps, "samples": steps * budget.batch, "minutes": round(seconds / 60, 1)} | save_and_validate()
