"""Running an embedder that is Python code, which may be a user's."""

import inspect
import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from embinv._util.cache import checksum
from embinv.embedders.base import Embedder
from embinv.errors import ModelError
from embinv.photo.geometry import SIZE, as_faces
from embinv.vectors import unit

_BATCH = 32


def unavailable(name: str) -> str | None:
    """How to get an embedder that cannot run now."""
    if name not in Embedder.known():
        return f"Give --plugin the file that defines the embedder {name}, or call embinv.load_plugin."
    return Embedder.known()[name].missing()


class PluggedEmbedder:
    has_dropout = False

    def __init__(self, kind: type[Embedder]) -> None:
        self.kind, self._turn = kind, threading.Lock()  # Few models may be called from two threads.

    @cached_property
    def _model(self) -> Embedder:
        return self.kind()

    @cached_property
    def length(self) -> int:
        return self._run(np.full((1, SIZE, SIZE, 3), 128, np.uint8)).shape[1]

    @cached_property
    def stamp(self) -> str:
        """Of its code, so that no embedding outlives an edit."""
        return checksum(Path(inspect.getfile(self.kind.embed)).read_bytes())

    def _run(self, faces: np.ndarray) -> np.ndarray:
        try:
            with self._turn:
                rows = np.asarray(self._model.embed(faces.copy()), np.float32)
        except (Exception, SystemExit) as error:  # It may be a user's code.
            raise ModelError(f"The embedder {self.kind.name} raised {type(error).__name__}: {error}") from error
        if rows.ndim != 2 or len(rows) != len(faces) or not np.isfinite(rows).all():
            raise ModelError(
                f"The embedder {self.kind.name} returned the shape {rows.shape}, or NaN. "
                f"Return finite numbers of shape ({len(faces)}, length)."
            )
        return unit(rows) if self.kind.metric == "cosine" else rows

    def __call__(self, faces: np.ndarray) -> np.ndarray:
        faces = as_faces(faces)
        parts = [self._run(faces[first : first + _BATCH]) for first in range(0, len(faces), _BATCH)]
        return np.concatenate(parts) if parts else np.empty((0, self.length), np.float32)


_loaded: dict[type[Embedder], PluggedEmbedder] = {}


def plugged(name: str) -> PluggedEmbedder:
    """A model is loaded once, however many systems use it."""
    kind = Embedder.known()[name]
    return _loaded.setdefault(kind, PluggedEmbedder(kind))
