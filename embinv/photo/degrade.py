"""Aligned faces made poor, as a webcam at the back of a classroom would take them."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from embinv.photo.geometry import SIZE


def _compressed(image: Image.Image, kind: str, quality: int) -> Image.Image:
    image.save(buffer := io.BytesIO(), kind, quality=quality)
    return Image.open(buffer)


@dataclass(frozen=True)
class Degradation:
    """What happens to a face on its way through the lens, the sensor and the file. The defaults do nothing."""

    blur: float = 0.0  # the standard deviation, in pixels of the full-size crop
    shake: int = 1  # the length of a diagonal streak, likewise
    side: int = SIZE  # of the crop as the sensor takes it
    brightness: float = 1.0
    gamma: float = 1.0
    cast: tuple[float, float, float] = (1.0, 1.0, 1.0)  # a factor on red, green and blue
    noise: float = 0.0  # the standard deviation, in grey levels
    jpeg: int | None = None  # the quality
    webp: int | None = None
    blocky: bool = False  # enlarged without smoothing

    def _through_the_lens(self, face: np.ndarray) -> np.ndarray:
        if self.blur:
            face = ndimage.gaussian_filter(face, (self.blur, self.blur, 0), output=np.float32, mode="mirror")
        if self.shake > 1:
            streak = np.eye(self.shake)[..., None] / self.shake
            face = ndimage.correlate(face, streak, output=np.float32, mode="mirror")
        return face.round().astype(np.uint8)

    def _on_the_sensor(self, face: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        small = np.asarray(Image.fromarray(face).resize((self.side, self.side), Image.Resampling.BOX), np.float32)
        levels = (small / 255) ** self.gamma * np.float32(255 * self.brightness * np.array(self.cast))
        if self.noise:
            levels = levels + self.noise * random.standard_normal(levels.shape)
        return levels.round().clip(0, 255).astype(np.uint8)

    def apply(self, face: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        image = Image.fromarray(self._on_the_sensor(self._through_the_lens(face), random))
        if self.jpeg:
            image = _compressed(image, "jpeg", self.jpeg)
        if self.webp:
            image = _compressed(image, "webp", self.webp)
        smoothing = Image.Resampling.NEAREST if self.blocky else Image.Resampling.BILINEAR
        return np.array(image.resize((SIZE, SIZE), smoothing))
