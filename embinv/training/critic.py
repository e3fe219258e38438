"""The heavy recipe's adversary."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm


class Critic(nn.Module):
    """Scores patches of three sizes as real or made up.

    It sees only the real pixels of a crop, so smeared borders never pass for real. It does not see a picture's mean
    colour, so it cannot ask for the spread of lighting in real photos, which would come out as wrong skin tones.
    """

    widths = (32, 64, 128, 256)  # at 56, 28, 14 and 7 px

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(spectral_norm(nn.Conv2d(3, self.widths[0], 4, 2, 1)), nn.LeakyReLU(0.2))
        self.stages = nn.ModuleList(
            nn.Sequential(
                spectral_norm(nn.Conv2d(inputs, width, 4, 2, 1)),
                nn.LeakyReLU(0.2),
                spectral_norm(nn.Conv2d(width, width, 3, 1, 1)),
                nn.LeakyReLU(0.2),
            )
            for inputs, width in pairwise(self.widths)
        )
        self.verdicts = nn.ModuleList(nn.Conv2d(width, 8, 1) for width in self.widths[1:])

    def forward(self, faces: Tensor, inside: Tensor) -> list[Tensor]:
        mean = (faces * inside).mean((2, 3), keepdim=True) / inside.mean((2, 3), keepdim=True)
        x, scores = self.stem(8 * (faces - mean) * inside), []
        for stage, verdict in zip(self.stages, self.verdicts, strict=True):
            x = stage(x)
            scores.append(verdict(x).float().sum(1))  # Eight channels suit a GPU better than one.
        return scores
