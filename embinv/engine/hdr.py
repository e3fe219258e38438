"""Photos in high dynamic range, to ordinary sRGB. Read as they are stored, their faces are grey.

The curves are those of ITU-R BT.2100, and the white of paper is 203 nits, as in BT.2408.
"""

import re

import numpy as np
from PIL import Image

Code = tuple[int, int]  # the primaries and the transfer curve, by their numbers in ITU-T H.273
_PQ, _HLG = 16, 18
_TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],  # from BT.2020
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],  # from Display P3
}
_DECLARED = {"AVIF": re.compile(rb"colrnclx\0(.)\0(.)", re.S), "PNG": re.compile(rb"\0\0\0\x04cICP(.)(.)", re.S)}
_WHITE, _KNEE, _STEPS = 203, 0.8, 4096  # What is brighter than the knee is squeezed into the rest, and not cut off.


def code_of(image: Image.Image, data: bytes) -> Code | None:
    """None for an ordinary photo. One with a gain map declares two codes, and its main picture is ordinary."""
    if profile := image.info.get("nclx_profile"):
        codes = {(profile["color_primaries"], profile["transfer_characteristics"])}
    else:
        pattern = _DECLARED.get(image.format or "")
        codes = {(first[0], second[0]) for first, second in pattern.findall(data[:65536])} if pattern else set()
    return min(codes) if codes and all(curve in (_PQ, _HLG) for _, curve in codes) else None


def _nits(levels: np.ndarray, curve: int) -> np.ndarray:
    if curve == _PQ:
        root = levels ** (1 / 78.84375)
        return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    scene = np.where(levels <= 0.5, levels**2 / 3, (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene**1.2


def to_srgb(pixels: np.ndarray, code: Code) -> np.ndarray:
    primaries, curve = code
    light = (_nits(np.arange(256) / 255, curve) / _WHITE).astype(np.float32)[pixels]
    light = light @ np.array(_TO_SRGB.get(primaries, np.eye(3)), np.float32).T
    linear = np.linspace(0, 2, _STEPS)
    squeezed = np.where(linear > _KNEE, _KNEE + (1 - _KNEE) * np.tanh((linear - _KNEE) / (1 - _KNEE)), linear)
    encoded = np.where(squeezed > 0.0031308, 1.055 * squeezed ** (1 / 2.4) - 0.055, 12.92 * squeezed)
    places = (light * (_STEPS - 1) / 2 + 0.5).clip(0, _STEPS - 1).astype(np.intp)
    return (255 * encoded).round().astype(np.uint8)[places]
