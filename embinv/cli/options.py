"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from embinv.plugins import load_plugin
from embinv.protections import parse_protection
from embinv.protections.base import Protection

# Each takes one value and may be repeated, so that neither swallows a file name that follows it.
Plugins = Annotated[tuple[Path, ...], Parameter(consume_multiple=False)]
Specs = Annotated[tuple[str, ...], Parameter(consume_multiple=False)]


def chosen_protections(specs: Iterable[str], plugins: Iterable[Path]) -> list[Protection]:
    """Load the files of `--plugin`, and then read each `--protection`."""
    for plugin in plugins:
        load_plugin(plugin)
    return [parse_protection(spec) for spec in specs]
