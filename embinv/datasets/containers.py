"""Files of numbers as researchers keep them, each opened as named matrices and named columns."""

import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from embinv.errors import DataError

MOST_BYTES = 4_000_000_000
ARRAY_SUFFIXES = (".npy", ".npz", ".mat")
PICKLE_SUFFIXES = (".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib")


@dataclass
class Contents:
    matrices: dict[str, np.ndarray] = field(default_factory=dict)
    columns: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, value: Any) -> None:
        if isinstance(value, dict):  # a MATLAB struct
            for inner, part in value.items():
                self.add(f"{name}.{inner}", part)
            return
        array = np.asanyarray(value)
        if array.ndim > 2 or 1 in array.shape:
            array = array.squeeze()
        if array.ndim == 2 and array.dtype.kind in "fiu":
            self.matrices[name] = array
        elif array.ndim == 1:
            self.columns[name] = [label_text(item) for item in array.tolist()]


def label_text(value: Any) -> str:
    """One spelling for a label, so that 7, 7.0 and "7" are one person. A missing one is empty."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = " ".join(unicodedata.normalize("NFKC", text).strip("\0").split())
    return "" if value is None or text.casefold() == "nan" else re.sub(r"^(\d+)[.,]0+$", r"\1", text)


def pickle_refusal(path: Path) -> DataError:
    """Opening a pickle runs code, so the user must choose to."""
    name, target = repr(path.as_posix()), repr(path.with_name(f"{path.stem}-plain.npz").as_posix())
    source = {
        ".npy": f"np.load({name}, allow_pickle=True).tolist()",
        ".npz": f"dict(np.load({name}, allow_pickle=True))",
        ".pt": f"__import__('torch').load({name}, 'cpu')",
        ".pth": f"__import__('torch').load({name}, 'cpu')",
        ".joblib": f"__import__('joblib').load({name})",
    }.get(path.suffix.lower(), f"pickle.load(open({name}, 'rb'))")
    return DataError(
        f"{path} holds a pickle, which could run code. If you trust it, convert it in Python with: "
        f"import pickle, numpy as np; d = {source}; d = d if isinstance(d, dict) else dict(embeddings=d); "
        f"np.savez({target}, **{{str(k): np.array(np.asarray(v).tolist()) for k, v in d.items()}})"
    )


def _hdf5(file: Any, node: Any) -> Any:
    """A variable of a MATLAB 7.3 file, which stores arrays transposed, text as numbers and cells as references."""
    if hasattr(node, "keys"):
        return {name: _hdf5(file, node[name]) for name in node if not name.startswith("#")}
    array, kind = node[()].T, node.attrs.get("MATLAB_class", b"")
    if kind in (b"cell", "cell"):
        return np.array([np.squeeze(_hdf5(file, file[reference])) for reference in array.ravel()])
    if kind in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(array)])
    return array if kind not in (b"string", "string") else np.zeros(())


def _variables(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".mat":
        import h5py
        from scipy.io import loadmat

        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                yield from _hdf5(file, file).items()
        else:
            yield from ((k, v) for k, v in loadmat(path, simplify_cells=True).items() if not k.startswith("__"))
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path) as file:
            yield from file.items()
    else:
        yield path.stem, np.load(path, mmap_mode="r")


def check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise DataError(f"{path} holds more than {MOST_BYTES // 10**9} GB. Save a sample of its people, and give that.")


def open_arrays(path: Path) -> Contents:
    contents = Contents()
    try:
        for name, value in _variables(path):
            contents.add(name, value)
    except DataError:
        raise
    except Exception as error:  # Each format's library has errors of its own for a damaged file.
        with path.open("rb") as file:
            if re.search("Python objects|Object arrays", str(error)) or file.read(1) == b"\x80":
                raise pickle_refusal(path) from error
        raise DataError(f"{path} is damaged, or is no {path.suffix} file. Copy or save it again.") from error
    return contents
