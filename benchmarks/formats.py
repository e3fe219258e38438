"""How quickly each kind of file is read, and inverted. `benchmarks.stored` runs these."""

import gzip
import json
import os
import pickle
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import duckdb
import h5py
import numpy as np
import openpyxl
import pandas as pd
import scipy.io

import embinv
from benchmarks.harness import ROOT
from embinv.datasets.embedding_files import read_embeddings

ROWS, LENGTH = 20_000, 512
_SLOW_SHARE = 10  # A workbook and a folder of files get this much fewer rows.
_SCHEMA = "CREATE TABLE faces (person text, embedding vector(512));\n"


def _texts(matrix: np.ndarray) -> list[str]:
    distinct = [",".join(f"{number:.6f}" for number in row) for row in matrix[:1000]]
    return [distinct[row % 1000] for row in range(len(matrix))]


def _copy(people: Sequence[str], texts: Sequence[str]) -> str:
    lines = "".join(f"{person}\t[{text}]\n" for person, text in zip(people, texts, strict=True))
    return f"{_SCHEMA}COPY faces (person, embedding) FROM stdin;\n{lines}\\.\n"


def _text_files(folder: Path, people: list[str], matrix: np.ndarray) -> Iterator[Path]:
    texts = _texts(matrix)
    rows = list(zip(people, texts, strict=True))
    header = ",".join(f"e{column}" for column in range(LENGTH))
    records = [f'{{"person": "{person}", "embedding": [{text}]}}' for person, text in rows]
    contents = {
        "columns.csv": f"person,{header}\n" + "".join(f"{person},{text}\n" for person, text in rows),
        "cells.csv": "person,embedding\n" + "".join(f'{person},"[{text}]"\n' for person, text in rows),
        "records.json": f"[{','.join(records)}]",
        "records.jsonl": "\n".join(records),
        "copy.sql": _copy(people, texts),
        "insert.sql": _SCHEMA + "".join(f"INSERT INTO faces VALUES ('{who}', '[{text}]');\n" for who, text in rows),
        "printed.txt": " person | embedding\n--------+-----------\n"
        + "".join(f" {person} | [{text}]\n" for person, text in rows)
        + f"({len(rows)} rows)\n",
    }
    for name, content in contents.items():
        (folder / name).write_text(content)
        yield folder / name
    (folder / "copy.sql.gz").write_bytes(gzip.compress(contents["copy.sql"].encode(), 1))
    yield folder / "copy.sql.gz"


def _binary_files(folder: Path, people: list[str], matrix: np.ndarray) -> Iterator[Path]:
    np.save(folder / "matrix.npy", matrix)
    np.savez(folder / "plain.npz", embeddings=matrix, people=people)
    np.savez_compressed(folder / "packed.npz", embeddings=matrix, people=people)
    scipy.io.savemat(folder / "matlab.mat", {"embeddings": matrix, "people": np.array(people, object)})
    with h5py.File(folder / "arrays.h5", "w") as file:
        file["embeddings"], file["people"] = matrix, people
    (folder / "lists.pkl").write_bytes(pickle.dumps({"encodings": list(matrix), "names": people}))
    with closing(sqlite3.connect(folder / "blobs.sqlite")) as database, database:
        database.execute("CREATE TABLE faces (person text, embedding blob)")
        database.executemany("INSERT INTO faces VALUES (?, ?)", zip(people, map(bytes, matrix), strict=True))
    lists = pd.DataFrame({"person": people, "embedding": list(matrix)})
    duckdb.from_df(lists).write_parquet(str(folder / "lists.parquet"))
    columns = pd.DataFrame(matrix).add_prefix("e").assign(person=people)
    duckdb.from_df(columns).write_parquet(str(folder / "columns.parquet"))
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    (folder / "files").mkdir()
    for row in range(ROWS // _SLOW_SHARE):
        sheet.append([people[row], *matrix[row].tolist()])
        np.save(folder / "files" / f"{people[row]}_{row:04}.npy", matrix[row])
    workbook.save(folder / "workbook.xlsx")
    yield from sorted(folder.iterdir())


def reading() -> None:
    matrix = (np.random.RandomState(0).standard_normal((ROWS, LENGTH)) / 22).astype(np.float32)
    people = [f"p{row // 4}" for row in range(ROWS)]
    for write in (_text_files, _binary_files):
        with tempfile.TemporaryDirectory() as scratch:
            for path in write(Path(scratch), people, matrix):
                began = time.perf_counter()
                rows = len(read_embeddings(path, needs_people=False).matrix)
                print(f"{path.name}: {rows:,} rows in {time.perf_counter() - began:.1f} s")


def _invert(checkout: Path, *arguments: object) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    command = [sys.executable, "-m", "embinv", "invert", *map(str, arguments)]
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def backup() -> None:
    """A dump of 2 GB, in which one table has faces. The others are written with COPY and with INSERT."""
    faces = embinv.load().prior.draw(ROWS)
    note = json.dumps({"camera": "front door", "tags": ["a; b", "c"] * 20})
    copied = "".join(f"{row}\t{note}\n" for row in range(10_000))
    inserted = "INSERT INTO events VALUES " + ",".join(f"({row},'{note}')" for row in range(10_000)) + ";\n"
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "backup.sql")).open("w") as file:
            file.write("CREATE TABLE events (id int, note text);\nCOPY assets (id, note) FROM stdin;\n")
            file.writelines([copied] * (10**9 // len(copied)))
            file.write("\\.\n" + _copy([f"p{row // 4}" for row in range(ROWS)], _texts(faces)))
            file.writelines([inserted] * (10**9 // len(inserted)))
        seconds, memory = _invert(ROOT, path, "--limit", 8, "--out", Path(scratch, "faces.png"))
        print(f"A dump of {path.stat().st_size / 1e9:.1f} GB: {seconds:.0f} s, {memory:.2f} GB of memory")


def inverting(beside: Sequence[Path]) -> None:
    """The rows a second that `embinv invert` adds, apart from its start and its sheet of the first 400."""
    for name, few, many in (("arcface-mini-2", 400, 3400), ("dlib", 400, 700)):
        rows = embinv.load(name).prior.draw(many)
        for checkout in (ROOT, *beside):
            seconds = []
            with tempfile.TemporaryDirectory() as scratch:
                for count in (few, many):
                    np.save(path := Path(scratch, "rows.npy"), rows[:count])
                    seconds.append(_invert(checkout, path, "--system", name, "--out", Path(scratch, "faces.png"))[0])
            print(f"{name}, {checkout.name}: {(many - few) / (seconds[1] - seconds[0]):.0f} rows a second")
