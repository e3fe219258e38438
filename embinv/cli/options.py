"""Options that several commands share."""

from collections.abc import Iterable
from pathlib import Path

from embinv.plugins import load_plugin
from embinv.protections import parse_protection
from embinv.protections.base import Protection


def chosen_protections(specs: Iterable[str], plugins: Iterable[Path]) -> list[Protection]:
    """Load the files of `--plugin`, and then read each `--protection`."""
    for plugin in plugins:
        load_plugin(plugin)
    return [parse_protection(spec) for spec in specs]
