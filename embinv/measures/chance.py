"""Whether an attacker's guesses beat chance, and the verdict that follows.

Chance is what the same guesses score against the same victims when each meets somebody else's. An attacker who learns
nothing from the templates does exactly that well, however loose the threshold and however few the people.
"""

import numpy as np
from scipy.stats import binom
from scipy.stats import t as student

from embinv.measures.cohort import Cohort
from embinv.measures.results import Verdict

LUCK = 1e-4  # An audit makes about ten such tests on a sound scheme.
_LUCK_OF_MANY = 1e-3  # for so many more hits than chance that the step could not be held anyway
FEWEST_PEOPLE = 20  # With fewer victims, a leak can pass unseen.
_LEAD = 0.1  # Guesses leak if they come this share of the way from chance to the victims. One key gives less by luck.


def luck_of_hits(share: float, chance: float, people: np.ndarray) -> float:
    """How likely this share of hits is by chance. One person's photos count as one trial."""
    trials = len(np.unique(people))
    return float(binom.sf(int(share * trials + 1e-9) - 1, trials, chance))


def _luck_of_leads(leads: np.ndarray, people: np.ndarray) -> float:
    numbers = np.unique(people, return_inverse=True)[1]
    each = np.bincount(numbers, leads) / np.bincount(numbers)
    if len(each) < 2:
        return 1.0
    return float(student.sf(each.mean() / (each.std(ddof=1) + 1e-4) * len(each) ** 0.5, len(each) - 1))


def judge(cohort: Cohort, *tries: np.ndarray) -> tuple[Verdict, float]:
    """The verdict on guesses at the first victims, and the share that chance opens. Each try has a guess for each."""
    victims = cohort.victims[: len(tries[0])]
    opens = np.any([cohort.opens(guesses, victims.embeddings) for guesses in tries], axis=0)
    closeness = np.max([cohort.closeness_of_all(guesses, victims.embeddings) for guesses in tries], axis=0)
    strangers = victims.people[:, None] != victims.people
    if not strangers.any():
        return "untested", 0.0

    success, chance = opens.diagonal().mean(), float(opens[strangers].mean())
    many = success > chance + _LEAD
    luck = luck_of_hits(success, max(chance, float(cohort.fmr or 0.001)), victims.people)
    if luck < (_LUCK_OF_MANY if many else LUCK):
        return "broken" if success >= 0.5 else "leaks", chance

    by_chance = (closeness * strangers).sum(0) / strangers.sum(0)
    leads = closeness.diagonal() - by_chance
    large = leads.mean() > _LEAD * (1 - by_chance.mean())
    if large and _luck_of_leads(leads, victims.people) < LUCK:
        return "leaks", chance
    doubtful = large or many or len(np.unique(victims.people)) < FEWEST_PEOPLE
    return "untested" if doubtful else "held", chance
