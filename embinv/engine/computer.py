"""The engine on a computer: onnxruntime, Pillow and threads. Each library is imported when it is first needed."""

import base64
import operator
import os
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path
from types import ModuleType

import numpy as np

from embinv.engine._threads import parallel, threads, within
from embinv.engine.interface import Port
from embinv.errors import ModelError

__all__ = ["parallel", "threads", "within"]
SEARCH_SHARE = 1.0
product = operator.matmul
clock = time.thread_time


def one_thread_for_products() -> AbstractContextManager[object]:
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _onnxruntime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read when the library loads.
    try:
        import onnxruntime
    except ImportError as error:
        if sys.platform != "win32":
            raise
        remedy = "Install Microsoft's Visual C++ Redistributable."
        raise ModelError(f"onnxruntime does not load ({error}). {remedy}") from error
    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Network:
    def __init__(self, model: Path | bytes) -> None:
        runtime = _onnxruntime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # Threads take whole faces instead, which scales better.
        options.log_severity_level = 4
        try:
            self._session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class.
            name = model if isinstance(model, Path) else "The file"
            reason = str(error).rsplit("failed:", 1)[-1].strip()
            raise ModelError(
                f"{name} is no ONNX model that onnxruntime can load ({reason}). Export it again."
            ) from error
        self.inputs = [Port(one.name, one.type, one.shape) for one in self._session.get_inputs()]
        self.outputs = [one.name for one in self._session.get_outputs()]
        self.overridable = [one.name for one in self._session.get_overridable_initializers()]

    def run(self, feed: dict[str, np.ndarray], outputs: list[str]) -> list[np.ndarray]:
        return self._session.run(outputs, feed)


def from_uri(uri: str, max_pixels: int) -> np.ndarray:
    from embinv.engine.files import decode

    return decode(base64.b64decode(uri.partition(",")[2]), max_pixels)


def to_uri(picture: np.ndarray, kind: str = "png") -> str:
    from embinv.engine.files import encode

    return f"data:image/{kind};base64,{base64.b64encode(encode(picture, kind)).decode()}"


def sample(picture: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    from PIL import Image

    # Pillow counts from a pixel's corner, and we count from its centre.
    shift = matrix[:, 2] + 0.5 - matrix[:, :2] @ [0.5, 0.5]
    numbers = np.column_stack([matrix[:, :2], shift]).ravel().tolist()
    image = Image.fromarray(picture)
    return np.asarray(image.transform((side, side), Image.Transform.AFFINE, numbers, Image.Resampling.BILINEAR))


def shrink(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    from PIL import Image

    return np.asarray(Image.fromarray(picture).resize((width, height), Image.Resampling.BOX))
