"""Where the names of the first release live now. Programs that import them by their old paths keep working."""

import importlib
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# An old module, and the modules that hold its names now.
MOVED = {
    "adapter": "system.adapter",
    "align": "photo.align photo.find photo.geometry",
    "archive": "datasets.archive",
    "arrays": "_util.arrays",
    "attacks.kernels": "attacks._kernels",
    "attacks.puzzle": "attacks._puzzle attacks.blocks",
    "detect": "photo.detect",
    "evaluation.lfw": "datasets.lfw",
    "examples": "datasets.examples",
    "faces": "datasets.faces",
    "files": "_util.files",
    "fitting.probe": "fitting.gender_probe",
    "hub": "_util.hub",
    "labels": "datasets.labels",
    "manifest": "system.manifest",
    "memo": "_util.disk_cache",
    "metrics": "evaluation.metrics",
    "parallel": "_util.threads",
    "pemiu": "protections.pemiu protections.seeds vectors",
    "photo": "photo.read",
    "prior": "attacks.prior",
    "probe": "system.gender_probe",
    "progress": "_util.progress",
    "registry": "system.registry",
    "runtime": "system.runtime",
    "textfile": "_util.textfile",
    "training.lessons": "training.distillation",
    "web.exhibit": "web.config",
    "web.lanes": "web.uploads",
    "web.work": "web.questions",
}
RENAMED = {
    "Exhibit": "PageConfig",
    "Lesson": "Batch",
    "Lessons": "LabelledViews",
    "Outside": "EmbedderFile",
    "Probe": "GenderProbe",
    "lottery": "hash_order",
}


def forward(module: str) -> Callable[[str], Any]:
    """The `__getattr__` of an old module. It imports nothing until a name is asked for."""

    def find(name: str) -> Any:
        for new in [] if name.startswith("__") else MOVED[module.removeprefix("embinv.")].split():
            holder = importlib.import_module(f"embinv.{new}")
            if hasattr(holder, RENAMED.get(name, name)):
                return getattr(holder, RENAMED.get(name, name))
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "embinv" and rest in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = forward(module.__name__)


def install() -> None:
    sys.meta_path.append(_OldPaths())
    # `embinv.align` is a function. Importing the old module of that name later would put the module in its place.
    importlib.import_module("embinv.align")
    delattr(sys.modules["embinv"], "align")
