"""One pass of the YuNet face detector, in whichever of its makers' two forms is installed."""

import importlib.util
import os
from collections import deque
from dataclasses import dataclass
from functools import cache

import numpy as np

from embinv.photo.yuface_process import YufaceProcess
from embinv.photo.yunet import yunet

LOWEST_SCORE = 0.5
_idle: deque[YufaceProcess] = deque()  # A process serves one thread at a time.


@dataclass(frozen=True)
class Detection:
    landmarks: np.ndarray  # (5, 2) as x, y: the eyes, the nose, the corners of the mouth
    centre: np.ndarray
    size: float  # the longer side of the box
    score: float


@cache
def _yuface_runs() -> bool:
    """Its wheels need AVX2, which newer NumPy counts as a part of X86_V3."""
    if not importlib.util.find_spec("yuface"):
        return False
    extensions = np.show_config("dicts")["SIMD Extensions"]
    return bool({"AVX2", "X86_V3"} & {*extensions.get("baseline", []), *extensions.get("found", [])})


def detector_name() -> str:
    """`yuface`, whose weights are compiled in, or else `onnx`. Setting EMBINV_YUNET to a file forces `onnx`."""
    return "yuface" if _yuface_runs() and not os.environ.get("EMBINV_YUNET") else "onnx"


def _yuface(image: np.ndarray) -> np.ndarray:
    try:
        process = _idle.pop()
    except IndexError:
        process = YufaceProcess(LOWEST_SCORE)
    rows = process(image)
    _idle.append(process)
    return rows


def detect(image: np.ndarray) -> list[Detection]:
    """The roughly upright faces of about 10 to 300 px in an RGB image."""
    rows = _yuface(image) if detector_name() == "yuface" else yunet(image, LOWEST_SCORE)
    return [
        Detection(row[4:14].reshape(5, 2), row[:2] + row[2:4] / 2, float(row[2:4].max()), float(row[14]))
        for row in rows.astype(float)
    ]


if hasattr(os, "register_at_fork"):  # A forked copy must not talk to its parent's detectors.
    os.register_at_fork(after_in_child=_idle.clear)
