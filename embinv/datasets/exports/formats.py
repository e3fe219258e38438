"""Telling a file's format by its first bytes, whatever it is called, and having that format's library open it."""

import errno
import gzip
import json
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from embinv._util.files import temporary_folder
from embinv._util.textfile import Dialect
from embinv.datasets.columns import names_people
from embinv.datasets.exports import plain_pickle
from embinv.datasets.exports.cells import WRAPPER, as_vector, as_vectors, from_bytes, stacked
from embinv.datasets.exports.found import DEEPEST, Columns, Finds, check_size, too_deep
from embinv.datasets.exports.frames import from_frame
from embinv.datasets.exports.joins import people_through_join
from embinv.datasets.exports.label_lists import read_columns
from embinv.datasets.exports.layout import NoVectorsError
from embinv.datasets.exports.printed import is_printed, read_printed
from embinv.datasets.exports.sql_dumps import read_dump
from embinv.datasets.exports.sql_statements import is_dump
from embinv.datasets.exports.sqlite import read_sqlite
from embinv.datasets.exports.stores import check_file
from embinv.datasets.exports.text import read_table
from embinv.datasets.exports.trees import Walker
from embinv.errors import DataError

_MOST_SQUEEZED, _BLOCK = 50, 1 << 24  # Numbers pack to a third. What packs this many times over is no data.
_OLD_PICKLE = re.compile(rb"\((lp|dp)\d\n|\(\(|c[\w.]+\n\w+\n|[\]}]q[\0\1]")
_PASTED = re.compile(r"\s*(?:[\w.]+ ?[=:] ?)?(?:[\w.]+\(|\w*\(\d+\) ?)?\s*[\[({]")
_THE_MACHINES = {
    errno.EACCES,
    errno.EPERM,
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EROFS,
    errno.ENOMEM,
    errno.EIO,
    errno.EFBIG,
}
_Frames = dict[str, pd.DataFrame]


class _Sheets(dict[str, Path]):
    """Text tables by name."""


def _recipe(path: Path) -> str:
    """Opening a pickle runs code, so the user must choose to."""
    name, target = repr(path.as_posix()), repr(path.with_name(f"{path.stem}-plain.json").as_posix())
    source = {
        ".npy": f"__import__('numpy').load({name}, allow_pickle=True)",
        ".npz": f"dict(__import__('numpy').load({name}, allow_pickle=True))",
        ".pt": f"__import__('torch').load({name}, 'cpu', weights_only=False)",
        ".pth": f"__import__('torch').load({name}, 'cpu', weights_only=False)",
    }.get(path.suffix.lower(), f"__import__('pandas').read_pickle({name})")
    source = f"__import__('joblib').load({name})" if b"joblib" in _start(path, 1 << 16) else source
    return (
        f"If you trust it, convert it in the Python that wrote it with: import json, pathlib; d = {source}; "
        f"pathlib.Path({target}).write_text(json.dumps(d, default=lambda o: o.to_dict('records') if hasattr(o, "
        "'columns') else o.tolist() if hasattr(o, 'tolist') else getattr(o, '__dict__', None) or str(o)))"
    )


def _start(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _array(file: IO[bytes], path: Path | None = None) -> Any:
    """From a `path`, only the rows that are asked for are read."""
    version = np.lib.format.read_magic(file)
    header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, kind = header(file)
    check_size(int(np.prod(shape, dtype=float)) * kind.itemsize)
    if kind.hasobject:
        return plain_pickle.loads(file.read())
    file.seek(0)
    array = np.load(path, mmap_mode="r") if path else np.load(file)
    return {name: array[name] for name in kind.names} if kind.names else array


def _hdf5(file: Any, node: Any, depth: int = 0) -> Any:
    """MATLAB 7.3 writes such files too, with arrays transposed, text as numbers and cells as references."""
    import h5py

    if depth > DEEPEST:
        raise too_deep()
    if hasattr(node, "keys"):  # Links to other files are not followed.
        own = (name for name in node if name != "#refs#" and isinstance(node.get(name, getlink=True), h5py.HardLink))
        return {name: _hdf5(file, node[name], depth + 1) for name in own}
    if isinstance(node, h5py.Datatype):
        return None
    if "pandas_version" in node.parent.attrs:
        raise DataError("it is in pandas' own HDF5 layout. Save the frame with to_parquet or to_csv.")
    check_size(node.nbytes)
    if node.external or node.is_virtual or not (kind := node.attrs.get("MATLAB_class")):
        array = np.zeros(()) if node.external or node.is_virtual else node[()]
        return {name: array[name] for name in node.dtype.names} if node.dtype.names else array
    array = node[()].T
    if kind in (b"cell", "cell"):
        return [np.squeeze(_hdf5(file, file[reference], depth + 1))[()] for reference in array.ravel()]
    if kind in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(array)])
    return array if kind not in (b"string", "string") else None


