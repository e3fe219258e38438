"""Databases, their dumps and vector stores: all of the vectors, or a stop that names the way forward."""

import errno
import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import duckdb
import h5py
import numpy as np
import pytest

import embinv
from embinv.datasets.embedding_files import Choices, read_embeddings

VECTORS = (np.random.RandomState(0).standard_normal((24, 128)) / 10).astype(np.float32)
PEOPLE = [f"O'Neil; {row // 4}" for row in range(24)]
IDS = [str(uuid.UUID(int=7919**9 * row)) for row in range(1, 25)]
TEXTS = [json.dumps(row.tolist(), separators=(",", ":")) for row in VECTORS]
QUOTED = [person.replace("'", "''") for person in PEOPLE]
TABLES = (
    'CREATE TABLE asset_face (id text PRIMARY KEY, "personId" text);\n'
    'CREATE TABLE face_search ("faceId" text, embedding {kind});\n'
    "CREATE TABLE smart_search (id int, embedding {kind});\n"
    "CREATE TABLE notes (body text);\n"
    "INSERT INTO notes VALUES ('a line;\nINSERT INTO face_search VALUES (1, 2);\n');\n"
    + "".join(f"INSERT INTO asset_face VALUES ('{i}', '{p}');\n" for i, p in zip(IDS[::-1], QUOTED[::-1], strict=True))
    + "".join(f"INSERT INTO face_search VALUES ('{i}', '{v}');\n" for i, v in zip(IDS, TEXTS, strict=True))
    + "".join(f"INSERT INTO smart_search VALUES ({i}, '{v}');\n" for i, v in enumerate(TEXTS[::-1]))
)


def check(path, **choices):
    data = read_embeddings(path, Choices(**choices))
    assert data.matrix == pytest.approx(VECTORS, abs=1e-6) and data.labels == PEOPLE


@pytest.fixture(scope="module")
def postgres():
    """Runs one of Postgres's programs against a real server with pgvector, which listens on a file alone."""
    named = os.environ.get("EMBINV_TEST_POSTGRES")
    folders = [Path(named)] if named else sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not folders:
        pytest.skip("needs Postgres with pgvector; set EMBINV_TEST_POSTGRES to the folder of its programs")
    with tempfile.TemporaryDirectory() as home:
        user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        if user:
            shutil.chown(home, user)
        variables = os.environ | {"PGHOST": home, "PGUSER": "test", "PGDATABASE": "postgres", "PGDATA": f"{home}/data"}

        def run(program, *arguments, text=b""):
            command = [folders[-1] / program, *arguments]
            return subprocess.run(command, input=text, env=variables, user=user, cwd=home, capture_output=True).stdout

        run("initdb", "-U", "test", "--no-sync", "-E", "UTF8")
        run("pg_ctl", "start", "-w", "-l", f"{home}/log", "-o", f"-k {home} -c listen_addresses=''")
        try:
            if b"CREATE" not in run("psql", "-c", "CREATE EXTENSION vector"):
                pytest.skip("this Postgres does not start, or lacks pgvector")
            run("psql", text=TABLES.replace("{kind}", "vector(128)").encode())
            yield run
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


JOIN = 'select "personId", embedding from face_search join asset_face on id = "faceId" order by id'


@pytest.mark.parametrize(
    "command",
    [
        ["pg_dump"],
        ["pg_dump", "--inserts"],
        ["pg_dump", "--column-inserts", "--rows-per-insert=10", "--compress=6"],
        ["pg_dumpall", "--clean"],
        ["psql", "-c", JOIN],
        ["psql", "-P", "border=2", "-c", JOIN],
        ["psql", "-c", f"copy ({JOIN}) to stdout"],
    ],
    ids=lambda command: " ".join(command)[:30],
)
def test_what_a_real_postgres_writes(command, postgres, tmp_path):
    (tmp_path / "backup.sql").write_bytes(postgres(*command))
    check(tmp_path / "backup.sql")


def test_pg_dumps_own_format_is_named_and_its_line_works(postgres, tmp_path):
    (tmp_path / "backup.dump").write_bytes(packed := postgres("pg_dump", "-Fc"))
    with pytest.raises(embinv.DataError, match=r"pg_restore --file faces\.sql"):
        read_embeddings(tmp_path / "backup.dump")
    (tmp_path / "faces.sql").write_bytes(postgres("pg_restore", "--file", "-", text=packed))
    check(tmp_path / "faces.sql")


def test_a_dump_that_is_cut_off_gives_no_part(postgres, tmp_path):
    for options in ([], ["--inserts"]):
        lines = postgres("pg_dump", *options).splitlines(keepends=True)
        last = max(at for at, line in enumerate(lines) if IDS[9].encode() in line)
        (tmp_path / "cut.sql").write_bytes(b"".join(lines[:last]))
        with pytest.raises(embinv.DataError, match="cut off"):
            read_embeddings(tmp_path / "cut.sql")


