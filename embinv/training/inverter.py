"""Train an inverter on unprotected embeddings. It never sees a shuffled template.

A batch has three parts. Crops with a smeared border are rebuilt and never shown to the adversary. Whole crops are
rebuilt, and are its photographs. Spare embeddings, of people from the first kind and of nobody, have no picture to
match: they must only look like photographs and keep their identity.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv._util.disk_cache import remember_rows
from embinv._util.files import sha256
from embinv.photo.geometry import SIZE
from embinv.training import targets
from embinv.training.adversary import Adversary, adversary_loss, realism_loss
from embinv.training.distillation import open_teacher
from embinv.training.loop import DEVICE, Budget, Optimiser, low_precision, on_device, run, to_tensor
from embinv.training.losses import face_weights, map_error, nudge, weighted_error
from embinv.training.networks import Embedder
from embinv.training.onnx_network import OnnxNetwork
from embinv.training.paper import PaperInverter, paper_loss
from embinv.training.resnet import ResNetMaps
from embinv.vectors import unit

WEIGHTS = {
    "pixels": 1.0,
    "perceptual": 0.7,
    "maps": 0.5,
    "identity": 1.0,
    "teacher": 0.3,
    "realism": 0.25,
}
OUTSIDE_WEIGHTS = WEIGHTS | {"identity": 3.0}  # The bridge is a regression, which shrinks that gradient.
_STRANGERS_IDENTITY = 0.3  # Asked to match noise in full, a face becomes a caricature.
_WHOLE = 0.97  # A crop with this share of real pixels counts as whole.
_AVERAGED_STEPS = 400


@dataclass(frozen=True)
class BlackBox:
    """An embedder that can only be asked, with no gradient through it.

    It says how far a reconstruction is off. The bundled embedder, mapped into its space by `bridge`,
    stands in for it to say which way the pixels must go.
    """

    embed: Callable[[np.ndarray], np.ndarray]
    embeddings: np.ndarray  # of the crops that are trained on
    bridge: np.ndarray  # (512, length)


Outside = BlackBox  # its name in the first release


@dataclass(frozen=True)
class Teacher:
    """A second embedder that must recognise the face. Its target is the mean over the person's photos."""

    network: OnnxNetwork
    embeddings: np.ndarray

    @classmethod
    def of(cls, path: Path, crops: np.ndarray, owners: Sequence[str]) -> "Teacher":
        network, teach = on_device(OnnxNetwork(path)), open_teacher(path)
        own = unit(remember_rows("teacher", sha256(path), lambda part: teach(part)[0].reshape(len(part), -1), crops))
        people = np.unique(owners, return_inverse=True)[1]
        sums = np.zeros_like(own)
        np.add.at(sums, people, own)
        return cls(network, unit(sums[people]))


