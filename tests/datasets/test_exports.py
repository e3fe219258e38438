import base64
import contextlib
import csv
import gzip
import json
import os
import pickle
import sqlite3
import zipfile
from collections import OrderedDict, defaultdict

import duckdb
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embinv import DataError
from embinv.datasets.columns import people_in_names
from embinv.datasets.embedding_files import Choices, holds_embeddings, read_embeddings
from embinv.datasets.exports import plain_pickle
from embinv.datasets.exports.cells import as_vector, from_text

RANDOM = np.random.RandomState(0)
ROWS = (RANDOM.standard_normal((40, 128)) / 11).round(5)
WHO = np.arange(40) // 4
NAMES = [["#12", "Sum", "Nan", "NA", "Zoë Lee", "# x", "007", "7", "Ann", "Total"][who] for who in WHO]
PATHS = [f"{'train' if row % 2 else 'val'}/p {who}/{row}.jpg" for row, who in enumerate(WHO)]
SCORES, BOXES = RANDOM.uniform(0.6, 1, (40, 1)).round(3), RANDOM.randint(20, 24, (40, 4))
WIDE = pd.DataFrame(ROWS).add_prefix("e")
RECORDS = [{"name": name, "embedding": row.tolist(), "score": 0.9} for name, row in zip(NAMES, ROWS, strict=True)]
BY_NAME = {name: ROWS[4 * who : 4 * who + 4].tolist() for who, name in enumerate(NAMES[::4])}


def in_cells(spell, header=("name", "embedding"), **options):
    def write(path):
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, **options).writerows([*filter(None, [header]), *zip(NAMES, map(spell, ROWS), strict=True)])

    return write


def as_json(value):
    return lambda path: path.write_text(json.dumps(value))


def pickled(value, protocol=4):
    return lambda path: path.write_bytes(pickle.dumps(value, protocol))


def database(spell):
    def write(path):
        with contextlib.closing(sqlite3.connect(path)) as connection, connection:
            connection.executescript(
                "create table notes (text); create table faces (id integer primary key, user_id, v)"
            )
            connection.executemany("insert into faces values (null, ?, ?)", zip(NAMES, map(spell, ROWS), strict=True))

    return write


def parquet(frame, columns="*"):
    return lambda path: duckdb.from_df(frame).select(columns).write_parquet(str(path))


def hdf5(path):
    with h5py.File(path, "w") as file:
        for name, rows in BY_NAME.items():
            file[f"faces/{name}"] = rows


def workbook(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="About")
        WIDE.assign(person=NAMES).to_excel(book, sheet_name="Faces", startrow=2)


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("faces.json", json.dumps(RECORDS))


