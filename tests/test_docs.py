import re

import numpy as np
import pytest

import embinv
from benchmarks.publish import PAGES, filled
from embinv._util.files import bundled
from embinv.measures.staleness import is_stale
from embinv.measures.stored import evaluation_of, read_evaluation
from embinv.system.registry import bundled_systems


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_published_figures_are_those_of_the_committed_results(page):
    text = page.read_text(encoding="utf-8")
    assert text == filled(text), "run: python -m benchmarks.publish"


def test_the_readmes_own_protection_and_its_audit_run(made_up, tmp_path, monkeypatch, capsys):
    [code] = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    np.savez("faces.npz", embeddings=made_up[0], people=made_up[1])
    (tmp_path / "mine.py").write_text(code)
    assert embinv.load_plugin("mine.py") == ["sign-flip"] and not capsys.readouterr().out
    exec(code, {"__name__": "__main__"})
    assert len(code.splitlines()) < 22
    printed = capsys.readouterr().out.partition("1. sign-flip")[2].partition("2. biohash")[0]
    assert "With the whole database: broken" in printed and "with no key: broken" in printed


def test_no_published_result_is_stale():
    for system in map(embinv.load, bundled_systems()):
        results = evaluation_of(system)
        assert results.system["inverter"] == system.inverter_stamp
        assert not any(row.stale for row in results.audit.protections)
        assert results.audit.system["inverter"] == system.inverter_stamp
    outside = read_evaluation(bundled("assets") / "results/espressif-mbf.json")
    assert not is_stale(outside.audit) and outside.system["inverter"].endswith(embinv.load().inverter_stamp)
