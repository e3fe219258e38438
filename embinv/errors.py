"""Errors that a user can cause. Each message names the cause and the remedy."""


class EmbinvError(Exception):
    """Base of every error that is the input's fault and not the program's."""


class PhotoError(EmbinvError):
    """A file is no readable photo, or is past a limit."""


class NoFaceError(PhotoError):
    """A photo shows no face that the detector can find."""


class SettingError(EmbinvError, ValueError):
    """A block size, seed, array shape or other argument is out of range."""


class ModelError(EmbinvError):
    """A system or a model file is missing, changed or unusable."""


class DataError(EmbinvError):
    """A set of faces, a pair list or a label file is unusable."""


class ProtectionError(EmbinvError):
    """A protection or a plugin raised an error, or returned something that is no template or score."""
