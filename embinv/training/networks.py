"""The embedder and the inverter, sized to train on two cores and to run under a live slider."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.training.losses import YCBCR
from embinv.training.winograd import Conv3x3

LENGTH = 512
LIGHTS, POSES = 49, 32  # how many numbers `conditions.Conditions` gives for the light, and then for the pose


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


class EmbedderNetwork(nn.Module):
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


def _calmed(maps: Tensor, usual: float) -> Tensor:
    """Softly limits how strong the features of each place get. Unlimited, an odd embedding burns blotches in."""
    power = maps.square().sum(1, keepdim=True) / (maps.shape[1] * usual**2)
    return maps * torch.rsqrt((1 + power) / 2)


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
    """Unit embeddings (n, length) to faces in about [-1, 1], (n, 3, 112, 112)."""

    widths = (160, 128, 64, 32)  # at 7, 14, 28 and 56 px
    strengths = (3.0, 1.0, 0.45)  # the usual root mean square of the maps at 7, 14 and 28 px
    directions = 256
    # Earlier inverters lack these.
    additions = ("conditioning", "posing", "finer", "grain", "usual_light")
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
        self.conditioning = nn.Linear(LIGHTS, style, bias=False)
        self.posing = nn.Linear(POSES, style, bias=False)
        self.usual_light = nn.Sequential(nn.Linear(self.directions, 128), nn.SiLU(), nn.Linear(128, LIGHTS))
        self.finer = nn.ModuleList(Steered(width, style) for width in self.widths[2:])
        self.grain = nn.ModuleList(Grain(width, 28 << i) for i, width in enumerate(self.widths[2:]))
        nn.init.zeros_(self.conditioning.weight)
        nn.init.zeros_(self.posing.weight)
        for parameter in self.usual_light[-1].parameters():
            nn.init.zeros_(parameter)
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

    def train(self, mode: bool = True) -> "Inverter":
        """The batch norms keep their statistics. A small batch's would let one face's colours shift another's."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def usual(self, code: Tensor) -> Tensor:
        """The conditions of a usual portrait of these people: their own colours, and no turn of the head."""
        return F.pad(self.usual_light(code), (0, POSES))

    def forward(self, embeddings: Tensor) -> Tensor:
        code = self.code(embeddings)
        return self.draw(code, self.usual(code))

    def draw(self, code: Tensor, conditions: Tensor) -> Tensor:
        """Only training gives a photo's own `conditions`."""
        light, pose = conditions.split([LIGHTS, POSES], 1)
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
            if level < len(self.strengths):
                x = _calmed(x, self.strengths[level])
        faces = F.pixel_shuffle(self.pixels(F.leaky_relu(x, 0.2)), 2)
        return F.conv2d(faces, self.finish, padding=2)