def _mysql_text(data):
    signs = {0: b"\\0", 10: b"\\n", 13: b"\\r", 26: b"\\Z", 34: b'\\"', 39: b"\\'", 92: b"\\\\"}
    return b"'" + b"".join(signs.get(byte, bytes([byte])) for byte in data) + b"'"


@pytest.mark.parametrize(
    "cell",
    [
        lambda row: b"_binary " + _mysql_text(row.tobytes()),
        lambda row: b"0x" + row.tobytes().hex().encode(),
        lambda row: _mysql_text(json.dumps([row.tolist()]).encode()),
    ],
)
def test_a_dump_as_mysql_writes_it(cell, tmp_path):
    rows = (b"(%d,%s,%s)" % (n, _mysql_text(PEOPLE[n].encode()), cell(VECTORS[n])) for n in range(24))
    dump = (
        b"-- MySQL dump 10.13  Distrib 8.0.36\n/*!40101 SET NAMES utf8mb4 */;\nDROP TABLE IF EXISTS `markers`;\n"
        b"CREATE TABLE `markers` (\n  `id` int NOT NULL,\n  `subj_uid` varchar(42) DEFAULT NULL COMMENT 'it\\'s',\n"
        b"  `embeddings_json` mediumblob,\n  PRIMARY KEY (`id`),\n  KEY `a` (`subj_uid`)\n) ENGINE=InnoDB;\n"
        b"LOCK TABLES `markers` WRITE;\nINSERT INTO `markers` VALUES " + b",\n".join(rows) + b";\n-- Dump completed\n"
    )
    (tmp_path / "backup.sql.gz").write_bytes(gzip.compress(dump))
    check(tmp_path / "backup.sql.gz")


@pytest.fixture
def database(tmp_path):
    """A SQLite file in use: all of its rows are still in its log."""
    (tmp_path / "app").mkdir()
    connection = sqlite3.connect(tmp_path / "app/faces.db")
    connection.executescript("pragma journal_mode = wal;" + TABLES.replace("{kind}", "text"))
    connection.executescript("insert into notes values (cast(x'ff80' as text))")
    yield connection
    connection.close()


def test_sqlite_is_read_with_its_log_and_nothing_is_written_beside_it(database, tmp_path):
    def listing():
        return {path.name: path.read_bytes() for path in (tmp_path / "app").iterdir()}

    for _ in ("open", "closed"):
        before = listing()
        check(tmp_path / "app/faces.db")
        assert listing() == before
        database.close()


def test_sqlite_without_its_log_is_refused(database, tmp_path):
    shutil.copy(tmp_path / "app/faces.db", tmp_path)
    with pytest.raises(embinv.DataError, match="without its log"):
        read_embeddings(tmp_path / "faces.db")


def table(path, **columns):
    cells = zip(*columns.values(), (f'"{text}"' for text in TEXTS), strict=True)
    path.write_text("\n".join([",".join([*columns, "vector"]), *(",".join(map(str, row)) for row in cells)]))
    return path


