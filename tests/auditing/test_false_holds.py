"""Ways in which something broken could be called held, apart from a missing attack."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import embinv
from embinv.auditing.split import split
from embinv.datasets.embeddings import EmbeddingSet
from embinv.measures.chance import judge
from embinv.measures.cohort import Protocol
from embinv.measures.recognition import keys_of
from embinv.measures.results import Game, Recovery
from embinv.measures.verdicts import Evidence, steps
from embinv.protections.biohash import BioHash
from embinv.vectors import unit

pytestmark = pytest.mark.usefixtures("no_curves")


def attacker(name, knows, verdict, rehearsal=0.0, **more):
    return Recovery(name=name, knows=knows, verdict=verdict, rehearsal=rehearsal, **more)


def verdicts(attacks, gaps=None, won=()):
    return steps(Evidence(attacks, gaps or {}, lambda level: Game(won=level in won)))


def test_held_needs_failed_attackers_and_a_lost_game_and_every_other_verdict_is_inherited():
    failed = [attacker(level, level, "held") for level in ("template", "database", "pairs", "key")]
    assert {verdicts(failed)[level].verdict for level in ("template", "database", "pairs", "key")} == {"held"}
    found = verdicts(failed, won=["database"])
    assert [found[level].verdict for level in ("template", "database", "key")] == ["held", "unproven", "unproven"]
    found = verdicts(failed, {"database": "It crashed."})
    assert [found[level].verdict for level in ("template", "database", "key")] == ["held", "untested", "untested"]
    assert steps(Evidence(failed, {}, lambda level: "It could not run."))["template"].verdict == "untested"


def test_more_knowledge_is_never_weaker_and_the_victims_do_not_choose_the_attacker():
    attacks = [attacker("a", "template", "broken", 0.6), attacker("b", "pairs", "leaks", 0.7)]
    found = verdicts([*attacks, attacker("c", "key", "broken", 0.8), attacker("d", "key", "broken", 0.9)])
    assert [(found[step].verdict, found[step].attack) for step in ("pairs", "key")] == [
        ("broken", "a"),
        ("broken", "d"),
    ]


def test_a_curve_that_breaks_further_on_is_no_hold_and_names_its_breaking_point():
    curve = [Recovery(pairs=128, verdict="held"), Recovery(pairs=512, verdict="broken")]
    step = verdicts([attacker("a", "pairs", "held", by_pairs=curve)])["pairs"]
    assert (step.verdict, step.breaks_at) == ("unproven", 512)


def test_a_verdict_is_the_worst_over_several_keys(made_up):
    weak = keys_of(split(EmbeddingSet.of(*made_up), 0, None, Protocol(), None))[2]

    class WeakKey(BioHash):
        def protect(self, embeddings, *, seed=None):
            noise = np.random.RandomState(seed).standard_normal(embeddings.shape)
            return embeddings if seed == weak else noise[:1] + 0 * embeddings

        def compare(self, references, probes):
            return (references * probes).sum(1)

    report = embinv.audit(*made_up, [WeakKey()], steps=["template"])
    step = report.to_dict()["protections"][0]["steps"]["template"]
    assert (step["verdict"], step["keys"], step["keys_tried"]) == ("broken", 1, 3) and "under 1 of 3 keys" in str(
        report
    )


@pytest.mark.parametrize(
    ("people", "opened", "verdict"), [(5, 5, "broken"), (5, 0, "untested"), (40, 11, "leaks"), (40, 0, "held")]
)
def test_few_victims_can_show_a_break_and_never_a_hold(people, opened, verdict):
    random = np.random.RandomState(0)
    rows = random.standard_normal((2 * people, 1, 64)) + 0.2 * random.standard_normal((2 * people, 4, 64))
    data = EmbeddingSet.of(rows.reshape(-1, 64), np.arange(8 * people) // 4)
    cohort = split(data, 0, None, Protocol(threshold=0.17), None)  # Strangers pass at about 9%.
    guesses = random.standard_normal((people, 64))
    guesses[:opened] = cohort.victims.embeddings[:opened]
    assert judge(cohort, guesses)[0] == verdict


def test_a_wrong_label_column_stops_the_audit(made_up):
    with pytest.raises(embinv.DataError, match=r"Even unprotected.*label column"):
        embinv.audit(made_up[0], np.arange(600) % 100, ["biohash"])


def test_a_comparator_that_returns_a_distance_gets_no_verdict_and_a_failing_status(made_up, cli, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "import embinv\n"
        "class Far(embinv.Protection):\n"
        "    name = 'far'\n"
        "    def protect(self, rows, *, seed=None): return rows\n"
        "    def compare(self, first, second): return abs(first - second).sum(1)\n"
    )
    np.save(tmp_path / "x.npy", made_up[0])
    with pytest.raises(SystemExit, match=r"compare \(mine.py, line 5\) returns a distance"):
        cli("audit", tmp_path / "x.npy", "--plugin", tmp_path / "mine.py", "--protection", "far", "--json")
    assert json.loads(capsys.readouterr().out)["protections"] == []


def test_by_distance_the_average_face_opens_nobody_and_a_cost_has_its_own_baseline(made_up):
    random = np.random.RandomState(0)
    rows = (unit(made_up[0]) + 0.3) * random.uniform(0.7, 1.3, (600, 1))
    report = embinv.audit(rows[:160], made_up[1][:160], ["pemiu:block_size=32"], metric="euclidean")
    found = report.to_dict()
    assert found["baseline"]["eer"] <= found["protections"][0]["eer"] < found["unprotected"]["eer"]
    cohort = split(EmbeddingSet.of(rows[:160], made_up[1][:160]), 0, None, Protocol(metric="euclidean"), None)
    average, victims = cohort.prior.mean[None], cohort.victims.embeddings
    assert cohort.opens(average, victims).mean() < 0.05 and cohort.opens(victims, victims).diagonal().mean() > 0.5


@dataclass(frozen=True)
class OwnKeys(BioHash):
    name = "own-keys"
    key_per_person = True


def test_a_key_for_each_person_is_judged_so_and_an_attribute_holds_only_where_its_step_does(made_up):
    gender = np.where(made_up[0].reshape(150, 4, -1).mean(1)[:, 0].repeat(4) > 0, "female", "male")
    shared, own = embinv.audit(*made_up, [BioHash(64), OwnKeys(64)], gender=gender).to_dict()["protections"]
    assert (shared["verdicts"]["pairs"], own["verdicts"]["pairs"], own["verdicts"]["key"]) == (
        "broken",
        "held",
        "broken",
    )
    assert shared["attributes"]["gender"]["verdict"] != "held" != shared["linking"]["verdict"]
    assert own["attributes"]["gender"]["verdict"] == own["linking"]["verdict"] == "held"


def test_a_part_runs_alone_and_earns_no_hold_for_what_it_left_out(made_up):
    [row] = embinv.audit(*made_up, ["biohash"], steps=["database"]).to_dict()["protections"]
    assert {one["knows"] for one in row["attacks"]} == {"template", "database"}
    assert (row["verdicts"]["template"], row["verdicts"]["several"]) == ("held", "untested")
    [row] = embinv.audit(*made_up, ["biohash"], attacks=["guessed-key"]).to_dict()["protections"]
    assert [one["name"] for one in row["attacks"]] == ["guessed-key"] and set(row["verdicts"].values()) == {"untested"}


def test_one_person_with_fewer_photos_does_not_cut_the_victims_short(made_up):
    kept = np.arange(600) % 12 < 10  # Every third person has two photos.
    [row] = embinv.audit(made_up[0][kept], made_up[1][kept], ["biohash"], steps=["several"]).to_dict()["protections"]
    assert row["verdicts"]["several"] == "held" and row["attacks"][-1]["victims"] == 200


def test_the_figures_are_the_same_on_one_core_and_on_two(made_up, monkeypatch):
    found = []
    for cores in "12":
        monkeypatch.setenv("EMBINV_THREADS", cores)
        found.append(embinv.audit(*made_up, ["biohash:bits=64", "pemiu:block_size=16"]).to_dict())
    assert found[0] == found[1]
