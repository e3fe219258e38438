"""Which system made these embeddings. Another system's inverter would draw strangers, who look like safety.

Each model fills some directions and leaves others nearly empty, and its prior records which.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from embinv.errors import DataError, ModelError
from embinv.system import System, registry
from embinv.system.presets import PRESETS
from embinv.vectors import as_rows, unit

_SAMPLE = 200
_FLOOR, _MOST_ROUNDING = 1e-3, 0.03  # variances, as shares of an average direction's
_FINE_FLOOR = 1e-5  # for the likelihood. Near relatives differ most in the directions that they hardly use.
_LOOSEST, _TIGHTEST = 4.0, 1.2  # limits on how unusual a row may be, where 1 is usual
_DECISIVE, _PLAIN = 20.0, 200.0  # differences of log likelihoods: in all, and for each row where priors are unequal


def _fit(system: System, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """How unusual each row is, as a share of the limit, and the rows' log likelihood."""
    variances, directions = system.prior.spectrum
    step = np.diff(np.unique(rows[0])).min(initial=np.inf) / np.linalg.norm(rows[0])  # Files hold rounded numbers.
    rounding = min(system.length * step**2 / 6, _MOST_ROUNDING)
    widths, fine = (variances + (floor + rounding) / system.length for floor in (_FLOOR, _FINE_FLOOR))
    usual, mean = (variances / widths).sum(), system.prior.mean @ directions
    squares = (unit(rows) @ directions - mean) ** 2
    # The limit lies halfway to a random direction. Real faces stray further from a prior of made-up ones.
    halfway = (((1 / system.length + mean**2) / widths).sum() / usual) ** 0.5
    limit = np.clip(halfway, _TIGHTEST, _LOOSEST * (3 if system.manifest.made_up else 1))
    likelihood = -(np.median((squares / fine).sum(1)) + np.log(fine).sum()) * len(rows) / 2
    return (squares / widths).sum(1) / usual / limit, float(likelihood)


def _sample(embeddings: ArrayLike) -> np.ndarray:
    rows = np.asanyarray(embeddings)
    rows = np.asarray(rows[:: max(1, len(rows) // _SAMPLE)], float)
    return as_rows(rows[np.isfinite(rows).all(-1) & rows.any(-1)] if rows.ndim == 2 else rows)


def is_stranger(system: System, embedding: np.ndarray) -> bool:
    """Of one row in a file that fits as a whole."""
    return bool(_fit(system, embedding[None])[0][0] > 1.5)


def _fitting(rows: np.ndarray, systems: list[System]) -> dict[System, float]:
    found = {}
    for system in systems:
        with suppress(ModelError):
            if system.length == rows.shape[1] and len(rows) and np.median((fit := _fit(system, rows))[0]) <= 1:
                found[system] = fit[1]
    return found


def _known() -> list[System]:
    found = []
    for folder in registry.systems().values():
        with suppress(ModelError):
            found.append(registry.opened(folder))
    return found


def known_lengths() -> set[int]:
    return {system.length for system in _known()}


def system_of(embeddings: ArrayLike) -> System | None:
    """The bundled or added system that most likely made these embeddings, (n, length), if any fits."""
    found = _fitting(_sample(embeddings), _known())
    return max(found, key=found.__getitem__, default=None)


def how_to_add(length: int) -> str:
    presets = ", ".join(name for name, preset in PRESETS.items() if preset.length == length)
    known = f" If it is one of the presets of that length, {presets}, `embinv add PRESET` is enough." * bool(presets)
    return (
        f"Teach embinv your model of length {length}: run `embinv samples DIR`, embed those portraits with it, and run "
        f"`embinv add --embeddings FILE --faces DIR --name NAME`.{known}"
    )


def check_origin(system: System, embeddings: ArrayLike) -> None:
    """Raise a DataError unless this system can have made the embeddings."""
    if not len(rows := _sample(embeddings)):
        return
    ours = [*map(registry.opened, registry.bundled_systems().values())]
    # Near relatives fit each other's priors, but less well.
    rivals = [one for one in ours if one.manifest.embedder_checksum != system.manifest.embedder_checksum]
    is_ours = system.manifest.checksums.get("prior.npz") in {one.manifest.checksums["prior.npz"] for one in ours}
    found = _fitting(rows, [system, *rivals])
    if system in found and found[system] > max(found.values()) - (_DECISIVE if is_ours else _PLAIN * len(rows)):
        return
    cause = (
        f"These embeddings do not look like those of {system.name}"
        if rows.shape[1] == system.length
        else f"These embeddings have length {rows.shape[1]}, and {system.name} makes {system.length}"
    )
    other = system_of(rows)
    remedy = f"They fit {other.name}: give --system {other.name}." if other else how_to_add(rows.shape[1])
    raise DataError(f"{cause}, so its faces would be strangers'. {remedy}")
