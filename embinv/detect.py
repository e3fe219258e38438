"""One pass of the YuNet face detector, in whichever of its makers' two forms is installed."""

import ctypes
import importlib.util
import os
import sys
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from embinv.errors import ModelError
from embinv.hub import HubFile

YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
LOWEST_SCORE = 0.5
_one_at_a_time = threading.Lock()  # Both forms keep their buffers in the detector.


@dataclass(frozen=True)
class Detection:
    landmarks: np.ndarray  # (5, 2) as x, y: the eyes, the nose, the corners of the mouth
    centre: np.ndarray
    size: float  # the longer side of the box
    score: float


def detector_name() -> str:
    """`yuface`, whose weights are compiled in, or else `opencv`. Setting EMBINV_YUNET to a file forces `opencv`."""
    return "yuface" if importlib.util.find_spec("yuface") and not os.environ.get("EMBINV_YUNET") else "opencv"


@cache
def _opencv_yunet(path: str | None) -> cv2.FaceDetectorYN:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns about its own default here.
    try:
        return cv2.FaceDetectorYN.create(path or str(YUNET.fetch()), "", (320, 320), LOWEST_SCORE)
    except cv2.error as error:
        raise ModelError(f"{path} is not the face detector. Set EMBINV_YUNET to a copy of {YUNET.name}.") from error
    except ModelError as error:
        raise ModelError(f"{error} With no network, set EMBINV_YUNET to a copy of that file.") from error


@cache
def _yuface_library() -> ctypes.CDLL:
    import yuface

    return ctypes.CDLL(str(Path(yuface.__file__).with_name("libfacedetection.so")))


def _yuface(bgr: np.ndarray) -> np.ndarray:
    """A row for each face: the score in percent, the box, the landmarks.

    `yuface.detect` never frees the 36 KB of its answer, which a server cannot afford.
    On Linux the same C function gets a buffer of ours.
    """
    if sys.platform != "linux":
        import yuface

        return np.column_stack(yuface.detect(bgr, conf=LOWEST_SCORE))
    answer = np.zeros(0x9000, np.uint8)  # a count, then 16 shorts a face
    height, width = bgr.shape[:2]
    _yuface_library()["_Z14facedetect_cnnPhS_iii"](answer.ctypes, bgr.ctypes, width, height, 3 * width)
    rows = answer[4:][: 32 * answer.view(np.int32)[0]].view(np.int16).reshape(-1, 16)
    return rows[rows[:, 0] > 100 * LOWEST_SCORE, :15]


def detect(image: np.ndarray) -> list[Detection]:
    """The roughly upright faces of about 10 to 300 px in an RGB image."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    with _one_at_a_time:
        if detector_name() == "yuface":
            scores, boxes, points = np.split(_yuface(bgr), [1, 5], axis=1)
            rows = np.column_stack([boxes, points + 0.5, scores / 100])  # It truncates to whole pixels.
        else:
            yunet = _opencv_yunet(os.environ.get("EMBINV_YUNET"))
            yunet.setInputSize(bgr.shape[1::-1])
            rows = yunet.detect(bgr)[1]
    return [
        Detection(row[4:14].reshape(5, 2), row[:2] + row[2:4] / 2, float(row[2:4].max()), float(row[14]))
        for row in ([] if rows is None else rows.astype(float))
    ]
