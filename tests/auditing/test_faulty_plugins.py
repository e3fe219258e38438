"""Whatever a user's code does wrong costs its own row, and the cause is named."""

import json
import sys
import threading

import numpy as np
import pytest

import embinv

NOISY = """
import os, embinv
print("loading")

class Noisy(embinv.Protection):
    name = "noisy"

    def protect(self, embeddings, *, seed=None):
        print("protecting")
        os.write(1, b"below Python")
        return embeddings
"""


def scheme(name, **methods):
    return type(name, (embinv.Protection,), {"protect": lambda self, rows, seed: rows} | methods)()


def test_what_a_plugin_prints_stays_out_of_the_json(made_up, tmp_path, capfd):
    from embinv.cli import main

    (tmp_path / "noisy.py").write_text(NOISY)
    np.save(tmp_path / "x.npy", made_up[0])
    main(["audit", str(tmp_path / "x.npy"), "--plugin", str(tmp_path / "noisy.py"), "--protection", "noisy", "--json"])
    printed = capfd.readouterr()
    assert json.loads(printed.out)["protections"][0]["name"] == "noisy" and "below Python" in printed.err


def test_an_endless_loop_is_ended_and_the_next_row_runs(made_up, monkeypatch):
    monkeypatch.setenv("EMBINV_PLUGIN_SECONDS", "0.5")
    ended = threading.Event()

    def spin(self, rows, seed):
        try:
            while True:
                pass
        finally:
            ended.set()

    found = embinv.audit(*made_up, [scheme("Spinning", protect=spin), "cosine-noise"]).to_dict()
    assert "Spinning did not return from protect" in found["skipped"][0]["reason"] and ended.wait(60)
    assert [row["name"] for row in found["protections"]] == ["cosine-noise"]


def test_labels_that_are_changed_in_place_stay_as_they_were_for_the_next_row(made_up):
    seen = []

    def fit(self, embeddings, labels):
        seen.append(labels.mean())
        labels[:] = True
        return self

    embinv.audit(*made_up, [scheme(name, fit=fit) for name in "AB"], gender=made_up[0][:, 0] > 0)
    assert seen[0] == seen[1] < 1


def test_a_faulty_attack_costs_only_its_own_figures(made_up):
    class Vandal(embinv.Attack):
        name = "vandal"

        def prepare(self, knowledge):
            knowledge.prior.mean[:] = np.nan
            return lambda templates: (templates.fill(0), sys.exit(3))

    clean = embinv.audit(*made_up, ["cosine-noise", "biohash:bits=64"]).to_dict()
    embinv.ATTACKERS["vandal"] = Vandal
    found = embinv.audit(*made_up, ["cosine-noise", "biohash:bits=64"]).to_dict()
    assert [row["attacks"] for row in found["protections"]] == [row["attacks"] for row in clean["protections"]]
    assert "`vandal` could not run" in found["protections"][1]["steps"]["template"]["limit"]
    assert [(one["attack"], "sys.exit(3)" in one["reason"]) for one in found["skipped"]] == [("vandal", True)] * 2


def test_a_resumed_audit_measures_a_users_code_as_it_is_now(made_up):
    noise = [0.0]
    mine = scheme(
        "Mine", protect=lambda self, rows, seed: rows + noise[0] * np.random.RandomState(seed).randn(*rows.shape)
    )

    def interrupt(self, rows, seed):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        embinv.audit(*made_up, [mine, scheme("Stop", protect=interrupt)])
    noise[0] = 1.0
    assert embinv.audit(*made_up, [mine]).to_dict()["protections"][0]["eer"] > 0.2
