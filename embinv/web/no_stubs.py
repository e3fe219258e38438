"""Import Gradio without letting it rewrite its own type stubs, which takes a third of its start."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_WRITER = "gradio.component_meta"  # Gradio has no setting for this, and calls it before its import returns.


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_: None


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _WRITER else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


def import_gradio() -> None:
    sys.meta_path.insert(0, finder := _Finder())
    try:
        importlib.import_module("gradio")
    finally:
        sys.meta_path.remove(finder)
