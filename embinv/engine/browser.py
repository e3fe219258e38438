"""The engine in a browser's worker, under Pyodide. `site/static/worker.js` provides the module `embinv_host`."""

import base64
import struct
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from embinv.engine.interface import Port

T = TypeVar("T")
R = TypeVar("R")
SEARCH_SHARE = 0.02  # NumPy's kernels take some hundred times as long here as numba's do on a computer.
PRODUCT = Path(__file__).parents[1] / "assets" / "product.onnx"  # a single MatMul, which the site's builder writes
_LARGE = 1_000_000  # multiplications. Fewer are done sooner than they are copied to onnxruntime.
_TYPES = {1: ("tensor(float)", np.float32), 10: ("tensor(float16)", np.float16)}  # by ONNX's numbers for them
_NUMBERS = {np.dtype(kind): number for number, (_, kind) in _TYPES.items()}
one_thread_for_products = nullcontext
clock = time.perf_counter


def _host() -> Any:
    import embinv_host

    return embinv_host


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _array(given: Any, kind: type) -> np.ndarray:
    array: np.ndarray = np.empty(given.shape.to_py(), kind)
    given.bytes.assign_to(_bytes_of(array))
    return array


class Network:
    def __init__(self, model: Path | bytes) -> None:
        self._session = _host().open(model.read_bytes() if isinstance(model, Path) else model)
        inputs = self._session.inputs.to_py()
        self.inputs = [Port(one["name"], _TYPES[one["type"]][0], one["shape"]) for one in inputs]
        self.outputs: list[str] = self._session.outputs.to_py()
        self.overridable: list[str] = []  # This form of onnxruntime does not list them, and the page needs none.

    def run(self, feed: dict[str, np.ndarray], outputs: list[str]) -> list[np.ndarray]:
        for name, array in feed.items():
            self._session.feed(name, _NUMBERS[array.dtype], list(array.shape), _bytes_of(array))
        return [_array(one, _TYPES[one.type][1]) for one in self._session.run(outputs)]


@cache
def _multiplier() -> Network:
    return Network(PRODUCT)


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """This NumPy has no BLAS. Large products go through onnxruntime, and have the precision of float32."""
    if a.ndim != 2 or b.ndim != 2:
        return a @ b
    if len(a) < 4 or a.size * b.shape[1] < _LARGE:
        return np.einsum("ij,jk->ik", a, b)  # It reads along the rows, and `@` does not.
    [result] = _multiplier().run({"a": a.astype(np.float32, "C"), "b": b.astype(np.float32, "C", copy=False)}, ["c"])
    return result.astype(np.result_type(a, b), copy=False)


def from_uri(uri: str, max_pixels: int) -> np.ndarray:
    """A browser decodes only asynchronously, so the worker has done that for each picture in the question."""
    return _array(_host().decoded(uri), np.uint8)


def to_uri(picture: np.ndarray, kind: str = "png") -> str:
    """Always as PNG, and not compressed, since it does not travel."""

    def chunk(name: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    height, width = picture.shape[:2]
    rows = np.zeros((height, 1 + 3 * width), np.uint8)  # Each row begins with its filter, which is none.
    rows[:, 1:] = picture.reshape(height, -1)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    png = b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows.tobytes(), 0)) + chunk(b"IEND", b"")
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def sample(picture: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    height, width = picture.shape[:2]
    return _array(_host().sample(_bytes_of(picture), width, height, matrix.ravel().tolist(), side), np.uint8)


def _mean(parts: list[np.ndarray]) -> np.ndarray:
    total, half = reduce(np.add, parts), len(parts) // 2
    return ((total + half) // len(parts)).astype(np.uint8)


def shrink(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """By a whole factor each way, which is all that the photo's code asks for. Like Pillow, it rounds after each."""
    down, across = picture.shape[0] // height, picture.shape[1] // width
    narrow = _mean([picture[:, first::across].astype(np.uint16) for first in range(across)])
    return _mean([narrow[first::down].astype(np.uint16) for first in range(down)])


def threads() -> int:
    return 1


def parallel(function: Callable[[T], R], items: Sequence[T], on_failure: Callable[[], None] = lambda: None) -> list[R]:
    return [function(item) for item in items]


def within(seconds: float, work: Callable[[], T]) -> "Future[T]":
    """There is no second thread to keep the time. The page ends a worker that it no longer wants to wait for."""
    outcome: Future[T] = Future()
    outcome.set_result(work())
    return outcome
