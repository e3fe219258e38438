"""Who is who in a measurement: the people who are compared, those who are attacked, and those whom the attacker has."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from embinv._util.cache import checksum, code_checksum, remember, remember_bytes, remember_rows
from embinv._util.foreign import is_foreign
from embinv.errors import SettingError
from embinv.gaussian import Gaussian
from embinv.measures import errors
from embinv.protections.base import Protection
from embinv.system import System
from embinv.vectors import Metric, accepted, closeness, score, unit

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)
MOST_VICTIMS = 200


@dataclass(frozen=True, eq=False)
class Victims:
    embeddings: np.ndarray
    people: np.ndarray  # by name where the gender probe may have been fitted on them, and otherwise by number
    others: np.ndarray  # (n, photos, length): more photos of each, with zeros where there are none
    female: np.ndarray | None = None

    @classmethod
    def with_one_photo(cls, embeddings: np.ndarray, people: np.ndarray, female: np.ndarray | None) -> "Victims":
        return cls(embeddings, people, np.zeros_like(embeddings)[:, None], female)

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: Any) -> "Victims":
        return Victims(**{name: values[rows] for name, values in vars(self).items() if values is not None})


@dataclass(frozen=True)
class Protocol:
    """How the unprotected system decides.

    Args:
        fmr: The false match rate that sets the threshold, as a fraction. By default 0.001, or the lowest that shows.
        threshold: The system's own threshold instead: a cosine, or with --metric euclidean a distance.
        metric: How two unprotected embeddings are compared. By default as the system does, or by the cosine.
    """

    fmr: float | None = None
    threshold: float | None = None
    metric: Metric | None = None

    def __post_init__(self) -> None:
        if self.metric not in (None, "cosine", "euclidean"):
            raise SettingError(f"The metric is cosine or euclidean, not {self.metric!r}.")
        if self.fmr is not None and (self.threshold is not None or not 0 < self.fmr < 1):
            raise SettingError("Give either an FMR, as a fraction such as 0.001, or a threshold.")

    def metric_with(self, system: System | None) -> Metric:
        metric = self.metric or (system.metric if system else "cosine")
        low, high = (-1, 1) if metric == "cosine" else (0, np.inf)
        if self.threshold is not None and not low < self.threshold < high:
            raise SettingError(f"A {metric} threshold lies between {low} and {high}. Check --metric.")
        return metric


@dataclass(frozen=True, eq=False)
class Cohort:
    embeddings: np.ndarray  # of the tested people. Their lengths count only for the Euclidean metric.
    people: np.ndarray  # each row's person as a number
    comparisons: np.ndarray  # (n, 2) rows, in a random order. With no labels there are none.
    victims: Victims
    known: np.ndarray  # the attacker's embeddings, in the order in which they leak
    prior: Gaussian
    fit: Callable[[Protection], Protection]
    seed: int
    about: dict[str, Any]
    system: System | None = None
    database: np.ndarray | None = None  # everybody whose template is stolen with the victims'
    protocol: Protocol = Protocol()
    attributes: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # of `known` and of the victims
    for_the_page: bool = False  # Its figures will stand beside the page's faces.

    @property
    def length(self) -> int:
        return self.embeddings.shape[1]

    @cached_property
    def metric(self) -> Metric:
        return self.protocol.metric_with(self.system)

    def compare(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """As the unprotected system does."""
        return score(first, second, self.metric)

    def closeness(self, guesses: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        return closeness(guesses, embeddings, self.metric, self.prior.mean)

    def closeness_of_all(self, guesses: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """Each guess to each embedding."""
        centre = 0 if self.metric == "cosine" else self.prior.mean
        return unit(unit(guesses) - centre) @ unit(unit(embeddings) - centre).T

    def opens(self, guesses: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
        """Whether each guess opens each embedding's account, which is what verdicts rest on.

        By distance the average face is near everybody, and often passes. So there a guess must also point more towards
        that person than strangers do.
        """
        closeness = self.closeness_of_all(guesses, embeddings)
        if self.metric == "cosine":
            return accepted(closeness, self.threshold)
        from scipy.spatial.distance import cdist

        near = accepted(-cdist(self.presented(guesses), embeddings), self.threshold)
        return near & accepted(closeness, self._closest_stranger)

    @cached_property
    def _closest_stranger(self) -> float:
        """The closeness that strangers exceed as often as they pass the threshold."""
        closeness = self.closeness_of_all(self.known[:300], self.victims.embeddings)
        return errors.threshold_at(closeness.ravel(), float(np.clip(float(self.fmr or 0), 0.001, 0.5)))

    def presented(self, guesses: np.ndarray) -> np.ndarray:
        """Guesses at the usual length of an embedding."""
        return unit(guesses) * np.median(np.linalg.norm(self.embeddings[:500], axis=1))

    @cached_property
    def scores(self) -> np.ndarray:
        return self.compare(*self.embeddings[self.comparisons.T])

    @cached_property
    def strangers(self) -> np.ndarray:
        """Non-mated scores. With no labels, those of random rows, of which a few may be one person's."""
        if (mated := errors.is_mated(self.people[self.comparisons])).size > mated.sum():
            return self.scores[~mated]
        first, second = np.random.RandomState(0).randint(len(self.embeddings), size=(2, 10_000))
        return self.compare(self.embeddings[first], self.embeddings[second])[first != second]

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """The unprotected ones that judge every guess: the one given, these comparisons' own, or the system's."""
        fmr, given, cosines = self.protocol.fmr, self.protocol.threshold, self.metric == "cosine"
        if given is not None:
            level = given if cosines else -given
            return {f"{accepted(self.strangers, level).mean():.2g}": level}
        wanted = fmr and f"{fmr:g}"
        found = errors.thresholds(self.scores, self.people[self.comparisons], wanted or None)
        found = found or (self.system.thresholds() if self.system and self._judges_as_its_system else {})
        if wanted and wanted not in found:
            raise SettingError(
                f"An FMR of {wanted} takes {1 / float(wanted):,.0f} different pairs of labelled people, and this data "
                "has fewer. Give a higher --fmr, or your system's --threshold."
            )
        return {wanted: found[wanted]} if wanted else {fmr: found[fmr] for fmr in errors.shown(list(found))}

    @property
    def _judges_as_its_system(self) -> bool:
        """Thresholds from made-up faces lie too high, and would turn good guesses away."""
        return bool(self.system and self.system.metric == self.metric and not self.system.manifest.made_up)

    @property
    def fmr(self) -> str | None:
        return next(iter(self.thresholds), None)

    @cached_property
    def threshold(self) -> float:
        """What verdicts rest on. With none, it is estimated for an FMR of 0.1% from the middle of the random scores."""
        low, middle, high = np.percentile(self.strangers, [16, 50, 84])
        return next(iter(self.thresholds.values()), float(middle + 3.1 * (high - low) / 2))

    @cached_property
    def stamp(self) -> tuple[object, ...]:
        """All that a figure depends on, besides the protection and the attack."""
        arrays = (self.embeddings, self.comparisons, self.known, self.prior.covariance, *vars(self.victims).values())
        arrays += (self.database, *(labels for both in self.attributes.values() for labels in both))
        models = self.system and (
            self.system.manifest.embedder_stamp,
            self.system.manifest.checksums,
            self.system.inverter_stamp,
        )
        code = code_checksum("protections", "attacks", "measures", "pipeline", "auditing", "paper")
        return [checksum(one) for one in arrays if one is not None], self.about, self.seed, self.protocol, models, code

    def remember(self, members: tuple[object, ...], what: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """What a user's code had a part in is never kept: it may change, or read anything, between two runs."""
        return compute() if any(map(is_foreign, members)) else remember((self.stamp, what), compute)

    def remember_record(self, members: tuple[object, ...], what: object, kind: type[R], compute: Callable[[], R]) -> R:
        if any(map(is_foreign, members)):
            return compute()
        return kind.model_validate_json(
            remember_bytes((self.stamp, what), lambda: compute().model_dump_json().encode())
        )


def rebuilt(system: System, guesses: np.ndarray) -> np.ndarray:
    """The embeddings of the reconstructions, which are quantised to uint8 and not detected again."""
    stamp = (system.manifest.embedder_stamp, system.inverter_stamp)
    if len(guesses) > 1 and not np.ptp(guesses, axis=0).any():  # An attacker who gives up draws one face.
        return np.repeat(rebuilt(system, guesses[:1]), len(guesses), 0)
    return remember_rows("Rebuilding faces", stamp, lambda part: system.embed(system.invert(part)), guesses)


def in_turns(groups: list[list[T]]) -> list[T]:
    """Everybody's first item, then everybody's second, and so on."""
    places = sorted((turn, group) for group, own in enumerate(groups) for turn in range(len(own)))
    return [groups[group][turn] for turn, group in places]
