import csv
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import embinv
from embinv.attacks.learned import Learned
from embinv.auditing.split import split
from embinv.datasets.embeddings import EmbeddingSet
from embinv.measures.cohort import Protocol
from embinv.vectors import unit


@dataclass(frozen=True)
class Nothing(embinv.Protection):
    name = "=nothing_<b>"

    def protect(self, embeddings, *, seed=None):
        return embeddings


@pytest.fixture(scope="module")
def audited(made_up):
    return embinv.audit(*made_up, [Nothing(), "biohash:bits=256", "pemiu:block_size=16", "ironmask:alpha=4"])


def test_no_protection_gives_the_unprotected_figures(audited):
    found = audited.to_dict()
    plain, row = found["unprotected"], found["protections"][0]
    assert (row["eer"], row["fnmr"], plain["fmr"]) == (plain["eer"], plain["fnmr"], 0.001) and row["linkability"] > 0.9
    direct = row["attacks"][0]
    assert (direct["name"], direct["cosine"], direct["accepted"], direct["restored"]) == ("direct", 1, 1, 1)
    assert direct["intervals"]["accepted"] == [pytest.approx(0.025 ** (1 / 75), abs=1e-4), 1]  # 75 people


def test_a_keyed_scheme_is_measured_in_both_scenarios_and_linked_only_with_its_keys(audited):
    row = audited.to_dict()["protections"][1]
    assert row["eer"] < 0.02 and row["eer_own_keys"] <= row["eer"] and len(row["linking"]["each"]) == 3
    assert row["linkability"] < 0.3 and row["linkability_with_keys"] > 0.9
    attacks = {attack["name"]: attack for attack in row["attacks"]}
    assert (
        attacks["guessed-key"]["cosine"] < 0.2
        and 0.8 < attacks["leaked-pairs"]["cosine"] < attacks["learned"]["cosine"]
    )
    assert attacks["learned"]["renewed"] > 0.9 > 0.1 > attacks["guessed-key"]["renewed"]
    assert attacks["learned"]["accepted_other"] > 0.9
    assert [step["tries"] for step in attacks["scores"]["by_tries"]] == [16, 32, 64, 128, 256]


def test_a_yes_or_no_scheme_has_an_operating_point_and_is_linked_by_an_attack(audited):
    row = audited.to_dict()["protections"][3]
    assert row["yes_or_no"] and row["eer"] is None and row["false_matches"] < 0.02 and row["fnmr"] < 0.1
    assert row["linked_by"] == "codeword-search" and row["linkability"] > 0.8
    assert "Zhu and Wang" in str(audited) and "4 is weakened on purpose" in str(audited)


def test_the_report_explains_its_words_and_opens_with_no_protection(audited):
    text = str(audited)
    assert text.startswith("Broken: ") and "does not make a scheme secure" in text.splitlines()[0]
    assert text.index("unprotected\n") < text.index("With one template: broken")
    assert "With the whole database: unproven. No attacker here opened it, but people's templates can be told" in text
    assert "The attacker had 300 templates" in text and text.count("With leaked pairs") == 1  # Repeats are left out.
    assert list(audited.to_dict())[:3] == ["format", "summary", "unprotected"]


def test_the_files_hold_the_figures_and_users_text_stays_text(audited, tmp_path):
    audited.save(tmp_path)
    found = audited.to_dict()
    scores = list(csv.reader((tmp_path / "scores.csv").read_text().splitlines()))
    assert (
        sum(row[:2] == ["biohash:bits=256", "mated"] for row in scores) == found["protections"][1]["mated_pairs"] == 450
    )
    assert (
        f'protections,\'=nothing_<b>,"EER, stolen token",{found["unprotected"]["eer"]},'
        in (tmp_path / "audit.csv").read_text()
    )
    assert sum(row[:2] == ["biohash:bits=256", "cross_key_mated"] for row in scores) > 100
    assert r"=nothing\_\textless{}b" in (tmp_path / "audit.tex").read_text()
    assert "nothing_<b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "det.pdf").read_bytes().startswith(b"%PDF") and b"<image" not in (
        tmp_path / "attacks.svg"
    ).read_bytes()


