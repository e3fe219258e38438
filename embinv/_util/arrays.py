"""Named arrays in .npz files. NumPy refuses pickles in them, so a stranger's file can run no code."""

import zipfile
from pathlib import Path

import numpy as np

from embinv.errors import ModelError


def read_arrays(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as file:
            return [file[name].astype(np.float32) for name in names]
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise ModelError(f"{path} does not hold the plain arrays {', '.join(names)}. Make the file again.") from error
