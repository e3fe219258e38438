"""Which lane each of the page's questions waits in."""

from embinv._util.foreign import is_foreign
from embinv.attacks.base import Attack
from embinv.attacks.leaked_pairs import USUAL_PAIRS
from embinv.page.answers import Frames, Ladder, Live, Question
from embinv.page.answers.compare import OfRow
from embinv.page.answers.explore import Shuffled
from embinv.page.answers.offer import offered, open_system
from embinv.protections.seeds import FIRST_KEY
from embinv.server.lanes import Lane


def lane_of_attack(name: str) -> Lane:
    attack = Attack.named(name, "attacker")()
    if is_foreign(attack):
        return "plugins"
    return "first" if attack.instant else "searches"


def _is_as_it_opens(question: OfRow) -> bool:
    usual = [variants[0].spec for variants in offered(open_system(question.system))]
    is_usual = question.spec in usual and question.key == FIRST_KEY
    return is_usual and isinstance(question, Ladder) and question.pairs == USUAL_PAIRS


def lane_of(question: Question) -> Lane:
    if isinstance(question, OfRow):
        if is_foreign(question.protection()):
            return "plugins"
        return "grids" if _is_as_it_opens(question) else "changes"  # The first waits behind nobody's changes.
    lane = lane_of_attack(question.attack) if isinstance(question, Shuffled) else "first"
    if lane == "first" and isinstance(question, Live):
        return "live"
    if lane == "first" and isinstance(question, Frames) and question.background:
        return "background"
    return lane
