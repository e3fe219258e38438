"""dlib's ResNet, the model behind face_recognition and face-api.js. Its weights come from the extra `dlib`."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from embinv.embedders.base import Embedder
from embinv.engine import threads

_MARGIN = 32  # dlib's own crop reaches below ours. A mirrored border moves its vector least.
_BOX = (13, 24, 99, 111)  # where dlib's detector finds an aligned face, on average
_WORTH_PROCESSES = 16  # faces


def weights(name: str) -> str:
    """A file of face_recognition_models. That package is not imported, since it needs the retired pkg_resources."""
    package = find_spec("face_recognition_models")
    assert package and package.origin
    return str(Path(package.origin).parent / "models" / f"{name}.dat")


@cache
def _models() -> tuple[Any, Any, Any]:
    import dlib

    box = dlib.rectangle(*(side + _MARGIN for side in _BOX))
    landmarks = dlib.shape_predictor(weights("shape_predictor_5_face_landmarks"))
    return box, landmarks, dlib.face_recognition_model_v1(weights("dlib_face_recognition_resnet_model_v1"))


def _describe(face: np.ndarray) -> np.ndarray:
    box, landmarks, network = _models()
    padded = np.pad(face, ((_MARGIN,) * 2, (_MARGIN,) * 2, (0, 0)), "reflect")
    return np.array(network.compute_face_descriptor(padded, landmarks(padded, box)))


class Dlib(Embedder):
    """dlib's ResNet, which face_recognition and face-api.js use."""

    name = "dlib"
    title = "dlib"
    licence = "public domain, from its author"
    metric = "euclidean"

    @classmethod
    def missing(cls) -> str | None:
        installed = find_spec("dlib") and find_spec("face_recognition_models")
        return None if installed else 'In a clone of embinv, run `pip install ".[dlib]"`.'

    def embed(self, faces: np.ndarray) -> np.ndarray:
        """dlib keeps the interpreter's lock, so only processes can share its work."""
        from joblib import Parallel, delayed

        processes = threads() if len(faces) >= _WORTH_PROCESSES else 1
        return np.array(Parallel(processes, batch_size=1)(map(delayed(_describe), faces)))
