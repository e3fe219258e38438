"""See what a face template gives away."""

from embinv.align import align, find_faces
from embinv.attacks import ATTACKS, attack
from embinv.attacks.guess import Guess
from embinv.errors import DataError, EmbinvError, ModelError, NoFaceError, PhotoError, SettingError
from embinv.pemiu import PEMIU
from embinv.photo import read_photo
from embinv.prior import Prior
from embinv.registry import load, systems
from embinv.system import System

__version__ = "0.1.0"
__all__ = [
    "ATTACKS",
    "PEMIU",
    "DataError",
    "EmbinvError",
    "Guess",
    "ModelError",
    "NoFaceError",
    "PhotoError",
    "Prior",
    "SettingError",
    "System",
    "align",
    "attack",
    "find_faces",
    "load",
    "read_photo",
    "systems",
]
