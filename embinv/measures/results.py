"""The records that the measures fill, the files store, and the reports and the page show."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from embinv.attacks.base import Level
from embinv.errors import EmbinvError, ProtectionError
from embinv.measures.rates import Rate
from embinv.protections.base import Protection, Setting
from embinv.protections.unprotected import UNPROTECTED, Unprotected
from embinv.system.manifest import Firm
from embinv.vectors import Metric

FORMAT = 3
UNPROTECTED_COLOUR = "#808a99"
ByFmr = dict[str, Rate]  # An FMR is written as "0.001".
Verdict = Literal["held", "untested", "unproven", "leaks", "broken"]  # from the best to the worst


class Det(BaseModel):
    fmr: list[float]
    fnmr: list[float]


class Errors(BaseModel):
    """How well a scheme recognises people. What the comparisons are too few for is missing."""

    mated: int = 0
    non_mated: int = 0
    fmr: str | None = None  # the lowest that they can show
    eer: Rate | None = None
    fnmr: ByFmr = {}
    thresholds: dict[str, float] = {}
    det: Det | None = None
    yes_or_no: bool = False
    false_matches: Rate | None = None  # of a scheme that answers only yes or no, and so has one operating point

    @property
    def lowest_fnmr(self) -> Rate | None:
        return self.fnmr.get(self.fmr or "")


class Recovery(BaseModel):
    """What one attacker got back: its guesses, and with a system the faces that were rebuilt from them."""

    name: str = "direct"
    knows: Level = "template"
    victims: int = 0
    cosine: Rate | None = None
    accepted: ByFmr = {}
    accepted_other: ByFmr = {}  # against another photo of the person
    success: Rate | None = None  # the share that `Cohort.opens`, which verdicts rest on
    chance: float | None = None  # the same for each guess against the other victims
    verdict: Verdict | None = None  # from this attacker alone, so "held" says only that it failed
    by_key: list[Verdict] = []  # that under each key, if several were tried. The figures are from the worst.
    both_signs: bool = False  # It presented each guess and its opposite.
    gave_up: bool = False  # It guessed the average face for everybody.
    renewed: Rate | None = None  # the share that pass against a new template under a new key
    rehearsal: float | None = None  # its cosine on made-up people, by which attackers are ranked
    restored: Rate | None = None
    similarity: Rate | None = None
    rsr: ByFmr = {}
    rsr_other: ByFmr = {}
    gender: Rate | None = None
    verdict_right: Rate | None = None
    seconds: float | None = None
    seeds_a_second: float | None = None
    pairs: int | None = None
    by_pairs: list["Recovery"] = []
    by_made_up_pairs: list["Recovery"] = []  # as on the page, which has no real people to leak
    tries: int | None = None
    by_tries: list["Recovery"] = []

    def with_pairs(self, count: int) -> "Recovery":
        """Its figures with the number of leaked pairs that is nearest to this."""
        return min(self.by_pairs, key=lambda one: abs((one.pairs or 0) - count), default=self)

    @property
    def mean_cosine(self) -> float:
        return self.cosine.value if self.cosine else 0


class Game(BaseModel):
    """Whether people could be told apart by what the attacker holds, and by which reading of it."""

    won: bool
    by: str | None = None


class Step(BaseModel):
    """The verdict at one step of knowledge, what it rests on, and what limits it."""

    verdict: Verdict
    attack: str | None = None
    limit: str | None = None
    game: Game | None = None
    inherited: Level | None = None  # the step with less knowledge that it comes from
    keys: int = 0  # under how many of those tried it came about
    keys_tried: int = 0
    breaks_at: int | None = None  # the fewest pairs or tries with which this step's own attackers break it


class Linking(BaseModel):
    """The best linker's D_sys over several pairs of keys."""

    linkability: Rate
    shuffled: float | None = None  # what chance gives
    luck: float | None = None  # the most that it may give
    by: str | None = None
    verdict: Verdict | None = None
    each: list[float] = []  # for each pair of keys
    curve: dict[str, list[float]] = {}  # the scores' two distributions, and D(s)


class Attribute(BaseModel):
    """How often an attribute is read rightly from a template."""

    majority: float
    unprotected: Rate
    accuracy: Rate
    verdict: Verdict
    accuracy_with_key: Rate
    verdict_with_key: Verdict


