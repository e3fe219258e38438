"""One pass of the YuNet face detector, in whichever of its makers' two forms is installed."""

import importlib.util
import os
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from embinv._util.hub import HubFile
from embinv.errors import ModelError
from embinv.photo.yuface_process import YufaceProcess

YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
LOWEST_SCORE = 0.5
_AVX2 = 11  # OpenCV's number for it

Detector = Callable[[np.ndarray], np.ndarray]  # from BGR to a row a face: the box, the landmarks, the score
_idle: dict[str | None, deque[Detector]] = defaultdict(deque)  # A detector serves one thread at a time.


@dataclass(frozen=True)
class Detection:
    landmarks: np.ndarray  # (5, 2) as x, y: the eyes, the nose, the corners of the mouth
    centre: np.ndarray
    size: float  # the longer side of the box
    score: float


@cache
def _yuface_runs() -> bool:
    return bool(importlib.util.find_spec("yuface")) and cv2.checkHardwareSupport(_AVX2)


def detector_name() -> str:
    """`yuface`, whose weights are compiled in, or else `opencv`. Setting EMBINV_YUNET to a file forces `opencv`."""
    return "yuface" if _yuface_runs() and not os.environ.get("EMBINV_YUNET") else "opencv"


def _opencv_yunet(path: str | None) -> Detector:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns about its own default here.
    try:
        weights = np.frombuffer(Path(path or YUNET.fetch()).read_bytes(), np.uint8)  # It cannot open every path itself.
        yunet = cv2.FaceDetectorYN.create("onnx", weights, np.zeros(0, np.uint8), (320, 320), LOWEST_SCORE)
    except (cv2.error, OSError) as error:
        raise ModelError(f"{path} is not the face detector. Set EMBINV_YUNET to a copy of {YUNET.name}.") from error
    except ModelError as error:
        raise ModelError(f"{error} With no network, set EMBINV_YUNET to a copy of that file.") from error

    def run(bgr: np.ndarray) -> np.ndarray:
        yunet.setInputSize(bgr.shape[1::-1])
        rows = yunet.detect(bgr)[1]
        return np.zeros((0, 15)) if rows is None else rows

    return run


def detect(image: np.ndarray) -> list[Detection]:
    """The roughly upright faces of about 10 to 300 px in an RGB image."""
    path = os.environ.get("EMBINV_YUNET")
    try:
        detector = _idle[path].pop()
    except IndexError:
        detector = YufaceProcess(LOWEST_SCORE) if detector_name() == "yuface" else _opencv_yunet(path)
    rows = detector(cv2.cvtColor(image, cv2.COLOR_RGB2BGR)).astype(float)
    _idle[path].append(detector)
    return [
        Detection(row[4:14].reshape(5, 2), row[:2] + row[2:4] / 2, float(row[2:4].max()), float(row[14]))
        for row in rows
    ]


if hasattr(os, "register_at_fork"):  # A forked copy must not talk to its parent's detectors.
    os.register_at_fork(after_in_child=_idle.clear)
