"""Writing among a user's files. embinv replaces or deletes a file only if it wrote it, and nobody has changed it."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from embinv._util.cache import checksum
from embinv._util.files import check_writable, sha256, together
from embinv._util.progress import note
from embinv.errors import SettingError

LEDGER = ".embinv-files.json"  # for each kind of report in a folder, the checksums of its files


def free_path(path: Path, is_ours: Callable[[Path], bool]) -> Path:
    """This path or, if somebody else's file lies there, the first of NAME-2, NAME-3 ... that is free or ours."""
    candidates = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    free = next(one for one in candidates if not one.is_symlink() and (not one.exists() or is_ours(one)))
    if free != path:
        note(f"{path} is not as embinv wrote it, so it stays, and the new one is {free.name}.")
    return free


def check_output(out: Path, inputs: Iterable[Path]) -> None:
    """A file that the user names may be replaced, unless the command also reads it."""
    if out.exists() and any(one.exists() and out.samefile(one) for one in inputs):
        raise SettingError(f"--out names {out}, which this command reads and would destroy. Choose another name.")
    check_writable(out.parent)


def _written(folder: Path) -> dict[str, dict[str, str]]:
    with suppress(OSError, ValueError, TypeError):
        return {kind: dict(files) for kind, files in dict(json.loads((folder / LEDGER).read_bytes())).items()}
    return {}


def write_folder(folder: Path, files: dict[str, bytes], *, index: str) -> dict[str, Path]:
    """Write files, all or none, in place of those of the last time, and return where each went. `index` is the JSON."""
    written = _written(folder)

    def is_ours(path: Path) -> bool:
        marks = {own[path.name] for own in written.values() if path.name in own}
        return bool(marks) and path.is_file() and sha256(path) in marks

    paths = {name: free_path(folder / name, is_ours) for name in files}
    ledger = {paths[name].name: checksum(data) for name, data in files.items()}
    with together(folder) as scratch:
        for name, data in files.items():
            (scratch / paths[name].name).write_bytes(data)
        (scratch / LEDGER).write_text(json.dumps(written | {index: ledger}))
    for path in list(folder.iterdir()):
        if path.name in written.get(index, {}).keys() - ledger and is_ours(path):  # It would pass for a new one.
            path.unlink()
    return paths
