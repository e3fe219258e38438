"""Calling code that may be a user's. Whatever it does wrong becomes an error that names it, and costs nothing else."""

import inspect
import os
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from embinv.engine import within
from embinv.errors import EmbinvError, ProtectionError

T = TypeVar("T")
_PATIENCE = 20.0  # seconds
_hung: dict[tuple[type, str, str], str] = {}


class Hung(ProtectionError):
    """A user's code did not return. Unlike an error that it raises, that never counts as a refusal."""


def is_foreign(member: object) -> bool:
    return not type(member).__module__.startswith("embinv.")


def place_of(member: object, method: str, error: BaseException | None = None) -> str:
    """The method, with the file and line of a user's code at which it raised the `error`, or else begins."""
    if not is_foreign(member):
        return method
    functions = [inspect.unwrap(one) for kind in type(member).__mro__ if callable(one := vars(kind).get(method))]
    ours = str(Path(__file__).parents[1])
    codes = [one.__code__ for one in functions if hasattr(one, "__code__")]
    places = [(code.co_filename, code.co_firstlineno) for code in codes if not code.co_filename.startswith(ours)][:1]
    files = {file for file, _ in places} | {getattr(inspect.getmodule(type(member)), "__file__", None)}
    frames = traceback.extract_tb(error.__traceback__) if error else []
    places += [(frame.filename, frame.lineno or 0) for frame in frames if frame.filename in files]
    return f"{method} ({Path(places[-1][0]).name}, line {places[-1][1]})" if places else method


def guarded(member: object, name: str, method: str, work: Callable[[], T], *, rows: int = 0) -> T:
    """Run a method of a protection or an attack. A user's gets a time limit, which doubles with 200 `rows`."""
    if fault := _hung.get((type(member), name, method)):
        raise Hung(fault)
    try:
        if not is_foreign(member):
            return work()
        seconds = float(os.environ.get("EMBINV_PLUGIN_SECONDS") or _PATIENCE) * (1 + rows / 200)
        if (outcome := within(seconds, work)).done():
            return outcome.result()
    except EmbinvError:
        raise
    except SystemExit as error:
        place = place_of(member, method, error)
        raise ProtectionError(f"{name} called sys.exit({error.code!r}) in {place}. Raise an error instead.") from error
    except Exception as error:
        place = place_of(member, method, error)
        raise ProtectionError(f"{name} raised {type(error).__name__} in {place}: {error}") from error
    _hung[type(member), name, method] = (
        f"{name} did not return from {place_of(member, method)} within {seconds:.0f} s. "
        "If it is only slow, raise EMBINV_PLUGIN_SECONDS."
    )
    raise Hung(_hung[type(member), name, method])
