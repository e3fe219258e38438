import re

import pytest

import embinv
from benchmarks import walkthroughs
from benchmarks.publish import PAGES, ROOT, filled
from embinv._util.files import bundled
from embinv.measures.staleness import is_stale
from embinv.measures.stored import evaluation_of, read_evaluation
from embinv.system.registry import bundled_systems


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_published_figures_are_those_of_the_committed_results(page):
    text = page.read_text(encoding="utf-8")
    assert text == filled(text), "run: python -m benchmarks.publish"


@pytest.mark.parametrize("page", walkthroughs.PAGES, ids=lambda page: page.name)
def test_a_walkthroughs_commands_work_and_begin_as_it_shows(page, tmp_path):
    def beginnings(text):
        """Another machine's numbers may differ a little."""
        return [re.sub(r"[\d.,]+", "0", found) for found in re.findall(r"^\$ .*\n.*", text, re.M)]

    text = page.read_text(encoding="utf-8")
    ran = walkthroughs.with_output(text, tmp_path)
    assert beginnings(ran) == beginnings(text) != []
    if page.name == "audit.md":
        assert "With the whole database: broken" in ran.partition("\nsign-flip:")[2]


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))])
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], target


def test_no_published_result_is_stale():
    for system in map(embinv.load, bundled_systems()):
        results = evaluation_of(system)
        assert results.system["inverter"] == system.inverter_stamp
        assert not any(row.stale for row in results.audit.protections)
        assert results.audit.system["inverter"] == system.inverter_stamp
    outside = read_evaluation(bundled("assets") / "results/espressif-mbf.json")
    assert not is_stale(outside.audit) and outside.system["inverter"].endswith(embinv.load().inverter_stamp)
