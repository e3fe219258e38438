import csv
import io
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

import embinv
from embinv.datasets.lfw import Lfw, Pair
from embinv.evaluation import attackers, gender, plots, quality, report
from embinv.evaluation.bench import Bench, Pairs, Plan
from embinv.system.manifest import Manifest
from embinv.vectors import unit


@pytest.fixture(scope="module")
def evaluated(people, tmp_path_factory):
    from embinv.cli import main

    out = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMBINV_CACHE", str(out / "cache"))
        data = ["--lfw", str(people / "lfw"), "--labels", str(people / "labels.csv")]
        main(["evaluate", *data, "--sample", "40", "--protection", "biohash:bits=64", "--out", str(out)])
    return out, json.loads((out / "results.json").read_text())


def test_the_experiments_show_the_papers_effects(evaluated):
    results = evaluated[1]
    assert results["verification"]["unprotected"]["eer"]["value"] < 0.1
    assert results["verification"]["16"]["thresholds"]["0.01"] > results["verification"]["128"]["thresholds"]["0.01"]
    assert results["complexity"]["32"]["0"]["rsr"]["0.001"]["value"] == 1
    assert results["complexity"]["32"]["16"]["rsr"]["0.001"]["value"] <= 0.3
    assert results["attackers"]["known-seed"]["16"]["rsr"] == results["reversibility"]["unprotected"]["rsr"]
    assert results["attackers"]["unshuffle"]["32"]["restored"]["value"] == 1
    assert results["data"]["selection"] == {"faces": 40, "by": "SER-FIQ", "balanced": True}


def test_the_report_and_the_csv_hold_the_same_figures(evaluated):
    out, results = evaluated
    rows = {
        (r["table"], r["row"], r["column"]): r for r in csv.DictReader(io.StringIO((out / "results.csv").read_text()))
    }
    row, ours = rows["table-1", "K = 64", "RSR at FMR 5%"], results["reversibility"]["64"]["rsr"]["0.05"]
    assert (float(row["value"]), int(row["n"])) == (ours["value"], 40)
    page = re.sub(r"(?s)<script>.*?</script>", "", (out / "report.html").read_text(encoding="utf-8"))
    assert f"<b>{ours['value']:.2%}</b>" in page and "One permutation for each face" in page
    assert set(re.findall(r"\b(?:src|href)=.(\w+)", page)) == {"data"}  # It needs no network.
    assert rows["attacks", "biohash:bits=64 / learned", "Knows"]["value"] == "the key"


def test_a_users_own_few_pairs_are_not_passed_off_as_lfw_or_as_enough(evaluated):
    page, table = report.fragment(evaluated[1]), report.as_csv(evaluated[1])
    assert "on the photos in lfw" in page and "too few non-mated pairs to measure at FMR 0.1% or FMR 1%" in page
    assert "Paper:" not in page and "0.0462" not in table and "FMR 0.1%" not in table


def test_on_lfw_the_papers_figures_stand_beside_ours(system):
    rows = {tuple(row[:3]): row for row in csv.reader(io.StringIO(report.as_csv(system.results)))}
    assert rows["table-1", "K = 64", "RSR at FMR 0.1%"][-2:] == ["0.0462", "0.0532"]
    assert "Paper: 4.62%, 5.32%" in report.fragment(system.results)


def test_a_condition_with_no_colour_of_its_own_is_still_shown(evaluated):
    results = json.loads(json.dumps(evaluated[1]))
    results["verification"]["8"] = results["verification"]["16"]
    assert "table-1,K = 8,EER" in report.as_csv(results) and plots.det(results)["data"][-1]["name"] == "K = 8"


def test_table_ii_finds_the_gender_that_people_were_made_to_have(evaluated):
    found = evaluated[1]["gender"]
    assert found["original"]["within"]["rbf"]["value"] >= 0.75 > found["16"]["transfer"]["rbf"]["value"]


def test_photos_with_a_folder_a_person_need_no_pair_list(strangers, cli, tmp_path):
    for number, photos in enumerate(strangers[:30]):
        (tmp_path / f"class/Zoë {number}").mkdir(parents=True)
        for name, photo in zip(("IMG 1.png", "holiday.png"), photos, strict=True):
            Image.fromarray(photo).save(tmp_path / f"class/Zoë {number}" / name)
    printed = cli("evaluate", "--photos", tmp_path / "class", "--only", "verification", "--out", tmp_path / "out")
    data = json.loads((tmp_path / "out/results.json").read_text())["data"]
    assert (data["mated_pairs"], data["non_mated_pairs"]) == (30, 30 * 29 // 2) and "at FMR 1%" in printed.out


def test_one_protections_results_are_saved_beside_the_others(system, people, cli, plugin, tmp_path):
    copy = shutil.copytree(system.folder, tmp_path / "copy")
    options = ("--only", "protections", "--plugin", plugin, "--protection", "sign-flip", "--save")
    cli("evaluate", copy, "--lfw", people / "lfw", *options, "--out", tmp_path / "out")
    saved = embinv.load(copy)
    assert saved.results == system.results and saved.threshold() == system.threshold()
    assert {row["name"] for row in saved.protection_results["protections"]} == set(embinv.PROTECTIONS)


def test_an_unwritable_folder_is_noticed_before_the_work(cli, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="Cannot write"):
        cli("evaluate", "--lfw", tmp_path / "never read", "--out", tmp_path / "file/out")


def test_the_control_whitens_what_it_learnt_from_other_people_and_stops_the_attack():
    random = np.random.RandomState(0)
    mixing = random.standard_normal((128, 128)) * np.geomspace(1, 0.01, 128)[:, None]
    people = random.standard_normal((3010, 128))
    first, second = (unit((people + 0.3 * random.standard_normal(people.shape)) @ mixing) for _ in range(2))
    mated = np.arange(3000) % 2 == 0
    second[:3000][~mated] = unit(random.standard_normal((1500, 128)) @ mixing)
    pairs = [Pair(f"P{i}_0001", f"{'P' if same else 'Q'}{i}_0002", fold=i // 300) for i, same in enumerate(mated)]
    system = SimpleNamespace(length=128, block_sizes=[16], manifest=Manifest(title="made up"), prior=None)
    bench = Bench(system, SimpleNamespace(people_of=set), Plan())
    bench.view2 = Pairs(pairs, first[:3000], second[:3000], mated, left_out=0)
    bench.originals, bench.selection = first[3000:], SimpleNamespace(names=[])
    control = attackers.whitened(bench)
    assert (control["unprotected"]["eer"]["value"], control["16"]["learnt_from"]) == (0, "other LFW people")
    assert control["16"]["restored"]["value"] <= 0.2


def test_users_text_stays_text(evaluated):
    results = json.loads(json.dumps(evaluated[1]))
    results["system"]["title"] = "<img onerror=x>"
    results["groups"] = {"=1+1": {"all": {"similarity": 0.5, "probe": None}}}
    assert "<img onerror" not in report.fragment(results)
    assert "groups,'=1+1," in report.as_csv(results)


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


def test_only_a_full_run_may_save(cli):
    with pytest.raises(SystemExit, match="full run"):
        cli("evaluate", "--sample", 200, "--save")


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
