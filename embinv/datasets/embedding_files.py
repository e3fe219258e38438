"""From a file or a folder of embeddings, and perhaps a file of labels, to an `EmbeddingSet`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from embinv._util.progress import note, track
from embinv.datasets.archive import holds_photos
from embinv.datasets.columns import classes_of, gender_column, image_column, is_gender, numbered, person_column
from embinv.datasets.embeddings import EmbeddingSet
from embinv.datasets.exports.found import USUAL_LENGTHS, VECTOR_NAME, Columns, Finds, Found
from embinv.datasets.exports.numbers import LONGEST, SHORTEST, around_zero, in_columns, without_edges
from embinv.datasets.exports.stores import store_in
from embinv.datasets.names import Names
from embinv.errors import DataError

_HALVES = ("low", "high")  # Postgres's cube holds at most 100 numbers, so a vector is kept in two.


@dataclass(frozen=True)
class Reading:
    """What settles where a file's embeddings are.

    Args:
        array: In a file with several arrays or fields of vectors, the name of the embeddings.
        layout: Whether an embedding is a row or a column. By default the number of labels settles it.
        numbers: Which of a row's numbers are the embedding, counting from 1, such as 2-129.
        zero_point: For a quantised model, the number that stands for zero.
    """

    array: str | None = None
    layout: Literal["rows", "columns"] | None = None
    numbers: str | None = None
    zero_point: float | None = None


@dataclass(frozen=True)
class Choices(Reading):
    """And who is who in it.

    Args:
        labels: A file with each embedding's person, in any of the formats of the embeddings or as plain text.
        label_column: The column or array that names the people. Without a header, columns count from 1.
        attribute: A column of labels, such as age, that the templates may give away. Gender is always tried.
    """

    labels: Path | None = None
    label_column: str | None = None
    attribute: tuple[str, ...] = ()


def _files_in(folder: Path, suffix: str) -> list[Path]:
    return [path for path in sorted(folder.rglob(f"*.{suffix}")) if path.is_file() and not path.name.startswith(".")]


def holds_embeddings(path: Path) -> bool:
    """As opposed to photos."""
    if path.is_dir():
        return bool(store_in(path) or _files_in(path, "npy") or _files_in(path, "parquet"))
    return not holds_photos(path)


def _one_a_file(folder: Path) -> Finds:
    from embinv.datasets.exports.formats import open_tables

    paths = _files_in(folder, "npy")
    if not paths:
        raise DataError(
            f"{folder} holds no .npy files. Give a file of embeddings, or a folder with one for each image."
        )
    rows: list[np.ndarray] = []
    for path in track(paths, "Reading embeddings"):
        rows.append(np.array(_chosen(open_tables(path), None, path).matrix, np.float32))
        if rows[-1].shape[1] != rows[0].shape[1]:
            raise DataError(f"{path} has the shape {rows[-1].shape}. Give one embedding a row, all of one length.")
    names = [path.relative_to(folder).as_posix() for path, own in zip(paths, rows, strict=True) for _ in own]
    return {folder.name: Found(np.concatenate(rows), {"image": names})}


def _side_by_side(parts: list[Found], path: Path) -> Found:
    if len({len(part.matrix) for part in parts}) > 1:
        raise DataError(f"Those arrays of {path} differ in their number of rows, so they cannot be joined.")
    return Found(np.hstack([part.matrix for part in parts]), parts[0].columns)


def _chosen(tables: Finds, wanted: str | None, path: Path) -> Found:
    """The others are listed as left out."""
    halves = [name for name in tables if name.casefold().endswith(_HALVES)]
    if wanted is None and len(halves) == 2 and all(map(str.endswith, map(str.casefold, halves), _HALVES)):
        wanted = "+".join(halves)
        note(f"Joined {' and '.join(halves)} into one vector.")
    if wanted and wanted not in tables and set(parts := wanted.split("+")) <= tables.keys():
        return _side_by_side([tables[name] for name in parts], path)
    likely = list(tables)
    for is_likely in (
        lambda name: any(SHORTEST <= side <= LONGEST for side in tables[name].matrix.shape),
        lambda name: "landmark" not in name.casefold(),
        lambda name: "face" in name.casefold().rpartition(".")[0],  # A photo app also keeps vectors of whole photos.
        lambda name: min(tables[name].matrix.shape) >= 16,
    ):
        likely = [name for name in likely if is_likely(name)] or likely
    named = [name for name in likely if VECTOR_NAME.search(name.rpartition(".")[2])]
    if named and not any(tables[name].matrix.shape[1] in USUAL_LENGTHS for name in set(likely) - set(named)):
        likely = named
    if wanted not in tables and (wanted is not None or len(likely) > 1):
        listed = ", ".join(f"{name} {table.matrix.shape}" for name, table in list(tables.items())[:20])
        remedy = "Choose the embeddings with --array, or join two halves with --array A+B."
        raise DataError(f"{path} holds these arrays: {listed}. {remedy}")
    table = tables[name := wanted or likely[0]]
    return replace(table, left_out=table.left_out + [other for other in tables if other != name])


def _joined(labels: Columns, names: list[str] | None) -> Columns:
    """Labels in the embeddings' order, found by image name if both files have such names."""
    listed = labels.get(image_column(labels) or "")
    if not names or not listed:
        return labels
    places = list(map(Names(listed).find, names))
    if 2 * places.count(None) >= len(places):
        return labels
    return {heading: ["" if at is None else values[at] for at in places] for heading, values in labels.items()}


