"""See what a face template gives away."""

import importlib
from typing import TYPE_CHECKING, Any

from embinv.attacks import ATTACKS, attack
from embinv.attacks.base import Attack, Knowledge
from embinv.attacks.guess import Guess
from embinv.attacks.prior import Prior
from embinv.embedders.base import Embedder
from embinv.errors import DataError, EmbinvError, ModelError, NoFaceError, PhotoError, ProtectionError, SettingError
from embinv.plugins import load_plugin
from embinv.protections import protection
from embinv.protections.base import Protection
from embinv.protections.checks import check_protection
from embinv.protections.pemiu import PEMIU

if TYPE_CHECKING:
    from embinv.auditing import audit
    from embinv.photo.align import align
    from embinv.photo.read import read_photo
    from embinv.system import System
    from embinv.system.origin import system_of
    from embinv.system.registry import load, systems

    ATTACKERS: dict[str, type[Attack]]
    PROTECTIONS: dict[str, type[Protection]]

__version__ = "0.4.0"
__all__ = [
    "ATTACKERS",
    "ATTACKS",
    "PEMIU",
    "PROTECTIONS",
    "Attack",
    "DataError",
    "Embedder",
    "EmbinvError",
    "Guess",
    "Knowledge",
    "ModelError",
    "NoFaceError",
    "PhotoError",
    "Prior",
    "Protection",
    "ProtectionError",
    "SettingError",
    "System",
    "align",
    "attack",
    "audit",
    "check_protection",
    "load",
    "load_plugin",
    "protection",
    "read_photo",
    "system_of",
    "systems",
]

# These need Pillow, onnxruntime or pydantic, so they are imported on first use.
_HEAVY = {
    "System": "system",
    "align": "photo.align",
    "audit": "auditing",
    "load": "system.registry",
    "read_photo": "photo.read",
    "system_of": "system.origin",
    "systems": "system.registry",
}


def __getattr__(name: str) -> Any:
    if name in ("ATTACKERS", "PROTECTIONS"):
        return (Attack if name == "ATTACKERS" else Protection).known()
    if name in _HEAVY:
        return getattr(importlib.import_module(f"embinv.{_HEAVY[name]}"), name)
    raise AttributeError(f"module 'embinv' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
