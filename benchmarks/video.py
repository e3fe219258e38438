"""A video of the example portraits in motion, for Chromium's fake camera."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from embinv._util.files import bundled

WIDTH, HEIGHT, RATE = 640, 480, 15


def frame_of(names: str, phase: float) -> np.ndarray:
    frame, people = Image.new("RGB", (WIDTH, HEIGHT), (150, 150, 150)), names.split()
    for place, name in enumerate(people):
        photo, sway = Image.open(bundled("assets") / "examples" / f"{name}.jpg"), np.sin(phase + np.pi * place)
        zoom = (1 + 0.1 * sway) * min(HEIGHT, WIDTH / len(people)) / photo.height
        scaled = photo.convert("RGBA").resize((round(zoom * photo.width), round(zoom * photo.height)))
        turned = scaled.rotate(9 * sway, Image.Resampling.BILINEAR, expand=True)
        middle = (place + 0.5) * WIDTH / len(people) + 12 * sway
        frame.paste(turned, (round(middle - turned.width / 2), (HEIGHT - turned.height) // 2), turned)
    return np.asarray(frame)


def _as_video(frame: np.ndarray) -> bytes:
    """Its planes, in the narrower range of levels that video uses."""
    luma, blue, red = Image.fromarray(frame).convert("YCbCr").split()
    colours = [plane.reduce(2).point(lambda level: round(16 + level * 224 / 255)) for plane in (blue, red)]
    return b"".join(plane.tobytes() for plane in (luma.point(lambda level: round(16 + level * 219 / 255)), *colours))


def write_video(path: Path, scenes: Sequence[str], seconds: float = 2) -> Path:
    """Each scene names the examples in it, with spaces between. Side by side, they take turns at being the largest."""
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{RATE}:1 Ip A1:1 C420jpeg\n".encode())
        for scene in scenes:
            for phase in np.linspace(0, 2 * np.pi, round(RATE * seconds), endpoint=False):
                file.write(b"FRAME\n" + _as_video(frame_of(scene, phase)))
    return path