def _parquet(path: Path) -> _Frames:
    import duckdb

    files = [one for one in sorted(path.rglob("*.parquet")) if one.is_file() and not one.name.startswith(".")]
    exact = [re.sub(r"[*?\[]", r"[\g<0>]", str(one.resolve())) for one in files or [path]]  # DuckDB takes patterns.
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        [(size,)] = database.execute("select sum(total_uncompressed_size) from parquet_metadata(?)", [exact]).fetchall()
        [(rows,)] = database.execute("select sum(num_rows) from parquet_file_metadata(?)", [exact]).fetchall()
        check_size(size or 0, rows or 0)
        # In a folder of them, subfolders such as person=ann hold a column.
        query = f"select * from read_parquet(?, union_by_name = true, hive_partitioning = {path.is_dir()})"
        return {"": database.execute(query, [exact]).df()}


def _workbook(path: Path, scratch: Path) -> _Sheets:
    sheets = _Sheets()
    for number, (name, cells) in enumerate(
        pd.read_excel(path, None, header=None, engine="calamine", na_filter=False).items()
    ):
        sheets[name] = scratch / f"{number}.tsv"
        cells.to_csv(sheets[name], sep="\t", header=False, index=False)
    return sheets


def _check_unpacked(size: int, path: Path) -> None:
    check_size(size)
    if size > 4 * _BLOCK + _MOST_SQUEEZED * path.stat().st_size:
        raise DataError(f"it unpacks to over {_MOST_SQUEEZED} times its size. Unpack it yourself.")


