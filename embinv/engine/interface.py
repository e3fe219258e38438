"""What both forms of the engine hand back."""

from typing import NamedTuple


class Port(NamedTuple):
    """An input of a network."""

    name: str
    type: str  # as onnxruntime writes it, such as tensor(float)
    shape: list[int | str | None]  # A side that is no number is free.
