"""What the page offers: systems by name, their thresholds and results, and the protections' variants."""

from functools import lru_cache

from embinv._util.progress import note
from embinv.errors import EmbinvError, SettingError
from embinv.measures.errors import USUAL_FMRS
from embinv.measures.results import Evaluation
from embinv.measures.stored import evaluation_of
from embinv.protections import default_protections
from embinv.protections.base import Protection
from embinv.protections.checks import call
from embinv.system import System, registry


def open_system(name: str) -> System:
    """By name only, since a visitor must not name a folder. The page needs a system's model."""
    folder = registry.systems().get(name)
    if folder is None:
        raise SettingError(f"There is no such system. Choose from {', '.join(registry.systems())}.")
    if reason := (system := registry.opened(folder)).cannot_embed:
        raise SettingError(reason)
    if not system.block_sizes:
        raise SettingError(f"No block size divides the length {system.length}.")
    return system


def thresholds(system: System, block_size: int | None = None) -> dict[str, float]:
    """Those of the page's FMRs that the system has a threshold for."""
    return {fmr: value for fmr, value in system.thresholds(block_size).items() if fmr in USUAL_FMRS}


@lru_cache(maxsize=8)
def readable_results(system: System) -> Evaluation | None:
    try:
        return evaluation_of(system)
    except EmbinvError as error:
        note(str(error))
        return None


@lru_cache(maxsize=8)
def offered(system: System) -> list[list[Protection]]:
    """Each protection's variants, its default first. The page asks for no others, which bounds the work."""
    return [
        variants
        for default in default_protections(system.length)
        if (variants := call(default, "variants", system.length))
    ]
