"""The YuNet face detector from its makers' ONNX file (Wu et al., 2023): the file, and what its outputs mean."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from embinv import engine
from embinv._util.files import bundled
from embinv._util.hub import HubFile
from embinv.errors import ModelError

YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
PREPARED = "yunet.onnx"  # A site carries the result of `for_any_size` among its assets.
_STRIDES = (8, 16, 32)  # It judges the cells of three grids, of these many pixels.
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_SAME_FACE = 0.3  # the overlap of two boxes, over their union


def for_any_size(path: str | None) -> bytes:
    """The file at `path`, or else the hub's. It declares pictures of 640 px, though its layers take any size."""
    import onnx

    try:
        file = Path(path) if path else YUNET.fetch()
    except ModelError as error:
        raise ModelError(f"{error} With no network, set EMBINV_YUNET to a copy of that file.") from error
    try:
        model = onnx.load_model_from_string(file.read_bytes())
        [picture] = model.graph.input
        outputs = {one.name: one for one in model.graph.output}
        for name in _OUTPUTS:
            outputs[name].type.tensor_type.ClearField("shape")
    except Exception as error:  # The errors of protobuf share no base class with the others.
        raise ModelError(f"{file} is not the face detector. Set EMBINV_YUNET to a copy of {YUNET.name}.") from error
    del model.graph.value_info[:]
    picture.type.tensor_type.shape.dim[2].dim_param = "height"
    picture.type.tensor_type.shape.dim[3].dim_param = "width"
    return model.SerializeToString()


@cache
def _network(path: str | None) -> engine.Network:
    prepared = bundled("assets") / PREPARED
    return engine.Network(prepared if prepared.exists() else for_any_size(path))


def _candidates(outputs: list[np.ndarray], stride: int, width: int, lowest_score: float) -> np.ndarray:
    """Each cell of one grid gives a box and landmarks, as offsets from itself in units of the stride."""
    is_face, is_object, boxes, landmarks = (one[0] for one in outputs)
    scores = np.sqrt(is_face.clip(0, 1) * is_object.clip(0, 1))[:, 0]
    cells = np.flatnonzero(scores >= lowest_score)
    rows, columns = np.divmod(cells, width // stride)
    places = np.column_stack([columns, rows])
    centres = (places + boxes[cells, :2]) * stride
    sizes = np.exp(boxes[cells, 2:]) * stride
    points = (np.tile(places, 5) + landmarks[cells]) * stride
    return np.column_stack([centres - sizes / 2, sizes, points, scores[cells]])


def _one_for_each_face(rows: np.ndarray) -> np.ndarray:
    """Of boxes that overlap, keep the one with the highest score."""
    rows = rows[np.argsort(-rows[:, -1], kind="stable")]
    starts, ends = rows[:, :2], rows[:, :2] + rows[:, 2:4]
    areas = rows[:, 2] * rows[:, 3]
    left, kept = np.arange(len(rows)), []
    while len(left):
        best = left[0]
        kept.append(best)
        sides = np.minimum(ends[best], ends[left]) - np.maximum(starts[best], starts[left])
        shared = sides.clip(0).prod(1)
        left = left[shared < _SAME_FACE * (areas[best] + areas[left] - shared)]
    return rows[kept]


def yunet(image: np.ndarray, lowest_score: float) -> np.ndarray:
    """A row for each face in an RGB image: the box's corner and size, the five landmarks, and the score."""
    height, width = image.shape[:2]
    padded = np.zeros((1, 3, height + -height % _STRIDES[-1], width + -width % _STRIDES[-1]), np.float32)
    padded[0, :, :height, :width] = image.transpose(2, 0, 1)[::-1]  # It takes BGR.
    outputs = _network(os.environ.get("EMBINV_YUNET")).run({"input": padded}, _OUTPUTS)
    grids = [
        _candidates(outputs[4 * number : 4 * number + 4], stride, padded.shape[3], lowest_score)
        for number, stride in enumerate(_STRIDES)
    ]
    return _one_for_each_face(np.concatenate(grids))