def test_a_rerun_gives_the_same_files(made_up, cli, tmp_path):
    np.savez(tmp_path / "x.npz", x=made_up[0], people=made_up[1])
    options = ("--protection", "cosine-noise", "--json", "--out")
    printed = [cli("audit", tmp_path / "x.npz", *options, tmp_path / folder).out for folder in "ab"]
    first, second = ({file.name: file.read_bytes() for file in (tmp_path / folder).iterdir()} for folder in "ab")
    assert first == second and json.loads(printed[0]) == json.loads(first["audit.json"])


def test_the_attackers_people_are_never_victims(made_up):
    cohort = split(EmbeddingSet.of(*made_up), 3, None, Protocol(), None)
    person = lambda rows: set(made_up[1][(rows @ unit(made_up[0]).T).argmax(1)])  # noqa: E731
    assert len(person(cohort.embeddings)) == len(person(cohort.known)) == 75
    assert not person(cohort.embeddings) & person(cohort.known)


@pytest.mark.parametrize(
    ("protect", "cause"),
    [
        (lambda rows: 1 / 0, "Broken raised ZeroDivisionError in protect (test_audit.py, line "),
        (lambda rows: sys.exit(), "Broken called sys.exit(None) in protect"),
        (lambda rows: [[0] * i for i in range(1, len(rows) + 2)], "unlike lengths"),
        (lambda rows: rows[0], r"shape (64,) from protect"),
        (lambda rows: np.multiply(rows, np.nan, out=rows), "NaN"),
    ],
)
def test_a_faulty_protection_is_named_and_the_others_finish(protect, cause, made_up):
    broken = type("Broken", (embinv.Protection,), {"protect": lambda self, rows, seed: protect(rows)})
    found = embinv.audit(*made_up, [broken(), Nothing()]).to_dict()
    assert cause in found["skipped"][0]["reason"] and found["protections"][0]["attacks"][0]["cosine"] == 1


def test_without_labels_the_attacks_run_and_the_rest_is_said_to_be_skipped(made_up):
    report = embinv.audit(made_up[0], None, ["pemiu:block_size=16", "ive:rounds=2"])
    [row] = report.to_dict()["protections"]
    assert (
        row["eer"] is row["linkability"] is row["attacks"][1]["accepted"] is None
        and row["attacks"][1]["restored"] > 0.9
    )
    assert (row["verdicts"]["template"], row["verdicts"]["answers"]) == ("broken", "untested")
    assert "Skipped: error rates and linkability" in str(report) and "learns from gender labels" in str(report)


def test_few_people_give_no_rate_at_an_fmr_that_they_cannot_show(made_up):
    report = embinv.audit(made_up[0][:80], made_up[1][:80], Nothing())
    assert report.to_dict()["unprotected"]["fmr"] == 0.05 and "too few people" in str(report)  # 45 pairs of people


def test_an_interrupted_run_keeps_its_finished_work_and_a_finished_one_nothing(made_up, monkeypatch, tmp_path):
    monkeypatch.setenv("EMBINV_THREADS", "1")
    prepared, prepare = [], Learned.prepare

    def interrupted_once(self, knowledge):
        prepared.append(knowledge.protection.theta)
        if prepared == [0.5, 0.6]:
            raise KeyboardInterrupt
        return prepare(self, knowledge)

    monkeypatch.setattr(Learned, "prepare", interrupted_once)
    specs = ["cosine-noise:theta=0.5", "cosine-noise:theta=0.6"]
    with pytest.raises(KeyboardInterrupt):
        embinv.audit(*made_up, specs)
    assert len(embinv.audit(*made_up, specs).to_dict()["protections"]) == 2 and prepared == [0.5, 0.6, 0.6]
    assert not list((tmp_path / "cache").rglob("*.npy"))


