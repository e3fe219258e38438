"""Finding systems by name: the bundled ones, then those that the user added."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from embinv._util.files import bundled, check_writable, clear_abandoned, home
from embinv.errors import ModelError, SettingError
from embinv.system import System
from embinv.system.manifest import MODEL_FILES, is_occupied

DEFAULT = "arcface-mini-2"
RETIRED = ("arcface-mini", "elasticface-mini")  # Stored embeddings and links need them, and no menu offers them.
_NAME = re.compile(r"\w[\w.-]{0,63}")


def _within(root: Path) -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(root.glob("[!.]*/system.json"))}


def bundled_systems() -> dict[str, Path]:
    return _within(bundled("models"))


def current_systems() -> list[str]:
    """The bundled systems that are not retired."""
    return [name for name in bundled_systems() if name not in RETIRED]


def systems() -> dict[str, Path]:
    """Every system's name and folder."""
    clear_abandoned(home())
    ours = bundled_systems()
    return ours | {name: folder for name, folder in _within(home()).items() if name not in ours}


def load(system: str | os.PathLike[str] = DEFAULT) -> System:
    """Open a bundled system, an added one, or a folder."""
    known = systems()
    folder = known[system] if isinstance(system, str) and system in known else Path(system).expanduser()
    if not (folder / "system.json").is_file():
        raise ModelError(f"There is no system {str(system)!r}. Give a system's folder, or one of: {', '.join(known)}.")
    return System(folder)


@lru_cache(maxsize=16)
def _opened(folder: Path, _changed: int) -> System:
    return System(folder)


def opened(folder: Path) -> System:
    """One that is kept with all that it has loaded, until it is saved again."""
    return _opened(folder, (folder / "system.json").stat().st_mtime_ns)


def reference(system: System) -> str:
    """What `load` finds this system by from any working folder: its name if it is listed, or else its path."""
    listed = systems().get(system.name)
    return system.name if listed and listed.resolve() == system.folder else str(system.folder)


def new_folder(name: str) -> Path:
    """Where a new system of this name goes."""
    if not _NAME.fullmatch(name) or name.endswith("."):
        raise SettingError(f"{name!r} cannot be a name. Use up to 64 letters, digits, dots and dashes, and no path.")
    if name.casefold() in map(str.casefold, systems()):
        raise SettingError(f"The name {name} is taken. Choose another with --name, or run `embinv remove {name}`.")
    if is_occupied(home() / name):
        raise SettingError(f"{home() / name} holds other files. Move them, or choose another name with --name.")
    check_writable(home())
    return home() / name


def remove(name: str) -> Path | None:
    """Delete what embinv wrote for an added system. If its folder holds other files too, they stay; it is returned."""
    added = _within(home())
    if name not in added:
        kind = "is bundled, and cannot be removed" if name in bundled_systems() else "is not an added system"
        raise ModelError(f"{name} {kind}. Added systems: {', '.join(added) or 'none'}.")
    folder = added[name]
    if folder.is_symlink():
        folder.unlink()
        return None
    results = list(folder.glob("protections/*/results.json"))
    for file in (*(folder / name for name in ("system.json", "results.json", *MODEL_FILES)), *results):
        file.unlink(missing_ok=True)
    for emptied in (*(file.parent for file in results), folder / "protections", folder):
        with suppress(OSError):
            emptied.rmdir()
    return folder if folder.exists() else None
