"""Calling a protection that may be a user's: what it raises or wrongly returns is named with its cause."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from embinv._util.foreign import Hung, guarded, is_foreign, place_of
from embinv.errors import ProtectionError
from embinv.protections import packing
from embinv.protections.base import Protection
from embinv.vectors import unit

_NUMBERS_AT_ONCE = 4_000_000
_LAYOUT_ROWS = 32  # made-up templates that show how a scheme's parts are laid out
_layouts: dict[tuple[type, str, str, int], packing.Layout] = {}  # by scheme, method and the embeddings' length
T = TypeVar("T")


def call(protection: Protection, method: str, *arguments: Any, **options: Any) -> Any:
    """A user's gets copies, since a method that works in place would spoil the data for the next protection."""
    copies = [one.copy() if isinstance(one, np.ndarray) and is_foreign(protection) else one for one in arguments]
    first = arguments[0] if arguments else ()
    first = first[0] if isinstance(first, tuple) and first else first  # Templates may come as a tuple of parts.
    rows = len(first) if isinstance(first, np.ndarray | list) else 0
    name = protection.name or protection.title
    return guarded(protection, name, method, lambda: getattr(protection, method)(*copies, **options), rows=rows)


def _numbers(protection: Protection, method: str, returned: Any, dimensions: int, count: int) -> np.ndarray:
    def fault(what: str, remedy: str) -> ProtectionError:
        name = protection.name or protection.title
        return ProtectionError(f"{name} returned {what} from {place_of(protection, method)}. {remedy}")

    try:
        result = np.asarray(returned)
    except ValueError as error:
        raise fault("rows of unlike lengths", "Give them one length.") from error
    if result.ndim != dimensions or len(result) != count or 0 in result.shape[1:] or result.dtype.kind not in "fiub":
        wanted = f"({count}, length)" if dimensions == 2 else f"({count},)"
        raise fault(f"{result.dtype} of shape {result.shape}", f"Return numbers of shape {wanted}.")
    if result.dtype.kind == "f" and not np.isfinite(result).all():
        raise fault("NaN or infinity", "Return finite numbers.")
    return result


def as_numbers(protection: Protection, method: str, returned: Any, length: int) -> Any:
    """What `protect` or `probe` returned for embeddings of this length, with any bytes and parts packed into rows."""
    if not packing.has_parts(returned):
        return returned
    key = (type(protection), protection.spec, method, length)
    try:
        if key not in _layouts:
            _layouts[key] = packing.Layout.of(call(protection, method, made_up(_LAYOUT_ROWS, length), seed=0))
        return _layouts[key].pack(returned)
    except (ValueError, TypeError) as error:
        name, place = protection.name or protection.title, place_of(protection, method)
        raise ProtectionError(f"{name} returned templates from {place} that embinv cannot read: {error}") from error


def _layout_of(protection: Protection, rows: np.ndarray, method: str) -> packing.Layout | None:
    """That of the `method`, or else of the other one, since attackers present templates as probes."""
    if not is_foreign(protection):
        return None
    scheme = (type(protection), protection.spec)
    found = {key[2]: one for key, one in list(_layouts.items()) if key[:2] == scheme and one.width == rows.shape[1]}
    return found.get(method) or next(iter(found.values()), None)


def _made_by(protection: Protection, method: str, embeddings: np.ndarray, seed: int) -> np.ndarray:
    rows = as_numbers(protection, method, call(protection, method, embeddings, seed=seed), embeddings.shape[1])
    return _numbers(protection, method, rows, 2, len(embeddings))


def templates_of(protection: Protection, embeddings: np.ndarray, seed: int) -> np.ndarray:
    return _made_by(protection, "protect", embeddings, seed)


def probes_of(protection: Protection, embeddings: np.ndarray, seed: int) -> np.ndarray:
    return _made_by(protection, "probe", embeddings, seed)


def stored_size(protection: Protection, templates: np.ndarray) -> int:
    """The bytes that one of these templates takes as the scheme itself returns it."""
    layout = _layout_of(protection, templates, "protect")
    return layout.size if layout else templates[0].nbytes


def holds_key(protection: Protection) -> bool:
    """Whether its matcher needs the key."""
    return "seed" in inspect.signature(protection.compare).parameters


def scores_of(protection: Protection, references: np.ndarray, probes: np.ndarray, seed: int) -> np.ndarray:
    """The seed reaches only a matcher that holds the key."""
    key = {"seed": seed} if holds_key(protection) else {}
    sides = []
    for rows, method in ((references, "protect"), (probes, "probe")):
        layout = _layout_of(protection, rows, method)
        sides.append(layout.unpack(rows) if layout else rows)
    scores = call(protection, "compare", *sides, **key)
    return _numbers(protection, "compare", scores, 1, len(references)).astype(np.float64)


def unless_refused(protection: Protection, compare: Callable[[], T]) -> T | None:
    """A comparison under the wrong key, or None if the matcher refuses that with an error."""
    try:
        return compare()
    except ProtectionError as error:
        if isinstance(error, Hung) or not (protection.keyed or holds_key(protection)):
            raise
        return None


