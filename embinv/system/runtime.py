"""ONNX embedders and inverters, run by the engine."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embinv.engine import Network, parallel
from embinv.errors import ModelError, SettingError
from embinv.photo.geometry import SIZE, as_faces
from embinv.vectors import unit

_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_CHUNK = 2  # Small batches stay in the processor's cache, and are faster for each face than large ones.
_SHORTEST, _LONGEST = 32, 4096
_EMBEDDING, _NO_EMBEDDING = re.compile("emb|feat|descriptor", re.I), re.compile("logit|prob|class|softmax|score", re.I)
FIRST_OUTPUT = ""


@dataclass(frozen=True)
class Scaling:
    """A model takes (pixel - mean) / std, with pixels from 0 to 255. Three values follow the order `channels`."""

    mean: tuple[float, ...] = (127.5,)
    std: tuple[float, ...] = (127.5,)
    channels: str = "rgb"

    def __post_init__(self) -> None:
        if {len(self.mean), len(self.std)} - {1, 3} or min(self.std) <= 0 or self.channels not in ("rgb", "bgr"):
            raise SettingError(
                "The mean and the std take one or three values, the std above 0; channels is rgb or bgr."
            )

    def __str__(self) -> str:
        mean, std = (", ".join(f"{value:g}" for value in values) for values in (self.mean, self.std))
        return f"{self.channels.upper()}, mean {mean}, std {std}"

    def apply(self, faces: np.ndarray) -> np.ndarray:
        ordered = faces[..., ::-1] if self.channels == "bgr" else faces
        return (ordered - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)


def _chunks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _choose_output(path: Path, lengths: dict[str, int], wanted: str | None) -> str:
    """The output that is the embedding. Older systems name none, and mean the first."""
    likely = [name for name in lengths if not _NO_EMBEDDING.search(name)]
    likely = [name for name in likely if _EMBEDDING.search(name)] or likely
    if wanted in lengths:
        return wanted
    if wanted == FIRST_OUTPUT or (wanted is None and len(lengths) == 1):
        return next(iter(lengths))
    if wanted is None and len(likely) == 1:
        return likely[0]
    listed = ", ".join(f"{name} ({length} numbers)" for name, length in lengths.items())
    raise ModelError(f"{path} has these outputs: {listed}. Name the one that is the embedding with --output.")


class OnnxEmbedder:
    """Any model from a 112x112 face to a vector: NCHW or NHWC, a fixed or free batch, float16 or float32."""

    def __init__(self, path: Path, scaling: Scaling = Scaling(), output: str | None = None) -> None:
        self.scaling = scaling
        self._network = Network(path)
        inputs = self._network.inputs
        shape = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape] if inputs else []
        self._channels_first = shape[1:2] == [3] or shape[3:] != [3]
        wanted = (3, SIZE, SIZE) if self._channels_first else (SIZE, SIZE, 3)
        fits = len(shape) == 4 and all(side in (None, want) for side, want in zip(shape[1:], wanted, strict=True))
        if len(inputs) != 1 or not fits or inputs[0].type not in _TYPES:
            takes = " and ".join(f"{one.type} {one.shape}" for one in inputs) or "nothing"
            raise ModelError(
                f"{path} is no face embedder: it takes {takes}. Give one that takes a 112x112 colour face."
            )
        self._input, self._type, self._batch = inputs[0].name, _TYPES[inputs[0].type], shape[0]
        grey = np.full((self._batch or 1, SIZE, SIZE, 3), 128, np.uint8)
        try:
            outputs = [np.shape(one) for one in self._network.run(self._feed(grey), self._network.outputs)]
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ModelError(f"{path} fails on a 112x112 face ({error}). Give a face embedder of that size.") from error
        lengths = [int(np.prod(one)) // len(grey) for one in outputs]
        vectors = [i for i, n in enumerate(lengths) if _SHORTEST <= n <= _LONGEST and n in outputs[i][-3:]]
        if not vectors:
            raise ModelError(f"{path} is no face embedder: it gives {outputs}. Give one that gives a vector a face.")
        candidates = {self._network.outputs[i]: lengths[i] for i in vectors}
        self.output = _choose_output(path, candidates, output)
        self.length = candidates[self.output]
        self.has_dropout = "keep" in self._network.overridable

    def _feed(self, faces: np.ndarray) -> dict[str, np.ndarray]:
        scaled = self.scaling.apply(faces)
        return {self._input: (scaled.transpose(0, 3, 1, 2) if self._channels_first else scaled).astype(self._type, "C")}

    def _run(self, faces: np.ndarray) -> np.ndarray:
        padded = np.resize(faces, (self._batch or len(faces), *faces.shape[1:]))
        return self._network.run(self._feed(padded), [self.output])[0].reshape(len(padded), -1)[: len(faces)]

    def __call__(self, faces: np.ndarray) -> np.ndarray:
        # Some exports declare a free batch and work only for one face.
        parts = parallel(self._run, _chunks(as_faces(faces), self._batch or 1))
        return unit(np.concatenate([np.empty((0, self.length), np.float32), *parts]).astype(np.float32))

    def under_dropout(self, face: np.ndarray, keep: np.ndarray) -> np.ndarray:
        """One face's embeddings with each of the masks `keep` before the last layer."""
        return unit(self._network.run(self._feed(face[None]) | {"keep": keep}, [self.output])[0])


class OnnxInverter:
    def __init__(self, path: Path) -> None:
        self._network = Network(path)

    def _run(self, embeddings: np.ndarray) -> np.ndarray:
        faces = self._network.run({"embedding": embeddings}, self._network.outputs)[0].transpose(0, 2, 3, 1)
        return ((faces + 1) * 127.5).round().clip(0, 255).astype(np.uint8)

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        parts = parallel(self._run, _chunks(embeddings.astype(np.float32), _CHUNK))
        return np.concatenate([np.empty((0, SIZE, SIZE, 3), np.uint8), *parts])