@pytest.mark.parametrize(
    "columns",
    [
        {"user_id": ["a", "b"] * 12, "cluster_id": np.arange(24) // 4},
        {"name": PEOPLE, "department": ["sales", "legal"] * 12},
        {"name": [f"N {chr(65 + n)}" for n in range(24)], "department": ["sales", "legal"] * 12},
        {"user_id": ["a", "b"] * 12, "name": PEOPLE},
    ],
)
def test_two_fields_that_could_be_the_person_are_named(columns, tmp_path):
    with pytest.raises(embinv.DataError, match="could name the people") as refusal:
        read_embeddings(table(tmp_path / "a.csv", **columns))
    assert all(name in str(refusal.value) for name in columns)


@pytest.mark.parametrize("nobody", ["-1", "\\N", "NULL", ""])
def test_a_null_or_a_cluster_of_minus_one_is_nobody(nobody, tmp_path):
    path = table(tmp_path / "a.csv", cluster_id=[nobody] * 4 + [row // 4 for row in range(20)])
    for choices in (Choices(), Choices(label_column="cluster_id")):
        described = read_embeddings(path, choices).describe()
        assert (described["people"], described["left_out"]["no label"]) == (5, 4)


def test_a_folder_of_parquet_files_with_nested_lists(tmp_path):
    for part in range(3):
        rows = ", ".join(f"('{QUOTED[n]}', [{TEXTS[n]}]::float[][])" for n in range(8 * part, 8 * part + 8))
        duckdb.sql(f"copy (from (values {rows}) t(person, embedding)) to '{tmp_path}/part-{part}.parquet'")
    check(tmp_path)


@pytest.mark.parametrize("unit", ["-", "float", "1", "(a.u.)"])
def test_a_row_of_units_is_no_embedding(unit, tmp_path):
    rows = [["person", *(f"e{n}" for n in range(128))], ["text", *[unit] * 128]]
    rows += [[person, *map(str, row)] for person, row in zip(PEOPLE, VECTORS.tolist(), strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, rows)))
    check(tmp_path / "a.csv")


def test_a_named_type_in_hdf5_is_no_damage(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["kind"], file["embeddings"], file["people"] = np.dtype("f4"), VECTORS, PEOPLE
    check(tmp_path / "a.h5")


@pytest.mark.parametrize(("fault", "cause"), [(MemoryError(), "memory"), (OSError(errno.ENOSPC, ""), "No space")])
def test_the_machines_faults_are_not_blamed_on_the_file(fault, cause, tmp_path, monkeypatch):
    def fail(*_):
        raise fault

    monkeypatch.setattr("embinv.datasets.exports.formats._text", fail)
    with pytest.raises(embinv.DataError, match=cause):
        read_embeddings(table(tmp_path / "a.csv", person=PEOPLE))


def test_a_compressed_npz_keeps_to_the_limit_on_unpacking(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", embeddings=np.zeros((40_000, 512), np.float32))
    with pytest.raises(embinv.DataError, match="times its size"):
        read_embeddings(tmp_path / "a.npz")


FLOATS = "np.array(v, 'f4')"
STORES = {  # the module that it needs, the lines that make it, and what is handed to embinv
    "FAISS": ("faiss", f"i = faiss.IndexFlatL2(128); i.add({FLOATS}); faiss.write_index(i, 's')", ["s"]),
    "Chroma": (
        "chromadb",
        "chromadb.PersistentClient('s', chromadb.Settings(anonymized_telemetry=False)).create_collection('faces')"
        ".add([f'{n:02}' for n in range(24)], v, [{'person': one} for one in p])",
        ["s", "s/chroma.sqlite3"],
    ),
    "LanceDB": (
        "lance",
        "import pyarrow; lance.write_dataset(pyarrow.table({'person': p, 'vector': v}), 's/faces.lance')",
        ["s", "s/faces.lance"],
    ),
    "Qdrant": (
        "qdrant_client",
        "m = qdrant_client.models; q = qdrant_client.QdrantClient(path='s'); "
        "q.create_collection('faces', m.VectorParams(size=128, distance='Euclid')); "
        "q.upsert('faces', [m.PointStruct(id=n, vector=v[n], payload={'person': p[n]}) for n in range(24)]); q.close()",
        ["s", "s/collection/faces/storage.sqlite"],
    ),
    "sqlite-vec": (
        "sqlite_vec",
        "import sqlite3; c = sqlite3.connect('s'); c.enable_load_extension(True); sqlite_vec.load(c); "
        "c.execute('create virtual table faces using vec0(embedding float[128], +person text)'); "
        f"c.executemany('insert into faces(embedding, person) values (?, ?)', zip({FLOATS}, p)); c.commit()",
        ["s"],
    ),
}


@pytest.mark.parametrize("store", STORES)
def test_a_vector_store_is_named_and_the_printed_line_exports_all_of_it(store, tmp_path):
    module, making, sources = STORES[store]

    def run(code):
        python = os.environ.get("EMBINV_TEST_STORES", sys.executable)
        return subprocess.run([python, "-"], input=code, cwd=tmp_path, text=True, capture_output=True)

    if run(f"import {module}" + "; import sqlite3; sqlite3.Connection.load_extension" * ("sqlite" in store)).returncode:
        pytest.skip(f"needs {module}; set EMBINV_TEST_STORES to a Python that has it")
    made = run(f"import {module}, numpy as np; v, p = {VECTORS.tolist()}, {PEOPLE}; {making}")
    assert not made.returncode, made.stderr
    for source in sources:
        with pytest.raises(embinv.DataError, match=f"a store of {store}") as refusal:
            read_embeddings(tmp_path / source)
        assert run(re.search("import json; .*", str(refusal.value))[0]).stderr == ""
        data = read_embeddings(tmp_path / "faces.json")
        assert data.matrix == pytest.approx(VECTORS) and data.labels in (PEOPLE, None if store == "FAISS" else PEOPLE)


@pytest.mark.parametrize(
    ("name", "people", "unlabelled"),
    [
        *((name, 12, 6) for name in ("pg-dump.sql", "pg-dumpall.sql.gz", "pg-copy-nulls.tsv", "psql-printed.txt")),
        *((name, 12, 0) for name in ("wal-mode.db", "two-halves.csv")),
    ],
)
def test_the_collected_stores_give_their_twins_vectors(name, people, unlabelled, outside):
    data = read_embeddings(outside(f"inputs/stores/{name}"))
    assert data.matrix == pytest.approx(np.load(outside("inputs/stores/clean.npz"))["embeddings"], abs=1e-5)
    assert (data.describe()["people"], data.describe()["left_out"]["no label"]) == (people, unlabelled)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("chroma/chroma.sqlite3", "Chroma"),
        ("flat.faiss", "FAISS"),
        ("lance", "LanceDB"),
        ("qdrant-local.sqlite", "Qdrant"),
        ("sqlite-vec.db", "sqlite-vec"),
        ("owner-column.db", "user_id, cluster_id"),
    ],
)
def test_the_other_collected_stores_are_named(name, words, outside):
    with pytest.raises(embinv.DataError, match=words):
        read_embeddings(outside(f"inputs/stores/{name}"))