def scores_against(protection: Protection, templates: np.ndarray, probes: np.ndarray, seed: int) -> np.ndarray:
    """Each template against each probe, or against its own set of them, (templates, probes)."""
    sets = np.broadcast_to(probes, (len(templates), *probes.shape[-2:]))
    count, width = sets.shape[1], templates.shape[1]
    if count * width < _NUMBERS_AT_ONCE // 8:  # Many templates go into one call.
        step = _NUMBERS_AT_ONCE // 4 // (count * width)
        parts = [slice(first, first + step) for first in range(0, len(templates), step)]
        calls = ((templates[part].repeat(count, 0), np.concatenate(sets[part])) for part in parts)
    else:  # A built-in protection is handed one template many times over, without its being copied.
        step = max(1, _NUMBERS_AT_ONCE // (width if is_foreign(protection) else sets.shape[2]))
        pieces = (
            (one, own[at : at + step]) for one, own in zip(templates, sets, strict=True) for at in range(0, count, step)
        )
        calls = ((np.broadcast_to(one, (len(piece), width)), piece) for one, piece in pieces)
    return np.concatenate([scores_of(protection, *sides, seed) for sides in calls]).reshape(len(templates), count)


def fitted(protection: Protection, embeddings: np.ndarray, labels: np.ndarray | None) -> Protection:
    name = protection.name or protection.title
    if reason := call(protection, "missing"):
        raise ProtectionError(f"{name} cannot run. {reason}")
    call(protection, "check_length", embeddings.shape[1])
    result = call(protection, "fit", embeddings, labels)
    if not isinstance(result, Protection):
        raise ProtectionError(f"{name} returned {type(result).__name__} from fit. Return the fitted protection.")
    return result


def made_up(count: int, length: int) -> np.ndarray:
    return unit(np.random.RandomState(0).standard_normal((count, length)).astype(np.float32))


def sample_template(protection: Protection, length: int) -> np.ndarray:
    """One template of nobody, which shows its size and type."""
    return templates_of(protection, made_up(1, length), 0)[0]


def check_matching(scheme: Protection, people: np.ndarray) -> None:
    """A scheme would seem to hide everything if it scored upside down, or matched only at one row or under one seed."""
    templates, name = templates_of(scheme, people, 1), scheme.name or scheme.title

    def scores(seed: int, turn: int) -> list[np.ndarray]:
        """Mated and non-mated, with the probes made `turn` positions further on."""
        probes = np.roll(probes_of(scheme, np.roll(people, turn, 0), seed), -turn, 0)
        return [scores_of(scheme, templates, np.roll(probes, by, 0), 1) for by in (0, 1)]

    def recognises(seed: int, turn: int) -> bool:
        try:
            mated, non_mated = scores(seed, turn)
        except ProtectionError:
            return False
        return bool(np.mean(mated[:, None] > non_mated) > 0.9)

    mated, non_mated = scores(1, 0)
    if np.mean(mated[:, None] < non_mated) > 0.9:
        raise upside_down(scheme)
    if scheme.keyed and recognises(1, 0) and not recognises(1, 1):
        raise ProtectionError(f"{name} is keyed, and its transform depends on a row's position. Use one for all rows.")
    if not scheme.keyed and not holds_key(scheme) and recognises(1, 0) and recognises(1, 1) and not recognises(2, 0):
        raise ProtectionError(f"{name} matches only under one seed. If that is its key, declare keyed = True.")
    if scheme.key_per_person and not scheme.keyed:
        raise ProtectionError(f"{name} declares key_per_person, and no key. Declare keyed = True too.")


def upside_down(scheme: Protection) -> ProtectionError:
    return ProtectionError(
        f"{scheme.name or scheme.title} scores strangers higher than a person's own photos. If its "
        f"{place_of(scheme, 'compare')} returns a distance, negate that: higher must mean more alike."
    )


def check_protection(protection: Protection, length: int = 512) -> None:
    """Raise a ProtectionError unless the protection keeps to the interface. The built-in ones pass the same checks."""
    people = made_up(4 * length, length)
    scheme, some = fitted(protection, people, people[:, 0] > 0), people[:16]
    templates = templates_of(scheme, some, 1)
    if templates_of(scheme, some[:2], 1).shape[1] != templates.shape[1]:
        raise ProtectionError(
            f"{scheme.name or scheme.title} gives templates whose length depends on the number of rows."
        )
    check_matching(scheme, some)
    probes = (probes_of(scheme, rows, 1 if scheme.keyed else 2) for rows in (some, people[16:32]))
    mated, non_mated = (scores_of(scheme, templates, one, 1) for one in probes)
    for holds, fault in (
        (
            not scheme.keyed or not np.array_equal(templates, templates_of(scheme, some, 2)),
            "is keyed and ignores its key",
        ),
        (mated.mean() > non_mated.mean(), "scores strangers as high as a person's own embedding"),
    ):
        if not holds:
            raise ProtectionError(f"{scheme.name or scheme.title} {fault}.")
