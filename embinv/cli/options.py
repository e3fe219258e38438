"""Options that several commands share."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, TextIO

from cyclopts import Parameter

from embinv._util.progress import note
from embinv.datasets.embeddings import EmbeddingSet
from embinv.errors import ProtectionError
from embinv.plugins import load_plugin
from embinv.protections import parse_protection
from embinv.protections.base import Protection
from embinv.system import System, registry
from embinv.system.origin import check_origin, system_of

# Each takes one value and may be repeated, so that neither swallows a file name that follows it.
Plugins = Annotated[tuple[Path, ...], Parameter(consume_multiple=False)]
Specs = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]
PairList = Annotated[Path | None, Parameter(name="--pairs")]


@contextmanager
def stdout_spared() -> Iterator[TextIO]:
    """Send all that a plugin prints, or a program that it runs, to stderr. It yields the real stdout, for results."""
    results = sys.stdout
    results.flush()
    with os.fdopen(os.dup(1), "w", encoding=results.encoding, errors=results.errors) as saved:
        os.dup2(2, 1)
        try:
            with redirect_stdout(sys.stderr):
                yield saved if results is sys.__stdout__ else results
        finally:
            os.dup2(saved.fileno(), 1)


def check_no_faults(audit_skips: Iterable[dict[str, Any]]) -> None:
    """End with a status that a script can see, once all else is printed and written."""
    if faults := [one["reason"] for one in audit_skips if one.get("fault")]:
        raise ProtectionError(f"The audit is not complete. {faults[0]}")


@stdout_spared()
def load_plugins(plugins: Iterable[Path]) -> None:
    for plugin in plugins:
        load_plugin(plugin)


@stdout_spared()
def chosen_protections(specs: Iterable[str], plugins: Iterable[Path]) -> list[Protection]:
    """Load the files of `--plugin`, and then read each `--protection`."""
    load_plugins(plugins)
    return [parse_protection(spec) for spec in specs]


def system_for(data: EmbeddingSet, named: System | None) -> System | None:
    """The system that the user or else the file names, which must fit. With no name, the one that fits, if any."""
    if named is None and data.system in registry.systems():
        named = registry.load(data.system or "")
        note(f"Using {named.name}, which the file names. {named.manifest.description}")
    if named:
        check_origin(named, data.matrix)
        return named
    if data.system:
        note(
            f"The file names the system {data.system!r}, which is not on this machine. Its folder would do as --system."
        )
    if found := system_of(data.matrix):
        note(f"Using {found.name}, since the embeddings look like that system's. {found.manifest.description}")
    return found
