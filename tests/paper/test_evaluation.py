import csv
import io
import json
import re
import shutil
from unittest.mock import ANY

import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

import embinv
from embinv.datasets.lfw import Lfw
from embinv.measures.rates import Rate
from embinv.measures.results import Group
from embinv.measures.stored import evaluation_of, read_evaluation
from embinv.paper import gender, quality
from embinv.paper.report import evaluation_report
from embinv.reports.table import tables_as_csv


def shown(results):
    report = evaluation_report(results)
    return report.html(), tables_as_csv(report.tables, paper=True)


@pytest.fixture(scope="module")
def evaluated(people, tmp_path_factory):
    from embinv.cli import main

    out = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMBINV_CACHE", str(out / "cache"))
        data = ["--lfw", str(people / "lfw"), "--labels", str(people / "labels.csv")]
        main(["evaluate", *data, "--sample", "40", "--protection", "biohash:bits=64", "--out", str(out)])
    return out, read_evaluation(out / "results.json")


def test_the_experiments_show_the_papers_effects(evaluated):
    results = evaluated[1]
    row = lambda size, more="": results.rows(f"pemiu:block_size={size},whiten=false{more}")[0]  # noqa: E731
    assert results.unprotected.errors.eer.value < 0.1
    assert row(16).errors.thresholds["0.05"] > row(128).errors.thresholds["0.05"]
    assert row(32, ",moved=0").attack("direct").rsr["0.05"].value == 1
    assert row(32, ",moved=16").attack("direct").rsr["0.05"].value <= 0.4
    assert row(16).attack("known-seed").rsr == results.unprotected.attack("direct").rsr
    assert row(32).attack("unshuffle").restored.value == row(64).attack("seed-search").restored.value == 1
    assert results.data["selection"] == {"faces": 40, "by": "SER-FIQ", "balanced": True}


def test_poor_photos_and_each_gender_are_measured_at_the_clean_threshold(evaluated):
    poor, groups = evaluated[1].poor_photos, evaluated[1].groups
    assert poor["Clean"].fnmr == evaluated[1].unprotected.errors.lowest_fnmr.model_copy(update={"high": ANY})
    assert poor["Clean"].fmr.n == 190 and poor["Small, dim, noisy and compressed"].fmr.value > poor["Clean"].fmr.value
    assert sum(groups[f"the photos in lfw: {gender}"].fnmr.n for gender in ("female", "male")) == 20


def test_the_report_and_the_csv_hold_the_same_figures(evaluated):
    out, results = evaluated
    rows = {
        (r["table"], r["row"], r["column"]): r for r in csv.DictReader(io.StringIO((out / "results.csv").read_text()))
    }
    row, ours = rows["table-1", "K = 64", "RSR at FMR 5%"], results.deployed[1].attack("direct").rsr["0.05"]
    assert (float(row["value"]), int(row["n"])) == (ours.value, 40)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert f"<b>{ours.value:.2%}</b>" in page and "One permutation for each face" in page
    assert set(re.findall(r"\b(?:src|href)=.(\w+)", page)) == {"data"}  # It needs no network.
    assert rows["attacks", "biohash:bits=64 / learned", "Knows"]["value"] == "the key"


def test_a_users_own_few_pairs_are_not_passed_off_as_lfw_or_as_enough(evaluated):
    page, table = shown(evaluated[1])
    assert "on the photos in lfw" in page and "too few non-mated pairs to measure at FMR 0.1% or FMR 1%" in page
    assert "Paper:" not in page and "0.0462" not in table and "FMR 0.1%" not in table


def test_on_lfw_the_papers_figures_stand_beside_ours(system):
    page, table = shown(evaluation_of(system))
    rows = {tuple(row[:3]): row for row in csv.reader(io.StringIO(table))}
    assert rows["table-1", "K = 64", "RSR at FMR 0.1%"][-2:] == ["0.0462", "0.0532"]
    assert "Paper: 4.62%, 5.32%" in page