class Row(BaseModel):
    """One protection at one setting, or the embedding with none."""

    name: str = UNPROTECTED
    spec: str = UNPROTECTED
    settings: dict[str, Setting] = {}
    title: str = "Unprotected"
    colour: str = UNPROTECTED_COLOUR
    keyed: bool = False
    key_per_person: bool = False
    stale: bool = Field(default=False, exclude=True)  # It was read from results that today's attackers did not make.
    errors: Errors = Errors()
    eer_own_keys: Rate | None = None
    linking: Linking | None = None
    linking_with_keys: Linking | None = None
    attributes: dict[str, Attribute] = {}
    steps: dict[Level, Step] = {}
    remarks: list[str] = []
    size: int | None = None  # of a template, in bytes
    same_gender: Rate | None = None  # the mean score of strangers
    different_gender: Rate | None = None
    gender: Rate | None = None  # the gender probe on the templates themselves
    attacks: list[Recovery] = []
    scores: dict[str, list[float]] = Field(default={}, exclude=True)  # They are a hundred times larger than the rest.
    guesses: dict[Level, list[list[float]]] = Field(default={}, exclude=True)  # at the first victims, for their faces

    @classmethod
    def of(cls, protection: Protection, **figures: Any) -> "Row":
        if isinstance(protection, Unprotected):
            return cls(**figures)
        names = ("spec", "settings", "title", "colour", "keyed", "key_per_person")
        looks = {name: getattr(protection, name) for name in names}
        return cls(name=protection.name or protection.title, **looks, **figures)

    def attack(self, name: str | None) -> Recovery | None:
        return next((one for one in self.attacks if one.name == name), None)


class Skipped(BaseModel):
    name: str
    spec: str
    settings: dict[str, Setting] = {}
    attack: str | None = None  # if only that one failed
    reason: str
    fault: bool = False  # Some code went wrong. Otherwise the data or the machine just lacks something.

    @classmethod
    def of(
        cls, protection: Protection, error: EmbinvError, *, attack: str | None = None, users: bool = False
    ) -> "Skipped":
        row = Row.of(protection)
        fault = bool(attack) or (users and isinstance(error, ProtectionError))
        return cls(name=row.name, spec=row.spec, settings=row.settings, attack=attack, reason=str(error), fault=fault)


class Audit(BaseModel):
    seed: int
    versions: dict[str, str]
    editions: dict[str, int] = {}  # of the attackers and the rules that made it
    system: dict[str, Any] | None = None
    data: dict[str, Any]
    thresholds: dict[str, float] = {}  # the unprotected ones that judge every guess, by rising FMR
    metric: Metric = "cosine"
    chance: Recovery | None = None  # what the average face scores
    unprotected: Row
    at_unit_length: Errors | None = None  # where distances compare: the errors by the cosine, with no protection
    protections: list[Row] = []
    skipped: list[Skipped] = []

    @property
    def baseline(self) -> Errors:
        """What a protection's errors are set against. Each is handed embeddings of unit length."""
        return self.at_unit_length or self.unprotected.errors

    @property
    def fmr(self) -> str | None:
        return next(iter(self.thresholds), None)

    def row(self, spec: str) -> Row | None:
        return next((one for one in self.protections if one.spec == spec), None)


class Group(BaseModel):
    """Some people or photos, at the threshold that was set on everybody's clean ones."""

    fmr: Rate | None = None
    fnmr: Rate | None = None
    similarity: Rate | None = None
    gender: Rate | None = None


class Evaluation(BaseModel):
    """The paper's experiments. `shuffles` has a row for each K as deployed, and one for each K and P."""

    format: int = FORMAT
    system: dict[str, Any]
    protocol: dict[str, Any]
    data: dict[str, Any]
    fmrs: list[str]  # those that the comparisons can show
    unprotected: Row
    shuffles: list[Row] = []
    gender: dict[str, dict[str, dict[str, Rate]]] | None = None  # Table II by reading, row and kernel
    groups: dict[str, Group] = {}
    strangers: dict[str, Group] = {}  # by group and light, among the people of the comparisons
    firm: dict[str, Firm] = {}
    poor_photos: dict[str, Group] = {}
    audit: Audit | None = None
    retired: dict[str, dict[str, dict[str, Rate]]] = {}  # what only format 1 measured, by table, row and column

    @property
    def on_lfw(self) -> bool:
        """Only then do the paper's figures belong beside ours."""
        return self.data.get("name", "LFW") == "LFW"

    @property
    def deployed(self) -> list[Row]:
        """With a uniform shuffle, from the largest K."""
        rows = [row for row in self.shuffles if "moved" not in row.settings]
        return sorted(rows, key=lambda row: -int(row.settings["block_size"]))

    def by_moved(self, deployed: Row) -> list[Row]:
        return [row for row in self.shuffles if row.spec.startswith(f"{deployed.spec},moved=")]

    def rows(self, spec: str) -> list[Row]:
        """Whatever was measured for a protection: by the paper's experiments, and then by the audit."""
        rows = [self.unprotected, *self.shuffles, *(self.audit.protections if self.audit else [])]
        return [row for row in rows if row.spec == spec]
