"""Every protection at every setting on LFW: the audit, with the system's own prior as the page's attackers have it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from embinv._util.disk_cache import checksum
from embinv.datasets.faces import hash_order
from embinv.datasets.lfw import person
from embinv.evaluation.audit.cohort import MOST_VICTIMS, Cohort, in_turns
from embinv.evaluation.audit.run import audit_cohort, without_scores
from embinv.evaluation.bench import Bench, Section
from embinv.ladder import fit_to
from embinv.protections import default_protections
from embinv.protections.base import Protection


def _cohort(bench: Bench) -> Cohort:
    view2, system, labels = bench.view2, bench.system, bench.lfw.labels
    images, first_seen, rows = np.unique(
        [(p.first, p.second) for p in view2.pairs], return_index=True, return_inverse=True
    )
    embeddings = np.stack([view2.first, view2.second], 1).reshape(-1, system.length)[first_seen]
    pairs = np.random.RandomState(bench.plan.seed_for("protections")).permutation(rows.reshape(-1, 2))
    names, people = np.unique([person(image) for image in images], return_inverse=True)
    mated = list({people[a]: (a, b) for a, b in pairs.tolist() if people[a] == people[b]}.values())
    by_gender = [[pair for pair in mated if labels.of(images[pair[0]]).female is one] for one in (True, False)]
    balanced = all(by_gender)
    most = min(bench.plan.cell, MOST_VICTIMS, max(1, len(names) // 2))
    victims = np.array((in_turns(by_gender) if balanced else mated)[:most])
    spared = set(names) - set(names[people[victims[:, 0]]])
    one_each = {names[number]: row for row, number in enumerate(people)}
    others = embeddings[[one_each[name] for name in hash_order(spared)]]
    about = {
        "name": bench.lfw.name,
        "embeddings": len(embeddings),
        "length": system.length,
        "people": len(names),
        "checksum": checksum(embeddings),
        "tested_embeddings": len(embeddings),
        "attacker_embeddings": len(others),
        "attacker_people": len(others),
        "prior": "the system's own, so those people serve only as leaked pairs",
        "gender_labels": "model-labelled" if system.gender_probe else "none",
    }
    female = np.array([labels.of(images[row]).female for row in victims[:, 0]]) if balanced else None
    named = names[people[victims[:, 0]]].tolist()
    fit = partial(fit_to, system)
    return Cohort(
        embeddings, people, pairs, victims, others, system.prior, fit, bench.plan.seed, about, system, female, named
    )


def protections(bench: Bench, chosen: Sequence[Protection] = ()) -> Section:
    """The chosen protections, by default all: at every choice of their settings, or in a sample just as they are."""
    length = bench.system.length
    chosen = chosen or default_protections(length)
    if not bench.plan.sample:
        chosen = list({one.spec: one for kind in chosen for one in kind.variants(length) or [kind]}.values())
    return without_scores(audit_cohort(_cohort(bench), chosen))