def _zipped(path: Path, scratch: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        _check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        names = [one.filename for one in archive.infolist() if not one.is_dir() and "__MACOSX" not in one.filename]
        if any(name.endswith("data.pkl") for name in names) and len(names) > 1:
            raise plain_pickle.NotPlainError("it is a pickle of torch's, which could run code.")
        if {"[Content_Types].xml", "content.xml"} & set(names):
            return _workbook(path, scratch)
        if all(name.endswith(".npy") for name in names):
            return {name.removesuffix(".npy"): _array(archive.open(name)) for name in names}
        if names[1:]:
            raise DataError("it is an archive of several files, and none is a photo. Unpack it, and give one.")
        return _unpacked(archive.open(names[0]), path, scratch)


def _unpacked(packed: Any, path: Path, scratch: Path) -> Any:
    if path.parent == scratch:
        raise DataError("it is packed twice. Unpack it first.")
    with packed, (plain := scratch / "unpacked").open("wb") as file:
        while block := packed.read(_BLOCK):
            file.write(block)
            _check_unpacked(file.tell(), path)
    return _parsed(plain, scratch)


def _compact(record: dict[str, Any]) -> dict[str, Any]:
    """As Python's own numbers, a large file's vectors would take eight times the memory."""
    vectors = {key: as_vector(part) for key, part in record.items() if isinstance(part, list) and part}
    return record | {k: v.astype(np.float32) for k, v in vectors.items() if v is not None and (v % 1).any()}


def _json(text: str) -> Any:
    """One value, or one after another as in JSON Lines."""
    decoder, gap, values = json.JSONDecoder(object_hook=_compact), re.compile(r"[\s,]*"), []
    end = 0
    while (end := gap.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, end)
        values.append(value)
    return values if values[1:] else values[0]


def _text(path: Path) -> Any:
    with Dialect.of(path).open(path) as file:
        start = file.read(1 << 16)
        if is_printed(start):
            file.seek(0)
            return {"": read_printed(file)}
        if not _PASTED.match(start):  # A vector may also stand one number a line, or be a single line of base64.
            one = len(start) < 1 << 16 and all(len(line.split()) < 2 and "," not in line for line in start.splitlines())
            return vector if one and (vector := as_vector(start)) is not None else _Sheets({"": path})
        text = start + file.read()
    try:
        return _json(text)
    except json.JSONDecodeError as error:
        if re.match(r'[\s\[]*\{\s*"', text):
            raise DataError(f"its JSON is damaged at line {error.lineno}, column {error.colno}. Mend it.") from error
    bare = re.sub(r"^\s*[\w.]+ ?[=:]", "", WRAPPER.sub("", text))
    lists = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
    if "[" in bare:  # NumPy 2 prints each number of a list in brackets of its own.
        bare = bare.replace("(", " ").replace(")", " ")
    vectors = as_vectors(lists.findall(bare))
    if lists.sub("", bare).strip("[](){},; \t\r\n") or all(vector is None for vector in vectors):
        return _Sheets({"": path})
    return list(stacked(vectors))


def _parsed(path: Path, scratch: Path) -> Any:
    """Nested lists, dictionaries and arrays, or data frames or text tables by name."""
    import h5py

    if path.is_dir():
        return _parquet(path)
    start = _start(path)
    check_file(path, start)
    if is_dump(path):  # It is read as a stream, so it may have any size.
        return read_dump(path)
    check_size(path.stat().st_size)
    if start.startswith(b"\x93NUMPY"):
        with path.open("rb") as file:
            return _array(file, None if path.parent == scratch else path)
    if start.startswith(b"PK\3\4"):
        return _zipped(path, scratch)
    if start.startswith(b"\x1f\x8b\x08"):
        return _unpacked(gzip.open(path), path, scratch)
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            return _hdf5(file, file)
    if start.startswith(b"MATLAB"):
        from scipy.io import loadmat

        return {name: part for name, part in loadmat(path, simplify_cells=True).items() if not name.startswith("__")}
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return _workbook(path, scratch)
    if start.startswith(b"SQLite"):
        return read_sqlite(path, scratch)
    if start.startswith(b"PAR1"):
        return _parquet(path)
    if re.match(rb"\x80[\2-\5]", start) or _OLD_PICKLE.match(start):
        return plain_pickle.loads(path.read_bytes())
    if from_bytes(start[: len(start) // 8 * 8]) is not None and re.search(rb"[\1-\10]", start):
        raise DataError(
            "it holds raw numbers with no header, so their type and length are unknown. Convert it with, for "
            "example: np.save('faces.npy', np.fromfile(FILE, 'float32').reshape(-1, 512))"
        )
    if path.suffix.lower() in (".npy", ".npz", ".mat", ".parquet", ".xlsx", ".h5"):
        raise DataError(f"it is damaged, or is no {path.suffix} file. Copy or save it again.")
    if re.search(rb"[\1-\10]", start):
        raise DataError("it is neither a photo nor in a format that embinv reads. Export its vectors as CSV or JSON.")
    return _text(path)


@contextmanager
def _opened(path: Path, wanted: str | None = None) -> Iterator[tuple[Any, Walker]]:
    if not path.exists():
        raise DataError(f"{path} is no file. Check the path.")
    try:
        with temporary_folder() as scratch:
            parsed = _parsed(path, scratch)
            size = sum(file.stat().st_size for file in (path, *path.rglob("*.parquet")))
            unpacked = sum(file.stat().st_size for file in scratch.iterdir())
            is_packed = path.is_dir() or _start(path, 4) in (b"PK\3\4", b"PAR1", b"\x89HDF", b"MATL", b"\x1f\x8b\x08\0")
            yield parsed, Walker(size * (_MOST_SQUEEZED if is_packed else 1) + unpacked, wanted)
    except plain_pickle.NotPlainError as error:
        raise DataError(f"Cannot read {path}: {error} {_recipe(path)}") from error
    except DataError as error:
        raise DataError(f"Cannot read {path}: {error}") from error
    except RecursionError as error:
        raise DataError(f"Cannot read {path}: {too_deep()}") from error
    except MemoryError as error:
        raise DataError(f"There is too little free memory to read {path}. Give a sample of its people.") from error
    except Exception as error:  # Each format's library has errors of its own for a damaged file.
        if isinstance(error, OSError) and error.errno in _THE_MACHINES:
            remedy = "Check its permissions, and the space in the temporary folder."
            raise DataError(f"Cannot read {path}: {os.strerror(error.errno)}. {remedy}") from error
        raise DataError(f"{path} is damaged ({type(error).__name__}). Copy or save it again.") from error


def _is_frames(parsed: Any) -> bool:
    return isinstance(parsed, dict) and any(isinstance(part, pd.DataFrame) for part in parsed.values())


def _records(parsed: Any) -> pd.DataFrame | None:
    """A table with a column for each number, which was saved as JSON."""
    if isinstance(parsed, dict) and {"columns", "data"} <= parsed.keys():
        return pd.DataFrame(list(parsed["data"]), columns=parsed["columns"]).infer_objects()
    wide = isinstance(parsed, list) and parsed and all(isinstance(one, dict | list) and len(one) > 32 for one in parsed)
    return pd.DataFrame(parsed) if wide and as_vector(parsed[0]) is None and not _nests(parsed[0]) else None


def _nests(record: Any) -> bool:
    return any(
        isinstance(part, list | dict | np.ndarray) for part in (record.values() if isinstance(record, dict) else record)
    )


def _from_table(name: str, frames: _Frames, walker: Walker) -> Finds:
    """One table of a database, with its people from another where it names none itself."""
    finds = from_frame(frames[name], walker)
    for found in finds.values():
        if not any(map(names_people, found.columns)):
            found.columns |= people_through_join(found.columns, {n: one for n, one in frames.items() if n != name})
    return finds


def open_tables(path: Path, wanted: str | None = None) -> Finds:
    with _opened(path, wanted) as (parsed, walker):
        found: dict[str, Finds] = {}
        if isinstance(parsed, _Sheets):
            for name, sheet in parsed.items():
                try:
                    found[name] = read_table(sheet)
                except DataError as error:
                    if len(parsed) == 1 or not isinstance(error, NoVectorsError):  # A workbook may hold notes too.
                        raise
        elif _is_frames(parsed):
            found = {name: _from_table(name, parsed, walker) for name in parsed}
        else:
            found = {"": walker.tables(parsed) if (frame := _records(parsed)) is None else from_frame(frame, walker)}
        several = sum(map(bool, found.values())) > 1
        tables = {
            ".".join(filter(None, (outer * several, name))) or path.stem: table
            for outer, own in found.items()
            for name, table in own.items()
        }
        if not tables:
            raise NoVectorsError
        return tables


def open_labels(path: Path, counts: tuple[int, ...]) -> Columns:
    """`counts` are the numbers of labels that would fit the embeddings."""
    with _opened(path) as (parsed, walker):
        if isinstance(parsed, _Sheets) or (isinstance(parsed, np.ndarray) and _start(path, 1) != b"\x93"):
            return read_columns(next(iter(parsed.values())) if isinstance(parsed, _Sheets) else path, counts)
        if _is_frames(parsed):
            parsed = max(parsed.values(), key=lambda frame: len(frame) in counts).astype(object).to_dict("list")
        if isinstance(parsed, dict) and len(parsed) > 8 and not _nests(parsed):
            parsed = {"image": list(parsed), "person": list(parsed.values())}
        columns = walker.columns(parsed, "" if isinstance(parsed, dict) else "1")
        for name, part in parsed.items() if isinstance(parsed, dict) else [("", parsed)]:
            if isinstance(part, np.ndarray) and part.squeeze().ndim == 2:
                narrow = part.squeeze().T if len(part) > part.shape[1] else part.squeeze()
                columns |= walker.columns({f"{name}{at}": one for at, one in enumerate(narrow[:8], 1)}, "")
        return columns
