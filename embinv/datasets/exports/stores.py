"""Vector stores, which only their own library can read whole. Each is named, with a line that exports it."""

import re
import shlex
from pathlib import Path

from embinv.errors import DataError

_COPY = "d = shutil.copytree({path}, tempfile.mkdtemp() + '/copy')"  # These clients write in the folder that they open.
_SAVE = "json.dump(rows, open('faces.json', 'w'), default=lambda o: o.tolist() if hasattr(o, 'tolist') else str(o))"
_EXPORTS = {
    "FAISS": (
        "import faiss; i = faiss.read_index({path})",
        "ids = faiss.vector_to_array(i.id_map) if hasattr(i, 'id_map') else range(i.ntotal)",
        "inner = i.index if hasattr(i, 'id_map') else i",
        "rows = [dict(id=n, vector=v) for n, v in zip(ids, inner.reconstruct_n(0, i.ntotal))]",
    ),
    "Chroma": (
        f"import chromadb, shutil, tempfile; {_COPY}",
        "client = chromadb.PersistentClient(d, chromadb.Settings(anonymized_telemetry=False))",
        "got = {{c.name: c.get(include=['embeddings', 'metadatas']) for c in client.list_collections()}}",
        "rows = {{n: [dict(m or {{}}, id=i, vector=v) for i, v, m in zip(g['ids'], g['embeddings'], g['metadatas'])] "
        "for n, g in got.items()}}",
        "shutil.rmtree(d, True)",
    ),
    "LanceDB": ("import lance; rows = lance.dataset({path}).to_table().to_pylist()",),
    "Qdrant": (
        f"import qdrant_client, shutil, tempfile; {_COPY}",
        "q = qdrant_client.QdrantClient(path=d)",
        "rows = {{c.name: [p.model_dump() for p in q.scroll(c.name, limit=10**9, with_vectors=True)[0]] "
        "for c in q.get_collections().collections}}",
        "q.close(); shutil.rmtree(d, True)",
    ),
    "sqlite-vec": (
        "import sqlite3, sqlite_vec; c = sqlite3.connect({path}); c.enable_load_extension(True); sqlite_vec.load(c)",
        "c.row_factory = sqlite3.Row",
        "rows = {{t: [{{k: r[k].hex() if isinstance(r[k], bytes) else r[k] for k in r.keys()}} "
        "for r in c.execute('select * from [%s]' % t)] for t in {tables}}}",
    ),
    "Qdrant's collection": (
        "import pickle, qdrant_client, sqlite3",
        "rows = [pickle.loads(p).model_dump() for (p,) in sqlite3.connect({path}).execute('select point from points')]",
    ),
}
_FAISS = re.compile(rb"I(x(F[2Il]|M[p2]|SQ|Pq|PT|RF|He)|w[FPS][lQq]|HN[fps])")


class StoreError(DataError):
    def __init__(self, store: str, path: Path, tables: list[str] | None = None) -> None:
        line = "; ".join(_EXPORTS[store]).format(path=repr(path.as_posix()), tables=tables)
        name, trust = store.partition("'")[0], "It holds pickles, so only if you trust it: " * ("pickle" in line)
        super().__init__(
            f"it is a store of {name}, which only its own library can read whole. {trust}Export it to faces.json with "
            f"this line, in a Python that has that library, and give embinv that file: import json; {line}; {_SAVE}"
        )


def _postgres(path: Path) -> DataError:
    return DataError(
        "it is a backup in pg_dump's own format. Turn it into plain SQL, which needs no server, and give embinv "
        f"that file: pg_restore --file faces.sql {shlex.quote(str(path))}"
    )


def check_file(path: Path, start: bytes) -> None:
    if _FAISS.match(start) and b"\0" in start[:16]:
        raise StoreError("FAISS", path)
    if start.startswith(b"PGDMP") or start.startswith(b"toc.dat\0"):
        raise _postgres(path)
    if path.suffix == ".lance" and path.parent.name == "data":
        raise StoreError("LanceDB", path.parent.parent)


def check_sqlite(path: Path, tables: dict[str, str]) -> None:
    """`tables` has each one's definition. These files hold only a part of the vectors, or hold them in chunks."""
    if "embeddings_queue" in tables:
        raise StoreError("Chroma", path.parent)
    if re.search(r"\bpoint BLOB", tables.get("points", "")):
        raise StoreError("Qdrant's collection", path)
    if virtual := [name for name, definition in tables.items() if re.search(r"using\s+vec0", definition, re.I)]:
        raise StoreError("sqlite-vec", path, virtual)


def store_in(folder: Path) -> DataError | None:
    if (folder / "chroma.sqlite3").is_file():
        return StoreError("Chroma", folder)
    if (folder / "meta.json").is_file() and (folder / "collection").is_dir():
        return StoreError("Qdrant", folder)
    if (folder / "toc.dat").is_file():
        return _postgres(folder)
    tables = [one.parent for one in (*folder.glob("_versions"), *sorted(folder.glob("*.lance/_versions")))]
    if len(tables) > 1:
        return DataError(f"it holds several tables of LanceDB: {', '.join(one.name for one in tables)}. Give one.")
    return StoreError("LanceDB", tables[0]) if tables else None