FILES = {
    "score.csv": lambda path: WIDE.assign(det_score=SCORES, person=NAMES).to_csv(path),
    "box.csv": lambda path: pd.concat([pd.DataFrame(BOXES, columns=[*"xywh"]).assign(name=NAMES), WIDE], axis=1).to_csv(
        path
    ),
    "sorted-headings.csv": lambda path: WIDE.sort_index(axis=1).assign(person=NAMES).to_csv(path, index=False),
    "bare-score.csv": lambda path: pd.DataFrame(np.hstack([SCORES, ROWS]), NAMES).to_csv(path, header=False),
    "savetxt.csv": lambda path: np.savetxt(path, np.c_[WHO, ROWS], delimiter=",", header="label," + ",".join(WIDE)),
    "accounting.csv": lambda path: WIDE.map(lambda x: f"({-x})" if x < -1e-4 else x).assign(person=NAMES).to_csv(path),
    "as-text.json": as_json([one | {"embedding": [*map(str, one["embedding"])]} for one in RECORDS]),
    "fields.npy": lambda path: np.save(path, np.hstack([WHO[:, None], ROWS, SCORES])),
    "stack.npy": lambda path: np.save(path, ROWS.reshape(10, 4, 128)),
    "dictionary.npy": lambda path: np.save(path, {"x": ROWS, "y": np.array(NAMES, object)}),
    "objects.npz": lambda path: np.savez(path, embeddings=ROWS, people=np.array(NAMES, object), mean=ROWS.mean(0)),
    "list.csv": in_cells(np.ndarray.tolist),
    "headless.csv": in_cells(np.ndarray.tolist, None),
    "printed.csv": in_cells(str),
    "repr.csv": in_cells(lambda row: repr(row.astype("f4"))),
    "scalars.csv": in_cells(lambda row: str(list(row.astype("f4")))),
    "semicolons.csv": in_cells(lambda row: ";".join(map(str, row))),
    "german.csv": in_cells(lambda row: " ".join(map(str, row)).replace(".", ","), delimiter=";"),
    "postgres.tsv": in_cells(lambda row: "{" + ",".join(map(str, row)) + "}", None, delimiter="\t"),
    "base64.csv": in_cells(lambda row: base64.b64encode(row.tobytes()).decode()),
    "bytea.csv": in_cells(lambda row: "\\x" + row.astype("f4").tobytes().hex()),
    "spaced-names.txt": lambda path: path.write_text(
        "".join(f"{'Ann ' * (who % 2)}p{who} {' '.join(map(str, row))}\n" for who, row in zip(WHO, ROWS, strict=True))
    ),
    "records.json": as_json(RECORDS),
    "by-name.json": as_json({"version": 2, "people": BY_NAME}),
    "typed.json": as_json(
        [{"label": n, "descriptors": [dict(enumerate(row)) for row in own]} for n, own in BY_NAME.items()]
    ),
    "qdrant.json": as_json(
        {
            "result": {
                "points": [
                    {"id": i, "payload": {"person": r["name"]}, "vector": r["embedding"]} for i, r in enumerate(RECORDS)
                ]
            }
        }
    ),
    "chroma.json": as_json(
        {"ids": [*map(str, range(40))], "embeddings": ROWS.tolist(), "metadatas": [{"name": n} for n in NAMES]}
    ),
    "frame.json": lambda path: pd.DataFrame(RECORDS).to_json(path),
    "wide.json": lambda path: WIDE.assign(person=NAMES).to_json(path, orient="records"),
    "split.json": lambda path: pd.DataFrame(RECORDS).to_json(path, orient="split"),
    "lines.ndjson": lambda path: path.write_text("\n".join(json.dumps({"_source": one}) for one in RECORDS), "utf-16"),
    "packed.jsonl.gz": lambda path: path.write_bytes(gzip.compress("\n".join(map(json.dumps, RECORDS)).encode())),
    "packed.zip": zipped,
    "no-suffix": as_json(RECORDS),
    "lists.parquet": parquet(pd.DataFrame(RECORDS)),
    "nested[1].parquet": parquet(pd.DataFrame(RECORDS), "{'person': name} as meta, {'values': embedding} as face"),
    "wide.parquet": parquet(WIDE.assign(person=NAMES, quality=SCORES)),
    "blobs.db": database(lambda row: row.tobytes()),
    "pickles.sqlite": database(pickle.dumps),
    "texts.db": database(lambda row: json.dumps(row.tolist())),
    "groups.h5": hdf5,
    "book.xlsx": workbook,
    "deepface.pkl": pickled(
        [{"identity": path, "embedding": row.tolist()} for path, row in zip(PATHS, ROWS, strict=True)]
    ),
    "by-image.dat": pickled(OrderedDict(zip(PATHS, ROWS, strict=True)), 5),
    "default.pkl": pickled(defaultdict(list, BY_NAME), 3),
    "appended.pkl": lambda path: path.write_bytes(b"".join(map(pickle.dumps, RECORDS))),
    **{f"{at}.pickle": pickled({"encodings": list(ROWS), "names": list(np.array(NAMES))}, at) for at in range(6)},
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_embeddings_and_people(name, tmp_path):
    FILES[name](tmp_path / name)
    data = read_embeddings(tmp_path / name)
    order = np.argsort(data.matrix[:, 0]), np.argsort(ROWS[:, 0])
    assert holds_embeddings(tmp_path / name) and data.matrix[order[0]] == pytest.approx(ROWS[order[1]], abs=1e-6)
    assert len({*zip(data.people[order[0]], WHO[order[1]], strict=True)}) == len(set(data.people)) == 10


def test_the_collected_exports_give_their_clean_twins_result(outside):
    folder = outside("inputs/exports")
    clean, others = read_embeddings(folder / "clean.csv"), ("frame", "raw", "tid", "reps", "invert", "uint8", "group")
    for path in (path for path in folder.iterdir() if not path.name.startswith(others)):
        data = read_embeddings(path)
        assert np.allclose(data.matrix, clean.matrix, atol=1e-6) and np.array_equal(data.people, clean.people), path


def test_it_says_what_it_understood(tmp_path, capsys):
    FILES["score.csv"](tmp_path / "x.csv")
    read_embeddings(tmp_path / "x.csv")
    assert (
        "40 embedding(s) of length 128, of 10 people from the field person. Left out: 1, det_score"
        in capsys.readouterr().err
    )


@pytest.mark.parametrize(
    "spell",
    [
        str,
        repr,
        lambda row: f"encoding = {row.tolist()}",
        lambda row: "\n".join(map(str, row)),
        lambda row: str(tuple(row)),
    ],
)
def test_one_pasted_vector(spell, tmp_path):
    (tmp_path / "x.txt").write_text(spell(ROWS[0]))
    assert read_embeddings(tmp_path / "x.txt").matrix == pytest.approx(ROWS[:1], abs=1e-6)


def test_a_record_with_no_face_is_counted_and_moves_no_label(tmp_path):
    as_json([RECORDS[0] | {"embedding": None}, *RECORDS[1:]])(tmp_path / "x.json")
    data = read_embeddings(tmp_path / "x.json")
    assert data.usable.tolist() == [*range(1, 40)] and np.array_equal(data.people[1:], WHO[1:])


def test_bytes_are_taken_around_their_zero_point(tmp_path):
    whole = (ROWS * 250).round()
    np.savez(tmp_path / "usual.npz", x=(whole + 128).astype(np.uint8), y=WHO)
    np.savez(tmp_path / "other.npz", x=(whole + 110).astype(np.uint8), y=WHO)
    assert np.array_equal(read_embeddings(tmp_path / "usual.npz").matrix, whole)
    with pytest.raises(DataError, match="--zero-point 110"):
        read_embeddings(tmp_path / "other.npz")
    assert np.array_equal(read_embeddings(tmp_path / "other.npz", Choices(zero_point=110)).matrix, whole)


def test_a_list_of_image_template_and_media_needs_its_column_named(tmp_path):
    np.save(tmp_path / "x.npy", ROWS)
    (tmp_path / "y.txt").write_text("".join(f"{row}.jpg {who} {row // 2}\n" for row, who in enumerate(WHO)))
    with pytest.raises(DataError, match=r"2, 3.*--label-column"):
        read_embeddings(tmp_path / "x.npy", Choices(labels=tmp_path / "y.txt"))
    chosen = Choices(labels=tmp_path / "y.txt", label_column="2")
    assert np.array_equal(read_embeddings(tmp_path / "x.npy", chosen).people, WHO)


def test_group_photos_are_no_people_and_splits_make_none():
    assert people_in_names([f"party_{row % 2}/{row % 10}.jpg" for row in range(40)]) is None
    assert people_in_names(["train/ann/1.jpg", "val/ann/2.jpg", "a/bo/1.jpg", "b/bo/1.jpg"]) == [
        "ann",
        "ann",
        "a/bo",
        "b/bo",
    ]


def repeated(times):
    inner = [1]
    for _ in range(times):
        inner = [inner] * 9
    return inner


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(ROWS.astype("f4").tobytes()), "raw numbers with no header"),
        (lambda path: path.write_bytes(b"%PDF-1.4\1\2"), "neither a photo nor in a format"),
        (lambda path: path.write_text(json.dumps(RECORDS)[:-90]), "JSON is damaged"),
        (lambda path: path.write_text("[" * 100_000), "nested more than 32"),
        (pickled(repeated(20)), "nested more than 32 deep, or refers to itself"),
        (lambda path: path.write_bytes(b"\x80\x02]r\xff\xff\xff\x7f."), "no rows of numbers"),
        (lambda path: path.write_bytes(gzip.compress(bytes(100_000_000), 1)), "unpacks to over"),
        (in_cells(lambda row: str(np.tile(row, 16))), "cut short"),
        (as_json([RECORDS[0], RECORDS[1] | {"embedding": [0.5] * 512}]), "128 numbers, and others 512"),
        (as_json([one | {"facenet": one["embedding"]} for one in RECORDS]), "embedding .*facenet .*--array"),
        (lambda path: np.savetxt(path, np.c_[BOXES, ROWS, ROWS[:, 0]]), "--numbers 5-133"),
    ],
)
def test_a_doubtful_or_hostile_file_is_refused_with_its_cause(write, cause, tmp_path):
    write(tmp_path / "x")
    assert holds_embeddings(tmp_path / "x")
    with pytest.raises(DataError, match=cause):
        read_embeddings(tmp_path / "x")