def test_a_condition_with_no_colour_of_its_own_is_still_shown(evaluated):
    results = evaluated[1].model_copy(deep=True)
    results.shuffles.append(results.deployed[0].model_copy(update={"spec": "8", "settings": {"block_size": 8}}))
    page, table = shown(results)
    assert "table-1,K = 8,EER" in table and '"name": "K = 8"' in page


def test_table_ii_finds_the_gender_that_people_were_made_to_have(evaluated):
    found = evaluated[1].gender
    assert found["within"]["Original photos"]["rbf"].value >= 0.75 > found["transfer"]["K = 16"]["rbf"].value


def test_photos_with_a_folder_a_person_need_no_pair_list(strangers, cli, tmp_path):
    for number, photos in enumerate(strangers[:30]):
        (tmp_path / f"class/Zoë {number}").mkdir(parents=True)
        for name, photo in zip(("IMG 1.png", "holiday.png"), photos, strict=True):
            Image.fromarray(photo).save(tmp_path / f"class/Zoë {number}" / name)
    printed = cli("evaluate", "--photos", tmp_path / "class", "--only", "verification", "--out", tmp_path / "out")
    data = json.loads((tmp_path / "out/results.json").read_text())["data"]
    assert (data["mated_pairs"], data["non_mated_pairs"]) == (30, 30 * 29 // 2) and "at FMR 1%" in printed.out


@pytest.mark.slow
def test_a_plugins_results_are_saved_beside_the_others_and_hold_until_it_is_edited(
    system, people, cli, plugin, tmp_path, no_curves
):
    copy = shutil.copytree(system.folder, tmp_path / "copy")
    options = ("--only", "protections", "--plugin", plugin, "--protection", "sign-flip", "--save")
    cli("evaluate", copy, "--lfw", people / "lfw", *options, "--out", tmp_path / "out")
    saved = embinv.load(copy)
    assert evaluation_of(saved).shuffles == evaluation_of(system).shuffles and saved.threshold() == system.threshold()
    assert {row.name for row in evaluation_of(saved).audit.protections} == set(embinv.PROTECTIONS)
    (edited := tmp_path / "edited.py").write_text(plugin.read_text().replace("< self.share", "< 0"))
    del embinv.PROTECTIONS["sign-flip"]
    embinv.load_plugin(edited)
    shown_now = {row.name for row in evaluation_of(embinv.load(copy)).audit.protections}
    assert shown_now == set(embinv.PROTECTIONS) - {"sign-flip"}


def test_an_unwritable_folder_is_noticed_before_the_work(cli, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="Cannot write"):
        cli("evaluate", "--lfw", tmp_path / "never read", "--out", tmp_path / "file/out")


@pytest.mark.slow
def test_the_whitening_that_is_measured_is_the_pages(people, cli, tmp_path, no_curves):
    cli("evaluate", "--lfw", people / "lfw", "--sample", 40, "--only", "whitened", "--out", tmp_path)
    rows = read_evaluation(tmp_path / "results.json").audit.protections
    assert [row.spec for row in rows] == [embinv.PEMIU(size, whiten=True).spec for size in (16, 32, 64, 128)]
    assert rows[-1].attack("unshuffle").restored.value > 0.5


def test_users_text_stays_text(evaluated):
    results = evaluated[1].model_copy(deep=True)
    results.system["title"], results.groups = "<img onerror=x>", {"=1+1": Group(fmr=Rate(value=0.5))}
    page, table = shown(results)
    assert "<img onerror" not in page and "groups,'=1+1," in table


@pytest.mark.slow
def test_gaps_are_counted_and_one_seed_gives_the_same_numbers(people, cli, tmp_path, monkeypatch):
    copy = shutil.copytree(people, tmp_path / "copy") / "lfw"
    (copy / "Stranger_Aa/Stranger_Aa_0001.png").unlink()
    Image.new("RGB", (250, 250)).save(copy / "Stranger_Ac/Stranger_Ac_0001.png")
    runs = []
    for run in ("first", "second"):
        monkeypatch.setenv("EMBINV_CACHE", str(tmp_path / f"cache-{run}"))
        printed = cli("evaluate", "--lfw", copy, "--only", "gender", "--out", tmp_path / run)
        runs.append(json.loads((tmp_path / run / "results.json").read_text()))
    data = runs[0]["data"]
    assert runs[0] == runs[1]
    assert (data["missing_images"], data["missed_faces"]) == (["Stranger_Aa_0001"], ["Stranger_Ac_0001"])
    assert data["pairs_left_out"] == 4
    assert "Table II is skipped" in printed.err and "female_names.txt" in printed.err


def test_a_part_of_the_papers_experiments_may_not_be_saved(cli):
    with pytest.raises(SystemExit, match="needs all of the paper's experiments"):
        cli("evaluate", "--only", "gender", "--save")


@pytest.mark.parametrize("kernel", gender.KERNELS)
def test_the_precomputed_kernels_are_the_defaults_of_svc(kernel):
    random = np.random.RandomState(0)
    rows = random.standard_normal((200, 20)) * 0.1
    labels = rows[:, 0] + 0.1 * random.standard_normal(200) > 0
    expected = cross_val_predict(SVC(kernel=kernel), rows, labels, cv=StratifiedKFold(10, shuffle=True, random_state=1))
    assert np.array_equal(gender.cross_validate(rows, [rows], labels, kernel, 1)[0], expected == labels)


def test_ser_fiq(system, faces):
    assert quality.agreement(np.ones((10, 4))) == 1
    assert quality.agreement(np.eye(2)) == pytest.approx(2 / (1 + np.exp(2**0.5 / 2)))
    assert system.embedder.under_dropout(faces[0], np.ones((3, 512), np.float32))[2] == pytest.approx(
        system.embed(faces[:1])[0], abs=1e-5
    )
    blurred = np.stack([Image.fromarray(face).resize((8, 8)).resize((112, 112)) for face in faces])
    assert quality.ser_fiq(system, faces).mean() > quality.ser_fiq(system, blurred).mean()


def test_the_selection_takes_the_best_image_of_the_best_people(people, tmp_path):
    rows = ["Aa_0001,f,1", "Aa_0002,f,2", "Ab_0001,m,3", "Ab_0002,m,1", "Ac_0001,m,2"]
    (tmp_path / "labels.csv").write_text("\n".join(["image,gender,quality", *(f"Stranger_{row}" for row in rows)]))
    chosen = quality.select(Lfw(people / "lfw", labels=[tmp_path / "labels.csv"]), embinv.load())
    assert (chosen.names, chosen.female.tolist()) == (["Stranger_Aa_0002", "Stranger_Ab_0001"], [True, False])


def test_groups_give_a_firm_threshold_that_strangers_pass_less_often(people, cli, tmp_path):
    images = sorted(path.name for path in (people / "lfw").rglob("*.png"))
    rows = [f"{image},{'Early' if image < 'Stranger_Ci' else 'Late'}" for image in images]
    (tmp_path / "groups.csv").write_text("\n".join(["image,group", *rows]))
    options = ("--lfw", people / "lfw", "--labels", tmp_path / "groups.csv", "--only", "groups")
    cli("evaluate", *options, "--out", tmp_path / "report")
    results = read_evaluation(tmp_path / "report/results.json")
    assert set(results.strangers) == {"Early", "Late", "Early, dim", "Late, dim"}
    assert results.data["groups"] == "the data set's" and set(results.firm) == {"unprotected", "128", "64", "32", "16"}
    firm, errors = results.firm["unprotected"], results.unprotected.errors
    assert firm.threshold > errors.thresholds[errors.fmr]
    assert firm.worst_fmr < max(group.fmr.value for group in results.strangers.values())