def test_too_many_embeddings_are_refused_at_once():
    with pytest.raises(embinv.DataError, match="more than 1,000,000"):
        embinv.audit(np.broadcast_to(np.ones(64), (1_000_001, 64)))


def test_copies_are_counted_and_with_no_labels_a_victims_other_photos_are_kept_from_the_attacker():
    random = np.random.RandomState(0)
    first = random.standard_normal((150, 128))
    rows = np.vstack(
        [first, first[:7], random.standard_normal((100, 128)), first[:50] + 0.5 * random.standard_normal((50, 128))]
    )
    cohort = split(EmbeddingSet.of(rows, None), 0, None, Protocol(), None)
    assert cohort.about["left_out"]["an exact copy before them"] == 7
    assert 50 <= cohort.about["near_victims"] < 53 and (cohort.known @ unit(first).T).max() < 0.5


def test_the_protocol_can_be_set(made_up):
    rows, people = 3 * unit(made_up[0]) + 1, made_up[1]
    listed = np.array([(row, row + step) for row in range(0, 560, 4) for step in (1, 4, 8)])
    distances = np.linalg.norm(rows[listed[:, 0]] - rows[listed[:, 1]], axis=1).reshape(-1, 3)
    found = embinv.audit(rows, people, [], comparisons=listed, metric="euclidean", threshold=1.2).to_dict()[
        "unprotected"
    ]
    assert (found["mated_pairs"], found["non_mated_pairs"], found["threshold"]) == (140, 280, 1.2)
    assert found["fnmr"] == pytest.approx((distances[:, 0] >= 1.2).mean(), abs=1e-4) and found["accepted"] > 0.9
    assert embinv.audit(*made_up, [], fmr=0.03).to_dict()["unprotected"]["fmr"] == 0.03
    with pytest.raises(embinv.SettingError, match="100,000 different pairs"):
        embinv.audit(*made_up, [], fmr=1e-5)


def test_an_attribute_is_read_from_the_templates(made_up, cli, tmp_path):
    rows, people = made_up
    ages = np.repeat((40 + 20 * rows.reshape(150, 4, -1).mean(1)[:, 0]).round(1), 4)
    np.savez(tmp_path / "x.npz", x=rows, people=people, age=ages)
    found = json.loads(cli("audit", tmp_path / "x.npz", "--attribute", "age", "--protection", "biohash", "--json").out)
    age = found["protections"][0]["attributes"]["age"]
    assert (age["verdict"], age["verdict_with_key"]) == ("unproven", "broken")
    assert age["accuracy_with_key"]["value"] == pytest.approx(age["unprotected"]["value"], abs=0.1)
    with pytest.raises(SystemExit, match="Choose --attribute from: people, age"):
        cli("audit", tmp_path / "x.npz", "--attribute", "height")


def test_odd_names_reach_every_plot_and_the_latex_compiles(made_up, tmp_path):
    odd = [type("Odd", (Nothing,), {"name": name})() for name in ("_σ", "加密")]  # noqa: RUF001
    embinv.audit(*made_up, [*odd, "ive"]).save(tmp_path)
    assert all(name in (tmp_path / "det.svg").read_text(encoding="utf-8") for name in ("1. _σ", "2. 加密"))  # noqa: RUF001
    source, details = ((tmp_path / f"{name}.tex").read_text(encoding="utf-8") for name in ("audit", "details"))
    assert source.count(r"\begin{table") == 1 and "biohash" not in (tmp_path / "references.bib").read_text("utf-8")
    assert r"\ensuremath{\sigma}" in source and "n = 450" in details and "Skipped ive" in source
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex to compile the tables")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{audit}\input{details}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, capture_output=True, input=b"")
