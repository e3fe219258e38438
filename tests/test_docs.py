import pytest

from benchmarks.publish import PAGES, filled


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_published_figures_are_those_of_the_committed_results(page):
    text = page.read_text(encoding="utf-8")
    assert text == filled(text), "run: python -m benchmarks.publish"