def _given_labels(file: Path, table: Found, path: Path) -> Columns:
    from embinv.datasets.exports.formats import open_labels

    shape = table.matrix.shape
    given = open_labels(file, shape)
    sizes = {len(values) for values in given.values()}
    given = _joined(given, table.columns.get(image_column(table.columns) or "")) if len(sizes) == 1 else given
    if columns := {heading: values for heading, values in given.items() if len(values) in shape}:
        return columns
    raise DataError(
        f"{file} has {max(sizes, default=0):,} labels, and {path} has {shape[0]:,} rows and "
        f"{shape[1]:,} columns. Give one label for each embedding, under a heading such as person."
    )


def _in_rows(table: Found, given: Columns, choices: Choices, path: Path, lengths: Collection[int]) -> Found:
    labels = [values for values in (given or table.columns).values() if len(set(values)) > 1]
    counts = {len(values) for values in labels if not any("." in one and one[-1].isdigit() for one in values[:9])}
    if choices.layout == "columns" or (
        not (choices.layout or table.in_rows) and in_columns(table.matrix, counts, lengths, path)
    ):
        table = replace(table, matrix=table.matrix.T, headings=[])
        note(f"Read {path.name} as one embedding a column.")
    table = without_edges(table, choices.numbers, path)
    fitting = {heading: values for heading, values in table.columns.items() if len(values) == len(table.matrix)}
    left_out = table.left_out + [heading for heading in table.columns if heading not in fitting]
    return Found(around_zero(table.matrix, choices.zero_point, path.name), fitting, left_out=left_out)


def _attributes(columns: Columns, wanted: tuple[str, ...]) -> dict[str, np.ndarray]:
    spelt = {heading.casefold(): values for heading, values in columns.items()}
    if missing := [name for name in wanted if name.casefold() not in spelt]:
        raise DataError(f"There is no column {missing[0]!r}. Choose --attribute from: {', '.join(columns) or 'none'}.")
    return {name: classes_of(name, spelt[name.casefold()]) for name in wanted}


def with_labels(
    table: Found, path: Path, choices: Choices, *, needs_people: bool = True, lengths: Collection[int] = ()
) -> EmbeddingSet:
    """It says what it has understood. Without `needs_people`, doubt about who is who does not stop it."""
    system = table.columns.pop("system", [""])[0] if len(set(table.columns.get("system", []))) == 1 else ""
    given = _given_labels(choices.labels, table, path) if choices.labels else {}
    table = _in_rows(table, given, choices, path, lengths)
    columns, attributes = table.columns | given, [name.casefold() for name in choices.attribute]
    naming = {h: values for h, values in (given or table.columns).items() if h.casefold() not in attributes}
    heading, people = None, None
    try:
        heading, people = person_column(naming, choices.label_column, choices.labels or path)
    except DataError as error:
        if needs_people or choices.label_column:
            raise
        note(str(error))
    fitting = {h: values for h, values in columns.items() if len(values) == len(table.matrix)}
    gender, female = gender_column(fitting)
    if female is None and any(is_gender(heading, values) and any(values) for heading, values in fitting.items()):
        note("The gender column is not used, since not every value in it is female or male.")
    image = image_column(table.columns)
    data = EmbeddingSet(
        table.matrix,
        numbered(people) if people else None,
        female,
        table.columns.get(image or ""),
        path.resolve().name,
        _attributes(columns, choices.attribute),
        system or None,
        people,
    )
    unused = [name for name in columns if name not in (heading, image, gender) and name.casefold() not in attributes]
    who = f"of {len(set(people) - {''}):,} people from the field {heading}" if people else "with no people named"
    rest = f" Left out: {', '.join(unused[:30])}." if (unused := unused + table.left_out) else ""
    note(f"Read {path.name}: {len(data.matrix):,} embedding(s) of length {data.length}, {who}.{rest}")
    return data


def read_embeddings(
    path: Path, choices: Choices = Choices(), *, needs_people: bool = True, lengths: Collection[int] = ()
) -> EmbeddingSet:
    """`lengths` are those that the embeddings are expected to have."""
    from embinv.datasets.exports.formats import open_tables  # pandas would slow every command's start.

    if path.is_dir() and (error := store_in(path)):
        raise DataError(f"Cannot read {path}: {error}")
    is_one_a_file = path.is_dir() and not _files_in(path, "parquet")
    tables = _one_a_file(path) if is_one_a_file else open_tables(path, choices.array)
    return with_labels(_chosen(tables, choices.array, path), path, choices, needs_people=needs_people, lengths=lengths)
