"""The tables of a SQLite file, with what its log holds, and with nothing written beside it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

from embinv._util.progress import note
from embinv.datasets.exports.stores import check_sqlite
from embinv.errors import DataError

_WRITE_AHEAD = 2  # the header's 19th byte


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(path.name + ending)


def _address(path: Path, scratch: Path) -> str:
    """SQLite writes while it applies a log, so a file that has one is opened as a copy."""
    logs = [ending for ending in ("-wal", "-journal") if _beside(path, ending).is_file()]
    if not logs:
        return f"{path.resolve().as_uri()}?immutable=1"
    for ending in ("", *logs):
        shutil.copyfile(_beside(path, ending), scratch / f"database{ending}")
    return (scratch / "database").as_uri()


def _check_log(path: Path, tables: list[str]) -> None:
    with path.open("rb") as file:
        keeps_log = file.read(19)[-1] == _WRITE_AHEAD
    if not keeps_log or _beside(path, "-wal").is_file():
        return
    remedy = f"Copy {path.name}-wal too, or close the program and copy it again."
    if not tables or _beside(path, "-shm").is_file():
        raise DataError(f"it was copied without its log, which holds its newest rows. {remedy}")
    note(f"If {path.name} was copied while its program ran, its newest rows are missing. {remedy}")


def read_sqlite(path: Path, scratch: Path) -> dict[str, pd.DataFrame]:
    with closing(sqlite3.connect(_address(path, scratch), uri=True)) as database:
        database.text_factory = lambda data: data.decode(errors="replace")
        listed = "select name, sql, rootpage from sqlite_master where type = 'table' and name not like 'sqlite_%'"
        tables = database.execute(listed).fetchall()
        check_sqlite(path, {name: definition for name, definition, _ in tables})
        _check_log(path, tables)
        quoted = {name: name.replace('"', '""') for name, _, page in tables if page}
        rows = {name: database.execute(f'select * from "{quoted[name]}"') for name in quoted}
        return {
            name: pd.DataFrame.from_records(found.fetchall(), columns=[one[0] for one in found.description])
            for name, found in rows.items()
        }
