"""The embedder and the inverter, sized to train on two cores and to run under a live slider."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.training.losses import YCBCR
from embinv.training.winograd import Conv3x3

LENGTH = 512
CONDITIONS, POSES = 50, 32  # how many numbers `conditions.Conditions` gives for the light, and then for the pose
_NOISE = 0.65  # A code that is this much more unusual than real ones is nobody's.
_CALMING = 300.0  # how strongly its rare directions are muted
_DECISIVENESS = 4.0  # how wholly it then picks the nearest kind of people
_KINSHIP = 1.7  # how far it moves towards that kind, where 1 adds the kind's mean once


def _conv_norm(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


def _square_norm(width: int) -> nn.Sequential:
    return nn.Sequential(Conv3x3(width), nn.BatchNorm2d(width))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _square_norm(width)
        self.second = _square_norm(width)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.leaky_relu(self.first(x), 0.1))


class Embedder(nn.Module):
    """Faces in [-1, 1], (n, 3, 112, 112), to embeddings that are not yet of unit length."""

    widths = (48, 96, 160)  # at 28, 14 and 7 px

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = self.widths
        # The stem's patches overlap. Patches that only touch would teach the inverter a grid.
        self.stages = nn.ModuleList(
            [
                nn.Sequential(_conv_norm(3, fine, kernel=8, stride=4), nn.LeakyReLU(0.1), Residual(fine)),
                nn.Sequential(_conv_norm(fine, middle, stride=2), *(Residual(middle) for _ in range(3))),
                nn.Sequential(_conv_norm(middle, coarse, stride=2), *(Residual(coarse) for _ in range(2))),
            ]
        )
        self.widen = nn.Sequential(_conv_norm(coarse, LENGTH, kernel=1), nn.LeakyReLU(0.1))
        self.pooling = nn.Parameter(torch.randn(LENGTH, 7, 7) * 0.05 + 0.1)
        self.norm = nn.BatchNorm1d(LENGTH)
        self.last = nn.Linear(LENGTH, LENGTH)

    def maps(self, faces: Tensor) -> list[Tensor]:
        """The feature maps at 28, 14 and 7 px."""
        maps = [faces]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def head(self, coarse: Tensor, keep: Tensor | float = 1.0) -> Tensor:
        """The embedding. `keep` is a dropout mask before the last layer, which SER-FIQ needs."""
        return self.last(self.norm((self.widen(coarse) * self.pooling).sum((2, 3))) * keep)

    def forward(self, faces: Tensor, keep: Tensor | float = 1.0) -> Tensor:
        return self.head(self.maps(faces)[-1], keep)


class Steered(nn.Module):
    """A residual block whose channels the embedding scales and shifts."""

    def __init__(self, width: int, style: int) -> None:
        super().__init__()
        self.first = _square_norm(width)
        self.second = _square_norm(width)
        self.steer = nn.Linear(style, 2 * width)
        nn.init.zeros_(self.steer.weight)
        nn.init.constant_(self.second.get_parameter("1.weight"), 0.5)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale, shift = self.steer(style)[:, :, None, None].chunk(2, dim=1)
        return x + self.second(F.leaky_relu(self.first(x) * (1 + scale) + shift, 0.2))


def _doubled(maps: Tensor) -> Tensor:
    """Bilinear upsampling in slices, whose gradient torch compiles into far faster code than that of its own."""
    x = maps.permute(0, 2, 3, 1)
    for axis in (1, 2):
        side = x.shape[axis]
        before = torch.cat([x.narrow(axis, 0, 1), x.narrow(axis, 0, side - 1)], axis)
        after = torch.cat([x.narrow(axis, 1, side - 1), x.narrow(axis, side - 1, 1)], axis)
        x = torch.stack([x.lerp(before, 0.25), x.lerp(after, 0.25)], axis + 1).flatten(axis, axis + 1)
    return x.permute(0, 3, 1, 2)


def _finishing_kernel() -> Tensor:
    """A blur that spares most detail of brightness and little of colour, as a camera does, (3, 3, 5, 5).

    Its response is zero at a period of two pixels, so pixel shuffle can leave no grid.
    """
    taps = torch.tensor([[-1.0, 4, 10, 4, -1], [1, 4, 6, 4, 1], [1, 4, 6, 4, 1]]) / 16
    return torch.einsum("ok,ky,kx,ki->oiyx", YCBCR.inverse(), taps, taps, YCBCR).contiguous()


class Grain(nn.Module):
    """Adds noise, from which hair and skin get their texture. It is fresh in training, and fixed afterwards."""

    noise: Tensor

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.strength = nn.Parameter(torch.zeros(width, 1, 1))
        self.register_buffer("noise", torch.randn(1, 1, side, side))

    def forward(self, x: Tensor) -> Tensor:
        noise = torch.randn_like(x[:, :1]) if self.training else self.noise
        return x + (self.strength * noise).to(x.dtype)


class Inverter(nn.Module):
    """Unit embeddings (n, length) to faces in about [-1, 1], (n, 3, 112, 112).

    The input is projected onto the directions that real embeddings use and brought to their
    length. A shuffled template then looks like somebody's embedding and gives a stranger's face,
    although training never shows it one and so cannot teach it to undo a shuffle.
    """

    widths = (160, 128, 64, 32)  # at 7, 14, 28 and 56 px
    directions = 256
    # Earlier inverters lack these.
    additions = ("conditions", "conditioning", "pose", "posing", "finer", "grain", "rarity", "whims", "kinds")
    conditions: Tensor
    pose: Tensor
    rarity: Tensor
    whims: Tensor
    kinds: Tensor
    mean: Tensor
    basis: Tensor
    finish: Tensor

    def __init__(self, length: int = LENGTH) -> None:
        super().__init__()
        style, seed = 384, 96
        self.register_buffer("mean", torch.zeros(length))
        self.register_buffer("basis", torch.eye(length, self.directions))
        self.mapping = nn.Sequential(nn.Linear(self.directions, 768), nn.SiLU(), nn.Linear(768, style))
        self.direct = nn.Linear(self.directions, style, bias=False)
        self.seed = nn.Linear(style, 7 * 7 * seed)
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise((seed, *self.widths)))
        self.blocks = nn.ModuleList(Steered(width, style) for width in self.widths)
        self.extra = Steered(self.widths[1], style)
        self.places = nn.ParameterList(torch.zeros(1, w, 7 << i, 7 << i) for i, w in enumerate(self.widths[:3]))
        # The additions start with no effect, so that training can go on from an inverter without them.
        self.register_buffer("conditions", torch.zeros(1, CONDITIONS))
        self.register_buffer("rarity", torch.zeros(self.directions))
        self.register_buffer("whims", torch.zeros(self.directions, 2 * (CONDITIONS + POSES)))
        self.register_buffer("kinds", torch.zeros(16, self.directions))
        self.conditioning = nn.Linear(CONDITIONS, style, bias=False)
        self.register_buffer("pose", torch.zeros(1, POSES))
        self.posing = nn.Linear(POSES, style, bias=False)
        self.finer = nn.ModuleList(Steered(width, style) for width in self.widths[2:])
        self.grain = nn.ModuleList(Grain(width, 28 << i) for i, width in enumerate(self.widths[2:]))
        nn.init.zeros_(self.conditioning.weight)
        nn.init.zeros_(self.posing.weight)
        for level in range(len(self.finer)):
            nn.init.zeros_(self.finer.get_parameter(f"{level}.second.1.weight"))
        self.pixels = nn.Conv2d(self.widths[-1], 12, 3, padding=1)
        nn.init.normal_(self.pixels.weight, std=0.01)
        self.register_buffer("finish", _finishing_kernel(), persistent=False)

    def fit_input(self, embeddings: Tensor) -> None:
        """Point the input projection at the main directions of real embeddings."""
        self.mean.copy_(embeddings.mean(0))
        variances, vectors = torch.linalg.eigh(torch.cov(embeddings.T))
        variances, vectors = variances.flip(0)[: self.directions], vectors.flip(1)[:, : self.directions]
        self.basis.zero_()
        self.basis[:, : len(variances)] = vectors * variances / (variances + 0.25 / len(self.mean))

    def code(self, embeddings: Tensor) -> Tensor:
        return F.normalize((embeddings - self.mean) @ self.basis) * self.directions**0.5

    @torch.no_grad()
    def turn_code(self, embeddings: Tensor) -> None:
        """Turn the code onto the main axes of real ones, where noise stands out. The layers that read it turn too."""
        if len(embeddings) < 10 * self.directions:  # The weak axes would be accidents, and others look like noise.
            return
        axes = torch.linalg.eigh(torch.cov(self.code(embeddings).T)).eigenvectors.flip(1)
        for weight in (self.basis, self.direct.weight, self.mapping.get_parameter("0.weight")):
            weight.copy_(weight @ axes)

    @torch.no_grad()
    def fit_rarity(self, embeddings: Tensor) -> None:
        """Learn how unusual a code is. One that is more so than real ones is calmed, or it would give a caricature."""
        squares = self.code(embeddings).square()
        weights = 1 / (squares.mean(0) + 1e-3)
        self.rarity.copy_(weights / (squares @ weights).quantile(0.9))

    @torch.no_grad()
    def damp_input(self, embeddings: Tensor) -> None:
        """Mute the directions that real embeddings hardly use. A shuffled template fills them, and would smear."""
        variances, vectors = torch.linalg.eigh(torch.cov(embeddings.T.to(self.basis)))
        self.basis.copy_(vectors * variances / (variances + 0.1 / len(self.mean)) @ vectors.T @ self.basis)

    def invent(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """The code and the conditions that it picks. As far as it is nobody's, it is calmed and given a kind."""
        excess = ((self.code(embeddings).square() * self.rarity).sum(1, keepdim=True) - 1).clamp(min=0)
        oddness = (excess / _NOISE).clamp(max=1)
        stranger = oddness.square()
        # Noise lacks the mean that people's embeddings share, and would give every stranger the opposite of it.
        code = self.code(embeddings + stranger * self.mean)
        mild, bold = (F.normalize(code * self.rarity.sqrt()) @ self.whims).chunk(2, 1)
        conditions = torch.cat([self.conditions, self.pose], 1) + mild + stranger * (bold - mild)
        kind = (_DECISIVENESS * code @ F.normalize(self.kinds).T).softmax(1) @ self.kinds
        code = code / (1 + _CALMING * excess * oddness * self.rarity) + _KINSHIP * stranger * kind
        return F.normalize(code) * self.directions**0.5, conditions  # A shorter code would be drawn with harsh shadows.

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.draw(*self.invent(embeddings))

    def draw(self, code: Tensor, conditions: Tensor) -> Tensor:
        """Only training gives a photo's `conditions`. Otherwise they are invented, from the embedding alone."""
        light, pose = conditions.split([CONDITIONS, POSES], 1)
        style = self.direct(code) + self.mapping(code) + self.conditioning(light) + self.posing(pose)
        x = self.seed(style).unflatten(1, (7, 7, -1)).permute(0, 3, 1, 2)
        for level, (narrow, block) in enumerate(zip(self.narrow, self.blocks, strict=True)):
            x = narrow(x)
            if level:
                x = _doubled(x) if self.training else F.interpolate(x, scale_factor=2.0, mode="bilinear")
            if level < len(self.places):
                x = x + self.places[level].to(x.dtype)
            x = block(x, style)
            if level == 1:
                x = self.extra(x, style)
            if level > 1:
                x = self.finer[level - 2](self.grain[level - 2](x), style)
        faces = F.pixel_shuffle(self.pixels(F.leaky_relu(x, 0.2)), 2)
        return F.conv2d(faces, self.finish, padding=2)