def test_a_pickles_code_never_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    pickled([*RECORDS, np.array([Trap()])])(tmp_path / "x.pkl")
    with pytest.raises(DataError, match="mkdir"):
        read_embeddings(tmp_path / "x.pkl")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["frame.pkl", "tensors.pt", "x.joblib"])
def test_any_other_pickle_is_refused_with_a_line_that_converts_it(name, tmp_path):
    if name == "frame.pkl":
        pd.DataFrame({"name": NAMES, "embedding": list(ROWS)}).to_pickle(tmp_path / name)
    elif name == "tensors.pt":
        torch = pytest.importorskip("torch")
        torch.save([torch.tensor(ROWS), NAMES], tmp_path / name)
    else:
        pytest.importorskip("joblib").dump({"x": ROWS, "names": NAMES}, tmp_path / name)
    with pytest.raises(DataError, match="pickle") as refusal:
        read_embeddings(tmp_path / name)
    exec(str(refusal.value).partition("with: ")[2], {})
    data = read_embeddings(next(tmp_path.glob("*-plain.json")))
    assert np.allclose(data.matrix, ROWS) and np.array_equal(data.people, WHO)


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
)


@given(PLAIN, st.integers(0, 5))
def test_the_pickle_reader_agrees_with_pickle(value, protocol):
    assert plain_pickle.loads(pickle.dumps(value, protocol)) == value


