"""A frozen ImageNet network, whose feature maps serve the perceptual loss and the adversary."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights

from embinv._util.hub import HubFile

RESNET18 = HubFile(
    "timm/resnet18.a1_in1k", "model.safetensors", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"
)
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _folded(weights: dict[str, Tensor], conv: str, norm: str, stride: int = 1) -> nn.Conv2d:
    """A convolution with the batch norm after it folded in."""
    kernel = weights[f"{conv}.weight"]
    mean, variance, gain, bias = (
        weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
    )
    layer = nn.Conv2d(kernel.shape[1], len(kernel), kernel.shape[2], stride, kernel.shape[2] // 2)
    layer.weight, layer.bias = fuse_conv_bn_weights(kernel, None, mean, variance, 1e-5, gain, bias)
    return layer


class _Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        halves = f"{name}.downsample.0.weight" in weights
        self.first = _folded(weights, f"{name}.conv1", f"{name}.bn1", 2 if halves else 1)
        self.second = _folded(weights, f"{name}.conv2", f"{name}.bn2")
        self.shortcut = _folded(weights, f"{name}.downsample.0", f"{name}.downsample.1", 2) if halves else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.shortcut(x) + self.second(F.relu(self.first(x))))


class ResNetMaps(nn.Module):
    """Faces in [-1, 1] to the maps of ResNet-18's first three stages, each channel at about unit size on `sample`."""

    widths = (64, 128, 256)  # at 28, 14 and 7 px
    mean: Tensor
    std: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        weights = load_file(RESNET18.fetch())
        self.stem = _folded(weights, "conv1", "bn1", 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_Block(weights, f"layer{stage}.0"), _Block(weights, f"layer{stage}.1")) for stage in (1, 2, 3)
        )
        self.register_buffer("mean", 2 * torch.tensor(_MEAN)[:, None, None] - 1)
        self.register_buffer("std", 2 * torch.tensor(_STD)[:, None, None])
        self.centres = nn.ParameterList(torch.zeros(width, 1, 1) for width in self.widths)
        self.spreads = nn.ParameterList(torch.ones(width, 1, 1) for width in self.widths)
        self.requires_grad_(False)
        for centre, spread, maps in zip(self.centres, self.spreads, self(sample.cpu()), strict=True):
            variances = maps.var((0, 2, 3))[:, None, None]
            centre.copy_(maps.mean((0, 2, 3))[:, None, None])
            spread.copy_((variances + 0.2 * variances.mean()).sqrt())

    def forward(self, faces: Tensor) -> list[Tensor]:
        # The network's own max pooling would pass gradients to single pixels, which come out as speckles.
        x, maps = F.avg_pool2d(F.relu(self.stem((faces - self.mean) / self.std)), 2), []
        for stage, centre, spread in zip(self.stages, self.centres, self.spreads, strict=True):
            x = stage(x)
            maps.append((x - centre.to(x.dtype)) / spread.to(x.dtype))
        return maps
