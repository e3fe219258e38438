"""The paper's inverter and loss (Shahreza et al., 2022), built from their description. It needs a GPU to be of use."""

from torch import Tensor, nn
from torch.nn import functional as F

from embinv.training.losses import dssim
from embinv.training.networks import LENGTH


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, kernel: int, stride: int, padding: int) -> None:
        super().__init__()
        self.grow = nn.Sequential(
            nn.ConvTranspose2d(inputs, width, kernel, stride, padding, bias=False), nn.BatchNorm2d(width), nn.ReLU()
        )
        self.refine = nn.Sequential()
        for _ in range(3):
            self.refine.extend([nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU()])

    def forward(self, x: Tensor) -> Tensor:
        x = self.grow(x)
        return x + self.refine(x)


class PaperInverter(nn.Module):
    """Six deconvolution blocks with skips, from 1x1 through 4, 7, 14, 28 and 56 to 112 px."""

    def __init__(self, length: int = LENGTH) -> None:
        super().__init__()
        doubling = (_Block(2 * width, width, 4, 2, 1) for width in (128, 64, 32, 16))
        self.blocks = nn.Sequential(_Block(length, 512, 4, 1, 0), _Block(512, 256, 3, 2, 1), *doubling)
        self.pixels = nn.Conv2d(16, 3, 3, padding=1)

    def forward(self, embeddings: Tensor) -> Tensor:
        return 2 * self.pixels(self.blocks(embeddings[:, :, None, None])).sigmoid() - 1


def paper_loss(fake: Tensor, real: Tensor, fake_embeddings: Tensor, real_embeddings: Tensor) -> Tensor:
    """MSE + 0.1 DSSIM + 0.005 of the squared distance between the embeddings, with pixels in [0, 1]."""
    identity = (fake_embeddings - real_embeddings).square().sum(1).mean()
    return F.mse_loss(fake / 2, real / 2) + 0.1 * dssim(fake, real).mean() + 0.005 * identity