def mutations(data, count):
    for _ in range(count):
        changed = bytearray(data)
        for place in RANDOM.randint(len(data), size=RANDOM.randint(1, 4)):
            changed[place : place + RANDOM.randint(3)] = RANDOM.bytes(RANDOM.randint(3))
        yield bytes(changed)


@pytest.mark.filterwarnings("ignore:invalid escape")
@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_mangled_pickle_gives_data_or_a_data_error(protocol):
    value = {"a": [ROWS[0, :2], np.float32(1), np.array(["x", None]), {1}], "b": (1.5, 2.5, b"x")}
    refused = 0
    for data in mutations(pickle.dumps(value, protocol), 3000):
        try:
            plain_pickle.loads(data)
        except DataError:
            refused += 1
    assert 1000 < refused < 3000


@pytest.mark.parametrize("spell", [repr, lambda row: base64.b64encode(row).decode(), lambda row: str(row.tobytes())])
@pytest.mark.filterwarnings("ignore:invalid")
def test_a_mangled_vector_is_numbers_or_nothing(spell):
    assert as_vector(spell(ROWS[0])) == pytest.approx(ROWS[0], abs=1e-6)
    for data in mutations(spell(ROWS[0]).encode(), 1000):
        for found in (as_vector(data), as_vector(data.decode("latin-1"))):
            assert found is None or (found.ndim, found.dtype) == (1, np.float32)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_with_many_accents_keep_them(encoding, tmp_path):
    people = ["Duë Fävä-Fiçsübô", "Ann", "José", "Cy"] * 2
    rows = (np.random.RandomState(0).standard_normal((8, 64)) / 10).round(5).tolist()
    lines = [f'{person},"{row}"' for person, row in zip(people, rows, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["person,embedding", *lines]), encoding=encoding)
    assert read_embeddings(tmp_path / "a.csv").labels == people


@pytest.mark.parametrize("form", ["{}", "array({})", "array({}, dtype=float32)", "{}, dtype=float32"])
def test_a_cell_is_read_with_any_part_of_numpys_wrapper(form):
    assert from_text(form.format([*range(64)])).tolist() == [*range(64)]