def to_crops(faces: Tensor) -> np.ndarray:
    return ((faces.detach().float() + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()


def real_pixels(boxes: Tensor) -> Tensor:
    """1 where a crop holds real pixels and 0 where its border is smeared, (n, 1, 112, 112)."""
    left, top, right, bottom = boxes.T[:, :, None, None, None]
    x = torch.arange(SIZE, device=DEVICE)
    return ((x >= left) & (x < right) & (x[:, None] >= top) & (x[:, None] < bottom)).float()


def strangers(embeddings: Tensor) -> Tensor:
    """Noise, with a share of each embedding left in that is mostly small."""
    share = 0.9 * torch.rand_like(embeddings[:, :1]) ** 2
    return F.normalize(share * embeddings + (1 - share**2).sqrt() * F.normalize(torch.randn_like(embeddings)))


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
        self.parts.append(torch.optim.AdamW(adversary.parameters(), 1.4e-3, (0.0, 0.99), weight_decay=0, fused=True))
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
    embedder: Embedder,
    crops: np.ndarray,
    fitting: np.ndarray,
    boxes: np.ndarray,
    held_out: np.ndarray,
    *,
    budget: Budget,
    checkpoint: Path,
    outside: BlackBox | None = None,
    realism_from: float = 0.1,
    embeddings: np.ndarray | None = None,
    groups: Sequence[str | None] = (),
    teacher: Teacher | None = None,
) -> dict[str, float]:
    """Train `inverter` in place on the rows `fitting`, and return the run's length and its held-out similarity.

    `embeddings` and `groups` belong to those rows. The adversary joins at the share `realism_from` of the run.
    """
    on_device(embedder).eval().requires_grad_(False)
    on_device(inverter)

    def embed(faces: np.ndarray) -> Tensor:
        return torch.from_numpy(outside.embed(faces)).to(DEVICE) if outside else F.normalize(embedder(to_tensor(faces)))

    def look(faces: Tensor) -> tuple[list[Tensor], Tensor]:
        with low_precision():
            maps = embedder.maps(faces)
            return maps, F.normalize(embedder.head(maps[-1]).float())

    def as_the_system_sees(faces: Tensor, ours: Tensor) -> Tensor:
        if not outside:
            return ours
        guide = ours @ torch.from_numpy(outside.bridge).to(DEVICE)
        return F.normalize(embed(to_crops(faces)) + guide - guide.detach())

    if embeddings is None:
        embeddings = (
            torch.cat([embed(crops[part]) for part in np.array_split(fitting, -(-len(fitting) // 64))]).cpu().numpy()
        )
    known, frames = torch.from_numpy(embeddings).to(DEVICE), torch.from_numpy(boxes[fitting]).to(DEVICE)

    def paper_step(random: np.random.Generator, _done: float) -> dict[str, Tensor]:
        rows = random.integers(len(fitting), size=budget.batch)
        fake = inverter(known[rows])
        loss = paper_loss(fake, to_tensor(crops[fitting[rows]]), as_the_system_sees(fake, look(fake)[1]), known[rows])
        loss.backward()
        return {"loss": loss}

    if isinstance(inverter, PaperInverter):
        optimiser = Optimiser(inverter, muon=6e-3, adam=1.5e-3)
        return run(
            paper_step,
            optimiser,
            budget,
            checkpoint=checkpoint,
            validate=lambda: held_out_similarity(inverter, embed, held_out),
        )

    smeared = (frames[:, 2:] - frames[:, :2]).prod(1) < _WHOLE * SIZE**2
    chances = targets.chances([crops[row] for row in fitting], embeddings, groups or [None] * len(fitting))
    kinds = [chances * kind for kind in (smeared.cpu().numpy(), ~smeared.cpu().numpy())]
    ladders = [np.cumsum(one / one.sum()) for one in (kind if kind.any() else chances for kind in kinds)]
    some = np.arange(0, len(fitting), max(1, len(fitting) // 8000))
    conditions = targets.Conditions(to_tensor(crops[fitting[some]]), known[some], smeared[some].float()).to(DEVICE)
    resnet = on_device(ResNetMaps(to_tensor(crops[fitting[:: max(1, len(fitting) // 128)]])))
    adversary = on_device(Adversary(known.shape[1]))
    weights = [F.adaptive_avg_pool2d(face_weights()[None, None], side).to(DEVICE) for side in (28, 14, 7)]
    terms = OUTSIDE_WEIGHTS if outside else WEIGHTS
    paired, unseen, spare = budget.batch, 2 * budget.batch // 7, max(1, 3 * budget.batch // 14)
    identity = torch.tensor([1.0] * (paired + spare) + [_STRANGERS_IDENTITY] * spare, device=DEVICE)

    @budget.compiled
    def see(real: Tensor) -> tuple[list[Tensor], Tensor, list[Tensor]]:
        with low_precision():
            return *look(real), resnet(real)

    @budget.compiled
    def rebuild(inputs: Tensor, told: Tensor) -> Tensor:
        with low_precision():
            return inverter(inputs, told).float()

    @budget.compiled
    def judge(
        fake: Tensor, real: Tensor, maps: list[Tensor], photos: list[Tensor], inputs: Tensor
    ) -> tuple[dict[str, Tensor], Tensor, list[Tensor]]:
        fake_maps, again = look(fake)
        with low_precision():
            seen = resnet(fake)
            scores = adversary(fake[unseen:], [one[unseen:] for one in seen], inputs[unseen:])
        errors = [weighted_error(f[:paired], r, w) for f, r, w in zip(seen, photos, weights, strict=True)]
        losses = {
            # On a small version, pixels fix the colours and leave the texture to the adversary.
            "pixels": weighted_error(F.avg_pool2d(fake[:paired], 4), F.avg_pool2d(real, 4), weights[0]),
            "perceptual": torch.stack(errors).mean(),
            "maps": map_error([one[:paired] for one in fake_maps], maps),
            "realism": realism_loss(scores),
        }
        return losses, again, [one.detach() for one in seen]

    @budget.compiled
    def tell_apart(faces: Tensor, maps: list[Tensor], inputs: Tensor) -> Tensor:
        with low_precision():
            return adversary_loss(adversary(faces, maps, inputs), paired - unseen)

    @budget.compiled
    def recognise(network: nn.Module, faces: Tensor, wanted: Tensor) -> Tensor:
        with low_precision():
            return 1 - (network(faces)[0] * wanted).sum(1).mean()

    def step(random: np.random.Generator, done: float) -> dict[str, Tensor]:
        counts = ((0, unseen), (1, paired - unseen), (0, spare))
        rows = np.concatenate([np.searchsorted(ladders[kind][:-1], random.random(count)) for kind, count in counts])
        real, inside = to_tensor(crops[fitting[rows[:paired]]]), real_pixels(frames[rows[:paired]])
        if outside is None and random.random() < 0.5:
            real, inside = real.flip(3), inside.flip(3)
        shift = (random.uniform(-1.5, 1.5), random.uniform(-1.5, 1.5))
        with torch.no_grad():
            shown, inside = nudge(real, shift), nudge(inside, shift)
            maps, ours, photos = see(shown)
            inputs = known[rows[:paired]] if outside else ours
            told = conditions(real, inputs, smeared[rows[:paired]].float())
            # Spare embeddings borrow whole photos' conditions, drawn towards the usual ones that export fixes.
            borrowed = told[unseen + torch.arange(2 * spare) % (paired - unseen)]
            told = torch.cat([told, borrowed * torch.rand_like(borrowed[:, :1]).sqrt()])
            inputs = torch.cat(
                [inputs, known[rows[paired:]], strangers(known[random.integers(len(known), size=spare)])]
            )
        whole = nudge(rebuild(inputs, told), shift)
        fake = torch.cat([shown.lerp(whole[:paired], inside), whole[paired:]]).contiguous(
            memory_format=torch.channels_last
        )
        adversary.requires_grad_(False)
        losses, again, seen = judge(fake, shown, maps, photos, inputs)
        losses["identity"] = (identity * (1 - (as_the_system_sees(fake, again) * inputs).sum(1))).mean()
        if teacher:  # It is slow, so it sees only a few.
            few = slice(max(unseen, paired - spare), paired + 1)
            losses["teacher"] = recognise(
                teacher.network, fake[few], torch.from_numpy(teacher.embeddings[rows[few]]).to(DEVICE)
            )
        counted = (terms[name] * loss for name, loss in losses.items() if name != "realism" or done >= realism_from)
        torch.stack(list(counted)).sum().backward()
        adversary.requires_grad_(True)
        both = [
            torch.cat([r[unseen:], f[unseen:]]) for r, f in zip([shown, *photos], [fake.detach(), *seen], strict=True)
        ]
        losses["adversary"] = tell_apart(both[0], both[1:], torch.cat([inputs[unseen:paired], inputs[unseen:]]))
        losses["adversary"].backward()
        return losses

    duel = _Duel(inverter, adversary)
    result = run(
        step, duel, budget, checkpoint=checkpoint, validate=lambda: held_out_similarity(duel.average, embed, held_out)
    )
    inverter.load_state_dict(duel.average.state_dict())
    return result
